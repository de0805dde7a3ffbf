"""The rules of `solve` as finders: the peaks of a rule's powers over the grid are its proposals."""

import math

import numpy as np

from doa_sbl.estimation.candidates import CandidateFinder, Reduced
from doa_sbl.estimation.peaks import Reals
from doa_sbl.estimation.planning import co_array_capacity
from doa_sbl.estimation.solve import Solution, solve
from doa_sbl.estimation.task import Task
from doa_sbl.model.errors import InputError

_PEAK_TOLERANCE = 1e-4  # the peaks settle long before the weakest variances do
_MOST_ENTRIES = 20_000_000  # of the covariance fit's dictionary
_LOADING = 0.1  # the least, of the mean eigenvalue: a source between grid points fits no atom exactly


class GridFinder(CandidateFinder):
    def propose(self, frame: Reduced, count: int) -> Reals:
        # Not `power`, which is also high where a rule has only left the amplitude uncertain.
        mean = self._solve(frame, _PEAK_TOLERANCE).mean[: len(self.task.grid)]
        return self.peaks.of_powers(np.linalg.norm(mean, axis=1) ** 2, count)

    def powers(self, frame: Reduced, count: int) -> Reals:
        return self._solve(frame, None).power[: len(self.task.grid)]

    def _solve(self, frame: Reduced, tolerance: float | None) -> Solution:
        live = frame.live > 0
        data = frame.columns.T[live] * math.sqrt(len(frame.columns) / frame.snapshots)  # with the frame's covariance
        return solve(
            self.covering_atoms[live], data, method=self.task.method, noise_variance=frame.noise or None, tol=tolerance
        )


class PowerFitFinder(GridFinder):
    """Fits R = sum p a a^H + v I with p >= 0, which can place more uncorrelated sources than there are elements."""

    def __init__(self, task: Task) -> None:
        size = len(task.array)
        super().__init__(task, max(size - 1, co_array_capacity(task.seen, task.whole)))
        if size * self.covering_atoms.size > _MOST_ENTRIES:
            raise InputError(
                f"{task.method} fits {size}^2 covariances with {self.covering_atoms.shape[1]} directions, and their "
                f"product is past the limit of {_MOST_ENTRIES:,}. Choose a coarser grid, fix one angle, or use sbl."
            )

    def check_frames(self, columns: int, snapshots: int) -> None:
        size = len(self.task.array)
        if snapshots < size:
            self.check_count(size - 1, f"More need at least {size} snapshots of uncorrelated sources.")

    def propose(self, frame: Reduced, count: int) -> Reals:
        # Here neighbours share a source in power, not in amplitude.
        return self.peaks.of_powers(self.powers(frame, count) ** 2, count)

    def powers(self, frame: Reduced, count: int) -> Reals:
        live = frame.live > 0
        atoms, columns = self.covering_atoms[live], frame.columns[:, live]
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
        return solve(dictionary, np.diag(values * weights).ravel(), method=self.task.method).mean[: len(self.task.grid)]
