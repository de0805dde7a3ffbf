"""The receiver's whole band, on which the user drags the channel to listen to."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from doa_sbl.gui.theme import pen
from doa_sbl.gui.views.canvas import REACH, Canvas, Range, draw_lines, edges, polygon

_MOST_RANGE_DB = 100.0
_KILO = 1e3


class BandPlot(Canvas):
    """Drag the channel or one of its edges; a drag elsewhere draws a new one, and a right click drops it."""

    chosen = Signal(object, object)  # offset and bandwidth in Hz; None for the whole band

    def __init__(self) -> None:
        super().__init__("offset from the carrier (kHz)", "power (dB)")
        self.box.setMouseEnabled(True, False)
        self._channel: Range | None = None  # kHz
        self._anchor: float | None = None  # the edge that stays, or the place in the channel that is held
        self._is_sliding = False
        self._pressed_at = 0.0

    def set_channel(self, offset: float | None, bandwidth: float | None) -> None:
        if self._anchor is None:
            centre = (offset or 0) / _KILO
            self._channel = (centre - bandwidth / _KILO / 2, centre + bandwidth / _KILO / 2) if bandwidth else None
            self.viewport().update()

    def prepare(self) -> None:
        band = self.picture.band
        floor = max(band.median_db - 20, band.top_db - _MOST_RANGE_DB)
        self.set_limits(edges(band.offsets_hz / _KILO), (floor, band.top_db + 0.3 * (band.top_db - floor)))

    def draw(self, painter: QPainter) -> None:
        band, area = self.picture.band, QRectF(self.area)
        hint = "drag across a signal to listen to it alone"
        if self._channel:
            low, high = self._channel
            sides, shade = self.pixels(self._channel, 0)[0], QColor(self.theme.source)
            shade.setAlpha(50)
            painter.fillRect(QRectF(sides[0], area.top(), sides[1] - sides[0], area.height()), shade)
            painter.setPen(pen(self.theme.source))
            draw_lines(painter, sides, area.top(), None, area.bottom())
            hint = f"channel at {(low + high) / 2:+.4g} kHz, {high - low:.4g} kHz wide (a right click drops it)"
        painter.setPen(pen(self.theme.beam))
        x, y = self.pixels(band.offsets_hz / _KILO, band.power_db)
        painter.drawPolyline(polygon(x, np.minimum(y, area.bottom())))
        self.draw_legend(painter, [(hint, self.theme.source if self._channel else self.theme.faint)])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture is None:
            return
        if event.button() == Qt.MouseButton.RightButton:
            self.chosen.emit(None, None)
            return
        self._pressed_at = event.position().x()
        self._anchor, self._is_sliding = self._frequency(event), False
        if self._channel:
            left, right = self.pixels(self._channel, 0)[0]
            inward = min(REACH, (right - left) / 4)
            if left + inward <= self._pressed_at <= right - inward:
                self._anchor, self._is_sliding = self._anchor - self._channel[0], True
            elif left - REACH <= self._pressed_at <= right + REACH:
                self._anchor = self._channel[int(self._pressed_at < (left + right) / 2)]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._anchor is not None and abs(event.position().x() - self._pressed_at) > 2:
            here = self._frequency(event)
            if self._is_sliding and self._channel:
                width = self._channel[1] - self._channel[0]
                low = float(np.clip(here - self._anchor, self._ends[0], self._ends[1] - width))
                self._channel = (low, low + width)
            elif here != self._anchor:
                self._channel = (min(here, self._anchor), max(here, self._anchor))
            self.viewport().update(self.area)
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_held, self._anchor = self._anchor is not None, None
        if was_held and self._channel:
            low, high = np.multiply(self._channel, _KILO)
            self.chosen.emit(float(round((low + high) / 2)), float(max(round(high - low), 1)))

    @property
    def _ends(self) -> Range:
        offsets = self.picture.band.offsets_hz
        return offsets[0] / _KILO, offsets[-1] / _KILO

    def _frequency(self, event: QMouseEvent) -> float:
        return float(np.clip(self.under(event)[0], *self._ends))
