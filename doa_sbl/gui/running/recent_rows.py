"""The rows that an export writes."""

import threading
from pathlib import Path

import numpy as np

from doa_sbl.files.result_files import writing_rows
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results

MAX_ROWS = 200_000


class RecentRows:
    """The latest `MAX_ROWS` result rows of one capture under one set of settings."""

    def __init__(self, capture: str) -> None:
        self._capture = capture
        self._names: list[str] = []
        self._ring, self._count = np.empty((0, 0)), 0
        self._lock = threading.Lock()

    def add(self, block: Block, results: Results) -> None:
        # A frame's first row is marked, so that a frame played twice can be written once.
        frames = results.columns["frame"]
        rows = np.stack([*results.columns.values(), np.diff(frames, prepend=block.first - 1) != 0], axis=1)
        with self._lock:
            if not self._names:
                self._names = list(results.columns)
                self._ring = np.full((MAX_ROWS, rows.shape[1]), np.nan)
            self._ring[np.arange(self._count, self._count + len(rows)) % MAX_ROWS] = rows
            self._count += len(rows)

    def export(self, path: str | Path) -> str:
        """Write the rows as `doa-sbl estimate` does, in the order of the frames, and say what was written."""
        with self._lock:
            if not self._names:
                raise InputError("There are no detections yet. Let the source run first.")
            dropped = max(self._count - MAX_ROWS, 0)
            rows = self._ring[np.arange(dropped, self._count) % MAX_ROWS]
        playing = np.cumsum(rows[:, -1])
        dropped += int(np.sum(playing == 0))
        rows, playing = rows[playing > 0], playing[playing > 0]  # the oldest frame may be incomplete
        _, firsts = np.unique(rows[:, 0], return_index=True)
        rows = rows[np.isin(playing, playing[firsts])]
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        columns = dict(zip(self._names, rows.T[:-1], strict=True))
        with writing_rows(path) as table:
            table.add(self._capture, columns)
        cut = f" {dropped} older ones are no longer kept; record the frames to keep everything." if dropped else ""
        return f"Wrote {len(rows)} detections to {path}.{cut}"
