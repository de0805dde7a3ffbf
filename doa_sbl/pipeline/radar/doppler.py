"""The windows and the FFTs.

The loops are a frame's slowest axis, which a library's FFT gathers number by number. Here sixteen neighbouring
samples are transformed at once as they lie, and the windows cost no pass of their own. The FFT over the samples
follows on sixteen Doppler bins at once, while the channel is still in the cache.
"""

import functools
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, kernel, routine
from arrays.jit.lanes import SINGLES, load, store
from arrays.jit.structs import zeros
from arrays.jit.tiles import transpose
from arrays.response import times
from doa_sbl.model.recycling import Recycler

_GROUPS = 16  # of sixteen samples, fetched together so that memory is read in long runs
_SPECTRA = Recycler()
_ODD_POWERS = 0xAAAAAAAA  # of two

Singles = NDArray[np.float32]
Cube = NDArray[np.complex64]
Pair = tuple[Any, Any]  # lanes of real parts, and of imaginary parts


def both_ffts(frame: Cube, by_loop: Singles, by_sample: Singles) -> Cube:
    """As `doppler_fft`, and then the FFT over the samples."""
    loops, _, samples = frame.shape
    if (loops * samples).bit_count() > 1 or min(loops, samples) < SINGLES:
        return scipy.fft.fft(doppler_fft(frame, by_loop, by_sample), overwrite_x=True)
    out, frame = _SPECTRA.empty(frame.shape, np.complex64), frame.view()
    frame.flags.writeable = False
    work = zeros(samples // SINGLES, loops + 1, 2 * SINGLES, dtype=np.float32)
    line, rising = zeros(samples, 2 * SINGLES, dtype=np.float32), np.arange(max(loops, samples))
    _transform_both(frame, by_loop, by_sample, *_tables(loops), *_tables(samples), rising, work, line, out)
    return out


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
            _take(rows[n], by_column, by_row[n], first, work[:groups], reverse[n])
        for group in range(groups):
            _butterflies(work[group], len(rows), twiddles)
        for n in range(len(rows)):
            for group in range(groups):
                store(out[n], first + group * SINGLES, _get(work[group], n))


@kernel
def _transform_both(
    frame: Cube,
    by_loop: Singles,
    by_sample: Singles,
    reverse: NDArray[np.intp],
    twiddles: Cube,
    range_reverse: NDArray[np.intp],
    range_twiddles: Cube,
    rising: NDArray[np.intp],
    work: Singles,
    line: Singles,
    out: Cube,
) -> None:
    loops, channels, samples = frame.shape
    for m in range(channels):
        for n in range(loops):
            _take(frame[n, m], by_sample[m], by_loop[n], 0, work, reverse[n])
        for group in range(len(work)):
            _butterflies(work[group], loops, twiddles)
        for first in range(0, loops, SINGLES):
            for group in range(len(work)):
                for part in (0, SINGLES):
                    transpose(work[group], rising[first:], line, range_reverse[group * SINGLES :], part)
            _butterflies(line, samples, range_twiddles)
            for group in range(len(work)):
                for part in (0, SINGLES):
                    transpose(line, rising[group * SINGLES :], work[group], rising[first:], part)
            for n in range(first, first + SINGLES):
                for group in range(len(work)):
                    store(out[n, m], group * SINGLES, _get(work[group], n))


@inlined
def _take(row: Cube, by_column: Singles, scale: float, first: int, work: Singles, place: int) -> None:
    """Put a row's weighted numbers from `first` on at one place of each group."""
    for group in range(len(work)):
        real, imag = load(row, first + group * SINGLES)
        weight = load(by_column, first + group * SINGLES) * scale
        store(work[group, place], 0, real * weight)
        store(work[group, place], SINGLES, imag * weight)


@routine
def _butterflies(rows: Singles, length: int, twiddles: Cube) -> None:
    """Decimated in time, in place, two stages at once. A row holds sixteen real and then imaginary parts."""
    step = 1
    if length & _ODD_POWERS:
        for n in range(0, length, 2):
            _put(rows, n, 1, _get(rows, n), _get(rows, n + 1))
        step = 2
    while step < length:
        stride = length // (4 * step)
        for k in range(step):
            inner, outer, crossed = twiddles[2 * k * stride], twiddles[k * stride], twiddles[(k + step) * stride]
            for n in range(k, length, 4 * step):
                a, b = _get(rows, n), _times(_get(rows, n + step), inner)
                c, d = _get(rows, n + 2 * step), _times(_get(rows, n + 3 * step), inner)
                _put(rows, n, 2 * step, (a[0] + b[0], a[1] + b[1]), _times((c[0] + d[0], c[1] + d[1]), outer))
                _put(rows, n + step, 2 * step, (a[0] - b[0], a[1] - b[1]), _times((c[0] - d[0], c[1] - d[1]), crossed))
        step *= 4


@inlined
def _get(rows: Singles, n: int) -> Pair:
    return load(rows[n], 0), load(rows[n], SINGLES)


@inlined
def _times(values: Pair, factor: complex) -> Pair:
    return times(values, (factor.real, factor.imag))


@inlined
def _put(rows: Singles, n: int, apart: int, even: Pair, odd: Pair) -> None:
    """Their sum in row n, and their difference `apart` from it."""
    store(rows[n], 0, even[0] + odd[0])
    store(rows[n], SINGLES, even[1] + odd[1])
    store(rows[n + apart], 0, even[0] - odd[0])
    store(rows[n + apart], SINGLES, even[1] - odd[1])
