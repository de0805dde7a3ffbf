"""The receiver's whole band, with a scan's emitters, on which the user chooses the channel to listen to."""

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from arrays.kinds import Reals
from doa_sbl.gui.theme import pen
from doa_sbl.gui.views.canvas import REACH, Canvas, Range, draw_lines, edges, polygon
from doa_sbl.model.listed_channels import nearest_origin, read_channels
from doa_sbl.model.settings import Settings

_MOST_RANGE_DB = 100.0
_KILO, _MEGA = 1e3, 1e6
_SCAN_LINES = 12  # of text, as the least height that has room for the emitters' labels
_STILL = 2  # pixels that the mouse may move in a click
_PICKED_ROOM, _PICKED_LEAST = 1.3, 1 / 200  # a picked channel's width: of its emitter's, and of the band's


class BandPlot(Canvas):
    """Click an emitter, or drag the channel or one of its edges; a drag elsewhere draws one, a right click drops it.

    Inside, frequencies are Hz from the carrier. The axis shows the radio frequency, where that is known.
    """

    chosen = Signal(object, object)  # offset and bandwidth in Hz; None for the whole band

    def __init__(self) -> None:
        super().__init__("offset from the carrier (kHz)", "power (dB)")
        self.box.setMouseEnabled(True, False)
        self.carrier = 0.0
        self._listed: tuple[Range, ...] = ()  # the settings' channels, as centre and width
        self._dragged: Range | None = None
        self._anchor: float | None = None  # the edge that stays, or the place in the channel that is held
        self._held_width: float | None = None  # of a channel that slides
        self._pressed_at = 0.0

    def show_settings(self, settings: Settings) -> None:
        width = settings.channel_bandwidth
        self._listed = ((settings.channel_offset or 0, width),) if width else read_channels(settings.scan_channels)
        self._dragged = None if self._anchor is None else self._dragged
        self.viewport().update()

    def prepare(self) -> None:
        band = self.picture.band
        self.carrier, floor = band.carrier, max(band.median_db - 20, band.top_db - _MOST_RANGE_DB)
        self.setMinimumHeight(_SCAN_LINES * self.fontMetrics().height() * self.picture.is_scan)
        self.set_labels("frequency (MHz)" if self.carrier else "offset from the carrier (kHz)", "power (dB)")
        self.set_limits(edges(self._on_axis(band.offsets_hz)), (floor, band.top_db + 0.3 * (band.top_db - floor)))

    def describe(self, x: float, y: float) -> str:
        return f"frequency (MHz) {x:.4f}, power (dB) {y:.2f}" if self.carrier else super().describe(x, y)

    def draw(self, painter: QPainter) -> None:
        band, area, channels = self.picture.band, QRectF(self.area), self._channels
        for channel in channels:
            sides = self._across(channel)
            self._shade(painter, sides, self.theme.faint if self.picture.is_scan else self.theme.source, 50)
            painter.setPen(pen(self.theme.source))
            draw_lines(painter, sides, area.top(), None, area.bottom())
        emitters = self._emitters()
        for sides, colour, _ in emitters:
            self._shade(painter, sides, colour, 90)
        painter.setPen(pen(self.theme.beam))
        x, y = self.pixels(self._on_axis(band.offsets_hz), band.power_db)
        painter.drawPolyline(polygon(x, np.minimum(y, area.bottom())))
        self._label(painter, emitters)
        self.draw_legend(painter, [(self._hint(channels), self.theme.source if channels else self.theme.faint)])

    def _hint(self, channels: list[Range]) -> str:
        if len(channels) == 1:
            centre, width = sum(channels[0]) / 2, channels[0][1] - channels[0][0]
            place = f"{self._on_axis(centre):.4f} MHz" if self.carrier else f"{centre / _KILO:+.4g} kHz"
            return f"channel at {place}, {width / _KILO:.4g} kHz wide (a right click drops it)"
        if channels:
            return f"{len(channels)} channels (a right click drops them)"
        return f"{'click' if self.picture.is_scan else 'drag across'} a signal to listen to it alone"

    def _shade(self, painter: QPainter, sides: Reals, colour: str, alpha: int) -> None:
        area, shade, width = QRectF(self.area), QColor(colour), max(sides[1] - sides[0], 3)
        shade.setAlpha(alpha)
        painter.fillRect(QRectF(sides.mean() - width / 2, area.top(), width, area.height()), shade)

    def _emitters(self) -> list[tuple[Reals, str, float]]:
        """Each one's sides in pixels, its colour, and its direction."""
        if not self.picture.is_scan:
            return []
        rows, spectrum = self.picture.rows, self.picture.spectrum
        angles = rows[("azimuth_deg", "elevation_deg")[spectrum.axis]]
        if "track" in rows:
            colours = map(self.theme.track, rows["track"])
        else:
            colours = map(self.theme.of_bearing, spectrum.turns(angles))
        shown = angles if self.picture.compass is None else rows["bearing_deg"]
        return [
            (self._across((offset - width / 2, offset + width / 2)), colour, angle)
            for offset, width, colour, angle in zip(*self._bands, colours, shown, strict=True)
        ]

    def _label(self, painter: QPainter, emitters: list[tuple[Reals, str, float]]) -> None:
        """The directions, each in the highest row that has room for it."""
        metrics = painter.fontMetrics()
        taken: list[QRectF] = []
        for sides, colour, angle in emitters:
            text = f"{angle:z.0f}°"
            width, height = metrics.horizontalAdvance(text) + 4, metrics.height()
            place = QRectF(sides.mean() - width / 2, self.area.top() + height + 3, width, height)
            while any(map(place.intersects, taken)):
                place.translate(0, height)
            taken.append(place)
            painter.fillRect(place, QColor(self.theme.plot))
            painter.setPen(QColor(colour))
            painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture is None:
            return
        if event.button() == Qt.MouseButton.RightButton:
            self.chosen.emit(None, None)
            return
        channels, self._pressed_at = self._channels, event.position().x()
        self._anchor, self._held_width, self._dragged = self._frequency(event), None, None
        if len(channels) == 1:
            (low, high), (left, right) = channels[0], self._across(channels[0])
            inward = min(REACH, (right - left) / 4)
            if left + inward <= self._pressed_at <= right - inward:
                self._anchor, self._held_width = self._anchor - low, high - low
            elif left - REACH <= self._pressed_at <= right + REACH:
                self._anchor = high if self._pressed_at < (left + right) / 2 else low

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._anchor is not None and abs(event.position().x() - self._pressed_at) > _STILL:
            here = self._frequency(event)
            if self._held_width:
                low = float(np.clip(here - self._anchor, self._ends[0], self._ends[1] - self._held_width))
                self._dragged = (low, low + self._held_width)
            elif here != self._anchor:
                self._dragged = (min(here, self._anchor), max(here, self._anchor))
            self.viewport().update(self.area)
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_held, self._anchor = self._anchor is not None, None
        if was_held and self.picture is not None and (channel := self._dragged or self._emitter_at(self._pressed_at)):
            self.chosen.emit(float(round(sum(channel) / 2)), float(max(round(channel[1] - channel[0]), 1)))

    def _emitter_at(self, x: float) -> Range | None:
        """A channel around the emitter that is nearest this pixel; of those that cover it, the narrowest."""
        near = [
            (max(left - x, x - right, _STILL), right - left, k)
            for k, ((left, right), *_) in enumerate(self._emitters())
            if left - REACH <= x <= right + REACH
        ]
        if not near:
            return None
        offset, width = (float(values[min(near)[2]]) for values in self._bands)
        width = max(_PICKED_ROOM * width, _PICKED_LEAST * (self._ends[1] - self._ends[0]))
        return offset - width / 2, offset + width / 2

    @property
    def _bands(self) -> tuple[Reals, Reals]:
        """The emitters' offsets and widths."""
        return self.picture.rows["frequency_hz"] - self.carrier, self.picture.rows["bandwidth_hz"]

    @property
    def _channels(self) -> list[Range]:
        if self._dragged:
            return [self._dragged]
        offsets = [(centre - nearest_origin(centre, self.carrier), width) for centre, width in self._listed]
        return [(offset - width / 2, offset + width / 2) for offset, width in offsets]

    @property
    def _ends(self) -> Range:
        offsets = self.picture.band.offsets_hz
        return offsets[0], offsets[-1]

    def _on_axis(self, offsets: ArrayLike) -> Reals:
        return np.add(offsets, self.carrier) / (_MEGA if self.carrier else _KILO)

    def _across(self, offsets: ArrayLike) -> Reals:
        return self.pixels(self._on_axis(offsets), 0)[0]

    def _frequency(self, event: QMouseEvent) -> float:
        return float(np.clip(self.under(event)[0] * (_MEGA if self.carrier else _KILO) - self.carrier, *self._ends))
