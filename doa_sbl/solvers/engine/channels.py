"""Finds dead and noisy channels, which would otherwise bias the directions and pass for sources."""

import math

from arrays.jit.compiled import routine
from arrays.jit.structs import Complex2
from arrays.response import respond
from doa_sbl.solvers.algebra import power
from doa_sbl.solvers.engine.fit import Fit
from doa_sbl.solvers.engine.problem import Problem, Sources, freedom, total_misfit
from doa_sbl.solvers.engine.significance import is_noise, log_chance
from doa_sbl.solvers.engine.subspace import QUIETEST, Subspace

_SILENT = 0.1  # of the typical channel's amplitude
_STEADY = 16  # snapshots after which a channel's level is no accident; with fewer, only exact zeros count
_CHANCE = 1e-3  # that a frame loses a healthy channel


@routine
def mute_silent(problem: Problem, frame: Complex2, snapshots: float) -> float:
    """Mark the channels of `frame` (M, L) with next to nothing, or far too much. Returns a typical value's size."""
    size, length = frame.shape
    live, levels = problem.live, problem.levels
    mean = 0.0
    for m in range(size):
        level = 0.0
        for n in range(length):
            level += abs(frame[m, n].real) + abs(frame[m, n].imag)
        levels[m] = level / length
        mean += levels[m] / size
    problem.size = 0
    for m in range(size):
        live[m] = levels[m] > 0
        if snapshots >= _STEADY and problem.plan.is_even:
            above = below = 0
            for other in levels:
                above += levels[m] < _SILENT * other
                below += 0 < other < _SILENT * levels[m]
            if 2 * above > size or (4 * below >= 3 * size and size > 4):
                live[m] = 0
        problem.size += int(live[m])
    problem.is_weighted = problem.size < size
    return mean


@routine
def count_blank(frame: Complex2) -> int:
    """Snapshots that are 0 on all channels. They are padding or lost samples, and no evidence of low noise."""
    blank = 0
    for n in range(frame.shape[1]):
        m = 0
        while m < len(frame) and frame[m, n] == 0:
            m += 1
        blank += m == len(frame)
    return blank


@routine
def pardon_nulls(problem: Problem, fit: Fit, sources: Sources, unit: float) -> None:
    """Mark a silent channel as working after all if the sources cancel on it. `unit` is 1 in the fitted data."""
    mean, atoms = fit.posterior.mean, fit.atoms
    for k in range(sources.count):
        respond(problem.plan.manifold, sources.directions[k, 0], sources.directions[k, 1], atoms[k])
    for m in range(len(problem.live)):
        if problem.live[m] == 0 and problem.levels[m] < unit and sources.count > 1:
            together = apart = 0.0
            for r in range(problem.columns):
                value = 0j
                for k in range(sources.count):
                    value += atoms[k, 0, m] * mean[k, r]
                    apart += power(atoms[k, 0, m] * mean[k, r])
                together += power(value)
            problem.live[m] = together < _SILENT * apart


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
    if log_chance(problem.snapshots, left, share, 1, 0.0, 0.0) > math.log(_CHANCE / problem.size):
        return False
    problem.live[worst] = 0
    problem.size -= 1
    problem.is_weighted = True
    return True


@routine
def even_out(problem: Problem, subspace: Subspace, signals: int) -> bool:
    """Weight the channels by their noise, as seen beside the first `signals` columns. False if it is even already."""
    live, levels, columns, size = problem.live, problem.levels, subspace.columns, problem.size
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
