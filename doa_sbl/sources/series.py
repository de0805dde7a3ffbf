"""A stored array as one series of snapshots, whatever the order of its axes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.calibration import aligned
from doa_sbl.files.captures.stored import Stored, to_complex

_MANY_RUNS = 512  # from which seeking costs more than reading
_AHEAD_VALUES = 1 << 21


@dataclass(frozen=True)
class Series:
    """A stored array seen as (M, samples), with any frames end to end. A covariance's columns count as samples."""

    stored: Stored
    axes: str  # as in `Settings`, with "1" for an axis of length 1, and "b" for runs of samples that are not frames
    iq: str | None = None  # how the element axis holds I and Q, if it does
    channels: tuple[int, ...] = ()  # those that are read, in this order; all by default
    lags: NDArray[np.intp] | None = None  # (M,) that are removed as the samples are read

    def extent(self, letter: str) -> int:
        return self.stored.shape[self.axes.index(letter)] if letter in self.axes else 1

    @property
    def is_covariance(self) -> bool:
        return self.axes.count("m") == 2

    @property
    def is_real(self) -> bool:
        return self.stored.dtype.kind != "c" and "q" not in self.axes and not self.iq

    @property
    def frame_length(self) -> int | None:
        """Samples in each of the file's own frames, if it has any."""
        if self.is_covariance:
            return len(self.channels) or self.extent("m")
        return self.extent("l") if "f" in self.axes else None

    @property
    def count(self) -> int:
        """Lags shorten a plain series. A file's own frames all stay, and the last ends in zeros."""
        lost = 0 if self.lags is None or self.frame_length else int(self.lags.max())
        return max(self._stored_count - lost, 0)

    @property
    def _stored_count(self) -> int:
        return self.extent("f") * self.extent("b") * (self.frame_length or self.extent("l"))

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """(M, stop - start), in the file's own type unless I and Q have to be joined."""
        if self.lags is None:
            return self._read(start, stop)
        longest = int(self.lags.max())
        end = min(stop + longest, self._stored_count)
        samples = aligned(np.pad(self._read(start, end), ((0, 0), (0, stop + longest - end))), self.lags)
        samples[:, max(end - longest - start, 0) :] = 0
        return samples

    def reader(self) -> Callable[[int, int], NDArray[Any]]:
        """`read`, for one pass. Where each frame is spread all over the file, it reads ever further ahead."""
        if "f" not in self.axes or self.stored.runs(self.axes.index("f")) < _MANY_RUNS:
            return self.read
        first, held = 0, np.empty((0, 0))

        def read(start: int, stop: int) -> NDArray[Any]:
            nonlocal first, held
            if start < first or stop > first + held.shape[1] or not held.size:
                ahead = min(4 * held.shape[1], _AHEAD_VALUES // self.extent("m"), self.count - start)
                first, held = start, self.read(start, max(stop, start + ahead))
            return held[:, start - first : stop - first].copy()

        return read

    def _read(self, start: int, stop: int) -> NDArray[Any]:
        axes = "l".join(self.axes.rsplit("m", 1)) if self.is_covariance else self.axes
        axes = axes.replace("b", "f")
        frames = self.extent("f") * self.extent("b")
        if frames > 1 or ("l" in axes and not self.is_covariance):
            letter, unit = ("f", self._stored_count // frames) if frames > 1 else ("l", 1)
            values = self.stored.read(axes.index(letter), start // unit, -(-stop // unit))
            start, stop = start % unit, stop - start + start % unit
        else:
            values = self.stored.read(0, 0, self.stored.shape[0])
        values = values.transpose(sorted(range(len(axes)), key=lambda axis: "qmfl1".index(axes[axis])))
        if "q" in axes:
            values = to_complex(*map(_centred, values))
        elif self.iq:
            pair = (values[::2], values[1::2]) if self.iq == "pairs" else np.split(values, 2)
            values = to_complex(*map(_centred, pair))
        if self.channels:
            values = values[list(self.channels)]
        if self.channels and self.is_covariance:
            values = values.take(self.channels, axis=2 if "f" in axes else 1)
        return values.reshape(len(values), -1)[:, start:stop].astype(values.dtype.newbyteorder("="), copy=False)


def _centred(values: NDArray[Any]) -> NDArray[Any]:
    """Unsigned I and Q have their zero at half of full scale."""
    return values - np.float32(np.iinfo(values.dtype).max / 2) if values.dtype.kind == "u" else values
