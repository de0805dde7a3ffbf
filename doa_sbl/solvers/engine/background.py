"""Learns the noise that is there without any source: each channel's own, and a diffuse field.

This is factor analysis. The fewest eigenvectors are taken as signals that let the rest be such noise, so no error of
the array enters, and no direction is needed.
"""

import math

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Complex2
from doa_sbl.solvers.algebra import copy, energy, power
from doa_sbl.solvers.engine.noise import Noise, combine, explain, factor, learn, prepare, restore, unwhiten, whiten
from doa_sbl.solvers.engine.noise_terms import has_ambient
from doa_sbl.solvers.engine.problem import Problem
from doa_sbl.solvers.engine.significance import is_noise
from doa_sbl.solvers.engine.subspace import QUIETEST, Subspace, divide, reveal, rotate, use_columns

_FEWEST = 16  # snapshots, for a channel's level to be no accident
_SPARE = 2  # numbers of the covariance that must be left over, or the model would fit anything
_ROUNDS, _STEPS, _TOLERANCE = 4, 25, 0.02  # of eigenvectors and levels in turn; of the levels in one round
_STRONG = 4.0  # times the median eigenvalue: a signal, whatever the noise
_DOMINANT = 0.25  # of the frame's power
_DISTINCT = 4.0  # standard deviations from white noise
_STALLED = 0.7  # of the unevenness: a round that leaves more will not make the rest white


@routine
def learn_background(problem: Problem, subspace: Subspace, noise: Noise, frame: Complex2) -> bool:
    """True if noise that is not white explains the weaker eigenvalues. The frame must then be decomposed anew."""
    if not len(noise.limits) or subspace.snapshots < _FEWEST or subspace.noise < 1e3 * QUIETEST:
        return False
    most = min(
        math.floor(problem.size - math.sqrt(_count_unknowns(problem) + _SPARE)),
        subspace.count - 2,
        subspace.rank,
        (problem.size + 1) // 2,
    )
    if subspace.rank == problem.size - 1 and subspace.values[0] < problem.size * subspace.snapshots / 2:
        most = min(most, problem.size // 4)  # a crowd is the likelier reason for more
    is_faint = subspace.values[0] < _DOMINANT * problem.size * subspace.snapshots
    use_columns(problem, subspace)
    restore(problem, noise)
    prepare(problem, noise, 0, 0.0)
    for r in range(subspace.count):
        copy(subspace.columns[r], noise.columns[r])

    signals, is_white = 0, False
    while signals <= most and not is_white:
        is_white = _fit(problem, subspace, noise, frame, signals)
        strong = signals + 1
        while subspace.values[min(strong, subspace.count - 1)] > _STRONG * subspace.values[subspace.count // 2]:
            strong += 1
        signals = strong
    if is_faint and not is_white:  # the frame is nearly all noise, so it shows that noise as it is
        restore(problem, noise)
        _fit(problem, subspace, noise, frame, 0)
    if (is_white or is_faint) and _adopt(problem, noise):
        return True
    restore(problem, noise)
    for r in range(subspace.count):
        copy(noise.columns[r], subspace.columns[r])
        subspace.values[r] = energy(noise.columns[r])
    subspace.revealed = subspace.count
    divide(subspace, 1.0, problem.size)
    return False


@routine
def _fit(problem: Problem, subspace: Subspace, noise: Noise, frame: Complex2, signals: int) -> bool:
    """Learn the levels beside that many leading eigenvectors. True if that leaves no other above the noise."""
    unevenness = math.inf
    for _ in range(_ROUNDS if signals else 1):
        noise.count = 0
        reveal(subspace, signals)
        for r in range(signals):
            unwhiten(problem, noise, subspace.columns[r], noise.vectors[1])
            explain(noise, noise.vectors[1])
        learn(problem, noise, True, _STEPS * (1 if signals else _ROUNDS), _TOLERANCE)
        combine(problem, noise, False)
        factor(problem, noise.covariance)
        whiten(problem, noise)
        rotate(problem, subspace, frame, 1.0, subspace.count)
        divide(subspace, 1.0, problem.size)
        before, unevenness = unevenness, subspace.values[signals] / subspace.values[subspace.count - 1] - 1
        if subspace.rank <= signals or not unevenness < _STALLED * before:
            break
    room, unknowns = problem.size - signals, _count_unknowns(problem)
    if subspace.rank > signals or room**2 >= 2 * unknowns:
        return subspace.rank <= signals
    # With so little to spare the levels can hide most of a misfit, so the rest must pass the likelihood-ratio test.
    total = squares = 0.0
    for value in subspace.values[signals : subspace.count]:
        total, squares = total + value, squares + value**2
    return is_noise(
        subspace.snapshots * room * (room * squares / total**2 - 1) / 2, (room**2 - unknowns) / 2, _DISTINCT
    )


@inlined
def _count_unknowns(problem: Problem) -> int:
    return problem.size + has_ambient(problem.plan.terms)


@routine
def _adopt(problem: Problem, noise: Noise) -> bool:
    """Make the learned levels the background, unless chance could have made them. The mean noise stays as it is."""
    covariance, live, count, size = noise.covariance, problem.live, len(noise.limits), problem.size
    mean = unweighted = shared = unequal = 0.0
    for m in range(len(live)):
        if live[m]:
            mean += covariance[m, m].real / size
            unweighted += covariance[m, m].real / live[m] ** 2 / size
    for m in range(len(live)):
        if live[m]:
            unequal += math.log(covariance[m, m].real / mean) ** 2
            for n in range(m):
                shared += power(covariance[m, n]) / (covariance[m, m].real * covariance[n, n].real)
    is_diffuse = not is_noise(problem.snapshots * shared, 0.5, _DISTINCT)
    if not is_diffuse and is_noise(problem.snapshots * unequal / 2, size / 2, _DISTINCT):
        return False
    noise.background[0] = 0.0
    for m in range(len(live)):
        if live[m]:
            variance = covariance[m, m].real
            live[m] *= math.sqrt(unweighted / variance)
            if is_diffuse:
                noise.background[count + m] = noise.levels[count + m] / variance
                noise.background[0] += 1 - noise.background[count + m]
    problem.is_weighted = problem.is_stale = True
    return True
