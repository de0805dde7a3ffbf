"""Setting the window up for a receiver, and sending its rows on."""

import itertools
import json
import socket

import numpy as np
import pytest
from batch_scenes import read_rows, start
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from window_rig import dialog, enter, line_frames, set_up, settle, shows, until

import doa_sbl as ds
from doa_sbl.gui.running.waiting import Waiting
from doa_sbl.model.settings import Settings
from doa_sbl.sources.frame_plan import FramePlan
from doa_sbl.sources.geometry import resolve_array


def visible(window):
    controls = window.controls
    return {name for form in controls.forms for name, editor in form.editors.items() if editor.isVisibleTo(form)}


def test_what_belongs_together_may_come_in_any_order():
    wanted = {"array": "ula:8:2", "unit": "mm", "frequency": 75e9}
    wanted |= {"sample_rate": 1e5, "channel_offset": 2e4, "channel_bandwidth": 1e4}

    def apply(settings):
        FramePlan(settings, resolve_array(settings))
        used.append(settings)

    for order in itertools.permutations(wanted):
        waiting, used = Waiting(), [Settings(array="ula:16")]
        for name in order:
            try:
                waiting.change(used[-1], {name: wanted[name]}, apply)
            except ds.InputError:
                assert waiting.values
        assert (used[-1], waiting.values) == (Settings(**wanted), {})


def test_a_value_that_waits_is_shown_until_it_fits_or_is_taken_back(open_window):
    window = open_window()
    editors = window.controls.editors
    set_up(window, frequency="75G", heading="10")
    assert (editors["frequency"].text(), editors["frequency"].font().italic()) == ("75000000000", True)
    assert window.session.settings == Settings(heading=10)
    window.menu["Dismiss"].trigger()
    settle(window)
    assert editors["frequency"].text() == ""
    set_up(window, unit="mm", frequency="75G", array="ula:8:2")
    assert window.session.settings == Settings(array="ula:8:2", unit="mm", frequency=75e9, heading=10)
    assert (window.banner.isVisible(), editors["unit"].font().italic()) == (False, False)


def test_only_what_applies_is_shown_and_what_is_set(open_window, tmp_path):
    assert not visible(open_window()) & {"tune", "variable", "channel_offset", "lanes", "zmq_tags"}
    np.save(tmp_path / "a.npy", line_frames([25]))
    window = open_window(tmp_path / "a.npy", array="ula:8", zmq_tags=True)
    assert visible(window) & {"tune", "variable", "lanes", "zmq_tags"} == {"variable", "zmq_tags"}
    assert {"array", "unit", "frequency", "heading", "channel_offset"} <= window.controls.forms[0].editors.keys()
    assert not window.controls.isTabVisible(2)


def test_an_editor_is_not_offered_the_menus_keys(open_window):
    class Offers(QObject):
        def eventFilter(self, _, event):
            keys.extend([event.key()] if event.type() == QEvent.Type.ShortcutOverride else [])
            return False

    window, keys = open_window(), []
    editor = window.controls.editors["heading"]
    editor.installEventFilter(Offers(editor))
    window.activateWindow()
    editor.setFocus()
    until(editor.hasFocus)
    for key in (Qt.Key.Key_A, Qt.Key.Key_U):
        QApplication.sendEvent(
            editor, QKeyEvent(QEvent.Type.ShortcutOverride, key, Qt.KeyboardModifier.ControlModifier)
        )
    assert keys == [Qt.Key.Key_A]


def test_a_poor_fit_is_shown_with_its_remedy_and_calibrating_keeps_the_unit(open_window, tmp_path):
    window = open_window(targets=[(0,)], snapshots=32, array="ula:8:0.15", unit="m", frequency=1e9, n_sources=1)
    until(lambda: window.fit.bar.value() > 98)
    assert not window.fit.remedy.isVisible()
    enter(window.controls.scene.gain_error, "70")
    until(window.fit.remedy.isVisible)
    assert "calibrate" in window.fit.advice.text()
    changed = window.session.stage.now()
    until(lambda: window.session.job.recent.blocks[0].time_s[0] > changed)
    QTest.mouseClick(window.fit.remedy, Qt.MouseButton.LeftButton)
    enter(dialog(window).path, str(tmp_path / "array.json"))
    settle(window)
    until(lambda: window.fit.bar.value() > 98)
    assert window.controls.editors["unit"].currentText() == "m"
    set_up(window, unit="")  # the file has its own
    assert window.controls.editors["unit"].lineEdit().placeholderText() == "m"


def test_connecting_asks_for_the_array_and_a_kraken_is_tuned(open_window):
    scene = "--array kraken:5:0.2 --unit m --frequency 300M --azimuth 120 --snapshots 1024 --seed 1"
    with start("simulate", "kraken://127.0.0.1:0", *scene.split()) as server:
        try:
            window = open_window(array="ula:8", leave_out=(7,), n_sources=1)
            window.menu["Connect"].trigger()
            asked = dialog(window)
            assert "that of the simulator" in asked.message.text()
            asked.form.editors["array"].setCurrentText("")
            enter(asked.url, server.stderr.readline().split()[1])
            assert "which array" in asked.message.text()
            asked.focusNextChild()  # from the array, which is asked for
            QTest.keyClicks(asked.focusWidget(), "m")
            enter(asked.form.editors["array"], "kraken:5:0.2")
            shows(window, [120])
            assert visible(window) & {"tune", "gain", "frequency", "zmq_tags"} == {"tune", "gain"}
            set_up(window, tune="600M")
            until(lambda: window.picture.array.carrier == 600e6)
            shows(window, [120])
            window.commands.simulate()
            settle(window)
            window.menu["Connect"].trigger()
            assert dialog(window).form.values()["array"] == "kraken:5:0.2"
        finally:
            server.kill()


def test_rows_are_sent_until_another_source_opens(open_window, tmp_path):
    window, out = open_window(heading=90), tmp_path / "rows.csv"
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(30)
        window.menu["Send"].trigger()
        asked, udp = dialog(window), "{}:{}".format(*listener.getsockname())
        for name, text in {"out": out, "udp": udp, "kraken_app": tmp_path / "map"}.items():
            asked.editors[name].setText(str(text))
        asked.ok.click()
        assert "“Position”" in asked.message.text()
        enter(asked.editors["position"], "48,11")
        assert json.loads(listener.recv(4096))["latitude_deg"] == 48
        until((tmp_path / "map" / "doa.xml").exists)
        set_up(window, twins="")  # more columns
        until(lambda: (tmp_path / "rows.old1.csv").exists() and out.exists() and read_rows(out))
        np.save(tmp_path / "a.npy", line_frames([25]))
        window.commands.open(str(tmp_path / "a.npy"), array="ula:8")
        shows(window, [25])
    rows = read_rows(tmp_path / "rows.old1.csv") + read_rows(out)
    assert (len(rows), bool(window.session.sending.to)) == (window.session.sending.rows, False)
    assert {row["capture"] for row in rows} == {"simulation"}
    assert sorted(float(row["bearing_deg"]) for row in rows[:2]) == pytest.approx([60, 110], abs=0.5)
