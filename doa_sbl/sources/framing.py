"""Cuts a series of samples into frames, for files and live streams alike."""

import functools
import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.frames import Block, Kind
from doa_sbl.model.settings import Settings
from doa_sbl.sources.channel import DC_LEAST, DC_SAMPLES, SPECTRUM_SAMPLES, Channel, RunningMean, band_power
from doa_sbl.sources.sample_queue import SampleQueue
from doa_sbl.sources.source import BLOCK_VALUES

DEFAULT_SNAPSHOTS = 1024
WIDEBAND_SECONDS = 1.0
WIDEBAND_SAMPLES = 1 << 16  # at most, by default
MAX_FRAME_VALUES = 1 << 26
DC_NOTE = "Removed the receiver's DC offset. For a signal exactly at the carrier, add --dc keep."


class Framer:
    """Takes samples in pieces of any length and gives blocks: conjugated, less their DC, filtered and cut.

    Args:
        settings: give the frame length, the channel and so on.
        array: at the capture's carrier.
        sample_rate: in Hz, if the capture gives it. One in `settings` wins.
        is_receiver: whether the samples are a radio's as they came, whose DC offset is removed by default.
        is_real: whether the samples are real.
        kind, length: of the frames that the samples were recorded in, if any.

    Attributes:
        length: snapshots in a frame, after the channel filter.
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
        self.sample_rate = self.rate = settings.sample_rate or sample_rate
        is_wide = settings.band is not None or (is_real and self.rate is not None and kind is None)
        self.kind: Kind = "wideband" if is_wide else kind or "snapshots"
        self.channel = self._choose_channel(settings, is_real)
        is_radio = is_receiver or (self.channel is not None and kind is None)
        self.removes_dc = not is_real and (settings.dc == "remove" or (settings.dc == "auto" and is_radio))
        self.keeps_tail = not (settings.snapshots or settings.frame_seconds or (length and not self.channel))
        self.length = self._choose_length(settings, None if self.channel else length)
        self.frame_seconds = self.length / self.rate if self.rate else None
        if array.unit and not array.frequency and not (is_real and self.kind == "wideband"):
            raise OpenQuestionError(
                f"The array is in {array.unit}, and the capture does not give its carrier. Give --frequency.",
                "frequency",
            )
        self._runs_mean = self.removes_dc and not self.channel and self.length < DC_LEAST
        frames = max(BLOCK_VALUES // (len(array) * self.length), -(-DC_SAMPLES // self.length) * self._runs_mean, 1)
        self._block_samples = frames * self.length
        self.number = 0  # of the next frame
        self.restart()

    def restart(self, time_s: float | None = None, number: int | None = None) -> None:
        """Drop the samples that wait, after a gap. The next sample is at `time_s`, and begins frame `number`."""
        self.number = self.number if number is None else number
        self._origin = self.number
        self._start_s = self.number * (self.frame_seconds or 0) if time_s is None else time_s
        self._raw, self._ready, self._mean = SampleQueue(), SampleQueue(), RunningMean()
        self._transform = self._skip = 0
        self._latest: deque[NDArray[Any]] = deque()

    def push(self, samples: NDArray[Any]) -> list[Block]:
        """The frames that samples (M, n) complete. The samples are kept, so do not write to them afterwards."""
        self._remember(samples)
        with np.errstate(invalid="ignore", over="ignore"):
            samples = samples.conj() if self._conjugate else samples
            if self.channel:
                self._raw.add(samples)
                while self._raw.count >= self.channel.size:
                    self._filter(self.channel)
            else:
                self._ready.add(self._mean.remove(_inexact(samples)) if self._runs_mean else samples)
            return list(self._whole_frames())

    def finish(self) -> list[Block]:
        """The frames that remain at the end of the samples; the tail among them if no length was given."""
        with np.errstate(invalid="ignore", over="ignore"):
            if self.channel and self.channel.count(self._raw.count):
                self._filter(self.channel)
            blocks = list(self._whole_frames())
            if self._is_frame(self._ready.count, self.number - self._origin):
                blocks.append(self._cut(self._ready.count, self._ready.count))
        return blocks

    def count(self, samples: int) -> tuple[int, int]:
        """The frames in this many samples, and the snapshots that are left out after them."""
        frames, tail = divmod(self.channel.count(samples) if self.channel else samples, self.length)
        return (frames + 1, 0) if self._is_frame(tail, frames) else (frames, tail)

    def seek(self, frame: int, samples: int) -> Iterator[tuple[int, int]]:
        """Right after `restart`: the ranges of a capture's `samples` to push, to get `frame` and those after it.

        Some earlier frames may come first. A frame's values do not depend on where reading began.
        """
        step = self._block_samples
        if self.channel:
            self._transform, self._skip = divmod(frame * self.length, self.channel.hop)
            position, step = self._transform * self.channel.stride, self.channel.stride
        elif self._runs_mean:  # fixed pieces, of which none is so short that it leans on the one before
            position = min(frame * self.length, max(samples - DC_SAMPLES, 0)) // step * step
            frame = position // self.length
        else:
            position = frame * self.length
        self.number = self._origin + frame
        while position < samples:
            stop = samples if samples - position < step + DC_SAMPLES * self._runs_mean else position + step
            yield position, stop
            position = stop

    @property
    def band_power(self) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
        """Offsets from the carrier in Hz and the power at each, in the latest unfiltered samples. For any thread."""
        pieces = list(self._latest.copy())
        if not pieces or not self.sample_rate or pieces[-1].dtype.kind != "c":
            return None
        samples = np.concatenate(pieces, axis=1)
        return band_power(samples.conj() if self._conjugate else samples, self.sample_rate)

    def _remember(self, samples: NDArray[Any]) -> None:
        self._latest.append(samples[:, -SPECTRUM_SAMPLES:])
        if samples.shape[1] >= SPECTRUM_SAMPLES:
            self._latest = deque([self._latest[-1]])
        elif len(self._latest) * samples.shape[1] > 2 * SPECTRUM_SAMPLES or len(self._latest) > 256:
            self._latest.popleft()

    def _filter(self, channel: Channel) -> None:
        samples = self._raw.peek(min(channel.size, self._raw.count))
        self._ready.add(channel.apply(samples, self._transform, self.removes_dc))
        self._raw.drop(channel.stride)
        self._skip -= self._ready.drop(self._skip)
        self._transform += 1

    def _whole_frames(self) -> Iterator[Block]:
        while self._ready.count >= self.length:
            yield self._cut(min(self._ready.count // self.length * self.length, self._block_samples), self.length)

    def _cut(self, count: int, length: int) -> Block:
        frames = self._ready.peek(count).reshape(len(self.array), -1, length).swapaxes(0, 1)
        self._ready.drop(count)
        if self.removes_dc and not self.channel and not self._runs_mean and length >= DC_LEAST:
            frames = np.array(_inexact(frames), order="C")
            frames -= frames.mean(axis=2, keepdims=True)  # a frame's own mean carries no signal into another frame
        first, self.number = self.number, self.number + len(frames)
        time_s = None
        if self.frame_seconds:
            start = self._start_s + (self.channel.delay_s if self.channel else 0)
            time_s = start + np.arange(first - self._origin, self.number - self._origin) * self.frame_seconds
        return Block(frames, self.array, first, self.kind, time_s, self.rate)

    def _is_frame(self, tail: int, frames_before: int) -> bool:
        """Whether a tail is a shorter frame. After whole frames, it must suffice for DC removal or a transform."""
        least = DC_LEAST if self.removes_dc and not self.channel else 1
        least = self.length // 4 if self.kind == "wideband" else least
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
        if offset and self.array.unit and self.array.frequency:
            self.array = _retuned(self.array, self.array.frequency + offset)
        return channel

    def _choose_length(self, settings: Settings, recorded: int | None) -> int:
        default = DEFAULT_SNAPSHOTS
        if self.kind == "wideband":
            default = math.ceil(min(self._needed_rate("Wideband estimation") * WIDEBAND_SECONDS, WIDEBAND_SAMPLES))
        length: float = settings.snapshots or recorded or default
        if settings.frame_seconds:
            length = settings.frame_seconds * self._needed_rate("A frame length in seconds")
        if not 0.5 < length <= MAX_FRAME_VALUES // len(self.array):
            raise CaptureError(
                f"A frame may have 1 to {MAX_FRAME_VALUES // len(self.array)} snapshots, not {length:g}. "
                "Give another length with --snapshots."
            )
        return round(length)

    def _needed_rate(self, purpose: str) -> float:
        if not self.rate:
            raise OpenQuestionError(f"{purpose} needs the sample rate. Give --sample-rate in Hz.", "sample_rate")
        return self.rate


def check_framing(settings: Settings) -> None:
    """Refuse settings that no capture can be read with."""
    for name in ("snapshots", "frame_seconds", "sample_rate", "channel_bandwidth", "interleave"):
        value = getattr(settings, name)
        if value is not None and not 0 < value < 1e18:
            raise InputError(f"--{name.replace('_', '-')} must be a positive number, not {value}.")
    if settings.snapshots and settings.frame_seconds:
        raise InputError("Give the frame's length once: as --snapshots or as --frame-seconds.")
    if settings.channel_offset and not (settings.channel_bandwidth and math.isfinite(settings.channel_offset)):
        raise InputError("A channel needs a finite --channel-offset and a width. Give --channel-bandwidth in Hz.")


def _inexact(samples: NDArray[Any]) -> NDArray[Any]:
    return samples if samples.dtype.kind == "c" else samples.astype(np.complex64)


@functools.lru_cache(maxsize=8)
def _retuned(array: SensorArray, frequency: float) -> SensorArray:
    return array.at(frequency)
