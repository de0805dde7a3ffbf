"""The settings and the simulator, beside the plots."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QScrollArea, QTabWidget, QVBoxLayout, QWidget

from arrays.sensor_array import SensorArray
from doa_sbl.estimation.methods import FINDERS
from doa_sbl.gui.panels.relevance import hidden_settings
from doa_sbl.gui.panels.scene_panel import ScenePanel
from doa_sbl.gui.panels.settings_form import SettingsForm
from doa_sbl.gui.panels.widgets import choice_box
from doa_sbl.gui.running.session import Session
from doa_sbl.model.settings import RadarSettings
from doa_sbl.model.typed import FIELDS
from doa_sbl.sources.simulator import Stage

_SET_UP = ("array", "unit", "frequency", "tune", "gain", "heading")
_CHANNEL = ("sample_rate", "channel_offset", "channel_bandwidth", "scan")
_MAIN = (*_SET_UP, *_CHANNEL, "tracks", "method", "n_sources", "false_alarm", "azimuth", "elevation", "snapshots")
_RADAR = tuple(RadarSettings.__dataclass_fields__)
_NOTHING = "nothing"


class Controls(QTabWidget):
    """Every field of `Settings` has an editor on one of the tabs."""

    compare_chosen = Signal(object)  # a method, or None

    def __init__(self, stage: Stage) -> None:
        super().__init__()
        others = [name for name in FIELDS if name not in _MAIN + _RADAR]
        self.forms = main, more, radar = SettingsForm(_MAIN), SettingsForm(others), SettingsForm(_RADAR)
        self.editors = main.editors | more.editors | radar.editors
        self.compare = choice_box([_NOTHING, *FINDERS], "A second method, drawn over the first for the frames shown.")
        self.compare.textActivated.connect(lambda text: self.compare_chosen.emit(None if text == _NOTHING else text))
        main.rows.insertRow(_MAIN.index("method") + 1, "Compare with", self.compare)
        self.scene = ScenePanel(stage)
        for title, parts in {"Main": (main, self.scene), "More": (more,), "Radar": (radar,)}.items():
            self.addTab(_scrolling(*parts), title)
        self.scene.rebuilt.connect(self._make_room)
        self._make_room()

    def _make_room(self) -> None:
        """The simulator's table has more columns for some arrays."""
        line = self.fontMetrics().height()
        self.setMinimumWidth(max(20 * line - 20, self.scene.table_width + 3 * line))

    def show_array(self, array: SensorArray | None) -> None:
        """A file, a board or a stream may bring its own unit and frequency, which an empty editor must not deny."""
        frequency = f"{array.carrier / 1e6:.10g}M" if array and array.carrier else None
        self.forms[0].show_blanks({"unit": array.unit if array else None, "frequency": frequency, "tune": frequency})

    def show_settings(self, session: Session) -> None:
        waiting, compare = session.waiting.values, session.runner.viewing.compare
        settings = replace(session.settings, **waiting)
        hidden = hidden_settings(session.job, settings)
        for index, form in enumerate(self.forms):
            form.show_settings(settings, waiting)
            form.hide_only(hidden)
            self.setTabVisible(index, not hidden.issuperset(form.editors))
        self.compare.setCurrentText(compare or _NOTHING)


def _scrolling(*parts: QWidget) -> QScrollArea:
    page = QWidget()
    layout = QVBoxLayout(page)
    layout.setContentsMargins(2, 2, 2, 2)
    for part in parts:
        layout.addWidget(part)
    layout.addStretch()
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(page)
    return area
