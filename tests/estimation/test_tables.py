"""Results as DataFrames, notebook tables and plots."""

import io

import numpy as np
import pandas as pd
import plain
import pytest
from click.testing import CliRunner
from radar_mixer import line_of_eight, mix, small_chirp

import doa_sbl as ds
from doa_sbl.cli.main import main

LINE = ds.ula(8)


@pytest.fixture
def frames():
    frames = plain.frames(LINE, [20, -5], snr_db=[25, 15], snapshots=10, count=3)
    frames[1, 3, 7] = np.nan
    return frames


def test_one_frame_and_many_give_the_same_rows(frames):
    many, one = ds.Estimator(LINE).estimate_many(frames).to_dataframe(), ds.estimate(frames[2], LINE).to_dataframe()
    assert list(many.frame) == [0, 0, 2, 2]
    assert list(many.azimuth_deg) == pytest.approx([20, -5, 20, -5], abs=0.5)
    assert list(one.power_db) == pytest.approx([25, 15], abs=1)
    pd.testing.assert_frame_equal(many.drop(columns="frame")[2:].reset_index(drop=True), one)


def test_pandas_is_pointed_to_to_dataframe(frames):
    with pytest.raises(TypeError, match="to_dataframe"):
        pd.DataFrame(ds.Estimator(LINE).estimate_many(frames))


def test_a_loop_goes_on_past_a_failed_frame(frames, tmp_path):
    many = ds.Estimator(LINE).estimate_many(frames)
    assert [(len(one), one.failed, one.converged) for one in many] == [(2, 0, 1), (0, 1, 0), (2, 0, 1)]
    failed = list(many)[1]
    assert "NaN" in str(failed) and "NaN" in failed._repr_html_()
    assert not failed.beam.any()
    failed.plot(tmp_path / "a.png")
    with pytest.raises(ds.InputError, match="Frame 1 failed"):
        many[1]


def test_a_notebook_shows_the_rows_and_the_notes_as_text():
    result = ds.estimate([1, 1j, -1, -1j], ds.ula(4))
    result.notes.append("<b>")
    assert "<td>30</td>" in result._repr_html_()
    assert result._repr_html_().endswith("<p>&lt;b&gt;</p>")


def test_many_frames_plot_a_point_for_each_source(frames, tmp_path):
    many = ds.Estimator(LINE).estimate_many(frames)
    points = many.plot(tmp_path / "a.png").axes[0].collections[0].get_offsets()
    assert sorted(points.tolist()) == sorted(np.c_[many.frame, many.azimuth].tolist())
    assert (tmp_path / "a.png").exists()


def test_a_radar_frame_is_a_table_too():
    chirp = small_chirp()
    picture = ds.estimate_radar(mix(chirp, *line_of_eight(chirp), [(3, 1, 20, 0, 1)], 0.2, 0), "awr1642boost", chirp)
    row = picture.to_dataframe()[["range_m", "velocity_mps", "azimuth_deg"]]
    np.testing.assert_allclose(row, [[3, 1, 20]], atol=0.3)
    assert "<th>range_m</th>" in picture._repr_html_()


@pytest.mark.parametrize("array", ["ula:8", LINE])
def test_one_call_gives_the_rows_of_the_command_line(array, frames, tmp_path):
    np.save(path := tmp_path / "a.npy", frames)
    run = CliRunner().invoke(main, ["estimate", str(path), "--array", "ula:8", "--azimuth=0:60", "--heading", "10"])
    rows = ds.estimate_capture(path, array, settings=ds.Settings(heading=10), azimuth=[0, 60])
    printed = pd.read_csv(io.StringIO(run.stdout)).drop(columns="capture")
    pd.testing.assert_frame_equal(rows.to_dataframe(), printed, atol=1e-6, check_dtype=False)
    assert (len(rows), rows.frames, list(rows.failed)) == (2, 3, [1])
    assert "1 frames failed" in str(rows) and "bearing_deg" in rows._repr_html_()
    assert len(rows.plot(tmp_path / "a.png").axes[0].collections[0].get_offsets()) == 2
    assert ds.estimate_capture(path, array, frames=1).frames == 1


def test_one_call_names_what_went_wrong(frames, tmp_path):
    np.save(path := tmp_path / "a.npy", frames * np.nan)
    with pytest.raises(ds.InputError, match="NaN"):
        ds.estimate_capture(path, LINE)
    with pytest.raises(ds.InputError, match="no option 'snapshot'"):
        ds.estimate_capture(path, LINE, snapshot=4)
