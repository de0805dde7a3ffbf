"""The engine's output: standard errors, and the variances and powers that the chosen rule gives."""

import math

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Real1, Real2
from doa_sbl.solvers.algebra import energy
from doa_sbl.solvers.engine.clusters import find_centre, separation, toward
from doa_sbl.solvers.engine.fit import Fit, evaluate, unshrink
from doa_sbl.solvers.engine.problem import BROADSIDE, CURVATURE, Problem, Sources, angles, freedom, total_misfit
from doa_sbl.solvers.engine.significance import is_noise
from doa_sbl.solvers.engine.subspace import QUIETEST, Subspace, use_all
from doa_sbl.solvers.rules import DORMANT, sweep

# A frame's summary. CONVERGED is FAILED for data that are not finite. MISFIT is the power that the sources leave, per
# element and snapshot, and EXPLAINED their share of what stands above the noise. A single snapshot without a source
# has a best candidate, and the chance that noise matches it. From LIVE on, 0 marks a dead channel.
COUNT, NOISE, CONVERGED, MISFIT, EXPLAINED, CANDIDATE_AZIMUTH, CANDIDATE_ELEVATION, CHANCE, LIVE = range(9)
FAILED = -1
# A source's row, in degrees and the data's units. NEARNESS is one over the distance in wavelengths.
AZIMUTH, ELEVATION, AZIMUTH_STD, ELEVATION_STD, POWER, VARIANCE, NEARNESS, SPREAD, ROW = range(9)
DIRECTION = slice(AZIMUTH, ELEVATION + 1)

_MAX_SWEEPS, _SETTLED = 500, 1e-7
_CLIMBS = 20
_FIRST_RIDGE = 1e-3  # so small that the misfit is that of least squares
_PHASE_HEAVY = 2.0  # the model shares an array's errors between gain and phase, but they lie mostly in the phase
_EXCESS = 4.0  # standard deviations by which a misfit is more than noise


@routine
def measure_errors(problem: Problem, fit: Fit, sources: Sources, is_imperfect: bool) -> None:
    """Fill the sources' standard errors, from the curvature that `refine` left in `fit`."""
    for k in range(sources.count):
        sources.errors[k, 0] = sources.errors[k, 1] = 0.0
    # The fit's noise level does not allow for the angles' degrees of freedom.
    left = freedom(problem, sources.count)
    inflation = 1 + sources.count * angles(problem) / (2 * left) if left > 0 else 1.0
    if is_imperfect:
        inflation *= _PHASE_HEAVY
    moments = problem.plan.moments
    radius = math.sqrt(moments[0, 0] + moments[1, 1] + moments[2, 2]) / (2 * math.pi)
    for a in range(fit.parameters):
        k, axis = fit.owner[a], fit.kind[a] - 1
        if 0 <= axis < CURVATURE:
            std = math.sqrt(abs(fit.covariance[a, a]) * inflation)
            std = math.hypot(std, min(sources.places[k, CURVATURE], 0.0) * radius)  # a bent array is tilted too
            sources.errors[k, axis] = limit_error(std, sources.places[k, axis] - problem.plan.spans[axis, BROADSIDE])


@inlined
def limit_error(std: float, from_broadside: float) -> float:
    """At endfire the error of the sine is finite, and that of the angle not linear. NaN stands for no broadside."""
    if not math.isnan(from_broadside):
        std = min(std, math.sqrt(2 * std * abs(math.cos(from_broadside))))
    return min(std, math.pi)


@inlined
def noise_level(problem: Problem, subspace: Subspace, sources: Sources) -> float:
    """The noise variance in the problem's data, which `sources` were last fitted to."""
    left = freedom(problem, sources.count)
    noise = sources.noise if sources.is_crowd or left <= 0 else total_misfit(problem, sources) / left
    if problem.is_plain and subspace.rank and not sources.is_crowd:
        noise = noise if is_noise(noise * left / subspace.noise, left, _EXCESS) else subspace.noise
    return subspace.known_noise if problem.is_plain and subspace.known_noise else max(noise, QUIETEST)


@routine
def fit_whole_frame(problem: Problem, subspace: Subspace, fit: Fit, sources: Sources) -> None:
    """Evaluate the sources on the frame as it came."""
    use_all(problem, subspace)
    for k in range(0 if sources.is_crowd else sources.count):
        sources.ridge[k] = min(sources.ridge[k], _FIRST_RIDGE)
    evaluate(problem, fit, sources)
    if not sources.is_crowd:
        unshrink(problem, fit, sources)


@routine
def write(
    rule: int,
    problem: Problem,
    subspace: Subspace,
    fit: Fit,
    sources: Sources,
    noise: float,
    summary: Real1,
    rows: Real2,
) -> None:
    """Bring the variances to a stationary point of `rule`, and fill the summary and a row for each atom.

    `fit` is that of the whole frame, whose noise variance is `noise`.
    """
    posterior, scale, samples = fit.posterior, subspace.unit**2, problem.size * problem.snapshots
    misfit, left = total_misfit(problem, sources), max(freedom(problem, sources.count), 0.0)
    summary[COUNT], summary[NOISE], summary[MISFIT] = sources.count, noise * scale, misfit / samples * scale
    if not (sources.is_crowd or is_noise(misfit / noise, left, _EXCESS)):
        total = 0.0
        for r in range(problem.columns):
            total += subspace.values[r]
        summary[EXPLAINED] = max(1 - (misfit - noise * left) / (total - noise * left), 0.0)

    for r in range(problem.columns):
        posterior.weight[r] = 1 / noise
    for _ in range(_MAX_SWEEPS):
        if sweep(rule, posterior) < _SETTLED:
            break
    faintest = noise / (problem.size * math.sqrt(problem.snapshots))  # about the standard error of any power
    for k in range(sources.count):
        row, ridge, t = rows[k], posterior.ridge[k], posterior.inverse[k, k].real
        write_direction(sources.places[k], row)
        row[AZIMUTH_STD], row[ELEVATION_STD] = math.degrees(sources.errors[k, 0]), math.degrees(sources.errors[k, 1])
        row[NEARNESS], row[SPREAD] = max(sources.places[k, CURVATURE], 0.0), 0.0
        row[POWER] = scale * max(energy(posterior.mean[k, : problem.columns]) / problem.snapshots + noise * t, faintest)
        row[VARIANCE] = 0.0 if 1 - ridge * t < 2 * DORMANT else scale * noise / ridge
        if not row[POWER] < math.inf:  # a count was forced on atoms that depend on each other
            row[POWER], row[VARIANCE] = scale * faintest, 0.0


@inlined
def write_direction(place: Real1, out: Real1) -> None:
    azimuth = math.degrees(place[0])
    out[0], out[1] = azimuth - 360 * math.ceil((azimuth - 180) / 360), math.degrees(place[1])


@routine
def merge_clouds(
    problem: Problem, sources: Sources, is_cluttered: bool, weights: Real1, rows: Real2, summary: Real1
) -> None:
    """Replace the rows of each spread source's atoms by one, with their mean direction and the rms angle about it.

    In clutter such a source is a path with its echoes, which would pull a mean. Its peak is taken instead.
    """
    for first in range(sources.count):
        if not sources.cloud[first] or rows[first, POWER] < 0:
            continue
        nodes = 0
        for k in range(sources.count):
            weights[k] = rows[k, POWER] * (sources.cloud[k] == sources.cloud[first])
            nodes += weights[k] > 0
        row, least = rows[first], math.inf
        total = find_centre(sources, weights, row)
        for _ in range(_CLIMBS if is_cluttered else 0):  # a beam falls about as exp(-separation)
            for k in range(sources.count):
                if weights[k]:
                    weights[k] = rows[k, POWER] * max(
                        math.exp(-separation(problem.plan, sources.places[k], row)), 1e-99
                    )
            find_centre(sources, weights, row)
        centre, chord = toward(row), 0.0
        for k in range(sources.count):
            if weights[k]:
                u = toward(sources.places[k])
                least = min(least, max(sources.errors[k, 0], sources.errors[k, 1]))
                chord += rows[k, POWER] / total * (2 - 2 * (u[0] * centre[0] + u[1] * centre[1] + u[2] * centre[2]))
                rows[k, POWER] = -1.0
        if not sources.errors[first, 1]:  # a mean of vectors leaves the cone of a fixed elevation
            row[ELEVATION] = sources.places[first, ELEVATION]
        write_direction(row, row)
        row[POWER], row[VARIANCE], row[SPREAD] = total, total, math.degrees(math.sqrt(max(chord, 0.0)))
        # The centre wanders as the scatterers fade, by far more than noise moves it.
        error = max(row[SPREAD] / math.sqrt(problem.snapshots), math.degrees(least) * is_cluttered)
        row[AZIMUTH_STD], row[ELEVATION_STD] = error * (row[AZIMUTH_STD] > 0), error * (row[ELEVATION_STD] > 0)
        summary[COUNT] -= nodes - 1


@routine
def sort_rows(rows: Real2) -> None:
    """Strongest first."""
    for k in range(len(rows)):
        for j in range(k, 0, -1):
            if rows[j, POWER] > rows[j - 1, POWER]:
                for column in range(ROW):
                    rows[j, column], rows[j - 1, column] = rows[j - 1, column], rows[j, column]
