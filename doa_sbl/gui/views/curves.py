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
from doa_sbl.gui.views.directions import BAR_SIGMAS, DirectionPlot

ANGLES = ("azimuth", "elevation")
_KNOB_HEIGHT = 0.9
_LEAST_STEM = 0.08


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
        self.draw_key(painter)

    def _draw_beam(self, painter: QPainter) -> None:
        angles, heights = self._curve(self.spectrum, self.spectrum.beam_db)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(self.theme.beam_fill))
        painter.drawPolygon(polygon(*self.place(np.r_[angles[0], angles, angles[-1]], np.r_[0, heights, 0])))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(pen(self.theme.beam))
        painter.drawPolyline(polygon(*self.place(angles, heights)))

    def _draw_estimate(self, painter: QPainter, spectrum: Spectrum, colour: str, chosen: slice) -> None:
        angles, heights = self._angles(spectrum.directions[chosen]), self._heights(spectrum.power_db[chosen])
        if self.picture.is_scan:  # emitters in other channels can be far below the loudest
            heights = np.maximum(heights, _LEAST_STEM)
        reach = np.minimum(BAR_SIGMAS * np.nan_to_num(spectrum.errors[chosen, spectrum.axis]), 45)
        painter.setPen(pen(colour))
        if spectrum.own_db is not None:
            painter.drawPolyline(polygon(*self.place(*self._curve(spectrum, spectrum.own_db))))
        ends = np.concatenate([angles - reach, angles + reach]), np.concatenate([heights, heights])
        draw_lines(painter, *self.place(*ends), *self.place(np.concatenate([angles, angles]), ends[1]))
        draw_lines(painter, *self.place(ends[0], ends[1] - 0.015), *self.place(ends[0], ends[1] + 0.015))
        tips = self.place(angles, heights)
        width = 2 if spectrum is self.spectrum else 4.5  # so that the one behind shows where both agree
        painter.setPen(pen(colour, width))
        draw_lines(painter, *self.place(angles, 0), *tips)
        draw_dots(painter, *tips, colour, width + 1.5)
        for twins, height in zip(spectrum.twins[chosen], heights, strict=True):
            if len(twins):
                places = self.place(self._angles(twins), np.full(len(twins), height))
                draw_dots(painter, *places, colour, 4, is_hollow=True)

    def _curve(self, spectrum: Spectrum, values: Reals) -> tuple[Reals, Reals]:
        angles, heights = spectrum.angles, self._heights(spectrum.curve(values))
        if spectrum.span[0] < angles[0]:  # close the turn
            return np.r_[spectrum.span[0], angles], np.r_[heights[-1], heights]
        return angles, heights

    def _angles(self, directions: Reals) -> Reals:
        return self.spectrum.along(directions[:, self.spectrum.axis])

    def _heights(self, power_db: Reals) -> Reals:
        return np.minimum(np.maximum(1 + (power_db - self.picture.top_db) / RANGE_DB, 0), 1.05)


class CartesianPlot(_CurvePlot):
    def __init__(self) -> None:
        super().__init__("azimuth (°)", "power (dB)")
        self.box.setMouseEnabled(True, False)

    def prepare(self) -> None:
        self.set_labels(f"{ANGLES[self.spectrum.axis]} (°)", "power (dB)")
        self.set_limits(self.spectrum.span, (self.picture.top_db - RANGE_DB, self.picture.top_db))

    def place(self, angles: ArrayLike, heights: ArrayLike) -> tuple[Reals, Reals]:
        return self.pixels(angles, np.multiply(heights, RANGE_DB) + (self.picture.top_db - RANGE_DB))

    def handles(self, event: QMouseEvent) -> tuple[Reals, Reals]:
        x, _ = self.place(self._angles(self.truth), 0)
        return x, np.full(len(x), event.position().y())

    def angles_at(self, x: float, y: float) -> dict[str, float]:
        return {ANGLES[self.spectrum.axis]: float(np.clip(x, *self.spectrum.span))}


class PolarPlot(_CurvePlot):
    """The scene from above, with +x up and +y to the left; for an upright line, from the side."""

    _MARGIN = 0.17
    _ground: object = None

    def __init__(self) -> None:
        super().__init__()
        self.box.setAspectLocked()

    def prepare(self) -> None:
        x, y = self._points(np.linspace(*self.spectrum.span, 25), 1)
        across, up = ((min(part.min(), 0) - self._MARGIN, max(part.max(), 0) + self._MARGIN) for part in (x, y))
        self.set_limits(across, (up[0], up[1] + self._MARGIN))
        ground = (self.spectrum.span, self.picture.top_db, self.picture.heading)
        if ground != self._ground:
            self._ground = ground
            self._redraw_all()

    def place(self, angles: ArrayLike, heights: ArrayLike) -> tuple[Reals, Reals]:
        return self.pixels(*self._points(angles, heights))

    def handles(self, event: QMouseEvent) -> tuple[Reals, Reals]:
        return self.place(self._angles(self.truth), min(math.hypot(*self.under(event)), _KNOB_HEIGHT))

    def angles_at(self, x: float, y: float) -> dict[str, float]:
        angle = np.degrees(np.arctan2(y, x) if self.spectrum.axis else np.arctan2(-x, y))
        return {ANGLES[self.spectrum.axis]: float(np.clip(self.spectrum.along(angle), *self.spectrum.span))}

    def describe(self, x: float, y: float) -> str:
        ((name, angle),) = self.angles_at(x, y).items()
        return f"{name} (°) {angle:.2f}, power (dB) {self.picture.top_db + RANGE_DB * (math.hypot(x, y) - 1):.2f}"

    def draw_ground(self, painter: QPainter) -> None:
        low, high = self.spectrum.span
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(pen(self.theme.grid, 1.3))
        for height in (1 / 3, 2 / 3, 1):
            painter.drawPolyline(polygon(*self.place(np.linspace(low, high, 121), height)))
        step = 30 if high - low > 90 else 10
        spokes = step * np.arange(math.ceil(low / step) + (high - low == 360), math.floor(high / step) + 1)
        draw_lines(painter, *self.place(spokes, 0), *self.place(spokes, 1))
        painter.setPen(QColor(self.theme.text))
        heading = None if self.spectrum.axis else self.picture.heading
        for angle, x, y in zip(spokes, *self.place(spokes, 1.11), strict=True):
            text = f"{angle:.0f}°" if heading is None else f"{compass_bearing(angle, heading):03.0f}°"
            painter.drawText(QRectF(x - 40, y - 20, 80, 40), Qt.AlignmentFlag.AlignCenter, text)
        painter.setPen(QColor(self.theme.faint))
        scale = f"rim {self.picture.top_db:.0f} dB\nrings {RANGE_DB / 3:.0f} dB apart"
        scale += "" if heading is None else "\ncompass bearings"
        painter.drawText(self.area.adjusted(8, 24, 0, 0), Qt.AlignmentFlag.AlignLeft, scale)

    def _points(self, angles: ArrayLike, heights: ArrayLike) -> tuple[Reals, Reals]:
        turn = np.radians(angles) + (0 if self.spectrum.axis else np.pi / 2)
        return np.multiply(np.cos(turn), heights), np.multiply(np.sin(turn), heights)


class HistoryPlot(Canvas):
    def __init__(self) -> None:
        super().__init__("azimuth (°)", "seconds ago")
        self.box.invertY()
        self.box.setMouseEnabled(True, False)

    def prepare(self) -> None:
        spectrum, (_, depth, unit) = self.picture.spectrum, self.picture.history
        self.set_labels(f"{ANGLES[spectrum.axis]} (°)", f"{unit} ago")
        self.set_limits(spectrum.span, (0, depth))

    def draw(self, painter: QPainter) -> None:
        image, depth, _ = self.picture.history
        self.draw_image(painter, image, self.picture.spectrum.span, (0, depth))
