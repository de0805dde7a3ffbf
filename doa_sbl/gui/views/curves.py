"""Sources as stems over the beamformer's curve, Cartesian or polar, and their bearings against time."""

import math

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from arrays.angles import compass_bearing
from arrays.kinds import Reals
from doa_sbl.gui.running.spectrum import RANGE_DB, Spectrum
from doa_sbl.gui.theme import pen
from doa_sbl.gui.views.canvas import Canvas, draw_dots, draw_lines, polygon
from doa_sbl.gui.views.directions import BAR_SIGMAS, DirectionPlot, Track

ANGLES = ("azimuth", "elevation")
_KNOB_HEIGHT = 0.9
_LEAST_STEM = 0.08
_CARDINALS = {"000°": "N", "090°": "E", "180°": "S", "270°": "W"}


class _CurvePlot(DirectionPlot):
    """Draws in terms of an angle and a height from 0, the floor, to 1, the top of the scale."""

    def place(self, angles: ArrayLike, heights: ArrayLike) -> tuple[Reals, Reals]:
        """Pixels, for angles in degrees within the field of view."""
        raise NotImplementedError

    def draw(self, painter: QPainter) -> None:
        self._draw_beam(painter)
        angles = self._angles(self.truth)
        painter.setPen(pen(self.theme.truth, 1, (4, 3)))
        draw_lines(painter, *self.place(angles, 0), *self.place(angles, _KNOB_HEIGHT))
        draw_dots(painter, *self.place(angles, _KNOB_HEIGHT + 0 * angles), self.theme.truth, 5.5)
        for spectrum, colour, chosen in self.marks():
            self._draw_estimate(painter, spectrum, colour, chosen)
        for track in self.tracks:
            angle, height = self._angles(track.direction), self._stem_heights(track.power_db)
            colour = self.theme.track(track.number)
            self._draw_bars(painter, angle, height, track.errors, colour)
            painter.setPen(pen(colour, 2, (2, 2) if track.is_held else ()))
            draw_lines(painter, *self.place(angle, 0), *self.place(angle, height))
            self.draw_tip(painter, track)
        self.draw_key(painter)

    def tip(self, track: Track) -> tuple[Reals, Reals]:
        return self.place(self._angles(track.direction), self._stem_heights(track.power_db))

    def _draw_beam(self, painter: QPainter) -> None:
        angles, heights = self._curve(self.spectrum, self.spectrum.beam_db)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(self.theme.beam_fill))
        painter.drawPolygon(polygon(*self.place(np.r_[angles[0], angles, angles[-1]], np.r_[0, heights, 0])))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(pen(self.theme.beam))
        painter.drawPolyline(polygon(*self.place(angles, heights)))

    def _draw_estimate(self, painter: QPainter, spectrum: Spectrum, colour: str, chosen: slice) -> None:
        angles, heights = self._angles(spectrum.directions[chosen]), self._stem_heights(spectrum.power_db[chosen])
        painter.setPen(pen(colour))
        if spectrum.own_db is not None:
            painter.drawPolyline(polygon(*self.place(*self._curve(spectrum, spectrum.own_db))))
        if self.picture.tracks is None:
            self._draw_bars(painter, angles, heights, spectrum.errors[chosen], colour)
        tips = self.place(angles, heights)
        width = 2 if spectrum is self.spectrum else 4.5  # so that the one behind shows where both agree
        width /= 1 if self.picture.tracks is None else 2
        painter.setPen(pen(colour, width))
        draw_lines(painter, *self.place(angles, 0), *tips)
        draw_dots(painter, *tips, colour, width + 1.5)
        for twins, height in zip(spectrum.twins[chosen], heights, strict=True):
            if len(twins):
                places = self.place(self._angles(twins), np.full(len(twins), height))
                draw_dots(painter, *places, colour, 4, is_hollow=True)

    def _draw_bars(self, painter: QPainter, angles: Reals, heights: Reals, errors: Reals, colour: str) -> None:
        reach = np.minimum(BAR_SIGMAS * np.nan_to_num(errors[:, self.spectrum.axis]), 45)
        ends = np.concatenate([angles - reach, angles + reach]), np.concatenate([heights, heights])
        painter.setPen(pen(colour))
        draw_lines(painter, *self.place(*ends), *self.place(np.concatenate([angles, angles]), ends[1]))
        draw_lines(painter, *self.place(ends[0], ends[1] - 0.015), *self.place(ends[0], ends[1] + 0.015))

    def _curve(self, spectrum: Spectrum, values: Reals) -> tuple[Reals, Reals]:
        angles, heights = spectrum.angles, self._heights(spectrum.curve(values))
        if spectrum.span[0] < angles[0]:  # close the turn
            return np.r_[spectrum.span[0], angles], np.r_[heights[-1], heights]
        return angles, heights

    def _angles(self, directions: Reals) -> Reals:
        return self.spectrum.along(directions[:, self.spectrum.axis])

    def _stem_heights(self, power_db: Reals) -> Reals:
        """A scan's emitters in other channels can be far below the loudest."""
        return np.maximum(self._heights(power_db), _LEAST_STEM * self.picture.is_scan)

    def _heights(self, power_db: Reals) -> Reals:
        return np.minimum(np.maximum(1 + (power_db - self.picture.top_db) / RANGE_DB, 0), 1.05)


class CartesianPlot(_CurvePlot):
    def __init__(self) -> None:
        super().__init__("azimuth (°)", "power (dB)")
        self.box.setMouseEnabled(True, False)

    def prepare(self) -> None:
        self.set_angle(ANGLES[self.spectrum.axis], "power (dB)")
        self.set_limits(self.spectrum.span, (self.picture.top_db - RANGE_DB, self.picture.top_db))

    def place(self, angles: ArrayLike, heights: ArrayLike) -> tuple[Reals, Reals]:
        return self.pixels(angles, np.multiply(heights, RANGE_DB) + (self.picture.top_db - RANGE_DB))

    def handles(self, event: QMouseEvent) -> tuple[Reals, Reals]:
        x, _ = self.place(self._angles(self.truth), 0)
        return x, np.full(len(x), event.position().y())

    def angles_at(self, x: float, y: float) -> dict[str, float]:
        return {ANGLES[self.spectrum.axis]: float(np.clip(x, *self.spectrum.span))}


class PolarPlot(_CurvePlot):
    """The scene from above, with north up or with +x up and +y to the left; for an upright line, from the side."""

    _MARGIN = 0.17
    _ground: object = None
    is_north_up = False

    def __init__(self) -> None:
        super().__init__()
        self.box.setAspectLocked()

    def prepare(self) -> None:
        x, y = self._points(np.linspace(*self.spectrum.span, 25), 1)
        across, up = ((min(part.min(), 0) - self._MARGIN, max(part.max(), 0) + self._MARGIN) for part in (x, y))
        self.set_limits(across, (up[0], up[1] + self._MARGIN))
        ground = (self.spectrum.span, self.picture.top_db, self.picture.heading, self._turn)
        if ground != self._ground:
            self._ground = ground
            self._redraw_all()

    def place(self, angles: ArrayLike, heights: ArrayLike) -> tuple[Reals, Reals]:
        return self.pixels(*self._points(angles, heights))

    def handles(self, event: QMouseEvent) -> tuple[Reals, Reals]:
        return self.place(self._angles(self.truth), min(math.hypot(*self.under(event)), _KNOB_HEIGHT))

    def angles_at(self, x: float, y: float) -> dict[str, float]:
        angle = np.degrees(np.arctan2(y, x)) - self._turn
        return {ANGLES[self.spectrum.axis]: float(np.clip(self.spectrum.along(angle), *self.spectrum.span))}

    def describe(self, x: float, y: float) -> str:
        ((name, angle),) = self.angles_at(x, y).items()
        if self.picture.compass is not None:
            name, angle = "compass bearing", float(compass_bearing(angle, self.picture.compass))
        return f"{name} (°) {angle:.2f}, power (dB) {self.picture.top_db + RANGE_DB * (math.hypot(x, y) - 1):.2f}"

    def draw_ground(self, painter: QPainter) -> None:
        low, high = self.spectrum.span
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(pen(self.theme.grid, 1.3))
        for height in (1 / 3, 2 / 3, 1):
            painter.drawPolyline(polygon(*self.place(np.linspace(low, high, 121), height)))
        step = 30 if high - low > 90 else 10
        heading = None if self.spectrum.axis else self.picture.heading
        zero = heading or 0
        first, last = math.floor((low - zero) / step), math.floor((high - zero) / step)
        spokes = zero + step * np.arange(first + (high - low == 360 or zero + step * first < low), last + 1)
        draw_lines(painter, *self.place(spokes, 0), *self.place(spokes, 1))
        painter.setPen(QColor(self.theme.text))
        for angle, x, y in zip(spokes, *self.place(spokes, 1.11), strict=True):
            text = f"{angle:.0f}°" if heading is None else f"{compass_bearing(angle, heading):03.0f}°"
            text = text if heading is None else _CARDINALS.get(text, text)
            painter.drawText(QRectF(x - 40, y - 20, 80, 40), Qt.AlignmentFlag.AlignCenter, text)
        painter.setPen(QColor(self.theme.faint))
        scale = f"rim {self.picture.top_db:.0f} dB\nrings {RANGE_DB / 3:.0f} dB apart"
        scale += "" if heading is None else "\ncompass bearings"
        painter.drawText(self.area.adjusted(8, 24, 0, 0), Qt.AlignmentFlag.AlignLeft, scale)

    @property
    def _turn(self) -> float:
        """Where the angle 0 is drawn, in degrees anticlockwise from the right."""
        return 0 if self.spectrum.axis else 90 - self.is_north_up * (self.picture.compass or 0)

    def _points(self, angles: ArrayLike, heights: ArrayLike) -> tuple[Reals, Reals]:
        turn = np.radians(np.add(angles, self._turn))
        return np.multiply(np.cos(turn), heights), np.multiply(np.sin(turn), heights)


class HistoryPlot(Canvas):
    def __init__(self) -> None:
        super().__init__("azimuth (°)", "seconds ago")
        self.box.invertY()
        self.box.setMouseEnabled(True, False)

    def prepare(self) -> None:
        spectrum, (*_, depth, unit) = self.picture.spectrum, self.picture.history
        self.set_angle(ANGLES[spectrum.axis], f"{unit} ago")
        self.set_limits(spectrum.span, (0, depth))

    def draw(self, painter: QPainter) -> None:
        image, marks, depth, _ = self.picture.history
        self.draw_image(painter, image, self.picture.spectrum.span, (0, depth), marks)
