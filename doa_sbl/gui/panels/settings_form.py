"""Editors for fields of `Settings`, made from their types and help texts."""

import re
import typing
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QFormLayout, QLineEdit, QWidget

from arrays.boards import BOARDS
from doa_sbl.estimation.methods import FINDERS
from doa_sbl.gui.panels.widgets import choice_box, form_layout, row, tool_button
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings, flag_of
from doa_sbl.model.typed import FIELDS, as_text, from_text, kind_of

_LABELS = {
    "n_sources": "Sources",
    "azimuth": "Azimuth (°)",
    "elevation": "Elevation (°)",
    "iq_order": "IQ order",
    "iq": "I and Q",
    "dc": "DC offset",
    "zmq_tags": "ZeroMQ tags",
    "band": "Band (Hz)",
    "frame_seconds": "Frame (s)",
    "channel_bandwidth": "Channel width (Hz)",
    "scan": "Scan the band",
    "twins": "Export twins",
    "tune": "Tune to (Hz)",
}
DESTINATION_LABELS = {
    "out": "File",
    "udp": "UDP address",
    "kraken_app": "Kraken app folder",
    "position": "Position",
    "station": "Station",
}
_UNITS = {"HZ": "Hz", "M/S": "m/s", "DEGREES": "°", "M": "m", "DB": "dB"}
_BLANKS = {
    "distance": "far",
    "max_range": "all",
    "subframe": "the only one",
    "heading": "none",
    "leave_out": "none, or 3,7",
    "channels": "all, or 1,2,3,4",
    "frequency": "auto, or 433.92M",
    "scan_channels": "found, or 433.1M:25k",
    "channel_offset": "0",
    "channel_bandwidth": "all",
    "array": "the source's own",
    "n_sources": "counted",
    "azimuth": "all, or -60:60",
    "elevation": "auto, or 0:90",
    "unit": "wavelengths",
    "tune": "as it is",
    "gain": "as it is",
}
_LAYOUTS = (
    "ula:8",
    "ula:16",
    "ula:32",
    "kraken:5:0.4",
    "uca:5:0.4",
    "uca:12:0.9",
    "ura:4x4",
    "ura:8x8",
    "coprime:3x5",
    "nested:3x3",
)
_SUGGESTIONS: dict[str, Sequence[str]] = {"array": (*_LAYOUTS, *BOARDS), "unit": ("m", "cm", "mm")}


def label_of(name: str) -> str:
    unit = _UNITS.get(FIELDS[name].metadata["metavar"])
    return _LABELS.get(name) or name.replace("_", " ").capitalize() + (f" ({unit})" if unit else "")


def as_label(name: str, value: str = "") -> str:
    """A setting, with any value, as a note in the window names it."""
    return f"“{label_of(name)}”" + (f" set to {value}" if value else "")


_FLAG_LABELS = {flag_of(field): as_label(name) for name, field in FIELDS.items()}
_FLAG_LABELS |= {"--" + name.replace("_", "-"): f"“{label}”" for name, label in DESTINATION_LABELS.items()}


def without_flags(message: str) -> str:
    """An error, which names settings by their flags, with the window's labels in their place."""
    return re.sub(r"(?<![^\s(])--[a-z-]+", lambda found: _FLAG_LABELS.get(found[0], found[0]), message)


def _is_being_typed(line: QLineEdit | None) -> bool:
    return bool(line and line.isModified())


class SettingsForm(QWidget):
    """One row a setting. `choices` are offered for the settings that it names."""

    changed = Signal(str, object)
    refused = Signal(str)

    def __init__(self, names: Iterable[str], choices: Mapping[str, Sequence[str]] | None = None) -> None:
        super().__init__()
        self.rows: QFormLayout = form_layout(self)
        self.editors: dict[str, QCheckBox | QComboBox | QLineEdit] = {}
        self._shown: dict[str, Any] = {}
        for name in names:
            self._add(name, (choices or {}).get(name) or _SUGGESTIONS.get(name, ()))

    def show_settings(self, settings: Settings, waiting: Collection[str] = ()) -> None:
        """Those that are `waiting` are not in use yet."""
        for name, editor in self.editors.items():
            value, font = getattr(settings, name), editor.font()
            font.setItalic(name in waiting)
            editor.setFont(font)
            if isinstance(editor, QCheckBox):
                editor.setChecked(value)
            elif isinstance(editor, QComboBox):
                if not _is_being_typed(editor.lineEdit()):
                    editor.setCurrentIndex(editor.findText(as_text(value)))
                    editor.setCurrentText(as_text(value))
            elif not _is_being_typed(editor):
                editor.setText(as_text(value))
            self._shown[name] = value if isinstance(value, bool) else as_text(value)

    def show_blanks(self, texts: Mapping[str, str | None]) -> None:
        """Say what holds where these settings are left empty; None for the usual hint."""
        for name, text in texts.items():
            if name in self.editors and (line := self._line(name)):
                line.setPlaceholderText(text or _BLANKS[name])

    def hide_only(self, names: Collection[str]) -> None:
        for name, editor in self.editors.items():
            holder = editor.parentWidget()
            self.rows.setRowVisible(editor if holder is self or holder is None else holder, name not in names)

    def ask(self, name: str) -> None:
        """Point the user at this setting."""
        editor = self.editors[name]
        label = self.rows.labelForField(editor) or self.rows.labelForField(editor.parentWidget() or editor) or editor
        label.setStyleSheet("font-weight: bold")
        for typed in (editor, *editor.findChildren(QLineEdit)):
            typed.setProperty("placeholderText", "needed")
        editor.setFocus()

    def values(self) -> dict[str, Any]:
        """The settings as they are typed. Raises `InputError` for one that cannot be read."""
        return {name: self._value(name) for name in self.editors}

    def _add(self, name: str, choices: Sequence[str]) -> None:
        kind, metadata = kind_of(name), FIELDS[name].metadata
        editor: QCheckBox | QComboBox | QLineEdit
        if kind is bool:
            editor = QCheckBox(label_of(name))
            editor.clicked.connect(lambda: self._commit(name))
        elif name == "method" or typing.get_origin(kind) is typing.Literal:
            editor = choice_box([*[""] * (FIELDS[name].default is None), *(typing.get_args(kind) or FINDERS)])
            editor.activated.connect(lambda: self._commit(name))
        else:
            editor = typed = QLineEdit()
            if choices:
                editor = choice_box(choices)
                editor.setLineEdit(typed)
                editor.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
                editor.setCompleter(None)  # type: ignore[arg-type]
                editor.activated.connect(lambda: self._commit(name))
            typed.setPlaceholderText(_BLANKS.get(name, "auto"))
            typed.editingFinished.connect(lambda: self._commit(name))
        editor.setToolTip(metadata["help"])
        self.editors[name] = editor
        if kind is bool:
            self.rows.addRow(editor)
        elif name == "array" or metadata["metavar"] == "FILE":
            browse = tool_button("…", "Choose a file.", lambda: self._browse(name))
            self.rows.addRow(label_of(name), row(editor, browse))
        else:
            self.rows.addRow(label_of(name), editor)

    def _browse(self, name: str) -> None:
        path, _ = QFileDialog.getOpenFileName(self, label_of(name))
        if path:
            editor = self.editors[name]
            (editor.setCurrentText if isinstance(editor, QComboBox) else editor.setText)(path)
            self._commit(name)

    def _line(self, name: str) -> QLineEdit | None:
        editor = self.editors[name]
        return editor.lineEdit() if isinstance(editor, QComboBox) else editor if isinstance(editor, QLineEdit) else None

    def _typed(self, name: str) -> Any:
        editor = self.editors[name]
        if isinstance(editor, QCheckBox):
            return editor.isChecked()
        return editor.currentText() if isinstance(editor, QComboBox) else editor.text()

    def _value(self, name: str) -> Any:
        typed = self._typed(name)
        try:
            return typed if isinstance(typed, bool) else from_text(name, typed)
        except ValueError as error:
            raise InputError(f"{label_of(name)} cannot be read: {error}. {FIELDS[name].metadata['help']}") from None

    def _commit(self, name: str) -> None:
        if line := self._line(name):
            line.setModified(False)
        if self._typed(name) != self._shown.get(name):
            self._shown[name] = self._typed(name)
            try:
                self.changed.emit(name, self._value(name))
            except InputError as error:
                self.refused.emit(str(error))
