"""The array's layout and its channels' levels. A click on either leaves a channel out, or takes it back."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from doa_sbl.gui.running.spectrum import RANGE_DB
from doa_sbl.gui.views.canvas import Canvas, draw_dots, nearest


class _ChannelPlot(Canvas):
    clicked = Signal(int)

    def channel_at(self, event: QMouseEvent) -> int | None:
        raise NotImplementedError

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture is not None and (channel := self.channel_at(event)) is not None:
            self.clicked.emit(channel)

    def groups(self) -> list[tuple[NDArray[np.intp], str, str]]:
        """The channels in each state that any is in, with its name and colour."""
        states = self.picture.channels.states
        colours = {"": self.theme.beam, "left out": self.theme.faint, "dead": self.theme.alarm}
        return [
            (np.flatnonzero(states == state), state, colours.get(state, self.theme.source))
            for state in np.unique(states).tolist()
        ]


class LayoutPlot(_ChannelPlot):
    """The elements in the plane of the two coordinates along which they spread most."""

    def __init__(self) -> None:
        super().__init__("y", "x")
        self.box.setAspectLocked()
        self.setToolTip("Channel 0 is ringed. Click an element to leave it out, or to take it back.")
        self._points = np.empty((2, 0))

    def prepare(self) -> None:
        array = self.picture.array
        spread = np.ptp(array.coordinates, axis=0)
        axes = np.sort(np.argsort(-spread, kind="stable")[:2]) if np.count_nonzero(spread) > 1 else None
        across, up = (spread.argmax(), (spread.argmax() + 1) % 3) if axes is None else axes
        self._points = array.coordinates[:, [across, up]].T
        self.set_labels(*(f"{'xyz'[axis]} ({array.unit or 'λ'})" for axis in (across, up)))
        margin = 0.1 * spread.max() or 1.0
        self.set_limits(*((part.min() - margin, part.max() + margin) for part in self._points))

    def draw(self, painter: QPainter) -> None:
        x, y = self.pixels(*self._points)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for channels, state, colour in self.groups():
            radius = 3.5 if len(x) <= 32 else 2.5
            draw_dots(painter, x[channels], y[channels], colour, radius, is_hollow=state == "left out")
        draw_dots(painter, x[:1], y[:1], self.theme.text, 6, is_hollow=True)

    def describe(self, x: float, y: float) -> str:
        channel = np.hypot(self._points[0] - x, self._points[1] - y).argmin()
        return f"channel {channel}: {super().describe(*self._points[:, channel])}"

    def channel_at(self, event: QMouseEvent) -> int | None:
        return nearest(*self.pixels(*self._points), event)


class LevelPlot(_ChannelPlot):
    def __init__(self) -> None:
        super().__init__("channel", "level (dB)")
        self.setToolTip("Each channel's mean power. Click a bar to leave the channel out, or to take it back.")
        self._count = 0

    def prepare(self) -> None:
        channels = self.picture.channels
        if (count := len(channels.level_db)) != self._count:
            self._count = count
            ticks = range(0, count, 1 << max((count - 1).bit_length() - 3, 0))
            self.plotItem.getAxis("bottom").setTicks([[(tick, str(tick)) for tick in ticks]])
        self.set_limits((-0.7, count - 0.3), (channels.top_db - RANGE_DB + 5, channels.top_db + 5))

    def draw(self, painter: QPainter) -> None:
        levels, floor = self.picture.channels.level_db, self.area.bottom() + 1
        left, top = self.pixels(np.arange(len(levels)) - 0.4, levels)
        width, top = max(0.8 * (left[1] - left[0]), 1), np.minimum(top, floor - 4)
        groups = self.groups()
        for channels, _, colour in groups:
            for x, y in zip(left[channels], top[channels], strict=True):
                painter.fillRect(QRectF(x, y, width, floor - y), QColor(colour))
        self.draw_legend(painter, [(f"■ {state}", colour) for _, state, colour in groups if state])

    def describe(self, x: float, y: float) -> str:
        channels, channel = self.picture.channels, min(max(round(x), 0), self._count - 1)
        return f"channel {channel}, level (dB) {channels.level_db[channel]:.1f} {channels.states[channel]}"

    def channel_at(self, event: QMouseEvent) -> int | None:
        channel = round(self.under(event)[0])
        return channel if 0 <= channel < self._count and self.area.contains(event.position().toPoint()) else None
