"""What the classical methods share: the gain of filters over the grid."""

import numpy as np

from arrays.kinds import Complexes, Reals
from arrays.response import respond_to_each
from doa_sbl.estimation.candidates import CandidateFinder
from doa_sbl.estimation.task import Task
from doa_sbl.solvers.classical.climb import gains


class ScanningFinder(CandidateFinder):
    def __init__(self, task: Task, capacity: int | None = None) -> None:
        super().__init__(task, capacity)
        self._atoms = np.ascontiguousarray(task.dictionary.T)
        self._shares = np.abs(self._atoms) ** 2
        self._manifold = task.seen.manifold

    def atom(self, direction: Reals) -> Complexes:
        """The response (M,) to one direction (2,) in degrees, without the set-up that `steering` repeats."""
        out = np.empty((1, 3, self._atoms.shape[1]), complex)
        respond_to_each(self._manifold, np.radians(direction)[None], out)
        return out[0, 0]

    def norms(self, mask: Reals) -> Reals:
        """(N,) |a|^2 over the elements in `mask` (M,)."""
        return self._shares @ mask + 1e-150

    def gain(self, filters: Complexes, mask: Reals) -> Reals:
        """(N,) sum_r |w_r^H a|^2 / |a|^2 for filters (R, M) that are 0 outside `mask`."""
        out = np.empty(len(self._atoms))
        gains(self._atoms, filters, out)
        return out / self.norms(mask)

    def highest(self, filters: Complexes, mask: Reals, count: int) -> Reals:
        """The directions (count, 2) of that gain's highest peaks."""
        return self.peaks.of_gain(self.gain(filters, mask), count, filters, mask)
