"""The bearings of any number of frames, thinned out to what a figure can show."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.atomic import save_figure
from doa_sbl.model.results import Results

POINT_COLUMNS = ("frame", "time_s", "azimuth_deg", "power_db")
_MAX_POINTS = 20_000
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def points_of(results: Results) -> NDArray[np.float64]:
    """(K, 4) rows of `POINT_COLUMNS`."""
    return np.stack([results.columns[name] for name in POINT_COLUMNS], axis=1, dtype=float)


class BearingHistory:
    """Keeps the sources of an evenly spread share of the frames, and halves it whenever they become too many."""

    def __init__(self) -> None:
        self._share, self._count = 1.0, 0
        self._pieces = [np.empty((0, len(POINT_COLUMNS)))]
        self._frames, self._seconds, self._captures = 0, 0.0, 0

    def add(self, points: NDArray[np.float64]) -> None:
        """Take rows (K, 4) of the present capture."""
        kept = self._thinned(points + np.array([self._frames, self._seconds, 0, 0]))
        if len(kept):
            self._pieces.append(kept)
            self._count += len(kept)
        while self._count > _MAX_POINTS:
            self._share /= 2
            self._pieces = [self._thinned(np.concatenate(self._pieces))]
            self._count = len(self._pieces[0])

    def end_capture(self, frames: int, frame_seconds: float | None) -> None:
        """The rows that follow belong to the next capture, which is drawn after this one."""
        if frames:
            self._frames += frames
            self._seconds += frames * (frame_seconds or math.nan)
            self._captures += 1

    def save(self, path: str | Path) -> None:
        """Draw bearing against time, or against the frame's number where a time is not known."""
        from doa_sbl.plots.bearings import bearing_figure

        frame, time_s, azimuth, power_db = np.concatenate(self._pieces).T
        when, label = (time_s, "time (s)") if len(frame) and np.isfinite(time_s).all() else (frame, "frame")
        if self._captures > 1:
            label += f", {self._captures} captures end to end"
        save_figure(bearing_figure(when, azimuth, power_db, label), path)

    def _thinned(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        # Unlike every n-th frame, this choice cannot fall in step with a pulsed source and miss it.
        return points[(points[:, 0] + 1) * _GOLDEN_RATIO % 1 < self._share]
