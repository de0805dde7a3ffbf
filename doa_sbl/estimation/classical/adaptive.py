"""Methods that work from one snapshot on any array: the iterative adaptive approach, and matching pursuit."""

import numpy as np

from arrays.kinds import Reals
from doa_sbl.estimation.candidates import CandidateFinder, Reduced
from doa_sbl.estimation.classical.scanning import ScanningFinder

_ITERATIONS = 15
_LOADING = 1e-10  # of the model covariance's diagonal


class Iaa(CandidateFinder):
    """Yardibi and others' IAA: weighted least squares in each direction, against the covariance of all the powers."""

    def propose(self, frame: Reduced, count: int) -> Reals:
        return self.peaks.of_powers(self.powers(frame, count), count)

    def powers(self, frame: Reduced, count: int) -> Reals:
        live = frame.live > 0
        atoms, data = self.task.covering_atoms[live], frame.columns[:, live].conj()
        conjugates, weights = atoms.conj(), atoms
        for step in range(_ITERATIONS + 1):
            outputs = data @ weights
            passed = np.einsum("mn,mn->n", conjugates, weights).real
            powers = (outputs.real**2 + outputs.imag**2).sum(axis=0) / (frame.snapshots * passed**2 + 1e-150)
            if step < _ITERATIONS:
                model = (atoms * powers) @ conjugates.T
                model.flat[:: len(model) + 1] += _LOADING * model.trace().real / len(model) + 1e-30
                weights = np.linalg.inv(model) @ atoms
        return powers[: len(self.task.grid)]


class Omp(ScanningFinder):
    """Takes the peak of the beam on the residual, projects that atom out, and repeats. No atom moves once taken."""

    def propose(self, frame: Reduced, count: int) -> Reals:
        residual, directions = frame.columns, np.empty((count, 2))
        basis = np.zeros((count, len(frame.live)), complex)
        for k in range(count):
            directions[k] = self.highest(residual, frame.live, 1)
            if k + 1 < count:
                atom = self.atom(directions[k]) * frame.live
                if k:
                    atom -= (basis.conj() @ atom) @ basis
                basis[k] = atom / (np.vdot(atom, atom).real + 1e-20) ** 0.5
                residual = residual - (residual @ basis[k].conj())[:, None] * basis[k]
        return directions
