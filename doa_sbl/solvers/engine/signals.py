"""What the frame's waveforms say and its covariance cannot: how many snapshots are independent, and IQ images."""

import math

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Complex1, Complex2
from doa_sbl.solvers.algebra import dot, energy, erase, power, subtract
from doa_sbl.solvers.engine.problem import Problem
from doa_sbl.solvers.engine.subspace import Subspace

PROBE = 1024  # snapshots that are looked at
_FEWEST = 32  # with fewer, the estimates below say little
_BY_CHANCE = 7.0  # a squared correlation times its samples, which chance exceeds once in a thousand
_MEMORY = 6.0  # lags to sum, for each sample that an independent one lasts
_HEAVY = 4.0  # standard errors by which the kurtosis must exceed a Gaussian's
_IMAGE_PROBE = 256


@routine
def redundancy(problem: Problem, subspace: Subspace, frame: Complex2, unit: float, signals: Complex2) -> float:
    """How many of the frame's snapshots are worth one independent snapshot of Gaussian noise, from 1.

    A receiver's filter correlates neighbours, and impulses let a few outweigh the rest. The weakest eigenvector's
    waveform is the purest noise that there is to judge by.
    """
    length = min(frame.shape[1], PROBE)
    if length < max(_FEWEST, 2 * problem.size):
        return 1.0
    noise = signals[0, :length]
    _listen(problem, subspace, subspace.count - 1, frame, unit, noise)
    total, peaks = energy(noise) + 1e-300, 0.0
    for value in noise:
        peaks += power(value) ** 2
    duration, lag = 1.0, 1
    while lag < min(length / 4, _MEMORY * duration):
        likeness = power(dot(noise[lag:], noise)) / total**2
        if lag == 1 and likeness * length < _BY_CHANCE:
            break
        duration += 2 * (likeness - duration / length)
        lag += 1
    duration, kurtosis = max(duration, 1.0), length * peaks / (2 * total**2)
    error = math.sqrt(duration / length)
    factor = duration * (kurtosis if kurtosis > 1 + _HEAVY * error else 1.0)
    return factor * (1 + 2 * error * (1 - 1 / factor))  # too low a factor would cost far more than too high a one


@routine
def may_hold_images(problem: Problem, subspace: Subspace, frame: Complex2, signals: Complex2) -> bool:
    """False if no leading waveform resembles the conjugate of the strongest. A source at its mirror angle is real."""
    length = min(frame.shape[1], _IMAGE_PROBE)
    if length == 1:  # it comes from one bin of a spectrum, as a rule, and the image falls in another
        return False
    by_chance = -math.expm1(-_BY_CHANCE / (length - 1))
    mirrored, other = signals[0, :length], signals[1, :length]
    _listen(problem, subspace, 0, frame, subspace.unit, mirrored)
    for n in range(length):
        mirrored[n] = mirrored[n].conjugate()
    for r in range(max(subspace.rank, 1)):
        _listen(problem, subspace, r, frame, subspace.unit, other)
        if power(dot(mirrored, other)) > by_chance * energy(mirrored) * energy(other):
            return True
    return False


@inlined
def _listen(problem: Problem, subspace: Subspace, r: int, frame: Complex2, unit: float, out: Complex1) -> None:
    """The start of the waveform along column r."""
    erase(out)
    for m in range(len(frame)):
        if problem.live[m]:
            subtract(out, subspace.columns[r, m].conjugate() * (problem.live[m] / unit), frame[m, : len(out)])
