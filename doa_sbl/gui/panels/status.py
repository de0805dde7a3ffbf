"""The status line."""

import math
import time
from collections import deque

from PySide6.QtWidgets import QLabel, QSizePolicy, QStatusBar

from doa_sbl.gui.panels.widgets import plain_label
from doa_sbl.gui.running.session import Session
from doa_sbl.gui.theme import LIGHT
from doa_sbl.sources.live.link import RECEIVING

_ALARM_SECONDS = 2.0


class Status(QStatusBar):
    """The counts turn to the alarm colour while frames are being skipped, lost or failing, and so does the
    state of a stream that delivers none.
    """

    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self.theme = LIGHT
        self.activity, self.counts, self.rates = plain_label(), plain_label(), plain_label()
        self.activity.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.counts.setToolTip("Solved, skipped, failed and waiting frames add up to those received.")
        self.rates.setToolTip("Time for one frame, with its share of the call's overhead; and redraws a second.")
        self.addWidget(self.activity, 1)
        for label in (self.counts, self.rates):
            label.setContentsMargins(8, 0, 8, 0)
            self.addPermanentWidget(label)
        self._redraws: deque[float] = deque(maxlen=500)
        self._missed, self._missed_at = 0, -math.inf
        self._pointed = ""

    def count_redraw(self) -> None:
        self._redraws.append(time.monotonic())

    def point(self, text: str) -> None:
        """Show the coordinates under the mouse."""
        self._pointed = text
        self.activity.setText(text)

    def show_session(self, session: Session) -> None:
        is_cut_off = session.stream_state not in ("", RECEIVING)
        self.activity.setText(session.activity if is_cut_off else self._pointed or session.activity)
        self._alarm(self.activity, is_cut_off)
        counts, solve_seconds = session.counts, session.runner.solve_seconds
        now, missed = time.monotonic(), counts.skipped + counts.failed + counts.lost
        if missed > self._missed:
            self._missed_at = now
        self._missed = missed
        self._alarm(self.counts, now - self._missed_at < _ALARM_SECONDS)
        self.counts.setText(str(counts))
        solve = f"{solve_seconds * 1e6:.0f} µs" if solve_seconds < 1e-3 else f"{solve_seconds * 1e3:.1f} ms"
        rate = sum(now - moment < 1 for moment in self._redraws)
        self.rates.setText(f"solve {'-' if math.isnan(solve_seconds) else solve}, display {rate}/s")

    def _alarm(self, label: QLabel, is_on: bool) -> None:
        if (style := f"color: {self.theme.alarm}" if is_on else "") != label.styleSheet():
            label.setStyleSheet(style)
