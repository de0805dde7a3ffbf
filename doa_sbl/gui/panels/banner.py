"""A message above the plots, which never stops the window."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QFrame, QHBoxLayout

from doa_sbl.gui.panels.settings_form import without_flags
from doa_sbl.gui.panels.widgets import plain_label, tool_button
from doa_sbl.gui.theme import LIGHT, Theme

_GOOD_NEWS_MS = 8000
_READING_MS = 60  # a character
_MOST_CHARACTERS = 700


class Banner(QFrame):
    """An error stays until it is dismissed or something succeeds; good news goes by itself."""

    def __init__(self) -> None:
        super().__init__()
        self.setAutoFillBackground(True)
        self._theme, self._is_error = LIGHT, False
        self.label = plain_label(wraps=True)
        self._remedy: Callable[[], None] | None = None
        self.retry = tool_button("Other settings…", "Change several at once, and try again.", self._apply_remedy)
        self._timer = QTimer(self, singleShot=True, interval=_GOOD_NEWS_MS)
        self._timer.timeout.connect(self.hide)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 4, 4, 4)
        layout.addWidget(self.label, 1)
        layout.addWidget(self.retry)
        layout.addWidget(tool_button("✕", "Dismiss (Esc).", self.hide))
        self.hide()

    def set_theme(self, theme: Theme) -> None:
        self._theme, palette = theme, theme.palette()
        palette.setColor(QPalette.ColorRole.Window, QColor(theme.alarm if self._is_error else theme.beam))
        palette.setColor(QPalette.ColorRole.WindowText, QColor(theme.plot))
        self.setPalette(palette)

    def tell(self, text: str, *, is_error: bool = True, remedy: Callable[[], None] | None = None) -> None:
        self._is_error, text = is_error, without_flags(text) if is_error else text
        self.set_theme(self._theme)
        self.label.setText(text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…")
        self._remedy = remedy
        self.retry.setVisible(remedy is not None)
        self._timer.setInterval(max(_GOOD_NEWS_MS, _READING_MS * len(self.label.text())))
        (self._timer.stop if is_error else self._timer.start)()
        self.show()

    def clear_error(self) -> None:
        if self._is_error:
            self.hide()

    def _apply_remedy(self) -> None:
        if self._remedy:
            self.hide()
            self._remedy()
