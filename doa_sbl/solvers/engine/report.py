"""The engine's output: standard errors, and the variances and powers that the chosen rule gives."""

import math

from arrays.jit.compiled import routine
from arrays.jit.structs import Real2
from doa_sbl.solvers.algebra import energy
from doa_sbl.solvers.engine.fit import Fit, evaluate, unshrink
from doa_sbl.solvers.engine.problem import BROADSIDE, COVARIANCE, Problem, Sources, freedom, total_misfit
from doa_sbl.solvers.engine.significance import is_noise
from doa_sbl.solvers.engine.subspace import QUIETEST, Subspace, use_all
from doa_sbl.solvers.rules import DORMANT, sweep

# A frame's summary. CONVERGED is FAILED for data that are not finite. From LIVE on, 0 marks a dead channel.
COUNT, NOISE, CONVERGED, LIVE = range(4)
FAILED = -1
# A source's row, in degrees and the data's units.
AZIMUTH, ELEVATION, AZIMUTH_STD, ELEVATION_STD, POWER, VARIANCE, ROW = range(7)
DIRECTION = slice(AZIMUTH, ELEVATION + 1)

_MAX_SWEEPS = 500


@routine
def write_errors(problem: Problem, fit: Fit, sources: Sources, rows: Real2) -> None:
    """Directions and their standard errors, from the curvature that `refine` left in `fit`."""
    for k in range(sources.count):
        azimuth = math.degrees(sources.directions[k, 0])
        rows[k, AZIMUTH] = azimuth - 360 * math.ceil((azimuth - 180) / 360)
        rows[k, ELEVATION] = math.degrees(sources.directions[k, 1])
        rows[k, AZIMUTH_STD] = rows[k, ELEVATION_STD] = 0.0
    # The fit's noise level does not allow for the angles' degrees of freedom.
    left = freedom(problem, sources.count)
    inflation = 1 + sources.count * problem.plan.angles / (2 * left) if left > 0 else 1.0
    for a in range(fit.parameters):
        k, axis = fit.owner[a], fit.kind[a] - 1
        if axis >= 0:
            std = math.sqrt(abs(fit.covariance[a, a]) * inflation)
            broadside = problem.plan.spans[axis, BROADSIDE]
            if not math.isnan(broadside):  # at endfire the error of the sine is finite, that of the angle not linear
                std = min(std, math.sqrt(2 * std * abs(math.cos(sources.directions[k, axis] - broadside))))
            rows[k, AZIMUTH_STD + axis] = min(math.degrees(std), 180.0)


@routine
def write_powers(rule: int, problem: Problem, subspace: Subspace, fit: Fit, sources: Sources, rows: Real2) -> float:
    """Bring the variances to a stationary point of `rule` on the whole frame, and sort `rows`. Returns the noise."""
    posterior, is_crowd = fit.posterior, problem.model == COVARIANCE
    if subspace.rank and not is_crowd:
        use_all(problem, subspace)
        for k in range(sources.count):
            sources.ridge[k] = min(sources.ridge[k], 1e-3)
        evaluate(problem, fit, sources)
        unshrink(problem, fit, sources)
    left = freedom(problem, sources.count)
    noise = 1 / posterior.weight[0] if is_crowd or left <= 0 else total_misfit(problem, sources) / left
    if subspace.rank and not is_crowd and not is_noise(noise * left / subspace.noise, left, 4.0):
        noise = subspace.noise  # the rest of the misfit is the array's error
    noise = subspace.known_noise or max(noise, QUIETEST)
    for r in range(problem.columns):
        posterior.weight[r] = 1 / noise
    for _ in range(_MAX_SWEEPS):
        if sweep(rule, posterior) < 1e-9:
            break

    scale = subspace.unit**2
    for k in range(sources.count):
        ridge, t = posterior.ridge[k], posterior.inverse[k, k].real
        rows[k, POWER] = scale * (energy(posterior.mean[k, : problem.columns]) / problem.snapshots + noise * t)
        rows[k, VARIANCE] = 0.0 if 1 - ridge * t < 2 * DORMANT else scale * noise / ridge
        if not 0 <= rows[k, POWER] < math.inf:  # a count was forced on atoms that depend on each other
            rows[k, POWER] = rows[k, VARIANCE] = 0.0
        for j in range(k, 0, -1):
            if rows[j, POWER] > rows[j - 1, POWER]:
                for column in range(ROW):
                    rows[j, column], rows[j - 1, column] = rows[j - 1, column], rows[j, column]
    return noise * scale
