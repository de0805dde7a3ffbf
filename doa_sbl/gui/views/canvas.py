"""What all plots share: pyqtgraph's axes and zoom, around a picture that is painted in pixels.

One plot item for each stem, bar and marker would cost more to move than a redraw may take. So each plot paints its
marks in one pass, over a grid that Qt keeps as a cached image, and the axes are left alone until they change.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike, NDArray
from PySide6.QtCore import QEvent, QLineF, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPolygonF

from arrays.angles import compass_bearing
from arrays.kinds import Reals
from doa_sbl.gui.theme import LIGHT, Theme, pen

Range = tuple[float, float]
_FAR = 30_000.0  # pixels; Qt's rasteriser is slow or wrong far beyond the plot
REACH = 12  # pixels within which a click takes a mark


class _Axis(pg.AxisItem):
    """Ticks a wide range of angles at the multiples of 15 degrees that people think in.

    With a `heading`, its coordinate is still the azimuth, but the ticks are those of the compass.
    """

    heading: float | None = None

    def tickValues(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, list[float]]]:
        if (heading := self.heading) is None:
            return super().tickValues(minVal, maxVal, size)
        levels = super().tickValues(heading - maxVal, heading - minVal, size)
        return [(step, [heading - bearing for bearing in bearings]) for step, bearings in levels]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        bearings = values if self.heading is None else compass_bearing(values, self.heading).tolist()
        return super().tickStrings(bearings, scale, spacing)

    def tickSpacing(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, float]]:
        span = abs(maxVal - minVal)
        if "°" not in self.labelText or span < 75:
            return super().tickSpacing(minVal, maxVal, size)
        step = next((step for step in (15, 30, 45) if step * size / span >= 45), 90)
        return [(step, 0), (step / 3, 0)]


class Canvas(pg.PlotWidget):
    """A subclass paints in `draw`, and what changes only with the axes in `draw_ground`."""

    pointed = Signal(str)  # the coordinates under the mouse

    def __init__(self, across: str = "", up: str = "") -> None:
        super().__init__(enableMenu=False, axisItems={side: _Axis(side) for side in ("bottom", "left")})
        self.theme, self.box = LIGHT, self.plotItem.getViewBox()
        self.picture: Any = None
        self._labels, self._limits = (across, up), ((0.0, 1.0), (0.0, 1.0))
        self.plotItem.hideButtons()
        self.plotItem.setContentsMargins(2, 8, 14, 2)
        self.box.setMouseEnabled(False, False)
        self.box.disableAutoRange()
        self.setMinimumSize(150, 110)
        for side, label in zip(("bottom", "left"), self._labels, strict=True):
            self.plotItem.showAxis(side, bool(label))
            self.plotItem.getAxis(side).enableAutoSIPrefix(False)
            self.plotItem.getAxis(side).setStyle(tickLength=4, maxTickLevel=1, maxTextLevel=0)
        self.plotItem.getAxis("left").setWidth(54 if up else 0)
        self.box.sigTransformChanged.connect(self._redraw_all)

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self.setBackground(theme.plot)
        for side, label in zip(("bottom", "left"), self._labels, strict=True):
            axis = self.plotItem.getAxis(side)
            axis.setPen(theme.faint)
            axis.setTextPen(theme.text)
            axis.setLabel(label, color=theme.text)
        self._redraw_all()

    def set_labels(self, across: str, up: str) -> None:
        if (across, up) != self._labels:
            self._labels = (across, up)
            self.set_theme(self.theme)

    def set_angle(self, name: str, up: str) -> None:
        """Label the axes. If the picture has a compass, its bearings rise to the right in place of the azimuth."""
        axis, heading = self.plotItem.getAxis("bottom"), self.picture.compass
        self.set_labels(f"{name if heading is None else 'compass bearing'} (°)", up)
        if heading != axis.heading:
            axis.heading = heading
            self.box.invertX(heading is not None)
            self.set_theme(self.theme)

    def set_limits(self, across: Range, up: Range) -> None:
        """The whole of each axis. An axis that has not changed keeps the user's zoom."""
        before, self._limits = self._limits, (across, up)
        for name, old, new in zip("xy", before, self._limits, strict=True):
            if old != new:
                if not self.box.state["aspectLocked"]:
                    self.box.setLimits(**{f"{name}Min": new[0], f"{name}Max": new[1]})
                self.box.setRange(**{f"{name}Range": new}, padding=0)
        if before != self._limits and self.box.state["aspectLocked"]:
            self.reset_zoom()

    def reset_zoom(self) -> None:
        self.box.setRange(xRange=self._limits[0], yRange=self._limits[1], padding=0)

    def show_picture(self, picture: Any) -> None:
        self.picture = picture
        if picture is not None:
            self.prepare()
        self.viewport().update(self.area)

    def prepare(self) -> None:
        """Fit the axes to a new picture."""

    def draw(self, painter: QPainter) -> None:
        """Paint the picture."""

    def draw_ground(self, painter: QPainter) -> None:
        """Grid lines at the axes' ticks."""
        area = QRectF(self.area)
        painter.setPen(pen(self.theme.grid))
        (across, up), ticks = self.box.viewRange(), []
        for side, ends, size in (("bottom", across, area.width()), ("left", up, area.height())):
            levels = self.plotItem.getAxis(side).tickValues(*ends, size)
            ticks.append(levels[0][1] if levels else [])
        draw_lines(painter, self.pixels(ticks[0], 0)[0], area.top(), None, area.bottom())
        draw_lines(painter, area.left(), self.pixels(0, ticks[1])[1], area.right(), None)

    def describe(self, x: float, y: float) -> str:
        heading = self.plotItem.getAxis("bottom").heading
        x = x if heading is None else float(compass_bearing(x, heading))
        return ", ".join(f"{label} {value:.2f}" for label, value in zip(self._labels, (x, y), strict=True) if label)

    @property
    def area(self) -> QRect:
        """The pixels inside the axes. Redrawing just these spares the axes."""
        return self.box.sceneBoundingRect().toRect().adjusted(3, 0, 0, -3)

    def pixels(self, x: ArrayLike, y: ArrayLike) -> tuple[Reals, Reals]:
        to = self.box.childGroup.sceneTransform()
        x, y = np.multiply(x, to.m11()) + to.dx(), np.multiply(y, to.m22()) + to.dy()
        return np.minimum(np.maximum(x, -_FAR), _FAR), np.minimum(np.maximum(y, -_FAR), _FAR)

    def under(self, event: QMouseEvent) -> tuple[float, float]:
        """The plot's coordinates at the mouse."""
        point = self.box.mapSceneToView(event.position())
        return point.x(), point.y()

    def draw_image(
        self,
        painter: QPainter,
        values: NDArray[np.uint8],
        across: Range,
        down: Range,
        marks: NDArray[np.uint8] | None = None,
        shades: list[int] | None = None,
    ) -> None:
        """Values (rows, columns) in these shades or the theme's, between the coordinates of the image's edges."""
        step = -1 if self.box.xInverted() else 1
        image = _coloured(values[:, ::step], shades or self.theme.shades, QImage.Format.Format_RGB32)
        if marks is not None:
            with QPainter(image) as over:
                marked = _coloured(marks[:, ::step], self.theme.marks, QImage.Format.Format_ARGB32_Premultiplied)
                over.drawImage(0, 0, marked)
        corners = [self.box.mapViewToScene(QPointF(x, y)) for x, y in zip(across[::step], down, strict=True)]
        painter.drawImage(QRectF(*corners), image)

    def draw_legend(self, painter: QPainter, entries: Iterable[tuple[str, str]]) -> None:
        """Texts, each in its colour, along the top."""
        metrics, area = painter.fontMetrics(), self.area
        left = area.left() + 4
        for text, colour in entries:
            place = QRect(left, area.top(), metrics.horizontalAdvance(text) + 12, metrics.height() + 2)
            painter.fillRect(place, QColor(self.theme.plot))
            painter.setPen(QColor(colour))
            painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)
            left += place.width()

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:
        painter.fillRect(rect, QColor(self.theme.plot))
        if self.picture is not None:
            painter.setFont(self.font())
            painter.setClipRect(self.area)
            self.draw_ground(painter)

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if self.picture is not None:
            painter.setClipRect(self.area)
            self.draw(painter)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        is_inside = self.picture is not None and self.area.contains(event.position().toPoint())
        self.pointed.emit(self.describe(*self.under(event)) if is_inside else "")
        super().mouseMoveEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit("")
        super().leaveEvent(event)

    def _redraw_all(self) -> None:
        self.resetCachedContent()
        self.viewport().update()


def _coloured(values: NDArray[np.uint8], colours: list[int], form: QImage.Format) -> QImage:
    values = np.ascontiguousarray(values)
    image = QImage(values.data, values.shape[1], len(values), values.shape[1], QImage.Format.Format_Indexed8)
    image.setColorTable(colours)
    return image.convertToFormat(form)


def polygon(x: Reals, y: Reals) -> QPolygonF:
    made = pg.functions.create_qpolygonf(len(x))
    points = pg.functions.ndarray_from_qpolygonf(made)
    points[:, 0], points[:, 1] = x, y
    return made


def draw_lines(painter: QPainter, x: ArrayLike, y: ArrayLike, to_x: ArrayLike | None, to_y: ArrayLike | None) -> None:
    """Lines between pixels. An end's coordinate that is None equals the start's."""
    ends = np.broadcast(x, y, x if to_x is None else to_x, y if to_y is None else to_y)
    if ends.size:
        painter.drawLines([QLineF(*end) for end in ends])


def draw_dots(painter: QPainter, x: Reals, y: Reals, colour: str, radius: float, *, is_hollow: bool = False) -> None:
    painter.setPen(pen(colour, 1.6) if is_hollow else Qt.PenStyle.NoPen)
    painter.setBrush(Qt.BrushStyle.NoBrush if is_hollow else QColor(colour))
    for point in zip(x.tolist(), y.tolist(), strict=True):
        painter.drawEllipse(QPointF(*point), radius, radius)


def nearest(x: Reals, y: Reals, event: QMouseEvent, reach: float = REACH) -> int | None:
    """Which of the pixels is at the mouse, if any."""
    distances = np.hypot(x - event.position().x(), y - event.position().y())
    return int(distances.argmin()) if len(distances) and distances.min() <= reach else None


def edges(centres: Reals) -> Range:
    """The outer edges of evenly spaced cells."""
    half = (centres[-1] - centres[0]) / (2 * len(centres) - 2) if len(centres) > 1 else 0.5
    return float(centres[0] - half), float(centres[-1] + half)
