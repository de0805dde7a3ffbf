"""The last steps of a search: a given count, the final refinement, and atoms that are one source."""

import math

from arrays.jit.compiled import inlined, routine
from doa_sbl.solvers.engine.fit import Fit
from doa_sbl.solvers.engine.growth import TOLERANCE, prune
from doa_sbl.solvers.engine.newton import refine
from doa_sbl.solvers.engine.output import measure_errors
from doa_sbl.solvers.engine.problem import CURVATURE, Problem, Sources, assign
from doa_sbl.solvers.engine.state import Engine

_FINAL_TOLERANCE = 5e-3  # log evidence; a tenth of a standard error at the very most
_ALIKE = 0.97  # squared coherence of two atoms a tenth of a beam apart
_APART = 4.0  # standard errors


@routine
def settle(engine: Engine, is_refined: bool, is_imperfect: bool) -> None:
    """Keep to a count that was given, refine the sources for good, and measure their errors."""
    problem, work, sources, told = engine.problem, engine.work, engine.sources, engine.problem.plan.n_sources
    if 0 <= told < sources.count and _count_rows(engine) in (-1, sources.count):
        refine(problem, work.fit, sources, TOLERANCE)
        prune(problem, work, sources, -1, told, told)
        is_refined = False
    if not is_refined:
        refine_finally(problem, work.fit, sources)
    while told < 0 and _merge_alike(work.fit, sources):
        refine_finally(problem, work.fit, sources)
    measure_errors(problem, work.fit, sources, is_imperfect)


@inlined
def _count_rows(engine: Engine) -> int:
    """The sources that are left once spread ones are merged. If too few for a given count, -1, and none is merged."""
    sources, plan, rows = engine.sources, engine.problem.plan, 0
    for k in range(sources.count):
        is_first = True
        for i in range(k if sources.cloud[k] else 0):
            is_first &= sources.cloud[i] != sources.cloud[k]
        rows += is_first
    for k in range(sources.count if rows < plan.n_sources else 0):
        sources.cloud[k] = 0.0
    return rows if rows >= plan.n_sources else -1


@routine
def refine_finally(problem: Problem, fit: Fit, sources: Sources) -> None:
    refine(problem, fit, sources, _FINAL_TOLERANCE)
    while sources.count and not math.isfinite(sources.cost):  # too few working channels to tell these atoms apart
        sources.count -= 1
        refine(problem, fit, sources, _FINAL_TOLERANCE)


@inlined
def _merge_alike(fit: Fit, sources: Sources) -> bool:
    """Drop the weaker of two atoms that cannot be told apart. Such a pair only mimics an error of the array."""
    coherence, covariance = fit.coherence, fit.covariance
    for i in range(sources.count):
        for k in range(i):
            if coherence[i, k] < _ALIKE * math.sqrt(coherence[i, i] * coherence[k, k]) or sources.cloud[k]:
                continue
            apart = 0.0  # squared, in standard errors
            for a in range(fit.parameters):
                for b in range(fit.parameters):
                    if fit.owner[a] == i and fit.owner[b] == k and 0 < fit.kind[a] == fit.kind[b] <= CURVATURE:
                        gap = sources.places[i, fit.kind[a] - 1] - sources.places[k, fit.kind[a] - 1]
                        apart += gap**2 / (covariance[a, a] + covariance[b, b] - 2 * covariance[a, b])
            if apart < _APART**2:
                assign(sources, sources, i if sources.strength[i] < sources.strength[k] else k)
                return True
    return False
