"""Blind calibration in the window, and its warning of drift."""

from dataclasses import replace

import numpy as np
from bench_scenes import faults, line, normal, plane_wave
from window_rig import settle

import doa_sbl as ds
from doa_sbl.gui.running.feed import Delivery
from doa_sbl.gui.running.recorder import _for_replay
from doa_sbl.gui.running.watch import Watch
from doa_sbl.model.frames import Block
from doa_sbl.pipeline.calibrate_blind import calibrate_blocks_blind


def traffic(rng, count, gains):
    return (30 * gains[:, None] * plane_wave(line(8), rng.uniform(-50, 50, count)) + normal(rng, 8, count)).T[..., None]


def test_one_action_calibrates_a_recording_and_replaces_no_file(open_window, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.chdir(tmp_path)
    np.save("traffic.npy", traffic(rng, 300, np.diag(faults(rng, 8))))
    (tmp_path / "blind-calibration-1.json").write_text("mine")
    window = open_window("traffic.npy", array="ula:8")
    window.menu["Blind"].trigger()
    settle(window)
    assert window.session.settings.array == str(tmp_path / "blind-calibration-2.json"), window.banner.label.text()
    assert "a line's rotation" in window.banner.label.text()
    assert (tmp_path / "blind-calibration-1.json").read_text() == "mine"


def test_a_drift_is_told_once_and_only_later_frames_calibrate():
    rng, watch, told = np.random.default_rng(1), Watch(), []
    array, drifted = ds.ula(8).calibrated(ds.Calibration(np.ones(8))), np.exp(0.3j * np.array([1, -1, -1, 1] * 2))
    for number, frame in enumerate([*traffic(rng, 200, np.ones(8)), *traffic(rng, 250, drifted)]):
        block = Block(frame[None], array, number)
        if warning := watch.add(Delivery(block, 0.03 * number, 0.03), ds.process(block, ds.Settings(), 1)):
            told.append((number, warning))
    ((number, warning),) = told
    assert 200 < number < 300
    assert "drifted" in warning
    gains = calibrate_blocks_blind(watch.frames, ds.Settings()).calibration.gains
    np.testing.assert_allclose(gains / gains[0], drifted / drifted[0], atol=0.03)


def test_weak_sources_are_no_drift():
    rng, watch, array = np.random.default_rng(2), Watch(), ds.ula(8).calibrated(ds.Calibration(np.ones(8)))
    for number, frame in enumerate(traffic(rng, 250, np.full(8, 0.08))):
        block = Block(frame[None], array, number)
        assert not watch.add(Delivery(block, 0.03 * number, 0.03), ds.process(block, ds.Settings(), 1))


def test_a_bare_recording_replays_without_a_second_alignment(tmp_path):
    array = ds.ula(3).calibrated(ds.Calibration(np.ones(3), lags=[0, 2, 1]))
    ds.save_array(array, tmp_path / "cal.json")
    settings = replace(ds.Settings(), array=str(tmp_path / "cal.json"))
    replay = _for_replay(settings, Block(np.ones((1, 3, 8)), array.after_alignment()), tmp_path / "take.npy")
    assert ds.load_array(replay.array).lags is None
    assert ds.load_array(replay.array).calibration.id == array.calibration.id
