"""Removes the lags that a calibration found between the channels, before anything filters or cuts the samples."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.calibration import aligned
from arrays.sensor_array import SensorArray
from doa_sbl.model.errors import CaptureError
from doa_sbl.sources.series import Series

after_alignment = functools.lru_cache(maxsize=8)(SensorArray.after_alignment)  # one object keeps its estimator


def without_lags(series: Series, array: SensorArray, recorded: SensorArray | None) -> tuple[Series, SensorArray]:
    """A file's aligned samples, and their array. A recording's own array says what was removed as it was made."""
    if recorded is not None and recorded.removed_lags is not None and len(recorded) == len(array):
        array = _as_recorded(array, recorded)
    if array.lags is None:
        return series, array
    if series.is_covariance:
        raise CaptureError(
            "The calibration's channels lag each other, which cannot be corrected in covariances. Give the samples, "
            "or calibrate on these covariances."
        )
    return replace(series, lags=array.lags), after_alignment(array)


@functools.lru_cache(maxsize=8)
def _as_recorded(array: SensorArray, recorded: SensorArray) -> SensorArray:
    return array.changed(removed_lags=recorded.removed_lags)


class Aligner:
    """Aligns a stream, by holding back the samples that the latest channel has yet to match."""

    def __init__(self, lags: NDArray[np.intp] | None = None) -> None:
        self._lags = lags
        self._held: list[NDArray[Any]] = []

    def push(self, samples: NDArray[Any]) -> NDArray[Any]:
        """The aligned samples (M, n) that these complete, which may be none."""
        if self._lags is None:
            return samples
        joined, longest = np.hstack([*self._held, samples]), self._lags.max()
        self._held = [joined[:, -longest:]]
        return aligned(joined, self._lags) if joined.shape[1] > longest else joined[:, :0]
