"""The position, speed and looping of a recording."""

from collections.abc import Iterable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSlider, QToolBar

from doa_sbl.gui.panels.widgets import choice_box, plain_label, with_tip
from doa_sbl.gui.running.playback import Playback

SPEEDS = (0.001, 0.01, 0.1, 0.25, 0.5, 1, 2, 5, 10, 100, 1000)
_SLIDER_STEPS = 1 << 30


class Transport(QToolBar):
    def __init__(self) -> None:
        super().__init__("Playback")
        self.playback: Playback | None = None
        self.slider = with_tip(QSlider(Qt.Orientation.Horizontal), "Drag to a frame.")
        self.slider.valueChanged.connect(self._seek)
        self.place = plain_label()
        self.place.setContentsMargins(8, 0, 8, 0)
        self.speed = choice_box([f"{speed:g}x" for speed in SPEEDS], "Speed. A recording never skips a frame.")
        self.speed.activated.connect(self._set_speed)
        self.loop = QAction("Loop", self, checkable=True, toolTip="Start again at the end (L).")
        self.loop.setShortcut("L")
        self.loop.triggered.connect(self._set_looping)
        self._stride = 1

    def fill(self, buttons: Iterable[QAction]) -> None:
        self.addActions(list(buttons))
        for widget in (self.slider, self.place, self.speed):
            self.addWidget(widget)
        self.addAction(self.loop)

    def follow(self, playback: Playback | None) -> None:
        """Show where this recording is. Without one, the bar is hidden."""
        self.playback = playback
        self.setVisible(playback is not None)
        if playback is None:
            return
        last, position = playback.n_frames - 1, max(playback.position, 0)
        self._stride = 1 + last // _SLIDER_STEPS
        if not self.slider.isSliderDown():
            with QSignalBlocker(self.slider):
                self.slider.setRange(0, last // self._stride)
                self.slider.setPageStep(max(last // self._stride // 10, 1))
                self.slider.setValue(position // self._stride)
        self.place.setText(f"frame {position:\N{FIGURE SPACE}>{len(str(last))}} of 0 to {last}")
        if not self.speed.view().isVisible():
            self.speed.setCurrentText(f"{playback.speed:g}x")
        self.loop.setChecked(playback.is_looping)

    def _seek(self, value: int) -> None:
        if self.playback:
            self.playback.seek(value * self._stride)

    def _set_speed(self, index: int) -> None:
        if self.playback:
            self.playback.speed = SPEEDS[index]

    def _set_looping(self, is_on: bool) -> None:
        if self.playback:
            self.playback.is_looping = is_on
