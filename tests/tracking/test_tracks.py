"""Tracks from frames: in Python, `estimate` and `batch`."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import doa_sbl as ds
from doa_sbl.cli.main import main
from doa_sbl.model.results import Timeline
from doa_sbl.pipeline.batch import task
from doa_sbl.tracking.scope import beam_widths, scope_of

T = np.arange(800) / 100
OPTIONS = ("--array", "ula:16", "--sample-rate", "100", "--tracks")


def frames_of(array, sources, snapshots=1):
    """Each source is its azimuth, elevation and amplitude over time."""
    rng = np.random.default_rng(0)
    frames = rng.standard_normal((len(T), len(array), snapshots, 2)) @ [1, 1j] / np.sqrt(2)
    for azimuth, elevation, amplitude in sources:
        signal = np.reshape(amplitude, (-1, 1, 1)) * np.exp(2j * np.pi * rng.random((len(T), 1, snapshots)))
        frames += array.steering(azimuth, elevation).T[..., None] * signal
    return frames


@pytest.fixture
def crossing(tmp_path):
    frames = frames_of(ds.ula(16), [(4 * T - 20, 0, 4), (12 - 3 * T, 0, 4)])
    frames[300] = np.nan
    np.save(tmp_path / "crossing.npy", frames)
    return tmp_path / "crossing.npy"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_estimate_follows_two_sources_through_their_crossing(crossing):
    done = run("estimate", crossing, *OPTIONS, "--heading", 90)
    rows = pd.read_csv(io.StringIO(done.stdout))
    assert rows.track.nunique() == 2 == done.stderr.count("measured in")
    for _, one in rows[rows.frame > 100].groupby("track"):
        rate, start = (4, -20) if one.azimuth_deg.iloc[0] < 0 else (-3, 12)
        assert len(one) == 699 and np.allclose(one.azimuth_deg, start + rate * one.time_s, atol=0.6)
        assert one.azimuth_rate_dps.median() == pytest.approx(rate, abs=0.1)
    assert np.allclose(rows.bearing_deg, 90 - rows.azimuth_deg)
    assert rows.measured[rows.frame.isin([299, 300])].tolist() == [1, 1, 0, 0]


def test_python_gives_the_rows_and_summary_of_the_command(crossing):
    printed = pd.read_csv(io.StringIO(run("estimate", crossing, *OPTIONS).stdout)).drop(columns="capture")
    from_file = ds.estimate_capture(crossing, "ula:16", sample_rate=100, tracks=True)
    from_frames = ds.track(ds.Estimator(ds.ula(16)).estimate_many(np.load(crossing)), 0.01)
    for rows in (from_file, from_frames):
        assert np.allclose(rows.to_dataframe(), printed[list(rows.columns)], atol=1e-5, equal_nan=True)
        assert rows.tracks["measured_frames"].tolist() == printed.groupby("track").measured.sum().tolist()
        assert rows.tracks["last_s"] == pytest.approx([7.99, 7.99])


def test_thinning_keeps_some_of_the_same_rows(crossing):
    every, some = (
        ds.estimate_capture(crossing, "ula:16", sample_rate=100, tracks=True, track_rate=rate).to_dataframe()
        for rate in (None, 5)
    )
    assert some.equals(every[every.frame % 20 == 0].reset_index(drop=True))


def test_a_batch_gives_the_same_tracks_on_any_workers_and_after_a_stop(crossing, tmp_path, monkeypatch):
    monkeypatch.setattr(task, "_FAST_FRAMES", 90)
    for name, workers in (("one", 1), ("two", 2)):
        run("batch", crossing, "--out", tmp_path / name, "--workers", workers, *OPTIONS)
    for lost in [*sorted((tmp_path / "two/.parts").iterdir())[2::3], tmp_path / "two/results.csv"]:
        lost.unlink()
    assert "Kept" in run("batch", crossing, "--out", tmp_path / "two", *OPTIONS).stderr
    for name in ("one", "two"):
        assert (tmp_path / name / "results.csv").read_text() == run("estimate", crossing, *OPTIONS).stdout
        assert pd.read_csv(tmp_path / name / "tracks.csv").track.tolist() == [1, 2]


def test_bursts_pass_round_the_back_of_a_ring():
    ring = ds.uca(5, 0.4)
    frames = frames_of(ring, [(170 + 3 * T, 0, 2 * (T % 2 < 0.8))], snapshots=16)
    rows = ds.track(ds.Estimator(ring).estimate_many(frames), 0.01).to_dataframe()
    assert set(rows.track) == {1} and len(rows) > 790 and rows.azimuth_deg.abs().max() <= 180
    assert np.abs((rows.azimuth_deg - 170 - 3 * rows.time_s + 180) % 360 - 180).max() < 4
    assert not rows.measured[(rows.time_s % 2).between(0.85, 1.95)].any()


@pytest.mark.parametrize(
    ("array", "snapshots", "amplitude"), [(ds.ula(16), 1, 1.5), (ds.ula(16), 32, 1), (ds.uca(12, 0.9), 1, 10)]
)
def test_a_slow_crossing_neither_exchanges_numbers_nor_starts_a_track(array, snapshots, amplitude):
    paths = 3 * (T - 4), 3 * (4 - T)
    frames = frames_of(array, [(path, 0, amplitude) for path in paths], snapshots)
    rows = ds.track(ds.Estimator(array).estimate_many(frames), 0.03).to_dataframe()
    courses = rows.groupby("track").azimuth_deg.agg(["first", "last"]).sort_values("first")
    assert np.allclose(courses, [[-12, 12], [12, -12]], atol=4)


def test_a_scan_gives_each_emitter_a_track_at_its_frequency(tmp_path):
    rng, ring, ticks = np.random.default_rng(0), ds.uca(5, 0.4), np.arange(8 * 8192)
    samples = rng.standard_normal((5, len(ticks), 2)) @ [1, 1j]
    samples += ring.steering(40).reshape(5, 1) * sum(np.exp(2j * np.pi * part * ticks) for part in (-0.21, 0.13))
    np.save(tmp_path / "band.npy", samples)
    options = {"sample_rate": 1e6, "snapshots": 8192, "scan": True, "tracks": True}
    summary = ds.estimate_capture(tmp_path / "band.npy", "uca:5:0.4", **options).tracks
    assert sorted(summary["frequency_hz"]) == pytest.approx([-210e3, 130e3], abs=1e3)
    assert summary["azimuth_deg"] == pytest.approx([40, 40], abs=1)


def test_a_panel_tells_sources_of_one_azimuth_apart_by_elevation():
    panel = ds.ura(6, 6)
    frames = frames_of(panel, [(2 * T, 20 + T, 3), (2 * T, -20 - T, 3)])
    summary = pd.DataFrame(ds.track(ds.Estimator(panel).estimate_many(frames), 0.01).tracks)
    found = summary.sort_values("elevation_deg")[["elevation_deg", "elevation_rate_dps", "azimuth_rate_dps"]]
    assert np.allclose(found, [[-28, -1, 2], [28, 1, 2]], atol=0.4)


def test_emitters_that_take_turns_at_one_bearing_are_told_apart_by_frequency():
    frames = {"frame": np.arange(len(T)), "time_s": T}
    values = {"azimuth_deg": 30, "elevation_deg": 0, "azimuth_std_deg": 1, "elevation_std_deg": 0, "power_db": 0}
    rows = frames | {name: 0 * T + value for name, value in (values | {"bandwidth_hz": 12e3}).items()}
    rows["frequency_hz"] = 433e6 + 25e3 * (T // 1 % 2) + np.random.default_rng(0).normal(0, 500, len(T))
    tracker = ds.Tracker(ds.Settings(tracks=True))
    tracker.rows(rows, Timeline(frames, scope_of(ds.uca(5, 0.4), None, None, None, 2.4e6)))
    assert tracker.summary["frequency_hz"] - 433e6 == pytest.approx([0, 25e3], abs=300)


def test_the_widths_are_those_of_the_beam():
    widths = beam_widths(scope_of(ds.ura(16, 8), None, None, None, None), np.array([0.0, 60]), np.zeros(2))
    assert np.allclose(widths[0], [6.36, 12.7], rtol=0.01) and widths[1, 0] == pytest.approx(12.8, rel=0.01)


def test_frames_without_times_give_tracks_without_rates(crossing):
    rows = ds.estimate_capture(crossing, "ula:16", tracks=True)
    assert len(rows.tracks["track"]) == 2 and np.isnan(rows.columns["azimuth_rate_dps"]).all()
    assert any("no times" in note for note in rows.notes)


def test_noise_gives_a_header_and_says_that_there_are_no_tracks(tmp_path):
    np.save(tmp_path / "noise.npy", frames_of(ds.ula(16), []))
    done = run("estimate", tmp_path / "noise.npy", *OPTIONS, "--false-alarm", 0.2)
    assert done.stdout.count("\n") == 1 and ",track," in done.stdout and "No tracks" in done.stderr


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("--track-rate 5", "Add --tracks"),
        ("--tracks --track-rate 5", "Add --sample-rate"),
        ("--tracks --track-rate 0", "above 0"),
        ("--tracks --track-hold nan", "more than 0"),
    ],
)
def test_bad_options_are_refused(crossing, options, remedy):
    done = run("estimate", crossing, "--array", "ula:16", *options.split())
    assert done.exit_code == 2 and remedy in done.stderr
