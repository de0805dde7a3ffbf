"""The slope of the phases across an array, which moves every source alike and so leaves no misfit."""

import numpy as np

from arrays.angles import unit_vectors
from arrays.kinds import Complexes, Reals
from arrays.view import extent
from doa_sbl.estimation.calibration.blind.waves import WaveFitter

_UNSEEN = 1e-3  # of a slope's power, the share that no move of the sources imitates
_RELATED = 0.75  # coherence of the phases with those given; errors of 43 degrees rms leave this much


def unseen_axes(fitter: WaveFitter, directions: Reals) -> Reals:
    """Unit vectors (0 to 2, 3) along which sources at `directions` (N, 2) cannot show a slope."""
    axes, nudges = extent(fitter.array), 1e-3 * np.eye(2)[fitter.free]
    moves = np.stack([unit_vectors(directions + nudge) - unit_vectors(directions) for nudge in nudges], axis=2)
    moves = axes @ moves
    imitated, vectors = np.linalg.eigh(np.mean(moves @ np.linalg.pinv(moves, 1e-9), axis=0))
    return vectors.T[imitated > 1 - _UNSEEN] @ axes


def without_slope(fitter: WaveFitter, correction: Complexes, axes: Reals) -> tuple[Complexes, bool]:
    """The correction that turns the array least about `axes`, and whether the given phases were any guide to that."""
    used = fitter.array.in_use
    if not len(axes):
        return correction, True
    along = 2 * np.pi * fitter.array.positions @ axes.T
    phasors = np.exp(1j * np.angle(correction.diagonal()[used]))
    # Phases wrap, so a search comes before the least squares. Of slopes that look alike it takes the least.
    slopes = unit_vectors(fitter.grid) @ axes.T
    slopes = np.r_[slopes, -slopes, 2 * slopes]
    sums = np.exp(-1j * slopes @ along[used].T) @ phasors
    best = np.argmax(np.abs(sums) * (1 - 0.02 * np.linalg.norm(slopes, axis=1)))
    rest = np.angle(phasors * np.exp(-1j * along[used] @ slopes[best]) / sums[best])
    slope = slopes[best] + np.linalg.lstsq(np.c_[along[used], np.ones(used.sum())], rest, rcond=None)[0][:-1]
    if abs(np.mean(phasors * np.exp(-1j * along[used] @ slope))) < _RELATED:
        return correction, False
    return correction * np.exp(-1j * along @ slope), True
