"""What the settings mean for one series of samples: the kind of its frames, their length and their channel."""

import functools
import math

from arrays.sensor_array import SensorArray
from doa_sbl.model.chirp import MAX_FRAME_VALUES
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.frames import Kind
from doa_sbl.model.listed_channels import SHORTEST_SCAN, read_channels
from doa_sbl.model.settings import Settings
from doa_sbl.sources.channel import Channel
from doa_sbl.sources.dc import DC_LEAST

DEFAULT_SNAPSHOTS = 1024
WIDEBAND_SECONDS = 1.0
WIDEBAND_SAMPLES = 1 << 16  # at most, by default
SCAN_SECONDS = 0.1
SCAN_SAMPLES = 1 << 12, 1 << 18  # the fewest and the most, by default


class FramePlan:
    """How a series is to be cut. Settings that do not suit it raise `CaptureError`.

    Args:
        settings: give the frame length, the channel and so on.
        array: at the capture's carrier.
        sample_rate: in Hz, if the capture gives it. One in `settings` wins.
        is_receiver: whether the samples are a radio's as they came, whose DC offset is removed by default.
        is_real: whether the samples are real.
        kind, length: of the frames that the samples were recorded in, if any.

    Attributes:
        length: snapshots in a frame, after the channel filter.
        carrier: the receiver's in Hz, or None.
        rate: their rate in Hz, or None.
        frame_seconds: from one frame to the next, or None.
        notes: what the user should know.
    """

    def __init__(
        self,
        settings: Settings,
        array: SensorArray,
        sample_rate: float | None = None,
        *,
        is_receiver: bool = True,
        is_real: bool = False,
        kind: Kind | None = None,
        length: int | None = None,
    ) -> None:
        check_framing(settings)
        self.notes: list[str] = []
        self.array, self._conjugate = array, settings.conjugate and not is_real
        self.carrier = array.carrier
        self.sample_rate = self.rate = settings.sample_rate or sample_rate
        is_wide = settings.band is not None or (is_real and self.rate is not None and kind is None)
        self.kind: Kind = "wideband" if is_wide else kind or "snapshots"
        self._is_scanned = settings.is_scanning
        if self._is_scanned and is_real:
            raise CaptureError("A scan needs I and Q samples, and these are real. Leave --scan out.")
        self.channel = self._choose_channel(settings, is_real)
        is_radio = is_receiver or (self.channel is not None and kind is None)
        self.removes_dc = not is_real and (settings.dc == "remove" or (settings.dc == "auto" and is_radio))
        self.keeps_tail = not (settings.snapshots or settings.frame_seconds or (length and not self.channel))
        self.length = self._choose_length(settings, None if self.channel else length)
        self.frame_seconds = self.length / self.rate if self.rate else None
        if array.unit and not array.frequency and not (is_real and self.kind == "wideband"):
            sound = " Bare samples of sound need a real --sample-type, such as ri16." if settings.sample_type else ""
            raise OpenQuestionError(
                f"The array is in {array.unit}, and the capture does not give its carrier. Give --frequency.{sound}",
                "frequency",
            )

    def count(self, samples: int) -> tuple[int, int]:
        """The frames in this many samples, and the snapshots that are left out after them."""
        frames, tail = divmod(self.channel.count(samples) if self.channel else samples, self.length)
        return (frames + 1, 0) if self._is_frame(tail, frames) else (frames, tail)

    def _is_frame(self, tail: int, frames_before: int) -> bool:
        """Whether a tail is a shorter frame. After whole frames, it must suffice for DC removal or a transform."""
        least = DC_LEAST if self.removes_dc and not self.channel else 1
        least = self.length // 4 if self.kind == "wideband" else least
        least = max(self.length // 16, SHORTEST_SCAN) if self._is_scanned else least
        return self.keeps_tail and tail >= max(least if frames_before else 1, 1)

    def _choose_channel(self, settings: Settings, is_real: bool) -> Channel | None:
        if not settings.channel_bandwidth:
            return None
        if is_real:
            raise CaptureError("A channel can be chosen only from I and Q samples. For real ones, give --band.")
        rate, offset = self._needed_rate("A channel"), settings.channel_offset or 0
        if not Channel.narrows(rate, settings.channel_bandwidth):
            self.notes.append(f"The channel is about as wide as the capture, {rate:g} Hz, so nothing was filtered.")
            return None
        channel = Channel(rate, offset, settings.channel_bandwidth, len(self.array))
        self.rate = channel.rate
        if offset and self.array.carrier:
            self.array = _retuned(self.array, self.array.carrier + offset)
        return channel

    def _choose_length(self, settings: Settings, recorded: int | None) -> int:
        default = DEFAULT_SNAPSHOTS
        if self.kind == "wideband":
            default = math.ceil(min(self._needed_rate("Wideband estimation") * WIDEBAND_SECONDS, WIDEBAND_SAMPLES))
        if self._is_scanned:
            default = round(min(max(self._needed_rate("A scan") * SCAN_SECONDS, SCAN_SAMPLES[0]), SCAN_SAMPLES[1]))
        length: float = settings.snapshots or recorded or default
        if settings.frame_seconds:
            length = settings.frame_seconds * self._needed_rate("A frame length in seconds")
        if not 0.5 < length <= MAX_FRAME_VALUES // len(self.array):
            raise CaptureError(
                f"A frame may have 1 to {MAX_FRAME_VALUES // len(self.array)} snapshots, not {length:.10g}. "
                "Give another length with --snapshots."
            )
        return round(length)

    def _needed_rate(self, purpose: str) -> float:
        if not self.rate:
            raise OpenQuestionError(f"{purpose} needs the sample rate. Give --sample-rate in Hz.", "sample_rate")
        return self.rate


def check_framing(settings: Settings) -> None:
    """Refuse settings that no capture can be read with."""
    for name in ("snapshots", "frame_seconds", "sample_rate", "channel_bandwidth", "interleave", "channel_count"):
        value = getattr(settings, name)
        if value is not None and not 0 < value < 1e18:
            raise InputError(f"--{name.replace('_', '-')} must be a positive number, not {value}.")
    if settings.snapshots and settings.frame_seconds:
        raise InputError("Give the frame's length once: as --snapshots or as --frame-seconds.")
    if settings.channel_offset and not (settings.channel_bandwidth and math.isfinite(settings.channel_offset)):
        raise InputError("A channel needs a finite --channel-offset and a width. Give --channel-bandwidth in Hz.")
    if settings.is_scanning and (settings.band or settings.channel_bandwidth):
        raise InputError(
            "A scan takes no --band or --channel-bandwidth. To look at chosen parts, give --scan-channels."
        )
    read_channels(settings.scan_channels)


@functools.lru_cache(maxsize=8)
def _retuned(array: SensorArray, frequency: float) -> SensorArray:
    return array.tuned(frequency)
