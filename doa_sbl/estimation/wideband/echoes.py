"""Tells reflections from sources: a reflection carries a stronger source's signal, later.

A wall's reflection is a real plane wave, so no test of significance rejects it, and a limit on its level would reject
quiet talkers too. But the cross-correlation of the two separated signals has peaks at the reflections' delays.
What the array's own errors leave of a source is a copy too, with no delay and any phase.
"""

import itertools
import math

import numpy as np

from arrays.kinds import Reals
from doa_sbl.estimation.wideband.band import Band
from doa_sbl.estimation.wideband.fit import WidebandFit, look
from doa_sbl.estimation.wideband.kernels.model import NOISES
from doa_sbl.estimation.wideband.kernels.signals import correlate, separate
from doa_sbl.estimation.wideband.spectra import Spectra

_COPIED = 0.25  # of its power; a source's own beam catches a few reflections too, but they make up less
_LAGS = 7  # half segments over which reflections are sought
_PEAK = 9.0  # times the mean of the squared correlation; chance gets there once in 8000 delays
_UNSEEN = 3.0  # reflections that may hide just below that
_WEAK = 0.5  # of the original's power
_ALONE = 10.0  # times the others' variances


class Likeness:
    """Compares the separated signals of a fit."""

    def __init__(self, fit: WidebandFit, spectra: Spectra, band: Band) -> None:
        self._fit, self._snapshots, self._variances = fit, spectra.snapshots, fit.variances[NOISES:]
        count, length = spectra.factors.shape
        atoms, weighted, *_ = look(fit.bins, fit.directions, fit.variances)[1]
        self._gram = np.vecdot(atoms.mT[:, None], weighted.mT)
        self._signals = np.empty((len(fit), count, length), np.complex64)
        self._heard, powers = np.empty((len(fit), count)), np.zeros((2, len(fit), length), np.float32)
        weights = weighted * (spectra.gains[:, None] / np.sqrt(fit.bins.scale))
        separate(
            spectra.cells, spectra.factors, weights, self._gram, self._variances, self._heard, self._signals, powers
        )
        self.loudness: Reals = powers[0].astype(float)  # (K, T) each source's power over its variance, levelled
        self.energy: Reals = powers[1] * fit.shares[:, None]  # and as recorded, in proportion to each source's share

        self._delays = min(_LAGS, length // 2), 2 << math.floor(math.log2(count))  # lags, and steps within each
        self._undelayed = math.ceil(self._delays[1] * (2 * band.crossing / band.points + 1 / count))

    def is_echo(self, late: int, originals: list[int]) -> bool:
        """Whether a source is in good part a copy of these stronger ones."""
        copied = itertools.accumulate(self._copied(late, early) for early in originals)
        return any(part > _COPIED for part in copied) and not self.has_own_band(late, originals)

    def _copied(self, late: int, early: int) -> float:
        """The part of source `late` that is a copy of source `early`.

        The bins tell a delay apart within half a segment, and it shows at the two nearest lags, whose squared
        correlations sum to the copy's power gain.
        """
        spectra, steps = np.zeros(self._delays, complex), self._delays[1]
        facts = self._gram, self._variances, self._heard, self._snapshots
        instant, unit, perfect, perfect_square = correlate(self._signals, late, early, *facts, spectra)
        squares = np.abs(np.fft.ifft(spectra, norm="forward", out=spectra)) ** 2
        chance = float(squares.sum()) / squares.size
        squares[0, : self._undelayed] = squares[0, steps + 1 - self._undelayed :] = 0
        peaks = squares[squares > _PEAK * chance].tolist()
        seen = unit * (sum(peaks) - len(peaks) * chance) / (steps * perfect_square + 1e-100)
        if self._fit.shares[late] > _WEAK * self._fit.shares[early]:
            return seen
        # For a weak source even a copy with no delay counts, and so does the chance of a hidden one.
        return seen + max(instant, 0.0) + unit * _UNSEEN * _PEAK * chance / (perfect**2 + 1e-100)

    def has_own_band(self, source: int, others: list[int]) -> bool:
        """Whether most of the evidence for a source lies at frequencies where the others are absent."""
        is_own = self._variances[source] > _ALONE * self._variances[others].sum(axis=0)
        return bool(is_own.any() and self._fit.strengths[source] @ (2 * is_own[self._fit.bins.edges[:-1]] - 1) > 0)
