"""The range-Doppler spectrum of one frame."""

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, kernel
from arrays.kinds import Reals
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.taper import MIN_TAPERED, window
from doa_sbl.pipeline.radar.decoding import decode
from doa_sbl.pipeline.radar.doppler import Cube, both_ffts, doppler_fft

_PROBES = 1024  # cells on which the channels' noise is compared
_GUARD_BINS = 16  # kept beyond each end of the wanted ranges; an echo leaks less than -80 dB that far

Indices = NDArray[np.intp]


def signed(bins: Any, length: int) -> Any:
    """Doppler bins brought into [-length / 2, length / 2)."""
    return (bins + length / 2) % length - length / 2


class RangeDoppler:
    """A frame after both FFTs.

    Attributes:
        chirp: the frame's, or where far ranges are cut off, one with as many samples as there are range bins left.
        range_bins: how many of the bins, from 0, are ranges that were asked for.
        cells: (Doppler bins, channels, range bins), in the FFT's order.
        power: (Doppler bins, range bins), the mean over the channels, each times its weight squared.
        top: the greatest of `power`; not finite if the frame is not.
    """

    def __init__(
        self,
        frame: NDArray[Any],
        chirp: Chirp,
        remove_clutter: bool = False,
        weights: Reals | None = None,
        max_range: float | None = None,
    ) -> None:
        """`frame` is (loops, channels, samples), and `weights` (channels,) make the channels' noise equal."""
        self.chirp, self.is_notched = chirp, remove_clutter
        self.weights = np.ones(chirp.channels) if weights is None else weights
        self.range_bins = chirp.range_bins
        if max_range is not None and max_range < chirp.max_range:
            self.range_bins = min(math.ceil((max_range + chirp.range_bias) / chirp.range_step) + 1, chirp.range_bins)
            self.chirp = _shortened(chirp, self.range_bins + 2 * _GUARD_BINS)
        with np.errstate(over="ignore", invalid="ignore"):  # such a frame shows in `power`, and is marked as failed
            self.cells = _transform(np.ascontiguousarray(frame, np.complex64), self.chirp.samples)
            self.cells[:, self.weights == 0] = 0  # whatever they hold
            if remove_clutter:
                self._remove_clutter()
        self.power = np.zeros((chirp.loops, self.chirp.samples))
        _add_power(self.cells.view(np.float32), self.weights**2 / np.count_nonzero(self.weights), self.power)
        self.top = float(self.power.max())

    def _remove_clutter(self) -> None:
        """Subtract the weighted mean over the loops. The window spreads it over bin 0 and its two neighbours."""
        if self.chirp.loops >= MIN_TAPERED:
            self.cells[[1, -1]] += self.cells[0] / 2
        self.cells[0] = 0

    @functools.cached_property
    def channel_levels(self) -> Reals:
        """(channels,) the median power of each weighted channel, which is a measure of its noise."""
        shares = np.empty((self.chirp.channels, _PROBES), np.float32)
        _probe(self.cells, self.weights**2 / (self.top or 1.0), shares)
        shares.partition(_PROBES // 2, axis=1)
        return shares[:, _PROBES // 2].astype(float) * self.top

    def snapshots(self, doppler: NDArray[np.intp], ranges: NDArray[np.intp], bins: Reals) -> NDArray[np.complex128]:
        """(C, M) the cells at these indices in the array's order and the project's phase sign, with no gains.

        `bins` (C,) is each target's Doppler shift in bins, signed and unwrapped. It gives the phase that the target's
        motion adds from one chirp of a loop to the next.
        """
        return decode(self.cells[doppler, :, ranges], bins, self.chirp)

    def offsets(self, doppler: NDArray[np.intp], ranges: NDArray[np.intp]) -> tuple[Reals, Reals]:
        """How far the true peak lies from each of these cells, in Doppler bins and in range bins."""
        tops = np.empty((2, len(doppler)))
        _find_tops(self.power, doppler, ranges, tops)
        across, along = map(_peak_offset, tops, self.power.shape)
        return across * self.shows_offset(doppler), along

    def shows_offset(self, doppler: Indices) -> NDArray[np.bool_]:
        """Whether these Doppler bins' neighbours tell where a peak lies. One in the clutter's notch says nothing."""
        loops = self.chirp.loops
        return ((np.minimum(doppler, loops - doppler) > 1) | (not self.is_notched)) & (loops >= MIN_TAPERED)


@functools.lru_cache(maxsize=8)
def _shortened(chirp: Chirp, samples: int) -> Chirp:
    """The same sweep in fewer samples, which keeps the size of a range bin."""
    if samples >= chirp.samples:
        return chirp
    return replace(chirp, samples=samples, sample_rate=chirp.sample_rate * samples / chirp.samples, half_band=False)


@kernel
def _probe(cells: Cube, scales: Reals, shares: NDArray[np.float32]) -> None:
    """The scaled power of cells from all over the map. They come in fours, which memory gives as fast as one."""
    loops, channels, samples = cells.shape
    for first in range(0, _PROBES, 4):
        for k in range(4):
            d, r = divmod(first * (loops * samples - 7) // (_PROBES - 4) + 2 * k, samples)
            for m in range(channels):
                value = np.complex128(cells[d, m, r])
                shares[m, first + k] = scales[m] * (value.real * value.real + value.imag * value.imag)


def _transform(frame: Cube, kept: int) -> Cube:
    """Both windows and FFTs. Of the range bins `kept` stay: the nearest, and last those that wrap round to bin 0."""
    by_loop, by_sample = _tapers(*frame.shape)
    if kept == frame.shape[2]:
        return both_ffts(frame, by_loop, by_sample)
    profiles = scipy.fft.fft(frame * by_sample[0], overwrite_x=True)
    near = np.concatenate([profiles[..., : kept - _GUARD_BINS], profiles[..., -_GUARD_BINS:]], axis=2)
    return doppler_fft(near, by_loop, np.ones(near.shape[1:], np.float32))


def _peak_offset(tops: Reals, length: int) -> Reals:
    """Where tones lie from their bins, given the tops of their parabolas."""
    return np.interp(tops, *_parabola_tops(length)) if length >= MIN_TAPERED else np.zeros(len(tops))


@functools.lru_cache(maxsize=8)
def _parabola_tops(length: int) -> tuple[Reals, Reals]:
    """The parabola's tops for tones across a bin, and their true offsets. Its bias would show as a phase error."""
    offsets = np.linspace(-0.5, 0.5, 41)
    phases = np.multiply.outer(offsets - np.array([[-1], [0], [1]]), 2 * np.pi * np.arange(length) / length)
    return np.array([_parabola_top(*power) for power in np.abs(np.exp(1j * phases) @ window(length)).T ** 2]), offsets


@inlined
def _parabola_top(below: float, peak: float, above: float) -> float:
    """The top of a parabola through the log power of a bin and its neighbours. It holds for wide peaks too."""
    below, peak, above = math.log(below + 1e-300), math.log(peak + 1e-300), math.log(above + 1e-300)
    return min(max((above - below) / max(4 * peak - 2 * below - 2 * above, 1e-9), -0.5), 0.5)


@kernel
def _find_tops(power: Reals, doppler: Indices, ranges: Indices, tops: Reals) -> None:
    loops, samples = power.shape
    for c in range(len(doppler)):
        d, r = doppler[c], ranges[c]
        tops[0, c] = _parabola_top(power[d - 1, r], power[d, r], power[(d + 1) % loops, r])
        tops[1, c] = _parabola_top(power[d, r - 1], power[d, r], power[d, (r + 1) % samples])


@functools.lru_cache(maxsize=4)
def _tapers(loops: int, channels: int, samples: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    return window(loops).astype(np.float32), np.tile(window(samples), (channels, 1)).astype(np.float32)


@kernel
def _add_power(parts: NDArray[np.float32], weights: Reals, power: Reals) -> None:
    for d in range(len(power)):
        total = power[d]
        for m in range(len(weights)):
            row, weight = parts[d, m], weights[m]
            for r in range(len(total)):
                real, imag = np.float64(row[2 * r]), np.float64(row[2 * r + 1])
                total[r] += weight * (real * real + imag * imag)
