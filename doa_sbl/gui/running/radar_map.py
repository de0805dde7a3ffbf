"""A radar frame as plain arrays, and the cell whose angles are shown."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.gui.running.spectrum import Ceiling
from doa_sbl.gui.running.waterfall import shades
from doa_sbl.model.results import decibels

Cell = tuple[float, float]  # range in m and velocity in m/s
Rows = dict[str, NDArray[Any]]
_GATE_BINS = 4.0  # that a target may move from one picture to the next, and still be followed
_BELOW_NOISE_DB = 8.0  # where the shades start, so that the noise shows and faint targets stand out of it
_SPAN_DB = 25.0, 55.0  # the least and the most that they span
_STEP_DB = 5.0
_SPEEDS = (1, 2, 5, 10, 20, 50, 100)  # m/s, at the ends of the scale of colours
_ROOM_STEPS = 8  # within the last range
_REMEMBERED = 60  # pictures, over which the scale of speeds holds and the tracks leave trails


class Shaded(NamedTuple):
    image: NDArray[np.uint8]  # (rows, ranges), with the last of `axis` on top
    axis: Reals
    scale_db: tuple[float, float]


@dataclass(frozen=True)
class RadarMap:
    ranges: Reals
    doppler: Shaded  # over velocity
    angle: Shaded  # over azimuth
    points: Rows
    wrapped: Reals  # each point's velocity as the map shows it
    cell: Cell  # on the map
    in_cell: NDArray[np.bool_]  # for each point
    fastest: float  # m/s, which few points exceed
    room: tuple[float, float]  # m ahead and to each side, within which the points have lain
    own_velocity: Reals | None
    tracks: Rows | None
    trails: dict[int, Reals]  # (N, 2) the recent x and y of each track


def _most(values: Reals) -> float:
    """The greatest size, but for one in twenty that may be ghosts."""
    return float(np.sort(np.abs(values))[len(values) * 19 // 20]) if len(values) else 0.0


class _Shading:
    """Keeps one map's scale steady."""

    def __init__(self) -> None:
        self._ceiling, self._low_db = Ceiling(), math.inf

    def shade(self, power: Reals, axis: Reals) -> Shaded:
        power_db = decibels(power[::-1])
        low_db = float(np.median(power_db[::4, ::4])) - _BELOW_NOISE_DB
        if abs(low_db - self._low_db) > _STEP_DB / 2:
            self._low_db = round(low_db)
        span_db = float(np.clip(self._ceiling.follow(power_db.max()) - _STEP_DB - self._low_db, *_SPAN_DB))
        return Shaded(shades(power_db, self._low_db + span_db, span_db), axis, (self._low_db, self._low_db + span_db))


class RadarMapper:
    """Follows the clicked target from frame to frame. Until a click, that is the strongest."""

    def __init__(self) -> None:
        self._clicked: Cell | None = None
        self._cell: Cell | None = None
        self._doppler, self._angle = _Shading(), _Shading()
        self._room = np.zeros(2)  # it only grows, since each change undoes the zoom
        self._speeds: deque[float] = deque(maxlen=_REMEMBERED)
        self._places: deque[tuple[int, dict[int, Reals]]] = deque(maxlen=_REMEMBERED)  # by frame and track

    def map(self, radar: Any, clicked: Cell | None, frame: int, tracks: Rows | None) -> RadarMap:
        """`radar` is the pipeline's `RadarPicture`, and `tracks` are the rows of that frame."""
        points, wrapped = radar.points, radar.on_map(radar.points["velocity_mps"])
        self._speeds.append(_most(points["velocity_mps"]))
        step = radar.ranges[-1] / _ROOM_STEPS
        wanted = [step * math.ceil(_most(points[name]) / step + 0.3) for name in ("x_m", "y_m")]
        self._room = np.maximum(self._room, wanted)
        fastest = next((speed for speed in _SPEEDS if 1.05 * speed >= max(self._speeds)), _SPEEDS[-1])
        return RadarMap(
            radar.ranges,
            self._doppler.shade(radar.power, radar.velocities),
            self._angle.shade(radar.range_angle.T, radar.azimuths),
            points,
            wrapped,
            *self._follow(radar, wrapped, clicked),
            fastest=fastest,
            room=(self._room[0], self._room[1]),
            own_velocity=radar.radar_velocity,
            tracks=tracks,
            trails=self._trails(frame, tracks),
        )

    def _follow(self, radar: Any, wrapped: Reals, clicked: Cell | None) -> tuple[Cell, NDArray[np.bool_]]:
        if clicked is not self._clicked:
            self._clicked = self._cell = clicked
        ranges, chirp = radar.points["range_m"], radar.chirp

        def bins_from(cell: Cell) -> Reals:
            return np.hypot((ranges - cell[0]) / chirp.range_step, (wrapped - cell[1]) / chirp.velocity_step)

        cell, index = self._cell or (0.0, 0.0), None
        if len(ranges) and self._cell and bins_from(cell).min() <= _GATE_BINS:
            index = bins_from(cell).argmin()
        elif len(ranges) and clicked is None:
            index = radar.points["power_db"].argmax()
        if index is not None:
            cell = self._cell = float(ranges[index]), float(wrapped[index])
        return cell, bins_from(cell) < 0.5

    def _trails(self, frame: int, tracks: Rows | None) -> dict[int, Reals]:
        if tracks is None or (self._places and frame < self._places[-1][0]):
            self._places.clear()
        if tracks is None:
            return {}
        now = dict(zip(tracks["track"].tolist(), np.stack([tracks["x_m"], tracks["y_m"]], axis=1), strict=True))
        if self._places and self._places[-1][0] == frame:
            self._places.pop()
        self._places.append((frame, now))
        trails: dict[int, list[Reals]] = {number: [] for number in now}
        for _, places in self._places:
            trails = {number: [*trails[number], places[number]] if number in places else [] for number in now}
        return {number: np.array(trail) for number, trail in trails.items()}
