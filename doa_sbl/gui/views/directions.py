"""What the plots of direction share: a legend, tracks, and simulated sources that the mouse can change."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from arrays.kinds import Reals
from doa_sbl.gui.running.spectrum import Spectrum
from doa_sbl.gui.views.canvas import Canvas, draw_dots, nearest

BAR_SIGMAS = 1.96  # error bars hold the truth 19 times in 20
_STEADY_SECONDS = 0.1  # a shorter silence is not drawn, or a faint track would flicker


class Track(NamedTuple):
    number: int
    direction: Reals  # (1, 2)
    errors: Reals  # (1, 2)
    power_db: Reals  # (1,)
    is_held: bool


class DirectionPlot(Canvas):
    """Each signal gives a source's index in the simulation, or the angles that this plot can set, or both."""

    grabbed = Signal(int)
    dragged = Signal(int, object)
    released = Signal(int)
    added = Signal(object)
    removed = Signal(int)
    track_chosen = Signal(int)  # its number

    _held: int | None = None

    @property
    def spectrum(self) -> Spectrum:
        return self.picture.spectrum

    @property
    def truth(self) -> Reals:
        """(K, 2) the simulated directions; none for real data."""
        return np.empty((0, 2)) if self.picture is None or self.picture.truth is None else self.picture.truth

    @property
    def tracks(self) -> list[Track]:
        if self.picture is None or (rows := self.picture.tracks) is None:
            return []
        ends = ("deg", "std_deg")
        places, errors = (np.stack([rows[f"azimuth_{end}"], rows[f"elevation_{end}"]], 1)[:, None] for end in ends)
        is_held = (rows["measured"] == 0) & ~(rows["age_s"] < _STEADY_SECONDS)
        return list(map(Track, rows["track"].tolist(), places, errors, rows["power_db"][:, None], is_held))

    def tip(self, track: Track) -> tuple[Reals, Reals]:
        """The pixel of a track's dot."""
        raise NotImplementedError

    def draw_tip(self, painter: QPainter, track: Track) -> None:
        """A dot with the track's number, hollow while it is held."""
        (x, y), colour = self.tip(track), self.theme.track(track.number)
        draw_dots(painter, x, y, colour, 5, is_hollow=track.is_held)
        painter.setPen(QColor(colour))
        painter.drawText(QPointF(x[0] + 8, y[0] - 6), str(track.number))

    def handles(self, event: QMouseEvent) -> tuple[Reals, Reals]:
        """For each simulated source, the pixel of its mark that is nearest the mouse."""
        raise NotImplementedError

    def angles_at(self, x: float, y: float) -> dict[str, float]:
        """The azimuth or elevation, or both, at these coordinates of the plot."""
        raise NotImplementedError

    def layers(self) -> Iterator[tuple[Spectrum, str]]:
        """The estimates with their colours, from back to front."""
        if self.picture.compared:
            yield self.picture.compared, self.theme.other
        yield self.spectrum, self.theme.source if self.picture.tracks is None else self.theme.faint

    def marks(self) -> Iterator[tuple[Spectrum, str, slice]]:
        """`layers`, each with an index of the sources to draw. Each emitter of a scan has its bearing's colour."""
        is_coloured = self.picture.is_scan and self.picture.tracks is None
        for layer, colour in self.layers():
            if layer is self.spectrum and is_coloured and len(layer.directions):
                for k, turn in enumerate(layer.turns(layer.directions[:, layer.axis])):
                    yield layer, self.theme.of_bearing(turn), slice(k, k + 1)
            else:
                yield layer, colour, slice(None)

    def draw_key(self, painter: QPainter, truth_mark: str = "┅") -> None:
        entries = [(f"● {spectrum.method}", colour) for spectrum, colour in self.layers()][::-1]
        if self.picture.tracks is not None:
            entries.insert(0, ("● track  ○ held", self.theme.text))
        entries.append(("━ FFT" if self.picture.radar else "━ beamformer", self.theme.beam))
        if any(map(len, self.spectrum.twins)):
            entries.append(("○ twin", [*self.layers()][-1][1]))
        if len(self.truth):
            entries.append((f"{truth_mark} truth (drag it)", self.theme.truth))
        self.draw_legend(painter, entries)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index, tracks = self._source_at(event), self.tracks
        if tracks and event.button() == Qt.MouseButton.LeftButton:
            x, y = np.concatenate([self.tip(track) for track in tracks], axis=1)
            if (clicked := nearest(x, y, event)) is not None:
                self.track_chosen.emit(tracks[clicked].number)
        if index is None:
            super().mousePressEvent(event)
        elif event.button() == Qt.MouseButton.RightButton:
            self.removed.emit(index)
        elif event.button() == Qt.MouseButton.LeftButton:
            self._held = index
            self.grabbed.emit(index)
            self.dragged.emit(index, self.angles_at(*self.under(event)))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is not None and self.picture is not None:
            self.dragged.emit(self._held, self.angles_at(*self.under(event)))
        is_free = self._held is None and self._source_at(event) is None
        self.viewport().setCursor(Qt.CursorShape.ArrowCursor if is_free else Qt.CursorShape.OpenHandCursor)
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._held is not None:
            self.released.emit(self._held)
            self._held = None
        super().mouseReleaseEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        is_simulated = self.picture is not None and self.picture.truth is not None
        if is_simulated and event.button() == Qt.MouseButton.LeftButton and self._source_at(event) is None:
            self.added.emit(self.angles_at(*self.under(event)))

    def _source_at(self, event: QMouseEvent) -> int | None:
        return nearest(*self.handles(event), event) if len(self.truth) else None
