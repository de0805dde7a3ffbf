"""The recent past as an image of fixed size."""

import math

import numpy as np
from numpy.typing import NDArray

from doa_sbl.gui.running.spectrum import Spectrum
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results

ROWS, COLUMNS = 200, 720
DETECTION = 255  # lower values are the beamformer's power
_LEAST_SPAN_DB, _MOST_SPAN_DB = 5.0, 28.0


def shades(power_db: NDArray[np.float64], top_db: float, span_db: float) -> NDArray[np.uint8]:
    """Powers as image values below `DETECTION`."""
    return np.clip((power_db - top_db + span_db) * ((DETECTION - 1) / span_db), 0, DETECTION - 1).astype(np.uint8)


def beam_shades(beam_db: NDArray[np.float64], ceiling_db: float) -> NDArray[np.uint8]:
    """A beam as image values. A shallow one, such as a room's, is stretched; one far below the ceiling stays faint."""
    top_db = max(beam_db.max(), ceiling_db - 10)
    return shades(beam_db, top_db, min(max(top_db - beam_db.min(), _LEAST_SPAN_DB), _MOST_SPAN_DB))


class Waterfall:
    """Bearing across and time down, newest on top: the beam of the frames that were drawn, the sources of all."""

    def __init__(self) -> None:
        self.image = np.zeros((ROWS, COLUMNS), np.uint8)
        self._spectrum: Spectrum | None = None
        self._row = self.image[0].copy()
        self._scale: object = None
        self._row_seconds, self._rows_owed = math.inf, 0.0
        self._newest: tuple[Block, Results, float] | None = None
        self._newest_rows = 0

    def advance(self, block: Block, results: Results, seconds: float) -> None:
        """Move on by `seconds`, over which the block's frames are spread."""
        self._newest = block, results, seconds
        whole, self._rows_owed = divmod(self._rows_owed + seconds / self._row_seconds, 1)
        count = self._newest_rows = min(int(whole), ROWS)
        if count:
            self.image[count:] = self.image[: ROWS - count]
        self._paint_newest()

    def set_beam(self, spectrum: Spectrum, ceiling_db: float, seconds: float, time_scale: object) -> None:
        """Use this beam from the newest block on, in an image `seconds` high. A change of either axis clears it."""
        angles = np.linspace(*spectrum.span, COLUMNS)
        self._row = beam_shades(np.interp(angles, spectrum.angles, spectrum.curve(spectrum.beam_db)), ceiling_db)
        self._spectrum, scale = spectrum, (spectrum.axis, spectrum.span, seconds, time_scale)
        if scale != self._scale and self._newest:
            self._scale, self._row_seconds, self.image[:] = scale, seconds / ROWS, 0
            self.advance(*self._newest)
        elif self._newest_rows:
            self._paint_newest()

    def _paint_newest(self) -> None:
        if self._spectrum is None or self._newest is None:
            return
        (block, results, _), count = self._newest, self._newest_rows
        self.image[:count] = self._row
        low, high = self._spectrum.span
        angles = self._spectrum.along(results.columns[("azimuth_deg", "elevation_deg")[self._spectrum.axis]])
        columns = np.clip((angles - low) * (COLUMNS / (high - low)), 1, COLUMNS - 1).round().astype(int)
        age = block.first + len(block) - 1 - results.columns["frame"].astype(int)
        rows = (age * count // len(block))[:, None] + np.arange(max(count // len(block), 1))
        self.image[rows, columns[:, None]] = self.image[rows, columns[:, None] - 1] = DETECTION
