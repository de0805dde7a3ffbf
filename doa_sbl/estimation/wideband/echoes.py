"""Tells reflections from sources: a reflection carries a stronger source's signal, later.

A wall's reflection is a real plane wave, so no test of significance rejects it, and a limit on its level would reject
quiet talkers too. But the cross-correlation of the two separated signals has peaks at the reflections' delays.
What the array's own errors leave of a source is a copy too, with no delay and any phase.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation.wideband.band import Band
from doa_sbl.estimation.wideband.fit import WidebandFit
from doa_sbl.estimation.wideband.kernels.model import NOISES
from doa_sbl.estimation.wideband.kernels.signals import correlate, separate
from doa_sbl.estimation.wideband.spectra import Spectra

_COPIED = 0.25  # of its power; a source's own beam catches a few reflections too, but they make up less
_LAGS = 7  # half segments over which reflections are sought
_OVERLAPS = np.array([[1], [1 / 6]])  # of a window with itself and the next, at which lags the beams leak
_PEAK = 9.0  # times the mean of the squared correlation; chance gets there once in 8000 delays
_UNSEEN = 3.0  # reflections that may hide just below that
_WEAK = 0.5  # of the original's power
_NEAR = 0.5  # rms radians of phase in the highest bin, a quarter of a beam
_ALONE = 10.0  # times the others' variances


def separated(
    fit: WidebandFit, spectra: Spectra, factors: Reals
) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
    """The sources' signals (F, K, T), times `factors` (F, T), and the covariances (F, K, K) that the model expects."""
    count, length = factors.shape
    signals, overlap = np.empty((count, len(fit), length), complex), np.zeros((count, len(fit), len(fit)), complex)
    separate(fit.bins, fit.support, spectra.cells, spectra.gains, factors, signals, overlap)
    return signals, overlap


def find_echoes(fit: WidebandFit, likeness: "Likeness") -> NDArray[np.bool_]:
    """(K,) True for each source that is in good part a copy of stronger ones."""
    is_echo, order = np.zeros(len(fit), bool), np.argsort(-fit.shares)
    for rank, late in enumerate(order[1:], 1):
        originals = order[:rank][~is_echo[order[:rank]]]
        copied = sum(likeness.copied(late, early) for early in originals)
        is_echo[late] = copied > _COPIED and not likeness.has_own_band(late, originals)
    return is_echo


class Likeness:
    """Compares the separated signals of a fit."""

    def __init__(self, fit: WidebandFit, spectra: Spectra, band: Band) -> None:
        self._fit, self._band, self._snapshots, self._factors = fit, band, spectra.snapshots, spectra.factors
        self._signals, self._overlap = separated(fit, spectra, spectra.factors / np.sqrt(fit.bins.scale)[:, None])
        self._variances, self._expected = fit.variances[:, NOISES:].T, np.einsum("fkk->kf", self._overlap).real

    @cached_property
    def loudness(self) -> Reals:
        """(K, T) each source's power over its variance after the compressor, from the bins that say most of it."""
        return (self._heard[:, None] @ self._powers)[:, 0]

    @cached_property
    def energy(self) -> Reals:
        """(K, T) the same before the compressor, and in proportion to each source's share."""
        weights = self._heard * self._fit.shares[:, None]
        return (weights[:, None] @ (self._powers / np.square(self._factors)))[:, 0]

    @cached_property
    def _powers(self) -> Reals:
        return (self._signals.real**2 + self._signals.imag**2).swapaxes(0, 1)

    @cached_property
    def _heard(self) -> Reals:
        """(K, F) weights that make a mean of each source's powers, by how much each bin says of it."""
        heard = self._variances / self._expected**2
        return heard / (np.sum(heard * self._variances, axis=1, keepdims=True) + 1e-300)

    def copied(self, late: int, early: int) -> float:
        """The part of source `late` that is a copy of source `early`."""
        length, variances, expected = self._signals.shape[2], self._variances, self._expected
        products = self._correlate(late, early, min(_LAGS, length // 2))
        products[:2] -= _OVERLAPS * (self._overlap[:, late, early] + self._overlap[:, early, late].conj())
        heard = self._heard[late]

        weights = variances[early] / (expected[late] * expected[early])
        whole = length / (length - np.arange(len(products)))[:, None]
        seen, unseen = _delayed_gain(products * weights * whole, weights * variances[early], self._band)
        if not self._is_suspect(late, early):
            return seen * (heard @ variances[early])
        own, original = (self._correlate(source, source, 1)[0].real for source in (late, early))
        instant = heard @ (np.abs(products[0]) ** 2 / (original + 1e-300) - own / self._snapshots)
        return (seen + _UNSEEN * unseen) * (heard @ variances[early]) + max(instant, 0.0)

    def has_own_band(self, source: int, others: NDArray[np.intp]) -> bool:
        """Whether most of the evidence for a source lies at frequencies where the others are absent."""
        fit, starts = self._fit, self._fit.bins.edges[:-1]
        is_own = self._variances[source, starts] > _ALONE * self._variances[others].sum(axis=0)[starts]
        if not is_own.any():
            return False
        return bool(fit.strengths[is_own, source].sum() > fit.strengths[~is_own, source].sum())

    def _is_suspect(self, late: int, early: int) -> bool:
        """Whether a source is so weak or so near that even a copy with no delay, or the chance of one, counts."""
        fit = self._fit
        turns = 2 * np.sin((fit.directions[late] - fit.directions[early])[fit.bins.axes] / 2)
        gap = fit.bins.ratio[-1] * math.hypot(*(turns * fit.rates[early]))
        return fit.shares[late] < _WEAK * fit.shares[early] or gap < _NEAR

    def _correlate(self, late: int, early: int, lags: int) -> NDArray[np.complex128]:
        products = np.empty((lags, len(self._band)), complex)
        correlate(self._signals, late, early, products)
        return products


def _delayed_gain(products: NDArray[np.complex128], perfect: Reals, band: Band) -> tuple[float, float]:
    """The summed power gain of the delayed copies in cross spectra (lags, F), and the gain of one that just hides.

    A copy with a gain of 1 has the cross spectrum `perfect` (F,). The bins tell a delay apart within half a segment,
    and it shows at the two nearest lags, whose squares sum to that gain.
    """
    points = 2 << math.floor(math.log2(len(band)))
    correlation = np.fft.ifft(products, points, norm="forward")
    squares = correlation.real**2 + correlation.imag**2
    chance = squares.sum() / squares.size
    instant = math.ceil(points * (2 * band.crossing / band.points + 1 / len(band)))
    squares[0, :instant] = squares[0, points + 1 - instant :] = 0
    seen = (squares[squares > _PEAK * chance] - chance).sum() / (points * (perfect @ perfect) + 1e-100)
    return seen, _PEAK * chance / (perfect.sum() ** 2 + 1e-100)
