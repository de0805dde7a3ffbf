"""The model of each bin's covariance, and the evidence for it with its slope and curvature.

    C = v I + d G + sum over k of p_k (a_k a_k^H + b_k b_k^H)

v is the bin's white noise, and d the power of a diffuse field whose coherence is G. The directions are the same in all
bins, and the variances p within each group of neighbouring bins. With R the sample covariance of L snapshots, a bin
costs L (log det C + tr(W R)), where W = C^-1. Fisher's information between two changes of C is L tr(W B1 W B2). With
the residual D = R - C for one of them that is the evidence's slope, and with D for both it is the misfit.

A bin holds a spread of frequencies, so a source's response varies within it: b is the slope of a by frequency, times
that spread. It is small, and the slopes and the information leave out how it changes.

The matrices are tiny, so eight bins are worked on at once, one to a lane. A row of a matrix holds its column.
"""

import math
from typing import Any

from arrays.band_response import AIM, respond_across, take_aim
from arrays.jit.compiled import inlined, routine
from arrays.jit.lane_arrays import ITEM, complex_lanes, real_lanes
from arrays.jit.lanes import DOUBLES, load, splat, store
from arrays.jit.structs import Complex2, Complex3, Indices, Real1, Real2, Real3, Struct, zeros
from arrays.response import Manifold, times

MAX_ATOMS = 16
# A bin's parameters: these two, then the K variances, then each source's free angles.
WHITE, DIFFUSE, NOISES = range(3)
RESIDUAL = NOISES  # with the noises, it makes the three matrices Q: I, G and D
ENDLESS = 1e20  # the noise of a dead channel


class Work(Struct):
    """The array, and one thread's work space. What has lanes is held as `complex_lanes`."""

    manifold: Manifold
    spans: Real2  # as `Plan.spans`
    axes: Indices  # the free angles: 0 for azimuth, 1 for elevation
    diffuse: Complex3  # (M, M, F) G

    aims: Real2  # (K, 6) of the sources
    terms: Real3  # (3, M, M) Q; the place of I is spare
    products: Real3  # (3, M, M) Q W, and so first W itself
    vectors: Real3  # (4, P, M) x, which is each atom and then their derivatives; W x; G W a; D W a
    gram: Real2  # (P, P) x^H W x
    response: Real2  # (4, M)
    spare: Complex2  # (3, M)
    lanes: Real2  # (2, 8)


class Bins(Struct):
    """One frame. Each bin is scaled to unit power, so R is `covariance` over `scale`, with `floor` on its diagonal."""

    work: Work
    live: Real1  # (M,) 1 for a working channel, else 0
    edges: Indices  # (groups + 1,) the first bin of each group, then F
    groups: Indices  # (F,) the group of each bin
    ratio: Real1  # (F,) frequency over the manifold's, rising
    spread: Real1  # (F,) the standard deviation of that ratio within the bin
    snapshots: Real1  # (F,) L, as independent ones
    floor: Real1  # (F,) the least white noise
    scale: Real1  # (F,)
    covariance: Complex3  # (M, M, F)


def new_work(manifold: Manifold, spans: Real2, axes: Indices, diffuse: Complex3) -> Work:
    size, most = len(diffuse), MAX_ATOMS * (1 + len(axes))
    return Work(
        manifold=manifold,
        spans=spans,
        axes=axes,
        diffuse=diffuse,
        aims=zeros(MAX_ATOMS, AIM),
        terms=zeros(3, size, ITEM * size),
        products=zeros(3, size, ITEM * size),
        vectors=zeros(4, most, ITEM * size),
        gram=zeros(most, ITEM * most),
        response=zeros(4, ITEM * size),
        spare=zeros(3, size, dtype=complex),
        lanes=zeros(2, DOUBLES),
    )


@inlined
def inner(a: Any, b: Any) -> tuple[Any, Any]:
    """a^H b, in each lane."""
    real = imag = splat(0.0)
    for m in range(len(a)):
        (a_real, a_imag), (b_real, b_imag) = a[m], b[m]
        real += a_real * b_real + a_imag * b_imag
        imag += a_real * b_imag - a_imag * b_real
    return real, imag


@routine
def overlaps(left: Any, right: Any, count: int, out: Any) -> None:
    """left^H right, for the first `count` columns of `right`, and as many of `left` as `out` has room for."""
    for j in range(count):
        for i in range(min(len(left), out.shape[1])):
            out[j, i] = inner(left[i], right[j])


@inlined
def _add_scaled(target: Any, factor: Any, vector: Any) -> None:
    for m in range(len(target)):
        (real, imag), added = target[m], times(factor, vector[m])
        target[m] = real + added[0], imag + added[1]


@inlined
def _real_product(a: Any, b: Any) -> Any:
    return a[0] * b[0] - a[1] * b[1]


@routine
def weigh(bins: Bins, variances: Real2, f: int, cost: Real1) -> None:
    """Fill the work space from `aims` on, but for `gram`, for the eight bins from f. Their `cost` becomes log det C."""
    work, count = bins.work, len(variances) - NOISES
    terms, products, vectors = complex_lanes(work.terms), complex_lanes(work.products), complex_lanes(work.vectors)
    model, response, size, nothing = products[WHITE], complex_lanes(work.response), len(bins.live), splat(0.0)
    white, diffuse, scale = load(variances[WHITE], f), load(variances[DIFFUSE], f), 1.0 / load(bins.scale, f)
    for i in range(size):
        for j in range(size):
            real, imag = terms[DIFFUSE, i, j] = load(work.diffuse[i, j], f)
            model[i, j] = real * diffuse + (white if i == j else nothing), imag * diffuse
    for k in range(count):
        respond_across(work.manifold, bins.ratio[f:], work.aims[k], work.spare, work.response)
        variance, spread = load(variances[NOISES + k], f), load(bins.spread, f)
        for m in range(size):
            for row in range(0, 4, 3):
                (real, imag), weight = response[row, m], variance * spread * spread if row else variance
                _add_scaled(model[m], (real * weight, nothing - imag * weight), response[row])
            vectors[0, k, m] = response[0, m]
            for j in range(len(work.axes)):
                vectors[0, count + k * len(work.axes) + j, m] = response[1 + work.axes[j], m]
    for i in range(size):
        for j in range(size):
            (real, imag), (model_real, model_imag) = load(bins.covariance[i, j], f), model[i, j]
            real = real * scale + (load(bins.floor, f) if i == j else nothing)
            terms[RESIDUAL, i, j] = real - model_real, imag * scale - model_imag
        model[i, i] = model[i, i][0] + ENDLESS * (1 - bins.live[i]), nothing
    _invert(model, work.lanes[0], cost[f : f + DOUBLES])
    overlaps(model, vectors[0], count * (1 + len(work.axes)), vectors[1])
    for t in range(DIFFUSE, RESIDUAL + 1):
        overlaps(terms[t], model, size, products[t])
        overlaps(terms[t], vectors[1], count, vectors[1 + t])


@inlined
def _invert(matrix: Any, lanes: Real1, logs: Real1) -> None:
    """`algebra.invert` in each lane. `logs` become the log determinants."""
    product, nothing = splat(1.0), splat(0.0)
    for k in range(len(matrix)):
        pivot = matrix[k, k][0]
        product, scale = product * pivot, 1.0 / pivot
        if k % 8 == 7 or k == len(matrix) - 1:  # before the product can leave the range of a double
            store(lanes, 0, product)
            product = splat(1.0)
            for lane in range(len(logs)):
                logs[lane] = math.log(lanes[lane]) + (logs[lane] if k > 7 else 0.0)
        matrix[k, k] = splat(1.0), nothing
        for j in range(len(matrix)):
            matrix[k, j] = matrix[k, j][0] * scale, matrix[k, j][1] * scale
        for i in range(len(matrix)):
            if i != k:
                real, imag = matrix[i, k]
                matrix[i, k] = nothing, nothing
                _add_scaled(matrix[i], (nothing - real, nothing - imag), matrix[k])


@routine
def evaluate(bins: Bins, directions: Real2, variances: Real2, cost: Real1, system: Real3, rates: Real1) -> float:
    """Fill each bin's `cost` (F,), less a constant, and return their sum.

    `system` (P + 1, P + 1, F or more) gets the upper triangle of the information on the first P parameters and on D.
    `rates` (P,) get each angle's rms phase per radian in the highest bin.
    """
    work, count, last, size = bins.work, len(directions), len(system) - 1, len(bins.live)
    products, vectors, gram = complex_lanes(work.products), complex_lanes(work.vectors), complex_lanes(work.gram)
    take_aim(directions, work.aims)
    for f in range(0, len(cost), DOUBLES):
        information = real_lanes(system)[:, :, f // DOUBLES]
        weigh(bins, variances, f, cost)
        snapshots, fitted = load(bins.snapshots, f), load(cost, f)
        for m in range(size):
            fitted += products[RESIDUAL, m, m][0]
        store(cost, f, snapshots * fitted)
        for t in range(RESIDUAL + 1):
            for s in range(t + 1):
                trace = splat(0.0)
                for i in range(size):
                    for j in range(size):
                        trace += _real_product(products[s, i, j], products[t, j, i])
                information[last if s == RESIDUAL else s, last if t == RESIDUAL else t] = snapshots * trace

        # Each of a source's parameters changes C by x a^H + a x^H, times 1 / 2 for its variance and p for an angle.
        overlaps(vectors[0, : last - NOISES], vectors[1], last - NOISES, gram)
        for j in range(last - NOISES):
            a, scale = _owner(work, variances, j, f)
            scale *= 2.0 * snapshots
            for t in range(RESIDUAL + 1):
                place = (NOISES + j, last) if t == RESIDUAL else (t, NOISES + j)
                information[place] = scale * inner(vectors[1, j], vectors[1 + t, a])[0]
            for i in range(j + 1):
                b, other = _owner(work, variances, i, f)
                crossed = _real_product(gram[j, b], gram[i, a]) + _real_product(gram[a, b], gram[i, j])
                information[NOISES + i, NOISES + j] = scale * other * crossed

    for j in range(count, last - NOISES):
        store(work.lanes[0], 0, inner(vectors[0, j], vectors[0, j])[0])
        rates[NOISES + j] = math.sqrt(work.lanes[0, (len(cost) - 1) % DOUBLES] / size)
    total = 0.0
    for f in range(len(cost)):
        total += cost[f]
    return total


@inlined
def _owner(work: Work, variances: Real2, vector: int, f: int) -> tuple[int, Any]:
    """The source that a vector belongs to, and the factor on the change that its parameter makes."""
    count = len(variances) - NOISES
    if vector < count:
        return vector, splat(0.5)
    source = (vector - count) // len(work.axes)
    return source, load(variances[NOISES + source], f)
