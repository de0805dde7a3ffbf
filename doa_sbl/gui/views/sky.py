"""Sources on a map of the beamformer's power over both angles."""

import numpy as np
from PySide6.QtGui import QMouseEvent, QPainter

from arrays.kinds import Reals
from doa_sbl.gui.running.waterfall import beam_shades
from doa_sbl.gui.theme import pen
from doa_sbl.gui.views.canvas import draw_dots, draw_lines, edges
from doa_sbl.gui.views.directions import BAR_SIGMAS, DirectionPlot, Track


class SkyPlot(DirectionPlot):
    def __init__(self) -> None:
        super().__init__("azimuth (°)", "elevation (°)")
        self.box.setMouseEnabled(True, True)

    def prepare(self) -> None:
        elevations = self.spectrum.elevations
        self.set_angle("azimuth", "elevation (°)")
        self.set_limits(self.spectrum.span, (float(elevations[0]), float(elevations[-1])))

    def draw(self, painter: QPainter) -> None:
        spectrum = self.spectrum
        image = beam_shades(spectrum.beam_db[::-1], self.picture.top_db)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.draw_image(painter, image, edges(spectrum.azimuths), edges(spectrum.elevations)[::-1])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_dots(painter, *self._place(self.truth), self.theme.truth, 10, is_hollow=True)
        for layer, colour, chosen in self.marks():
            directions = layer.directions[chosen]
            self._draw_bars(painter, directions, layer.errors[chosen], colour)
            draw_dots(painter, *self._place(directions), colour, 3.5 if layer is spectrum else 6)
            for twins in layer.twins[chosen]:
                draw_dots(painter, *self._place(twins), colour, 4, is_hollow=True)
        for track in self.tracks:
            self._draw_bars(painter, track.direction, track.errors, self.theme.track(track.number))
            self.draw_tip(painter, track)
        self.draw_key(painter, truth_mark="◯")

    def tip(self, track: Track) -> tuple[Reals, Reals]:
        return self._place(track.direction)

    def handles(self, event: QMouseEvent) -> tuple[Reals, Reals]:
        return self._place(self.truth)

    def angles_at(self, x: float, y: float) -> dict[str, float]:
        elevation = np.clip(y, *self.spectrum.elevations[[0, -1]])
        return {"azimuth": float(np.clip(x, *self.spectrum.span)), "elevation": float(elevation)}

    def _draw_bars(self, painter: QPainter, directions: Reals, errors: Reals, colour: str) -> None:
        painter.setPen(pen(colour))
        for axis in np.eye(2):
            reach = np.minimum(BAR_SIGMAS * np.nan_to_num(errors), 45) * axis
            draw_lines(painter, *self._place(directions, -reach), *self._place(directions, reach))

    def _place(self, directions: Reals, offsets: Reals | float = 0.0) -> tuple[Reals, Reals]:
        placed = np.stack([self.spectrum.along(directions[:, 0]), directions[:, 1]], axis=1)
        return self.pixels(*(placed + offsets).T)
