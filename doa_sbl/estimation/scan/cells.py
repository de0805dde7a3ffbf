"""A frame as one long transform, less what the receiver added.

The transform's points are cells. Their noise is independent, so any run of them is a channel with upright edges, and
its inverse transform is that channel's snapshots. A bin is a fixed number of cells.
"""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

_SPIKE_CELLS, _SPIKE_SHARE = 8, 2048  # a DC offset drifts over so many cells to each side, or this part of the band
_LEAST_TAPER = 8  # samples
_TAPERED = 64  # each end of a frame fades over this part of it, which confines a loud tone to a bin or two
_LEAST_BIN = 16  # cells
_FEW_CHANNELS = 8  # for which dot products are quicker than a matrix product
_IMAGE_RATIO = 3.0  # the least by which a signal is louder than the bin that holds its image
_SIGNIFICANT = 10.0  # times the variance of a fitted share
_LOUDEST_IMAGE = 0.1  # of its signal's power


class Cells:
    """The spectrum of samples (M, T).

    Attributes:
        values: (M, T) in rising frequency, with the carrier at `zero`. White noise keeps its variance.
        bins: (M, B, `width`) a view of all but a few at the band's ends.
    """

    def __init__(self, samples: NDArray[Any]) -> None:
        size, self.length = samples.shape
        self.zero = self.length // 2
        self.spike_reach = min(max(self.length // _SPIKE_SHARE, 1), _SPIKE_CELLS)
        self.width = max(2 ** round(math.log2(math.sqrt(self.length) / 4)), _LEAST_BIN)
        self.values = fft.fft(samples * _window(self.length), norm="ortho", overwrite_x=True)
        count = (self.length - 2) // self.width // 2 * 2
        self.first = self.zero - count // 2 * self.width
        self.bins = self.values[:, self.first : self.first + count * self.width].reshape(size, count, self.width)

    @property
    def spike(self) -> NDArray[np.complex64]:
        """(M, n) a view of the cells at the carrier."""
        return self.values[:, self.zero - self.spike_reach : self.zero + self.spike_reach + 1]

    def remove_spike(self) -> float:
        """Take out the DC offset and its drift. Returns the drift's energy per element."""
        shape = _constant(self.length)
        near = self.values[:, self.zero - len(shape) // 2 :][:, : len(shape)]
        near -= self.values[:, self.zero, None] * shape
        drift = float(energy(self.spike).mean())
        self.spike[:] = 0
        return drift

    def cancel_images(self) -> None:
        """Unequal I and Q paths put a conjugate copy of each signal at minus its frequency.

        Each channel has its own share of it, so it is fitted by channel and bin. A true signal there stays. In a bin
        that is too loud for a fit of its own, the mean of the others' shares serves.
        """
        levels = energy(self.bins)
        power = levels.sum(axis=0)
        is_quiet = power[::-1] > _IMAGE_RATIO * power
        is_loud = ~is_quiet & (power[::-1] > _IMAGE_RATIO * np.quantile(power, 0.2))
        quiet, loud = np.flatnonzero(is_quiet), np.flatnonzero(is_loud)
        copies, own = self._mirrored(quiet), self.bins[:, quiet]
        strengths = np.maximum(energy(copies), 1e-30)
        shares = np.vecdot(copies, own) / strengths
        is_image = np.mean(np.abs(shares) ** 2, axis=0) < _LOUDEST_IMAGE  # a real waveform mirrors itself in full
        self.bins[:, quiet] = own - (shares * is_image)[..., None] * copies
        precisions = is_image * strengths * self.width / (levels[:, quiet] + 1e-9 * strengths + 1e-20)
        total = precisions.sum(axis=1) + 1e-20
        mean = (shares * precisions).sum(axis=1) / total
        if np.mean(np.abs(mean) ** 2 * total) > _SIGNIFICANT:
            self.bins[:, loud] -= mean[:, None, None] * self._mirrored(loud)

    def _mirrored(self, bins: NDArray[np.intp]) -> NDArray[np.complex64]:
        """(M, b, `width`) the conjugates of the cells at minus these bins' frequencies."""
        last = self.first + self.bins.shape[1] * self.width
        return self.values[:, last : self.first : -1].reshape(self.bins.shape)[:, bins].conj()

    def snapshots(self, start: int, stop: int) -> NDArray[np.complex64]:
        """(M, n) in time, of these cells. Each keeps its place modulo n, so an image is still a conjugate."""
        return fft.ifft(np.roll(self.values[:, start:stop], start - self.zero, axis=1), norm="ortho", overwrite_x=True)

    def spectrum_of(self, waveforms: NDArray[Any], start: int) -> NDArray[np.float64]:
        """(K, n) the power in each cell from `start` on, of waveforms (K, n) that were made from `snapshots`."""
        spectra = fft.fft(waveforms, norm="ortho")
        return np.roll(spectra.real**2 + spectra.imag**2, self.zero - start, axis=1).astype(float)


def are_images(waveforms: NDArray[Any]) -> NDArray[np.bool_]:
    """(K,) whether each of the waveforms (K, n) of a channel across the carrier is mostly a louder one's conjugate."""
    energies = energy(waveforms).astype(float)
    is_copy = np.abs(waveforms @ waveforms.T).astype(float) ** 2 > np.outer(energies, energies) / 2
    return np.any(is_copy & (energies[:, None] < _LOUDEST_IMAGE * energies), axis=1)


def energy(values: NDArray[Any]) -> NDArray[Any]:
    """The sum of squares along the last axis."""
    return np.vecdot(values, values).real


def covariances(groups: NDArray[Any]) -> NDArray[Any]:
    """(B, M, M) sums of y y^H over groups of cells (M, B, n)."""
    stacked = groups.swapaxes(0, 1)
    if len(groups) <= _FEW_CHANNELS:
        return np.vecdot(stacked[:, None], stacked[:, :, None])
    return stacked @ stacked.conj().swapaxes(1, 2)


@functools.lru_cache(maxsize=4)
def _window(length: int) -> NDArray[np.complex64]:
    """A taper of mean square 1, times the tone that moves the carrier to the middle of the transform."""
    time = np.arange(length)
    from_end = (np.minimum(time, time[::-1]) + 0.5) / max(length // _TAPERED, _LEAST_TAPER)
    taper = np.sin(np.pi / 2 * np.minimum(from_end, 1)) ** 2
    turns = time * (length // 2) % length / length
    return (taper / np.sqrt(np.mean(taper**2)) * np.exp(2j * np.pi * turns)).astype(np.complex64)


@functools.lru_cache(maxsize=4)
def _constant(length: int) -> NDArray[np.complex64]:
    """The cells around the carrier that a constant fills, with 1 in the middle."""
    shape, reach = fft.fft(_window(length)), min(32 * _TAPERED, (length - 1) // 2)
    return shape[length // 2 - reach : length // 2 + reach + 1] / shape[length // 2]
