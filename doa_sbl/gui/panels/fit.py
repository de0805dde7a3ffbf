"""How much of the signal the sources explain, and what to do when that is little."""

import math
import statistics
from collections import deque
from collections.abc import Callable

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from doa_sbl.estimation.remarks import POOR_SHARE
from doa_sbl.gui.panels.widgets import plain_label, tool_button
from doa_sbl.gui.running.job import Job
from doa_sbl.gui.running.picture import Picture
from doa_sbl.gui.theme import LIGHT

_READINGS = 7  # about a second's worth, whose median is shown
_ADVICE = "Poor fit. Check the array, unit, frequency and the order of the cables; then calibrate. Echoes do this too."


class FitBar(QWidget):
    def __init__(self, calibrate: Callable[[], None]) -> None:
        super().__init__()
        self.setToolTip(f"The sources' share of the power above the noise. Below {POOR_SHARE:.0%}, errors are wide.")
        self.theme = LIGHT
        self.bar, self.share, self.advice = QProgressBar(textVisible=False), plain_label(), plain_label(wraps=True)
        self.bar.setFixedSize(90, 10)
        self.share.setMinimumWidth(self.fontMetrics().horizontalAdvance("Explained 100% "))
        self.remedy = tool_button("Calibrate…", "From one source at a known direction.", calibrate)
        self.setMinimumHeight(2 * self.fontMetrics().height())  # or the plots would jump when the advice comes
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 0, 4, 0)
        for part in (self.share, self.bar, self.advice, self.remedy):
            layout.addWidget(part, part is self.advice)
        self._shares: deque[float] = deque(maxlen=_READINGS)
        self._job: Job | None = None

    def show_picture(self, picture: Picture | None, job: Job | None) -> None:
        """It is hidden for a kind of frame that has no such share."""
        share = picture.explained if picture else None
        self.setVisible(share is not None)
        if job is not self._job:
            self._job = job
            self._shares.clear()
        self._shares.append(math.nan if share is None else share)
        known = [one for one in self._shares if not math.isnan(one)]
        median = statistics.median(known) if known else math.nan
        is_poor = median < POOR_SHARE
        self.share.setText(f"Explained {median:.0%}" if known else "No source")
        self.bar.setValue(round(100 * median) if known else 0)
        self.advice.setText(_ADVICE * is_poor)
        self.remedy.setVisible(is_poor)
        palette = self.theme.palette()
        palette.setColor(QPalette.ColorRole.Highlight, QColor(self.theme.alarm if is_poor else self.theme.beam))
        self.bar.setPalette(palette)
