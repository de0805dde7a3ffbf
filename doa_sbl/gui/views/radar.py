"""A radar's range-Doppler map, and its points from above. A click on either chooses the cell whose angles are shown."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter

from arrays.kinds import Reals
from doa_sbl.gui.theme import pen
from doa_sbl.gui.views.canvas import Canvas, draw_dots, edges, nearest


class _RadarPlot(Canvas):
    picked = Signal(object)  # range in m and velocity in m/s

    def __init__(self, across: str, up: str) -> None:
        super().__init__(across, up)
        self.box.setMouseEnabled(True, True)

    def marks(self) -> tuple[Reals, Reals]:
        """The points' pixels."""
        raise NotImplementedError

    def pick_between(self, event: QMouseEvent) -> None:
        """A click on no point."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture is not None and event.button() == Qt.MouseButton.LeftButton:
            radar = self.picture.radar
            if (index := nearest(*self.marks(), event)) is not None:
                self.picked.emit((float(radar.points["range_m"][index]), float(radar.wrapped[index])))
            elif self.area.contains(event.position().toPoint()):
                self.pick_between(event)
        super().mousePressEvent(event)


class RangeDopplerPlot(_RadarPlot):
    def __init__(self) -> None:
        super().__init__("range (m)", "velocity (m/s)")

    def prepare(self) -> None:
        self.set_limits(edges(self.picture.radar.ranges), edges(self.picture.radar.velocities))

    def marks(self) -> tuple[Reals, Reals]:
        return self.pixels(self.picture.radar.points["range_m"], self.picture.radar.wrapped)

    def draw(self, painter: QPainter) -> None:
        radar = self.picture.radar
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.draw_image(painter, radar.image, edges(radar.ranges), edges(radar.velocities)[::-1])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.draw_legend(painter, [("□ cell shown below (click one)", self.theme.text)])  # first: it must hide no point
        draw_dots(painter, *self.marks(), self.theme.source, 5, is_hollow=True)
        x, y = map(float, self.pixels(*radar.cell))
        painter.setPen(pen(self.theme.text, 1.5))
        painter.drawRect(QRectF(x - 9, y - 9, 18, 18))

    def pick_between(self, event: QMouseEvent) -> None:
        self.picked.emit(self.under(event))


class TopPlot(_RadarPlot):
    """The radar looks up the screen, along +x, so +y is to the left."""

    def __init__(self) -> None:
        super().__init__("y (m)", "x (m)")
        self.box.invertX()
        self.box.setAspectLocked()

    def prepare(self) -> None:
        reach = float(self.picture.radar.ranges[-1])
        self.set_limits((-0.7 * reach, 0.7 * reach), (-0.02 * reach, reach))

    def marks(self) -> tuple[Reals, Reals]:
        return self.pixels(self.picture.radar.points["y_m"], self.picture.radar.points["x_m"])

    def draw(self, painter: QPainter) -> None:
        (x, y), chosen = self.marks(), self.picture.radar.in_cell
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_dots(painter, *self.pixels(np.zeros(1), np.zeros(1)), self.theme.beam, 5)
        draw_dots(painter, x, y, self.theme.source, 3.5)
        draw_dots(painter, x[chosen], y[chosen], self.theme.text, 7, is_hollow=True)
        self.draw_legend(painter, [("● points from above", self.theme.source), ("● radar", self.theme.beam)])
