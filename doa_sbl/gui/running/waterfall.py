"""The recent past as an image of fixed size."""

import numpy as np
from numpy.typing import NDArray

from doa_sbl.gui.running.spectrum import Spectrum
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results

ROWS, COLUMNS = 200, 720
DETECTION = 255  # lower values are the beamformer's power


def shades(power_db: NDArray[np.float64], top_db: float, span_db: float = 35.0) -> NDArray[np.uint8]:
    """Powers as image values below `DETECTION`."""
    return np.clip((power_db - top_db + span_db) * ((DETECTION - 1) / span_db), 0, DETECTION - 1).astype(np.uint8)


class Waterfall:
    """Bearing across and time down, newest on top: the beam of the frames that were drawn, the sources of all."""

    def __init__(self) -> None:
        self.image = np.zeros((ROWS, COLUMNS), np.uint8)
        self._spectrum: Spectrum | None = None
        self._row = self.image[0].copy()
        self._scale: object = None
        self._row_seconds, self._rows_owed = 1.0, 0.0

    def set_beam(self, spectrum: Spectrum, top_db: float, seconds: float, time_scale: object) -> None:
        """Use this beam from now on, in an image `seconds` high. A change of either axis starts it afresh."""
        scale = (spectrum.axis, spectrum.span, seconds, time_scale)
        if scale != self._scale:
            self.image[:] = 0
        self._scale, self._spectrum, self._row_seconds = scale, spectrum, seconds / ROWS
        angles = np.linspace(*spectrum.span, COLUMNS)
        self._row = shades(np.interp(angles, spectrum.angles, spectrum.curve(spectrum.beam_db)), top_db)

    def advance(self, block: Block, results: Results, seconds: float) -> None:
        """Move on by `seconds`, over which the block's frames are spread."""
        if self._spectrum is None:
            return
        whole, self._rows_owed = divmod(self._rows_owed + seconds / self._row_seconds, 1)
        count = min(int(whole), ROWS)
        if count:
            self.image[count:] = self.image[: ROWS - count]
            self.image[:count] = self._row
        low, high = self._spectrum.span
        angles = self._spectrum.along(results.columns[("azimuth_deg", "elevation_deg")[self._spectrum.axis]])
        columns = np.clip((angles - low) * (COLUMNS / (high - low)), 1, COLUMNS - 1).round().astype(int)
        age = block.first + len(block) - 1 - results.columns["frame"].astype(int)
        rows = (age * count // len(block))[:, None] + np.arange(max(count // len(block), 1))
        self.image[rows, columns[:, None]] = self.image[rows, columns[:, None] - 1] = DETECTION
