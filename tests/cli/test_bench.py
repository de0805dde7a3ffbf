"""`calibrate` and `info`, and what they add to `estimate`."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from bench_scenes import capture, faults, line, normal, plane_wave
from command_line import run

import doa_sbl as ds
from doa_sbl.files.captures import save_capture
from doa_sbl.model.frames import Block
from doa_sbl.pipeline.calibrate import calibrate_blocks
from doa_sbl.sources.radar.simulator import example_config

MIXING = faults(np.random.default_rng(0), 8)

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def rows(command):
    return list(csv.DictReader(io.StringIO(run(command).stdout)))


def record(name, azimuth, mixing=MIXING, spacing=0.5):
    data = capture(np.random.default_rng(abs(azimuth)), mixing @ plane_wave(line(8, spacing), azimuth))
    np.save(name, data)
    return data


def test_from_a_reference_to_compass_bearings_that_name_their_calibration():
    record("reference.npy", -10)
    record("target.npy", 20)
    report = run("calibrate reference.npy --array ula:8 --azimuth=-10 --out cal.json --plot cal.png").stdout
    (row,) = rows("estimate target.npy --array cal.json --heading 5")
    assert (float(row["azimuth_deg"]), float(row["bearing_deg"])) == pytest.approx((20, 345), abs=0.05)
    assert f"Calibration {row['calibration_id']}" in report
    assert f"calibration {row['calibration_id']} of cal.json" in run("estimate target.npy --array cal.json").stderr
    assert row["calibration_id"] in run("info --array cal.json").stdout
    assert Path("cal.png").exists()


def test_the_captures_carrier_is_saved_and_checked():
    data = record("unused.npy", 0)[None]
    for name, carrier in (("low.npz", 433e6), ("high.npz", 868e6)):
        save_capture(name, data, ds.ula(8, 0.3, unit="m", frequency=carrier))
    run("calibrate low.npz --array ula:8 --out cal.json")
    run("estimate low.npz --array cal.json")
    assert "made at 433 MHz" in run("estimate high.npz --array cal.json", 1).stderr


def test_a_sweep_needs_to_know_which_angle_was_logged():
    mixing, turns = faults(np.random.default_rng(1), 8, -15), range(-60, 61, 10)
    for turn in turns:
        record(f"turn{turn}.npy", -turn, mixing)
    Path("sweep.csv").write_text("file,angle\n" + "".join(f"turn{turn}.npy,{turn}\n" for turn in turns))
    command = "calibrate --sweep sweep.csv --array ula:8 --out cal.json"
    assert "--logged turntable" in run(command, 2).stderr
    assert "mirrored angles" in run(command + " --logged source", 2).stderr
    assert not Path("cal.json").exists()
    assert "and coupling" in run(command + " --logged turntable --plot cal.png").stdout
    record("target.npy", 23, mixing)
    assert [float(row["azimuth_deg"]) for row in rows("estimate target.npy --array cal.json")] == pytest.approx(
        [23], abs=0.05
    )


def test_a_refused_capture_leaves_the_earlier_calibration():
    np.save("noise.npy", normal(np.random.default_rng(2), 8, 500))
    Path("cal.json").write_text("earlier")
    assert "noise.npy: No single source" in run("calibrate noise.npy --array ula:8 --out cal.json", 1).stderr
    assert Path("cal.json").read_text() == "earlier"


def test_a_radar_is_calibrated_on_its_reflector_in_place_of_the_configurations_gains():
    Path("reflector.cfg").write_text(example_config("awr1642boost"))
    scene = "--radar-config reflector.cfg --array awr1642boost --gain-error 0.5 --seed 3 --snr 45 --frames 2"
    run(f"simulate reflector.bin {scene} --azimuth 0 --range 2")
    run(f"simulate target.bin {scene} --azimuth 25 --range 6")
    with Path("reflector.cfg").open("a") as file:
        file.write("compRangeBiasAndRxChanPhase 0" + " 1 0 0 1" * 4 + "\n")
    radar = "--radar-config reflector.cfg"
    assert "--range" in run(f"calibrate reflector.bin {radar} --array awr1642boost --out cal.json", 2).stderr
    run(f"calibrate reflector.bin {radar} --array awr1642boost --range 2 --out cal.json")
    found = rows(f"estimate target.bin {radar} --array cal.json")
    assert [float(row["azimuth_deg"]) for row in found] == pytest.approx([25, 25], abs=0.2)
    assert "64 loops" in run(f"info target.bin {radar} --array cal.json").stdout


@pytest.mark.parametrize("kind", ["snapshots", "covariance"])
def test_calibrating_from_blocks(kind):
    frames = record("unused.npy", 15).reshape(8, 4, 50).swapaxes(0, 1)
    if kind == "covariance":
        block = Block(frames @ frames.conj().swapaxes(1, 2) / 50, ds.ula(8), kind=kind, n_snapshots=50)
    else:
        block = Block(frames, ds.ula(8))
    gains = calibrate_blocks([block.part(0, 1), block.part(1, 4)], ds.Settings(), 15).calibration.gains
    np.testing.assert_allclose(gains / gains[0], np.diag(MIXING) / MIXING[0, 0], atol=0.03)


def test_twins_in_words_and_in_columns():
    record("wide.npy", 20, np.eye(8), spacing=1)
    words = run("estimate wide.npy --array ula:8:1").stderr
    assert all(part in words for part in ("grating lobe", "looks the same as", "-41.1"))
    (row,) = rows("estimate wide.npy --array ula:8:1 --twins")
    assert sorted([float(row["azimuth_deg"]), float(row["twin_azimuth_deg"])]) == pytest.approx([-41.15, 20], abs=0.05)
    assert rows("estimate wide.npy --array ula:8:1 --twins --azimuth=-25:25")[0]["twin_azimuth_deg"] == ""


def test_a_clipping_channel_is_named_until_it_is_left_out():
    data = record("data.npy", 20, np.eye(8))
    data[6] = data[6].real.clip(-10, 10) + 1j * data[6].imag.clip(-10, 10)
    np.save("data.npy", data)
    assert "Channel 6 (from 0) clips" in run("estimate data.npy --array ula:8").stderr
    assert "Channel" not in run("estimate data.npy --array ula:8 --leave-out 6").stderr


def test_info_states_the_figures_and_draws_them():
    text = run("info --array ula:8:1 --plot").stdout
    assert all(part in text for part in ("6.39 degrees", "0.0 dB", "azimuth -30 to 30", "0.099 degrees"))
    assert Path("array.png").exists()
    assert "in elevation" in run("info --array ura:3x3 --plot panel.svg").stdout
    assert "give the frequency" in run("info --array uca:5:17 --unit cm").stdout
    assert "wrong unit" in run("info --array ula:8:0.0019467", 2).stderr
    assert "Give a capture" in run("info", 2).stderr


def test_info_describes_captures_and_goes_on_past_a_bad_one():
    save_capture("own.npz", record("bare.npy", 0)[None], ds.ula(8, 0.3, unit="m", frequency=433e6))
    result = run("info gone.npy bare.npy own.npz", 1)
    assert "gone.npy" in result.stderr
    assert all(part in result.stdout for part in ("bare.npy", "433 MHz", "Beamwidth"))


def test_an_assumed_direction_is_stated():
    record("ref.npy", 0)
    assert "azimuth 0" in run("calibrate ref.npy --array ula:8 --out a.json").stderr
    assert "azimuth 0" not in run("calibrate ref.npy --array ula:8 --out a.json --azimuth 0").stderr
