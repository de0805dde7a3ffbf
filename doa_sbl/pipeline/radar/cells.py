"""A frame's detected cells while their directions are found."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arrays.angles import unit_vectors
from arrays.kinds import Reals
from doa_sbl.pipeline.radar.range_doppler import Indices

AZIMUTH, ELEVATION, AZIMUTH_STD, ELEVATION_STD, POWER, ROW = range(6)
_NARROWEST = 0.2  # in the sine of the azimuth


def distinct(numbers: Indices) -> list[int]:
    """The bands or counts that occur, rising."""
    return sorted(set(numbers.tolist()))


@dataclass
class Cells:
    """Cells, and the best fit to each so far."""

    snapshots: NDArray[np.complex128]  # (C, M)
    bands: Indices
    offsets: Reals  # of the true range from the cell's, in bins
    noise: Reals  # per element
    floor: Reals  # that noise, and the board's errors as the frame shows them
    counts: Indices
    rows: Reals  # (C, most targets, ROW), NaN past a cell's count
    misfit: Reals  # in units of `floor`
    in_window: NDArray[np.bool_]  # whether the fit searched only the field of view that was asked for

    @classmethod
    def new(cls, snapshots: NDArray[np.complex128], bands: Indices, offsets: Reals, noise: Reals) -> "Cells":
        count = len(snapshots)
        rows = np.full((count, 1, ROW), np.nan)
        return cls(
            snapshots,
            bands,
            offsets,
            noise,
            noise.copy(),
            np.ones(count, np.intp),
            rows,
            np.zeros(count),
            np.zeros(count, bool),
        )

    @property
    def toward(self) -> Reals:
        """(C, most targets, 3) unit vectors; straight ahead past a cell's count."""
        toward, is_target = np.zeros((*self.rows.shape[:2], 3)), ~np.isnan(self.rows[..., AZIMUTH])
        toward[..., 0] = 1
        toward[is_target] = unit_vectors(self.rows[is_target, :2])
        return toward

    @property
    def are_spread(self) -> bool:
        """Whether they lie in several directions. If not, a second target beside each looks like the board's errors."""
        sines = np.sort(self.toward[:, 0, 1])
        return sines[-2] - sines[1] > _NARROWEST

    def __getitem__(self, which: Indices) -> "Cells":
        return Cells(**{name: values[which] for name, values in vars(self).items()})

    def __setitem__(self, which: Indices, other: "Cells") -> None:
        self.widen(other.rows.shape[1])
        other.widen(self.rows.shape[1])
        for name, values in vars(self).items():
            values[which] = getattr(other, name)

    def widen(self, most: int) -> None:
        if most > self.rows.shape[1]:
            self.rows = np.pad(self.rows, ((0, 0), (0, most - self.rows.shape[1]), (0, 0)), constant_values=np.nan)
