"""Moves the sources' places and variances together to a stationary point of SURE_z, from where the evidence put them.

With the ridges in Lambda and H = A (A^H A + Lambda)^-1 A^H, the risk over the noise variance v is
|Y - H Y|^2 / v + 2 L tr H, less a constant.
"""

import math

from arrays.jit.compiled import inlined, routine
from doa_sbl.solvers.algebra import dot
from doa_sbl.solvers.engine.fit import Fit, evaluate
from doa_sbl.solvers.engine.newton import differentiate, move, plan_step
from doa_sbl.solvers.engine.problem import Problem, Sources, total_misfit
from doa_sbl.solvers.rules import SURE_Z, sweep

_MAX_STEPS = 100
_TOLERANCE = 2e-4  # of the risk over v; a fiftieth of a standard error
_SHORTEST = 0.01  # of a step that keeps failing


@routine
def minimise_risk(problem: Problem, fit: Fit, sources: Sources, noise: float) -> None:
    """Damped Gauss-Newton steps on the places, and the rule's own updates of the variances, in turn."""
    posterior, best, scale = fit.posterior, math.inf, 1.0
    for _ in range(_MAX_STEPS):
        risk = _assess(problem, fit, sources, noise)
        if risk <= best + _TOLERANCE / 10:
            best = risk
            differentiate(problem, fit, sources)
            _differentiate_risk(problem, fit, sources, noise)
            expected, scale = plan_step(problem, fit, sources)
            change = sweep(SURE_Z, posterior)
            for k in range(sources.count):
                sources.ridge[k] = posterior.ridge[k]
            if not expected + problem.snapshots * change > _TOLERANCE:
                return
        elif best == math.inf or not scale:
            return
        else:
            scale = scale * 0.3 if scale > _SHORTEST else 0.0
            best = best if scale else -math.inf
        move(problem, fit, sources, scale)
    sources.converged = False


@inlined
def _assess(problem: Problem, fit: Fit, sources: Sources, noise: float) -> float:
    evaluate(problem, fit, sources)
    fitted = 0.0
    for k in range(sources.count):
        fitted += 1 - sources.ridge[k] * fit.posterior.inverse[k, k].real
    for r in range(problem.columns):
        fit.posterior.weight[r] = 1 / noise
    return total_misfit(problem, sources) / noise + 2 * problem.snapshots * fitted


@inlined
def _differentiate_risk(problem: Problem, fit: Fit, sources: Sources, noise: float) -> None:
    """Replace the slopes that `differentiate` gave by those of the risk."""
    inverse, mean, ridge, count = fit.posterior.inverse, fit.posterior.mean, sources.ridge, sources.count
    for n in range(fit.parameters):
        i, leak, slope = fit.owner[n], fit.leak[n], 0.0
        for k in range(count):
            slope += 2 * problem.snapshots * ridge[k] * (inverse[i, k] * leak[k]).real
        for r in range(problem.columns):
            along = through = dot(fit.atoms[i, fit.kind[n]], fit.residual[r])
            shrunk = 0j
            for k in range(count):
                through -= leak[k].conjugate() * ridge[k] * mean[k, r]
                shrunk += inverse[i, k] * ridge[k] * mean[k, r]
            slope -= (through * mean[i, r].conjugate() + along * shrunk.conjugate()).real / noise
        fit.gradient[n] = 2 * slope
