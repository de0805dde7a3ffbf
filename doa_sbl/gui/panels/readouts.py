"""The docks beside the plots: sources, notes, levels and layout."""

import math
import time
from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import (
    QHeaderView,
    QMainWindow,
    QPlainTextEdit,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from doa_sbl.gui.panels.bearing import BearingReadout
from doa_sbl.gui.panels.settings_form import as_label
from doa_sbl.gui.panels.widgets import add_dock
from doa_sbl.gui.running.job import Job
from doa_sbl.gui.running.picture import Picture
from doa_sbl.gui.theme import LIGHT, Theme
from doa_sbl.gui.views.channels import LayoutPlot, LevelPlot
from doa_sbl.model.notes import as_note, worded

# By result column: its heading, digits, and the widest text that it is sized for.
_COLUMNS = {
    "track": ("Track", 0, "● 00"),
    "frequency_hz": ("Frequency\n(MHz)", 4, "0000.0000"),
    "bandwidth_hz": ("Width\n(kHz)", 1, "000.0"),
    "range_m": ("Range\n(m)", 2, "00.00"),
    "velocity_mps": ("Velocity\n(m/s)", 2, "-00.00"),
    "x_m": ("x\n(m)", 1, "000.0"),
    "y_m": ("y\n(m)", 1, "-00.0"),
    "vx_mps": ("vx\n(m/s)", 1, "-00.0"),
    "vy_mps": ("vy\n(m/s)", 1, "-00.0"),
    "points": ("Points", 0, "00"),
    "azimuth_deg": ("Azimuth\n(°)", 2, "-000.00 ±0.00"),
    "elevation_deg": ("Elevation\n(°)", 2, "-00.00 ±0.00"),
    "bearing_deg": ("Compass\n(°)", 1, "000.0"),
    "azimuth_rate_dps": ("Az. rate\n(°/s)", 1, "-00.0"),
    "distance_m": ("Distance\n(m)", 2, "00.00"),
    "distance_wavelengths": ("Distance\n(λ)", 1, "000.0"),
    "spread_deg": ("Spread\n(°)", 1, "00.0"),
    "twin": ("Twin\n(°)", 1, "-000.0"),
    "power_db": ("Power\n(dB)", 1, "-00.0"),
    "snr_db": ("SNR\n(dB)", 1, "-00.0"),
}
# A radar's rows show fewer, since its plots need the room.
_OF_POINTS = ("range_m", "velocity_mps", "azimuth_deg", "elevation_deg", "snr_db")
_OF_OBJECTS = ("track", "x_m", "y_m", "vx_mps", "vy_mps", "points", "snr_db")
_SCALES = {"frequency_hz": 1e-6, "bandwidth_hz": 1e-3}
_HOLD_SECONDS = 4.0
_MOST = 12
_WIDTH = 290


class SourceTable(QTableWidget):
    """Rows are in the order of their first column, not of power, so that they keep their places from frame to frame."""

    track_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.theme, self._tracks = LIGHT, list[int]()
        self.cellPressed.connect(self._choose)
        self.setToolTip("± is one standard error. Power and SNR are per element and snapshot.")
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignRight)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.names: list[str] = []
        self._widths: list[int] = []

    def show_rows(self, rows: dict[str, NDArray[Any]]) -> None:
        wanted = _OF_OBJECTS if "vx_mps" in rows else _OF_POINTS if "x_m" in rows else _COLUMNS
        names = [name for name in wanted if name in rows]
        if names != self.names:
            self._set_columns(names)
        order: list[int] = rows[names[0]].argsort(kind="stable").tolist() if names else []
        self.setRowCount(len(order))
        for column, name in enumerate(names):
            errors, digits = rows.get(name.removesuffix("_deg") + "_std_deg"), _COLUMNS[name][1]
            for place, index in enumerate(order):
                text = f"{rows[name][index] * _SCALES.get(name, 1):z.{digits}f}".replace("nan", "")
                if errors is not None and errors[index] > 0 and not math.isnan(errors[index]):
                    text += f" ±{errors[index]:.2f}" if errors[index] < 10 else f" ±{min(errors[index], 180):.0f}"
                self._cell(place, column).setText(text)
        self._tracks = rows["track"][order].tolist() if "track" in rows else []
        for place, number in enumerate(self._tracks):
            self._cell(place, 0).setText(f"{'●' if rows['measured'][order[place]] else '○'} {number}")
            self._cell(place, 0).setForeground(QColor(self.theme.track(number)))

    def _choose(self, row: int) -> None:
        if 0 <= row < len(self._tracks):
            self.track_chosen.emit(self._tracks[row])

    def _cell(self, row: int, column: int) -> QTableWidgetItem:
        if (cell := self.item(row, column)) is None:
            cell = QTableWidgetItem()
            cell.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            self.setItem(row, column, cell)
        return cell

    def _set_columns(self, names: list[str]) -> None:
        self.names = names
        self.clearContents()  # with their colours
        self.setColumnCount(len(names))
        self.setHorizontalHeaderLabels([_COLUMNS[name][0] for name in names])
        texts = ([widest, *heading.splitlines()] for heading, _, widest in map(_COLUMNS.__getitem__, names))
        self._widths = [9 + max(map(self.fontMetrics().horizontalAdvance, each)) for each in texts]
        self.setMinimumWidth(sum(self._widths) + self.verticalScrollBar().sizeHint().width() + 4)
        self._share_width()

    def _share_width(self) -> None:
        spare = max(self.viewport().width() - sum(self._widths), 0)
        for column, width in enumerate(self._widths):
            self.setColumnWidth(column, width + spare // len(self._widths))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_width()


class Notes(QPlainTextEdit):
    """A note stays for a few seconds after its last frame, so that one frame's note can be read."""

    def __init__(self) -> None:
        super().__init__(readOnly=True, placeholderText="Nothing to note.")
        self.setMinimumHeight(40)
        self._seen: dict[object, tuple[float, str]] = {}  # by topic, when it last came and its latest words

    def show_notes(self, notes: Iterable[str]) -> None:
        now = time.monotonic()
        seen = self._seen | {note.topic: (now, worded(note, as_label)) for note in map(as_note, notes)}
        kept = set(sorted(seen, key=lambda topic: seen[topic][0])[-_MOST:])
        self._seen = {topic: last for topic, last in seen.items() if topic in kept and now - last[0] < _HOLD_SECONDS}
        if (text := "\n".join(f"• {words}" for _, words in self._seen.values())) != self.toPlainText():
            self.setPlainText(text)

    def forget(self) -> None:
        self._seen = {}


class Readouts:
    def __init__(self, window: QMainWindow) -> None:
        self.table, self.notes, self.levels, self.layout = SourceTable(), Notes(), LevelPlot(), LayoutPlot()
        self.bearing = BearingReadout()
        self.table.track_chosen.connect(self.bearing.choose)
        sources = QWidget()
        layout = QVBoxLayout(sources)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bearing)
        layout.addWidget(self.table, 1)
        self.bearing.hide()
        parts: dict[str, QWidget] = {
            "Sources": sources,
            "Notes": self.notes,
            "Channels": self.levels,
            "Array": self.layout,
        }
        docks = [add_dock(window, title, part, Qt.DockWidgetArea.RightDockWidgetArea) for title, part in parts.items()]
        window.resizeDocks(docks, [280, 80, 150, 150], Qt.Orientation.Vertical)
        window.resizeDocks(docks[:1], [_WIDTH], Qt.Orientation.Horizontal)
        self._window, self._sources = window, docks[0]
        self._picture: Picture | None = None
        self._job: Job | None = None

    def set_theme(self, theme: Theme) -> None:
        self.table.theme = self.bearing.theme = theme
        self._picture = None

    def show_picture(self, picture: Picture | None, job: Job | None) -> None:
        if job is not self._job:
            self._job = job
            self.notes.forget()
            self.bearing.forget()
        has_tracks = picture is not None and picture.tracks is not None
        self.bearing.setVisible(has_tracks)
        if picture and job and has_tracks:
            self.bearing.show_picture(picture, is_live=job.feed.source.n_frames is None)
        self.notes.show_notes([*(job.feed.source.notes if job else ()), *(picture.notes if picture else ())])
        if picture is self._picture:
            return
        before, self._picture = self._picture, picture
        kind = "Tracks" if picture and "track" in picture.rows else "Sources"
        self._sources.setWindowTitle(kind + (f" in frame {picture.frame}" if picture else ""))
        was_forced, least = self.table.width() == self.table.minimumWidth(), self.table.minimumWidth()
        self.table.show_rows(picture.rows if picture else {})
        if was_forced and self.table.minimumWidth() < least:  # give back the room that more columns took
            self._window.resizeDocks([self._sources], [_WIDTH], Qt.Orientation.Horizontal)
        self.levels.show_picture(picture)
        if not (picture and before and picture.array is before.array and picture.channels.is_like(before.channels)):
            self.layout.show_picture(picture)
