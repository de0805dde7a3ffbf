"""The front end of every method: padding, the frame's scale, and channels that are dead or deaf."""

import math

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Complex2, Real1
from arrays.response import respond
from doa_sbl.solvers.algebra import power
from doa_sbl.solvers.engine.fit import Fit
from doa_sbl.solvers.engine.output import CHANCE, CONVERGED, EXPLAINED, FAILED, LIVE, NOISE
from doa_sbl.solvers.engine.problem import Problem, Sources, freedom, total_misfit
from doa_sbl.solvers.engine.significance import log_chance
from doa_sbl.solvers.engine.subspace import Subspace

_SILENT = 0.1  # of the typical channel's amplitude
_STEADY = 16  # snapshots after which a channel's level is no accident; with fewer, only exact zeros count
_CHANCE = 1e-3  # that a frame loses a healthy channel
_DEAF = 0.25  # of the energy that the sources should give a channel; gain errors leave it more
_AUDIBLE = 10.0  # noise variances that it must miss in each snapshot
_SMALLEST, _LARGEST = 1e-145, 1e150  # amplitudes whose power and noise are still ordinary numbers


@inlined
def open_frame(problem: Problem, subspace: Subspace, frame: Complex2, snapshots: int, summary: Real1) -> float:
    """Find the snapshots and channels of `frame` (M, L) that count, and fill its summary as if it had no source.

    Returns a typical value's size, or 0 if there is nothing to fit.
    """
    subspace.snapshots = snapshots - (_count_blank(frame) if frame.shape[1] == snapshots else 0)
    unit = _mute_silent(problem, frame, subspace.snapshots)
    for column in range(LIVE):
        summary[column] = 0.0
    summary[NOISE], summary[EXPLAINED], summary[CHANCE] = problem.plan.noise_variance, 1.0, 1.0
    summary[CONVERGED] = 1 if unit == 0 or _SMALLEST < unit < _LARGEST else FAILED
    return unit if _SMALLEST < unit < _LARGEST and problem.size > 1 else 0.0


@routine
def _mute_silent(problem: Problem, frame: Complex2, snapshots: float) -> float:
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
    problem.is_stale |= problem.is_weighted or problem.size < size
    problem.is_weighted = problem.size < size
    return mean


@routine
def _count_blank(frame: Complex2) -> int:
    """Snapshots that are 0 on all channels. They are padding or lost samples, and no evidence of low noise."""
    blank = 0
    for n in range(frame.shape[1]):
        m = 0
        while m < len(frame) and frame[m, n] == 0:
            m += 1
        blank += m == len(frame)
    return blank


@routine
def revive_cancelled(problem: Problem, fit: Fit, sources: Sources, unit: float) -> None:
    """Mark a silent channel as working after all if the sources cancel on it. `unit` is 1 in the fitted data."""
    mean, atoms = fit.posterior.mean, fit.atoms
    for k in range(sources.count):
        respond(problem.plan.manifold, sources.places[k, 0], sources.places[k, 1], atoms[k])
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
        if heard < _DEAF * expected and missed > largest:
            worst, largest = m, missed
    misfit = total_misfit(problem, sources)
    if worst < 0 or left < 1 or largest < _AUDIBLE * problem.floor * problem.snapshots:
        return False
    # The fit leans toward each channel by about count / size of its error.
    share = largest / misfit / (1 - sources.count / problem.size)
    if log_chance(problem.snapshots, left, share, 1, 0.0, 0.0) > math.log(_CHANCE / problem.size):
        return False
    mute(problem, worst)
    return True


@inlined
def mute(problem: Problem, channel: int) -> None:
    problem.live[channel] = 0
    problem.size -= 1
    problem.is_weighted = problem.is_stale = True
