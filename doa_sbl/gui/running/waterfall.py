"""The recent past as an image of fixed size."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.gui.running.spectrum import Spectrum
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results, with_bearings

ROWS, COLUMNS = 200, 720
SHADES = 256
# A mark is its ink plus INKS times its level of power. Ink 0 is a source, 1 a detection under tracks, the rest tracks.
INKS, LEVELS, TRACK_INKS = 10, 25, 8
_HEADROOM_DB, _MARK_SPAN_DB = 8.0, 40.0  # marks are boldest this far below the ceiling, and fade over this span
_HELD_LEVEL = 5
_LEAST_SPAN_DB, _MOST_SPAN_DB = 5.0, 28.0


def shades(power_db: NDArray[np.float64], top_db: float, span_db: float) -> NDArray[np.uint8]:
    """Powers as image values."""
    return np.clip((power_db - top_db + span_db) * ((SHADES - 1) / span_db), 0, SHADES - 1).astype(np.uint8)


def beam_shades(beam_db: NDArray[np.float64], ceiling_db: float) -> NDArray[np.uint8]:
    """A beam as image values. A shallow one, such as a room's, is stretched; one far below the ceiling stays faint."""
    top_db = max(beam_db.max(), ceiling_db - 10)
    return shades(beam_db, top_db, min(max(top_db - beam_db.min(), _LEAST_SPAN_DB), _MOST_SPAN_DB))


class Waterfall:
    """Bearing across and time down, newest on top: the beam of the frames that were drawn, the sources of all.

    `image` holds the beam's shades, and `marks` the sources to lay over it, with 0 for none.
    """

    def __init__(self) -> None:
        self.image = np.zeros((ROWS, COLUMNS), np.uint8)
        self.marks = np.zeros_like(self.image)
        self._ceiling_db = 0.0
        self._spectrum: Spectrum | None = None
        self._row = self.image[0].copy()
        self._scale: object = None
        self._row_seconds, self._rows_owed = math.inf, 0.0
        self._newest: tuple[Block, Results, float, Results | None] | None = None
        self._newest_rows = 0

    def advance(self, block: Block, results: Results, seconds: float, tracks: Results | None = None) -> None:
        """Move on by `seconds`, over which the block's frames are spread."""
        if tracks is not None and self._newest and self._newest[3] is None:
            # Sources share their colour with the first track, so those from before become plain detections.
            self.marks[(self.marks > 0) & (self.marks % INKS == 0)] += 1
        self._newest = block, results, seconds, tracks
        whole, self._rows_owed = divmod(self._rows_owed + seconds / self._row_seconds, 1)
        count = self._newest_rows = min(int(whole), ROWS)
        if count:
            self.image[count:], self.marks[count:] = self.image[: ROWS - count], self.marks[: ROWS - count]
        self._paint_newest()

    def set_beam(self, spectrum: Spectrum, ceiling_db: float, seconds: float, time_scale: object) -> None:
        """Use this beam from the newest block on, in an image `seconds` high. A change of either axis clears it."""
        angles = np.linspace(*spectrum.span, COLUMNS)
        self._row = beam_shades(np.interp(angles, spectrum.angles, spectrum.curve(spectrum.beam_db)), ceiling_db)
        self._ceiling_db = ceiling_db
        self._spectrum, scale = spectrum, (spectrum.axis, spectrum.span, seconds, time_scale)
        if scale != self._scale and self._newest:
            self._scale, self._row_seconds, self.image[:], self.marks[:] = scale, seconds / ROWS, 0, 0
            self.advance(*self._newest)
        elif self._newest_rows:
            self._paint_newest()

    def _paint_newest(self) -> None:
        if self._spectrum is None or self._newest is None:
            return
        (block, results, _, tracks), count = self._newest, self._newest_rows
        self.image[:count], self.marks[:count] = self._row, 0
        found = results.columns if self._spectrum.axis else with_bearings(results.columns)
        self._mark(self._spectrum, block, found, INKS * self._levels(found) + (tracks is not None), is_track=False)
        if tracks is not None:
            rows = tracks.columns
            levels = np.where(rows["measured"], np.maximum(self._levels(rows), 2 * _HELD_LEVEL), _HELD_LEVEL)
            self._mark(self._spectrum, block, rows, INKS * levels + 2 + (rows["track"] - 1) % TRACK_INKS, is_track=True)

    def _levels(self, rows: dict[str, NDArray[Any]]) -> NDArray[np.intp]:
        share = 1 + (rows["power_db"] - self._ceiling_db + _HEADROOM_DB) / _MARK_SPAN_DB
        return np.clip(share * LEVELS, 1, LEVELS - 1).astype(np.intp)

    def _mark(
        self, spectrum: Spectrum, block: Block, rows: dict[str, NDArray[Any]], marks: NDArray[Any], *, is_track: bool
    ) -> None:
        """Of marks that share a pixel the strongest shows, except that tracks cover detections."""
        (low, high), count = spectrum.span, self._newest_rows
        angles = spectrum.along(rows[("azimuth_deg", "elevation_deg")[spectrum.axis]])
        columns = np.clip((angles - low) * (COLUMNS / (high - low)), 1, COLUMNS - 2).round().astype(int)
        age = block.first + len(block) - 1 - rows["frame"].astype(int)
        lines = (age * count // len(block))[:, None] + np.arange(max(count // len(block), 1))
        width = 2 + is_track
        pixels = (lines * COLUMNS + columns[:, None])[..., None] + (is_track - np.arange(width))
        if is_track:
            self.marks.put(pixels, 0)
        np.maximum.at(self.marks.ravel(), pixels.ravel(), marks.astype(np.uint8).repeat(width * lines.shape[1]))
