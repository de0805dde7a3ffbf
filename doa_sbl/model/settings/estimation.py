"""Settings of the estimator."""

from dataclasses import dataclass

from doa_sbl.model.settings.option import Range, option


@dataclass(frozen=True, kw_only=True)
class EstimationSettings:
    method: str = option("sbl", "The estimator.")
    n_sources: int | None = option(None, "Return exactly this many sources. Counted by default.", flag="sources")
    false_alarm: float = option(0.01, "Chance that a frame reports a source that is not there.")
    noise_variance: float | None = option(None, "Noise per element and snapshot. Estimated by default.")
    azimuth: Range | None = option(None, "Field of view in degrees, as --azimuth=-60:60. One number fixes the angle.")
    elevation: Range | None = option(None, "As --azimuth.")
    grid: float | None = option(None, "Step of the spectrum's grid.", metavar="DEGREES")
    refine: bool = option(True, "Let directions leave the grid.")
    band: Range | None = option(None, "Estimate over this band in Hz, as 500:7000. Real audio is always wideband.")
