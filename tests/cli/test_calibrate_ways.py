"""`calibrate --blind` and `--splitter`, and lags between channels from every kind of source."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest
import zmq
from bench_scenes import capture, faults, line, normal, plane_wave
from command_line import run
from hypothesis import given
from hypothesis import strategies as st

import doa_sbl as ds
from doa_sbl.files.captures import capture_writer
from doa_sbl.sources.alignment import Aligner
from doa_sbl.sources.radar.simulator import example_config

LAGS = np.array([2, 0, 7, 2, 40])
RING, GAINS = ds.uca(5, 0.4), np.diag(faults(np.random.default_rng(0), 5))

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def received(samples):
    return np.array([gain * np.roll(row, lag) for gain, row, lag in zip(GAINS, samples, LAGS, strict=True)])


def from_azimuth(azimuth, snapshots=2000):
    return received(capture(np.random.default_rng(1), plane_wave(RING.positions, azimuth), snapshots))


def circling():
    """One source that goes round the ring."""
    rng = np.random.default_rng(2)
    azimuth = np.repeat(np.linspace(-180, 180, 120), 512)
    return received(10 * plane_wave(RING.positions, azimuth) * normal(rng, len(azimuth)) + normal(rng, 5, len(azimuth)))


def assert_is_the_receiver(array):
    assert array.calibration.lags.tolist() == LAGS.tolist()
    np.testing.assert_allclose(array.calibration.gains / array.calibration.gains[0], GAINS / GAINS[0], atol=0.03)


def azimuths(capture, **options):
    return ds.estimate_capture(capture, array="cal.json", **options).columns["azimuth_deg"]


def test_a_splitter_gives_gains_and_lags_that_correct_every_kind_of_capture():
    np.save("splitter.npy", received(capture(np.random.default_rng(3), np.ones(5), 2000)))
    assert (
        "lag (samples)"
        in run("calibrate splitter.npy --splitter --array uca:5:0.4 --out cal.json --plot cal.png").output
    )
    assert_is_the_receiver(array := ds.load_array("cal.json"))
    np.save("series.npy", field := from_azimuth(70, 8000))
    np.save("frames.npy", frames := field.reshape(5, 8, -1).swapaxes(0, 1))
    assert ds.estimate(field, array).azimuth == pytest.approx([70], abs=0.3)
    assert ds.Estimator(array).estimate_many(frames).azimuth == pytest.approx([70] * 8, abs=0.3)
    assert ds.estimate(ds.simulate(array, 70, snapshots=500, seed=0), array).azimuth == pytest.approx([70], abs=0.5)
    assert azimuths("frames.npy") == pytest.approx([70] * 8, abs=0.3)
    narrow = {"sample_rate": 1e6, "channel_offset": 2e5, "channel_bandwidth": 1e5}
    assert azimuths("series.npy", **narrow) == pytest.approx([70], abs=0.5)
    with pytest.raises(ds.InputError, match="lag by up to 40"):
        ds.estimate(field[:, 0], array)

    run("calibrate splitter.npy --splitter --array cal.json --out cal.json")
    assert_is_the_receiver(ds.load_array("cal.json"))


def test_a_scan_and_wideband_frames_are_aligned_too():
    array, rng = RING.calibrated(ds.Calibration(GAINS, lags=LAGS)), np.random.default_rng(5)
    tone = np.outer(plane_wave(RING.positions, 70), np.exp(0.7j * np.arange(8192)))
    found = ds.scan(received(tone + 0.3 * normal(rng, 5, 8192)), array, sample_rate=1e6)
    assert found.azimuth == pytest.approx([70], abs=1)
    with pytest.raises(ds.InputError, match="lag by up to 300"):
        ds.estimate_wideband(
            tone[:, :300], RING.calibrated(ds.Calibration(GAINS, lags=[0, 0, 0, 0, 300])), sample_rate=1e6
        )


def test_a_recording_of_aligned_frames_is_not_aligned_again():
    ds.save_array(ds.calibrate(from_azimuth(0), RING), "cal.json")
    np.save("series.npy", from_azimuth(70, 2088))
    settings = ds.Settings(array="cal.json", snapshots=512)
    with ds.open_source("series.npy", settings) as source, capture_writer("recorded.sigmf-meta") as writer:
        writer.write(next(source.blocks()))
    assert azimuths("recorded.sigmf-meta") == pytest.approx([70] * 4, abs=0.5)
    run("calibrate recorded.sigmf-meta --azimuth 70 --array uca:5:0.4 --out again.json")
    assert_is_the_receiver(ds.load_array("again.json"))


def test_a_splitter_keeps_the_antennas_coupling():
    coupling = np.eye(5) + 0.2j * np.eye(5, k=1)
    earlier = RING.calibrated(ds.Calibration(np.arange(1, 6)[:, None] * coupling))
    matrix = ds.calibrate(GAINS, earlier, splitter=True).calibration.matrix
    np.testing.assert_allclose(matrix / matrix[0, 0], GAINS[:, None] * coupling / GAINS[0], atol=1e-6)


def test_two_tones_are_not_taken_for_a_lag():
    tones = np.exp(2j * np.pi * np.outer([0.1, 0.225], np.arange(2000)))
    with pytest.raises(ds.InputError, match="single source"):
        ds.calibrate(plane_wave(line(4), [0, 30]) @ tones, ds.ula(4))


def test_only_a_file_with_lags_is_of_version_2_and_version_1_has_none():
    fields = {"version": 1, "positions": [0, 0.5], "calibration": {"gains": [[1, 0], [0, 1]]}}
    Path("old.json").write_text(json.dumps(fields))
    old = ds.load_array("old.json")
    assert old.lags is None
    for version, lags in ((1, None), (2, [0, 3])):
        ds.save_array(old.calibrated(old.calibration.changed(lags=lags)), "new.json")
        assert json.loads(Path("new.json").read_text())["version"] == version
        assert (ds.load_array("new.json").calibration.id == old.calibration.id) == (lags is None)
    fields["calibration"]["lags"] = [1]
    Path("bad.json").write_text(json.dumps(fields))
    with pytest.raises(ds.InputError, match="2 whole numbers"):
        ds.load_array("bad.json")


@given(st.lists(st.integers(0, 200), max_size=8))
def test_a_stream_is_aligned_however_it_is_cut(cuts):
    aligner, pieces = Aligner(LAGS), np.split(np.arange(200) - LAGS[:, None], sorted(cuts), axis=1)
    assert np.array_equal(np.hstack([aligner.push(piece) for piece in pieces]), np.tile(np.arange(160), (5, 1)))


def test_blind_from_a_recording():
    np.save("drive.npy", circling())
    said = run("calibrate drive.npy --blind --array uca:5:0.4 --snapshots 512 --out cal.json --plot cal.png").output
    assert "frames that were not fitted" in said
    assert_is_the_receiver(ds.load_array("cal.json"))
    np.save("still.npy", from_azimuth(20, 30000))
    assert (
        "too few directions"
        in run("calibrate still.npy --blind --array cal.json --snapshots 256 --out no.json", 1).output
    )
    assert not Path("no.json").exists()


def test_blind_from_a_stream_whose_lags_are_known():
    array, samples = RING.calibrated(ds.Calibration(np.ones(5), lags=LAGS)), circling().T.astype("<c8")
    with zmq.Context() as context, context.socket(zmq.PUSH) as sender:
        sender.linger, sender.sndtimeo = 0, 10_000
        url = f"zmq+pull://127.0.0.1:{sender.bind_to_random_port('tcp://127.0.0.1')}"
        sending = threading.Thread(target=lambda: [sender.send(part.tobytes()) for part in np.split(samples, 20)])
        sending.start()
        report = ds.calibrate_blind(url, array=array, snapshots=512, seconds=2)
        sending.join()
    assert_is_the_receiver(report.array)


def test_blind_from_a_radar_drive():
    rng = np.random.default_rng(4)
    Path("drive.cfg").write_text(example_config("awr1642boost"))
    targets = [(np.arange(3, 9, 0.5), rng.uniform(-3, 3, 12), rng.uniform(-50, 50, 12)) for _ in range(10)]
    cubes = np.array([ds.simulate_radar("awr1642boost", "drive.cfg", *one, seed=k) for k, one in enumerate(targets)])
    gains = np.array([1, 1.3, 0.8, 1, 0.9, 1.2, 1, 0.7]) * np.exp(0.4j * np.array([1, -1, 0, -1, -1, 0, -1, 1]))
    np.save("drive.npy", (cubes * gains[:, None]).astype(np.complex64))
    said = run("calibrate drive.npy --blind --radar-config drive.cfg --array awr1642boost --out cal.json").output
    assert "far cells" in said
    found = ds.load_array("cal.json").calibration.gains
    np.testing.assert_allclose(found / found[0], np.conj(gains / gains[0]), atol=0.05)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--blind --azimuth 3", "Leave --azimuth out"),
        ("--blind --splitter", "Leave --blind out"),
        ("--blind --seconds 3", "listens to a stream"),
        ("--elevation 0:90", "with --blind a range"),
    ],
)
def test_options_that_do_not_go_together(options, words):
    assert words in run(f"calibrate any.npy --array ula:8 --out cal.json {options}", 2).output
