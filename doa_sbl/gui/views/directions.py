"""What the plots of direction share: a legend, and simulated sources that the mouse can move, add and remove."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter

from arrays.kinds import Reals
from doa_sbl.gui.running.spectrum import Spectrum
from doa_sbl.gui.views.canvas import Canvas, nearest

BAR_SIGMAS = 1.96  # error bars hold the truth 19 times in 20


class DirectionPlot(Canvas):
    """Each signal gives a source's index in the simulation, or the angles that this plot can set, or both."""

    grabbed = Signal(int)
    dragged = Signal(int, object)
    released = Signal(int)
    added = Signal(object)
    removed = Signal(int)

    _held: int | None = None

    @property
    def spectrum(self) -> Spectrum:
        return self.picture.spectrum

    @property
    def truth(self) -> Reals:
        """(K, 2) the simulated directions; none for real data."""
        return np.empty((0, 2)) if self.picture is None or self.picture.truth is None else self.picture.truth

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
        yield self.spectrum, self.theme.source

    def marks(self) -> Iterator[tuple[Spectrum, str, slice]]:
        """`layers`, each with an index of the sources to draw. Each emitter of a scan has its bearing's colour."""
        for layer, colour in self.layers():
            if layer is self.spectrum and self.picture.is_scan and len(layer.directions):
                for k, turn in enumerate(layer.turns(layer.directions[:, layer.axis])):
                    yield layer, self.theme.of_bearing(turn), slice(k, k + 1)
            else:
                yield layer, colour, slice(None)

    def draw_key(self, painter: QPainter, truth_mark: str = "┅") -> None:
        entries = [(f"● {spectrum.method}", colour) for spectrum, colour in self.layers()][::-1]
        entries.append(("━ FFT" if self.picture.radar else "━ beamformer", self.theme.beam))
        if any(map(len, self.spectrum.twins)):
            entries.append(("○ twin", self.theme.source))
        if len(self.truth):
            entries.append((f"{truth_mark} truth (drag it)", self.theme.truth))
        self.draw_legend(painter, entries)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self._source_at(event)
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
