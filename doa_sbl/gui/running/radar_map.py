"""A radar frame as plain arrays, and the cell whose angles are shown."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.gui.running.spectrum import Ceiling
from doa_sbl.gui.running.waterfall import shades
from doa_sbl.model.results import decibels

Cell = tuple[float, float]  # range in m and velocity in m/s
_GATE_BINS = 4.0  # that a target may move from one picture to the next, and still be followed
_ABOVE_NOISE_DB = 25.0  # the least that the map's shades span


@dataclass(frozen=True)
class RadarMap:
    image: NDArray[np.uint8]  # (velocities, ranges)
    ranges: Reals
    velocities: Reals
    points: dict[str, Reals]
    wrapped: Reals  # each point's velocity as the map shows it
    cell: Cell  # on the map
    in_cell: NDArray[np.bool_]  # for each point


class RadarMapper:
    """Follows the clicked target from frame to frame. Until a click, that is the strongest."""

    def __init__(self) -> None:
        self._clicked: Cell | None = None
        self._cell: Cell | None = None
        self._ceiling = Ceiling()

    def map(self, radar: Any, clicked: Cell | None) -> RadarMap:
        """`radar` is the pipeline's `RadarPicture`."""
        if clicked is not self._clicked:
            self._clicked = self._cell = clicked
        points, chirp = radar.points, radar.chirp
        ranges, wrapped = points["range_m"], radar.on_map(points["velocity_mps"])

        def bins_from(cell: Cell) -> Reals:
            return np.hypot((ranges - cell[0]) / chirp.range_step, (wrapped - cell[1]) / chirp.velocity_step)

        cell, index = self._cell or (0.0, 0.0), None
        if len(ranges) and self._cell and bins_from(cell).min() <= _GATE_BINS:
            index = bins_from(cell).argmin()
        elif len(ranges) and clicked is None:
            index = points["power_db"].argmax()
        if index is not None:
            cell = self._cell = float(ranges[index]), float(wrapped[index])
        power_db = decibels(radar.power[::-1].astype(float))
        floor_db = float(np.median(power_db[::4, ::4])) - 3
        top_db = max(self._ceiling.follow(power_db.max()) - 5, floor_db + _ABOVE_NOISE_DB)
        image = shades(power_db, top_db, top_db - floor_db)
        return RadarMap(image, radar.ranges, radar.velocities, points, wrapped, cell, bins_from(cell) < 0.5)
