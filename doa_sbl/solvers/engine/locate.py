"""From frames to sources: the engine's entry point."""

import math

from arrays.jit.compiled import inlined, kernel, routine, source_inlined
from arrays.jit.structs import Complex3, Real2, Struct
from doa_sbl.solvers.engine.channels import count_blank, even_out, mute_deaf, mute_silent, pardon_nulls
from doa_sbl.solvers.engine.fit import Fit
from doa_sbl.solvers.engine.growth import Search, new_search
from doa_sbl.solvers.engine.newton import refine
from doa_sbl.solvers.engine.problem import (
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
from doa_sbl.solvers.engine.report import CONVERGED, COUNT, FAILED, LIVE, NOISE, write_errors, write_powers
from doa_sbl.solvers.engine.search import fill, search
from doa_sbl.solvers.engine.significance import fits_covariance, is_noise
from doa_sbl.solvers.engine.subspace import (
    Subspace,
    decompose,
    new_subspace,
    use_all,
    use_all_after_leading,
    use_leading,
)

_TOLERANCE = 2e-3  # log evidence; a sixteenth of a standard error
_MOST_RETRIES = 4  # each after a bad channel is found
_SMALLEST, _LARGEST = 1e-145, 1e150  # amplitudes whose power and noise are still ordinary numbers
_ALIKE = 0.97  # squared coherence of two atoms a tenth of a beam apart
_APART = 4.0  # standard errors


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
    problem, subspace, work, sources = engine.problem, engine.subspace, engine.work, engine.sources
    plan, size = problem.plan, frames.shape[1]
    written = 0
    for f in range(len(frames)):
        subspace.snapshots = snapshots - (count_blank(frames[f]) if frames.shape[2] == snapshots else 0)
        unit = mute_silent(problem, frames[f], subspace.snapshots)
        summary[f, COUNT], summary[f, NOISE] = 0, plan.noise_variance
        summary[f, CONVERGED] = 1 if unit == 0 or _SMALLEST < unit < _LARGEST else FAILED
        if _SMALLEST < unit < _LARGEST and problem.size > 1:
            for attempt in range(_MOST_RETRIES + 1):
                decompose(problem, subspace, frames[f], unit, plan.noise_variance)
                if _find(engine, attempt < _MOST_RETRIES):
                    break
            found = rows[written : written + sources.count]
            write_errors(problem, work.fit, sources, found)
            summary[f, NOISE] = write_powers(plan.rule, problem, subspace, work.fit, sources, found)
            summary[f, COUNT], summary[f, CONVERGED] = sources.count, sources.converged
            written += sources.count
            if problem.size < size:
                pardon_nulls(problem, work.fit, sources, subspace.unit)
        for m in range(size):
            summary[f, LIVE + m] = problem.live[m]
    return written


@source_inlined
def _find(engine: Engine, may_retry: bool) -> bool:
    """Leave the frame's refined sources in `engine.sources` and its fit. False if a bad channel calls for a new try."""
    problem, subspace, sources, fit = engine.problem, engine.subspace, engine.sources, engine.work.fit
    plan, rank = problem.plan, subspace.rank
    may_crowd = plan.capacity >= len(problem.live) and subspace.count == problem.size
    told = problem.told = plan.n_sources if may_crowd else min(plan.n_sources, problem.size - 1)
    sources.count = 0
    problem.false_alarm = plan.false_alarm / 2 if rank else plan.false_alarm  # half for each of the two searches
    # With all eigenvalues raised and none dominant, a crowd is likely enough to be tried first.
    is_flat = rank == problem.size - 1 > 3 and subspace.values[0] < 0.5 * problem.size * subspace.snapshots
    if may_crowd and told >= problem.size:
        _use_covariance(problem, subspace)
        search(problem, engine.work, sources, told)
    elif not rank:
        use_all(problem, subspace)
        _limit(problem)
        search(problem, engine.work, sources, told)
    elif not (told < 0 and may_crowd and is_flat and _find_crowd(engine, problem.size)):
        _search_leading(engine)
        if may_retry and (mute_deaf(problem, fit, sources) or even_out(problem, subspace, min(rank, sources.count))):
            return False
        may_retry = False
        is_full = 2 * rank >= problem.size and (_is_puzzling(problem, sources) or sources.count >= problem.size - 2)
        fewest = max(problem.size - 1, sources.count + 1)
        if not (told < 0 and may_crowd and is_full and not is_flat and _find_crowd(engine, fewest)):
            _search_rest(engine)
    refine(problem, fit, sources, _TOLERANCE)
    while sources.count and not math.isfinite(sources.cost):  # too few working channels to tell these atoms apart
        sources.count -= 1
        refine(problem, fit, sources, _TOLERANCE)
    while told < 0 and _merge_closest(fit, sources):
        refine(problem, fit, sources, _TOLERANCE)
    return not (may_retry and problem.model != COVARIANCE and mute_deaf(problem, fit, sources))


@source_inlined
def _search_leading(engine: Engine) -> None:
    """Find the sources behind the eigenvalues that stand above the noise."""
    problem, work, sources, rank = engine.problem, engine.work, engine.sources, engine.subspace.rank
    told = problem.told
    use_leading(problem, engine.subspace)
    _limit(problem)
    search(problem, work, sources, told if told <= rank else -1)
    if not 0 <= told <= rank and sources.count < min(rank, problem.most) and _is_puzzling(problem, sources):
        fill(problem, work, sources, engine.spare, min(rank, problem.most))
    if 0 <= told < sources.count:
        search(problem, work, sources, told)
    refine(problem, work.fit, sources, _TOLERANCE)


@source_inlined
def _find_crowd(engine: Engine, fewest: int) -> bool:
    """Fit uncorrelated sources to the covariance. True if that explains it, with `fewest` or more."""
    problem, subspace, sources, spare = engine.problem, engine.subspace, engine.sources, engine.spare
    _use_covariance(problem, subspace)
    spare.count = 0
    search(problem, engine.work, spare, -1)
    if spare.count >= fewest and fits_covariance(problem, spare, 5.0):
        assign(sources, spare, -1)
        return True
    use_leading(problem, subspace)
    return False


@source_inlined
def _search_rest(engine: Engine) -> None:
    """Search the whole frame for sources too weak to raise an eigenvalue."""
    problem, subspace, sources, spare = engine.problem, engine.subspace, engine.sources, engine.spare
    assign(spare, sources, -1)
    use_all_after_leading(problem, subspace, sources)
    _limit(problem)
    search(problem, engine.work, sources, problem.told)
    # With many snapshots the leading columns give the better directions, since sources may be coherent.
    if sources.count <= spare.count and subspace.snapshots >= 2 * problem.size:
        assign(sources, spare, -1)
        use_leading(problem, subspace)


@inlined
def _is_puzzling(problem: Problem, sources: Sources) -> bool:
    """Whether `sources` leave clearly more of the leading columns than sampling would."""
    return not is_noise(total_misfit(problem, sources), freedom(problem, sources.count), 4.0)


@inlined
def _merge_closest(fit: Fit, sources: Sources) -> bool:
    """Drop the weaker of two atoms that cannot be told apart. Such a pair only mimics an error of the array."""
    coherence, covariance = fit.coherence, fit.covariance
    for i in range(sources.count):
        for k in range(i):
            if coherence[i, k] < _ALIKE * math.sqrt(coherence[i, i] * coherence[k, k]):
                continue
            apart = 0.0  # squared, in standard errors
            for a in range(fit.parameters):
                for b in range(fit.parameters):
                    if fit.owner[a] == i and fit.owner[b] == k and fit.kind[a] == fit.kind[b] > 0:
                        gap = sources.directions[i, fit.kind[a] - 1] - sources.directions[k, fit.kind[a] - 1]
                        apart += gap**2 / (covariance[a, a] + covariance[b, b] - 2 * covariance[a, b])
            if apart < _APART**2:
                assign(sources, sources, i if sources.strength[i] < sources.strength[k] else k)
                return True
    return False


@inlined
def _limit(problem: Problem) -> None:
    """Counting needs some of the residual left over to judge by."""
    plan = problem.plan
    countable = int((problem.snapshots * problem.size - 0.5) / (problem.snapshots + problem.plan.angles / 2))
    problem.most = min(max(min(countable, problem.size - 1), problem.told), plan.capacity)


@routine
def _use_covariance(problem: Problem, subspace: Subspace) -> None:
    use_all(problem, subspace)
    problem.model, problem.most = COVARIANCE, problem.plan.capacity
    problem.least_cost = problem.snapshots * problem.size
    for r in range(subspace.count):
        problem.least_cost += problem.snapshots * math.log(max(subspace.values[r] / problem.snapshots, 1e-300))
