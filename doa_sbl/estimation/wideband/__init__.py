"""Directions from wideband recordings, by multi-frequency SBL."""

from doa_sbl.estimation.wideband.estimator import estimate_wideband, estimate_wideband_many

__all__ = ["estimate_wideband", "estimate_wideband_many"]
