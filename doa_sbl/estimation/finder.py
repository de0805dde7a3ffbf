"""What a method implements in order to serve as an `Estimator`."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from arrays.view import View
from doa_sbl.estimation.task import Task
from doa_sbl.model.errors import InputError
from doa_sbl.solvers.engine.output import COUNT, DIRECTION

Found = tuple[NDArray[np.float64], NDArray[np.float64]]


class Finder(ABC):
    """One method, prepared for one task. Threads share it. A task that it cannot serve raises `InputError`."""

    chunk_frames = 1 << 30  # the most to take in one call, since Ctrl-C waits for it
    has_run = False  # on a frame, and so has its code compiled

    def __init__(self, task: Task) -> None:
        self.task = task

    def __reduce__(self) -> tuple[type, tuple[Task]]:
        """Compiled code holds addresses, so a copy for another process is prepared anew."""
        return type(self), (self.task,)

    @abstractmethod
    def locate(self, frames: NDArray[np.complex128], snapshots: int) -> Found:
        """Sources in contiguous frames (F, M, C), whose Y Y^H is the sum over `snapshots` snapshots.

        Returns a summary (F, 3 + M) and one row a source, frame by frame and strongest first, as
        `solvers/engine/output.py` lays them out. A frame that is not finite is marked as failed.
        """

    def spectrum(self, frame: NDArray[np.complex128], snapshots: int, noise: float) -> NDArray[np.float64] | None:
        """(N,) power over `task.grid` for a frame (M, C), or None if the sources themselves are the spectrum."""
        return None

    def fit_to(self, window: View, summary: NDArray[np.float64], rows: NDArray[np.float64], *, crop: bool) -> Found:
        """Mirror sources to the front, `crop` those outside the window, and put them on the grid if that was asked."""
        rows[:, DIRECTION] = window.in_front(rows[:, DIRECTION])
        if crop:
            inside = window.contains(rows[:, DIRECTION])
            summary[:, COUNT], rows = np.bincount(frame_of_rows(summary)[inside], minlength=len(summary)), rows[inside]
        if not self.task.refine:
            self.task.snap(rows)
        return summary, rows

    def check_count(self, most: int, advice: str = "") -> None:
        """Refuse a source count above `most`."""
        count = self.task.n_sources
        if count is not None and count > most:
            raise InputError(
                f"{self.task.method} can place at most {most} sources with this array and data, not {count}. "
                + (advice or "Ask for fewer, or leave the count out.")
            )

    def check_crowd(self, snapshots: int) -> None:
        """Refuse as many sources as elements where the frames are too short to give a full covariance."""
        size = len(self.task.array)
        if snapshots < size:
            self.check_count(size - 1, f"More need at least {size} snapshots of uncorrelated sources.")


def frame_of_rows(summary: NDArray[np.float64]) -> NDArray[np.intp]:
    """The frame that each of a finder's rows belongs to."""
    return np.repeat(np.arange(len(summary)), summary[:, COUNT].astype(np.intp))
