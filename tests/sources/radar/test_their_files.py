"""Makers' files, built byte by byte, through to points."""

import json

import numpy as np
import pytest
from batch_scenes import read_rows
from click.testing import CliRunner
from radar_files import cascade_frames, studio_device, studio_json, write_cascade, write_infineon
from radar_mixer import CONFIG, antennas, line_of_eight, mix, mix_at_once, small_chirp, two_lane_words

import doa_sbl as ds
from arrays.boards import BOARDS
from doa_sbl.cli.main import main
from doa_sbl.model.errors import CaptureError, OpenQuestionError

SMALL = small_chirp()
NAMES = ("range_m", "velocity_mps", "azimuth_deg", "elevation_deg")
FAR = [(20, 0.2, 12, 3, 30), (30, -0.2, -25, -6, 30), (40, 0, 5, 0, 30)]
NEAR = [[(1.5, 0.8, 25, -10, 20)], [(2.5, -1.1, -30, 15, 20)]]


@pytest.fixture(autouse=True)
def _in_tmp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def frames():
    return cascade_frames(FAR)


def run(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def assert_rows(rows, targets):
    if not isinstance(rows, list):
        rows = rows.to_dataframe().to_dict("records")
    found = np.array([[float(row[name]) for name in NAMES] for row in rows])
    assert found.shape == (len(targets), 4), found
    assert (np.abs(found - np.array(targets)[:, :4]) < [0.06, 0.1, 1, 1.5]).all(), found


def estimated(line):
    result = run(f"estimate {line}")
    assert result.exit_code == 0, result.stderr
    return read_rows(result.stdout)


def samples_of(capture, **options):
    with ds.open_source(capture, ds.Settings(**options)) as source:
        blocks = list(source.blocks())
        return *(
            np.concatenate([getattr(block, name) for block in blocks]) for name in ("data", "time_s")
        ), source.notes


@pytest.mark.parametrize("kind", ["studio", "own"])
def test_a_raw_capture_with_a_configuration_in_json(tmp_path, kind):
    targets = [(2, 1, 20, 0, 40), (4, -2, -10, 0, 40)]
    two_lane_words(mix(SMALL, *line_of_eight(SMALL), targets, 10)).tofile("a.bin")
    ds.save_chirp(SMALL, "own.json")
    (tmp_path / "studio.json").write_text(studio_json(studio_device([1, 2])))
    assert_rows(estimated(f"a.bin --radar-config {kind}.json --array awr1642boost"), targets)
    assert_rows(estimated(f"a.bin --radar-config {kind}.json --array awr1642boost --max-range 3"), targets[:1])


def test_an_awr2944s_real_ddm_samples_need_no_array(tmp_path):
    (tmp_path / "a.cfg").write_text(
        "channelCfg 15 15 0 0 0\nadcCfg 2 0\nadcbufCfg -1 1 1 1 1\nprofileCfg 0 77 40 0 60 0 0 30 1 128 2500 0 0 30\n"
        "chirpCfg 0 5 0 0 0 0 0 15\nframeCfg 0 5 16 0 128 50 1 0\nddmPhaseShiftAntOrder 0 2 3 1\n"
        "antGeometryCfg 1 0 1 1 1 2 1 3 0 2 0 3 0 4 0 5 1 4 1 5 1 6 1 7 1 8 1 9 1 10 1 11 0.5 0.8\n"
    )
    chirp, targets = (
        small_chirp(samples=128, sample_rate=2.5e6, transmitters=range(4)),
        [(2, 7, 20, 6, 40), (4, -4, -30, -9, 40)],
    )
    tx = antennas([(0, 1.6), (2, 0), (4, 1.6), (8, 1.6)], chirp.wavelength / 2)
    degrees = np.rint(np.outer(range(6), [0, 180, 60, 120]) / 5.625) * 5.625
    cube = mix_at_once(chirp, tx, line_of_eight(chirp)[1], targets, degrees, 10)
    np.rint(cube.real).astype("<i2").tofile("a.bin")
    rows = ds.estimate_capture("a.bin", radar_config="a.cfg")
    assert_rows(rows, targets)
    assert any("only simulated data" in note for note in rows.notes)
    assert_rows(ds.estimate_radar(cube.real, None, "a.cfg"), targets)


@pytest.fixture
def advanced(tmp_path):
    """Three frames of a plain subframe and a BPM one, cut into two parts, and the subframes' targets."""
    (tmp_path / "a.cfg").write_text(
        CONFIG.replace("Mode 1", "Mode 3")
        + "profileCfg 1 77 40 0 60 0 0 10 1 32 625 0 0 30\nchirpCfg 2 3 1 0 0 0 0 3\nbpmCfg 1 1 2 3\n"
        + "advFrameCfg 2 0 0 1 0\nsubFrameCfg 0 0 0 2 16 20 0 1 1 20\nsubFrameCfg 1 0 2 2 24 30 0 1 1 30\n"
    )
    long = small_chirp(samples=32, sample_rate=625e3, slope=10e12, loops=24)
    targets = [[(2 + n, 1, 20, 0, 40) for n in range(3)], [(7 - n, -2, -10, 0, 40) for n in range(3)]]
    words = []
    for seed, (one, other) in enumerate(zip(*targets, strict=True)):
        words += [two_lane_words(mix(SMALL, *line_of_eight(SMALL), [one], 10, seed))]
        words += [two_lane_words(mix_at_once(long, *line_of_eight(long), [other], [[0, 0], [0, 180]], 10, seed))]
    content = np.concatenate(words).tobytes()
    (tmp_path / "adc_data_0.bin").write_bytes(content[: 1456 * 50])
    (tmp_path / "adc_data_1.bin").write_bytes(content[1456 * 50 :])
    return targets


@pytest.mark.parametrize(("number", "start"), [(0, 0), (1, 0.02)])
def test_a_subframe_is_picked_from_each_frame(advanced, number, start):
    rows = estimated(f"adc_data_0.bin adc_data_1.bin --radar-config a.cfg --array awr1642boost --subframe {number}")
    assert_rows(rows, advanced[number])
    assert [float(row["time_s"]) for row in rows] == pytest.approx(start + 0.05 * np.arange(3))


def test_a_capture_that_ends_within_a_subframe_keeps_the_whole_ones(advanced, tmp_path):
    content = b"".join((tmp_path / f"adc_data_{n}.bin").read_bytes() for n in (0, 1))
    (tmp_path / "cut.bin").write_bytes(content[:-1000])
    options = {"radar_config": "a.cfg", "array": "awr1642boost"}
    assert [len(samples_of("cut.bin", subframe=number, **options)[0]) for number in (0, 1)] == [3, 2]
    with pytest.raises(OpenQuestionError, match="--subframe 0 or 1"):
        samples_of("cut.bin", **options)


@pytest.mark.parametrize("name", ["s.bin", "s.npy"])
def test_subframes_are_simulated(advanced, name):
    options = "--radar-config a.cfg --array awr1642boost --subframe 1"
    assert (
        options.split()[-2:]
        == run(f"simulate {name} {options} --range 4 --azimuth 9 --snr 40 --frames 2 --seed 1").stderr.split()[-2:]
    )
    assert_rows(estimated(f"{name} {options}"), [(4, 0, 9, 0)] * 2)
    if name == "s.bin":
        assert_rows(estimated(f"{name} {options[:-1]}0"), [(4, 0, 9, 0)] * 2)


@pytest.mark.parametrize("name", BOARDS)
def test_every_board_is_simulated_and_read_back(name):
    said = run(f"simulate s.bin --array {name} --range 6 --velocity 0.7 --azimuth 17 --snr 45 --seed 0").stderr
    assert_rows(estimated(f"s.bin {said.partition('Read it with')[2]}"), [(6, 0.7, 17, 0)])


def test_a_cascades_folder_gives_its_samples_and_its_points(tmp_path, frames):
    folder = write_cascade(tmp_path / "drive", frames[:2])
    write_cascade(folder, frames[2:], part=1, first=2)
    data, times, _ = samples_of(folder)
    np.testing.assert_array_equal(data, frames)
    assert times == pytest.approx([0, 0.05, 0.1])
    assert_rows(estimated(" ".join(f"drive/{file.name}" for file in sorted(folder.glob("*.bin")))), FAR)
    np.testing.assert_array_equal(samples_of("drive/master_0001_data.bin")[0], frames[2:])


@pytest.mark.parametrize("chip", ["master", "slave2"])
def test_a_frame_that_one_chip_lost_is_left_out_of_all(tmp_path, frames, chip):
    data, times, notes = samples_of(write_cascade(tmp_path / "drive", frames, without=[(chip, 1)]))
    np.testing.assert_array_equal(data, frames[[0, 2]])
    assert times == pytest.approx([0, 0.1])
    assert any("1 of its frames" in note for note in notes)


def test_chips_that_each_lost_a_frame_are_paired_within_each_part(tmp_path, frames):
    five, lost = frames[[0, 1, 2, 0, 1]], [("master", 1), ("slave1", 2), ("slave2", 1), ("slave3", 1)]
    write_cascade(write_cascade(tmp_path / "drive", five, without=lost), frames, part=1)
    np.testing.assert_array_equal(samples_of("drive")[0], frames[[0, 0, 1, 0, 1, 2]])


def test_indexes_without_times_pair_the_frames_in_order(tmp_path, frames):
    np.testing.assert_array_equal(samples_of(write_cascade(tmp_path / "drive", frames, tick=0))[0], frames)


def test_a_cascades_file_that_is_cut_short_keeps_its_whole_frames(tmp_path, frames):
    file = write_cascade(tmp_path / "drive", frames) / "slave3_0000_data.bin"
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    np.testing.assert_array_equal(samples_of("drive")[0], frames[:2])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("slave1_0000_data.bin", None, "Cannot read slave1_0000_data.bin"),
        ("slave2_0000_idx.bin", lambda content: content[:30], "slave2_0000_idx.bin is cut short"),
        ("master_0000_idx.bin", lambda content: b"", "cut short"),
        ("master_0000_idx.bin", lambda content: b"\xff" * 99, "no index"),
        ("master_0000_data.bin", lambda content: b"", "no frame"),
        ("drive.mmwave.json", None, "holds none"),
        ("drive.mmwave.json", lambda content: content[:999], "not valid JSON"),
        ("drive.mmwave.json", lambda content: content.replace(b'Loops": 4', b'Loops": 2'), "makes frames of"),
    ],
)
def test_a_faulty_cascade_is_refused(tmp_path, frames, name, change, message):
    file = write_cascade(tmp_path / "drive", frames[:1]) / name
    file.write_bytes(change(file.read_bytes())) if change else file.unlink()
    with pytest.raises(CaptureError, match=message):
        samples_of("drive")


def test_a_reflector_calibrates_a_cascade_whose_chips_differ_in_phase(tmp_path, frames):
    errors = np.tile(np.repeat(np.exp([0, 2j, -1j, 3j]), 4), 12)[:, None]
    write_cascade(tmp_path / "post", np.rint(errors * cascade_frames([(20, 0, 0, 0, 100)] * 2)))
    write_cascade(tmp_path / "drive", np.rint(errors * frames[:1]))
    assert run("calibrate post --range 20 --azimuth 0 --out cascade.json").exit_code == 0
    assert_rows(estimated("drive --array cascade.json"), FAR[:1])


def test_a_slaves_file_names_the_one_to_open(tmp_path, frames):
    with pytest.raises(CaptureError, match=r"Open master_0000_data\.bin"):
        samples_of(write_cascade(tmp_path / "drive", frames[:1]) / "slave1_0000_data.bin")


@pytest.mark.parametrize("name", ["room", "room/RadarIfxAvian_00", "room/RadarIfxAvian_00/radar.npy"])
def test_an_infineon_recording_needs_no_options(tmp_path, name):
    write_infineon(tmp_path / "room", NEAR)
    assert_rows(estimated(name), [each[0] for each in NEAR])
    assert "2 of 64 loops, 3 channels" in run(f"info {name}").stdout


def test_an_unsigned_adcs_offset_hides_no_near_target(tmp_path):
    targets = [(0.66, 0, 0, 0, 8)]
    assert_rows(ds.estimate_capture(write_infineon(tmp_path / "room", [targets])), targets)


def test_infineons_older_names_for_the_sweep(tmp_path):
    older = {
        "start_frequency_Hz": None,
        "end_frequency_Hz": None,
        "lower_frequency_Hz": 60e9,
        "upper_frequency_Hz": 61e9,
    }
    assert_rows(ds.estimate_capture(write_infineon(tmp_path / "room", NEAR[:1], **older)), NEAR[0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"description": "BGT60ATR24C FMCW Radar Sensor"}, "Give --array"),
        ({"tx_antennas": [1, 2], "mimo_mode": "tdm"}, "chirp file"),
        ({"num_samples_per_chirp": 128}, "The cube is"),
        ({"chirp_repetition_time_s": None}, "no chirp_repetition_time_s"),
        ({"end_frequency_Hz": 59e9}, "must rise"),
    ],
)
def test_a_faulty_infineon_recording_is_refused(tmp_path, changes, message):
    with pytest.raises(CaptureError, match=message):
        samples_of(write_infineon(tmp_path / "room", NEAR[:1], **changes))


def test_infineons_samples_are_never_unpickled_and_must_be_whole(tmp_path):
    file = write_infineon(tmp_path / "room", NEAR) / "RadarIfxAvian_00/radar.npy"
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(CaptureError, match="cut off"):
        samples_of("room")
    np.save(file, np.array([{}]), allow_pickle=True)
    with pytest.raises(CaptureError, match="never loaded"):
        samples_of("room")


def test_snapshots_that_only_share_infineons_names_are_no_radar(tmp_path):
    np.save("radar.npy", ds.simulate(ds.ula(8), [10], seed=0))
    (tmp_path / "config.json").write_text(json.dumps({"gain": 3}))
    assert "range_m" not in ds.estimate_capture("radar.npy", "ula:8").columns


def test_a_batch_reads_each_recording_once_and_again_if_its_configuration_changes(tmp_path, frames):
    write_cascade(write_infineon(tmp_path / "day/a", NEAR).with_name("b"), frames[:1])
    report = ds.batch("day", "out", formats=["ply"], max_range=25)
    assert report.ok
    assert [row["capture"].split("/")[-1] for row in read_rows(tmp_path / "out/inputs.csv")] == [
        "radar.npy",
        "master_0000_data.bin",
    ]
    assert_rows(read_rows(tmp_path / "out/results.csv"), [NEAR[0][0], NEAR[1][0], FAR[0]])
    assert b"element vertex 3\n" in (tmp_path / "out/results.ply").read_bytes()
    config = tmp_path / "day/a/RadarIfxAvian_00/config.json"
    config.write_text(config.read_text().replace("0.08", "0.1"))
    assert ds.batch("day", "out", max_range=25).resumed_frames == 1


def test_a_recordings_folder_calibrates_its_board(tmp_path):
    write_infineon(tmp_path / "post", [[(2, 0, 0, 0, 50)]])
    assert run("calibrate post --range 2 --azimuth 0 --out board.json").exit_code == 0
    assert_rows(estimated(f"{write_infineon(tmp_path / 'room', NEAR[:1]).name} --array board.json"), NEAR[0])


def test_a_batch_of_recordings_refuses_signals_before_any_work(tmp_path):
    write_infineon(tmp_path / "walk", NEAR)
    result = run("batch walk --signals --out out")
    assert result.exit_code == 2
    assert "no waveform" in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["master_0000_data.bin", "radar.npy", "config.json"])
@pytest.mark.parametrize("options", ["", "--radar-config chirp.json"])
def test_a_recording_that_lacks_its_main_file_says_which(tmp_path, frames, name, options):
    folder = write_cascade(tmp_path / "rec", frames) if ".bin" in name else write_infineon(tmp_path / "rec", NEAR)
    next(folder.rglob(name)).unlink()
    ds.save_chirp(ds.load_chirp(next(write_infineon(tmp_path / "other", NEAR).rglob("config.json"))), "chirp.json")
    assert name in run(f"estimate rec {options}").stderr


def test_cubes_without_their_chirps_ask_for_them():
    np.save("cubes.npy", np.ones((3, 16, 8, 64), complex))
    assert "--radar-config" in run("estimate cubes.npy --array awr1642boost").stderr
