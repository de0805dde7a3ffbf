"""Hands rows on as they come: to a file, over UDP, and to the KrakenSDR's mapping programs."""

from doa_sbl.pipeline.outputs.opening import Outputs, open_outputs

__all__ = ["Outputs", "open_outputs"]
