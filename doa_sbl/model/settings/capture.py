"""Settings that say how a capture is read and cut into frames."""

from dataclasses import dataclass
from typing import Literal

from doa_sbl.model.settings.option import option


@dataclass(frozen=True, kw_only=True)
class CaptureSettings:
    snapshots: int | None = option(
        None, "Snapshots in a frame, or behind a covariance. A time series is cut at 1024 by default."
    )
    frame_seconds: float | None = option(None, "Length of a frame in seconds.")
    sample_rate: float | None = option(None, "Snapshots a second, where the capture does not say.", metavar="HZ")
    conjugate: bool = option(False, "For snapshots saved with the opposite phase sign.")
    variable: str | None = option(None, "Which array of the file to read.")
    axes: str | None = option(
        None, "Order of the axes: m for elements, l for snapshots, f for frames, q for I and Q; as lm. mm: covariance."
    )
    iq: Literal["pairs", "halves"] | None = option(None, "Real columns hold I and Q: as I Q I Q, or as I I Q Q.")
    sample_type: str | None = option(None, "Of a raw file: cf32, cf64, ci16, ci8, cu8, rf32, ci16_be and so on.")
    interleave: int = option(1, "Samples of one channel that lie together in a raw file.")
    dc: Literal["auto", "remove", "keep"] = option("auto", "The DC offset; auto removes it from a receiver's samples.")
    channel_offset: float | None = option(None, "Centre of the signal's channel, from the carrier.", metavar="HZ")
    channel_bandwidth: float | None = option(None, "Width of the signal's channel.", metavar="HZ")
