"""From the transforms of short segments to one covariance a frequency bin, in single precision."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, kernel
from arrays.jit.lanes import SINGLES, load, splat, store, total
from arrays.jit.structs import Complex3, Indices, Real1, Real2, Single2

Cells = NDArray[np.complex64]

_RELEASE = 0.9  # of the held loudness that is left a segment later
_DEPTH = 0.05  # of a bin's mean loudness; quieter stretches are not raised to the rest


@kernel
def standardise(samples: NDArray[Any], out: NDArray[Any], sizes: Real1) -> None:
    """Channels (M, T) less their means, at a size that single precision holds, for those whose `sizes` are not 0.

    These become the channels' sizes, and 0 for a constant one.
    """
    for m in range(len(samples)):
        if not sizes[m]:
            continue
        channel, target = samples[m], out[m]
        mean, size = 0 * channel[0], 0.0
        for t in range(len(channel)):
            mean += channel[t] - channel[0]
        mean = channel[0] + mean / len(channel)
        for t in range(len(channel)):
            size += abs((channel[t] - mean).real) + abs((channel[t] - mean).imag)
        size /= len(channel)
        sizes[m] = 0.0 if size < 1e-300 else size
        for t in range(len(channel) if sizes[m] else 0):
            target[t] = (channel[t] - mean) * (1 / size)


@inlined
def inner(a: Cells, b: Cells) -> complex:
    """a^H b."""
    real = imag = splat(np.float32(0))
    for t in range(0, len(a), SINGLES):
        (a_real, a_imag), (b_real, b_imag) = load(a, t), load(b, t)
        real += a_real * b_real + a_imag * b_imag
        imag += a_real * b_imag - a_imag * b_real
    return complex(total(real), total(imag))


@kernel
def taper(plain: Cells, bins: Indices, cells: Cells, energy: Single2, moments: Real2) -> None:
    """Apply Hann's window to transforms (N, M, T) that had none, into `cells` (F, M, T) for those `bins`.

    `energy` (F, T) gets each cell's sum over the channels. `moments` (2, F) gets the mean and the variance of the
    frequencies in each bin, in bins from its centre. The window's derivative gives them, and is exact for a tone.
    """
    points, size, length = plain.shape
    for f in range(len(bins)):
        middle, lower, upper = plain[bins[f]], plain[(bins[f] - 1) % points], plain[(bins[f] + 1) % points]
        whole = first = second = nothing = splat(np.float32(0))
        for t in range(0, length, SINGLES):
            loudness = nothing
            for m in range(size):
                (real, imag), below, above = load(middle[m], t), load(lower[m], t), load(upper[m], t)
                real, imag = 2 * real - below[0] - above[0], 2 * imag - below[1] - above[1]
                slope_real, slope_imag = below[0] - above[0], below[1] - above[1]
                store(cells[f, m], t, (real, imag))
                loudness += real * real + imag * imag
                first += real * slope_real + imag * slope_imag
                second += slope_real * slope_real + slope_imag * slope_imag
            store(energy[f], t, loudness)
            whole += loudness
        mean, square = total(first) / (total(whole) + 1e-30), total(second) / (total(whole) + 1e-30)
        moments[0, f], moments[1, f] = mean, max(square - mean**2, 0.0)


@kernel
def compress(energy: Single2, factors: Single2) -> None:
    """`factors` (F, T), from 0, that even out loudness over time: at once on a rise, and slowly on a fall.

    Loudness is the mean of `energy` (F, T) in a bin and its two neighbours, each over its own mean.
    """
    count, length = energy.shape
    for f in range(count):
        whole = 1e-30
        for t in range(length):
            whole += energy[f, t]
        for near in range(max(f - 1, 0), min(f + 2, count)):
            share = length / whole / (min(near + 2, count) - max(near - 1, 0))
            for t in range(0, length, SINGLES):
                store(factors[near], t, load(factors[near], t) + share * load(energy[f], t))
    for f in range(count):
        held = 0.0
        for t in range(length):
            factors[f, t] = held = max(factors[f, t], _RELEASE * held)
        for t in range(length):
            factors[f, t] = np.float32(1) / math.sqrt(factors[f, t] + np.float32(_DEPTH))


@kernel
def add_products(cells: Cells, factors: Single2, rows: Cells, out: Complex3) -> None:
    """Sums of y y^H over `cells` (F, M, T) times `factors` (F, T), transposed, into `out` (M, M, F).

    `rows` (M, T) is work space.
    """
    for f in range(len(cells)):
        for i in range(len(rows)):
            for t in range(0, rows.shape[1], SINGLES):
                (real, imag), factor = load(cells[f, i], t), load(factors[f], t)
                store(rows[i], t, (real * factor, imag * factor))
            for j in range(i + 1):
                out[i, j, f] = inner(rows[i], rows[j])
                out[j, i, f] = out[i, j, f].conjugate()
