"""The bearings or radar points of any number of frames, thinned out to what a figure can show."""

import math
from collections.abc import Container
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.atomic import save_figure
from doa_sbl.model.results import Results, with_bearings

_BEARING = ("frame", "time_s", "azimuth_deg", "power_db")
_PLACE = ("x_m", "y_m", "velocity_mps", "moving", "track")
_MAX_POINTS = 20_000
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def points_of(results: Results) -> NDArray[np.float64]:
    """(K, N) the columns that a figure needs."""
    rows = with_bearings(results.columns)
    return np.stack([rows[name] for name in _names(rows)], axis=1, dtype=float)


def unpack_points(content: bytes, columns: Container[str]) -> NDArray[np.float64]:
    """What `points_of` gave for rows with these columns, from its bytes."""
    return np.frombuffer(content).reshape(-1, len(_names(columns)))


def _names(columns: Container[str]) -> tuple[str, ...]:
    return _BEARING + tuple(name for name in _PLACE if name in columns and "x_m" in columns)


class BearingHistory:
    """Keeps the sources of an evenly spread share of the frames, and halves it whenever they become too many."""

    def __init__(self) -> None:
        self._share, self._count = 1.0, 0
        self._pieces = [np.empty((0, len(_BEARING + _PLACE)))]
        self._frames, self._seconds, self._captures = 0, 0.0, 0

    def add(self, points: NDArray[np.float64]) -> None:
        """Take what `points_of` gave for the present capture."""
        points = points.copy()
        points[:, :2] += self._frames, self._seconds
        if len(kept := self._thinned(points)):
            missing = len(_BEARING + _PLACE) - kept.shape[1]
            self._pieces.append(np.c_[kept, np.full((len(kept), missing), np.nan)])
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
        from doa_sbl.plots.bearings import rows_figure

        columns = dict(zip(_BEARING + _PLACE, np.concatenate(self._pieces).T, strict=True))
        save_figure(rows_figure(columns, captures=self._captures), path)

    def _thinned(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        # Unlike every n-th frame, this choice cannot fall in step with a pulsed source and miss it.
        return points[(points[:, 0] + 1) * _GOLDEN_RATIO % 1 < self._share]
