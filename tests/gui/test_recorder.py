"""The window's recordings replay with the settings beside them, whatever ends them."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from window_rig import line_frames, settle, until

import doa_sbl as ds
from doa_sbl.gui.running.recorder import Recorder
from doa_sbl.model.frames import Block


def started(path, **settings):
    errors = []
    recorder = Recorder(errors.append)
    recorder.start(str(path), SimpleNamespace(is_radar=False, settings=ds.Settings(**settings)))
    return recorder, errors


def replayed(path):
    with ds.open_source(path, ds.load_settings(path.with_suffix(".settings.json"))) as source:
        return list(source.blocks())


@pytest.mark.parametrize(("name", "array"), [("a.sigmf-meta", None), ("a.npy", None), ("a.npy", "awr1642boost")])
def test_a_recording_replays_without_ever_being_stopped(open_window, choose, tmp_path, name, array):
    window = open_window(array=array)
    (live := tmp_path / "live").mkdir()
    choose(live / name)
    window.menu["Record"].trigger()
    until(lambda: window.session.recorder.frames >= 3)
    with window.session.recorder._lock:
        count, killed = window.session.recorder.frames, shutil.copytree(live, tmp_path / "killed")
    assert sum(map(len, replayed(killed / name))) == count


@pytest.mark.parametrize("name", ["a.sigmf-meta", "a.sigmf", "a.npy"])
def test_a_full_disk_ends_a_recording_and_keeps_it(tmp_path, name, disk_full_after):
    data, array = line_frames(np.linspace(-40, 40, 900)), ds.ula(8)
    recorder, errors = started(tmp_path / name)
    with disk_full_after(70_000):
        for first in range(0, 900, 10):
            recorder.write(Block(data[first : first + 10], array, first))
    assert 100 < recorder.frames < 900
    assert [f"Recorded {recorder.frames} frames" in str(error) for error in errors] == [True]
    assert np.array_equal(np.concatenate([block.data for block in replayed(tmp_path / name)]), data[: recorder.frames])


def test_an_earlier_recording_keeps_its_own_settings_and_array(tmp_path):
    for spacing in (0.3, 0.4):
        recorder, _ = started(tmp_path / "a.npy")
        recorder.write(Block(line_frames([10]), ds.ula(8, spacing)))
        message = recorder.stop()
    assert "a.old1.npy" in message
    for name, spacing in {"a.old1.npy": 0.3, "a.npy": 0.4}.items():
        assert np.diff(replayed(tmp_path / name)[0].array.positions[:, 1]) == pytest.approx(spacing)


@pytest.mark.parametrize(("name", "carriers"), [("a.sigmf-meta", [1e9, 2e9]), ("a.npy", [1e9])])
def test_no_frame_replays_at_another_carrier_than_its_own(tmp_path, name, carriers):
    recorder, errors = started(tmp_path / name, array="ula:8:0.1", unit="m")
    for carrier in (1e9, 2e9):
        recorder.write(Block(line_frames([10]), ds.ula(8, 0.1, unit="m", frequency=carrier)))
    recorder.stop()
    assert [block.array.frequency for block in replayed(tmp_path / name) for _ in block.data] == carriers
    assert len(errors) == 2 - len(carriers)


@pytest.mark.parametrize("name", ["run.csv", "cloud.ply"])
def test_an_export_replaces_no_capture_and_writes_no_other_format(open_window, choose, tmp_path, name):
    np.savetxt(tmp_path / "run.csv", line_frames([10])[0])
    before = (tmp_path / "run.csv").read_bytes()
    window = open_window()
    choose(tmp_path / name)
    window.commands.export_detections()
    settle(window)
    assert name in window.banner.label.text()
    assert ((tmp_path / "run.csv").read_bytes(), (tmp_path / "cloud.ply").exists()) == (before, False)
