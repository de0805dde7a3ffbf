"""Cuts a series of samples into frames, for files and live streams alike."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings
from doa_sbl.sources.channel import SPECTRUM_SAMPLES, Channel, band_power, tapered_mean
from doa_sbl.sources.dc import DC_LEAST, DC_SAMPLES, TONE_NOTE, Offsets, RunningMean
from doa_sbl.sources.frame_plan import FramePlan, check_framing
from doa_sbl.sources.sample_queue import SampleQueue
from doa_sbl.sources.source import BLOCK_VALUES

__all__ = ["Framer", "check_framing"]


class Framer(FramePlan):
    """Takes samples in pieces of any length and gives blocks: conjugated, less their DC, filtered and cut."""

    def __init__(self, settings: Settings, array: SensorArray, sample_rate: float | None = None, **facts: Any) -> None:
        super().__init__(settings, array, sample_rate, **facts)
        self.offsets = Offsets(array, settings.elevation, settings.dc == "auto")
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
        self._has_tone = False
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
                self._ready.add(self._less_running_offsets(_inexact(samples)) if self._runs_mean else samples)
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
        offsets = None
        if self.removes_dc:
            offsets = self._offsets_in(tapered_mean(samples)[None], samples[None], samples.shape[1] // 2)[0]
        self._ready.add(channel.apply(samples, self._transform, offsets))
        self._raw.drop(channel.stride)
        self._skip -= self._ready.drop(self._skip)
        self._transform += 1

    def _less_running_offsets(self, samples: NDArray[Any]) -> NDArray[Any]:
        mean = self._mean.add(samples)
        if self._mean.count < DC_LEAST or not samples.size:
            return samples
        return samples - self._offsets_in(mean[None], samples[None], self._mean.count).T

    def _offsets_in(self, means: NDArray[Any], samples: NDArray[Any], count: int) -> NDArray[Any]:
        offsets, self._has_tone = self.offsets.within(means, samples, count)
        return offsets

    def _whole_frames(self) -> Iterator[Block]:
        while self._ready.count >= self.length:
            yield self._cut(min(self._ready.count // self.length * self.length, self._block_samples), self.length)

    def _cut(self, count: int, length: int) -> Block:
        frames = self._ready.peek(count).reshape(len(self.array), -1, length).swapaxes(0, 1)
        self._ready.drop(count)
        if self.removes_dc and not self.channel and not self._runs_mean and length >= DC_LEAST:
            frames = np.array(_inexact(frames), order="C")
            # A frame's own mean carries no signal into another frame.
            frames -= self._offsets_in(frames.mean(axis=2), frames, length)[..., None]
        first, self.number = self.number, self.number + len(frames)
        time_s = None
        if self.frame_seconds:
            start = self._start_s + (self.channel.delay_s if self.channel else 0)
            time_s = start + np.arange(first - self._origin, self.number - self._origin) * self.frame_seconds
        return Block(frames, self.array, first, self.kind, time_s, self.rate, notes=(TONE_NOTE,) * self._has_tone)


def _inexact(samples: NDArray[Any]) -> NDArray[Any]:
    return samples if samples.dtype.kind == "c" else samples.astype(np.complex64)
