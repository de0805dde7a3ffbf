"""Asks where rows are to go."""

import dataclasses
from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from doa_sbl.gui.panels.dialogs import Dialog
from doa_sbl.gui.panels.settings_form import DESTINATION_LABELS
from doa_sbl.gui.panels.widgets import form_layout, row, tool_button, with_tip
from doa_sbl.model.destinations import Destinations
from doa_sbl.model.errors import InputError

_EXAMPLES = {
    "out": "none, or rows.csv, .jsonl, .parquet, .mat",
    "udp": "none, or 127.0.0.1:5005",
    "kraken_app": "none, or a folder for doa.xml",
    "position": "none, or 48.137,11.575",
    "station": "doa-sbl",
}


class SendDialog(Dialog):
    def __init__(self, parent: QWidget, last: dict[str, str], then: Callable[[Destinations], None]) -> None:
        body, self.editors = QWidget(), {}
        rows = form_layout(body)
        choosers = {
            "out": lambda: QFileDialog.getSaveFileName(self, "Write the rows to")[0],
            "kraken_app": lambda: QFileDialog.getExistingDirectory(self, "Keep the map's files in"),
        }
        for field in dataclasses.fields(Destinations):
            editor = QLineEdit(last.get(field.name, ""), placeholderText=_EXAMPLES[field.name])
            self.editors[field.name] = with_tip(editor, field.metadata["help"])
            choose = choosers.get(field.name)
            rows.addRow(DESTINATION_LABELS[field.name], _with_button(editor, choose) if choose else editor)
        text = "The rows of every frame solved go here, until you stop it or open another source."
        super().__init__(parent, "Send the rows", text, body, "Send")
        self._then = then

    def act(self) -> None:
        typed: dict[str, Any] = {name: editor.text().strip() or None for name, editor in self.editors.items()}
        if not (to := Destinations(**typed)):
            raise InputError("Give a file, a UDP address or a folder for the map.")
        self._then(to)


def _with_button(editor: QLineEdit, choose: Callable[[], str]) -> QWidget:
    return row(editor, tool_button("…", "Choose it.", lambda: editor.setText(choose() or editor.text())))
