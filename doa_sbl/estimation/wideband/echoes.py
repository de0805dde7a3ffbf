"""Tells reflections from sources: a reflection carries a stronger source's signal, later.

A wall's reflection is a real plane wave, so no test of significance rejects it, and a limit on its level would reject
quiet talkers too. But the cross-correlation of the two separated signals has peaks at the reflections' delays.
"""

import math

import numpy as np
from numpy.typing import NDArray

from doa_sbl.estimation.wideband.band import Band
from doa_sbl.estimation.wideband.fit import Fit, Reals
from doa_sbl.estimation.wideband.spectra import Spectra
from doa_sbl.solvers.wideband.model import NOISES
from doa_sbl.solvers.wideband.signals import correlate, separate

_COPIED = 0.25  # of its power; a source's own beam catches a few reflections too, but they make up less
_LAGS = 7  # half segments over which reflections are sought
_PEAK = 9.0  # times the mean of the squared correlation; chance gets there once in 8000 delays
_FAINT = 0.25  # of the original; a copy with no delay is taken for the array's own error if it is weaker


def separated(fit: Fit, spectra: Spectra, factors: Reals) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
    """The sources' signals (F, K, T), times `factors` (F, T), and the covariances (F, K, K) that the model expects."""
    count, length = factors.shape
    signals, overlap = np.empty((count, len(fit), length), complex), np.zeros((count, len(fit), len(fit)), complex)
    separate(fit.bins, fit.support, spectra.cells, spectra.gains, factors, signals, overlap)
    return signals, overlap


def find_echoes(fit: Fit, spectra: Spectra, band: Band) -> NDArray[np.bool_]:
    """(K,) True for each source that is in good part a copy of stronger ones."""
    is_echo = np.zeros(len(fit), bool)
    if len(fit) < 2:
        return is_echo
    signals, overlap = separated(fit, spectra, spectra.factors / np.sqrt(fit.bins.scale)[:, None])
    powers = np.einsum("fkk->kf", overlap).real
    variances, order = fit.variances[:, NOISES:].T, np.argsort(-fit.shares)
    products = np.empty((min(_LAGS, signals.shape[2] // 2), len(band)), complex)
    for rank, late in enumerate(order):
        copied = 0.0
        for early in order[:rank][~is_echo[order[:rank]]]:
            correlate(signals, late, early, products)
            products[0] -= overlap[:, late, early] + overlap[:, early, late].conj()  # each beam's leak of the other
            weights = variances[early] / (powers[late] * powers[early])
            is_faint = fit.shares[late] < _FAINT * fit.shares[early]
            gain = _copy_gain(products * weights, weights * variances[early], band, is_faint)
            copied += gain * (weights @ variances[early]) / (weights @ variances[late] + 1e-300)
        is_echo[late] = copied > _COPIED
    return is_echo


def _copy_gain(products: NDArray[np.complex128], perfect: Reals, band: Band, from_zero: bool) -> float:
    """The summed power gain of the delayed copies in cross spectra (lags, F), where one of gain 1 gives `perfect`."""
    points = 4 << math.floor(math.log2(len(band)))
    delays = np.arange(-points // 4, points // 4)  # each lag covers the quarter segment to either side of it
    squares = np.abs(np.fft.ifft(products, points, norm="forward")[:, delays]) ** 2
    chance = squares.mean()
    gains = np.where(squares > _PEAK * chance, squares - chance, 0) / _overlap(np.abs(delays) / points) ** 2
    instant = math.ceil(points * (band.crossing / band.points + 1 / len(band)))
    start = max(points // 4 + (-instant if from_zero else instant), 0)
    return float(gains.ravel()[start:].sum() / (points * (perfect @ perfect) + 1e-300))


def _overlap(shift: Reals) -> Reals:
    """The autocorrelation of Hann's window, at a shift in segments."""
    turn = 2 * np.pi * shift
    return (1 - shift) * (2 + np.cos(turn)) / 3 + np.sin(turn) / (2 * np.pi)
