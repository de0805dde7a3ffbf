"""The noise variance, estimated apart from the variances: no rule's objective has a useful minimum in it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.solvers.engine.significance import log_allowance, log_chance

_FALSE_ALARM = 0.1  # an atom too many costs little, while one too few counts a source as noise
_LOOK_AHEAD = 16
_SPANNED = 1e-10


def estimate_noise(atoms: NDArray[Any], data: NDArray[Any], snapshots: int) -> float:
    """What greedy least squares leaves of data (M, R), per degree of freedom, once no more atoms are significant."""
    size, choices = atoms.shape
    each = snapshots * (1.0 if np.iscomplexobj(atoms) or np.iscomplexobj(data) else 0.5)
    most = min(choices, size - 1, int(size * snapshots / (snapshots + 0.5)))
    floor = _SPANNED * np.linalg.norm(atoms, axis=0) ** 2
    misfits, kept = [float(np.linalg.norm(data) ** 2)], 0
    while len(misfits) <= min(most, kept + _LOOK_AHEAD) and misfits[-1] > 1e-24 * misfits[0]:
        energies = np.linalg.norm(atoms, axis=0) ** 2
        scores = np.linalg.norm(data.conj().T @ atoms, axis=0) ** 2 / np.where(energies > floor, energies, np.inf)
        if not scores.any():
            break
        best = scores.argmax()
        unit = atoms[:, best] / math.sqrt(energies[best])
        atoms, data = (matrix - np.outer(unit, unit.conj() @ matrix) for matrix in (atoms, data))
        misfits.append(float(np.linalg.norm(data) ** 2))

        # Among several equal sources the first alone is not significant, so atoms are also tested together.
        count = len(misfits) - 1
        added = count - kept
        chance = log_chance(added * each, (size - count) * each, 1 - misfits[-1] / misfits[kept], added, 0.0, 0.0)
        if chance + math.log(math.comb(choices - kept, added)) < log_allowance(_FALSE_ALARM, added):
            kept = count
    return misfits[kept] / (snapshots * (size - kept))
