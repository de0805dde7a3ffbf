"""Small widgets, set up the same way everywhere."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDockWidget,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QMainWindow,
    QToolButton,
    QWidget,
)

Widget = TypeVar("Widget", bound=QWidget)


def with_tip(widget: Widget, tip: str) -> Widget:
    widget.setToolTip(tip)
    return widget


def plain_label(text: str = "", *, wraps: bool = False) -> QLabel:
    """A label in which a file's name is never taken for markup."""
    label = QLabel(wordWrap=wraps, textFormat=Qt.TextFormat.PlainText)
    label.setText(text)
    if wraps:
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        label.setMinimumWidth(80)
    return label


def choice_box(choices: Iterable[str], tip: str = "") -> QComboBox:
    box = with_tip(QComboBox(maxVisibleItems=20, minimumContentsLength=6), tip)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.addItems(list(choices))
    return box


def number_box(low: float, high: float, tip: str, *, suffix: str = "", decimals: int = 1) -> QDoubleSpinBox:
    box = with_tip(QDoubleSpinBox(decimals=decimals, suffix=suffix), tip)
    box.setKeyboardTracking(False)
    box.setRange(low, high)
    box.setMinimumWidth(40)
    return box


def tool_button(text: str, tip: str, action: Callable[[], object]) -> QToolButton:
    button = with_tip(QToolButton(), tip)
    button.setText(text)
    button.clicked.connect(lambda: action())
    return button


def row(*widgets: QWidget, stretch: int = 0) -> QWidget:
    """Widgets side by side. The one at `stretch` takes the spare width."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for index, widget in enumerate(widgets):
        layout.addWidget(widget, index == stretch)
    return holder


def add_dock(window: QMainWindow, title: str, content: QWidget, side: Qt.DockWidgetArea) -> QDockWidget:
    dock = QDockWidget(title)
    dock.setObjectName(title)
    dock.setWidget(content)
    window.addDockWidget(side, dock)
    return dock


def form_layout(owner: QWidget) -> QFormLayout:
    layout = QFormLayout(owner)
    layout.setContentsMargins(6, 6, 6, 6)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return layout
