"""The peaks of a spectrum over a task's grid, in one angle or two."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arrays.angles import directions_of, unit_vectors
from arrays.kinds import Reals
from doa_sbl.estimation.task import Task
from doa_sbl.solvers.classical.climb import pick_peaks
from doa_sbl.solvers.engine.problem import WRAPS, Plan

_NEAREST = 8  # neighbours of a point in a grid that is no mesh


class Peaks:
    """Each search returns `count` directions (count, 2) in degrees, highest first, and on the grid unless the task
    asks to refine. A source counts once, even if the grid shows it at both endfires, a pole or a grating lobe. Where
    the spectrum has too few peaks, its highest other points make up the number.
    """

    def __init__(self, task: Task, plan: Plan) -> None:
        self._task, self._plan = task, plan
        self._no_filters, self._everywhere = np.empty((0, len(task.array)), complex), np.ones(len(task.array))

    def of_powers(self, powers: Reals, count: int) -> Reals:
        """Peaks of powers (N,) that exist only on the grid, where a source between points is shared among them."""
        summits = self._summits(powers, count)
        starts = self._centroids(powers, summits) if self._task.refine else self._task.grid[summits]
        return self._pick(powers, starts, self._no_filters, self._everywhere, count)

    def of_gain(self, gain: Reals, count: int, filters: NDArray[np.complex128], mask: Reals) -> Reals:
        """Exact peaks of the gain (N,) of `filters` (R, M) over the elements in `mask` (M,): see `solvers/climb.py`."""
        starts = self._task.grid[self._summits(gain, count)]
        return self._pick(gain, starts, filters if self._task.refine else self._no_filters, mask, count)

    def _summits(self, spectrum: Reals, count: int) -> NDArray[np.intp]:
        if count == 1:
            return spectrum.argmax(0, keepdims=True)
        summits = np.flatnonzero((spectrum >= spectrum[self._neighbours].max(axis=0)) & (spectrum > 0))
        return summits[(-spectrum[summits]).argsort(kind="stable")]

    def _pick(self, spectrum: Reals, starts: Reals, filters: NDArray[np.complex128], mask: Reals, count: int) -> Reals:
        out = np.empty((count, 2))
        found = pick_peaks(self._plan, starts, filters, mask, out)
        if found < count:
            starts = np.concatenate([out[:found], self._task.grid[(-spectrum).argsort(kind="stable")]])
            found = pick_peaks(self._plan, starts, self._no_filters, self._everywhere, out)
        return out[:found]

    def _centroids(self, powers: Reals, summits: NDArray[np.intp]) -> Reals:
        """The mean direction around each summit, weighted by amplitude, which is how a dictionary shares a source."""
        grid, around = self._task.grid, np.vstack([summits, self._neighbours[:, summits]])
        vectors = unit_vectors(grid[around]).reshape(*around.shape, 3)
        weights = np.sqrt(np.maximum(powers[around], 0))
        weights -= weights.min(axis=0)
        weights[1:] *= (around[1:] != summits) & ((vectors[1:] * vectors[0]).sum(axis=2) > 0)  # not over an edge
        weights[0] += weights[0] == 0
        centroids = directions_of((weights[..., None] * vectors).sum(axis=0))
        is_shared = (grid[around] != grid[summits]).any(axis=0) & self._task.window.contains(centroids)[:, None]
        if not self._task.window.elevation.is_free:  # a mean of vectors leaves their cone
            centroids[:, 1] = grid[summits, 1]
            is_shared[:, 0] = self._task.window.contains(centroids)
        return np.where(is_shared, centroids, grid[summits])

    @cached_property
    def _neighbours(self) -> NDArray[np.intp]:
        """(n, N) the points around each point. At an edge a point stands in for those that are missing."""
        grid, window = self._task.grid, self._task.window
        angles = (grid[:, 0] - window.azimuth.low + 1e-9) % 360, grid[:, 1]
        (azimuths, column), (elevations, row) = (np.unique(angle, return_inverse=True) for angle in angles)
        if len(azimuths) * len(elevations) > len(set(zip(column.tolist(), row.tolist(), strict=True))):
            from scipy.spatial import KDTree

            vectors = unit_vectors(grid)
            return KDTree(vectors).query(vectors, min(1 + _NEAREST, len(grid)))[1][:, 1:].T
        mesh = np.empty((len(elevations), len(azimuths)), np.intp)
        mesh[row, column] = np.arange(len(grid))
        columns, rows = self._along(0, azimuths)[:, column], self._along(1, elevations)[:, row]
        around = mesh[rows[:, None], columns].reshape(-1, len(grid))
        return around[1:] if len(around) > 1 else around

    def _along(self, axis: int, angles: Reals) -> NDArray[np.intp]:
        """For sorted angles, each one's own index, and those before and after it if there are any."""
        own = np.arange(len(angles))
        if len(angles) == 1:
            return own[None]
        span = (self._task.window.azimuth, self._task.window.elevation)[axis]
        gap = span.high - span.low - np.ptp(angles)
        ends = 0, len(angles) - 1
        if self._plan.spans[axis, WRAPS] and -1e-6 < gap < 1.5 * np.diff(angles).max():
            is_doubled = int(gap < 1e-6)  # both ends are the same point of the seam
            ends = len(angles) - 1 - is_doubled, is_doubled
        return np.array([own, np.r_[ends[0], own[:-1]], np.r_[own[1:], ends[1]]])
