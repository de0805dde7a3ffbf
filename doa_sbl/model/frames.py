"""Frames as sources deliver them."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.model.chirp import Chirp

Kind = Literal["snapshots", "covariance", "wideband", "radar"]


class Frame(NamedTuple):
    """The data of one estimate."""

    data: NDArray[Any]
    number: int
    time_s: float
    truth: NDArray[np.float64] | None


@dataclass(frozen=True)
class Block:
    """Consecutive frames of one shape. Sources deliver blocks, so that short frames cost no Python call each.

    By `kind`, `data` is (F, M, L) snapshots, (F, M, M) covariances, (F, M, T) wideband samples, or
    (F, loops, M, samples) radar chirps. Nobody writes to it once it is delivered.
    """

    data: NDArray[Any]
    array: SensorArray  # at these frames' carrier, where they have one
    first: int = 0  # the first frame's number in its source
    kind: Kind = "snapshots"
    time_s: NDArray[np.float64] | None = None  # (F,) each frame's start
    sample_rate: float | None = None  # Hz
    n_snapshots: int | None = None  # behind each covariance
    chirp: Chirp | None = None  # the radar's waveform
    truth: NDArray[np.float64] | None = None  # (F, K, 2) simulated directions, in degrees
    notes: tuple[str, ...] = ()  # what the user should know of these frames
    epoch_s: float | None = None  # the UTC at which `time_s` is 0, in seconds since 1970

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> Frame:
        index = range(len(self))[index]
        truth = None if self.truth is None else self.truth[index]
        return Frame(self.data[index], self.first + index, np.nan if self.time_s is None else self.time_s[index], truth)

    def part(self, start: int, stop: int) -> "Block":
        """Frames `start` to `stop` of this block, counted from 0."""
        return replace(
            self,
            data=self.data[start:stop],
            first=self.first + start,
            time_s=None if self.time_s is None else self.time_s[start:stop],
            truth=None if self.truth is None else self.truth[start:stop],
        )
