"""One track's bearing, large enough to read from across the bench."""

import math
import time

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QLabel, QSizePolicy, QVBoxLayout, QWidget

from doa_sbl.gui.running.picture import Picture
from doa_sbl.gui.theme import LIGHT

_FRESH_SECONDS = 0.25
_TIMES_LARGER = 3.6


class BearingReadout(QWidget):
    """Shows the track that was chosen, or until then the strongest, and holds its last bearing after it has ended."""

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip("Click a track in a plot or in the table to show it here.")
        self.theme = LIGHT
        self.title, self.value, self.detail = labels = QLabel(), QLabel(), QLabel()
        font = self.value.font()
        font.setPointSizeF(_TIMES_LARGER * font.pointSizeF())
        font.setBold(True)
        self.value.setFont(font)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 4)
        layout.setSpacing(0)
        for label in labels:
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            layout.addWidget(label)
        self.forget()

    def forget(self) -> None:
        self.number: int | None = None
        self._is_chosen = False
        self._row: dict[str, float] = {}

    def choose(self, number: int) -> None:
        self.number, self._is_chosen = number, True

    def show_picture(self, picture: Picture, *, is_live: bool) -> None:
        """The age of a live source's track also grows while no frames come."""
        rows, numbers = picture.rows, picture.rows["track"].tolist()
        if self._row and picture.frame < self._row["frame"]:
            self.forget()
        if numbers and self.number not in numbers and not self._is_chosen:
            self.number = numbers[rows["power_db"].argmax()]
        if self.number in numbers:
            self._row = {name: values[numbers.index(self.number)] for name, values in rows.items()}
        if not (row := self._row):
            self._show("No track yet", "–", "", self.theme.faint)  # noqa: RUF001
            return
        age = row["age_s"] + picture.time_s - row["time_s"] + is_live * (time.monotonic() - picture.arrived)
        has_ended = row["track"] not in numbers
        is_fresh = not has_ended and (row["measured"] if math.isnan(age) else age < _FRESH_SECONDS)
        state = "measured now" if is_fresh else "ended" if has_ended else "held"
        state += "" if is_fresh or math.isnan(age) else f", {age:.1f} s old"
        angle = ("azimuth", "elevation")[picture.spectrum.axis]
        name, value, rate = angle, f"{row[f'{angle}_deg']:z.1f}°", row[f"{angle}_rate_dps"]
        if picture.compass is not None:
            name, value, rate = "compass bearing", f"{round(row['bearing_deg'], 1) % 360:05.1f}°", -rate
        details = [f"±{row[f'{angle}_std_deg']:.2f}°", *([] if math.isnan(rate) else [f"{rate:+z.1f}°/s"]), state]
        title = f"Track {row['track']}, {name}"
        title += f", {row['frequency_hz'] / 1e6:.4f} MHz" if "frequency_hz" in row else ""
        colour = self.theme.faint if has_ended else self.theme.track(int(row["track"]))
        self._show(title, value, "   ".join(details), colour)

    def _show(self, title: str, value: str, detail: str, colour: str) -> None:
        for label, text in ((self.title, title), (self.value, value), (self.detail, detail)):
            label.setText(text)
        palette = self.value.palette()
        palette.setColor(QPalette.ColorRole.WindowText, QColor(colour))
        self.value.setPalette(palette)
