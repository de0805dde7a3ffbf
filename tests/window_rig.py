"""Drives the window as a user does."""

import time

import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QComboBox, QDialog

LEFT, RIGHT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.KeyboardModifier.NoModifier
COMPILING_SECONDS = 900


def until(condition, seconds=30):
    """Wait, with Qt's events running if there are any."""
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "the condition never held"
        if QApplication.instance():
            QApplication.processEvents()
        time.sleep(0.005)


def line_frames(azimuths, elements=8, snapshots=1, noise=0.01, seed=0):
    """One frame for each azimuth on a half-wavelength line, made without the project's own simulator."""
    rng = np.random.default_rng(seed)
    steering = np.exp(1j * np.pi * np.outer(np.sin(np.radians(azimuths)), np.arange(elements)))
    shape = (len(azimuths), elements, snapshots)
    signal = np.exp(2j * np.pi * rng.random((len(azimuths), 1, snapshots)))
    return steering[..., None] * signal + noise * (rng.normal(size=shape) + 1j * rng.normal(size=shape))


def settle(window):
    """Wait until every request is answered and shown."""
    until(lambda: not window.session.is_busy, COMPILING_SECONDS)
    window.refresh()


def column(window, name="azimuth_deg"):
    """The numbers in a column of the table, as they are displayed."""
    table = window.readouts.table
    if name not in table.names:
        return []
    return [float(table.item(row, table.names.index(name)).text().split()[0]) for row in range(table.rowCount())]


def shows(window, expected, name="azimuth_deg", within=0.5):
    def is_shown():
        found = column(window, name)
        return len(found) == len(expected) and np.allclose(found, expected, atol=within, rtol=0)

    settle(window)
    try:
        until(is_shown)
    except AssertionError:
        raise AssertionError(
            f"{name} is {column(window, name)}, not {expected}. {window.banner.label.text()}"
        ) from None


def pixel(plot, x, y):
    QTest.qWait(20)  # for any layout that is pending
    return plot.box.mapViewToScene(QPointF(x, y)).toPoint()


def click(plot, x, y, button=LEFT):
    QTest.mouseClick(plot.viewport(), button, NO_KEYS, pixel(plot, x, y))


def drag(plot, start, end):
    """From one place in the plot's coordinates to another."""
    view, start, end = plot.viewport(), pixel(plot, *start), pixel(plot, *end)
    QTest.mousePress(view, LEFT, NO_KEYS, start)
    for place in ((start + end) / 2, end):
        kind, no_button = QMouseEvent.Type.MouseMove, Qt.MouseButton.NoButton
        QApplication.sendEvent(view, QMouseEvent(kind, place, view.mapToGlobal(place), no_button, LEFT, NO_KEYS))
    QTest.mouseRelease(view, LEFT, NO_KEYS, end)


def drop(window, *paths):
    """Drop a file on the middle of the window, through the window system's own route."""
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    middle = QPointF(window.width() // 2, window.height() // 3)
    for kind in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(window.windowHandle(), kind(middle, Qt.DropAction.CopyAction, data, LEFT, NO_KEYS))
    settle(window)


def enter(editor, text):
    """Type into a setting's editor, or choose from its list."""
    if isinstance(editor, QCheckBox):
        editor.click()
    elif isinstance(editor, QComboBox) and not editor.isEditable():
        editor.setCurrentText(text)
        editor.activated.emit(editor.currentIndex())
        editor.textActivated.emit(text)
    else:
        (editor.lineEdit() if isinstance(editor, QComboBox) else editor).selectAll()
        QTest.keyClick(editor, Qt.Key.Key_Delete)
        QTest.keyClicks(editor, text)
        QTest.keyClick(editor, Qt.Key.Key_Return)


def set_up(window, **texts):
    for name, text in texts.items():
        enter(window.controls.editors[name], text)
        settle(window)


def dialog(window):
    until(lambda: any(each.isVisible() for each in window.findChildren(QDialog)))
    return next(each for each in window.findChildren(QDialog) if each.isVisible())
