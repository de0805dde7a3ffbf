"""Lets the menus' keys work while an editor has the focus."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QWidget


class MenuKeys(QObject):
    """Under X11 an editor claims Ctrl+U, Ctrl+K, Ctrl+D and Ctrl+E for itself, and the first three erase its text."""

    def __init__(self, window: QWidget, actions: list[QAction]) -> None:
        super().__init__(window)
        self._window, self._keys = window, [action.shortcut() for action in actions]
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._follow)  # a filter on the application would slow every redraw

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        has_control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        return has_control and QKeySequence(event.keyCombination()) in self._keys

    def _follow(self, _: QWidget | None, focused: QWidget | None) -> None:
        if focused and focused.window() is self._window:
            focused.installEventFilter(self)
