import numpy as np
import pytest
from plyfile import PlyData
from PySide6.QtGui import QPainter
from PySide6.QtTest import QTest
from radar_files import cascade_frames, write_cascade, write_infineon
from radar_mixer import CONFIG, small_chirp
from window_rig import dialog, drop, set_up, settle, shows, until

import doa_sbl as ds
from doa_sbl.sources.radar import simulate_capture


def record(window, choose, path):
    """A few frames, as the command line then replays them."""
    choose(path)
    window.commands.toggle_recording()
    settle(window)
    if (job := window.session.job).capture:
        job.feed.seek(0)
    until(lambda: window.session.recorder.frames)
    window.commands.toggle_recording()
    settle(window)
    return ds.estimate_capture(path, settings=ds.load_settings(path.with_suffix(".settings.json")), frames=1).columns


def test_an_infineon_folder_is_dropped_cut_in_range_and_recorded(open_window, choose, tmp_path):
    folder = write_infineon(tmp_path / "room", [[(1.5, 0.8, 25, 0, 20), (3, 0, -10, 0, 20)]] * 2)
    window = open_window(array="ula:16")
    drop(window, folder)
    shows(window, [1.5, 3], "range_m", within=0.05)
    set_up(window, max_range="2")
    shows(window, [1.5], "range_m", within=0.05)
    assert record(window, choose, tmp_path / "take.npy")["azimuth_deg"] == pytest.approx([25], abs=1)
    choose(tmp_path / "cloud.ply")
    window.menu["Detections"].trigger()
    settle(window)
    assert PlyData.read(tmp_path / "cloud.ply")["vertex"]["x"][-1] == pytest.approx(1.36, abs=0.05)


def test_all_of_a_cascades_files_are_dropped_at_once(open_window, choose, tmp_path):
    folder = write_cascade(tmp_path / "drive", cascade_frames([(20, 0.2, 12, 3, 30)] * 2))
    window = open_window()
    drop(window, *sorted(folder.iterdir(), reverse=True))
    shows(window, [12])
    assert record(window, choose, tmp_path / "take.npy")["elevation_deg"] == pytest.approx([3], abs=0.5)


def test_cubes_are_dropped_with_a_chirp_file(open_window, tmp_path):
    chirp = small_chirp(phase_steps=(0, 180))
    ds.save_chirp(chirp, tmp_path / "bpm.json")
    np.save(tmp_path / "cube.npy", ds.simulate_radar("awr1642boost", chirp, 3, 1, 20, seed=1))
    window = open_window(array="awr1642boost")
    drop(window, tmp_path / "bpm.json", tmp_path / "cube.npy")
    shows(window, [3], "range_m", within=0.05)


def test_the_window_asks_for_a_subframe_and_records_it(open_window, choose, tmp_path):
    subframes = "advFrameCfg 2 0 0 1 0\nsubFrameCfg 0 0 0 1 8 20 0 1 1 20\nsubFrameCfg 1 0 0 2 16 30 0 1 1 30\n"
    (config := tmp_path / "a.cfg").write_text(CONFIG.replace("Mode 1", "Mode 3") + subframes)
    settings = ds.Settings(array="awr1642boost", radar_config=str(config), subframe=1)
    simulate_capture(tmp_path / "a.bin", settings, 20, 0, 3, 0, 35, frames=2, seed=1)
    window = open_window(array="awr1642boost")
    drop(window, config, tmp_path / "a.bin")
    asked = dialog(window)
    asked.form.editors["subframe"].setCurrentText("1")
    asked.ok.click()
    shows(window, [3], "range_m", within=0.05)
    assert record(window, choose, tmp_path / "take.npy")["range_m"] == pytest.approx([3], abs=0.05)


def test_a_simulated_ddm_radar_is_recorded(open_window, choose, tmp_path):
    rows = record(open_window(array="awr2944evm"), choose, tmp_path / "take.npy")
    assert np.isclose(rows["velocity_mps"], -5, atol=0.1).any()


@pytest.mark.parametrize("width", [900, 1400])
def test_the_plots_titles_are_whole(open_window, monkeypatch, width):
    window, texts, draw = open_window(array="awr1642boost"), set(), QPainter.drawText
    monkeypatch.setattr(QPainter, "drawText", lambda *given: (texts.add(given[-1]), draw(*given)))
    window.resize(width, 700)
    QTest.qWait(50)
    texts.clear()
    for plot in window.plots.radar_plots:
        plot.set_theme(plot.theme)
    window.grab()
    assert texts >= {"From above", "Range-Doppler", "Points over FFT"}
