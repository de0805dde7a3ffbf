"""A blind calibration, how well it holds, and what it cannot know."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Complexes
from arrays.sensor_array import SensorArray
from arrays.view import Limits, View, extent, field_of_view
from doa_sbl.estimation.calibration.blind.learning import FEWEST_FRAMES, Learned, learn
from doa_sbl.estimation.calibration.lags import find_lags, total_lags, with_lags
from doa_sbl.estimation.calibration.report import POOR_MISFIT, CalibrationReport, lost_channels
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.results import decibels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_FRAMES = 4000
_LITTLE_DB = 0.5


@dataclass(frozen=True, repr=False)
class BlindReport(CalibrationReport):
    """The misfits are medians over frames that were not fitted."""

    _learned: Learned = field(compare=False, kw_only=True)

    @property
    def directions(self) -> NDArray[np.float64]:
        """(N, 2) azimuth and elevation of the strongest source in each frame that was fitted, in degrees."""
        return self._learned.directions

    def _figure(self, *, managed: bool) -> "Figure":
        from doa_sbl.plots.calibration import blind_figure

        return blind_figure(self.calibration, self._learned.checked, self._learned.misfits, managed=managed)


def fit_frames(
    frames: NDArray[Any], array: SensorArray, elevation: Limits, *, are_samples: bool = True, unit: str = "frames"
) -> BlindReport:
    """Calibrate `array` from frames (F, M, L): consecutive samples, or else any columns with the same Y Y^H.

    `unit` is what the report calls them.
    """
    frames = np.where(array.in_use[:, None], frames[:: 1 + (len(frames) - 1) // MOST_FRAMES], 0)
    frames = frames[np.isfinite(frames).all(axis=(1, 2)) & frames.any(axis=(1, 2))]
    if len(frames) and not frames.imag.any():
        raise CaptureError("The samples are real, so a direction cannot be told from its mirror image. Give I and Q.")
    if len(frames) < FEWEST_FRAMES:
        raise CaptureError(
            f"Blind calibration needs at least {FEWEST_FRAMES} {unit}, and there are {len(frames)}. Record longer"
            + (", or cut the capture into shorter frames." if frames.shape[2] > 1 else ".")
        )
    frames = frames / np.abs(frames).max()
    lags, used = np.zeros(len(array), np.intp), np.flatnonzero(array.in_use)
    if are_samples:
        lags[used] = find_lags(frames[:, used], used)
    view = field_of_view(array, None, elevation)[0]
    learned = learn(_signatures(with_lags(frames, lags), array), array, view)
    calibration = learned.calibration.changed(lags=total_lags(lags, array))
    before, after = decibels(np.median(learned.misfits, axis=1)).tolist()
    origin = f"Learned from {len(learned.directions)} {unit}, which came from {learned.n_directions} directions."
    notes = (origin, *lost_channels(calibration, array), *_notes(learned, array, view, before, after))
    checked = f"on {len(learned.checked)} {unit} that were not fitted"
    return BlindReport(array.calibrated(calibration), calibration, before, after, notes, checked, _learned=learned)


def _signatures(frames: NDArray[Any], array: SensorArray) -> Complexes:
    """(F, M) each frame's strongest pattern."""
    if frames.shape[2] == 1:
        return frames[..., 0].astype(complex)
    weights = np.ones(len(array)) if array.channel_weights is None else array.channel_weights
    whitened = (frame * weights[:, None] for frame in frames)
    patterns = np.array([np.linalg.eigh(frame @ frame.conj().T)[1][:, -1] for frame in whitened], complex)
    return patterns / np.where(weights > 0, weights, np.inf)


def _notes(learned: Learned, array: SensorArray, view: View, before_db: float, after_db: float) -> list[str]:
    notes = []
    if len(learned.unseen):
        what = "a line's rotation" if len(extent(array)) == 1 else "which way this array faces"
        outcome = (
            "It was left as the given array has it, so all bearings may share an offset, which is large if the "
            "receiver's phases change at every start."
            if learned.is_anchored
            else "The given phases were too far off to settle it, so THE BEARINGS ARE ONLY RELATIVE."
        )
        notes.append(f"Unknown sources cannot show {what}. {outcome} To fix it, calibrate on one known source.")
    if len(extent(array)) > 1 and not view.elevation.is_free:
        notes.append(f"The sources were taken to lie at an elevation of {view.elevation.low:g} degrees.")
    notes.append("No misfit shows an array that is mirrored, or cabled in an order that looks the same turned.")
    notes.append("The noise levels were not learned; they are those of the given array.")
    if not learned.has_new_coupling:
        kept = "That of the earlier calibration was kept." if learned.calibration.has_coupling else "None was fitted."
        notes.append(f"The data do not support a fit of the coupling. {kept}")
    else:
        notes.append("Where the frames left the coupling open, pairs that are equally far apart were taken as alike.")
    if after_db > decibels(POOR_MISFIT):
        notes.append("The misfit stays high. Look for weak sources, echoes and wrong positions.")
    elif after_db > before_db - _LITTLE_DB:
        notes.append("The array as given fits these frames about as well.")
    return notes
