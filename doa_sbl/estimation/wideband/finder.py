"""`sbl` and `sure-z` over many frequencies, as a finder."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Complexes, Reals
from doa_sbl.estimation.finder import Finder, Found
from doa_sbl.estimation.task import Task
from doa_sbl.estimation.wideband.band import Band, lower_band
from doa_sbl.estimation.wideband.clusters import OVERHEAD, centre
from doa_sbl.estimation.wideband.fit import NOWHERE, WidebandFit, look
from doa_sbl.estimation.wideband.kernels.model import DIFFUSE, NOISES, WHITE
from doa_sbl.estimation.wideband.kernels.signals import add_powers
from doa_sbl.estimation.wideband.planning import WidebandPlan
from doa_sbl.estimation.wideband.search import MAX_SOURCES, WidebandSearch
from doa_sbl.estimation.wideband.spectra import Spectra, analyse, standardised
from doa_sbl.estimation.wideband.useful_band import WHOLE, find_top
from doa_sbl.model.errors import InputError
from doa_sbl.solvers.engine import output
from doa_sbl.solvers.engine.problem import BROADSIDE
from doa_sbl.solvers.rules import SBL, SURE_Z

_RULES = {"sbl": SBL, "sure-z": SURE_Z}
_LARGEST = 1e150  # the square of a larger sample is not finite
_AT_POLE = 3.0  # standard errors from straight overhead, within which a source has no azimuth
_ROUGH = 10.0  # tolerance of a fit that only supplies the noise


class WidebandFinder(Finder):
    """Its frames are samples (M, T), and `task.array` is at the band's highest frequency.

    If the band `is_open`, each frame is searched only up to where it is useful.
    """

    chunk_frames = 1

    def __init__(self, task: Task, band: Band, is_open: bool = False) -> None:
        super().__init__(task)
        if task.method not in _RULES:
            raise InputError(f"Wideband estimation has the methods sbl and sure-z, not {task.method}.")
        if task.noise_variance is not None:
            raise InputError("Wideband estimation finds each frequency's own noise. Leave the noise variance out.")
        self.check_count(MAX_SOURCES)
        self.band, self._plan = band, WidebandPlan(task, band)
        self.adds_sky, self._is_open, self._plans = self._plan.adds_sky, is_open, {0: self._plan}
        self._crops = task.n_sources is None and not (task.azimuth is None and task.elevation is None)
        self._is_used = self._plan.sensitivity > 0
        self._weights = 1.0 if task.array.channel_weights is None else task.array.channel_weights

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.task, self.band, self._is_open)

    def locate(self, frames: NDArray[Any], snapshots: int) -> Found:
        summary = np.zeros((len(frames), output.LIVE + frames.shape[1]))
        summary[:, output.EXPLAINED] = summary[:, output.CHANCE] = 1
        rows = [row for frame, line in zip(frames, summary, strict=True) for row in self._locate_one(frame, line)]
        found = summary, np.array(rows).reshape(-1, output.ROW)
        return self.fit_to(self._plan.window, *found, crop=self._crops)

    def beam(self, samples: NDArray[Any]) -> Reals:
        """(N,) the plain beamformer's power over `task.grid`, summed over the bins."""
        spectra, grid = self._analyse(samples), np.radians(self.task.grid)
        if spectra is None:
            return np.zeros(len(grid))
        # With only the floor for noise, and a group to each bin, the slope over the information is a^H R a / |a|^4.
        bins = self._plan.bins(replace(spectra, edges=np.arange(len(self.band) + 1)), spectra.plain)
        slope, information = look(bins, NOWHERE, np.outer([1, 0], bins.floor), grid)[0]
        return np.maximum(bins.scale @ (slope / information), 0) * spectra.unit**2

    def amplitudes(self, samples: NDArray[Any], directions: Reals) -> Complexes:
        """(K, F, T) the posterior mean of the signals from these directions (K, 2), in degrees."""
        spectra = self._analyse(samples)
        if spectra is None or not len(directions):
            return np.zeros((0, len(self.band), self.band.segments(samples.shape[1])), complex)
        bins, start = self._plan.bins(spectra, spectra.plain), np.ones((NOISES + len(directions), len(self.band)))
        fit = WidebandFit(bins, np.radians(directions), start, may_turn=False)
        _, weighted, *_ = look(bins, fit.directions, fit.variances)[1]
        weights = weighted * fit.variances[NOISES:, None] * spectra.gains[:, None]
        unit = spectra.unit * self.band.amplitude / math.sqrt(spectra.cells.shape[2])
        return (weights.conj().transpose(2, 0, 1) @ spectra.cells).swapaxes(0, 1) * unit

    def _analyse(self, samples: NDArray[Any]) -> Spectra | None:
        """Over the whole band."""
        singles, sizes = standardised(samples, self._is_used)
        return analyse(singles, sizes * self._weights, self.band, self._plan.levels)

    def _useful_plan(self, singles: NDArray[Any], sizes: Reals) -> tuple[WidebandPlan, float]:
        """The plan for a frame's useful band, and the power above that band."""
        top = find_top(singles, sizes, self.band.crossing, self._plan.spacing) if self._is_open else WHOLE
        if top.steps not in self._plans:
            band = lower_band(self.band, top.steps, singles.shape[1])
            self._plans[top.steps] = WidebandPlan(self.task, band) if band else self._plan
        plan = self._plans[top.steps]
        return plan, top.power_above(plan.band)

    def _locate_one(self, samples: NDArray[Any], summary: Reals) -> list[Reals]:
        """Fill one frame's `summary`, and return its rows."""
        singles, sizes = standardised(samples, self._is_used)
        summary[output.CONVERGED] = 1 if sizes.max() < _LARGEST else output.FAILED
        if summary[output.CONVERGED] == output.FAILED:
            return []
        plan, power_above = self._useful_plan(singles, sizes)
        spectra = analyse(singles, sizes * self._weights, plan.band, plan.levels)
        if spectra is None:
            return []
        fit, errors, sources = WidebandSearch(plan, spectra, self.task.n_sources, self.task.false_alarm).run()
        noise, powers = self._powers(plan, fit, spectra)
        rows = np.zeros((len(sources), output.ROW))
        for row, atoms in zip(rows, sources, strict=True):
            direction, error, spread = centre(fit.directions[atoms], errors[atoms], fit.shares[atoms])
            output.write_direction(direction, row)
            row[output.AZIMUTH_STD], row[output.ELEVATION_STD] = self._in_degrees(error.tolist(), direction)
            row[output.POWER], row[output.VARIANCE] = powers[atoms].sum(axis=0)
            row[output.SPREAD] = math.degrees(spread)
        summary[output.COUNT], summary[output.NOISE] = len(rows), noise + power_above
        summary[output.CONVERGED], summary[output.LIVE :] = fit.converged, fit.bins.live
        return sorted(rows, key=lambda row: -row[output.POWER])

    def _in_degrees(self, errors: list[float], direction: Reals) -> tuple[float, float]:
        """Standard errors of the two angles. A source that may be straight overhead has no azimuth."""
        from_broadside = (direction - self._plan.spans[:, BROADSIDE]).tolist()
        azimuth, elevation = map(math.degrees, map(output.limit_error, errors, from_broadside))
        is_at_pole = all(errors) and math.pi / 2 - abs(direction[1]) < min(_AT_POLE * errors[1], math.pi / 2 - OVERHEAD)
        return 180.0 if is_at_pole else azimuth, elevation

    def _powers(self, plan: WidebandPlan, levelled: WidebandFit, spectra: Spectra) -> tuple[float, Reals]:
        """The noise, and each atom's power and variance (K, 2) by the task's rule, at the recording's own loudness.

        The bins of the `levelled` fit are refilled for it.
        """
        bins, variances, powers = levelled.bins, levelled.variances.copy(), np.zeros((len(levelled), 2))
        plan.refill(bins, spectra.plain)
        variances[WHITE] = np.maximum(variances[WHITE], bins.floor)
        WidebandFit(bins, levelled.directions, variances, _ROUGH, may_turn=False)
        if len(levelled):
            sources, variances[NOISES:] = variances[NOISES:].copy(), 0
            atoms, whitened, *_ = look(bins, levelled.directions, variances)[1]
            covariance = bins.covariance / bins.scale
            covariance.reshape(-1, len(bins.scale))[:: len(covariance) + 1] += bins.floor
            columns = np.ascontiguousarray(np.linalg.cholesky(covariance.transpose(2, 0, 1)), complex)
            rule = _RULES[self.task.method]
            add_powers(rule, atoms, whitened, columns, sources, bins.scale, plan.local.posterior, powers)
        noise = np.maximum(variances[WHITE] + variances[DIFFUSE] - bins.floor, 1e-6) @ bins.scale
        return float(noise) * spectra.unit**2, powers * spectra.unit**2
