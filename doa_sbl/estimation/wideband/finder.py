"""`sbl` and `sure-z` over many frequencies, as a finder."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.angles import wrap
from arrays.kinds import Reals
from doa_sbl.estimation.finder import Finder, Found
from doa_sbl.estimation.task import Task
from doa_sbl.estimation.wideband.band import Band
from doa_sbl.estimation.wideband.echoes import separated
from doa_sbl.estimation.wideband.fit import WidebandFit
from doa_sbl.estimation.wideband.kernels.model import DIFFUSE, NOISES, WHITE, new_support
from doa_sbl.estimation.wideband.kernels.scan import scan
from doa_sbl.estimation.wideband.kernels.signals import add_powers
from doa_sbl.estimation.wideband.planning import WidebandPlan
from doa_sbl.estimation.wideband.search import MAX_SOURCES, WidebandSearch
from doa_sbl.estimation.wideband.spectra import Spectra, analyse
from doa_sbl.model.errors import InputError
from doa_sbl.solvers.engine import output
from doa_sbl.solvers.engine.problem import BROADSIDE
from doa_sbl.solvers.posterior import new_posterior
from doa_sbl.solvers.rules import SBL, SURE_Z

_RULES = {"sbl": SBL, "sure-z": SURE_Z}
_LARGEST = 1e150  # the square of a larger sample is not finite
_ROUGH = 10.0  # tolerance of a fit that only supplies the noise


class WidebandFinder(Finder):
    """Its frames are samples (M, T), and `task.array` is at the band's highest frequency."""

    chunk_frames = 1

    def __init__(self, task: Task, band: Band) -> None:
        super().__init__(task)
        if task.method not in _RULES:
            raise InputError(f"Wideband estimation has the methods sbl and sure-z, not {task.method}.")
        if task.noise_variance is not None:
            raise InputError("Wideband estimation finds each frequency's own noise. Leave the noise variance out.")
        self.check_count(MAX_SOURCES)
        self.band, self._plan = band, WidebandPlan(task, band)
        self.hides_elevation = self._plan.hides_elevation

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.task, self.band)

    def locate(self, frames: NDArray[Any], snapshots: int) -> Found:
        summary = np.zeros((len(frames), output.LIVE + frames.shape[1]))
        summary[:, [output.EXPLAINED, output.CHANCE]] = 1
        rows = [self._locate_one(frame, line) for frame, line in zip(frames, summary, strict=True)]
        return summary, np.concatenate([np.empty((0, output.ROW)), *rows])

    def beam(self, samples: NDArray[Any]) -> Reals:
        """(N,) the plain beamformer's power over `task.grid`, summed over the bins."""
        spectra, grid = self._analyse(samples), np.radians(self.task.grid)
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
        spectra = self._analyse(samples)
        if spectra is None or not len(directions):
            return np.zeros((0, len(self.band), self.band.segments(samples.shape[1])), complex)
        start = np.ones((len(self.band), NOISES + len(directions)))
        fit = WidebandFit(
            self._plan.bins(spectra, spectra.plain), self._as_fitted(spectra, directions), start, may_turn=False
        )
        unit = spectra.unit * self.band.amplitude / math.sqrt(spectra.factors.shape[1])
        signals, overlap = separated(fit, spectra, np.full_like(spectra.factors, unit))
        shrinkage = fit.variances[:, NOISES:] / np.einsum("fkk->fk", overlap).real
        return (signals * shrinkage[..., None]).swapaxes(0, 1)

    def _as_fitted(self, spectra: Spectra, directions: Reals) -> Reals:
        """Reported directions (K, 2) in radians, with any elevation that the report left out."""
        angles = np.radians(directions)
        if self._plan.hides_elevation:
            fit, _, chosen = self._search(spectra)
            fitted = fit.directions[chosen]
            angles[:, 1] = fitted[np.cos(angles[:, :1] - fitted[:, 0]).argmax(axis=1), 1]
        return angles

    def _search(self, spectra: Spectra) -> tuple[WidebandFit, Reals, NDArray[np.intp]]:
        return WidebandSearch(self._plan, spectra, self.task.n_sources, self.task.false_alarm).run()

    def _analyse(self, samples: NDArray[Any]) -> Spectra | None:
        weights = self.task.array.channel_weights
        return analyse(
            samples, self.band, self._plan.sensitivity, np.ones(len(samples)) if weights is None else weights
        )

    def _locate_one(self, samples: NDArray[Any], summary: Reals) -> Reals:
        """Fill one frame's `summary`, and return its rows."""
        task, none = self.task, np.empty((0, output.ROW))
        is_finite = float(np.abs(samples).max(axis=1)[self._plan.sensitivity > 0].max()) < _LARGEST
        summary[output.CONVERGED] = 1 if is_finite else output.FAILED
        spectra = self._analyse(samples) if is_finite else None
        if spectra is None:
            return none
        fit, errors, chosen = self._search(spectra)
        rows = np.zeros((len(fit), output.ROW))
        noise, rows[:, [output.POWER, output.VARIANCE]] = self._powers(fit, spectra)
        if len(fit):
            rows[:, output.DIRECTION] = task.window.in_front(np.degrees(fit.directions))
            rows[:, output.AZIMUTH] = wrap(rows[:, output.AZIMUTH])
            rows[:, [output.AZIMUTH_STD, output.ELEVATION_STD]] = self._in_degrees(errors, fit.directions)
        if self._plan.hides_elevation:
            rows[:, [output.ELEVATION, output.ELEVATION_STD]] = 0
        rows = rows[chosen]
        if task.n_sources is None:
            rows = rows[task.window.contains(rows[:, output.DIRECTION])]
        if not task.refine:
            task.snap(rows)
        summary[[output.COUNT, output.NOISE, output.CONVERGED]] = len(rows), noise, fit.converged
        summary[output.LIVE + spectra.live] = 1
        return rows[np.argsort(-rows[:, output.POWER], kind="stable")]

    def _in_degrees(self, errors: Reals, directions: Reals) -> Reals:
        """Standard errors (K, 2). At endfire the error of the sine is finite, and that of the angle not linear."""
        at_endfire = np.sqrt(2 * errors * np.abs(np.cos(directions - self._plan.spans[:, BROADSIDE])))
        return np.minimum(np.degrees(np.fmin(errors, at_endfire)), 180.0)

    def _powers(self, levelled: WidebandFit, spectra: Spectra) -> tuple[float, Reals]:
        """The noise, and each atom's power and variance (K, 2) by the task's rule, at the recording's own loudness."""
        bins, size = self._plan.bins(spectra, spectra.plain), len(spectra.live)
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
