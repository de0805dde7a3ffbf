"""Total-least-squares ESPRIT (Roy and Kailath), for uniform lines and panels."""

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation.candidates import Reduced
from doa_sbl.estimation.classical.lattice import UNIFORM, Smoother, eigenvectors, find_lattice, room, shifts
from doa_sbl.estimation.classical.scanning import ScanningFinder
from doa_sbl.estimation.task import Task
from doa_sbl.model.errors import InputError
from doa_sbl.solvers.classical.rotation import rotate

_MIX = 0.6 + 0.5j  # weight of a panel's second rotation, so that sources which share one phase still differ


class Esprit(ScanningFinder):
    def __init__(self, task: Task) -> None:
        lattice = find_lattice(task)
        if lattice is None:
            raise InputError(f"esprit needs {UNIFORM}, and this array is none. Use music or sbl.")
        super().__init__(task, room(lattice.shape))
        self._smoother, self._shifts = Smoother(lattice, 2 / 3), shifts(lattice)
        self._subarray_shifts: dict[bytes, list[tuple[NDArray[np.intp], NDArray[np.intp]]]] = {}
        self._places = np.array(np.unravel_index(lattice.ravel().argsort(), lattice.shape), float)
        self._everywhere = np.ones(lattice.size)

    def check_frames(self, columns: int, snapshots: int) -> None:
        self.check_count(max(columns, self._smoother.capacity(columns)), "Ask for fewer, or use longer frames.")

    def propose(self, frame: Reduced, count: int) -> Reals:
        if frame.rank >= count:
            signal, pairs = eigenvectors(frame, count), self._shifts
        else:
            _, vectors, subarray = self._smoother.decompose(frame, count)
            if (key := subarray.tobytes()) not in self._subarray_shifts:
                self._subarray_shifts[key] = shifts(subarray)
            signal, pairs = vectors[:count], self._subarray_shifts[key]
        if not frame.live.all():
            pairs = [(a[both], b[both]) for a, b in pairs for both in [frame.live[a] * frame.live[b] > 0]]
        rotations = np.empty((len(pairs), len(signal), len(signal)), complex)
        turns = np.empty((len(pairs), len(signal)), complex)
        for axis, (first, second) in enumerate(pairs):
            rotate(signal, first, second, rotations[axis], turns[axis])
        if len(pairs) == 2:  # shared eigenvectors pair each source's two phases
            basis = np.linalg.eig(rotations[0] + _MIX * rotations[1])[1]
            turns = np.einsum("ki,aij,jk->ak", np.linalg.pinv(basis), rotations, basis)

        # The direction that has these phase steps is where the beam on their plane wave peaks. Finding it so, and not
        # by an arcsine, serves any tilt, spacing, field of view and grid.
        waves = np.exp(1j * (np.angle(turns).T @ self._places))
        return np.concatenate([self.highest(waves[k : k + 1], self._everywhere, 1) for k in range(len(waves))])
