"""Tells from a capture's samples which way of reading them is right.

Read rightly, a target is one tone in every receiver. Read in another order it falls apart into images, and read from
the wrong word on it has a jump in each chirp, which smears it over the ranges. Every reading holds the same words, so
the right one is that whose spectrum is the most compact. Noise looks the same in all, and so speaks for none.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.files.radar.config import Adc
from doa_sbl.files.radar.words import GROUP, Words, chirp_words, to_counts, word_places
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.taper import window

_MOST_LOOPS, _MOST_WORDS = 64, 1 << 20  # that a probe reads
_ROWS = 3  # of the Doppler spectrum that are examined: the strongest
_SIDELOBES = {1.0: 1e-7, 0.5: 1e-5}  # by taper: below this share of the strongest cell lie only the window's own
_BURST = 9.0  # median changes from loop to loop; six standard deviations of noise
_ABOVE_NOISE = 3.0  # the floor, from which a cell counts as filled
_PEAK = 5.0  # times the floor, which some cell must have for a probe to hold more than noise
_FEW_LOOPS_DOUBT = 3.0  # with too few loops for a row of noise alone, the floor is a guess
_LEAST_SEEN = 0.75  # of another reading's noise; one that sees less wins only by hiding it under the window


class Reading(NamedTuple):
    """A way to read a capture: its format, and the byte at which a frame starts."""

    adc: Adc
    start: int = 0


class _Spectrum(NamedTuple):
    power: Reals  # (rows, ranges), the mean over the channels
    beams: Reals  # (rows, RX, ranges), along the principal axes of the receivers
    noise: float  # the mean power of a cell without a target


class Probe:
    """Some loops of a capture from byte `offset` on, filtered in Doppler so that faint targets count too.

    Filtering over loops does not depend on the order of the words within one, so it is done once for all readings.
    """

    def __init__(self, words: Words, offset: int, chirp: Chirp, adc: Adc) -> None:
        self._chirp, self._offset = chirp, offset
        self._length = length = chirp_words(chirp, adc) * chirp.loop_chirps
        loops = min(chirp.loops, _MOST_LOOPS, max(_MOST_WORDS // length, 2), (words.size - offset) // (2 * length))
        values = to_counts(words.read(offset, loops * length).astype(np.float32), adc).reshape(loops, length)
        is_sample = np.isin(np.arange(length) % GROUP, adc.kept)
        values = _without_bursts(values * is_sample, is_sample)
        # A reading that starts late runs on into the next loop.
        early, late = (values[:-1], values[1:]) if loops > 1 else (values, values)
        filters = scipy.fft.rfft(np.diag(window(len(early)).astype(np.float32)), axis=0)
        order = np.argsort(-np.square(np.stack([filters.real, filters.imag]) @ early).sum(axis=(0, 2)))
        quiet = order[min(max(len(order) // 2, _ROWS), len(order) - 1)]  # this row stands for the noise, and comes last
        chosen = filters[[*order[:_ROWS], quiet]]
        self._rows = np.hstack([chosen.real @ part + 1j * (chosen.imag @ part) for part in (early, late)])
        self._has_quiet_row = len(order) > _ROWS
        self.is_mostly_still = bool(order[0] == 0)
        self._spectra: dict[tuple[Reading, float], _Spectrum] = {}

    def evidence(self, reading: Reading, other: Reading) -> float:
        """By how many standard deviations of chance `reading` explains the samples better than `other`."""
        # Images need low sidelobes to show, but a jump near a chirp's end needs a window that reaches there.
        taper = 0.5 if reading.adc == other.adc else 1.0
        ours, theirs = self._spectrum(reading, taper), self._spectrum(other, taper)
        peak = max(ours.power.max(), theirs.power.max())
        floor = max(_ABOVE_NOISE * max(ours.noise, theirs.noise), _SIDELOBES[taper] * peak)
        if peak <= _PEAK * floor or ours.noise < _LEAST_SEEN * theirs.noise:
            return 0.0
        is_same_timing = reading._replace(adc=reading.adc._replace(reordered=other.adc.reordered)) == other
        by_range = _advantage(ours.power / floor, theirs.power / floor, is_same_timing)
        by_beam = _advantage(ours.beams / floor, theirs.beams / floor, is_same_timing=False)
        # Receivers that hear the same, taken for successive samples, pass for a narrow spectrum. The beams see that.
        both = min((by_range + by_beam) / 2, np.inf if is_same_timing else 1.5 * by_beam)
        both /= 2**0.5 if reading.adc.is_real else 1  # a real spectrum holds each cell twice
        return both if self._has_quiet_row else both / _FEW_LOOPS_DOUBT

    def profile(self, reading: Reading) -> Reals:
        """(samples,) the power at each range bin."""
        return self._spectrum(reading, 1.0).power.sum(axis=0)

    def _spectrum(self, reading: Reading, taper: float) -> _Spectrum:
        """Under a Hann window to the power of `taper`."""
        if (reading, taper) not in self._spectra:
            self._spectra[reading, taper] = self._transform(reading, window(self._chirp.samples) ** taper)
        return self._spectra[reading, taper]

    def _transform(self, reading: Reading, weights: Reals) -> _Spectrum:
        chirp, adc, first = self._chirp, reading.adc, (reading.start - self._offset) // 2 % self._length
        slots, receivers = chirp.loop_chirps, len(chirp.receivers)
        values: NDArray[Any] = self._rows[:, first : first + self._length].reshape(len(self._rows), slots, -1)
        values = values[..., word_places(chirp, adc)]
        values = np.stack([values, values.conj()], axis=1)  # each Doppler shift, and its negative
        values = values if adc.is_real else values[..., 0::2] + 1j * values[..., 1::2]
        values = values.reshape(-1, slots, receivers, chirp.samples)
        cells = scipy.fft.fft(values * weights.astype(np.float32))
        power = np.square(np.abs(cells), dtype=float).mean(axis=(1, 2))
        noise = power[-2:].mean() if self._has_quiet_row else np.median(power[:-2])
        flat = cells[:-2].swapaxes(1, 2).swapaxes(0, 1).reshape(receivers, -1)
        axes = np.linalg.eigh(flat @ flat.conj().T)[1]
        beams = np.square(np.abs(axes.conj().T @ cells[:-2]), dtype=float).mean(axis=1)
        return _Spectrum(power[:-2], beams, float(noise))


def _without_bursts(values: NDArray[np.float32], is_sample: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Words (loops, N) with other radars' bursts clipped, since a reading could win by hiding one at a chirp's end."""
    changes = np.abs(values - values.mean(axis=0))
    limit = _BURST * np.median(changes[:, np.flatnonzero(is_sample)[::17]]) + 1
    if changes.max() < limit:
        return values
    usual = np.median(values, axis=0)
    return np.where(np.abs(values - usual) < limit, values, usual)


def _advantage(ours: Reals, theirs: Reals, is_same_timing: bool) -> float:
    """The log-likelihood ratio of two spectra (..., ranges) whose cells have any variance from 1 up, over its scatter.

    The cells of one range may all hold the same clutter, so they count as one draw. The fewer ranges are filled,
    the less chance can do. Readings that give each word the same time see the same noise, so that adds no scatter.
    """
    ours_cost, their_cost = (np.sum(np.minimum(x, 1) + np.log(np.maximum(x, 1))) for x in (ours, theirs))
    filled = np.minimum(ours, 1).reshape(-1, ours.shape[-1]) ** 2
    density = min(2 * np.mean(filled.max(axis=0) > 0.9), 1)
    clutter = np.sum(filled.sum(axis=0) ** 2)
    scatter = 1 + density * np.sqrt(clutter) if is_same_timing else 2 + np.sqrt(density * clutter + filled.sum() / 4)
    return float((their_cost - ours_cost) / scatter)
