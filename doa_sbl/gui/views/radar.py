"""A radar's maps over range, and what its plots share. A click on any chooses the cell whose angles are shown."""

import functools
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QLinearGradient, QMouseEvent, QPainter, QResizeEvent

from arrays.kinds import Reals
from doa_sbl.gui.running.radar_map import RadarMap, Shaded
from doa_sbl.gui.running.waterfall import SHADES
from doa_sbl.gui.theme import pen
from doa_sbl.gui.views.canvas import Canvas, draw_dots, edges, nearest

_POINT, _CHOSEN = "#ff4d4d", "#ffffff"  # on the maps, whose colours are the same in both themes
_FEW = 30  # points, up to which their marks are large
_BAR = 40, 90  # pixels, the least and the most of a scale's length
_ENDS = "-12.5   +12.5 m/s    "  # about the widest text beside a scale


class Key(NamedTuple):
    """What stands above a plot: its title, and the scale of its colours."""

    title: str
    colours: tuple[str, ...]
    low: str
    high: str


class RadarPlot(Canvas):
    picked = Signal(object)  # range in m and velocity in m/s
    _key: Key | None = None
    _lines = 0  # that the key takes

    def __init__(self, across: str, up: str) -> None:
        super().__init__(across, up)
        self.box.setMouseEnabled(True, True)
        self.plotItem.getAxis("left").setWidth(46)
        self._make_room()

    @property
    def radar(self) -> RadarMap:
        return self.picture.radar

    def marks(self) -> tuple[Reals, Reals]:
        """The points' pixels."""
        raise NotImplementedError

    def pick_between(self, event: QMouseEvent) -> None:
        """A click on no point."""

    def set_key(self, key: Key) -> None:
        if key != self._key:
            self._key = key
            self._make_room()
            self._redraw_all()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._key is not None:
            self._make_room()

    def _make_room(self) -> None:
        """In a narrow plot the scale goes below the title."""
        metrics = self.fontMetrics()
        lines = (
            2 if self._key and metrics.horizontalAdvance(self._key.title + _ENDS) + _BAR[0] + 20 > self.width() else 1
        )
        if lines != self._lines:
            self._lines = lines
            self.plotItem.setContentsMargins(2, lines * metrics.height() + 8, 8, 2)

    def draw_ground(self, painter: QPainter) -> None:
        """The key lies outside the axes, where no point can cover it."""
        super().draw_ground(painter)
        if (key := self._key) is None:
            return
        painter.setClipping(False)
        painter.setPen(QColor(self.theme.text))
        metrics, is_beside = painter.fontMetrics(), self._lines == 1
        first = QRect(6, 2, self.area.right() - 6, metrics.height() + 4)
        strip = first if is_beside else first.translated(0, metrics.height())
        title, low, high = (metrics.horizontalAdvance(text) + 5 for text in (key.title, key.low, key.high))
        length = int(np.clip(strip.width() - title * is_beside - low - high - 10, *_BAR))
        bar = QRectF(strip.right() - high - length, strip.center().y() - 4, length, 10)
        gradient = QLinearGradient(bar.topLeft(), bar.topRight())
        gradient.setStops(list(zip(np.linspace(0, 1, len(key.colours)), map(QColor, key.colours), strict=True)))
        painter.fillRect(bar, gradient)
        left, right = (
            Qt.AlignmentFlag.AlignVCenter | side for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
        )
        painter.drawText(strip, right, key.high)
        painter.drawText(strip.adjusted(0, 0, -high - length - 5, 0), right, key.low)
        room = strip.width() - (low + length + high + 5) * is_beside
        painter.drawText(first, left, metrics.elidedText(key.title, Qt.TextElideMode.ElideRight, room))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture is not None and event.button() == Qt.MouseButton.LeftButton:
            if (index := nearest(*self.marks(), event)) is not None:
                self.picked.emit((float(self.radar.points["range_m"][index]), float(self.radar.wrapped[index])))
            elif self.area.contains(event.position().toPoint()):
                self.pick_between(event)
        super().mousePressEvent(event)


class _MapPlot(RadarPlot):
    """Power over range and one more axis, with a ring on each point."""

    def __init__(self, title: str, up: str) -> None:
        super().__init__("range (m)", up)
        self._title = title

    @property
    def shaded(self) -> Shaded:
        raise NotImplementedError

    def chosen(self) -> tuple[Reals, Reals]:
        """The pixels of the cell whose angles are shown."""
        raise NotImplementedError

    def prepare(self) -> None:
        self.set_limits(edges(self.radar.ranges), edges(self.shaded.axis))
        low, high = self.shaded.scale_db
        colours = tuple(QColor(rgb).name() for rgb in _heat()[:: (SHADES - 1) // 5])
        self.set_key(Key(self._title, colours, f"{low:z.0f}", f"{high:z.0f} dB"))

    def draw(self, painter: QPainter) -> None:
        (x, y), shaded = self.marks(), self.shaded
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.draw_image(painter, shaded.image, edges(self.radar.ranges), edges(shaded.axis)[::-1], shades=_heat())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_dots(painter, x, y, _POINT, 5 if len(x) <= _FEW else 1.6, is_hollow=len(x) <= _FEW)
        painter.setPen(pen(_CHOSEN, 1.5))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for left, top in zip(*self.chosen(), strict=True):
            painter.drawRect(QRectF(left - 8, top - 8, 16, 16))


class RangeDopplerPlot(_MapPlot):
    def __init__(self) -> None:
        super().__init__("Range-Doppler", "velocity (m/s)")
        self.setToolTip("The points are red. Click a cell to see its angles below; a square marks it.")

    @property
    def shaded(self) -> Shaded:
        return self.radar.doppler

    def marks(self) -> tuple[Reals, Reals]:
        return self.pixels(self.radar.points["range_m"], self.radar.wrapped)

    def chosen(self) -> tuple[Reals, Reals]:
        return self.pixels(self.radar.cell[:1], self.radar.cell[1:])

    def pick_between(self, event: QMouseEvent) -> None:
        self.picked.emit(self.under(event))


class RangeAnglePlot(_MapPlot):
    def __init__(self) -> None:
        super().__init__("Points over FFT", "azimuth (°)")
        self.setToolTip(
            "The points in red, over the beams of an FFT across the elements. Click a point to see its cell."
        )

    @property
    def shaded(self) -> Shaded:
        return self.radar.angle

    def marks(self) -> tuple[Reals, Reals]:
        return self.pixels(self.radar.points["range_m"], self.radar.points["azimuth_deg"])

    def chosen(self) -> tuple[Reals, Reals]:
        x, y = self.marks()
        return x[self.radar.in_cell], y[self.radar.in_cell]


@functools.cache
def _heat() -> list[int]:
    """The maps' colour table."""
    return [QColor(*colour).rgb() for colour in pg.colormap.get("viridis").getLookupTable(nPts=SHADES).tolist()]
