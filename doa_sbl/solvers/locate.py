"""From frames to sources: the engine's entry point."""

import math

from arrays.compiled import inlined, kernel, routine
from arrays.structs import Complex3, Real2, Struct
from doa_sbl.solvers.channels import mute_deaf, mute_silent
from doa_sbl.solvers.newton import refine
from doa_sbl.solvers.problem import (
    COVARIANCE,
    Plan,
    Problem,
    Sources,
    assign,
    freedom,
    new_problem,
    new_sources,
    total_misfit,
)
from doa_sbl.solvers.report import CONVERGED, COUNT, FAILED, LIVE, NOISE, write_errors, write_powers
from doa_sbl.solvers.search import Search, new_search, search
from doa_sbl.solvers.significance import fits_covariance, is_noise
from doa_sbl.solvers.subspace import Subspace, decompose, new_subspace, use_all, use_all_after_leading, use_leading

_TOLERANCE = 2e-3  # log evidence; a sixteenth of a standard error
_MOST_DEAF = 4


class Engine(Struct):
    """A plan with the work space of one thread, for frames of up to `columns` snapshots, or of any if that is M."""

    problem: Problem
    subspace: Subspace
    work: Search
    sources: Sources
    spare: Sources


def new_engine(plan: Plan, columns: int) -> Engine:
    return Engine(
        problem=new_problem(plan, columns),
        subspace=new_subspace(columns, plan.dictionary.shape[1]),
        work=new_search(plan, columns),
        sources=new_sources(plan.capacity, columns),
        spare=new_sources(plan.capacity, columns),
    )


@kernel
def locate(engine: Engine, frames: Complex3, snapshots: int, summary: Real2, rows: Real2) -> int:
    """Find the sources in frames (F, M, L), whose columns stand for `snapshots` snapshots.

    Fills a row of `summary` for each frame and a row of `rows` for each source, as `report.py` lays them out.
    Returns the number of sources.
    """
    problem, subspace, work, sources, spare = engine.problem, engine.subspace, engine.work, engine.sources, engine.spare
    plan, size = problem.plan, frames.shape[1]
    subspace.snapshots = snapshots
    written = 0
    for f in range(len(frames)):
        unit = mute_silent(problem, frames[f], snapshots)
        summary[f, COUNT], summary[f, NOISE] = 0, plan.noise_variance
        summary[f, CONVERGED] = 1 if unit < math.inf else FAILED
        if 0 < unit < math.inf:
            for attempt in range(_MOST_DEAF + 1):
                decompose(problem, subspace, frames[f], unit, plan.noise_variance)
                if _find(plan, problem, subspace, work, sources, spare, attempt < _MOST_DEAF):
                    break
            found = rows[written : written + sources.count]
            write_errors(problem, work.fit, sources, found)
            summary[f, NOISE] = write_powers(plan.rule, problem, subspace, work.fit, sources, found)
            summary[f, COUNT], summary[f, CONVERGED] = sources.count, sources.converged
            written += sources.count
        for m in range(size):
            summary[f, LIVE + m] = problem.live[m]
    return written


@inlined
def _find(
    plan: Plan, problem: Problem, subspace: Subspace, work: Search, sources: Sources, spare: Sources, may_mute: bool
) -> bool:
    """Leave the frame's refined sources in `sources` and `work.fit`. False if a dead channel calls for a new try."""
    told, rank = plan.n_sources, subspace.rank
    sources.count = 0
    problem.false_alarm = plan.false_alarm / 2 if rank else plan.false_alarm
    is_settled = told >= problem.size and plan.capacity >= len(problem.live)
    if is_settled:
        _use_covariance(plan, problem, subspace)
        search(problem, work, sources, told)
    elif rank:
        use_leading(problem, subspace)
        _limit(plan, problem)
        search(problem, work, sources, told if told <= rank else -1)
        refine(problem, work.fit, sources, _TOLERANCE)
        if may_mute and mute_deaf(problem, work.fit, sources):
            return False
        may_mute = False
        is_puzzling = not is_noise(total_misfit(problem, sources), freedom(problem, sources.count), 4.0)
        if (
            told < 0
            and plan.capacity >= len(problem.live)
            and (is_puzzling or sources.count >= problem.size - 2)
            and 2 * rank >= problem.size
        ):
            _use_covariance(plan, problem, subspace)
            spare.count = 0
            search(problem, work, spare, -1)
            if spare.count >= problem.size - 1 and fits_covariance(problem, spare, 5.0):
                assign(sources, spare, -1)
                is_settled = True
            else:
                use_leading(problem, subspace)

    if not is_settled:
        assign(spare, sources, -1)
        if rank:
            use_all_after_leading(problem, subspace, sources)
        else:
            use_all(problem, subspace)
        _limit(plan, problem)
        search(problem, work, sources, told)
        # With many snapshots the leading columns give the better directions, since sources may be coherent.
        if rank and sources.count <= spare.count and subspace.snapshots >= 2 * problem.size:
            assign(sources, spare, -1)
            use_leading(problem, subspace)
    refine(problem, work.fit, sources, _TOLERANCE)
    return not (may_mute and problem.model != COVARIANCE and mute_deaf(problem, work.fit, sources))


@inlined
def _limit(plan: Plan, problem: Problem) -> None:
    """Counting needs some of the residual left over to judge by."""
    countable = int((problem.snapshots * problem.size - 0.5) / (problem.snapshots + problem.plan.angles / 2))
    problem.most = min(max(min(countable, problem.size - 1), plan.n_sources), plan.capacity)


@routine
def _use_covariance(plan: Plan, problem: Problem, subspace: Subspace) -> None:
    use_all(problem, subspace)
    problem.model, problem.most = COVARIANCE, plan.capacity
    problem.least_cost = problem.snapshots * problem.size
    for r in range(subspace.count):
        problem.least_cost += problem.snapshots * math.log(max(subspace.values[r] / problem.snapshots, 1e-300))
