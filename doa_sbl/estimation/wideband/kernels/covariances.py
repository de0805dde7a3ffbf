"""From the transforms of short segments to one covariance a frequency bin."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import kernel
from arrays.jit.lanes import DOUBLES, load, store
from arrays.jit.structs import Complex2, Complex3, Indices, Real2
from doa_sbl.solvers.algebra import dot, power


@kernel
def standardise(channel: NDArray[Any], out: NDArray[Any]) -> float:
    """A channel (T,) less its mean, at a size that single precision holds. Returns its size, 0 if it is constant."""
    mean, size = 0 * channel[0], 0.0
    for t in range(len(channel)):
        mean += channel[t] - channel[0]
    mean = channel[0] + mean / len(channel)
    for t in range(len(channel)):
        size += abs((channel[t] - mean).real) + abs((channel[t] - mean).imag)
    size /= len(channel)
    if size < 1e-300:
        return 0.0
    for t in range(len(channel)):
        out[t] = (channel[t] - mean) * (1 / size)
    return size


@kernel
def taper(plain: NDArray[np.complex64], bins: Indices, cells: Complex3, energy: Real2, moments: Real2) -> None:
    """Apply Hann's window to transforms (M, T, N) that had none, into `cells` (F, M, T) for those `bins`.

    `energy` (F, T) gets each cell's sum over the channels. `moments` (2, F) gets the mean and the variance of the
    frequencies in each bin, in bins from its centre. The window's derivative gives them, and is exact for a tone.
    """
    size, length, points = plain.shape
    for f in range(len(bins)):
        k = bins[f]
        lower, upper = (k - 1) % points, (k + 1) % points
        first = second = 0.0
        for m in range(size):
            for t in range(length):
                below, above = np.complex128(plain[m, t, lower]), np.complex128(plain[m, t, upper])
                value = 2.0 * np.complex128(plain[m, t, k]) - below - above
                cells[f, m, t] = value
                energy[f, t] += power(value)
                first += (value.conjugate() * (below - above)).real
                second += power(below - above)
        total = energy[f].sum() + 1e-300
        moments[0, f], moments[1, f] = first / total, max(second / total - (first / total) ** 2, 0.0)


@kernel
def level(energy: Real2, reach: int, release: float, depth: float, weights: Real2) -> None:
    """Weights (F, T) that even out loudness over time, as a compressor does: at once on a rise, slowly on a fall.

    Loudness is the mean of `energy` (F, T) within `reach` bins, each over its own mean. Below `depth` it is left alone.
    """
    count, length = energy.shape
    for f in range(count):
        scale = length / (energy[f].sum() + 1e-300)
        for near in range(max(f - reach, 0), min(f + reach + 1, count)):
            share = scale / (min(near + reach + 1, count) - max(near - reach, 0))
            for t in range(length):
                weights[near, t] += share * energy[f, t]
    for f in range(count):
        held = 0.0
        for t in range(length):
            held = max(weights[f, t], release * held)
            weights[f, t] = 1 / math.sqrt(held + depth)


@kernel
def add_products(cells: Complex3, factors: Real2, rows: Complex2, out: Complex3) -> None:
    """Sums of y y^H over `cells` (F, M, T) times `factors` (F, T), transposed, into `out` (F, M, M).

    `rows` (M, T) is work space.
    """
    for f in range(len(cells)):
        for i in range(len(rows)):
            for t in range(0, rows.shape[1], DOUBLES):
                (real, imag), factor = load(cells[f, i], t), load(factors[f], t)
                store(rows[i], t, (real * factor, imag * factor))
            for j in range(i + 1):
                out[f, i, j] = dot(rows[i], rows[j])
                out[f, j, i] = out[f, i, j].conjugate()
