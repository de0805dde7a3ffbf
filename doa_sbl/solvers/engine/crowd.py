"""More sources than elements: if they are uncorrelated, their powers and angles can be fitted to the covariance."""

import math

from arrays.jit.compiled import inlined, routine
from doa_sbl.solvers.engine.fit import evaluate
from doa_sbl.solvers.engine.growth import TOLERANCE, Search, weakest
from doa_sbl.solvers.engine.newton import refine
from doa_sbl.solvers.engine.problem import Problem, Sources, angles, assign, clear, look
from doa_sbl.solvers.engine.scan import append_uncorrelated, begin, rate
from doa_sbl.solvers.engine.significance import KNOWN, false_alarm, is_noise, log_allowance, log_chance_in_view
from doa_sbl.solvers.engine.subspace import Subspace, use_all

_COMPLETE, _ACCEPTED = 2.5, 5.0  # standard deviations of the likelihood ratio, to stop adding and to keep the result
_ROUGH = 0.02  # of the cost that is still to be explained: the tolerance while atoms are missing


@routine
def find_crowd(problem: Problem, subspace: Subspace, work: Search, sources: Sources, told: int) -> bool:
    """Fit `told` uncorrelated sources, or as many as it takes if that is -1. True if they explain the covariance."""
    scan, trial, most = work.scan, work.trial, problem.plan.capacity
    use_all(problem, subspace)
    look(problem, 0)
    least_cost = problem.snapshots * (problem.size + problem.log_volume)  # of a model that matches it exactly
    for r in range(subspace.count):
        least_cost += problem.snapshots * math.log(max(subspace.values[r] / problem.snapshots, 1e-300))
    clear(sources)
    sources.is_crowd = True
    evaluate(problem, work.fit, sources)
    # A crowd shows only once most of it is in place, so no atom is tested until the model fits.
    while sources.count < most and (sources.count < told or not _fits(problem, sources, least_cost, _COMPLETE)):
        begin(problem, scan, sources)
        index = rate(problem, scan)
        assign(trial, sources, -1)
        append_uncorrelated(problem, scan, trial, index)
        refine(problem, work.fit, trial, max(TOLERANCE, _ROUGH * (sources.cost - least_cost)))
        if math.isnan(trial.cost):
            break
        assign(sources, trial, -1)
    refine(problem, work.fit, sources, TOLERANCE)
    if told < 0 and not _fits(problem, sources, least_cost, _ACCEPTED):
        return False
    while sources.count > max(told, 0):
        assign(trial, sources, weakest(sources))
        refine(problem, work.fit, trial, TOLERANCE)
        chance = log_chance_in_view(problem, 0.5, KNOWN, (trial.cost - sources.cost) / KNOWN, 1)
        if told < 0 and chance < log_allowance(false_alarm(problem), 1):
            break
        assign(sources, trial, -1)
    return True


@inlined
def _fits(problem: Problem, sources: Sources, least_cost: float, deviations: float) -> bool:
    """The likelihood-ratio test of these sources against any covariance at all."""
    dof = (problem.size**2 - 1 - sources.count * (1 + angles(problem))) / 2
    return is_noise(sources.cost - least_cost, dof, deviations)
