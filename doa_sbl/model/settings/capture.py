"""Settings that say how a capture is read and cut into frames."""

from dataclasses import dataclass

from doa_sbl.model.settings.option import option


@dataclass(frozen=True, kw_only=True)
class CaptureSettings:
    snapshots: int | None = option(None, "Snapshots in a frame. A time series is cut at 1024 by default.")
    frame_seconds: float | None = option(None, "Length of a frame in seconds.")
    sample_rate: float | None = option(None, "Snapshots a second, where the capture does not say.", metavar="HZ")
    conjugate: bool = option(False, "For snapshots saved with the opposite phase sign.")
    variable: str | None = option(None, "Which array of the file to read.")
    axes: str | None = option(None, "Order of the axes: m for elements, l for snapshots, f for frames; as lm.")
    channel_offset: float | None = option(None, "Centre of the signal's channel, from the carrier.", metavar="HZ")
    channel_bandwidth: float | None = option(None, "Width of the signal's channel.", metavar="HZ")
