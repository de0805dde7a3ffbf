"""A message above the plots, which never stops the window."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QFrame, QHBoxLayout

from doa_sbl.gui.panels.widgets import plain_label, tool_button
from doa_sbl.gui.theme import LIGHT

_GOOD_NEWS_MS = 8000
_MOST_CHARACTERS = 700


class Banner(QFrame):
    """An error stays until it is dismissed or something succeeds; good news goes by itself."""

    def __init__(self) -> None:
        super().__init__(autoFillBackground=True)
        self.theme = LIGHT
        self.label = plain_label(wraps=True)
        self._remedy: Callable[[], None] | None = None
        self.retry = tool_button("Open with other settings…", "Choose how to read it.", self._apply_remedy)
        self._timer = QTimer(self, singleShot=True, interval=_GOOD_NEWS_MS)
        self._timer.timeout.connect(self.hide)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 4, 4, 4)
        layout.addWidget(self.label, 1)
        layout.addWidget(self.retry)
        layout.addWidget(tool_button("✕", "Dismiss (Esc).", self.hide))
        self.hide()

    def tell(self, text: str, *, is_error: bool = True, remedy: Callable[[], None] | None = None) -> None:
        palette = self.theme.palette()
        palette.setColor(QPalette.ColorRole.Window, QColor(self.theme.alarm if is_error else self.theme.beam))
        palette.setColor(QPalette.ColorRole.WindowText, QColor(self.theme.plot))
        self.setPalette(palette)
        self.label.setText(text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…")
        self._remedy = remedy
        self.retry.setVisible(remedy is not None)
        (self._timer.stop if is_error else self._timer.start)()
        self.show()

    def clear_error(self) -> None:
        if not self._timer.isActive():
            self.hide()

    def _apply_remedy(self) -> None:
        if self._remedy:
            self.hide()
            self._remedy()
