"""Finds an array's channel gains, noise levels and coupling from known sources, a splitter or ordinary frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.estimation.calibration.blind.report import fit_frames
from doa_sbl.estimation.calibration.reference import Reference, examine
from doa_sbl.estimation.calibration.report import CalibrationReport, check_count, fit_references
from doa_sbl.estimation.calibration.splitter import fit_splitter
from doa_sbl.estimation.inputs import as_numbers, join_pairs, refuse_covariances, shape_error
from doa_sbl.model.errors import CaptureError, InputError

__all__ = ["CalibrationReport", "calibrate", "calibration_report"]


def calibrate(
    data: ArrayLike | Sequence[ArrayLike],
    array: SensorArray,
    azimuth: ArrayLike = 0,
    elevation: ArrayLike = 0,
    distance: float | None = None,
    *,
    turntable: ArrayLike | None = None,
    splitter: bool = False,
    blind: bool = False,
) -> SensorArray:
    """The calibrated array, from raw data of one known source. The result replaces any earlier calibration.

    Args:
        data: one capture, (M,) or (M, L); or for a sweep, which also gives the coupling, a list with one an angle.
        azimuth, elevation: of the source as the array sees it, in degrees; for a sweep, lists.
        distance: of the source from the array's centre, in the array's unit. Far away by default.
        turntable: in place of `azimuth`, how far the array was turned. Turning it by +10 puts the source at -10.
        splitter: the capture is of one signal fed to every input, and has no direction.
        blind: the data are ordinary frames of unknown sources, (F, M) or (F, M, L). Any earlier calibration is refined.
            An `elevation` of (low, high) lets the sources leave the horizon of a level array.
    """
    return calibration_report(
        data, array, azimuth, elevation, distance, turntable=turntable, splitter=splitter, blind=blind
    ).array


def calibration_report(
    data: ArrayLike | Sequence[ArrayLike],
    array: SensorArray,
    azimuth: ArrayLike = 0,
    elevation: ArrayLike = 0,
    distance: float | None = None,
    *,
    turntable: ArrayLike | None = None,
    splitter: bool = False,
    blind: bool = False,
) -> CalibrationReport:
    """As `calibrate`, with the array in a report of how well it fits, which prints and plots itself."""
    if not isinstance(array, SensorArray):
        raise InputError(f"The array must be a SensorArray, not {type(array).__name__}. Pass it after the data.")
    if blind or splitter:
        is_placed = turntable is not None or np.any(azimuth) or (splitter and (np.any(elevation) or distance))
        if is_placed or (blind and splitter):
            raise InputError("Choose one of `blind`, `splitter` and a source at a known direction.")
        if splitter:
            return fit_splitter(_examine(data, array), array)
        limits: Any = elevation if np.any(elevation) else None
        return fit_frames(_as_frames(data, array), array if distance is None else array.focused(distance), limits)
    if turntable is not None and np.any(azimuth):
        raise InputError("Give the source's azimuth or the turntable's angle, not both.")
    azimuth = azimuth if turntable is None else -as_numbers(turntable).astype(float)
    if np.ndim(azimuth) == np.ndim(elevation) == 0:
        return fit_references([_examine(data, array)], array, azimuth, elevation, distance)
    captures: Any = data if isinstance(data, Sequence) else np.atleast_1d(as_numbers(data))
    count = max(np.size(azimuth), np.size(elevation))
    if count == 1 < len(captures):
        captures = [data]
    if len(captures) != count:
        raise InputError(f"There are {count} angles but {len(captures)} captures. Give a list with one for each angle.")
    check_count(count)
    references = []
    for number, capture in enumerate(captures):
        try:
            references.append(_examine(capture, array))
        except CaptureError as error:
            raise CaptureError(f"Capture {number} (from 0): {error}") from None
    return fit_references(references, array, azimuth, elevation, distance)


def _as_frames(data: Any, array: SensorArray) -> NDArray[Any]:
    frames = join_pairs(as_numbers(data), len(array), 1)
    if not (1 < frames.ndim < 4 and frames.shape[1] == len(array) and frames.size):
        raise InputError(
            f"Blind calibration takes frames, (F, {len(array)}) or (F, {len(array)}, L), not {frames.shape}."
        )
    if frames.shape[1:] == (len(array), len(array)):
        refuse_covariances(frames, "Give the samples, or a file of the covariances to calibrate_blind.")
    return np.atleast_3d(frames)


def _examine(data: Any, array: SensorArray) -> Reference:
    samples: NDArray[Any] = as_numbers(data)
    if not (0 < samples.ndim < 3 and len(samples) == len(array) and samples.size):
        error = shape_error(samples.shape, len(array), many=False)
        raise InputError(str(error).replace("Use estimate_many for several frames", "For a sweep, list its angles"))
    return examine(samples.reshape(len(array), -1), array.left_out)
