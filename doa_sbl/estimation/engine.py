"""`sbl` and `sure-z` as finders, on the compiled engine."""

import math
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import unchecked
from arrays.view import View
from doa_sbl.estimation.finder import Finder, Found, frame_of_rows
from doa_sbl.estimation.planning import MAX_SOURCES, co_array_capacity, make_plan
from doa_sbl.estimation.task import Task
from doa_sbl.solvers.engine.locate import locate
from doa_sbl.solvers.engine.output import COUNT, DIRECTION, LIVE, NOISE, ROW
from doa_sbl.solvers.engine.state import Engine, new_engine


class _ThreadState(threading.local):
    # The last frame's columns and snapshots, the kernel, and its work space. One tuple, as look-ups here are slow.
    prepared: tuple[int, int, Any, Any] = (0, 0, None, None)


class EngineFinder(Finder):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        size = len(task.array)
        self._capacity = min(size - 1, MAX_SOURCES)
        if task.method == "sbl":
            self._capacity = max(self._capacity, co_array_capacity(task.seen, task.whole))
        self.check_count(self._capacity)
        # A source outside the window is fitted too, or its sidelobes would pass for sources inside.
        searched = task.whole if task.n_sources is None else task.window
        self._plan = make_plan(task, searched, self._capacity, is_engine=True)
        self._window = replace(task.window, elevation=task.sky or task.window.elevation)
        self._is_cropped = _limits(searched) != _limits(task.window)
        self._is_adjusted = self._is_cropped or task.window.normal is not None or not task.refine
        self._local = _ThreadState()
        is_narrowed = bool(task.n_sources) and _limits(task.window) != _limits(task.whole)
        self._blind = EngineFinder(replace(task, n_sources=None)) if is_narrowed else None
        if self._blind is not None:
            self._blind._is_adjusted = False  # its sources outside the window are the ones of interest

    def locate(self, frames: NDArray[np.complex128], snapshots: int) -> Found:
        count, size, columns = frames.shape
        last_columns, last_snapshots, solve, engine = self._local.prepared
        if columns != last_columns or snapshots != last_snapshots:
            solve, engine = self._prepare(size, columns, snapshots)
        summary, rows = np.empty((count, LIVE + size)), np.empty((count * self._capacity, ROW))
        found = summary, rows[: solve(engine, frames, snapshots, summary, rows)]
        if self._blind is not None:
            found = self._allow_for_outsiders(found, self._blind.locate(frames, snapshots))
        return self.fit_to(self._window, *found, crop=self._is_cropped) if self._is_adjusted else found

    def spectrum(self, frame: NDArray[np.complex128], snapshots: int, noise: float) -> NDArray[np.float64] | None:
        if self.task.refine or not noise:
            return None
        from doa_sbl.estimation.solve import solve

        task, data = self.task, frame * math.sqrt(frame.shape[1] / snapshots)
        solution = solve(task.covering_atoms, data, method=task.method, noise_variance=task.noise_variance)
        return solution.power[: len(task.grid)]

    def _prepare(self, size: int, columns: int, snapshots: int) -> tuple[Callable[..., int], Engine]:
        """The kernel, and this thread's work space, which all frames of M or more columns share."""
        self.check_crowd(snapshots)
        last_columns, _, solve, engine = self._local.prepared
        if min(last_columns, size) != min(columns, size):
            solve, engine = unchecked(locate), new_engine(self._plan, min(size, columns))
        self._local.prepared = columns, snapshots, solve, engine
        return solve, engine

    def _allow_for_outsiders(self, told: Found, blind: Found) -> Found:
        """Where sources lie outside the window they mislead a search confined to it, so take the blind search's."""
        window, wanted, frame = self._window, self._plan.n_sources, frame_of_rows(blind[0])
        inside = window.contains(window.in_front(blind[1][:, DIRECTION]))
        counts = np.bincount(frame[inside], minlength=len(blind[0]))
        is_misled = (counts >= wanted) & (counts < blind[0][:, COUNT]) & (told[0][:, COUNT] == wanted)
        place = np.cumsum(inside) - (np.cumsum(counts) - counts)[frame]
        summary, rows = told
        rows[is_misled[frame_of_rows(summary)]] = blind[1][inside & is_misled[frame] & (place <= wanted)]
        summary[is_misled, NOISE:] = blind[0][is_misled, NOISE:]
        return summary, rows


def _limits(view: View) -> tuple[float, ...]:
    return view.azimuth[:2] + view.elevation[:2]
