"""Moves all sources together, off the grid, to where the evidence is greatest."""

import math

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Real2
from doa_sbl.solvers.algebra import dot, invert
from doa_sbl.solvers.engine.fit import Fit, evaluate, unshrink
from doa_sbl.solvers.engine.problem import BROADSIDE, HIGH, LOW, WRAPS, Problem, Sources, is_free, total_misfit

MAX_STEPS = 40
_DAMPING = 0.3  # a prior that a source stays within its beam; it matters only where the data say little
LONGEST_STEP = 0.9  # rms radians of phase, half a beamwidth
_FAINT, _FAINTEST = 0.6, 0.2  # of an amplitude that shrinkage keeps; EM crawls for less, so its step is lengthened
_LEAST_LEFT = 0.003  # of the misfit: a step from the grid is too far from linear to leave less
_PATIENCE = 4  # steps that gain nothing, as when a faint atom zigzags on a misfit that the curvature leaves out
_EDGE = 1e-6  # radians kept from the end of a span, where the response may have no slope to follow back


@routine
def refine(problem: Problem, fit: Fit, sources: Sources, tolerance: float) -> float:
    """Damped Gauss-Newton steps on directions and variances, until under `tolerance` of log evidence is left to gain.

    `fit` ends at the sources' final state. Returns the scale of a last step that is planned but not taken, or 0.
    """
    best, scale, is_last = math.inf, 1.0, False
    lowest, idle = math.inf, 0  # steps since the cost was last clearly lower than ever
    sources.converged = False
    for step in range(MAX_STEPS + 1):
        evaluate(problem, fit, sources)
        if is_last:
            break
        lowest, idle = (sources.cost, 0) if sources.cost < lowest - tolerance * sources.count else (lowest, idle + 1)
        if sources.cost <= best + 0.1 * tolerance:
            best = sources.cost
            differentiate(problem, fit, sources)
            expected, scale = plan_step(problem, fit, sources)
            if step >= MAX_STEPS - 1 or (idle > _PATIENCE and expected > tolerance):
                scale, sources.converged = 0.0, idle > _PATIENCE
                break
            change = 0.0 if sources.is_crowd else _adapt_ridges(problem, fit, sources, expected * scale)
            if not expected + abs(change) > tolerance:
                sources.converged = True
                break
            best += change
        elif best == math.inf:
            return 0.0
        elif scale > 0.02 and step < MAX_STEPS - 1:
            scale *= 0.3
        else:  # no step along this line helps, so go back to its start
            scale, is_last, sources.converged = 0.0, True, scale <= 0.02
        move(problem, fit, sources, scale)
    if not sources.is_crowd:
        unshrink(problem, fit, sources)
    return scale * sources.converged


@inlined
def _adapt_ridges(problem: Problem, fit: Fit, sources: Sources, expected: float) -> float:
    """SBL's expectation step, each variance shared among the atoms in its beam. Returns a bound on the cost's rise.

    Alone, the evidence favours splitting a close pair into one strong and one weak source. The ridges are those for the
    noise that will be left once the places have gained `expected`, which EM would take many steps to come down to.
    """
    inverse, coherence, moments, ridge = fit.posterior.inverse, fit.coherence, fit.gradient, sources.ridge
    news, room = fit.spare, problem.size * problem.snapshots
    for k in range(sources.count):
        moments[k] = inverse[k, k].real * (1 + sources.strength[k] / problem.snapshots)
    for i in range(sources.count):
        shared = total = 0.0
        for k in range(sources.count):
            closeness = 1.0 if i == k else coherence[i, k] ** 2 / (coherence[i, i] * coherence[k, k])
            shared += closeness * moments[k]
            total += closeness
        new, fitted = total / shared, 1 - ridge[i] * inverse[i, i].real
        news[i] = new if fitted >= _FAINT else ridge[i] * (new / ridge[i]) ** (1 / max(fitted, _FAINTEST))
        room -= news[i] * sources.strength[i] * inverse[i, i].real
    misfit = total_misfit(problem, sources) / sources.noise
    left = max(misfit - expected, _LEAST_LEFT * misfit)
    fall = max(left / room, problem.floor / sources.noise) if left < room else 1.0
    rise, growth = 0.0, 1.0
    for i in range(sources.count):
        new = news[i] * fall
        rise, growth = rise + (new - ridge[i]) * moments[i], growth * new / ridge[i]
        if not 1e-100 < growth < 1e100:
            rise, growth = rise - math.log(growth), 1.0
        ridge[i] = new
    return problem.snapshots * (rise - math.log(growth))


@routine
def differentiate(problem: Problem, fit: Fit, sources: Sources) -> None:
    """List the parameters in `fit`, with the slope of the evidence's cost in each."""
    posterior, atoms, residual = fit.posterior, fit.atoms, fit.residual
    inverse, mean, overlap, leak, count = posterior.inverse, posterior.mean, fit.overlap, fit.leak, sources.count

    # With d the derivative of an atom by one parameter, the cost's slope is 2 Re(L leak_i - d^H residual x_i^H / v).
    n = 0
    for i in range(count):
        for which in range(4):
            if not (is_free(problem.plan, sources, i, which - 1) if which else sources.is_crowd != 0):
                continue
            for k in range(count):
                overlap[n, k] = dot(atoms[k, 0], atoms[i, which])
            for k in range(count):
                total = 0j
                for j in range(count):
                    total += inverse[k, j] * overlap[n, j]
                leak[n, k] = total
            slope = problem.snapshots * leak[n, i].real
            for r in range(problem.columns):
                slope -= posterior.weight[r] * (dot(atoms[i, which], residual[r]) * mean[i, r].conjugate()).real
            fit.owner[n], fit.kind[n], fit.gradient[n] = i, which, 2 * slope
            fit.origin[n] = sources.places[i, which - 1] if which else sources.ridge[i]
            n += 1
    fit.parameters = n


@routine
def plan_step(problem: Problem, fit: Fit, sources: Sources) -> tuple[float, float]:
    """Fill `fit.step` and `fit.covariance`. Returns the gain that the step promises, and the part of it to trust."""
    posterior, atoms, n = fit.posterior, fit.atoms, fit.parameters
    inverse, mean, weight = posterior.inverse, posterior.mean, posterior.weight
    owner, kind, overlap, leak = fit.owner, fit.kind, fit.overlap, fit.leak
    gradient, curvature, step, count, snapshots = (
        fit.gradient,
        fit.covariance,
        fit.step,
        sources.count,
        problem.snapshots,
    )

    for a in range(n):
        if kind[a] and _is_blocked(problem.plan.spans, kind[a] - 1, fit.origin[a], gradient[a]):
            gradient[a] = math.nan
    for a in range(n):
        for b in range(a + 1):
            i, j = owner[a], owner[b]
            unexplained = dot(atoms[i, kind[a]], atoms[j, kind[b]])
            if a == b:
                step[a] = unexplained.real / problem.size  # squared phase per squared radian, kept for later
            for k in range(count):
                unexplained -= overlap[a, k].conjugate() * leak[b, k]
            if sources.is_crowd:  # Fisher's information, less what the noise level can absorb
                explained = (1 / sources.ridge[i] if i == j else 0.0) - inverse[j, i]
                crossed = leak[a, j] * leak[b, i] - 2 * leak[a, i].real * leak[b, j].real / problem.size
                value = snapshots * (unexplained * explained + crossed).real
            else:
                moment = 0j
                for r in range(problem.columns):
                    moment += mean[i, r].conjugate() * mean[j, r] * weight[r]
                value = (unexplained * moment).real
            is_cut = a != b and (math.isnan(gradient[a]) or math.isnan(gradient[b]))
            curvature[a, b] = curvature[b, a] = 0.0 if is_cut else 2 * value
        curvature[a, a] += _DAMPING * step[a] + 1e-30
    if math.isnan(invert(curvature, n)):
        fit.parameters = 0
        return 0.0, 1.0

    expected, longest = 0.0, LONGEST_STEP
    for a in range(n):
        if math.isnan(gradient[a]):
            gradient[a] = 0.0
    for a in range(n):
        stride = 0.0
        for b in range(n):
            stride -= curvature[a, b] * gradient[b]
        longest = max(longest, abs(stride) * math.sqrt(step[a]))
        expected -= stride * gradient[a] / 2
        step[a] = stride
        if kind[a] == 0:  # in a crowd the others can make up for a source, and only its standard error shows that
            sources.strength[owner[a]] = 1 / (8 * curvature[a, a])
    return expected, LONGEST_STEP / longest


@inlined
def _is_blocked(spans: Real2, axis: int, angle: float, slope: float) -> bool:
    """Whether an angle stands at an end of its span and would leave it."""
    if spans[axis, WRAPS]:
        return False
    return angle <= spans[axis, LOW] + 2 * _EDGE if slope > 0 else angle >= spans[axis, HIGH] - 2 * _EDGE


@routine
def move(problem: Problem, fit: Fit, sources: Sources, scale: float) -> None:
    for a in range(fit.parameters):
        i, axis, step = fit.owner[a], fit.kind[a] - 1, scale * fit.step[a]
        if axis < 0:
            sources.ridge[i] = min(max(fit.origin[a] * math.exp(-2 * step), 1e-6), 1e6)
        else:
            sources.places[i, axis] = advance(problem.plan.spans, axis, fit.origin[a], step)


@inlined
def advance(spans: Real2, axis: int, angle: float, step: float) -> float:
    """An angle after a step, within its span. Near endfire only a step in the sine is well behaved."""
    low, high, broadside = spans[axis, LOW], spans[axis, HIGH], spans[axis, BROADSIDE]
    if math.isnan(broadside):
        angle += min(max(step, -1.0), 1.0)
        if spans[axis, WRAPS]:
            return low + (angle - low) % (high - low)
    else:
        sine = math.sin(angle - broadside) + math.cos(angle - broadside) * step
        if spans[axis, WRAPS] and abs(sine) > 1:
            sine -= math.copysign(2.0, sine)
        angle = broadside + math.asin(min(max(sine, -1.0), 1.0))
    return min(max(angle, low + _EDGE), high - _EDGE)
