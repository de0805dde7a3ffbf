"""The public way to wideband directions."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.calibration import Calibration, aligned, check_frequency
from arrays.sensor_array import SensorArray
from arrays.view import Limits
from doa_sbl.estimation.estimator import reuse
from doa_sbl.estimation.inputs import NOT_FINITE, as_numbers
from doa_sbl.estimation.task import Task
from doa_sbl.estimation.threads import count_workers, locate_many
from doa_sbl.estimation.wideband.band import Band, choose_band
from doa_sbl.estimation.wideband.estimate import WidebandEstimate, WidebandEstimates
from doa_sbl.estimation.wideband.finder import WidebandFinder
from doa_sbl.model.errors import InputError
from doa_sbl.solvers.engine.output import CONVERGED, FAILED

MAX_FRAME = 1 << 24  # channels times samples
_CLEAR_PEAK = 7  # standard deviations of a whitened cross-correlation


def estimate_wideband(
    samples: ArrayLike, array: SensorArray, *, sample_rate: float, band: Limits = None, **options: Any
) -> WidebandEstimate:
    """The sources in one frame of a wideband recording.

    Args:
        samples: (M, T), real, or complex around the carrier `array.frequency`.
        array: the sensors, in a unit of length; for sound, with its `speed`.
        sample_rate: in Hz.
        band: (low, high) in Hz; by default, as much as is useful in the frame. For complex samples, offsets from the
            carrier or the frequencies themselves; by default, all that was recorded.
        options: those of `Estimator` but `noise_variance`. The methods are "sbl" and "sure-z".
    """
    finder, data = _prepare(as_numbers(samples)[None], array, sample_rate, band, options)
    summary, rows = finder.locate(data, data.shape[2])
    if summary.item(CONVERGED) == FAILED:
        raise InputError(NOT_FINITE)
    return WidebandEstimate(finder, data, data.shape[2], 2, summary, rows)


def estimate_wideband_many(
    frames: ArrayLike,
    array: SensorArray,
    *,
    sample_rate: float | None,
    band: Limits = None,
    workers: int | None = None,
    **options: Any,
) -> WidebandEstimates:
    """As `estimate_wideband` for frames (F, M, T), on `workers` threads. A frame that is not finite is marked."""
    (finder, data), workers = _prepare(as_numbers(frames), array, sample_rate, band, options), count_workers(workers)
    summary, rows = locate_many(finder, functools.partial(finder.locate, snapshots=data.shape[2]), data, workers)
    return WidebandEstimates(finder, data, data.shape[2], 2, summary, rows)


def _prepare(
    data: NDArray[Any], array: SensorArray, sample_rate: Any, band: Limits, options: dict[str, Any]
) -> tuple[WidebandFinder, NDArray[Any]]:
    """The finder for frames (F, M, T), and the frames as it takes them."""
    if not isinstance(array, SensorArray):
        raise InputError("The array must be a SensorArray, such as SensorArray(positions, unit='m', speed=343).")
    _check_shape(data.shape[1:], len(array))
    _check_repeated(data, _repeated(array))
    data = data if array.lags is None else aligned(data, array.lags)
    bins = reuse(choose_band, array, sample_rate, band, data.shape[2], data.dtype.kind == "c")
    finder = reuse(_finder, array, (bins, band is None and not bins.carrier), **options)
    return finder, data.copy() if data.flags.writeable else data  # results read their frames later


@functools.lru_cache(maxsize=8, typed=True)
def _finder(array: SensorArray, choice: tuple[Band, bool], **options: Any) -> WidebandFinder:
    band, is_open = choice
    return WidebandFinder(Task.of(_at_top(array, band), **options), band, is_open)


def _at_top(array: SensorArray, band: Band) -> SensorArray:
    """The array at the band's highest frequency. A calibration that was made within the band holds all across it."""
    calibration, (low, high) = array.calibration, band.frequencies[[0, -1]]
    if calibration is not None and calibration.frequency is not None:
        if not low <= calibration.frequency <= high:
            made_for = band.carrier or float(np.clip(calibration.frequency, low, high))
            check_frequency("The calibration was made", calibration.frequency, made_for, "Calibrate within the band.")
        array = array.changed(calibration=Calibration(calibration.mixing, calibration.noise))
    return array.at(float(high))


def _check_shape(shape: tuple[int, ...], size: int) -> None:
    if len(shape) != 2 or shape[0] != size:
        advice = "Transpose them?" if shape[1:] == (size,) else "Check that the array is the one that recorded them."
        raise InputError(
            f"The array has {size} elements, so a frame must be ({size}, samples), but is {shape}. {advice}"
        )
    if size * shape[1] > MAX_FRAME:
        raise InputError(
            f"A wideband frame of {size} channels holds at most {MAX_FRAME // size} samples, not {shape[1]}. "
            "Cut the recording into frames of a second or two."
        )


@functools.lru_cache(maxsize=8)
def _repeated(array: SensorArray) -> list[tuple[int, int]]:
    return array.repeated


def _check_repeated(frames: NDArray[Any], pairs: list[tuple[int, int]]) -> None:
    """Refuse elements that are said to share a position, but hear the signal at different times."""
    for pair in pairs:
        with np.errstate(all="ignore"):
            first, second = np.fft.fft(frames[:, pair]).swapaxes(0, 1)
            match = np.abs(np.fft.ifft(np.sign(first * second.conj()), norm="ortho"))  # rms 1, by lag
        if (match.max(axis=1) > np.maximum(_CLEAR_PEAK, 2 * match[:, 0])).any():
            raise InputError(
                "Elements {} and {} (counted from 0) are given the same position, but the signal reaches them at "
                "different times. Correct the positions.".format(*pair)
            )
