"""No output takes the place of a capture, and the same command runs twice."""

from pathlib import Path

import numpy as np
import pytest
from batch_scenes import contents, line_response, read_rows, save_frames
from click.testing import CliRunner

import doa_sbl as ds
from doa_sbl.cli.main import main
from doa_sbl.files.captures import save_capture


def run(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


@pytest.fixture(autouse=True)
def captures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = np.load(save_frames("take.npy", [20] * 40))
    for name in ("run1.csv", "run2.csv", "run3.txt", "pair.sigmf-meta", "bare.cf32", "adc.bin"):
        save_capture(name, data, ds.ula(8))
    for channel in range(8):
        data[:, channel].tofile(f"rx{channel}.txt")
    Path("lone.sigmf-data").write_bytes(data.tobytes())
    Path("link.png").symlink_to("take.npy")
    Path("adc.mmwave.json").write_text('{"mmWaveDevices": [{"numLoops": 64, "numFrames": 8}]}')
    Path("sweep.csv").write_text("file,angle\ntake.npy,20\nrun1.csv,20\n")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("estimate --out run1.csv run2.csv", "perhaps a capture"),
        ("estimate take.npy --out run3.txt", "perhaps a capture"),
        ("estimate take.npy --out sweep.csv", "perhaps a capture"),
        ("estimate rx{ch}.txt --sample-type cf32 --out rx3.txt", "overwrite an input"),
        ("estimate take.npy --out rx3.txt", "perhaps a capture"),
        ("estimate run1.csv --plot link.png", "perhaps a capture"),
        ("info run1.csv --plot link.png", "perhaps a capture"),
        ("calibrate take.npy --out adc.mmwave.json", "perhaps a capture"),
        ("evaluate --trials 1 --workers 1 --out run1.csv", "perhaps a capture"),
        *((f"estimate take.npy --out new{end}", "with .csv") for end in (".ply", ".json", ".xlsx", ".tsv", "")),
        ("evaluate --trials 1 --workers 1 --out new.xlsx", "with .csv"),
        *((f"simulate {name}", "not known to be simulated") for name in ("take.npy", "bare.cf32", "run1.csv")),
        ("simulate pair.sigmf-meta", "not known to be simulated"),
        ("simulate lone.sigmf-meta", "not known to be simulated"),
        ("simulate adc.bin --range 4", "not known to be simulated"),
    ],
)
def test_a_harmful_output_is_refused_before_any_work(line, cause):
    before = contents(Path())
    result = run(line + " --array ula:8")
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert contents(Path()) == before


@pytest.mark.parametrize(
    "line",
    [
        "estimate take.npy --array ula:8 --out rows.csv --plot rows.svg",
        "calibrate run1.csv --array ula:8 --azimuth 20 --out array.json --plot gains.png",
        "evaluate --array ula:8 --trials 2 --workers 1 --out trials.csv",
        "simulate new.bin --range 4",
        *(f"simulate new{ending}" for ending in (".npy", ".cf32", ".csv", ".sigmf-meta", ".sigmf")),
    ],
)
def test_the_same_command_runs_twice_and_leaves_no_more_files(line):
    assert run(line).exit_code == 0
    names = set(Path().iterdir())
    assert run(line).exit_code == 0
    assert set(Path().iterdir()) == names


def test_a_real_capture_saved_over_a_simulated_one_is_safe():
    run("simulate new.npy --array ula:8")
    np.save("new.npy", real := line_response(8, 5).reshape(1, 8, 1))
    assert run("simulate new.npy --array ula:8").exit_code == 2
    assert np.array_equal(np.load("new.npy"), real)


def test_rows_that_a_spreadsheet_saved_are_replaced_or_if_it_holds_them_kept_beside(held):
    line = "estimate take.npy --array ula:8 --out rows.csv"
    Path("rows.csv").write_text('\ufeff"capture";"frame";"time_s";"azimuth_deg"\ntake.npy;0;;20,1\n', "utf-8")
    assert run(line).exit_code == 0
    held("rows.csv")
    result = run(line)
    assert (result.exit_code, "rows.new1.csv" in result.stderr) == (1, True)
    assert read_rows(Path("rows.new1.csv")) == read_rows(Path("rows.csv")) != []
