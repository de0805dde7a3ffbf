"""Grows a set of sources: adds what is significant, and drops what is not.

A larger set is proposed in one of three ways: the best atom of the scan with any peers, a source split in two, or
several atoms ahead.
"""

import math

import numpy as np

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import SINGLES, load, store
from arrays.jit.structs import Real1, Single1, Struct, zeros
from doa_sbl.solvers.engine.clusters import SPARSE, find_heard_powers
from doa_sbl.solvers.engine.fit import Fit, evaluate, new_fit
from doa_sbl.solvers.engine.newton import move, refine
from doa_sbl.solvers.engine.problem import (
    POINTS,
    Plan,
    Problem,
    Sources,
    angles,
    assign,
    freedom,
    look,
    new_sources,
    total_misfit,
)
from doa_sbl.solvers.engine.scan import Scan, append, begin, best_of, new_scan, rate, slide, split, survey
from doa_sbl.solvers.engine.significance import (
    is_explained,
    is_puzzling,
    log_chance,
    log_chance_in_view,
    log_chance_of,
    margin,
)

TOLERANCE = 0.1  # log evidence; enough to compare sets of sources
_PROMISING = 0.1  # atoms on the grid that noise would match this rarely are worth refining
_OFF_GRID = 4.0  # times rarer that an atom can become by leaving the grid, for each angle
_MAJOR = 0.1  # of the data: an atom that takes this much is no sidelobe of another's misfit
_PEER = 0.2  # of a source's energy: more than the grid's error leaves of it
_LOOK_AHEAD = 40  # atoms, from one snapshot; further ones make the first of a crowd significant sooner
_LOOK_AHEAD_FAINT = 8  # far below the main sources, where a crowd of equals is rare
_LAST_LEAVES = 0.35  # of the residual: an atom that leaves less has completed a set
_TRAILING = 0.8  # of the misfit: echoes would have left less
_FEW_LEFT = 2.0  # degrees of freedom, with which a split cannot be judged before it is refined
_SHIFTS = (0.0, 1.0, -2.0)  # of the halves, one after the other, in their own separation
_PLAIN = 8.0  # times the strength that is just significant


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
    powers: Real1  # (K,)


def new_search(plan: Plan, columns: int) -> Search:
    size, points = plan.size, plan.grid.shape[1]
    return Search(
        fit=new_fit(plan.capacity, columns, size),
        scan=new_scan(plan, plan.capacity, columns),
        powers=zeros(plan.capacity),
        first_gain=zeros(points, dtype=np.float32),
        **{
            name: new_sources(plan.capacity, columns)
            for name in ("start", "rival", "path", "refined", "trial", "pruned")
        },
    )


@routine
def grow(problem: Problem, work: Search, sources: Sources, first: int, fewest: int) -> None:
    """Add sources while that helps, beginning with the grid's atom `first`, or with the best one if it is -1."""
    trial, is_untested = work.trial, False
    for step in range(2 * problem.most + 4):
        before = sources.count
        if before >= problem.most or (before >= fewest and _leaves_too_little(problem, sources, trial)):
            break
        begin(problem, work.scan, sources)
        index = rate(problem, work.scan)
        if step == 0 and first < 0:
            for n in range(0, work.scan.points, SINGLES):
                store(work.first_gain, n, load(work.scan.gain, n))
        if not _extend(problem, work, sources, first if step == 0 and first >= 0 else index, fewest):
            break
        # Sources that came as a group may each look insignificant until the rest have been found.
        is_group = trial.count > before + 1
        if not is_group:
            prune(problem, work, trial, before, fewest, problem.most)
        if trial.count <= before and not trial.cost < sources.cost - TOLERANCE:
            break
        is_last = before >= fewest and _may_be_errors(problem, work, sources) and _trails_off(problem, work, sources)
        assign(sources, trial, -1)
        is_untested = is_group
        if is_last:
            break
    if is_untested:
        prune(problem, work, sources, -1, fewest, problem.most)


@inlined
def _leaves_too_little(problem: Problem, sources: Sources, spare: Sources) -> bool:
    """Whether a further source would not be significant even if it took the whole misfit."""
    if is_explained(problem, sources):
        return True
    if is_puzzling(problem, sources):
        return False
    _imagine_one_more(problem, sources, 1.0, spare)
    return margin(problem, sources, spare) < 0


@inlined
def _imagine_one_more(problem: Problem, sources: Sources, share: float, out: Sources) -> None:
    """Give `out` the count and misfit of `sources` with one more, which removes this share of their misfit."""
    out.count = sources.count + 1
    for r in range(problem.columns):
        out.misfit[r] = sources.misfit[r] * (1 - share)


@routine
def is_exhausted(problem: Problem, work: Search, sources: Sources) -> bool:
    """Whether no atom of any view is worth refining beside `sources`. It costs far less than `grow`."""
    path, gain, held = work.path, work.first_gain, problem.in_view
    look(problem, len(problem.plan.views) - 1)
    survey(problem, work.scan, sources, gain)
    is_hopeless = True
    for view in range(len(problem.plan.views)):
        look(problem, view)
        best = gain[best_of(gain[: int(problem.plan.views[view, POINTS])])]
        _imagine_one_more(problem, sources, min(best, 1.0), path)
        promising = math.log(problem.false_alarm * _OFF_GRID ** angles(problem))
        is_hopeless &= log_chance_of(problem, sources, path) > promising
    look(problem, held)
    return is_hopeless


@routine
def _extend(problem: Problem, work: Search, sources: Sources, index: int, fewest: int) -> bool:
    """Look for a significantly better, larger set, and leave it in `work.trial`. Short of `fewest`, take the best."""
    scan, path, trial, halved = work.scan, work.path, work.trial, work.pruned
    assign(path, sources, -1)
    append(problem, scan, path, index)
    promising = math.log(max(_PROMISING, 2 * problem.false_alarm))
    trial.cost, is_due = math.inf, sources.count < fewest
    is_hopeful = is_due or log_chance_of(problem, sources, path) < promising
    removed = total_misfit(problem, sources) - total_misfit(problem, path)
    # A weak atom may be a sidelobe of what an unresolved pair leaves behind, so it has to beat a split first.
    share = -1.0
    if sources.count and not (is_hopeful and removed > _MAJOR * total_misfit(problem, work.start)):
        share = split(problem, scan, sources, halved)
    is_first = removed > share * total_misfit(problem, sources)
    if is_hopeful and is_first:
        _add_peers(problem, scan, path, removed)
        if _try(problem, work, sources, path):
            return True
    if sources.count:
        share = split(problem, scan, sources, halved) if share < 0 else share
        is_worth_it = _is_split_promising(problem, sources, share, promising) or fewest == sources.count + 1
        if is_worth_it and _try_split(problem, work, sources):
            return True
    if is_hopeful and not is_first and _try(problem, work, sources, path):
        return True
    if is_due:
        return trial.cost < math.inf
    return _look_ahead(problem, work, sources, promising)


@inlined
def _is_faint(problem: Problem, work: Search, sources: Sources) -> bool:
    """Whether what `sources` leave lies far below what they explain."""
    return total_misfit(problem, sources) < _MAJOR * total_misfit(problem, work.start)


@inlined
def _may_be_errors(problem: Problem, work: Search, sources: Sources) -> bool:
    """Whether the leading columns' misfit is more than noise, yet no more than an array's errors leave.

    Those give atoms without end, each a little better than chance, and the review will throw them all away.
    """
    return not problem.is_plain and _is_faint(problem, work, sources) and is_puzzling(problem, sources)


@routine
def _trails_off(problem: Problem, work: Search, sources: Sources) -> bool:
    """Whether `work.trial` improves on `sources` by too little to have found echoes, or only by atoms that cancel."""
    if total_misfit(problem, work.trial) > _TRAILING * total_misfit(problem, sources):
        return True
    assign(work.path, work.trial, -1)
    evaluate(problem, work.fit, work.path)
    return find_heard_powers(problem, work.fit, work.path, work.powers)


@inlined
def _is_split_promising(problem: Problem, sources: Sources, share: float, promising: float) -> bool:
    """`split` judges by two fixed atoms for each source, and so tends to promise more than a refinement gives."""
    a, b = 2 * problem.snapshots, freedom(problem, sources.count + 2)
    return b < _FEW_LEFT or log_chance(a, b, share, 1, 0.0, 0.0) + math.log(sources.count) < promising - 1


@routine
def _try_split(problem: Problem, work: Search, sources: Sources) -> bool:
    """One atom fits a pair in opposite phase from outside it, so on a small array try either side as well."""
    halved, shifts = work.pruned, _SHIFTS
    for n in range(len(shifts) if freedom(problem, sources.count + 2) < _FEW_LEFT else 1):
        slide(problem, work.scan, halved, shifts[n])
        if _try(problem, work, sources, halved):
            return True
    return False


@routine
def _look_ahead(problem: Problem, work: Search, sources: Sources, promising: float) -> bool:
    """Among many equal sources the first alone is not significant, so extend `work.path` by several."""
    path, before = work.path, total_misfit(problem, sources)
    depth = _depth(problem, sources.count, _is_faint(problem, work, sources))
    while path.count < min(sources.count + depth, problem.most):
        left = total_misfit(problem, path)
        if 1 - left / before < (path.count - sources.count) / (depth + 2):
            break  # even `depth` equal sources would have shown more by now
        append(problem, work.scan, path, rate(problem, work.scan))
        chance = log_chance_of(problem, sources, path)
        # The grid's error hides a large set's significance, but its last member still takes most of what was left.
        if chance < promising or total_misfit(problem, path) < _LAST_LEAVES * left:
            _add_peers(problem, work.scan, path, left - total_misfit(problem, path))
            if _try(problem, work, sources, path):
                return True
            promising = min(chance, promising)
    return False


@inlined
def _depth(problem: Problem, count: int, is_faint: bool) -> int:
    """How many atoms to look ahead. One snapshot can show half as many sources as elements, and a few show more."""
    depth = min(problem.size // 2 - count, int(_LOOK_AHEAD / problem.snapshots))
    if 1 < problem.snapshots < problem.size:  # too few for eigenvalues to show the count
        depth = min(2 * problem.size // 3 + 1 - count, _LOOK_AHEAD)
    return max(min(depth // 2, problem.size // 3 - count, _LOOK_AHEAD_FAINT) if is_faint else depth, 2)


@routine
def _add_peers(problem: Problem, scan: Scan, path: Sources, removed: float) -> None:
    """Add atoms about as strong as the last, which `removed` that much, so that one refinement serves them all."""
    while path.count < min(problem.size // 4, problem.most):
        index = rate(problem, scan)
        gain = scan.gain[index] / scan.scale**2
        if gain < _PEER * removed:
            return
        share, left = gain / total_misfit(problem, path), freedom(problem, path.count + 1)
        if log_chance_in_view(problem, problem.snapshots, left, share, 1) > math.log(_PROMISING):
            return
        append(problem, scan, path, index)


@routine
def _try(problem: Problem, work: Search, sources: Sources, proposal: Sources) -> bool:
    """Refine a proposal, and say whether it is significant. `work.trial` keeps it if so, or if it is the best yet."""
    refined = work.refined
    assign(refined, proposal, -1)
    scale = refine(problem, work.fit, refined, TOLERANCE)
    if scale > 0:
        move(problem, work.fit, refined, scale)  # this spares the final refinement a step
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
        k = weakest(sources)
        if sources.count <= most and (k == tested == sources.count - 1 or is_plain(problem, sources, k)):
            return
        assign(pruned, sources, k)
        refine(problem, work.fit, pruned, TOLERANCE)
        if sources.count <= most and margin(problem, pruned, sources) > 0:
            return
        assign(sources, pruned, -1)
        tested = -1


@inlined
def is_plain(problem: Problem, sources: Sources, k: int) -> bool:
    """Whether a source is so strong, and all so far apart, that no move of the others could make up for it."""
    is_sparse = sources.crowding < SPARSE and 4 * sources.count <= problem.size
    return is_sparse and sources.strength[k] > _PLAIN * (problem.snapshots + 8 - math.log(problem.false_alarm))


@inlined
def weakest(sources: Sources) -> int:
    index = 0
    for k in range(sources.count):
        if sources.strength[k] < sources.strength[index]:
            index = k
    return index
