"""The questions that opening and calibrating ask. They do not block: the plots run on behind them."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QLineEdit, QVBoxLayout, QWidget

from doa_sbl.gui.panels.relevance import for_stream
from doa_sbl.gui.panels.settings_form import SettingsForm, without_flags
from doa_sbl.gui.panels.widgets import form_layout, number_box, plain_label, row, tool_button, with_tip
from doa_sbl.gui.running.calibrating import KnownSource
from doa_sbl.model.errors import InputError, OpenQuestionError
from doa_sbl.model.settings import Settings
from doa_sbl.model.typed import FIELDS
from doa_sbl.sources.live.address import KRAKEN, parse_address

_READING = (
    *("array", "unit", "frequency", "speed"),
    *("channels", "variable", "axes", "sample_rate", "snapshots", "radar_config"),
)
RECEIVER = ("array", "unit", "frequency", "sample_rate", "zmq_tags", "tune", "gain", "heading")


class Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str, text: str, body: QWidget, verb: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(500)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.message = plain_label(without_flags(text), wraps=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.ok = buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._confirm)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for part in (self.message, body, buttons):
            layout.addWidget(part)

    def act(self) -> None:
        """Carry out what was asked. An `InputError` keeps the dialog open."""
        raise NotImplementedError

    def _confirm(self) -> None:
        try:
            self.act()
        except InputError as error:
            self.message.setText(without_flags(str(error)))
        else:
            self.accept()


class OpenDialog(Dialog):
    """Asks for the setting that a capture leaves open, first, and offers the others that say how it is read."""

    def __init__(
        self, parent: QWidget, text: str, error: Exception | None, tried: Settings, then: Callable[[Settings], None]
    ) -> None:
        asked = {}
        if isinstance(error, OpenQuestionError) and error.setting in FIELDS:
            asked = {error.setting: error.choices}
        changed = [name for name, field in FIELDS.items() if getattr(tried, name) != field.default]
        self.form = SettingsForm(dict.fromkeys([*asked, *_READING, *changed]), asked)
        super().__init__(parent, "Other settings", text, self.form, "Try again")
        self._tried, self._then = tried, then
        self.form.show_settings(tried)
        for name in asked:
            self.form.ask(name)

    def act(self) -> None:
        self._then(replace(self._tried, **self.form.values()))


class UrlDialog(Dialog):
    """Asks for a receiver's address, and for what a stream does not say of itself. `origin` is that of `offered`."""

    def __init__(self, parent: QWidget, last: str, offered: Settings, origin: str, then: Callable[..., None]) -> None:
        self.url = QLineEdit(last, placeholderText="kraken://HOST:5000")
        self.form = SettingsForm(RECEIVER)
        self.form.rows.insertRow(0, "Address", self.url)
        self.form.show_settings(offered)
        self.form.show_blanks({"array": "needed, as kraken:5:0.2"})
        text = "The address of a KrakenSDR server, as kraken://HOST:PORT, or of a GNU Radio sink, as zmq://HOST:PORT."
        text += f" The array below is that of {origin}: check that it is this receiver's." * bool(offered.array)
        super().__init__(parent, "Connect to a receiver", text, self.form, "Connect")
        self._then = then
        self.url.textChanged.connect(self._follow_address)
        self._follow_address()
        for pair in itertools.pairwise([self.url, *self.form.editors.values()]):
            self.setTabOrder(*pair)
        self.url.setFocus()
        self.url.selectAll()

    def act(self) -> None:
        if "://" not in (url := self.url.text().strip()):
            raise InputError("Write the address with its kind, as kraken://HOST:PORT or zmq://HOST:PORT.")
        parse_address(url)
        values = self.form.values() | {name: FIELDS[name].default for name in for_stream(url) & {*RECEIVER}}
        if not values["array"]:
            self.form.ask("array")
            raise InputError("A stream does not say which array it comes from. Give it, as kraken:5:0.2 with unit m.")
        self._then(url, **values)

    def _follow_address(self) -> None:
        self.form.hide_only(for_stream(self.url.text() or KRAKEN))


class CalibrationDialog(Dialog):
    """Asks where the reference source is, and where to keep the calibrated array."""

    def __init__(self, parent: QWidget, last: KnownSource, unit: str, then: Callable[[KnownSource], None]) -> None:
        body = QWidget()
        self.azimuth = number_box(-180, 180, "Where the source is, from +x toward +y.", suffix="°", decimals=2)
        self.elevation = number_box(-90, 90, "Its angle above the xy-plane.", suffix="°", decimals=2)
        self.distance = number_box(0, 1e6, "From the array's centre.", suffix=f" {unit}", decimals=3)
        self.distance.setSpecialValueText("far away")
        self.path = with_tip(QLineEdit(last.path), "The array file, which holds the calibration.")
        rows = form_layout(body)
        for label, box, value in (
            ("Azimuth", self.azimuth, last.azimuth),
            ("Elevation", self.elevation, last.elevation),
            ("Distance", self.distance, last.distance or 0),
        ):
            box.setValue(value)
            rows.addRow(label, box)
        rows.addRow("Save as", row(self.path, tool_button("…", "Choose the file.", self._browse)))
        text = (
            "Put one source at a known place, with nothing else on the air. The last second of frames gives each "
            "channel's gain, phase and noise, in place of any earlier calibration."
        )
        super().__init__(parent, "Calibrate", text, body, "Calibrate")
        self._then, self._agreed = then, last.path if last.is_saved else ""

    def act(self) -> None:
        path = self.path.text().strip()
        if path != self._agreed and Path(path).exists():
            self._agreed = path
            raise InputError(f"{path} exists. Press Calibrate again to replace it, or choose another name.")
        self._then(KnownSource(path, self.azimuth.value(), self.elevation.value(), self.distance.value() or None, True))

    def _browse(self) -> None:
        if path := QFileDialog.getSaveFileName(self, "Save the array as", self.path.text(), "Array files (*.json)")[0]:
            self._agreed = path
            self.path.setText(path)
