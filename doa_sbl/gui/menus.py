"""The menus, their shortcuts and the tool bar."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu

from doa_sbl.gui.commands import Commands
from doa_sbl.gui.panels.shortcuts import MenuKeys
from doa_sbl.gui.panels.transport import Transport
from doa_sbl.gui.views.plots import Plots

_HISTORY_SECONDS = {"2 seconds": 2.0, "10 seconds": 10.0, "1 minute": 60.0, "10 minutes": 600.0}
_TOOLS = (("Open", "Connect", "Simulate"), ("Pause", "Record", "Send", "Calibrate"), ("Cartesian", "Polar", "Map"))


class Handlers(NamedTuple):
    """What the window does for the Run and View menus."""

    toggle_pause: Callable[[], None]
    step: Callable[[int], None]  # by this many frames
    choose_view: Callable[[str], None]
    reset_zoom: Callable[[], None]
    turn_polar: Callable[[], None]
    set_history: Callable[[float], None]  # in seconds
    apply_theme: Callable[[], None]
    dismiss: Callable[[], None]


def build_menus(
    window: QMainWindow, do: Commands, on: Handlers, plots: Plots, transport: Transport
) -> dict[str, QAction]:
    """Fill the window's menu bar and tool bars. Returns the actions by their short names."""
    actions: dict[str, QAction] = {}

    def add(menu: QMenu, name: str, text: str, keys: str, tip: str, act: Callable[[], object]) -> QAction:
        action = actions[name] = menu.addAction(text)
        action.setIconText(name)
        action.setShortcut(keys)
        action.setToolTip(f"{tip} ({keys})" if keys else tip)
        action.triggered.connect(lambda: act())
        return action

    def make_choice(*names: str) -> None:
        group = QActionGroup(window)
        for name in names:
            group.addAction(actions[name]).setCheckable(True)

    file, run, view = menus = [window.menuBar().addMenu(title) for title in ("&File", "&Run", "&View")]
    add(file, "Open", "&Open a recording…", "Ctrl+O", "Open a recording, or drop one here", do.choose_capture)
    add(file, "Connect", "&Connect to a receiver…", "Ctrl+U", "Open a live stream", do.choose_url)
    add(file, "Simulate", "&Simulate", "Ctrl+N", "Simulate moving sources", do.simulate)
    add(
        file,
        "Radar",
        "Simulate a &radar",
        "Ctrl+Shift+N",
        "Simulate an FMCW radar",
        lambda: do.simulate("awr1843boost"),
    )
    file.addSeparator()
    add(file, "Load settings", "&Load settings…", "Ctrl+L", "Use saved settings", do.load_settings)
    add(file, "Save settings", "S&ave settings…", "Ctrl+S", "For this window and --settings", do.save_settings)
    file.addSeparator()
    add(file, "Picture", "Export the &picture…", "Ctrl+P", "The plots as PNG", lambda: do.export_picture(plots))
    add(file, "Detections", "Export the &detections…", "Ctrl+E", "The latest rows as a table", do.export_detections)
    file.addSeparator()
    add(file, "Quit", "&Quit", "Ctrl+Q", "Close the window", window.close)

    add(run, "Pause", "&Pause", "Space", "Pause a recording, or freeze a live picture", on.toggle_pause)
    add(run, "Back", "Step &back", ",", "One frame back", lambda: on.step(-1))
    add(run, "Step", "Step &on", ".", "One frame on", lambda: on.step(1))
    run.addAction(transport.loop)
    run.addSeparator()
    add(run, "Record", "&Record…", "Ctrl+R", "Write the incoming frames to a file", do.toggle_recording)
    add(run, "Send", "Se&nd the rows…", "Ctrl+Shift+R", "To a file, over UDP or to a map", do.toggle_sending)
    add(run, "Signals", "Save the s&ignals…", "Ctrl+I", "A WAV or SigMF file for each source", do.toggle_signals)
    add(run, "Calibrate", "&Calibrate…", "Ctrl+K", "Calibrate from one known source", do.calibrate)
    add(run, "Again", "Calibrate &again", "Ctrl+Shift+K", "With the same source and file", do.calibrate_again)
    add(run, "Blind", "Calibrate b&lind", "Ctrl+B", "From the unknown sources that have passed", do.calibrate_blind)
    for name in ("Pause", "Record", "Send", "Signals"):
        actions[name].setCheckable(True)

    for number, name in enumerate(plots.directions, 1):
        tip = "Azimuth and elevation, for an array that sees both" if name == "Map" else f"The {name} spectrum"
        add(view, name, f"&{name}", f"Ctrl+{number}", tip, functools.partial(on.choose_view, name))
    make_choice(*plots.directions)
    add(view, "Zoom out", "Reset the &zoom", "Ctrl+0", "The wheel zooms in", on.reset_zoom)
    tip = "Turn the polar view by the heading, if one is set"
    add(view, "North up", "&North up", "Ctrl+4", tip, on.turn_polar).setCheckable(True)
    history = view.addMenu("&Waterfall")
    for name, seconds in _HISTORY_SECONDS.items():
        add(history, name, name, "", "Playing time", functools.partial(on.set_history, seconds))
    make_choice(*_HISTORY_SECONDS)
    actions["10 seconds"].setChecked(True)
    view.addSeparator()
    add(view, "Dark", "&Dark theme", "Ctrl+D", "Light or dark", on.apply_theme).setCheckable(True)
    add(view, "Dismiss", "Dismiss the m&essage", "Esc", "Hide the message", on.dismiss)
    view.addSeparator()
    view.addActions([dock.toggleViewAction() for dock in window.findChildren(QDockWidget)])
    for menu in menus:
        menu.setToolTipsVisible(True)

    tools = window.addToolBar("Tools")
    tools.setObjectName("tools")
    tools.setMovable(False)
    tools.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
    for names in _TOOLS:
        tools.addActions([actions[name] for name in names])
        tools.addSeparator()
    transport.fill(actions[name] for name in ("Back", "Pause", "Step"))
    MenuKeys(window, list(actions.values()))
    return actions
