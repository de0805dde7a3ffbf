"""What each source of a support emits: its waveform, its likeness to the others', and its power."""

from arrays.jit.compiled import kernel, routine
from arrays.jit.lanes import DOUBLES, load, splat, store
from arrays.jit.structs import Complex2, Complex3, Real1, Real2
from doa_sbl.estimation.wideband.kernels.model import NOISES, Bins, Support, apply, invert_model, place_atoms
from doa_sbl.solvers.algebra import dot, energy, invert
from doa_sbl.solvers.posterior import Posterior
from doa_sbl.solvers.rules import DORMANT, sweep

_MAX_SWEEPS = 50


@kernel
def separate(
    bins: Bins, support: Support, cells: Complex3, gains: Real1, factors: Real2, signals: Complex3, overlap: Complex3
) -> None:
    """Each source's signal at the least variance and unit gain, a^H W y / s, into `signals` (F, K, T).

    y is `cells` (F, all channels, T) times `gains` (M,) and `factors` (F, T). `overlap` (F, K, K) gets the covariance
    that the model expects of the signals, for i >= j.
    """
    vectors, live = support.vectors[NOISES:], bins.live
    for f in range(len(cells)):
        place_atoms(bins, support, f)
        for i in range(len(support.directions)):
            apply(support.inverse[f], vectors[i, 0], vectors[i, 1])
            weights, s = vectors[i, 1], dot(vectors[i, 0], vectors[i, 1]).real
            for m in range(len(live)):
                weights[m] /= s
            for j in range(i + 1):
                overlap[f, i, j] = dot(vectors[i, 0], vectors[j, 1]) / s
            for t in range(0, cells.shape[2], DOUBLES):
                real = imag = splat(0.0)
                for m in range(len(live)):
                    (y_real, y_imag), weight = load(cells[f, live[m]], t), weights[m] * gains[m]
                    real += y_real * weight.real + y_imag * weight.imag
                    imag += y_imag * weight.real - y_real * weight.imag
                store(signals[f, i], t, (real * load(factors[f], t), imag * load(factors[f], t)))


@kernel
def correlate(signals: Complex3, late: int, early: int, out: Complex2) -> None:
    """Sums over t of x_late(t) conj(x_early(t - lag)) for `signals` (F, K, T), into `out` (lags, F)."""
    length = signals.shape[2]
    for f in range(len(signals)):
        for lag in range(len(out)):
            out[lag, f] = dot(signals[f, early, : length - lag], signals[f, late, lag:])


@kernel
def add_powers(rule: int, bins: Bins, support: Support, columns: Complex3, posterior: Posterior, out: Real2) -> None:
    """Bring each bin's own variances to a stationary point of `rule`, with its noise whitened.

    `columns` (F, M, padded) hold Y with Y Y^H = R. Adds the sources' powers and variances to `out` (K, 2). The
    matrices W of `support` are lost.
    """
    count = len(support.directions)
    posterior.count, posterior.snapshots = count, 1.0
    for f in range(len(columns)):
        _whitened_posterior(bins, support, f, columns, posterior)
        for _ in range(_MAX_SWEEPS):
            if sweep(rule, posterior) < 1e-3:
                break
        for k in range(count):
            ridge, t = posterior.ridge[k], posterior.inverse[k, k].real
            out[k, 0] += bins.scale[f] * (energy(posterior.mean[k]) + t)
            out[k, 1] += 0.0 if 1 - ridge * t < 2 * DORMANT else bins.scale[f] / ridge


@routine
def _whitened_posterior(bins: Bins, support: Support, f: int, columns: Complex3, posterior: Posterior) -> None:
    vectors, inverse, overlap, count = support.vectors[NOISES:], posterior.inverse, posterior.coupling, posterior.count
    place_atoms(bins, support, f)
    invert_model(bins, support, f, 0)
    for i in range(count):
        apply(support.inverse[f], vectors[i, 0], vectors[i, 1])
        for k in range(count):
            inverse[k, i] = dot(vectors[k, 0], vectors[i, 1])
        posterior.ridge[i] = 1 / max(support.variances[f, NOISES + i], 1e-4)
        inverse[i, i] += posterior.ridge[i]
    invert(inverse, count)
    for r in range(posterior.columns):
        posterior.weight[r] = 1.0
        for k in range(count):
            overlap[k] = dot(columns[f, r], vectors[k, 1])
        for i in range(count):
            posterior.mean[i, r] = dot(overlap, inverse[i])
