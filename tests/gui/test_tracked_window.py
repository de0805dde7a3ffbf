"""Tracks, the compass and the waterfall's dots, as they are painted."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtGui import QColor, QImage
from PySide6.QtTest import QTest
from window_rig import LEFT, NO_KEYS, click, column, line_frames, pixel, set_up, until

import doa_sbl as ds
from doa_sbl.gui.running.waterfall import INKS, LEVELS
from doa_sbl.sources.simulator import Target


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


def test_a_radars_objects_show_from_above_and_in_the_table(open_window):
    window = open_window(array="awr1843boost", tracks=True)
    window.session.job.feed.source.stage.change(
        targets=(Target(20, range_m=9), Target(-30, range_m=20, velocity_mps=-1))
    )
    set_up(window, track_hold="0.3")
    top, table = window.plots.top, window.readouts.table
    until(
        lambda: window.picture.radar and len(column(window, "vx_mps")) == 2 == len(window.picture.radar.tracks["x_m"])
    )
    window.menu["Pause"].trigger()
    assert sorted(column(window, "vx_mps")) == pytest.approx([-np.cos(np.radians(30)), 0], abs=0.2)
    assert table.names[:3] == ["track", "x_m", "y_m"] and not window.readouts.bearing.isVisible()
    rows = window.picture.radar.tracks
    for number, x, y in zip(rows["track"], rows["x_m"], rows["y_m"], strict=True):
        place, (across, down) = pixel(top, y, x), painted(top, top.theme.track(number))
        assert np.hypot(across - place.x(), down - place.y()).min() < 10


def test_a_radars_maps_show_the_noise_and_each_target(open_window):
    window = open_window(array="awr1843boost")
    window.session.job.feed.source.stage.change(
        targets=(Target(20, range_m=9), Target(-30, range_m=20, velocity_mps=-1))
    )
    until(lambda: len(window.picture.radar.wrapped) == 2)
    window.menu["Pause"].trigger()
    radar, plots = window.picture.radar, window.plots
    for shaded, values in ((radar.doppler, radar.wrapped), (radar.angle, radar.points["azimuth_deg"])):
        assert 20 < np.median(shaded.image) < 90
        for distance, value in zip(radar.points["range_m"], values, strict=True):
            cut = shaded.image[::-1, np.abs(radar.ranges - distance).argmin()]
            assert cut[np.abs(shaded.axis - value).argmin()] >= max(cut.max() - 5, 180)
    places = [pixel(plots.top, y, x) for x, y in zip(radar.points["x_m"], radar.points["y_m"], strict=True)]
    still, closing = map(plots.top.viewport().grab().toImage().pixelColor, places)
    assert closing.blue() - closing.red() > still.blue() - still.red() + 30
    click(plots.range_angle, radar.points["range_m"][0], 20)
    until(lambda: window.session.runner.viewing.cell == pytest.approx((9, 0), abs=0.1))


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
