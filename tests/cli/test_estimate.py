"""`doa-sbl demo`, `simulate` and `estimate`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from batch_scenes import line_response, read_rows, save_frames, strongest
from click.testing import CliRunner

from doa_sbl.cli.main import main

HEADER = (
    "capture,frame,time_s,azimuth_deg,elevation_deg,power_db,snr_db,azimuth_std_deg,elevation_std_deg,"
    "distance_wavelengths,distance_m,spread_deg,utc_s"
)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def azimuths(text):
    return [float(row["azimuth_deg"]) for row in read_rows(text)]


def test_the_demo_resolves_its_pair():
    result = run("demo")
    rows = [[float(cell) for cell in line.split()[:2]] for line in result.stdout.splitlines() if "±" in line]
    assert result.exit_code == 0
    assert sorted(true for true, _ in rows) == [10, 14]
    assert all(abs(true - found) < 1 for true, found in rows)
    assert Path("doa-sbl-demo.png").read_bytes().startswith(b"\x89PNG")


def test_the_sign_of_an_angle():
    np.save("x.npy", [1, 1j, -1, -1j])
    result = run("estimate x.npy --array ula:4 --plot x.png")
    assert (result.exit_code, result.stdout.splitlines()[0]) == (0, HEADER)
    assert azimuths(result.stdout) == pytest.approx([30], abs=0.01)
    assert Path("x.png").exists()
    assert azimuths(run("estimate x.npy --array ula:4 --conjugate").stdout) == pytest.approx([-30], abs=0.01)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_frame_that_is_not_finite_fails_alone(bad):
    data = np.load(save_frames("x.npy", np.full(30, 20))).reshape(3, 10, 8).swapaxes(1, 2)
    data[1, 3, 7] = bad
    np.save("x.npy", data)
    result = run("estimate x.npy --array ula:8 --out x.csv")
    assert result.exit_code == 1
    assert [row["frame"] for row in strongest(read_rows(Path("x.csv")))] == ["0", "2"]
    assert "Frame 1: The data hold NaN or infinity" in result.stderr
    assert "frames read 3, empty 0, failed 1" in result.stderr


def test_several_captures_share_one_header_and_a_bad_one_stops_nothing():
    save_frames("a.npy", [10, 20, 25])
    save_frames("b.npy", [30, 40])
    np.savetxt("array.csv", np.arange(8) / 2, header="y", comments="")
    result = run("estimate a.npy absent.npy b.npy --array array.csv --frames 2 --plot all.png")
    assert (result.exit_code, result.stdout.count("capture,")) == (1, 1)
    rows = strongest(read_rows(result.stdout))
    assert [row["capture"] for row in rows] == ["a.npy", "a.npy", "b.npy", "b.npy"]
    assert [float(row["azimuth_deg"]) for row in rows] == pytest.approx([10, 20, 30, 40], abs=0.5)
    assert "Error: absent.npy" in result.stderr
    assert "array file array.csv (SHA-256 " in result.stderr
    assert Path("all.png").exists()


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("estimate a.npy", 1, "--array"),
        ("estimate absent.npy --array ula:8", 1, "absent.npy"),
        ("estimate a.npy --array ula:5", 1, "5"),
        ("estimate a.npy --array ulla:8", 2, "neither a layout nor a file"),
        ("estimate a.npy --array ula:8 --sources 40", 2, "at most"),
        ("estimate a.npy --array ula:8 --plot a.npy", 2, "overwrite an input"),
        ("estimate a.npy --array ula:8 --plot a.doc", 2, ".png"),
        ("estimate a.npy --array ula:8 --plot nowhere/a.png", 2, "folder"),
        ("estimate http://127.0.0.1:1 --array ula:8", 2, "kraken://"),
    ],
)
def test_an_error_has_its_exit_code_and_leaves_an_earlier_output(line, code, message):
    save_frames("a.npy", [10, 20])
    Path("out.csv").write_text("earlier")
    result = run(line + " --out out.csv")
    assert (result.exit_code, message in result.stderr) == (code, True)
    assert sorted(path.name for path in Path().iterdir()) == ["a.npy", "out.csv"]
    assert Path("out.csv").read_text() == "earlier"


def test_a_terminal_gets_a_bounded_table_with_the_name_as_text(capsys):
    import doa_sbl as ds
    from doa_sbl.cli.outputs import TableOutput
    from doa_sbl.cli.reading import run_capture

    save_frames("[bold]a.npy", np.full(250, 30))
    run_capture("[bold]a.npy", ds.Settings(array="ula:8", n_sources=1), [TableOutput()], None)
    text = capsys.readouterr().out
    assert ("[bold]a.npy" in text, text.count("±"), "50 more rows" in text) == (True, 200, True)


def test_simulate_writes_the_scene_that_it_is_given():
    assert run("simulate s.npy --array ula:8 --azimuth=-25 --snr 80 --frames 2 --snapshots 3 --seed 1").exit_code == 0
    data = np.load("s.npy")
    assert data.shape == (2, 8, 3)
    assert data / data[:, :1] == pytest.approx(np.broadcast_to(line_response(8, -25)[:, None], data.shape), abs=0.01)


def test_a_simulated_sample_rate_gives_times():
    line = "simulate s.sigmf-meta --array ula:8:0.15 --unit m --frequency 1e9 --sample-rate 1000 --snapshots 50"
    assert run(line + " --frames 3 --azimuth 20 --seed 1").exit_code == 0
    rows = strongest(read_rows(run("estimate s.sigmf-meta --snapshots 50").stdout))
    assert [float(row["time_s"]) for row in rows] == [0, 0.05, 0.1]
    assert [float(row["azimuth_deg"]) for row in rows] == pytest.approx([20] * 3, abs=0.5)


@pytest.mark.parametrize(
    "options", ["s.doc", "s.npy --snr 1,2,3", "s.mat --range 5", "s.npy --frames 999999999", "s.npy --sample-rate nan"]
)
def test_simulate_refuses_bad_usage(options):
    assert run("simulate " + options).exit_code == 2
    assert not list(Path().iterdir())


def test_help_and_a_small_estimate_load_nothing_heavy():
    save_frames("a.npy", [10, 20])
    script = """
import sys
from doa_sbl.cli.main import main
for command in ("demo", "simulate", "estimate", "batch"):
    main([command, "--help"], standalone_mode=False)
assert "numpy" not in sys.modules
try:
    main("estimate a.npy --array ula:8".split())
except SystemExit as end:
    assert not end.code
assert not {"h5py", "matplotlib", "sigmf", "zmq", "pandas", "PySide6", "msgspec"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("simulate y.csv --array y.csv", "overwrite an input"),
        ("calibrate x.npy --settings s.json --out s.json", "overwrite an input"),
        ("calibrate x.npy --array y.csv --out new.json --plot x.txt", "picture"),
        ("estimate --array y.csv --out x.npy z.npy", "End the name with .csv"),
        ("evaluate --trials 1 --workers 1 --out x.npy", "End the name with .csv"),
    ],
)
def test_a_slip_in_an_outputs_name_changes_no_file(line, cause):
    np.save("x.npy", [1, 1j, -1, -1j])
    np.save("z.npy", [1, 1j, -1, -1j])
    Path("y.csv").write_text("y\n0\n0.5\n1\n1.5\n")
    Path("s.json").write_text('{"format": "doa-sbl settings", "version": 1, "array": "ula:4"}')
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
