"""What an estimator is asked to do, checked once."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.angles import wrap
from arrays.grids import default_grid, listed_grid, nearest_points, regular_grid, view_size
from arrays.sensor_array import SensorArray
from arrays.view import Span, View, extent, field_of_view
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import EstimatorOptions
from doa_sbl.solvers.engine.output import AZIMUTH_STD, DIRECTION, ELEVATION_STD

SKY = Span(0, 90, 90)
_KEPT = 1 << 23  # responses that a beam may keep for the next frame: 134 MB
_LARGEST_SKY = 5e6  # its area as the array sees it, times the elements: a dictionary of about 100 MB


@dataclass(frozen=True, eq=False)
class Task(EstimatorOptions):
    """The array and the options of `Estimator`, with what follows from them."""

    array: SensorArray
    grid_choice: ArrayLike | None = None
    whole: View = field(init=False)  # all that the array can tell apart
    window: View = field(init=False)  # the part that was asked for

    @classmethod
    def of(cls, array: SensorArray, *, grid: ArrayLike | None = None, **options: Any) -> "Task":
        """From the keywords of `Estimator`."""
        return cls(array, grid, **options)

    def __post_init__(self) -> None:
        if not isinstance(self.array, SensorArray):
            raise InputError(
                f"The array must be a SensorArray, not {type(self.array).__name__}. "
                "Build one with ula(16) or SensorArray(positions), and pass it after the data."
            )
        if self.n_sources is not None and not (isinstance(self.n_sources, Integral) and self.n_sources >= 0):
            raise InputError(f"The source count must be a whole number from 0, not {self.n_sources!r}.")
        if not (isinstance(self.false_alarm, Real) and 0 < self.false_alarm < 1):
            raise InputError(f"The false-alarm rate must lie between 0 and 1, such as 0.01, not {self.false_alarm!r}.")
        noise = self.noise_variance
        if noise is not None and not (isinstance(noise, Real) and 0 < noise < math.inf):
            raise InputError(f"The noise variance must be a positive number, or left out, not {noise!r}.")
        whole, window = field_of_view(self.array, self.azimuth, self.elevation)
        vars(self).update(whole=whole, window=window)
        if self.grid_choice is not None:
            _ = self.grid  # a bad grid is refused now, not when the spectrum is read

    @cached_property
    def seen(self) -> SensorArray:
        """The array as finders see it: centred, and with its `channel_weights` applied, as they are to the data."""
        return self.array.centred()

    @cached_property
    def assumes_horizon(self) -> bool:
        """Whether the elevation is 0 only as the default of an array in the xy-plane."""
        is_default = self.elevation is None and not self.whole.elevation.is_free and self.array.patterns is None
        return is_default and len(extent(self.seen)) == 2

    @cached_property
    def sky(self) -> Span | None:
        """The elevations that the engine adds to a level array's horizon, if that is searched only by default."""
        if not (self.refine and self.assumes_horizon):
            return None
        area = view_size(self.seen, replace(self.whole, elevation=SKY))[1]
        return SKY if area * len(self.array) <= _LARGEST_SKY else None

    @cached_property
    def grid(self) -> NDArray[np.float64]:
        """(N, 2) directions of the spectrum, in degrees."""
        if self.grid_choice is None:
            grid = default_grid(self.seen, self.window)
        elif isinstance(self.grid_choice, Real):
            grid = regular_grid(self.seen, self.window, self.grid_choice)  # type: ignore[arg-type]
        else:
            grid = listed_grid(self.seen, self.window, self.grid_choice)
        grid.flags.writeable = False
        return grid

    @cached_property
    def dictionary(self) -> NDArray[np.complex128]:
        """(M, N) responses of `seen` on the grid."""
        return self.seen.steering(*self.grid.T)

    @cached_property
    def energies(self) -> NDArray[np.float64]:
        """(N,) squared norms of the dictionary's columns."""
        return np.vecdot(self.dictionary.T, self.dictionary.T).real

    @cached_property
    def covering_grid(self) -> NDArray[np.float64]:
        """(N + n, 2) the grid, then directions outside the window, for a model that must explain all the data."""
        whole = default_grid(self.seen, self.whole)
        return np.vstack([self.grid, whole[~self.window.contains(whole)]])

    @cached_property
    def covering_atoms(self) -> NDArray[np.complex128]:
        """(M, N + n) the responses on `covering_grid`."""
        return self.seen.steering(*self.covering_grid.T)

    def beam(self, frame: NDArray[np.complex128]) -> NDArray[np.float64]:
        """(N,) the energy of a frame (M, C) in the plain beam toward each direction of the grid, per element."""
        pieces = np.array_split(self.grid, 1 + len(self.grid) * len(frame) // _KEPT)
        if len(pieces) == 1:
            return _beam(frame, self.dictionary, self.energies)
        responses = (self.seen.steering(*piece.T) for piece in pieces)
        return np.concatenate([_beam(frame, atoms, np.vecdot(atoms.T, atoms.T).real) for atoms in responses])

    def snap(self, rows: NDArray[np.float64]) -> None:
        """Move the sources in a finder's rows to the grid, and add that move to their standard errors."""
        found, errors = rows[:, DIRECTION], rows[:, AZIMUTH_STD : ELEVATION_STD + 1]
        nearest = self.grid[nearest_points(self.grid, found)]
        if self.assumes_horizon and not self.grid[:, 1].any():  # a grid of azimuths leaves a fitted elevation alone
            nearest[:, 1] = found[:, 1]
        errors[:], found[:] = np.hypot(errors, wrap(nearest - found)), nearest

    def weigh(self, data: NDArray[Any]) -> NDArray[Any]:
        """Data (..., M, C) as `seen` records them. A channel that is left out becomes 0, whatever it held."""
        weights = self.array.channel_weights
        return data if weights is None else np.where(weights[:, None] > 0, data, 0) * weights[:, None]


def _beam(frame: NDArray[Any], atoms: NDArray[Any], energies: NDArray[np.float64]) -> NDArray[np.float64]:
    return (np.linalg.norm(frame.conj().T @ atoms, axis=0) / energies) ** 2
