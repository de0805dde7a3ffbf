"""`sbl` and `sure-z` over many frequencies, as a finder."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.angles import wrap
from arrays.kinds import Reals
from doa_sbl.estimation.finder import Finder, Found
from doa_sbl.estimation.task import Task
from doa_sbl.estimation.wideband.band import Band, lower_band
from doa_sbl.estimation.wideband.clusters import OVERHEAD, centre
from doa_sbl.estimation.wideband.echoes import separated
from doa_sbl.estimation.wideband.fit import WidebandFit
from doa_sbl.estimation.wideband.kernels.model import DIFFUSE, NOISES, WHITE, new_support
from doa_sbl.estimation.wideband.kernels.scan import scan
from doa_sbl.estimation.wideband.kernels.signals import add_powers
from doa_sbl.estimation.wideband.planning import WidebandPlan
from doa_sbl.estimation.wideband.search import MAX_SOURCES, WidebandSearch
from doa_sbl.estimation.wideband.spectra import Spectra, analyse
from doa_sbl.estimation.wideband.useful_band import WHOLE, find_top
from doa_sbl.model.errors import InputError
from doa_sbl.solvers.engine import output
from doa_sbl.solvers.engine.problem import BROADSIDE
from doa_sbl.solvers.posterior import new_posterior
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

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.task, self.band, self._is_open)

    def locate(self, frames: NDArray[Any], snapshots: int) -> Found:
        summary = np.zeros((len(frames), output.LIVE + frames.shape[1]))
        summary[:, [output.EXPLAINED, output.CHANCE]] = 1
        rows = [self._locate_one(frame, line) for frame, line in zip(frames, summary, strict=True)]
        return summary, np.concatenate([np.empty((0, output.ROW)), *rows])

    def beam(self, samples: NDArray[Any]) -> Reals:
        """(N,) the plain beamformer's power over `task.grid`, summed over the bins."""
        spectra, grid = self._analyse(samples, self._plan), np.radians(self.task.grid)
        slope, information = np.zeros((2, len(self.band), len(grid)))
        if spectra is None:
            return slope[0]
        # With W = I and E = R, and a group to each bin, the scan gives a^H R a and |a|^4.
        bins = self._plan.bins(spectra, spectra.plain, np.arange(len(self.band) + 1))
        support = new_support(bins, np.empty((0, 2)), np.empty((len(self.band), NOISES)))
        identity = np.eye(*bins.covariance.shape[1:])
        support.inverse[:], support.excess[:] = identity, bins.covariance - bins.floor[:, None, None] * identity
        scan(bins, support, grid, slope, information)
        return np.maximum(bins.scale @ (slope / information), 0) * spectra.unit**2

    def amplitudes(self, samples: NDArray[Any], directions: Reals) -> NDArray[np.complex128]:
        """(K, F, T) the posterior mean of the signals from these directions (K, 2), in degrees."""
        spectra = self._analyse(samples, self._plan)
        if spectra is None or not len(directions):
            return np.zeros((0, len(self.band), self.band.segments(samples.shape[1])), complex)
        start = np.ones((len(self.band), NOISES + len(directions)))
        fit = WidebandFit(self._plan.bins(spectra, spectra.plain), np.radians(directions), start, may_turn=False)
        unit = spectra.unit * self.band.amplitude / math.sqrt(spectra.factors.shape[1])
        signals, overlap = separated(fit, spectra, np.full_like(spectra.factors, unit))
        shrinkage = fit.variances[:, NOISES:] / np.einsum("fkk->fk", overlap).real
        return (signals * shrinkage[..., None]).swapaxes(0, 1)

    def _analyse(self, samples: NDArray[Any], plan: WidebandPlan) -> Spectra | None:
        weights = self.task.array.channel_weights
        return analyse(samples, plan.band, plan.sensitivity, np.ones(len(samples)) if weights is None else weights)

    def _useful_plan(self, samples: NDArray[Any]) -> tuple[WidebandPlan, float]:
        """The plan for a frame's useful band, and the power above that band."""
        is_used = self._plan.sensitivity > 0
        top = find_top(samples[is_used], self.band.crossing, self._plan.spacing) if self._is_open else WHOLE
        if top.steps not in self._plans:
            band = lower_band(self.band, top.steps, samples.shape[1])
            self._plans[top.steps] = WidebandPlan(self.task, band) if band else self._plan
        plan = self._plans[top.steps]
        return plan, top.power_above(plan.band)

    def _locate_one(self, samples: NDArray[Any], summary: Reals) -> Reals:
        """Fill one frame's `summary`, and return its rows."""
        task, none = self.task, np.empty((0, output.ROW))
        is_finite = float(np.abs(samples).max(axis=1)[self._plan.sensitivity > 0].max()) < _LARGEST
        summary[output.CONVERGED] = 1 if is_finite else output.FAILED
        if not is_finite:
            return none
        plan, power_above = self._useful_plan(samples)
        spectra = self._analyse(samples, plan)
        if spectra is None:
            return none
        fit, errors, sources = WidebandSearch(plan, spectra, task.n_sources, task.false_alarm).run()
        noise, powers = self._powers(plan, fit, spectra)
        rows = np.zeros((len(sources), output.ROW))
        for row, atoms in zip(rows, sources, strict=True):
            direction, error, spread = centre(fit.directions[atoms], errors[atoms], fit.shares[atoms])
            row[output.DIRECTION], row[output.SPREAD] = np.degrees(direction), math.degrees(spread)
            row[[output.AZIMUTH_STD, output.ELEVATION_STD]] = self._in_degrees(error, direction)
            row[[output.POWER, output.VARIANCE]] = powers[atoms].sum(axis=0)
        rows[:, output.DIRECTION] = plan.window.in_front(rows[:, output.DIRECTION])
        rows[:, output.AZIMUTH] = wrap(rows[:, output.AZIMUTH])
        if task.n_sources is None:
            rows = rows[plan.window.contains(rows[:, output.DIRECTION])]
        if not task.refine:
            self._snap(rows)
        summary[[output.COUNT, output.NOISE, output.CONVERGED]] = len(rows), noise + power_above, fit.converged
        summary[output.LIVE + spectra.live] = 1
        return rows[np.argsort(-rows[:, output.POWER], kind="stable")]

    def _snap(self, rows: Reals) -> None:
        """Move the rows to the grid. The horizon's has only azimuths, so a fitted elevation stays."""
        heights = rows[:, [output.ELEVATION, output.ELEVATION_STD]]
        self.task.snap(rows)
        if self.adds_sky:
            rows[:, [output.ELEVATION, output.ELEVATION_STD]] = heights

    def _in_degrees(self, errors: Reals, direction: Reals) -> Reals:
        """Standard errors (2,). At endfire the error of the sine is finite, and that of the angle not linear."""
        at_endfire = np.sqrt(2 * errors * np.abs(np.cos(direction - self._plan.spans[:, BROADSIDE])))
        degrees = np.minimum(np.degrees(np.fmin(errors, at_endfire)), 180.0)
        if errors.all() and math.pi / 2 - abs(direction[1]) < min(_AT_POLE * errors[1], math.pi / 2 - OVERHEAD):
            degrees[0] = 180.0
        return degrees

    def _powers(self, plan: WidebandPlan, levelled: WidebandFit, spectra: Spectra) -> tuple[float, Reals]:
        """The noise, and each atom's power and variance (K, 2) by the task's rule, at the recording's own loudness."""
        bins, size = plan.bins(spectra, spectra.plain), len(spectra.live)
        start = levelled.variances.copy()
        start[:, WHITE] = np.maximum(start[:, WHITE], bins.floor)
        fit, powers = (
            WidebandFit(bins, levelled.directions, start, _ROUGH, may_turn=False),
            np.zeros((len(levelled), 2)),
        )
        if len(fit):
            columns = np.zeros_like(bins.covariance)
            columns[..., :size] = np.linalg.cholesky(bins.covariance[..., :size]).conj().swapaxes(1, 2)
            add_powers(_RULES[self.task.method], bins, fit.support, columns, new_posterior(len(fit), size), powers)
        noise = np.maximum(fit.variances[:, WHITE] + fit.variances[:, DIFFUSE] - bins.floor, 1e-6) @ bins.scale
        return float(noise) * spectra.unit**2, powers * spectra.unit**2
