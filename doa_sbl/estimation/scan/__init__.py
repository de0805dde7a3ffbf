"""Every emitter in a receiver's band. Start at `scanner.py`."""

from doa_sbl.estimation.scan.scanner import scan

__all__ = ["scan"]
