"""Grows a set of sources: adds what is significant, and drops what is not."""

import math

import numpy as np

from arrays.jit.compiled import inlined, routine, source_inlined
from arrays.jit.lanes import SINGLES, load, store
from arrays.jit.structs import Single1, Struct, zeros
from doa_sbl.solvers.engine.fit import Fit, new_fit
from doa_sbl.solvers.engine.newton import refine
from doa_sbl.solvers.engine.problem import (
    COVARIANCE,
    POOLED,
    Plan,
    Problem,
    Sources,
    assign,
    freedom,
    new_sources,
    total_misfit,
)
from doa_sbl.solvers.engine.scan import Scan, append, begin, new_scan, rate, split
from doa_sbl.solvers.engine.significance import fits_covariance, is_noise, log_chance, log_chance_of, margin

TOLERANCE = 0.1  # log evidence; enough to compare sets of sources
_PROMISING = 0.1  # atoms on the grid that noise would match this rarely are worth refining
_MAJOR = 0.1  # of the data
_PEER = 0.2  # of a source's energy: more than the grid's error leaves of it
_LOOK_AHEAD = 16
_LAST_LEAVES = 0.35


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


@inlined
def is_explained(problem: Problem, sources: Sources) -> bool:
    """Whether noise at the known floor accounts for all that is left."""
    if problem.model == COVARIANCE:
        return fits_covariance(problem, sources, 2.5)
    return is_noise(total_misfit(problem, sources) / problem.floor, freedom(problem, sources.count), 0.0)


@source_inlined
def grow(problem: Problem, work: Search, sources: Sources, first: int, told: int) -> None:
    """Add sources while that helps, beginning with the grid's atom `first`, or with the best one if it is -1."""
    trial, is_untested = work.trial, False
    for step in range(2 * problem.most + 4):
        before = sources.count
        if before >= problem.most or (before >= told and is_explained(problem, sources)):
            break
        begin(problem, work.scan, sources)
        index = rate(problem, work.scan)
        if step == 0 and first < 0:
            for n in range(0, len(work.first_gain), SINGLES):
                store(work.first_gain, n, load(work.scan.gain, n))
        if not _extend(problem, work, sources, first if step == 0 and first >= 0 else index, told):
            break
        # Sources that came as a group may each look insignificant until the rest have been found.
        is_group = trial.count > before + 1
        if problem.model != COVARIANCE and not is_group:
            prune(problem, work, trial, before, told, problem.most)
        if trial.count <= before and not trial.cost < sources.cost - TOLERANCE:
            break
        assign(sources, trial, -1)
        is_untested = is_group
    if problem.model == COVARIANCE:
        refine(problem, work.fit, sources, TOLERANCE)
    if is_untested or 0 <= told < sources.count or problem.model == COVARIANCE:
        prune(problem, work, sources, -1, told, told if told >= 0 else problem.most)


@source_inlined
def _extend(problem: Problem, work: Search, sources: Sources, index: int, told: int) -> bool:
    """Look for a significantly better, larger set, and leave it in `work.trial`. Short of `told`, take the best."""
    scan, path, trial, halved = work.scan, work.path, work.trial, work.pruned
    assign(path, sources, -1)
    append(problem, scan, path, index)
    if problem.model == COVARIANCE:  # a crowd shows only once most of it is in place, so go on until the model fits
        assign(trial, path, -1)
        refine(problem, work.fit, trial, max(TOLERANCE, 0.02 * (sources.cost - problem.least_cost)))
        return not math.isnan(trial.cost)

    promising = max(math.log(_PROMISING), math.log(2 * problem.false_alarm))
    trial.cost, is_due = math.inf, sources.count < told
    is_hopeful = is_due or log_chance_of(problem, sources, path) < promising
    removed = total_misfit(problem, sources) - total_misfit(problem, path)
    # A weak atom may be a sidelobe of what an unresolved pair leaves behind, so it has to beat a split first.
    share = -1.0
    if sources.count and not (is_hopeful and removed > _MAJOR * total_misfit(problem, work.start)):
        share = split(problem, scan, sources, halved)
    is_first = removed > share * total_misfit(problem, sources)
    if is_hopeful and is_first:
        _run_on(problem, scan, path, removed)
        if _try(problem, work, sources, path):
            return True
    if sources.count:
        share = split(problem, scan, sources, halved) if share < 0 else share
        a, b = 2 * problem.snapshots, max(freedom(problem, sources.count + 2), 0.5)
        is_promising = log_chance(a, b, share, 1, 0.0, 0.0) + math.log(sources.count) < promising - 1
        if (is_promising or told == sources.count + 1) and _try(problem, work, sources, halved):
            return True
    if is_hopeful and not is_first and _try(problem, work, sources, path):
        return True
    if is_due:
        return trial.cost < math.inf
    if _look_ahead(problem, work, sources, promising):
        return True

    # A proposal that fell short may still beat an earlier choice, such as a sidelobe.
    if trial.cost < sources.cost and trial.count == sources.count + 1 and _weakest(trial) < sources.count:
        prune(problem, work, trial, -1, sources.count, sources.count)
        return True
    return False


@source_inlined
def _look_ahead(problem: Problem, work: Search, sources: Sources, promising: float) -> bool:
    """Among many equal sources the first alone is not significant, so extend `work.path` by several."""
    path, before = work.path, total_misfit(problem, sources)
    depth = max(min(problem.size // 2 - sources.count, int(_LOOK_AHEAD / math.sqrt(problem.snapshots))), 2)
    if problem.model == POOLED and 1 < problem.snapshots < problem.size:  # too few for eigenvalues to show the count
        depth = max(min(2 * problem.size // 3 + 1 - sources.count, _LOOK_AHEAD), 2)
    if before < _MAJOR * total_misfit(problem, work.start):  # a crowd of equals is rarer far below the main sources
        depth = max(min(depth // 2, problem.size // 3 - sources.count), 2)
    while path.count < min(sources.count + depth, problem.most):
        left = total_misfit(problem, path)
        append(problem, work.scan, path, rate(problem, work.scan))
        chance = log_chance_of(problem, sources, path)
        # The grid's error hides a large set's significance, but its last member still takes most of what was left.
        if chance < promising or total_misfit(problem, path) < _LAST_LEAVES * left:
            _run_on(problem, work.scan, path, left - total_misfit(problem, path))
            if _try(problem, work, sources, path):
                return True
            promising = min(chance, promising)
        if 1 - total_misfit(problem, path) / before < (path.count - sources.count) / (depth + 2):
            break  # even `depth` equal sources would have shown more by now
    return False


@routine
def _run_on(problem: Problem, scan: Scan, path: Sources, removed: float) -> None:
    """Add atoms about as strong as the last, which `removed` that much, so that one refinement serves them all."""
    plan = problem.plan
    while problem.model == POOLED and path.count < min(problem.size // 4, problem.most):
        index = rate(problem, scan)
        gain = scan.gain[index] / scan.scale[0] ** 2
        if gain < _PEER * removed:
            return
        a, b = problem.snapshots, freedom(problem, path.count + 1)
        if log_chance(a, b, gain / total_misfit(problem, path), 1, plan.length, plan.area) > math.log(_PROMISING):
            return
        append(problem, scan, path, index)


@routine
def _try(problem: Problem, work: Search, sources: Sources, proposal: Sources) -> bool:
    """Refine a proposal, and say whether it is significant. `work.trial` keeps it if so, or if it is the best yet."""
    refined = work.refined
    assign(refined, proposal, -1)
    refine(problem, work.fit, refined, TOLERANCE)
    is_significant = not math.isnan(refined.cost) and margin(problem, sources, refined) > 0
    if is_significant or refined.cost < work.trial.cost:
        assign(work.trial, refined, -1)
    return is_significant


@routine
def prune(problem: Problem, work: Search, sources: Sources, tested: int, fewest: int, most: int) -> None:
    """Drop the weakest source while it is not significant, keeping the count within `fewest` and `most`.

    If the sources are the first `tested` ones and one more, then that one has just passed its test.
    """
    pruned = work.pruned
    while sources.count > max(fewest, 0):
        weakest = _weakest(sources)
        if weakest == tested == sources.count - 1 and sources.count <= most:
            return
        if sources.count <= most and _is_plain(problem, sources, weakest):
            return
        assign(pruned, sources, weakest)
        refine(problem, work.fit, pruned, TOLERANCE)
        if sources.count <= most and margin(problem, pruned, sources) > 0:
            return
        assign(sources, pruned, -1)
        tested = -1


@inlined
def _is_plain(problem: Problem, sources: Sources, k: int) -> bool:
    """Whether a source is so strong, and all so far apart, that no move of the others could make up for it."""
    is_sparse = problem.model != COVARIANCE and sources.crowding < 0.2 and 4 * sources.count <= problem.size
    return is_sparse and sources.strength[k] > 8 * (problem.snapshots + 8 - math.log(problem.false_alarm))


@inlined
def _weakest(sources: Sources) -> int:
    weakest = 0
    for k in range(sources.count):
        if sources.strength[k] < sources.strength[weakest]:
            weakest = k
    return weakest
