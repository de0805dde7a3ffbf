"""Bearing against time."""

from PySide6.QtGui import QPainter

from doa_sbl.gui.views.canvas import Canvas
from doa_sbl.gui.views.curves import ANGLES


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
