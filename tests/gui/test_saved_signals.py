import numpy as np
from window_rig import line_frames, settle, until

import doa_sbl as ds

OPTIONS = {"array": "ula:8", "sample_rate": 6400.0, "false_alarm": 1e-6}


def test_a_recording_gives_the_signals_that_python_saves_however_often_it_plays(open_window, choose, tmp_path):
    np.save(capture := tmp_path / "two.npy", sum(line_frames([at] * 12, snapshots=64, seed=at) for at in (10, 40)))
    ds.estimate_capture(capture, signals=tmp_path / "python", **OPTIONS)
    window = open_window(capture, **OPTIONS)
    window.playback.is_looping = True
    choose(tmp_path / "window")
    window.menu["Signals"].trigger()
    until(lambda: window.session.separating.folder)
    settle(window)
    assert window.menu["Signals"].isChecked()
    solved = window.session.counts.solved
    until(lambda: window.session.counts.solved > solved + 30)
    window.menu["Signals"].trigger()
    settle(window)
    assert not window.menu["Signals"].isChecked()
    assert "source-2.sigmf-meta: the signal from azimuth" in window.banner.label.text()
    expected, found = (
        {path.name: path.read_bytes() for path in (tmp_path / one).iterdir()} for one in ("python", "window")
    )
    assert len(found) == 4
    assert found == expected


def test_frames_without_a_waveform_end_the_saving_with_a_message(open_window, choose, tmp_path):
    np.save(capture := tmp_path / "covariance.npy", np.eye(8) + np.ones((8, 8)) + 0j)
    window = open_window(capture, array="ula:8", axes="mm", snapshots=100)
    choose(tmp_path / "window")
    window.menu["Signals"].trigger()
    until(lambda: window.refresh() or "no waveform" in window.banner.label.text())
    assert window.session.separating.folder is None
