"""The windows and the FFT over the loops.

The loops are a frame's slowest axis, which a library's FFT gathers number by number. Here sixteen neighbouring
samples are transformed at once as they lie, and the windows cost no pass of their own.
"""

import functools

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from arrays.jit.compiled import kernel, routine
from arrays.jit.lanes import SINGLES, load, store
from arrays.jit.structs import zeros

_GROUPS = 16  # of sixteen samples, fetched together so that memory is read in long runs

Singles = NDArray[np.float32]
Cube = NDArray[np.complex64]


def doppler_fft(frame: Cube, by_loop: Singles, by_sample: Singles) -> Cube:
    """The FFT over the loops of a contiguous (loops, channels, samples), times (loops,) and (channels, samples)."""
    loops = len(frame)
    if loops.bit_count() > 1:
        return scipy.fft.fft(frame * (by_loop[:, None, None] * by_sample), axis=0, overwrite_x=True)
    rows = frame.reshape(loops, -1)
    rows.flags.writeable = False  # one type, and so one compilation
    # The spare row keeps the groups from falling on the same cache lines.
    out, work = np.empty_like(rows), zeros(_GROUPS, loops + 1, 2 * SINGLES, dtype=np.float32)
    _transform(rows, by_loop, by_sample.ravel(), *_tables(loops), work, out)
    return out.reshape(frame.shape)


@functools.cache
def _tables(length: int) -> tuple[NDArray[np.intp], Cube]:
    """Each index with its bits reversed, and the twiddle factors."""
    reverse = np.arange(length).reshape((2,) * (length.bit_length() - 1)).T.flatten()
    return reverse, np.exp(-2j * np.pi * np.arange(length // 2) / length).astype(np.complex64)


@kernel
def _transform(
    rows: Cube, by_row: Singles, by_column: Singles, reverse: NDArray[np.intp], twiddles: Cube, work: Singles, out: Cube
) -> None:
    for first in range(0, rows.shape[1], _GROUPS * SINGLES):
        groups = min(_GROUPS, (rows.shape[1] - first + SINGLES - 1) // SINGLES)
        for n in range(len(rows)):
            for group in range(groups):
                real, imag = load(rows[n], first + group * SINGLES)
                weight = load(by_column, first + group * SINGLES) * by_row[n]
                store(work[group, reverse[n]], 0, real * weight)
                store(work[group, reverse[n]], SINGLES, imag * weight)
        for group in range(groups):
            _butterflies(work[group], len(rows), twiddles)
        for n in range(len(rows)):
            for group in range(groups):
                store(out[n], first + group * SINGLES, (load(work[group, n], 0), load(work[group, n], SINGLES)))


@routine
def _butterflies(rows: Singles, length: int, twiddles: Cube) -> None:
    """Radix 2, decimated in time, in place. A row holds sixteen real parts and then their imaginary parts."""
    half = 1
    while half < length:
        for k in range(half):
            twiddle = twiddles[k * (length // (2 * half))]
            for n in range(k, length, 2 * half):
                even, odd = rows[n], rows[n + half]
                real, imag = load(odd, 0), load(odd, SINGLES)
                real, imag = real * twiddle.real - imag * twiddle.imag, real * twiddle.imag + imag * twiddle.real
                even_real, even_imag = load(even, 0), load(even, SINGLES)
                store(even, 0, even_real + real)
                store(even, SINGLES, even_imag + imag)
                store(odd, 0, even_real - real)
                store(odd, SINGLES, even_imag - imag)
        half *= 2
