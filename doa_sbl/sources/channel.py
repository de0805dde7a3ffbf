"""Picks one signal's channel out of a receiver's band."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.model.errors import CaptureError

ROLL_OFF = 0.25  # each edge of the channel falls over this share of its width
_MARGIN = 32  # output samples at each end of a transform that the filter's response spoils
_LEAST_TRANSFORM = 1 << 14  # input samples, so that Python's share of the time is small
_MAX_TRANSFORM_VALUES = 1 << 25
_GROUP_VALUES = 1 << 18  # of the channels that are transformed together
_LEAST_PHASES = 16  # below it, splitting a transform costs more than it saves
_SPECTRUM_BINS = 1024
SPECTRUM_SAMPLES = 16 * _SPECTRUM_BINS


class Channel:
    """A filter that shifts a channel to 0 Hz and lowers the sample rate to its width, by overlapping transforms.

    The squared response and its aliases add up to 1, so white noise stays white, as the false-alarm rate needs. A
    signal in the channel keeps its amplitude. Transform `i` takes input samples `i * stride` to `i * stride + size` and
    gives output samples `i * hop` to `(i + 1) * hop`; nothing else is carried from one to the next.
    """

    def __init__(self, sample_rate: float, offset: float, bandwidth: float, elements: int) -> None:
        from scipy import fft

        if abs(offset) > sample_rate / 2:
            raise CaptureError(
                f"The channel at {offset:g} Hz lies outside the capture, which spans ±{sample_rate / 2:g} Hz. "
                "Give --channel-offset from the carrier, not as a radio frequency."
            )
        least = sample_rate * 16 * _MARGIN * elements / _MAX_TRANSFORM_VALUES
        if bandwidth < least:
            raise CaptureError(f"The channel is too narrow for this sample rate. Widen it to {math.ceil(least)} Hz.")
        self._margin = int(_MARGIN * sample_rate / bandwidth)  # the same margin, in input samples
        while fft.next_fast_len(self._margin) != self._margin:
            self._margin -= 1
        margins = 1 << max(4, math.ceil(math.log2(_LEAST_TRANSFORM / self._margin)))
        self.size, self._bins = margins * self._margin, margins * _MARGIN
        self.stride, self.hop = self.size - 2 * self._margin, self._bins - 2 * _MARGIN
        self.rate = sample_rate * _MARGIN / self._margin
        self.delay_s = self._margin / sample_rate  # from the first input sample to the first output sample
        self._centre = round(offset / sample_rate * self.size)
        reach = int(self._bins * (1 + ROLL_OFF) / 2)
        bins = np.arange(-reach, reach)
        # Few bins of a long transform are kept, so it is split into short ones over every `phases`-th sample, which
        # stay in the cache and run in vector lanes. The weights join them, for the kept bins only.
        phases = max(count for count in range(1, self.size // (4 * self._bins) + 2) if self.size % count == 0)
        phases = phases if phases >= _LEAST_PHASES else 1
        self._taken = (self._centre + bins) % (self.size // phases)
        delays = np.exp(-2j * np.pi * (np.outer(self._centre + bins, np.arange(phases)) % self.size) / self.size)
        self._weights = (_response(bins / self._bins)[:, None] * delays * self._bins / self.size).astype(np.complex64)

    @staticmethod
    def narrows(sample_rate: float, bandwidth: float) -> bool:
        """Whether the band has room for such a channel and its edges."""
        return bandwidth * (1 + ROLL_OFF) <= sample_rate

    def count(self, samples: int) -> int:
        """The output samples that this many input samples give."""
        return max(samples * _MARGIN // self._margin - 2 * _MARGIN, 0)

    def apply(self, samples: NDArray[Any], index: int, offsets: NDArray[Any] | None) -> NDArray[np.complex64]:
        """Transform `index`: (M, size), less any DC `offsets` (M,), to (M, hop). A capture's last may be shorter."""
        from scipy import fft

        count, (bins, phases) = samples.shape[1], self._weights.shape
        kept = np.empty((len(samples), bins), np.complex64)
        step = max(_GROUP_VALUES // self.size, 1)
        work = np.empty((min(step, len(samples)), self.size), np.complex64)
        for first in range(0, len(samples), step):
            values = work[: len(samples) - first]
            values[:, :count], values[:, count:] = samples[first : first + step], 0
            if offsets is not None:
                values[:, :count] -= offsets[first : first + step, None]
            spectra = fft.fft(values.reshape(len(values), -1, phases), axis=1, overwrite_x=True)
            terms = spectra.take(self._taken, axis=1)
            terms *= self._weights
            kept[first : first + step] = terms.sum(axis=2) if phases > 1 else terms[..., 0]
        turns = self._centre * (index * self.stride) % self.size / self.size  # keeps the phase continuous
        kept *= np.complex64(np.exp(-2j * np.pi * turns))
        reach = bins // 2
        folded = np.zeros((len(kept), self._bins), np.complex64)
        folded[:, :reach] = kept[:, reach:]
        folded[:, -reach:] += kept[:, :reach]
        return fft.ifft(folded, overwrite_x=True)[:, _MARGIN : _MARGIN + self.count(count)]


def tapered_mean(samples: NDArray[Any]) -> NDArray[Any]:
    """The mean (M,) of samples (M, n), with little of any strong signal off the carrier in it."""
    return samples @ _taper(samples.shape[1])


def band_power(samples: NDArray[Any], sample_rate: float) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
    """Rising offsets from the carrier in Hz, and the power at each, from the end of samples (M, n)."""
    bins = min(_SPECTRUM_BINS, samples.shape[1])
    if bins < 16:
        return None
    count = min(samples.shape[1], SPECTRUM_SAMPLES) // bins * bins
    pieces = samples[:, -count:].reshape(-1, bins)
    pieces = pieces[np.isfinite(pieces).all(axis=1)]
    if not len(pieces):
        return None
    power = np.mean(np.abs(np.fft.fft(pieces * _taper(bins).astype(complex))) ** 2, axis=0)
    return np.fft.fftshift(np.fft.fftfreq(bins, 1 / sample_rate)), np.fft.fftshift(power)


def _response(frequency: NDArray[np.float64]) -> NDArray[np.float64]:
    """The gain at frequencies in channel widths. Its edges are smooth, so that the response in time is short."""
    from scipy.special import betainc

    across = np.clip((np.abs(frequency) - 0.5) / ROLL_OFF + 0.5, 0, 1)
    return np.cos(np.pi / 2 * betainc(4, 4, across))


@functools.lru_cache(maxsize=4)
def _taper(count: int) -> NDArray[np.complex64]:
    """Weights that add up to 1. A plain mean would carry strong signals from outside the channel into it."""
    weights = np.sin(np.pi * (np.arange(count) + 0.5) / count) ** 4
    return (weights / weights.sum()).astype(np.complex64)
