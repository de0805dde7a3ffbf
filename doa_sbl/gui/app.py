"""Starts Qt, and runs the window until it is closed."""

import os
import signal
import sys
from typing import NamedTuple

from PySide6.QtCore import QSettings, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from doa_sbl.gui.commands import save_picture
from doa_sbl.gui.running.feed import Counts
from doa_sbl.gui.running.session import Notice, Session
from doa_sbl.gui.window import Window
from doa_sbl.model.destinations import Destinations
from doa_sbl.model.settings import Settings
from doa_sbl.sources.live.source import leave_streams
from doa_sbl.sources.live.stopping import stop_signals

_NO_DISPLAY = (
    "Error: Qt cannot open a window here. Run this on a desktop, or log in with ssh -X. If Qt names a missing library "
    "above, install it; on Debian and Ubuntu that is usually libxcb-cursor0. With no screen at all, set "
    "QT_QPA_PLATFORM=offscreen and add --screenshot FILE.png, or use doa-sbl estimate."
)
_CLOSING_SECONDS = 0.4  # a compilation cannot be interrupted, and is not waited for


class Outcome(NamedTuple):
    counts: Counts
    errors: list[str]  # those of a timed run, which nobody may have watched
    is_stuck: bool  # a thread is still running, and a normal exit would wait for it


def start_qt() -> QApplication:
    """The application. Where Qt would abort for want of a display, this says what to do and exits with 2."""

    def explain(kind: QtMsgType, _: object, text: str) -> None:
        is_fatal = kind == QtMsgType.QtFatalMsg
        print(_NO_DISPLAY if is_fatal else text, file=sys.stderr, flush=True)
        if is_fatal:
            os._exit(2)  # Qt aborts as soon as this returns

    before = qInstallMessageHandler(explain)
    app = QApplication.instance() or QApplication(["doa-sbl"])
    qInstallMessageHandler(before)
    assert isinstance(app, QApplication)
    app.setStyle("Fusion")  # the one style that follows a palette on every system
    sys.setswitchinterval(0.001)  # or each of a redraw's calls could wait 5 ms for a busy thread
    return app


def run(
    capture: str | None,
    settings: Settings,
    to: Destinations,
    signals: str | None,
    duration: float | None,
    screenshot: str | None,
) -> Outcome:
    """Show the window. `duration` in seconds counts from when the capture has opened and the solver is compiled."""
    app, session = start_qt(), Session(patience=_CLOSING_SECONDS)
    window = Window(session, QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "doa-sbl", "window"))
    notices: list[Notice] = []

    def finish() -> None:
        window.redraw()
        window.refresh()
        try:
            if screenshot:
                save_picture(window, screenshot)
        except (ValueError, OSError) as error:
            notices.append(Notice(str(error), error))
        app.closeAllWindows()

    def start_clock() -> None:
        if not session.is_busy:
            waiting.stop()
            QTimer.singleShot(round(1000 * (duration or 0)), window, finish)

    waiting = QTimer(interval=20)
    waiting.timeout.connect(start_clock)
    if duration is not None:
        window.told.connect(notices.append)
        waiting.start()
    for number in stop_signals():
        signal.signal(number, lambda *_: app.closeAllWindows())
    window.show()
    if to:
        session.send(to, capture, settings)
    if signals:
        session.save_signals(signals, capture)
    session.open(capture, settings)
    app.exec()
    session.close()
    leave_streams()  # the session does not wait that long
    errors = [notice.text for notice in (*notices, *session.notices) if notice.error]
    return Outcome(session.counts, list(dict.fromkeys(errors)), session.is_stuck)
