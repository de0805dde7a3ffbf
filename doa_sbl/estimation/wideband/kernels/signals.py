"""What each source of a fit emits: its waveform, its likeness to the others', and its power."""

import numpy as np

from arrays.jit.compiled import kernel
from arrays.jit.lanes import SINGLES, load, splat, store
from arrays.jit.structs import Complex2, Complex3, Real1, Real2, Single2, Single3
from doa_sbl.estimation.wideband.kernels.covariances import Cells, inner
from doa_sbl.solvers.algebra import dot, energy, invert, power
from doa_sbl.solvers.posterior import Posterior
from doa_sbl.solvers.rules import DORMANT, sweep

_MAX_SWEEPS = 50
_NEXT = 1 / 6  # the overlap of a window with the next


@kernel
def separate(
    cells: Cells,
    factors: Single2,
    weights: Complex3,
    gram: Complex3,
    variances: Real2,
    heard: Real2,
    signals: Cells,
    powers: Single3,
) -> None:
    """Each source's signal (K, F, T) at the least variance and unit gain, from `cells` (F, M, T) times `factors`.

    `weights` (K, M, F) are W a, and `gram` (K, K, F) is A^H W A. `heard` (K, F) gets the weights that make a mean of a
    source's powers over its `variances`, by how much each bin says of it. That mean is added to `powers` (2, K, T):
    first with the factors, then without.
    """
    for k in range(len(signals)):
        whole = 1e-300
        for f in range(len(cells)):
            whole += (variances[k, f] * gram[k, k, f].real) ** 2
        for f in range(len(cells)):
            gain, heard[k, f] = 1 / (gram[k, k, f].real + 1e-30), variances[k, f] * gram[k, k, f].real ** 2 / whole
            for t in range(0, cells.shape[2], SINGLES):
                real = imag = splat(np.float32(0))
                for m in range(cells.shape[1]):
                    (y_real, y_imag), weight = load(cells[f, m], t), weights[k, m, f]
                    real += y_real * weight.real + y_imag * weight.imag
                    imag += y_imag * weight.real - y_real * weight.imag
                real, imag, factor = real * gain, imag * gain, load(factors[f], t)
                square = (real * real + imag * imag) * heard[k, f]
                store(signals[k, f], t, (real * factor, imag * factor))
                store(powers[0, k], t, load(powers[0, k], t) + square * factor * factor)
                store(powers[1, k], t, load(powers[1, k], t) + square)


@kernel
def correlate(
    signals: Cells,
    late: int,
    early: int,
    gram: Complex3,
    variances: Real2,
    heard: Real2,
    snapshots: Real1,
    out: Complex2,
) -> tuple[float, float, float, float]:
    """The cross spectra `out` (lags, F) of two separated signals, less what their beams leak, by each bin's worth.

    Returns the part of `late` that is an undelayed copy of `early`, the part that a copy with a gain of 1 would be,
    and the sum and the sum of squares of such a copy's cross spectrum.
    """
    length, instant, unit, perfect, perfect_square = signals.shape[2], 0.0, 0.0, 0.0, 0.0
    for f in range(signals.shape[1]):
        copy, original = signals[late, f], signals[early, f]
        precision = gram[late, late, f].real * gram[early, early, f].real + 1e-300
        weight, leak = variances[early, f] * precision, gram[late, early, f] * (1 / precision)
        for lag in range(len(out)):
            product = inner(original[: length - lag], copy[lag:]) - leak * (0.0 if lag > 1 else _NEXT if lag else 1.0)
            out[lag, f] = product * (weight * length / (length - lag))
            if lag == 0:
                shared = power(product) / (inner(original, original).real + 1e-300)
                instant += heard[late, f] * (shared - inner(copy, copy).real / snapshots[f])
        unit += heard[late, f] * variances[early, f]
        perfect += weight * variances[early, f]
        perfect_square += (weight * variances[early, f]) ** 2
    return instant, unit, perfect, perfect_square


@kernel
def add_powers(
    rule: int,
    atoms: Complex3,
    whitened: Complex3,
    columns: Complex3,
    variances: Real2,
    scale: Real1,
    posterior: Posterior,
    out: Real2,
) -> None:
    """Bring each bin's own `variances` (K, F) to a stationary point of `rule`.

    `whitened` (K, M, F) are the `atoms` times the inverse of the noise, and `columns` (F, M, M) the conjugate of a Y
    with Y Y^H = R. Adds the sources' powers and variances, times `scale` (F,), to `out` (K, 2).
    """
    inverse, matched, count, size = posterior.inverse, posterior.coupling[: len(out)], len(out), atoms.shape[1]
    posterior.count, posterior.snapshots = count, 1.0
    for f in range(len(columns)):
        for i in range(count):
            posterior.ridge[i] = 1 / max(variances[i, f], 1e-4)
            for k in range(count):
                inverse[i, k] = posterior.ridge[i] if i == k else 0.0
                for m in range(size):
                    inverse[i, k] += atoms[i, m, f].conjugate() * whitened[k, m, f]
        invert(inverse, count)
        for r in range(size):
            posterior.weight[r] = 1.0
            for k in range(count):
                matched[k] = 0.0
                for m in range(size):
                    matched[k] += columns[f, m, r] * whitened[k, m, f]
            for i in range(count):
                posterior.mean[i, r] = dot(matched, inverse[i, :count])
        for _ in range(_MAX_SWEEPS):
            if sweep(rule, posterior) < 1e-3:
                break
        for k in range(count):
            ridge, t = posterior.ridge[k], inverse[k, k].real
            out[k, 0] += scale[f] * (energy(posterior.mean[k]) + t)
            out[k, 1] += 0.0 if 1 - ridge * t < 2 * DORMANT else scale[f] / ridge
