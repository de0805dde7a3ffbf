"""What was assumed, and what is wrong with the data."""

import time
from collections.abc import Iterable

from PySide6.QtWidgets import QPlainTextEdit

_HOLD_SECONDS = 4.0
_MOST = 12


class Notes(QPlainTextEdit):
    """A note stays for a few seconds after its last frame, so that one frame's note can be read."""

    def __init__(self) -> None:
        super().__init__(readOnly=True, placeholderText="Nothing to note.")
        self.setMinimumHeight(40)
        self._seen: dict[str, float] = {}

    def show_notes(self, notes: Iterable[str]) -> None:
        now = time.monotonic()
        seen = self._seen | dict.fromkeys(notes, now)
        kept = set(sorted(seen, key=seen.__getitem__)[-_MOST:])
        self._seen = {note: when for note, when in seen.items() if note in kept and now - when < _HOLD_SECONDS}
        if (text := "\n".join(f"• {note}" for note in self._seen)) != self.toPlainText():
            self.setPlainText(text)

    def forget(self) -> None:
        self._seen = {}
