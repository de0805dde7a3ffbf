"""The public way to directions."""

import functools
import pkgutil
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.calibration import aligned
from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from arrays.view import Limits
from doa_sbl.estimation.estimate import Estimate, Estimates, JoinedEstimates
from doa_sbl.estimation.finder import Finder, Found
from doa_sbl.estimation.inputs import (
    NOT_FINITE,
    UnusableFrameError,
    as_maskable,
    as_numbers,
    covariance_columns,
    join_pairs,
    lack_imaginary_part,
    refuse_covariances,
    refuse_mirrored,
    shape_error,
    unmasked_part,
)
from doa_sbl.estimation.methods import look_up
from doa_sbl.estimation.task import Task
from doa_sbl.estimation.threads import count_workers, locate_many, share_out
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import EstimatorOptions, estimator_options
from doa_sbl.solvers.engine.output import CONVERGED, FAILED


@dataclass(frozen=True, eq=False)
class Estimator(EstimatorOptions):
    """Finds directions with one array and one set of options. Threads may share it.

    Args:
        array: the sensors.
        method: a name from the table of methods.
        n_sources: return exactly this many. By default they are counted.
        noise_variance: per element and snapshot, in the data's units squared. By default it is estimated.
        false_alarm: the chance that a frame reports a source that is not there.
        azimuth, elevation: the field of view as (low, high) in degrees; one number fixes that angle.
        grid: of the spectrum, as a step in degrees or a list of directions, (N,) or (N, 2).
        refine: False keeps the directions on the grid.
    """

    array: SensorArray
    # Python takes more forms of these three than the command line does.
    azimuth: Limits = field(default=None, kw_only=True)  # type: ignore[assignment]
    elevation: Limits = field(default=None, kw_only=True)  # type: ignore[assignment]
    grid: ArrayLike | None = field(default=None, kw_only=True, repr=False)
    _finder: Finder = field(init=False, repr=False)
    _size: int = field(init=False, repr=False)
    _weights: Reals | None = field(init=False, repr=False)
    _lags: NDArray[np.intp] | None = field(init=False, repr=False)

    def __post_init__(self) -> None:
        name = look_up(self.method).finder
        if name is None:
            raise InputError(
                f"{self.method} needs the true signal, so it cannot find directions. Use it through solve."
            )
        finder = pkgutil.resolve_name(name)(Task.of(self.array, **estimator_options(self)))
        vars(self).update(_finder=finder, _size=len(self.array), _weights=self.array.channel_weights)
        vars(self).update(_lags=self.array.lags)

    def estimate(self, data: ArrayLike) -> Estimate:
        """The sources in one frame of complex samples: (M,) for one snapshot, or (M, L).

        Real data with a last axis of 2 are I and Q. Of a masked array, channels that are masked throughout are left
        out, and then every snapshot with a masked value.
        """
        if type(data) is not np.ndarray or data.dtype.kind != "c":
            return self._estimate_converted(data)
        if not (0 < data.ndim < 3 and len(data) == self._size and data.size):
            raise shape_error(data.shape, self._size, many=False)
        frames = data.astype(complex, "C").reshape(1, self._size, -1)
        if self._lags is not None:
            frames = aligned(frames, self._lags)
        snapshots = frames.shape[2]
        if snapshots == self._size:
            refuse_covariances(frames, "Pass it to Estimator.estimate_covariance.")
        found = self._estimate_one(frames, snapshots, data.ndim)
        if snapshots > 1 and not frames.item(-1).imag and lack_imaginary_part(frames):
            refuse_mirrored(self.array, found.directions, found.power)
        return found

    def estimate_covariance(self, covariance: ArrayLike, n_snapshots: int) -> Estimate:
        """The sources in a sample covariance (M, M), the mean of y y^H over `n_snapshots` snapshots."""
        matrix = as_numbers(covariance)
        columns = covariance_columns(matrix[None], self._size, n_snapshots)
        found = self._estimate_one(np.ascontiguousarray(columns), int(n_snapshots), 0)
        if matrix.dtype.kind != "c":
            refuse_mirrored(self.array, found.directions, found.power)
        return found

    def estimate_many(
        self, frames: ArrayLike, workers: int | None = None, *, n_snapshots: int | None = None
    ) -> Estimates:
        """The sources in frames (F, M) or (F, M, L), on `workers` threads, by default one a core.

        With `n_snapshots`, the frames are covariances (F, M, M). Otherwise each is read as `estimate` reads it.
        A frame that is not finite, or whose mask leaves nothing, is marked as failed.
        """
        data = join_pairs(as_maskable(frames), self._size, 1) if n_snapshots is None else as_numbers(frames)
        workers = count_workers(workers)
        if not (1 < data.ndim < 4 and data.shape[1] == self._size and all(data.shape[1:])):
            raise shape_error(data.shape, self._size, many=True)
        if isinstance(data, np.ma.MaskedArray):
            each = list(share_out(self._estimate_or_fail, list(data), workers))
            return JoinedEstimates(self._finder, data.filled(0).reshape(len(data), self._size, -1), each)
        if n_snapshots is not None:
            is_real, frame_axes = data.dtype.kind != "c", 0
            data = covariance_columns(data, self._size, n_snapshots)
        else:
            if data.shape[-2] == data.shape[-1]:
                squares = data.reshape(-1, self._size, self._size) if data.ndim == 2 else data
                refuse_covariances(squares, "Give n_snapshots with them, or use estimate_covariance for one.")
            frame_axes = data.ndim - 1
            data = np.atleast_3d(data.copy() if data.flags.writeable else data)  # results read their frames later
            data = data if self._lags is None else aligned(data, self._lags)
            is_real = lack_imaginary_part(data)
        snapshots = int(n_snapshots or data.shape[2])

        def locate(chunk: NDArray[Any]) -> Found:
            summary, rows = self._finder.locate(self._weigh(np.require(chunk, complex, ["C", "W"])), snapshots)
            return summary, rows.copy()

        found = Estimates(self._finder, data, snapshots, frame_axes, *locate_many(self._finder, locate, data, workers))
        if is_real:
            refuse_mirrored(self.array, found.directions, found.power)
        return found

    def _estimate_converted(self, data: ArrayLike) -> Estimate:
        """`estimate` for anything but a plain array of complex numbers."""
        frame, estimator = join_pairs(as_maskable(data), self._size, 0), self
        if isinstance(frame, np.ma.MaskedArray) and frame.ndim in (1, 2) and len(frame) == self._size:
            channels, frame = unmasked_part(frame, self.array.in_use)
            estimator = _without(self, channels) if channels else self
        found = estimator.estimate(np.asarray(frame, complex))
        if frame.dtype.kind != "c":
            refuse_mirrored(estimator.array, found.directions, found.power)
        return found

    def _estimate_or_fail(self, frame: NDArray[Any]) -> Estimate:
        """One of many masked frames, which differ in their channels and snapshots."""
        try:
            return self.estimate(frame)
        except UnusableFrameError as error:
            (failed,) = self.estimate_many(np.full((1, self._size), np.nan, complex))
            failed._cause = str(error)
            return failed

    def _estimate_one(self, frames: NDArray[np.complex128], snapshots: int, frame_axes: int) -> Estimate:
        summary, rows = self._finder.locate(frames if self._weights is None else self._weigh(frames), snapshots)
        if summary.item(CONVERGED) == FAILED:
            raise UnusableFrameError(NOT_FINITE)
        return Estimate(self._finder, frames, snapshots, frame_axes, summary, rows)

    def _weigh(self, frames: NDArray[np.complex128]) -> NDArray[np.complex128]:
        return frames if self._weights is None else np.ascontiguousarray(self._finder.task.weigh(frames))


def estimate(data: ArrayLike, array: SensorArray, **options: Any) -> Estimate:
    """The sources in one frame, (M,) or (M, L), with the options of `Estimator`."""
    return reuse(cached_estimator, array, **options).estimate(data)


def reuse(cached: Any, *arguments: Any, **options: Any) -> Any:
    """Call an `lru_cache` function, past its cache if an argument, such as a list of directions, has no hash."""
    try:
        hash((*arguments, *options.values()))
    except TypeError:
        cached = cached.__wrapped__
    return cached(*arguments, **options)


@functools.lru_cache(maxsize=8, typed=True)
def cached_estimator(array: SensorArray, **options: Any) -> Estimator:
    """An `Estimator`, kept for the next call with the same array object and options."""
    return Estimator(array, **options)


@functools.lru_cache(maxsize=32)
def _without(estimator: Estimator, channels: tuple[int, ...]) -> Estimator:
    return replace(estimator, array=estimator.array.without(channels))
