"""A radar's points and tracks from above. The radar looks up the screen, along +x, so +y is to the left."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from arrays.kinds import Reals
from doa_sbl.gui.running.radar_map import Rows
from doa_sbl.gui.theme import pen
from doa_sbl.gui.views.canvas import draw_dots, draw_lines, polygon
from doa_sbl.gui.views.radar import Key, RadarPlot

_VELOCITIES = ("#2f6bff", "#3fa9e8", "#8a929c", "#f09a36", "#ee3030")  # from closing to leaving, on either theme
_LEVELS = 21
_MARGIN = 6  # pixels around an object's points
_AHEAD_SECONDS = 0.5  # to which a track's line reaches
_STILL_MPS = 0.3
_FEW = 12  # tracks, of which the still ones are numbered too


class TopPlot(RadarPlot):
    def __init__(self) -> None:
        super().__init__("y (m)", "x (m)")
        self.setToolTip(
            "The colour is the velocity away from the radar, and still points are small. "
            "A track's line leads to where it will be in half a second."
        )
        self.box.invertX()
        self.box.setAspectLocked()
        self.box.sigResized.connect(self.reset_zoom)
        stops = np.array([QColor(name).getRgb() for name in _VELOCITIES]).T
        parts = [np.interp(np.linspace(0, 1, _LEVELS), np.linspace(0, 1, len(part)), part) for part in stops]
        self._inks = [QColor(*map(int, colour)).name() for colour in zip(*parts, strict=True)]

    def prepare(self) -> None:
        (reach, side), fastest = self.radar.room, self.radar.fastest
        self.set_limits((-side, side), (-0.04 * reach, reach))
        self.set_key(Key("From above", _VELOCITIES, f"{-fastest:g}", f"{fastest:+g} m/s"))

    def marks(self) -> tuple[Reals, Reals]:
        return self.pixels(self.radar.points["y_m"], self.radar.points["x_m"])

    def draw(self, painter: QPainter) -> None:
        radar, (x, y) = self.radar, self.marks()
        if radar.tracks is not None:
            self._draw_tracks(painter, radar.tracks)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._draw_radar(painter)
        share = np.clip(radar.points["velocity_mps"] / radar.fastest, -1, 1)
        kinds = np.rint((share + 1) / 2 * (_LEVELS - 1)).astype(int) + _LEVELS * (radar.points["moving"] > 0)
        for kind in np.unique(kinds).tolist():
            is_moving, level = divmod(kind, _LEVELS)
            draw_dots(painter, x[kinds == kind], y[kinds == kind], self._inks[level], 3.4 if is_moving else 2.2)
        draw_dots(painter, x[radar.in_cell], y[radar.in_cell], self.theme.text, 10, is_hollow=True)

    def _draw_radar(self, painter: QPainter) -> None:
        x, y = map(float, self.pixels(0, 0))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(self.theme.text))
        painter.drawPolygon(polygon(x + np.array([-6.0, 0, 6]), y + np.array([6.0, -5, 6])))
        if (own := self.radar.own_velocity) is not None and np.hypot(*own) > _STILL_MPS:
            painter.setPen(QColor(self.theme.text))
            painter.drawText(QPointF(x + 10, y + 6), f"{np.hypot(*own):.1f} m/s")

    def _draw_tracks(self, painter: QPainter, rows: Rows) -> None:
        """A box around each object, dashed while it is held, with its trail and its way ahead."""
        x, y, vx, vy = (rows[name] for name in ("x_m", "y_m", "vx_mps", "vy_mps"))
        centres, ahead = self.pixels(y, x), self.pixels(y + _AHEAD_SECONDS * vy, x + _AHEAD_SECONDS * vx)
        halves = np.abs(np.subtract(self.pixels(y + rows["width_m"] / 2, x + rows["length_m"] / 2), centres)) + _MARGIN
        is_moving = (rows["moving"] > 0) | (np.hypot(vx, vy) > 3 * _STILL_MPS)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for k, number in enumerate(rows["track"].tolist()):
            is_named = is_moving[k] or len(x) <= _FEW
            colour = self.theme.track(number) if is_named else self.theme.grid
            box = QRectF(*(np.array(centres)[:, k] - halves[:, k]), *(2 * halves[:, k]))
            painter.setPen(pen(colour, 1, () if rows["measured"][k] else (3, 3)))
            painter.drawRect(box)
            if is_named:
                painter.setPen(pen(colour))
                painter.drawText(box.topRight() + QPointF(3, 4), str(number))
                draw_lines(painter, centres[0][k], centres[1][k], ahead[0][k], ahead[1][k])
                painter.setPen(pen(colour, 1, (1, 3)))
                painter.drawPolyline(polygon(*self.pixels(*self.radar.trails[number].T[::-1])))
