"""The controls of the simulator."""

import functools
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QDoubleSpinBox,
    QGridLayout,
    QGroupBox,
    QLabel,
    QPushButton,
    QWidget,
)

from doa_sbl.gui.panels.widgets import form_layout, number_box, tool_button, with_tip
from doa_sbl.sources.propagation import MAX_SPREAD
from doa_sbl.sources.simulator import Stage, Target

MAX_TARGETS = 16
# By field of `Target`: its heading, limits and tooltip.
_COLUMNS = {
    "azimuth": ("Az °", -360, 360, "Azimuth in degrees, about which the source sways."),
    "elevation": ("El °", -90, 90, "Elevation in degrees."),
    "range_m": ("m", 0.1, 1000, "Range in metres."),
    "velocity_mps": ("m/s", -100, 100, "Velocity away from the radar, in m/s."),
    "power_db": ("dB", -60, 60, "Power in dB, on top of the SNR."),
    "sway": ("Sway °", 0, 180, "How far the source moves to each side, in degrees. 0 holds it still."),
    "distance": ("Dist.", 0, 1e6, "From the array's centre, in the array's unit, and at least its radius. 0 is far."),
    "spread": ("Spread", 0, MAX_SPREAD, "Rms width in azimuth of a cloud of scatterers, in degrees. 0 is a point."),
    "is_echo": ("Echo", 0, 1, "An echo carries the waveform of the source above it."),
}
_RADAR_ONLY, _NOT_RADAR = {"range_m", "velocity_mps"}, {"distance", "spread", "is_echo"}


class ScenePanel(QGroupBox):
    """Edits a stage's script. The plots' drags and clicks come through here too, so that the numbers follow."""

    rebuilt = Signal()

    def __init__(self, stage: Stage) -> None:
        super().__init__("Simulator")
        self._stage, self._held_sway = stage, 0.0
        self._columns: list[str] = []
        self._table = QWidget()
        self.cells: dict[tuple[int, str], Any] = {}
        self.add_button = with_tip(QPushButton("Add a source"), "Or double-click the plot. A right click removes one.")
        self.add_button.clicked.connect(lambda: self.add({}))
        self.snr = number_box(-40, 100, "Per element and snapshot, of a source at 0 dB.", suffix=" dB")
        self.rate = number_box(1, 100_000, "Frames a second.", suffix=" /s", decimals=0)
        self.rate.setStepType(QAbstractSpinBox.StepType.AdaptiveDecimalStepType)
        self.gain_error = number_box(0, 100, "Rms error of the channels' complex gains.", suffix=" %", decimals=0)
        tip = "The amplitude that the nearest two antennas hear of each other. 10% is -20 dB."
        self.coupling = number_box(0, 99, tip, suffix=" %", decimals=0)
        self.coherent = with_tip(QCheckBox("Coherent sources"), "They share one waveform, as in multipath.")
        self.coherent.toggled.connect(lambda is_on: self._stage.change(coherent=is_on))
        self._rows = form_layout(self)
        self._rows.addRow(self._table)
        self._rows.addRow(self.add_button)
        self._numbers = (
            ("SNR", self.snr, "snr_db", 1),
            ("Frame rate", self.rate, "frame_rate", 1),
            ("Gain errors", self.gain_error, "gain_error", 100),
            ("Coupling", self.coupling, "coupling", 100),
        )
        for label, box, name, scale in self._numbers:
            box.valueChanged.connect(lambda value, name=name, scale=scale: self._stage.change(**{name: value / scale}))
            self._rows.addRow(label, box)
        self._rows.addRow(self.coherent)
        self.fit(has_elevation=False, is_radar=False)

    @property
    def table_width(self) -> int:
        return self._table.minimumSizeHint().width()

    def steer(self, stage: Stage | None) -> None:
        """Show this stage's script. Without one, the panel is hidden."""
        self.setVisible(stage is not None)
        if stage is not None:
            is_other, self._stage = stage is not self._stage, stage
            self.coherent.setChecked(stage.script.coherent)
            for _, box, name, scale in self._numbers:
                box.setValue(getattr(stage.script, name) * scale)
            if is_other:
                self._rebuild()

    def fit(self, *, has_elevation: bool, is_radar: bool) -> None:
        """Show the columns that matter to this array."""
        hidden = {"elevation"} if not has_elevation else set()
        hidden |= _NOT_RADAR if is_radar else _RADAR_ONLY
        columns = [name for name in _COLUMNS if name not in hidden]
        self._rows.setRowVisible(self.coherent, not is_radar)
        self._rows.setRowVisible(self.rate, not is_radar)
        if columns != self._columns:
            self._columns = columns
            self._rebuild()

    def add(self, angles: dict[str, Any]) -> None:
        if len(self._stage.script.targets) < MAX_TARGETS:
            self._stage.add(replace(Target(0.0), **angles))
            self._rebuild()

    def remove(self, index: int) -> None:
        self._stage.remove(index)
        self._rebuild()

    def grab_source(self, index: int) -> None:
        """A source stands still while it is held."""
        self._held_sway = next((target.sway for target in self._stage.script.targets[index:]), 0.0)
        self.move_source(index, {"sway": 0.0})

    def release_source(self, index: int) -> None:
        self.move_source(index, {"sway": self._held_sway, "start_s": self._stage.now()})

    def move_source(self, index: int, values: dict[str, float]) -> None:
        if index < len(self._stage.script.targets):  # a frozen plot may show one that is gone
            self._stage.change_target(index, **values)
            for name, value in values.items():
                if isinstance(cell := self.cells.get((index, name)), QDoubleSpinBox):
                    with QSignalBlocker(cell):
                        cell.setValue(value)

    def _cell(self, index: int, name: str, value: Any) -> QWidget:
        def change(value: float) -> None:
            self.move_source(index, {name: value})

        _, low, high, tip = _COLUMNS[name]
        if name == "is_echo":
            tick = with_tip(QCheckBox(), tip)
            tick.setChecked(value and index > 0)
            tick.setEnabled(index > 0)
            tick.toggled.connect(change)
            return tick
        box = number_box(low, high, tip, decimals=2 if name == "distance" else 1)
        box.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        box.setAlignment(Qt.AlignmentFlag.AlignRight)
        box.setSpecialValueText("far" if name == "distance" else "")
        box.setMinimumWidth(50 if name in ("azimuth", "distance") else 40)
        box.setMaximumWidth(60)
        box.setValue(value)
        box.valueChanged.connect(change)
        return box

    def _rebuild(self) -> None:
        old, self._table, self.cells = self._table, QWidget(), {}
        grid = QGridLayout(self._table)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        for column, name in enumerate(self._columns):
            heading, _, _, tip = _COLUMNS[name]
            grid.addWidget(with_tip(QLabel(heading), tip), 0, column, Qt.AlignmentFlag.AlignCenter)
            for index, target in enumerate(self._stage.script.targets):
                cell = self.cells[index, name] = self._cell(index, name, getattr(target, name))
                grid.addWidget(cell, index + 1, column)
        for index in range(len(self._stage.script.targets)):
            button = tool_button("✕", "Remove this source.", functools.partial(self.remove, index))
            grid.addWidget(button, index + 1, len(self._columns))
        self.add_button.setEnabled(len(self._stage.script.targets) < MAX_TARGETS)
        self._rows.replaceWidget(old, self._table)
        old.hide()
        old.deleteLater()
        self.rebuilt.emit()
