"""The noise model: its terms' levels are learned by the evidence, and the search then works behind its whitening.

The noise covariance is v N, with N = diag(channels) + sum of level_j Q_j for the terms of `noise_terms.py`. Row m of
each matrix here holds its column m.
"""

import math

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Complex1, Complex2, Complex3, Indices, Real1, Struct, zeros
from doa_sbl.solvers.algebra import copy, dot, energy, erase, invert_by_rows, power, subtract
from doa_sbl.solvers.engine.fit import Fit, apply_adjoint, apply_filters, apply_weights, reach, respond_bare
from doa_sbl.solvers.engine.noise_terms import AMBIENT, MAX_PARENTS, MAX_SHAPES, fill_term, shape_term
from doa_sbl.solvers.engine.problem import AZIMUTH, CURVATURE, ELEVATION, Plan, Problem, Sources, angles

_LOUDEST = 1e8  # a term's power over the white noise; beyond it, rounding would spoil the filters
_QUIETEST_CHANNEL = 1e-3  # of a typical one's noise, since the evidence can drive a channel's to 0
_ROOM = 6  # elements to each angle
_UNSEEN = 1e-7  # of a term's power: less than this lies outside the sources only by rounding
_NEGLIGIBLE = 0.1  # noise variances that a term explains in one snapshot
_HASTE, _MOST_HASTE, _LONGEST_STEP = 1.5, 30.0, 3.0  # a level that keeps moving one way takes ever longer log steps


class Noise(Struct):
    """The model of one frame, and work space."""

    levels: Real1  # (J + M,) of the terms, then of the channels
    background: Real1  # (J + M,) the levels that hold without any source
    limits: Real1  # (J,) the highest level of each term, times v; 0 for one that is left as it is
    steps: Real1  # (J + M,) the last log step of each level
    haste: Real1  # (J + M,)
    terms: Complex3  # (J, M, M) Q_j, each with a trace of 1
    covariance: Complex2  # (M, M) N
    precision: Complex2  # (M, M)
    scatter: Complex2  # (M, M)
    columns: Complex2  # (R, M) the data before the filters
    explained: Complex2  # (K, M) orthonormal: what the sources span. It says nothing of the noise
    count: int = 0  # its rows
    atoms: int = 0  # the first of them, which the atoms span; the rest is what moving them would add
    parents: Complex2  # (P, M)
    waves: Complex2  # (K, M) the same signal, source by source
    shapes: Complex2
    vectors: Complex2  # (2, M)


def new_noise(plan: Plan, columns: int) -> Noise:
    size, count = plan.terms.size, len(plan.terms.forms)
    rows = dict.fromkeys(("covariance", "precision", "scatter", "explained"), size)
    rows |= {"columns": columns, "parents": MAX_PARENTS, "waves": MAX_PARENTS, "shapes": MAX_SHAPES, "vectors": 2}
    return Noise(
        limits=zeros(count),
        terms=zeros(count, size, size, dtype=complex),
        **{name: zeros(count + size) for name in ("levels", "background", "steps", "haste")},
        **{name: zeros(length, size, dtype=complex) for name, length in rows.items()},
    )


@inlined
def has_room(problem: Problem, count: int) -> bool:
    """Whether so many sources leave enough of the channels to tell the terms apart."""
    return _ROOM * count * angles(problem) <= problem.size


@inlined
def forget(noise: Noise) -> None:
    """Make the background white."""
    for j in range(len(noise.background)):
        noise.background[j] = j >= len(noise.limits)


@routine
def restore(problem: Problem, noise: Noise) -> None:
    """Go back to the background's whitening. The data are left as they are."""
    is_coloured = False
    for j in range(len(noise.levels)):
        noise.levels[j] = noise.background[j]
        is_coloured |= j < len(noise.limits) and noise.levels[j] > 0
    problem.is_stale |= problem.is_coloured
    problem.is_coloured, problem.log_volume, noise.count, noise.atoms = False, 0.0, 0, 0
    if is_coloured:
        prepare(problem, noise, 0, 0.0)
        combine(problem, noise, False)
        factor(problem, noise.covariance)


@routine
def prepare(problem: Problem, noise: Noise, parents: int, signal: float) -> None:
    """Build the terms for the first `parents` rows of `noise.parents`, which stand for this much signal energy."""
    terms = problem.plan.terms
    for j in range(len(terms.forms)):
        shapes = noise.shapes[: shape(problem, noise, j, parents)]
        trace = 0.0
        for s in shapes:
            trace += energy(s)
        noise.limits[j] = 0.0
        if trace > 0:
            for s in shapes:
                copy(s, s, 1 / math.sqrt(trace))
            fill_term(terms, j, shapes, noise.terms[j])
            noise.limits[j] = math.inf if terms.forms[j] == AMBIENT else terms.ceilings[j] * signal / problem.snapshots
        else:
            noise.levels[j] = 0.0


@inlined
def shape(problem: Problem, noise: Noise, j: int, parents: int) -> int:
    """Fill `noise.shapes` for term j and the first `parents` rows of `noise.parents`. Returns how many."""
    waves = noise.waves[: min(noise.atoms, MAX_PARENTS)]
    return shape_term(problem.plan.terms, j, noise.parents[:parents], waves, problem.live, noise.shapes)


@routine
def fill_parents(problem: Problem, fit: Fit, noise: Noise, sources: Sources, is_left_out: Indices) -> int:
    """Fill `noise.parents` with the evaluated signal, and `noise.explained` with its atoms. Returns the parents.

    Each parent mixes the columns at other phases, as snapshots do, since distortion mixes the sources.
    """
    columns = min(problem.columns, MAX_PARENTS)
    count, response = 1 if columns == 1 else min(2 * columns, MAX_PARENTS), noise.shapes[:4]
    for p in range(count):
        erase(noise.parents[p])
    noise.count = 0
    for k in range(sources.count):
        if is_left_out[k]:
            continue
        place = sources.places[k]
        respond_bare(problem, place[AZIMUTH], place[ELEVATION], place[CURVATURE], response)
        for p in range(count):
            amplitude = 0j
            for r in range(columns):
                turn = 2 * math.pi * p * r / count
                amplitude += fit.posterior.mean[k, r] * complex(math.cos(turn), math.sin(turn))
            subtract(noise.parents[p], -amplitude, response[0])
        if noise.count < MAX_PARENTS:
            copy(response[0], noise.waves[noise.count], math.sqrt(energy(fit.posterior.mean[k, :columns]) * count))
        apply_weights(problem, response[0])
        explain(noise, response[0])
    noise.atoms = noise.count
    return count


@routine
def explain(noise: Noise, vector: Complex1) -> None:
    """Add a vector to what the sources span."""
    new = noise.explained[noise.count]
    copy(vector, new)
    for known in noise.explained[: noise.count]:
        subtract(new, dot(known, new), known)
    if energy(new) > 1e-12 * energy(vector):
        copy(new, new, 1 / math.sqrt(energy(new)))
        noise.count += 1


@routine
def learn(problem: Problem, noise: Noise, with_channels: bool, steps: int, tolerance: float) -> None:
    """Move the levels toward the greatest evidence for `noise.columns` outside `noise.explained`, by MacKay's rule.

    A level is right when its term meets as much of the residual as the model expects it to.
    """
    precision, scatter, count, snapshots = noise.precision, noise.scatter, len(noise.limits), problem.snapshots
    for j in range(len(noise.levels)):
        noise.steps[j] = 0.0
    for _ in range(steps):
        combine(problem, noise, False)
        white = max(_weigh_residual(problem, noise) / (snapshots * max(problem.size - noise.count, 1)), problem.floor)
        change = 0.0
        for j in range(count):
            if noise.limits[j] > 0:
                seen, expected = _trace(scatter, noise.terms[j]) / white, _trace(precision, noise.terms[j])
                limit = min(noise.limits[j] / white, _LOUDEST)
                change += _update(noise, j, seen / snapshots, expected, snapshots, noise.background[j], limit)
        for m in range(len(precision) if with_channels else 0):
            seen, expected = scatter[m, m].real / (white * snapshots), precision[m, m].real * (problem.live[m] > 0)
            change += _update(noise, count + m, seen, expected, snapshots, _QUIETEST_CHANNEL, _LOUDEST)
        if not change > tolerance:
            break


@inlined
def _update(noise: Noise, j: int, seen: float, expected: float, snapshots: float, least: float, most: float) -> float:
    """One step of level j. Returns about twice the log evidence that it gains."""
    level, negligible = noise.levels[j], _NEGLIGIBLE / math.sqrt(snapshots)
    if not expected * max(level, 1.0) > _UNSEEN:
        return 0.0
    ratio = max(seen / expected, 1e-9)
    step = math.log(ratio)
    if level == 0:  # SBL's rule for a new atom
        noise.levels[j] = min((ratio - 1) / expected, most) if ratio - 1 > 5 * negligible else 0.0
        noise.steps[j] = 0.0
        return snapshots * noise.levels[j] * expected * step
    noise.haste[j] = min(noise.haste[j] * _HASTE, _MOST_HASTE) if step * noise.steps[j] > 0 else 1.0
    noise.steps[j] = step
    new = level * math.exp(min(max(step * noise.haste[j], -_LONGEST_STEP), _LONGEST_STEP))
    noise.levels[j] = max(0.0 if step < 0 and new * expected < negligible else min(new, most), least)
    return snapshots * abs(noise.levels[j] - level) * expected * abs(step)


@routine
def _weigh_residual(problem: Problem, noise: Noise) -> float:
    """Fill the precision P of what the sources leave, and the scatter of P y. Returns the sum of y^H P y."""
    precision, scatter, weighed = noise.precision, noise.scatter, noise.vectors[0]
    for m in range(len(precision)):
        copy(noise.covariance[m], precision[m])
        erase(scatter[m])
    invert_by_rows(precision)
    for known in noise.explained[: noise.count]:
        _multiply(precision, known, weighed)
        _add_outer(precision, -1 / max(dot(known, weighed).real, 1e-300), weighed, weighed)
    total = 0.0
    for column in noise.columns[: problem.columns]:
        _multiply(precision, column, weighed)
        _add_outer(scatter, 1.0, weighed, weighed)
        total += dot(column, weighed).real
    return total


@routine
def combine(problem: Problem, noise: Noise, spares_sources: bool) -> None:
    """Fill `noise.covariance`. An error along a source only changes its amplitude, so that part can be spared."""
    covariance, forms, count = noise.covariance, problem.plan.terms.forms, len(noise.limits)
    for m in range(len(covariance)):
        erase(covariance[m])
    for is_ambient in (False, True):
        for j in range(count):
            if noise.levels[j] > 0 and (forms[j] == AMBIENT) == is_ambient:
                for m in range(len(covariance)):
                    subtract(covariance[m], -noise.levels[j] + 0j, noise.terms[j, m])
        for known in noise.explained[: noise.atoms if spares_sources and not is_ambient else 0]:
            image = noise.vectors[0]
            _multiply(covariance, known, image)
            subtract(image, dot(known, image) / 2, known)
            _add_outer(covariance, -1.0, image, known)
            _add_outer(covariance, -1.0, known, image)
    for m in range(len(covariance)):
        covariance[m, m] += noise.levels[count + m] if problem.live[m] else 1.0


@routine
def factor(problem: Problem, covariance: Complex2) -> None:
    """Make the problem's filters those that whiten `covariance`."""
    filters = problem.filters
    problem.is_coloured, problem.is_stale, problem.log_volume = True, True, 0.0
    for m in range(len(covariance)):
        new, variance = filters[m], covariance[m, m].real
        erase(new)
        for k in range(m):
            overlap = dot(filters[k, : reach(k)], covariance[m])
            subtract(new, overlap, filters[k, : reach(k)])
            variance -= power(overlap)
        variance = max(variance, 1e-12 * covariance[m, m].real)
        new[m] = 1
        copy(new, new, 1 / math.sqrt(variance))
        problem.log_volume += math.log(variance)


@routine
def whiten(problem: Problem, noise: Noise) -> None:
    """Make `noise.columns` the data, behind the problem's filters."""
    for r in range(problem.columns):
        copy(noise.columns[r], problem.data[r])
        if problem.is_coloured:
            apply_filters(problem, problem.data[r])


@routine
def unwhiten(problem: Problem, noise: Noise, vector: Complex1, out: Complex1) -> None:
    """`out` is `vector` as it was before the filters."""
    copy(vector, out)
    if problem.is_coloured:
        apply_adjoint(problem, vector)
        _multiply(noise.covariance, problem.spare, out)


@routine
def _multiply(matrix: Complex2, vector: Complex1, out: Complex1) -> None:
    for m in range(len(out)):
        out[m] = dot(matrix[m], vector)


@routine
def _add_outer(matrix: Complex2, factor: float, left: Complex1, right: Complex1) -> None:
    """matrix += factor left right^H."""
    for m in range(len(matrix)):
        subtract(matrix[m], -factor * right[m].conjugate(), left)


@routine
def _trace(first: Complex2, second: Complex2) -> float:
    """Of the product of two Hermitian matrices."""
    total = 0.0
    for m in range(len(first)):
        total += dot(first[m], second[m]).real
    return total
