"""The public way to directions."""

import functools
import os
import pkgutil
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.sensor_array import SensorArray
from arrays.view import Limits
from doa_sbl.estimation.estimate import Estimate, Estimates
from doa_sbl.estimation.finder import Finder, Found
from doa_sbl.estimation.inputs import NOT_FINITE, as_numbers, covariance_columns, refuse_covariance, shape_error
from doa_sbl.estimation.methods import look_up
from doa_sbl.estimation.task import Task
from doa_sbl.model.errors import InputError
from doa_sbl.solvers.engine.report import CONVERGED, FAILED

_CHUNK_VALUES = 1 << 15  # in one call of a kernel: enough to hide the call, few enough to share out and interrupt


class Estimator:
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

    def __init__(
        self,
        array: SensorArray,
        *,
        method: str = "sbl",
        n_sources: int | None = None,
        noise_variance: float | None = None,
        false_alarm: float = 0.01,
        azimuth: Limits = None,
        elevation: Limits = None,
        grid: ArrayLike | None = None,
        refine: bool = True,
    ) -> None:
        finder = look_up(method).finder
        if finder is None:
            raise InputError(f"{method} needs the true signal, so it cannot find directions. Use it through solve.")
        task = Task(array, method, n_sources, noise_variance, false_alarm, azimuth, elevation, grid, refine)
        self.array, self.method = array, method
        self._finder: Finder = pkgutil.resolve_name(finder)(task)
        self._size, self._weights = len(array), array.channel_weights
        self._is_compiled = False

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

        if not self._is_compiled:
            locate(data[:1])  # on this thread, where Ctrl-C can stop a first compile
            self._is_compiled = True
        step = max(min(_CHUNK_VALUES // data[:1].size if len(data) else 1, max(len(data) // (4 * workers), 32)), 1)
        step = min(step, self._finder.chunk_frames)
        chunks = [data[start : start + step] for start in range(0, max(len(data), 1), step)]
        found = list((map if workers == 1 or len(chunks) == 1 else _pool(workers, os.getpid()).map)(locate, chunks))
        summary, rows = (np.concatenate(parts) for parts in zip(*found, strict=True))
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


def count_workers(workers: int | None) -> int:
    """The threads that were asked for, or one a core."""
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be at least 1, not {workers}.")
    return workers or count_cores()


def count_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """Lasting threads keep their work space. A forked process needs its own."""
    return ThreadPoolExecutor(workers, thread_name_prefix="doa-sbl")
