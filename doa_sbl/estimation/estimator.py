"""The public way to directions."""

import functools
import pkgutil
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from arrays.view import Limits
from doa_sbl.estimation.estimate import Estimate, Estimates
from doa_sbl.estimation.finder import Finder, Found
from doa_sbl.estimation.inputs import NOT_FINITE, as_numbers, covariance_columns, refuse_covariance, shape_error
from doa_sbl.estimation.methods import look_up
from doa_sbl.estimation.task import Task
from doa_sbl.estimation.threads import count_workers, locate_many
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import EstimatorOptions, estimator_options
from doa_sbl.solvers.engine.report import CONVERGED, FAILED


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

    def __post_init__(self) -> None:
        name = look_up(self.method).finder
        if name is None:
            raise InputError(
                f"{self.method} needs the true signal, so it cannot find directions. Use it through solve."
            )
        finder = pkgutil.resolve_name(name)(Task.of(self.array, **estimator_options(self)))
        vars(self).update(_finder=finder, _size=len(self.array), _weights=self.array.channel_weights)

    def estimate(self, data: ArrayLike) -> Estimate:
        """The sources in one frame: (M,) for one snapshot, or (M, L)."""
        frame = as_numbers(data)
        if not (0 < frame.ndim < 3 and len(frame) == self._size and frame.size):
            raise shape_error(frame.shape, self._size, many=False)
        frames = frame.astype(complex, "C").reshape(1, self._size, -1)
        if frames.shape[2] == self._size:
            refuse_covariance(frames[0])
        return self._estimate_one(frames, frames.shape[2], frame.ndim)

    def estimate_covariance(self, covariance: ArrayLike, n_snapshots: int) -> Estimate:
        """The sources in a sample covariance (M, M), the mean of y y^H over `n_snapshots` snapshots."""
        columns = covariance_columns(as_numbers(covariance)[None], self._size, n_snapshots)
        return self._estimate_one(np.ascontiguousarray(columns), int(n_snapshots), 0)

    def estimate_many(
        self, frames: ArrayLike, workers: int | None = None, *, n_snapshots: int | None = None
    ) -> Estimates:
        """The sources in frames (F, M) or (F, M, L), on `workers` threads, by default one a core.

        With `n_snapshots`, the frames are covariances (F, M, M). A frame that is not finite is marked as failed.
        """
        data = as_numbers(frames)
        workers = count_workers(workers)
        if not (1 < data.ndim < 4 and data.shape[1] == self._size and all(data.shape[1:])):
            raise shape_error(data.shape, self._size, many=True)
        frame_axes = 0 if n_snapshots is not None else data.ndim - 1
        if n_snapshots is not None:
            data = covariance_columns(data, self._size, n_snapshots)
        elif data.flags.writeable:
            data = data.copy()  # results read their frames later
        data = data if data.ndim == 3 else data[..., None]
        snapshots = int(n_snapshots or data.shape[2])

        def locate(chunk: NDArray[Any]) -> Found:
            summary, rows = self._finder.locate(self._weigh(np.require(chunk, complex, ["C", "W"])), snapshots)
            return summary, rows.copy()

        summary, rows = locate_many(self._finder, locate, data, workers)
        return Estimates(self._finder, data, snapshots, frame_axes, summary, rows)

    def _estimate_one(self, frames: NDArray[np.complex128], snapshots: int, frame_axes: int) -> Estimate:
        summary, rows = self._finder.locate(self._weigh(frames), snapshots)
        if summary[0, CONVERGED] == FAILED:
            raise InputError(NOT_FINITE)
        return Estimate(self._finder, frames, snapshots, frame_axes, summary, rows)

    def _weigh(self, frames: NDArray[np.complex128]) -> NDArray[np.complex128]:
        return frames if self._weights is None else self._finder.task.weigh(frames)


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
