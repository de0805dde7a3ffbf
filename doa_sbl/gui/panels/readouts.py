"""The docks beside the plots: sources, notes, levels and layout."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMainWindow, QWidget

from doa_sbl.gui.panels.notes import Notes
from doa_sbl.gui.panels.source_table import SourceTable
from doa_sbl.gui.panels.widgets import add_dock
from doa_sbl.gui.running.job import Job
from doa_sbl.gui.running.picture import Picture
from doa_sbl.gui.views.channels import LayoutPlot, LevelPlot

_WIDTH = 290


class Readouts:
    def __init__(self, window: QMainWindow) -> None:
        self.table, self.notes, self.levels, self.layout = SourceTable(), Notes(), LevelPlot(), LayoutPlot()
        parts: dict[str, QWidget] = {
            "Sources": self.table,
            "Notes": self.notes,
            "Channels": self.levels,
            "Array": self.layout,
        }
        docks = [add_dock(window, title, part, Qt.DockWidgetArea.RightDockWidgetArea) for title, part in parts.items()]
        window.resizeDocks(docks, [190, 110, 170, 170], Qt.Orientation.Vertical)
        window.resizeDocks(docks[:1], [_WIDTH], Qt.Orientation.Horizontal)
        self._window, self._sources = window, docks[0]
        self._picture: Picture | None = None
        self._job: Job | None = None

    def show_picture(self, picture: Picture | None, job: Job | None) -> None:
        if job is not self._job:
            self._job = job
            self.notes.forget()
        self.notes.show_notes([*(job.feed.source.notes if job else ()), *(picture.notes if picture else ())])
        if picture is self._picture:
            return
        before, self._picture = self._picture, picture
        self._sources.setWindowTitle(f"Sources in frame {picture.frame}" if picture else "Sources")
        was_forced, least = self.table.width() == self.table.minimumWidth(), self.table.minimumWidth()
        self.table.show_rows(picture.rows if picture else {})
        if was_forced and self.table.minimumWidth() < least:  # give back the room that more columns took
            self._window.resizeDocks([self._sources], [_WIDTH], Qt.Orientation.Horizontal)
        self.levels.show_picture(picture)
        if not (picture and before and picture.array is before.array and picture.channels.is_like(before.channels)):
            self.layout.show_picture(picture)
