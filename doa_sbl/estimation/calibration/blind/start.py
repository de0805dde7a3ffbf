"""Where the fit starts. Phases that change at every start of a receiver are too far off to begin at the given array."""

import numpy as np

from arrays.kinds import Complexes
from doa_sbl.estimation.calibration.blind.waves import WaveFitter, unit_length

_REFERENCES = 6
_JUDGES = 96  # signatures by which a start is scored
_MOST_WORK = 3e8  # multiplications, for each reference
_STARTS = 3


def starts(fitter: WaveFitter, signatures: Complexes) -> list[Complexes]:
    """Gains (M,) to try: first with the phases as given, and then with those that make some frame a plane wave.

    That frame's direction is unknown, so each of the grid is tried, and scored by how well the other frames then fit.
    """
    heard, expected = (np.mean(np.abs(unit_length(rows)) ** 2, axis=0) for rows in (signatures, fitter.atoms))
    sizes = np.sqrt(heard / np.maximum(expected, 1e-30))
    levelled = np.abs(signatures) / np.sqrt(np.maximum(heard, 1e-30))
    # One wave reaches every element equally, while several beat against each other.
    judges = signatures[np.argsort(-unit_length(levelled).sum(axis=1))[:_JUDGES]]
    atoms = unit_length(fitter.atoms * sizes).conj().T.astype(np.complex64)
    guesses = fitter.atoms[:: 1 + int(len(fitter.atoms) * _JUDGES * atoms.size / _MOST_WORK)]

    def score(phases: Complexes) -> float:
        return float(np.sum(np.abs((judges * phases.conj()).astype(np.complex64) @ atoms).max(axis=1) ** 8))

    references = judges[:: 1 + len(judges) // (2 * _REFERENCES)][:_REFERENCES]
    best = [max(np.exp(1j * np.angle(reference * guesses.conj())), key=score) for reference in references]
    return [sizes + 0j, *(sizes * phases for phases in sorted(best, key=score)[-_STARTS:])]
