import numpy as np
import pytest
from command_line import run
from radar_mixer import CONFIG, small_chirp

import doa_sbl as ds
from doa_sbl.pipeline import bearing_history
from doa_sbl.sources.radar import simulate_capture, simulate_radar


@pytest.mark.parametrize("tracks", ["", "--tracks"])
@pytest.mark.parametrize("command", ["estimate --out rows.csv --plot scene.png", "batch --out run"])
def test_many_frames_are_drawn_from_above(command, tracks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bearing_history, "save_figure", lambda figure, path: drawn.append(figure.axes[0]))
    (tmp_path / "radar.cfg").write_text(CONFIG)
    drawn, settings = [], ds.Settings(array="awr1642boost", radar_config="radar.cfg")
    simulate_capture("walk.bin", settings, 30, 0, 2, 2, 30, frames=12, seed=0)
    run(f"{command} walk.bin --array awr1642boost --radar-config radar.cfg {tracks}")
    (axes,) = drawn
    (y, x), colours = axes.collections[0].get_offsets().T, axes.collections[0].get_array()
    assert np.degrees(np.arctan2(y, x)).tolist() == pytest.approx([30] * len(x), abs=1)
    assert np.hypot(x, y).max() == pytest.approx(3.1, abs=0.05)
    assert colours.tolist() == pytest.approx([2] * len(x), abs=0.1)
    assert axes.xaxis_inverted()
    assert [text.get_text() for text in axes.texts] == ["1"] * bool(tracks)


def test_the_range_angle_picture_is_the_fft_over_the_elements():
    chirp = small_chirp()
    cube = simulate_radar("awr1642boost", chirp, 30 * chirp.range_step, 0, 20, snr_db=60, seed=0)
    frame = ds.estimate_radar(cube, "awr1642boost", chirp)
    step = np.pi * (np.sin(np.radians(frame.azimuths)) - np.sin(np.radians(20)))
    beam = np.abs(np.exp(1j * np.outer(step, np.arange(8))).mean(axis=1)) ** 2
    assert frame.range_angle[30] / frame.power.max() == pytest.approx(beam, abs=0.02)


def test_a_fast_target_shows_at_its_azimuth_in_that_picture():
    chirp = small_chirp()
    frame = ds.estimate_radar(simulate_radar("awr1642boost", chirp, 3, 8, -30, seed=0), "awr1642boost", chirp)
    assert frame.azimuths[frame.range_angle.max(axis=0).argmax()] == -30
