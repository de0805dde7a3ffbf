"""The rules of `solve` as finders: the peaks of a rule's powers over the grid are its proposals."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arrays.grids import nearest_points, search_grid
from arrays.kinds import Complexes, Reals
from doa_sbl.estimation.candidates import CandidateFinder, Reduced
from doa_sbl.estimation.planning import co_array_capacity
from doa_sbl.estimation.solve import solve
from doa_sbl.estimation.task import Task
from doa_sbl.model.errors import InputError
from doa_sbl.solvers.dictionary.noise import estimate_noise

_PEAK_TOLERANCE = 1e-4  # the peaks settle long before the weakest variances do
_LARGE_GRID = 2000  # points; a default grid with more is solved from coarse to fine
_PASSES, _PASS_TOLERANCE = 3, 1e-3
_PATCH = 0.85  # squared coherence with a peak, of the fine atoms that join in around it
_MOST_ENTRIES = 20_000_000  # of the covariance fit's dictionary
_LOADING = 0.1  # the least, of the mean eigenvalue: a source between grid points fits no atom exactly


class GridFinder(CandidateFinder):
    def propose(self, frame: Reduced, count: int) -> Reals:
        heights = self._solve(frame, count, _PEAK_TOLERANCE if self.first_points.all() else _PASS_TOLERANCE)[0]
        # Least squares can judge only exact peaks that have all of the frame to explain, and elements to spare.
        may_swap = self.task.refine and len(heights) == len(self.task.grid) and count + 1 < np.count_nonzero(frame.live)
        peaks = self.peaks.of_powers(heights[: len(self.task.grid)], 2 * count + 2 if may_swap else count)
        return self._best_fitting(frame, peaks, count)

    def powers(self, frame: Reduced, count: int) -> Reals:
        return self._solve(frame, count, None)[1][: len(self.task.grid)]

    def fit(self, frame: Reduced, atoms: Complexes, count: int, tolerance: float | None) -> tuple[Reals, Reals]:
        """For atoms (M, n) of the live channels: the heights (n,) to take peaks of, and the powers (n,)."""
        data = frame.columns.T[frame.live > 0] * math.sqrt(len(frame.columns) / frame.snapshots)  # the same covariance
        found = solve(atoms, data, method=self.task.method, noise_variance=frame.noise or None, tol=tolerance)
        # `power` is also high where a rule has only left the amplitude uncertain.
        return np.linalg.norm(found.mean, axis=1) ** 2, found.power

    @cached_property
    def first_points(self) -> NDArray[np.bool_]:
        """The points of `covering_grid` that the first pass takes."""
        task, grid = self.task, self.task.covering_grid
        if task.grid_choice is not None or len(grid) <= _LARGE_GRID:
            return np.ones(len(grid), bool)
        return np.isin(np.arange(len(grid)), nearest_points(grid, search_grid(task.seen, task.whole)))

    def _solve(self, frame: Reduced, count: int, tolerance: float | None) -> Reals:
        """`fit` over `covering_grid`, as (2, N + n). Each pass adds the points around the highest ones so far."""
        atoms, used = self.task.covering_atoms[frame.live > 0], self.first_points
        found = np.zeros((2, len(used)))
        for _ in range(_PASSES):
            found[:, used] = self.fit(frame, atoms[:, used], count, tolerance)
            if used.all():
                break
            wanted = used | _around_peaks(atoms, found[0], count)
            if (wanted == used).all():
                break
            used = wanted
        return found

    def _best_fitting(self, frame: Reduced, peaks: Reals, count: int) -> Reals:
        """The highest `count` peaks, but each lower one in turn replaces any that explains less of the frame.

        What the grid misses of a strong source makes a peak beside it, which can be higher than a weak source's.
        """
        atoms, kept = self.task.seen.steering(*peaks.T) * frame.live[:, None], list(range(min(count, len(peaks))))
        for spare in range(count, len(peaks)):
            kept.append(spare)
            filters = np.linalg.pinv(atoms[:, kept])
            kept.pop((np.linalg.norm(filters @ frame.columns.T, axis=1) / np.linalg.norm(filters, axis=1)).argmin())
        return peaks[kept]


def _around_peaks(atoms: Complexes, heights: Reals, count: int) -> NDArray[np.bool_]:
    """(N,) True for the atoms (M, N) in two patches a source, each around the highest atom that the others leave."""
    units, near = atoms / np.linalg.norm(atoms, axis=0), np.zeros(len(heights), bool)
    for _ in range(2 * count):
        near |= np.abs(units[:, np.where(near, 0, heights).argmax()].conj() @ units) ** 2 > _PATCH
    return near


class PowerFitFinder(GridFinder):
    """Fits R = sum p a a^H + v I with p >= 0, which can place more uncorrelated sources than there are elements."""

    def __init__(self, task: Task) -> None:
        size = len(task.array)
        super().__init__(task, max(size - 1, co_array_capacity(task.seen, task.whole)))
        if size**2 * self.first_points.sum() > _MOST_ENTRIES:
            raise InputError(
                f"{task.method} fits {size}^2 covariances with {self.first_points.sum()} directions, and their "
                f"product is past the limit of {_MOST_ENTRIES:,}. Choose a coarser grid, fix one angle, or use sbl."
            )

    def check_frames(self, columns: int, snapshots: int) -> None:
        self.check_crowd(snapshots)

    def fit(self, frame: Reduced, atoms: Complexes, count: int, tolerance: float | None) -> tuple[Reals, Reals]:
        columns = frame.columns[:, frame.live > 0]
        values, vectors = np.linalg.eigh(columns.T @ columns.conj() / frame.snapshots)
        # Whitening by R makes its entries' errors equal. It is damped where few snapshots make R unsure, and all but
        # left out for coherent sources, whose atoms do not lie in R's leading subspace.
        loading = len(values) if frame.rank < count < len(values) else max(len(values) / frame.snapshots, _LOADING)
        weights = 1 / (values + values.mean() * loading)
        white = (vectors * np.sqrt(weights)).conj().T @ atoms
        products = (white[:, None] * white.conj()).reshape(-1, atoms.shape[1])
        dictionary = products.real + products.imag  # the M^2 real numbers of a Hermitian matrix
        if self.task.noise_variance is None:
            dictionary = np.column_stack([dictionary, np.diag(weights).ravel()])
        else:
            values = values - frame.noise
        both = np.column_stack([dictionary, np.diag(values * weights).ravel()])
        noise = estimate_noise(both[:, :-1], both[:, -1:], 1) or None
        if len(both) > both.shape[1]:  # the same fit in fewer rows
            both = np.asarray(np.linalg.qr(both, mode="r"))
        powers = solve(both[:, :-1], both[:, -1], method=self.task.method, noise_variance=noise).mean[: atoms.shape[1]]
        return powers**2, powers  # here neighbours share a source in power
