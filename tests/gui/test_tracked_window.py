"""Tracks, the compass and the waterfall's dots, as they are painted."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtGui import QColor, QImage
from PySide6.QtTest import QTest
from window_rig import LEFT, NO_KEYS, click, line_frames, pixel, set_up, until

import doa_sbl as ds
from doa_sbl.gui.running.waterfall import INKS, LEVELS


def painted(plot, colour):
    """The x and y of the pixels of about this colour."""
    image = plot.viewport().grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    values = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4).astype(int)
    return np.nonzero(np.abs(values - QColor(colour).getRgb()).max(axis=2) < 25)[::-1]


def tracked(window, count):
    """Wait for so many tracks, and give their numbers by azimuth."""
    until(
        lambda: len((window.picture.tracks or {}).get("track", ())) == count and window.picture.history.marks[9].any()
    )
    window.refresh()
    return window.picture.tracks["track"][window.picture.tracks["azimuth_deg"].argsort()].tolist()


def test_a_track_has_one_colour_in_the_plot_the_waterfall_and_the_table(open_window):
    window = open_window()
    until(lambda: window.picture.history.marks[30].any())  # sources from before must not pass for a track
    set_up(window, tracks="on")
    until(lambda: window.picture.tracks is not None)
    assert not (window.picture.history.marks[window.picture.history.marks > 0] % INKS == 0).any()
    theme, table = window.plots.history.theme, window.readouts.table
    for number, azimuth in zip(tracked(window, 2), (-20, 30), strict=True):
        for plot in (window.plots.direction, window.plots.history):
            until(lambda plot=plot, number=number: len(painted(plot, theme.track(number))[0]) > 10)
            assert np.median(painted(plot, theme.track(number))[0]) == pytest.approx(pixel(plot, azimuth, 0).x(), abs=3)
        assert table.item(number - 1, 0).foreground().color() == QColor(theme.track(number))


def test_the_readout_holds_the_chosen_track_and_tells_its_age(open_window):
    window = open_window(tracks=True, track_hold=0.4, heading=100.0)
    left, right = tracked(window, 2)
    readout, table = window.readouts.bearing, window.readouts.table

    def reads(bearing):
        until(lambda: abs(float(readout.value.text().rstrip("°")) - bearing) < 0.3)

    QTest.mouseClick(table.viewport(), LEFT, NO_KEYS, table.visualItemRect(table.item(left - 1, 1)).center())
    reads(120)
    click(window.plots.direction, 30, 35)
    reads(70)
    window.session.stage.remove(1)
    until(lambda: "ended" in readout.detail.text())
    assert float(readout.detail.text().split()[-3]) >= 0.4 and f"Track {right}" in readout.title.text()
    reads(70)


def test_the_views_follow_the_compass(open_window):
    window = open_window(targets=[(30,)], tracks=True, heading=120.0)  # due east
    history, polar = window.plots.history, window.plots.polar
    colour = history.theme.track(*tracked(window, 1))
    assert history.describe(30, 0).startswith("compass bearing (°) 90.00")
    assert pixel(history, 30, 0).x() < pixel(history, 0, 0).x()
    until(lambda: len(painted(history, colour)[0]))
    assert np.median(painted(history, colour)[0]) == pytest.approx(pixel(history, 30, 0).x(), abs=3)
    for name in ("Polar", "North up"):
        window.menu[name].trigger()
    centre, (x, y) = pixel(polar, 0, 0), painted(polar, colour)
    assert np.median(y) == pytest.approx(centre.y(), abs=3) and np.median(x) > centre.x() + 20


def test_a_weak_source_is_a_faint_dot(open_window):
    window = open_window(targets=[(-40, 0, 0), (40, 0, -30)])
    until(lambda: window.picture.history.marks[5].any())
    strong, weak = (half.max() // INKS for half in np.split(window.picture.history.marks[:5], 2, axis=1))
    assert strong > 0.9 * (LEVELS - 1) and 0 < weak < 0.45 * strong


def test_a_recording_played_twice_exports_the_tracks_of_estimate(open_window, tmp_path):
    np.save(capture := tmp_path / "turn.npy", line_frames(np.linspace(0, 5, 60)))
    options = {"array": "ula:8", "sample_rate": 200.0, "tracks": True, "track_rate": 50.0}
    window = open_window(capture, **options)
    until(lambda: window.picture.frame == 59)
    window.playback.play(True)
    until(lambda: window.session.counts.solved == 120 and window.picture.frame == 59)
    assert window.picture.tracks["track"].tolist() == [1]
    window.session.job.detections.export(tmp_path / "rows.csv")
    exported = pd.read_csv(tmp_path / "rows.csv").drop(columns="capture")
    assert np.allclose(exported, ds.estimate_capture(capture, **options).to_dataframe(), atol=1e-5, equal_nan=True)
