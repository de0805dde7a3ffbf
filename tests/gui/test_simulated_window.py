"""From the mouse and the keyboard to the numbers in the table."""

import dataclasses
import threading

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from window_rig import LEFT, NO_KEYS, RIGHT, click, column, dialog, drag, enter, pixel, set_up, settle, shows, until

import doa_sbl as ds
from doa_sbl.gui.theme import DARK, LIGHT
from doa_sbl.model.settings import Settings


def test_dragging_adding_and_removing_sources(open_window):
    window = open_window()
    plot = window.plots.direction
    shows(window, [-20, 30])
    drag(plot, (30, 20), (52, 20))
    shows(window, [-20, 52])
    assert window.controls.scene.cells[1, "azimuth"].value() == pytest.approx(52, abs=0.5)
    QTest.mouseDClick(plot.viewport(), LEFT, NO_KEYS, pixel(plot, 5, 20))
    shows(window, [-20, 5, 52])
    click(plot, -20, 20, RIGHT)
    shows(window, [5, 52])
    enter(window.controls.scene.cells[0, "power_db"], "-10")
    shows(window, [35, 25], "power_db")


def test_the_polar_plot_has_positive_azimuths_on_the_left(open_window):
    window = open_window(array="uca:12:0.9", targets=[(90,)])
    window.menu["Polar"].trigger()
    shows(window, [90])
    drag(window.plots.direction, (-0.7, 0), (0.5, -0.5))
    shows(window, [-135], within=1)


def test_a_panel_gets_a_map_on_which_both_angles_are_dragged(open_window):
    window = open_window(array="ura:4x4", targets=[(10, 20)])
    assert window.plots.shown == "Map"
    drag(window.plots.direction, (10, 20), (-30, -15))
    shows(window, [-30], within=1)
    shows(window, [-15], "elevation_deg", within=1)


@pytest.mark.parametrize(("is_dark", "theme"), [(False, LIGHT), (True, DARK)])
def test_a_stem_is_painted_at_its_angle_and_a_track_below_it(open_window, is_dark, theme):
    window = open_window(targets=[(30,)], false_alarm=1e-6)
    window.menu["Dark"].setChecked(is_dark)
    window.apply_theme()
    until(lambda: window.picture.history.image[8].any())
    for plot, height in ((window.plots.direction, 10), (window.plots.history, 0.2)):
        image, place = plot.viewport().grab().toImage(), pixel(plot, 30, height)
        marked = [x for x in range(image.width()) if image.pixelColor(x, place.y()) == QColor(theme.source)]
        assert marked
        assert np.abs(np.subtract(marked, place.x())).max() <= 3


def test_settings_take_effect_while_running(open_window):
    window = open_window()
    set_up(window, azimuth="0:60")
    shows(window, [30])
    set_up(window, azimuth="", array="ula:8", snapshots="20", method="music", n_sources="2", heading="100")
    shows(window, [120, 70], "bearing_deg")
    assert window.session.settings == Settings(array="ula:8", snapshots=20, method="music", n_sources=2, heading=100)
    enter(window.controls.compare, "capon")
    until(lambda: window.picture.compared, 300)
    assert np.sort(window.picture.compared.directions[:, 0]) == pytest.approx([-20, 30], abs=1)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [("false_alarm", "7", "between 0 and 1"), ("n_sources", "few", "cannot be"), ("array", "<b>x", "'<b>x'")],
)
def test_a_bad_setting_is_explained_and_the_last_good_state_runs_on(open_window, name, text, words):
    window = open_window()
    set_up(window, **{name: text})
    assert window.banner.isVisible()
    assert words in window.banner.label.text()
    assert window.banner.label.textFormat() == Qt.TextFormat.PlainText
    assert window.session.settings == Settings()
    assert all(form.values().items() <= vars(Settings()).items() for form in window.controls.forms)
    before = window.picture.frame
    until(lambda: window.picture.frame > before + 3)


def test_settings_that_need_each_other_are_given_together(open_window):
    window = open_window(array="ula:8:2")
    set_up(window, unit="mm")
    if window.banner.isVisible():
        window.banner.retry.click()
    asked = dialog(window)
    enter(asked.form.editors["frequency"], "75e9")
    settle(window)
    assert window.session.settings == Settings(array="ula:8:2", unit="mm", frequency=75e9)
    until(lambda: window.picture and window.picture.array.unit == "mm")
    shows(window, [-20, 30])


def test_every_setting_has_an_editor_with_its_help(open_window):
    editors = open_window().controls.editors
    assert {name: editor.toolTip() for name, editor in editors.items()} == {
        field.name: field.metadata["help"] for field in dataclasses.fields(Settings)
    }


def test_a_click_leaves_a_channel_out_and_takes_it_back(open_window):
    window = open_window()
    for expected in ("left out", ""):
        click(window.readouts.levels, 3, 20)
        until(lambda expected=expected: window.picture.channels.states[3] == expected, 300)
        assert window.session.settings.leave_out == ((3,) if expected else ())
        shows(window, [-20, 30])


def test_a_grating_lobe_is_shown_as_a_twin(open_window):
    window = open_window(array="ula:8:1", targets=[(20,)])
    until(lambda: len(column(window, "twin")) == 1)
    assert sorted(column(window) + column(window, "twin")) == pytest.approx([-41.15, 20], abs=0.5)
    assert "Ambiguous" in window.readouts.notes.toPlainText()


def test_calibration_can_be_redone_while_running(open_window, tmp_path):
    window = open_window(targets=[(0,)], snapshots=32)
    scene, path = window.controls.scene, tmp_path / "calibrated.json"

    def hold_reference(gain_error):
        scene.move_source(0, {"azimuth": 0})
        enter(scene.gain_error, gain_error)
        changed = window.session.stage.now()
        until(lambda: window.session.job.recent.blocks and window.session.job.recent.blocks[0].time_s[0] > changed)

    hold_reference("40")
    window.menu["Calibrate"].trigger()
    asked = dialog(window)
    asked.path.setText(str(path))
    asked.ok.click()
    settle(window)
    assert window.session.settings.array == str(path), window.banner.label.text()
    scene.move_source(0, {"azimuth": 20})
    shows(window, [20], within=0.1)
    first = path.read_bytes()
    hold_reference("70")
    window.menu["Again"].trigger()
    settle(window)
    scene.move_source(0, {"azimuth": -35})
    shows(window, [-35], within=0.1)
    assert path.read_bytes() != first


def test_a_radars_clicked_cell_shows_its_own_targets(open_window):
    window = open_window()
    window.menu["Radar"].trigger()
    settle(window)
    until(lambda: window.picture and window.picture.radar, 300)
    window.refresh()
    assert window.plots.range_doppler.isVisible()
    assert not window.plots.history.isVisible()
    until(lambda: column(window, "range_m").count(12.0) == 2)
    click(window.plots.range_doppler, 12, 0)
    until(
        lambda: (
            len(found := window.picture.spectrum.directions) == 2 and np.allclose(sorted(found[:, 0]), [8, 19], atol=1)
        )
    )
    click(window.plots.range_doppler, 2, -3)
    until(lambda: not len(window.picture.spectrum.directions))


def test_pause_freezes_a_live_picture_but_not_the_solver(open_window):
    window = open_window()
    window.menu["Pause"].trigger()
    frozen, solved = window.picture, window.session.counts.solved
    until(lambda: window.session.counts.solved > solved + 5)
    assert window.picture is frozen
    window.menu["Pause"].trigger()
    until(lambda: window.picture is not frozen)


def test_closing_ends_every_thread_and_the_layout_is_remembered(open_window):
    before = set(threading.enumerate())
    window = open_window()
    window.menu["Polar"].trigger()
    window.menu["Dark"].trigger()
    window.readouts.notes.parentWidget().close()
    was_dark = window.menu["Dark"].isChecked()
    window.close()
    assert set(threading.enumerate()) <= before
    again = open_window()
    assert (again.plots.shown, again.menu["Dark"].isChecked()) == ("Polar", was_dark)
    assert not again.readouts.notes.isVisible()
    assert again.readouts.table.isVisible()


def test_the_panel_makes_the_scene_imperfect(open_window):
    window = open_window(array="ula:8", method="bartlett", n_sources=1, targets=[(40,), (0, 0, -60)])
    panel, stage = window.controls.scene, window.session.stage
    enter(panel.cells[0, "distance"], "2.5")
    (near,) = ds.estimate(
        ds.simulate(ds.ula(8), 40, snr_db=80, distance=2.5), ds.ula(8), method="bartlett", n_sources=1
    ).azimuth
    assert abs(near - 40) > 2
    shows(window, [near])
    enter(panel.cells[1, "spread"], "3")
    enter(panel.cells[1, "is_echo"], "")
    enter(panel.coupling, "15")
    assert (stage.script.coupling, stage.script.targets[1].spread, stage.script.targets[1].is_echo) == (0.15, 3, True)
    assert not panel.cells[0, "is_echo"].isEnabled()
