"""Finds one frame's sources: adds the best atom while it is significant and no echo, then drops what is not needed."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation.wideband.echoes import find_echoes
from doa_sbl.estimation.wideband.fit import WidebandFit
from doa_sbl.estimation.wideband.kernels.model import NOISES
from doa_sbl.estimation.wideband.planning import WidebandPlan
from doa_sbl.estimation.wideband.spectra import Spectra
from doa_sbl.solvers.engine.significance import KNOWN, log_chance

MAX_SOURCES = 12
_MOST_ATOMS = 16  # sources and echoes
_MAJOR = 0.3  # an echo with this part of the last source's gain may hide further sources
_PUZZLING = 4.0  # times the misfit of chance
_DOUBTFUL = 10.0  # a source that seems significant even with its strength divided by this needs no exact test
_CHANCE_PEAK = 9.0  # three standard deviations, squared


class WidebandSearch:
    """`n_sources` is None to count them."""

    def __init__(self, plan: WidebandPlan, spectra: Spectra, n_sources: int | None, false_alarm: float) -> None:
        self._plan, self._spectra, self._told, self._false_alarm = plan, spectra, n_sources, false_alarm
        self._bins, self._smear = plan.bins(spectra, spectra.levelled), plan.smear(spectra)
        self._scan = functools.lru_cache(maxsize=1)(lambda fit: fit.scan(plan.grid))

    def run(self) -> tuple[WidebandFit, Reals, NDArray[np.intp]]:
        """The final fit, its atoms' standard errors (K, 2) in radians, and which of the atoms are sources."""
        fit, is_echo = self._prune(*self._grow())
        if not len(fit):
            return fit, np.empty((0, 2)), np.empty(0, np.intp)
        slope, information = self._scan(fit)
        errors = fit.standard_errors(float(np.max(slope.sum(axis=0) ** 2 / information.sum(axis=0))) - _CHANCE_PEAK)
        if self._told is None:
            return fit, errors, np.flatnonzero(~is_echo)
        return fit, errors, np.lexsort((-fit.shares, is_echo))[: self._told]

    def _grow(self) -> tuple[WidebandFit, NDArray[np.bool_]]:
        start = np.full((len(self._smear), NOISES), 0.5) + np.outer(self._bins.floor, [1, 0])
        fit, is_echo, last_gain = WidebandFit(self._bins, np.empty((0, 2)), start), np.zeros(0, bool), 0.0
        while len(fit) < _MOST_ATOMS and np.sum(~is_echo) < MAX_SOURCES and self._told != 0:
            (gain, trial), told = self._extend(fit, 1 / fit.dispersion), self._told or 0
            if not self._is_significant(gain) and fit.dispersion.max() > _PUZZLING:
                # The diffuse field can mimic a low tone so well that only its group's misfit gives it away.
                second = self._extend(fit, 1.0 * (fit.dispersion == fit.dispersion.max()))
                gain, trial = second if second[0] > gain else (gain, trial)
            if not (self._is_significant(gain) or len(fit) < told):
                break
            echoes = find_echoes(trial, self._spectra, self._plan.band)
            found = np.sum(~echoes)
            if found > np.sum(~is_echo):
                last_gain = gain
            elif found >= told and gain < _MAJOR * last_gain:
                break
            fit, is_echo = trial, echoes
        return fit, is_echo

    def _extend(self, fit: WidebandFit, weights: Reals) -> tuple[float, WidebandFit]:
        """The gain of one more atom, and its fit. It starts where the groups, with `weights` (G,), promise most."""
        plan, edges = self._plan, self._bins.edges
        slope, information = self._scan(fit)
        variances = np.maximum(slope, 0) / information
        promise = weights @ (variances * slope)
        best = np.argmax(promise * (1 + 1e-3 * plan.is_inside))  # of two that look alike, the one that was asked for
        column = np.repeat(variances[:, best], np.diff(edges))
        trial = WidebandFit(
            self._bins, np.vstack([fit.directions, plan.grid[best]]), np.column_stack([fit.variances, column])
        )
        return trial.gain_over(fit, self._smear), trial

    def _prune(self, fit: WidebandFit, is_echo: NDArray[np.bool_]) -> tuple[WidebandFit, NDArray[np.bool_]]:
        """An early atom may have stood for several sources that now have their own."""
        while len(fit) > max(self._told or 0, 2):
            strengths = fit.strengths.sum(axis=0)
            weakest = int(strengths.argmin())
            if self._is_significant(strengths[weakest] / _DOUBTFUL):
                break
            fewer = fit.without(weakest)
            if self._is_significant(fit.gain_over(fewer, self._smear)):
                break
            fit, is_echo = fewer, find_echoes(fewer, self._spectra, self._plan.band)
        return fit, is_echo

    def _is_significant(self, gain: float) -> bool:
        """Whether noise is unlikely to give the best atom this gain.

        In each group the gain is 0 or half a chi-square, with even odds. Their sum is taken as Gamma, with the same
        mean and variance and a slightly longer tail.
        """
        shape, scale = (len(self._bins.edges) - 1) / 5, 1.25
        chance = log_chance(shape, KNOWN, gain / scale / KNOWN, 1, self._plan.length, self._plan.area)
        return gain > 0 and chance < math.log(self._false_alarm)
