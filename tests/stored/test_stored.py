"""What an earlier release stored opens whole.

Release 0.1.0 wrote the folder of that name, with its window's recorder and `batch`. Only the full paths in two settings
files were edited, to start with FOLDER. Never write these files anew.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from batch_scenes import contents, read_rows, strongest
from click.testing import CliRunner

import doa_sbl as ds
from doa_sbl.cli.main import main

AZIMUTHS = [-30, -10, 10, 30]  # of the four frames of each recording but the radar's


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("*.settings.json"):
        path.write_text(path.read_text().replace("FOLDER", tmp_path.as_posix()))
    monkeypatch.chdir(tmp_path)


def rows_of(line):
    result = CliRunner().invoke(main, line)
    assert result.exit_code == 0, result.stderr
    return read_rows(result.stdout)


def column(rows, name="azimuth_deg"):
    return [float(row[name]) for row in strongest(rows)]


@pytest.mark.parametrize(
    ("arguments", "times"),
    [
        ("pair.sigmf-meta", [0, 0.5, 7, 7.5]),
        ("pair.sigmf-meta --settings pair.settings.json", [0, 0.5, 7, 7.5]),
        ("archive.sigmf --settings archive.settings.json", [0, 0.5, 7, 7.5]),
        ("frames.npy --settings frames.settings.json", [0, 0.5, 1, 1.5]),
    ],
)
def test_a_recording_replays(arguments, times):
    rows = rows_of(f"estimate {arguments}")
    assert column(rows) == pytest.approx(AZIMUTHS, abs=0.1)
    assert column(rows, "time_s") == times


def test_a_radar_recording_replays():
    rows = rows_of("estimate cubes.npy --settings cubes.settings.json")
    assert column(rows) == pytest.approx([20], abs=1)
    assert [*column(rows, "range_m"), *column(rows, "velocity_mps")] == pytest.approx([2, 0.8], abs=0.1)


def test_a_batch_folder_loses_nothing_and_its_command_runs_again():
    before = contents(Path("batch"))
    report = ds.batch("frames.npy", "batch", ds.load_settings("batch/settings.json"), spectra=True)
    assert (report.ok, report.resumed_frames) == (True, 0)
    kept = Path("batch/results-of-0.1.0")
    assert contents(kept) | {".lock": b""} == before
    for folder in (kept, Path("batch")):
        assert column(read_rows(folder / "results.csv")) == pytest.approx(AZIMUTHS, abs=0.1)
        with np.load(folder / read_rows(folder / "inputs.csv")[0]["spectra"]) as saved:
            assert saved["grid"][saved["spectrum"].argmax(axis=1), 0] == pytest.approx(AZIMUTHS)


def test_no_other_command_writes_into_a_batchs_results():
    result = CliRunner().invoke(main, "estimate frames.npy --array ula:4 --out batch/results.csv")
    assert (result.exit_code, "batch run" in result.stderr) == (2, True)
