"""The model of each bin's covariance, and the evidence for it with its slope and curvature.

    C = v I + d G + sum over k of p_k (a_k a_k^H + b_k b_k^H)

v is the bin's white noise, and d the power of a diffuse field whose coherence is G. The directions are the same in all
bins, and the variances p within each group of neighbouring bins. With R the sample covariance of L snapshots, a bin
costs L (log det C + tr(W R)), where W = C^-1. A change B of C lowers that at the rate L tr(E B), with E = W R W - W,
and Fisher's information between two changes is L tr(W B1 W B2).

A bin holds a spread of frequencies, so a source's response varies within it: b is the slope of a by frequency, times
that spread. It is small, and the slopes and the information leave out how it changes.

Matrices are held transposed, so that a row is a column, and padded with zeros to whole lanes.
"""

import math

import numpy as np

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import DOUBLES, load, splat, store
from arrays.jit.structs import Complex1, Complex2, Complex3, Indices, Real1, Real2, Real3, Struct, zeros
from arrays.response import Manifold, respond_at
from doa_sbl.solvers.algebra import copy, dot, invert, subtract

# A bin's parameters: these two, then the K variances, then each source's free angles.
WHITE, DIFFUSE, NOISES = range(3)


class Bins(Struct):
    """One frame, with each bin scaled to unit power."""

    manifold: Manifold
    spans: Real2  # as `WidebandPlan.spans`
    axes: Indices  # the free angles: 0 for azimuth, 1 for elevation
    live: Indices  # (M,) the working channels
    edges: Indices  # (G + 1,) the first bin of each group, then F
    ratio: Real1  # (F,) frequency over the manifold's, rising
    spread: Real1  # (F,) the standard deviation of that ratio within the bin
    snapshots: Real1  # (F,) L, as independent ones
    floor: Real1  # (F,) the least white noise
    scale: Real1  # (F,) the power that became 1
    covariance: Complex3  # (F, M, padded) R
    diffuse: Complex3  # (F, M, padded) G

    # Work space.
    response: Complex2  # (3, all channels)
    matrices: Complex3  # (3, M, padded)


class Support(Struct):
    """K sources and the noise of each bin, with what `evaluate` found for them."""

    directions: Real2  # (K, 2) radians
    variances: Real2  # (F, 2 + K) v, d and p
    cost: Real1  # (F,)
    misfit: Real1  # (F,) L |W R - I|^2
    inverse: Complex3  # (F, M, padded) W
    excess: Complex3  # (F, M, padded) E
    system: Real3  # (F, P, P + 1) each bin's information on its P parameters, upper triangle, then the slope
    rates: Real1  # (P,) rms phase per radian of each angle, in the highest bin
    vectors: Complex3  # (P, 3, padded) for a change x a^H + a x^H of C: x, W x and E x


def new_support(bins: Bins, directions: Real2, variances: Real2) -> Support:
    count, size, padded = bins.covariance.shape
    parameters = variances.shape[1] + len(directions) * len(bins.axes)
    matrices = zeros(2 * count * size + 3 * parameters, padded, dtype=complex)
    inverse, excess = matrices[: 2 * count * size].reshape(2, count, size, padded)
    return Support(
        directions=np.array(directions),
        variances=np.array(variances),
        cost=np.zeros(count),
        misfit=np.zeros(count),
        inverse=inverse,
        excess=excess,
        system=np.zeros((count, parameters, parameters + 1)),
        rates=np.zeros(parameters),
        vectors=matrices[2 * count * size :].reshape(parameters, 3, padded),
    )


@inlined
def apply(matrix: Complex2, vector: Complex1, out: Complex1) -> None:
    """out = matrix vector."""
    for m in range(0, len(out), DOUBLES):
        real = imag = splat(0.0)
        for j in range(len(matrix)):
            column_real, column_imag = load(matrix[j], m)
            real += column_real * vector[j].real - column_imag * vector[j].imag
            imag += column_real * vector[j].imag + column_imag * vector[j].real
        store(out, m, (real, imag))


@inlined
def gather(bins: Bins, row: int, out: Complex1) -> None:
    """The working channels of one row of `bins.response`."""
    live, response = bins.live, bins.response
    for m in range(len(live)):
        out[m] = response[row, live[m]]


@routine
def place_atoms(bins: Bins, support: Support, f: int) -> None:
    """Put the sources' responses and their derivatives in `support.vectors[:, 0]`."""
    count, axes, vectors = len(support.directions), bins.axes, support.vectors
    for k in range(count):
        respond_at(bins.manifold, bins.ratio[f], support.directions[k, 0], support.directions[k, 1], bins.response)
        gather(bins, 0, vectors[NOISES + k, 0])
        for j in range(len(axes)):
            gather(bins, 1 + axes[j], vectors[NOISES + count + k * len(axes) + j, 0])


@inlined
def _fill_smear(bins: Bins, direction: Real1, spread: float, atom: Complex1, out: Complex1) -> None:
    """b for a plane wave, less a factor of j."""
    size, positions = 2 * math.pi * spread, bins.manifold.positions
    level, z = size * math.cos(direction[1]), size * math.sin(direction[1])
    x, y = level * math.cos(direction[0]), level * math.sin(direction[0])
    for m in range(len(bins.live)):
        channel = bins.live[m]
        out[m] = atom[m] * (x * positions[0, channel] + y * positions[1, channel] + z * positions[2, channel])


@routine
def invert_model(bins: Bins, support: Support, f: int, count: int) -> float:
    """W of bin f with its first `count` sources, whose atoms are in place. Returns log det C."""
    inverse, variances = support.inverse[f], support.variances[f]
    for j in range(len(inverse)):
        copy(bins.diffuse[f, j], inverse[j], variances[DIFFUSE])
    for k in range(count):
        atom, smear, variance = support.vectors[NOISES + k, 0], bins.matrices[2, 0], variances[NOISES + k]
        _fill_smear(bins, support.directions[k], bins.spread[f], atom, smear)
        for j in range(len(inverse)):
            subtract(inverse[j], -variance * atom[j].conjugate(), atom)
            subtract(inverse[j], -variance * smear[j].conjugate(), smear)
    for j in range(len(inverse)):
        inverse[j, j] += variances[WHITE]
    return invert(inverse, len(inverse))


@routine
def evaluate(bins: Bins, support: Support) -> float:
    """Fill `support` for its directions and variances. Returns the cost of all bins."""
    total, parameters = 0.0, len(support.rates)
    for f in range(len(bins.ratio)):
        system = support.system[f]
        place_atoms(bins, support, f)
        log_determinant = invert_model(bins, support, f, len(support.directions))
        support.cost[f] = bins.snapshots[f] * (log_determinant + _score_noise(bins, support, f, system))
        _score_sources(bins, support, f, system)
        total += support.cost[f]
    for i in range(parameters):
        support.rates[i] = np.sqrt(dot(support.vectors[i, 0], support.vectors[i, 0]).real / len(bins.live))
    return total


@routine
def _multiply(left: Complex2, right: Complex2, out: Complex2) -> None:
    for j in range(len(right)):
        apply(left, right[j], out[j])


@inlined
def _score_noise(bins: Bins, support: Support, f: int, system: Real2) -> float:
    """E, the misfit, and the noises' part of `system`. Returns tr(W R)."""
    inverse, excess, diffuse, snapshots = support.inverse[f], support.excess[f], bins.diffuse[f], bins.snapshots[f]
    product, spread = bins.matrices[0], bins.matrices[1]
    _multiply(inverse, bins.covariance[f], product)
    _multiply(product, inverse, excess)
    fitted = square = 0.0
    for j in range(len(inverse)):
        fitted += product[j, j].real
        square += dot(bins.covariance[f, j], excess[j]).real
        subtract(excess[j], 1.0 + 0j, inverse[j])
    support.misfit[f] = snapshots * (square - 2 * fitted + len(inverse))

    _multiply(inverse, diffuse, product)
    _multiply(product, inverse, spread)
    white = crossed = spread_only = white_slope = diffuse_slope = 0.0
    for j in range(len(inverse)):
        white += dot(inverse[j], inverse[j]).real
        crossed += spread[j, j].real
        spread_only += dot(spread[j], diffuse[j]).real
        white_slope += excess[j, j].real
        diffuse_slope += dot(excess[j], diffuse[j]).real
    system[WHITE, WHITE], system[WHITE, DIFFUSE] = snapshots * white, snapshots * crossed
    system[DIFFUSE, DIFFUSE] = snapshots * spread_only
    system[WHITE, -1], system[DIFFUSE, -1] = snapshots * white_slope, snapshots * diffuse_slope
    return fitted


@inlined
def _score_sources(bins: Bins, support: Support, f: int, system: Real2) -> None:
    """The rest of `system`. Each parameter changes C by x a^H + a x^H: x is a / 2 for a variance, p a' for an angle."""
    vectors, variances, count = support.vectors, support.variances[f], len(support.directions)
    spread = bins.matrices[2, 0]
    for j in range(NOISES, len(system)):
        apply(support.inverse[f], vectors[j, 0], vectors[j, 1])
        own, size = _owner(bins, variances, count, j)
        if own == j:
            apply(support.excess[f], vectors[j, 0], vectors[j, 2])
        x, wx, wa = vectors[j, 0], vectors[j, 1], vectors[own, 1]
        scale = 2 * bins.snapshots[f] * size
        apply(bins.diffuse[f], wa, spread)
        system[WHITE, j], system[DIFFUSE, j] = scale * dot(wx, wa).real, scale * dot(wx, spread).real
        system[j, -1] = scale * dot(x, vectors[own, 2]).real
        for i in range(NOISES, j + 1):
            other, other_size = _owner(bins, variances, count, i)
            y, b = vectors[i, 0], vectors[other, 0]
            system[i, j] = scale * other_size * (dot(b, wx) * dot(wa, y) + dot(b, wa) * dot(wx, y)).real


@inlined
def _owner(bins: Bins, variances: Real1, count: int, parameter: int) -> tuple[int, float]:
    """The parameter that is the variance of this one's source, and the factor from this one's vector to its x."""
    if parameter < NOISES + count:
        return parameter, 0.5
    own = NOISES + (parameter - NOISES - count) // len(bins.axes)
    return own, variances[own]
