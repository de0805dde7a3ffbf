"""What the frame's waveforms say and its covariance cannot: how many snapshots are independent, and IQ images."""

import math

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import DOUBLES, load, splat, total
from arrays.jit.structs import Complex1, Complex2
from doa_sbl.solvers.algebra import dot, energy, erase, power, subtract
from doa_sbl.solvers.engine.problem import Problem
from doa_sbl.solvers.engine.subspace import Subspace, has_cliff, sum_weakest

PROBE = 1024  # snapshots that are looked at
_FEWEST = 20  # with fewer, the estimates below say little
_BY_CHANCE = 7.0  # a squared correlation times its samples, which chance exceeds once in a thousand
_MEMORY = 6.0  # lags to sum, for each sample that an independent one lasts
_HEAVY = 4.0  # standard errors by which the kurtosis must exceed a Gaussian's
_UNSEEN = 1.3  # impulses also raise eigenvalues, and are then missing from the weaker eigenvectors
_LONG = 8  # snapshots to an element, with which the weakest eigenvectors are no longer picked for their waveforms
_SPIKE = 4.0  # samples
_IMAGE_PROBE = 256


@routine
def redundancy(problem: Problem, subspace: Subspace, frame: Complex2, unit: float, signals: Complex2) -> float:
    """How many of the frame's snapshots are worth one independent snapshot of Gaussian noise, from 1.

    A receiver's filter correlates neighbours, and impulses let a few outweigh the rest. The waveform of the weaker
    eigenvectors together is noise to judge by. The weakest alone would be the one that avoids both.
    """
    length = min(frame.shape[1], PROBE)
    if length < max(_FEWEST, problem.size):
        return 1.0
    noise = signals[0, :length]
    first, weights = subspace.rank, problem.spare
    if 2 * first > subspace.count and length < _LONG * problem.size and not has_cliff(subspace):
        first = subspace.count // 2  # such noise raises eigenvalues too
    sum_weakest(subspace, first, weights)
    _listen(problem, weights, frame, unit, noise)
    whole = energy(noise) + 1e-300
    duration, lag = 1.0, 1
    while lag < min(length / 4, _MEMORY * duration):
        likeness = power(dot(noise[lag:], noise)) / whole**2
        if lag == 1 and likeness * length < _BY_CHANCE:
            break
        duration += 2 * (likeness - duration / length)
        lag += 1
    duration, kurtosis = max(duration, 1.0), _kurtosis(noise)
    error = math.sqrt(duration / length)
    factor = duration * (kurtosis * _UNSEEN if kurtosis > 1 + _HEAVY * error else 1.0)
    return factor * (1 + 2 * error * (1 - 1 / factor))  # too low a factor would cost far more than too high a one


@routine
def may_hold_images(problem: Problem, subspace: Subspace, frame: Complex2, signals: Complex2) -> bool:
    """False if no leading waveform resembles the conjugate of the strongest. A source at its mirror angle is real."""
    length = min(frame.shape[1], _IMAGE_PROBE)
    if length == 1:  # it comes from one bin of a spectrum, as a rule, and the image falls in another
        return False
    by_chance = -math.expm1(-_BY_CHANCE / (length - 1))
    mirrored, other = signals[0, :length], signals[1, :length]
    _listen(problem, subspace.columns[0], frame, subspace.unit, mirrored)
    for n in range(length):
        mirrored[n] = mirrored[n].conjugate()
    for r in range(max(subspace.rank, 1)):
        _listen(problem, subspace.columns[r], frame, subspace.unit, other)
        if power(dot(mirrored, other)) > by_chance * energy(mirrored) * energy(other):
            return True
    return False


@routine
def is_spike(problem: Problem, subspace: Subspace, frame: Complex2, signals: Complex2) -> bool:
    """Whether the strongest waveform lasts only a few samples. Unless it fits a direction, it is impulsive noise."""
    strongest = signals[0, : min(frame.shape[1], PROBE)]
    _listen(problem, subspace.columns[0], frame, subspace.unit, strongest)
    return _kurtosis(strongest) > max(len(strongest) / (2 * _SPIKE), _HEAVY)


@inlined
def _kurtosis(waveform: Complex1) -> float:
    """1 for Gaussian noise."""
    powers = peaks = splat(0.0)
    for n in range(0, len(waveform), DOUBLES):
        real, imag = load(waveform, n)
        now = real * real + imag * imag
        powers, peaks = powers + now, peaks + now * now
    return len(waveform) * total(peaks) / (2 * total(powers) ** 2 + 1e-300)


@routine
def _listen(problem: Problem, weights: Complex1, frame: Complex2, unit: float, out: Complex1) -> None:
    """The start of the waveform of the beam with these weights."""
    erase(out)
    for m in range(len(frame)):
        if problem.live[m]:
            subtract(out, weights[m].conjugate() * (problem.live[m] / unit), frame[m, : len(out)])
