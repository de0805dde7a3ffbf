"""A calibration, and how well it holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.ambiguity import find_twins
from arrays.angles import wrap
from arrays.calibration import Calibration
from arrays.sensor_array import SensorArray
from arrays.view import extent, field_of_view
from doa_sbl.estimation.calibration.fit import FEWEST_FOR_COUPLING, CalibrationFit
from doa_sbl.estimation.calibration.lags import total_lags
from doa_sbl.estimation.calibration.reference import STEADY, Reference
from doa_sbl.estimation.remarks import dead_notes
from doa_sbl.files.captures.contents import clipping_note
from doa_sbl.model.errors import CaptureError, InputError
from doa_sbl.model.results import decibels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_CAPTURES = 1000
HALVES = "between the capture's two halves"
POOR_MISFIT = 0.1  # a misfit that no resolution beyond the beam survives


@dataclass(frozen=True, repr=False)
class CalibrationReport:
    """A misfit is the share of a capture's power that the array's response misses, in dB."""

    array: SensorArray
    calibration: Calibration
    misfit_before_db: float  # with the array as it was given
    misfit_after_db: float  # on angles that were not fitted, or between the halves of one capture; else NaN
    notes: tuple[str, ...]
    checked: str  # on what the misfit after was measured, in words
    _fit: CalibrationFit | None = field(default=None, compare=False)

    @property
    def directions(self) -> NDArray[np.float64]:
        """(N, 2) the source's azimuth and elevation in each capture, in degrees; none for a splitter."""
        return self._fit.directions if self._fit else np.empty((0, 2))

    @cached_property
    def bearing_errors(self) -> NDArray[np.float64] | None:
        """(2, N, 2) errors of azimuth and elevation in degrees, before and after. None without a sweep.

        Each error after comes from a calibration that did not see that angle. A twin of the source counts as right.
        """
        from doa_sbl.estimation.estimator import Estimator

        fit, truth = self._fit, self.directions
        if not fit or fit.n_directions < 2 or (np.ptp(truth, axis=0).all() and len(extent(fit.array)) == 1):
            return None  # a line cannot find two angles
        whole = zip(("azimuth", "elevation"), truth.T, ((-180.0, 180.0), (-90.0, 90.0)), strict=True)
        limits: dict[str, Any] = {name: span if np.ptp(angles) else angles[0] for name, angles, span in whole}
        found = np.empty((2, *truth.shape))

        def locate(array: SensorArray, which: Any) -> NDArray[np.float64]:
            return Estimator(array, n_sources=1, **limits).estimate_many(fit.signatures[which], 1).directions

        found[0] = locate(fit.array, slice(None))
        for is_held, calibration in fit.folds():
            found[1, is_held] = locate(fit.array.calibrated(calibration), is_held)
        for index, twins in enumerate(find_twins(fit.array.calibrated(None), truth, **limits)):
            errors = wrap(found[:, index, None] - np.r_[truth[index, None], twins])
            found[:, index] = errors[[0, 1], np.linalg.norm(errors, axis=2).argmin(axis=1)]
        return found

    def __repr__(self) -> str:
        calibration, checked, has_lags = self.calibration, self.checked, bool(self.calibration.lags.any())
        carrier = f" at {calibration.frequency / 1e6:g} MHz" if calibration.frequency else ""
        parts = ", lags" * has_lags + " and coupling" * calibration.has_coupling
        lines = [f"Calibration {calibration.id}{carrier}: gains, phases, noise levels{parts}."]
        lines.append("channel   gain (dB)   phase (deg)   noise (dB)" + "   lag (samples)" * has_lags)
        for channel, (gain, noise) in enumerate(zip(calibration.gains, calibration.noise, strict=True)):
            cells = f"{decibels(abs(gain) ** 2):z11.2f} {np.angle(gain, deg=True):z13.1f} {decibels(noise):z12.1f}"
            cells += f"{calibration.lags[channel]:16}" * has_lags
            lines.append(f"{channel:7} {cells if noise < math.inf else 'left out':>11}")
        after = "unknown" if math.isnan(self.misfit_after_db) else f"{self.misfit_after_db:z.1f} dB, {checked}"
        lines.append(f"Misfit before {self.misfit_before_db:z.1f} dB; after {after}.")
        if self.bearing_errors is not None:
            before, held = np.sqrt(np.sum(self.bearing_errors**2, axis=2).mean(axis=1))
            lines.append(f"Bearing error (rms) before {before:.2f} degrees; after {held:.3f} degrees, {checked}.")
        return "\n".join([*lines, *self.notes])

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the gains and phases, and any errors before and after. Saves the figure if `path` is given."""
        from doa_sbl.files.atomic import save_figure

        figure = self._figure(managed=path is None)
        if path is not None:
            save_figure(figure, path)
        return figure

    def _figure(self, *, managed: bool) -> "Figure":
        from doa_sbl.plots.calibration import calibration_figure

        return calibration_figure(self.calibration, self.directions, self.bearing_errors, managed=managed)


def check_count(captures: int) -> None:
    if not 1 <= captures <= MAX_CAPTURES:
        raise InputError(f"A sweep holds 1 to {MAX_CAPTURES} captures, not {captures}. Use a coarser step.")


def fit_references(
    references: Sequence[Reference],
    array: SensorArray,
    azimuth: ArrayLike,
    elevation: ArrayLike,
    distance: float | None,
) -> CalibrationReport:
    """Calibrate `array` from examined captures. Each angle is one number for all of them, or a list."""
    try:
        angles = [np.broadcast_to(np.asarray(angle, float), len(references)) for angle in (azimuth, elevation)]
    except (TypeError, ValueError):
        raise InputError("Give each angle in degrees, once for all captures or once for each.") from None
    if not (np.isfinite(angles).all() and np.abs(angles[1]).max() <= 90):
        raise InputError("The source's angles must be finite, and its elevation within -90 to 90 degrees.")
    directions = np.stack([wrap(angles[0]), angles[1]], axis=1)
    view = field_of_view(array)[0]
    if array.patterns is not None and not view.contains(directions).all():
        raise InputError("The source lies outside the directions at which the responses were measured. Move it in.")
    fit = CalibrationFit(references, array if distance is None else array.focused(distance), directions)
    calibration = fit.calibration().changed(lags=total_lags(_shared_lags(references), array))
    after, checked = np.array([reference.repeat for reference in references]), HALVES
    if fit.n_directions > 1:
        checked = "on angles that were not fitted"
        for is_held, other in fit.folds():
            after[is_held] = fit.misfits(other)[is_held]
    before_db, after_db = decibels([fit.misfits(array.calibration).mean(), after.mean()]).tolist()
    notes = (*capture_notes(references, calibration, array), *_fit_notes(fit, after.mean()))
    return CalibrationReport(array.calibrated(calibration), calibration, before_db, after_db, notes, checked, fit)


def _shared_lags(references: Sequence[Reference]) -> NDArray[np.intp]:
    if any(not np.array_equal(reference.lags, references[0].lags) for reference in references):
        raise CaptureError(
            "The channels lag each other differently from capture to capture. Synchronise the receiver, or record the "
            "sweep without restarting it."
        )
    return references[0].lags


def lost_channels(calibration: Calibration, array: SensorArray) -> list[str]:
    """Notes on the channels that `calibration` leaves out, unless that was asked for."""
    return dead_notes([int(dead) for dead in np.flatnonzero(np.isinf(calibration.noise)) if dead not in array.left_out])


def capture_notes(references: Sequence[Reference], calibration: Calibration, array: SensorArray) -> list[str]:
    notes = lost_channels(calibration, array)
    notes += map(clipping_note, sorted({channel for reference in references for channel in reference.clipped}))
    if max(reference.snapshots for reference in references) < STEADY:
        notes.append(
            f"With under {STEADY} snapshots, the channels' noise is taken as equal and a second source may be missed."
        )
    return notes


def _fit_notes(fit: CalibrationFit, misfit: float) -> list[str]:
    notes = []
    if fit.keeps_coupling:
        notes.append("The coupling of the earlier calibration was kept, and its gains replaced.")
    elif 1 < fit.n_directions < FEWEST_FOR_COUPLING:
        notes.append(f"Coupling was not fitted, since that needs at least {FEWEST_FOR_COUPLING} directions.")
    if misfit > POOR_MISFIT:
        notes.append("The misfit stays high. Check the positions, the angles and the distance, and look for echoes.")
    return notes
