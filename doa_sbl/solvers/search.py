"""Finds the set of sources: adds what is significant, drops what is not, and tries other starts when in doubt."""

import math

import numpy as np

from arrays.compiled import inlined, routine
from arrays.lanes import SINGLES, load, store
from arrays.structs import Single1, Struct, zeros
from doa_sbl.solvers.algebra import dot, energy, power
from doa_sbl.solvers.fit import Fit, evaluate, new_fit, respond_live
from doa_sbl.solvers.newton import refine
from doa_sbl.solvers.problem import (
    AZIMUTH,
    COVARIANCE,
    ELEVATION,
    NORM,
    Plan,
    Problem,
    Sources,
    assign,
    freedom,
    new_sources,
    total_misfit,
)
from doa_sbl.solvers.scan import Scan, append, begin, best_of, correlate, new_scan, rate, split
from doa_sbl.solvers.significance import fits_covariance, is_noise, log_chance, log_chance_of, margin

_TOLERANCE = 0.1  # log evidence; enough to compare sets of sources
_PROMISING = 0.1  # atoms on the grid that noise would match this rarely are worth refining
_MAJOR = 0.1  # of the data
_LOOK_AHEAD = 16
_RIVAL = 0.3  # a first atom with this part of the best one's gain is worth a start of its own
_CONVINCING = 0.02  # a fit that leaves less of the data than this needs no rival


class Search(Struct):
    """Work space."""

    fit: Fit
    scan: Scan
    start: Sources
    rival: Sources
    path: Sources
    refined: Sources
    trial: Sources
    pruned: Sources
    first_gain: Single1  # (N,)


def new_search(plan: Plan, columns: int) -> Search:
    size, points = plan.dictionary.shape[1], plan.grid.shape[1]
    return Search(
        fit=new_fit(plan.capacity, columns, size),
        scan=new_scan(plan, plan.capacity, columns),
        first_gain=zeros(points, dtype=np.float32),
        **{
            name: new_sources(plan.capacity, columns)
            for name in ("start", "rival", "path", "refined", "trial", "pruned")
        },
    )


@routine
def search(problem: Problem, work: Search, sources: Sources, told: int) -> None:
    """Extend `sources` to the best set: exactly `told` sources, or the significant ones if `told` is -1."""
    start, rival, first_gain = work.start, work.rival, work.first_gain
    evaluate(problem, work.fit, sources)
    assign(start, sources, -1)
    first, strongest = -1, 0.0
    for attempt in range(problem.plan.starts):
        assign(rival, start, -1)
        _grow(problem, work, rival, first, told)
        if attempt == 0 or _is_better(problem, rival, sources):
            assign(sources, rival, -1)
        if (
            start.count
            or problem.model == COVARIANCE
            or total_misfit(problem, sources) < _CONVINCING * total_misfit(problem, start)
        ):
            return
        if _is_explained(problem, sources):
            return
        if attempt == 0:
            strongest = _keep_peaks(first_gain)
        first = _next_start(problem, work, sources, _RIVAL * strongest)
        if first < 0:
            return


@inlined
def _is_explained(problem: Problem, sources: Sources) -> bool:
    """Whether noise at the known floor accounts for all that is left."""
    if problem.model == COVARIANCE:
        return fits_covariance(problem, sources, 2.5)
    return is_noise(total_misfit(problem, sources) / problem.floor, freedom(problem, sources.count), 0.0)


@routine
def _grow(problem: Problem, work: Search, sources: Sources, first: int, told: int) -> None:
    """Add sources while that helps, beginning with the grid's atom `first`, or with the best one if it is -1."""
    trial = work.trial
    for step in range(2 * problem.most + 4):
        before = sources.count
        if before >= problem.most or (before >= told and _is_explained(problem, sources)):
            break
        begin(problem, work.scan, sources)
        index = rate(problem, work.scan)
        if step == 0 and first < 0:
            for n in range(0, len(work.first_gain), SINGLES):
                store(work.first_gain, n, load(work.scan.gain, n))
        if not _extend(problem, work, sources, first if step == 0 and first >= 0 else index, told):
            break
        if problem.model != COVARIANCE:
            _prune(problem, work, trial, before, told, problem.most)
        if trial.count <= before and not trial.cost < sources.cost - _TOLERANCE:
            break
        assign(sources, trial, -1)
    if problem.model == COVARIANCE:
        refine(problem, work.fit, sources, _TOLERANCE)
    if 0 <= told < sources.count or problem.model == COVARIANCE:
        _prune(problem, work, sources, -1, told, told if told >= 0 else problem.most)


@inlined
def _extend(problem: Problem, work: Search, sources: Sources, index: int, told: int) -> bool:
    """Look for a significantly better, larger set, and leave it in `work.trial`. Short of `told`, take the best."""
    scan, path, trial, halved = work.scan, work.path, work.trial, work.pruned
    assign(path, sources, -1)
    append(problem, scan, path, index)
    if problem.model == COVARIANCE:  # a crowd shows only once most of it is in place, so go on until the model fits
        assign(trial, path, -1)
        refine(problem, work.fit, trial, max(_TOLERANCE, 0.02 * (sources.cost - problem.least_cost)))
        return not math.isnan(trial.cost)

    promising = max(math.log(_PROMISING), math.log(2 * problem.false_alarm))
    trial.cost, is_due = math.inf, sources.count < told
    is_hopeful = is_due or log_chance_of(problem, sources, path) < promising
    left = total_misfit(problem, path) / total_misfit(problem, sources)
    # A weak atom may be a sidelobe of what an unresolved pair leaves behind, so it has to beat a split first.
    is_major = sources.count == 0 or total_misfit(problem, sources) * (1 - left) > _MAJOR * total_misfit(
        problem, work.start
    )
    if is_hopeful and is_major and _try(problem, work, sources, path):
        return True
    share = split(problem, scan, sources, halved) if sources.count else 0.0
    if is_hopeful and not is_major and 1 - left > share and _try(problem, work, sources, path):
        return True
    if sources.count:
        a, b = 2 * problem.snapshots, max(freedom(problem, sources.count + 2), 0.5)
        is_promising = log_chance(a, b, share, 1, 0.0, 0.0) + math.log(sources.count) < promising - 1
        if (is_promising or told == sources.count + 1) and _try(problem, work, sources, halved):
            return True
    if is_hopeful and not is_major and 1 - left <= share and _try(problem, work, sources, path):
        return True
    if is_due:
        return trial.cost < math.inf

    # Among many equal sources the first alone is not significant, so look several ahead.
    depth = max(min(problem.size // 2 - sources.count, int(_LOOK_AHEAD / math.sqrt(problem.snapshots))), 2)
    while path.count < min(sources.count + depth, problem.most):
        append(problem, scan, path, rate(problem, scan))
        chance = log_chance_of(problem, sources, path)
        if chance < promising:
            if _try(problem, work, sources, path):
                return True
            promising = chance
        if total_misfit(problem, path) * (depth + 2) > total_misfit(problem, sources) * (
            depth + 2 - path.count + sources.count
        ):
            break  # even `depth` equal sources would have shown more by now

    # A proposal that fell short may still beat an earlier choice, such as a sidelobe.
    if trial.cost < sources.cost and trial.count == sources.count + 1 and _weakest(trial) < sources.count:
        _prune(problem, work, trial, -1, sources.count, sources.count)
        return True
    return False


@routine
def _try(problem: Problem, work: Search, sources: Sources, proposal: Sources) -> bool:
    """Refine a proposal, and say whether it is significant. `work.trial` keeps it if so, or if it is the best yet."""
    refined = work.refined
    assign(refined, proposal, -1)
    refine(problem, work.fit, refined, _TOLERANCE)
    is_significant = not math.isnan(refined.cost) and margin(problem, sources, refined) > 0
    if is_significant or refined.cost < work.trial.cost:
        assign(work.trial, refined, -1)
    return is_significant


@routine
def _prune(problem: Problem, work: Search, sources: Sources, tested: int, fewest: int, most: int) -> None:
    """Drop the weakest source while it is not significant, keeping the count within `fewest` and `most`.

    If the sources are the first `tested` ones and one more, then that one has just passed its test.
    """
    pruned = work.pruned
    while sources.count > max(fewest, 0):
        weakest = _weakest(sources)
        if weakest == tested == sources.count - 1 and sources.count <= most:
            return
        assign(pruned, sources, weakest)
        refine(problem, work.fit, pruned, _TOLERANCE)
        if sources.count <= most and margin(problem, pruned, sources) > 0:
            return
        assign(sources, pruned, -1)
        tested = -1


@inlined
def _weakest(sources: Sources) -> int:
    weakest = 0
    for k in range(sources.count):
        if sources.strength[k] < sources.strength[weakest]:
            weakest = k
    return weakest


@inlined
def _is_better(problem: Problem, rival: Sources, holder: Sources) -> bool:
    if rival.count == holder.count:
        return rival.cost < holder.cost - 5 * _TOLERANCE
    if rival.count > holder.count:
        return margin(problem, holder, rival) > 0
    return margin(problem, rival, holder) < 0


@inlined
def _keep_peaks(gain: Single1) -> float:
    """Zero all but the local maxima along the grid's rows. Returns the largest."""
    previous = np.float32(0)
    for n in range(len(gain)):
        value = gain[n]
        if value < previous or (n + 1 < len(gain) and value < gain[n + 1]):
            gain[n] = 0
        previous = value
    return gain[best_of(gain)]


@routine
def _next_start(problem: Problem, work: Search, sources: Sources, least: float) -> int:
    """The best peak of the first scan that is neither tried nor near one of `sources`, or -1 if none reaches `least`."""
    gain, grid, response, fit = work.first_gain, problem.plan.grid, work.scan.response, work.fit
    evaluate(problem, fit, sources)
    while True:
        _clear_peak(problem, work.scan, gain, best_of(gain))
        index = best_of(gain)
        if not gain[index] > least:
            return -1
        respond_live(problem, np.float64(grid[AZIMUTH, index]), np.float64(grid[ELEVATION, index]), response)
        is_new = True
        for k in range(sources.count):
            atom = fit.atoms[k, 0]
            is_new &= power(dot(atom, response[0])) < 0.85 * energy(atom) * energy(response[0])
        if is_new:
            return index


@inlined
def _clear_peak(problem: Problem, scan: Scan, gain: Single1, index: int) -> None:
    """Zero the gain of the atoms in the beam of atom `index`."""
    dictionary, along, vector = problem.plan.dictionary, scan.along, scan.response[0]
    block, lane = divmod(index, SINGLES)
    for m in range(len(vector)):
        vector[m] = complex(dictionary[block, m, lane], dictionary[block, m, SINGLES + lane])
    correlate(problem, scan, vector, 1 / math.sqrt(problem.plan.grid[NORM, index]), along)
    for n in range(len(gain)):
        if (
            along[0, n] ** 2 + along[1, n] ** 2
            > (0.8 if problem.plan.angles == 1 else _RIVAL) * problem.plan.grid[NORM, n]
        ):
            gain[n] = 0
    gain[index] = 0
