"""Many captures into one folder, in parts that can be shared out and resumed."""

from doa_sbl.pipeline.batch.run import batch

__all__ = ["batch"]
