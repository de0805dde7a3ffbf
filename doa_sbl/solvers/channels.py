"""Finds dead and noisy channels, which would otherwise bias the directions and pass for sources."""

import math

from arrays.compiled import routine
from arrays.structs import Complex2
from doa_sbl.solvers.algebra import power
from doa_sbl.solvers.fit import Fit
from doa_sbl.solvers.problem import Problem, Sources, freedom, total_misfit
from doa_sbl.solvers.significance import is_noise, log_chance
from doa_sbl.solvers.subspace import QUIETEST, Subspace

_SILENT = 0.1  # of the typical channel's amplitude
_STEADY = 16  # snapshots after which a channel's level is no accident; with fewer, only exact zeros count
_CHANCE = 1e-3


@routine
def mute_silent(problem: Problem, frame: Complex2, snapshots: float) -> float:
    """Mark the channels of `frame` (M, L) that carry next to nothing. Returns the size of a typical value."""
    size, length = frame.shape
    live = problem.live
    mean = 0.0
    for m in range(size):
        level = 0.0
        for n in range(length):
            level += abs(frame[m, n].real) + abs(frame[m, n].imag)
        live[m] = level / length
        mean += live[m] / size
    # One channel that is far too loud must not make all the others look silent.
    louder = 0
    for m in range(size):
        louder += live[m] > mean / 2
    least = _SILENT * mean if snapshots >= _STEADY and 2 * louder > size else 0.0
    problem.size = 0
    for m in range(size):
        live[m] = live[m] > least
        problem.size += int(live[m])
    problem.is_weighted = problem.size < size
    return mean


@routine
def mute_deaf(problem: Problem, fit: Fit, sources: Sources) -> bool:
    """Mark a channel that holds an unlikely share of the residual because it misses the signal. True if one does."""
    data, residual = problem.data, fit.residual
    left = freedom(problem, sources.count) - problem.snapshots
    worst, largest = -1, 0.0
    for m in range(data.shape[1]):
        missed = heard = expected = 0.0
        for r in range(problem.columns):
            missed += power(residual[r, m])
            heard += power(data[r, m])
            expected += power(data[r, m] - residual[r, m])
        if heard < 0.25 * expected and missed > largest:
            worst, largest = m, missed
    misfit = total_misfit(problem, sources)
    if worst < 0 or left < 1 or largest < 10 * problem.floor * problem.snapshots:
        return False
    # The fit leans toward each channel by about count / size of its error.
    share = largest / misfit / (1 - sources.count / problem.size)
    if log_chance(problem.snapshots, left, share, 1, 0.0, 0.0) > math.log(_CHANCE):
        return False
    problem.live[worst] = 0
    problem.size -= 1
    problem.is_weighted = True
    return True


@routine
def even_out(problem: Problem, subspace: Subspace, signals: int) -> bool:
    """Weight the channels by their noise, as seen beside the first `signals` columns. False if it is even already."""
    live, levels, columns, size = problem.live, subspace.levels, subspace.columns, problem.size
    snapshots = subspace.snapshots - signals
    if snapshots < _STEADY or size - signals < 3:
        return False
    mean = 0.0
    for m in range(len(live)):
        rest, room = 0.0, 1.0
        for r in range(signals):
            room -= power(columns[r, m]) / subspace.values[r]
        for r in range(signals, subspace.count):
            rest += power(columns[r, m])
        levels[m] = rest / max(room, 0.05)
        mean += levels[m] / size
    spread = variance = 0.0
    for m in range(len(live)):
        if live[m]:
            levels[m] = max(levels[m] / mean, 0.01)
            spread += snapshots * math.log(levels[m]) ** 2 / 2
            variance += levels[m] / live[m] ** 2 / size
    if mean < 1e3 * QUIETEST * snapshots or is_noise(spread, size / 2, 4.0):
        return False
    for m in range(len(live)):
        if live[m]:
            live[m] *= math.sqrt(variance / levels[m])  # the mean noise variance stays as it is
    problem.is_weighted = True
    return True
