import pytest
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog
from window_rig import settle, until

from doa_sbl.gui.running.session import Session
from doa_sbl.gui.window import Window
from doa_sbl.model.settings import Settings
from doa_sbl.sources.simulator import Script, Stage, Target


@pytest.fixture
def open_window(qapp, tmp_path):
    """Opens windows on a still scene, with a layout file of the test's own."""
    windows = []

    def make(capture=None, *, targets=((-20,), (30,)), **settings):
        stage = Stage(Script(tuple(Target(*target) for target in targets), snr_db=35, frame_rate=50), seed=1)
        window = Window(Session(stage), QSettings(str(tmp_path / "window.ini"), QSettings.Format.IniFormat))
        windows.append(window)
        window.show()
        window.session.open(capture and str(capture), Settings(**settings))
        settle(window)
        if window.session.job and "://" not in str(capture):
            until(lambda: window.picture or window.banner.isVisible(), 300)
            window.refresh()
            qapp.processEvents()
        return window

    yield make
    for window in windows:
        window.close()
        window.deleteLater()
    qapp.processEvents()


@pytest.fixture
def choose(monkeypatch):
    """Answers the system's file dialogs with a path."""

    def answer(path):
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        return path

    return answer
