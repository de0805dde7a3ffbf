"""How much of each of several targets a snapshot holds."""

import numpy as np

from arrays.kinds import Complexes


def separate(atoms: Complexes, snapshots: Complexes) -> Complexes:
    """(C, K, N) the least-squares amplitudes of atoms (C, K, M) in snapshots (C, M, N). An atom of zeros gets 0."""
    gram = atoms.conj() @ atoms.swapaxes(1, 2) + 1e-9 * np.eye(atoms.shape[1])
    return np.linalg.solve(gram, atoms.conj() @ snapshots).astype(complex, copy=False)
