import csv

import numpy as np
import pytest
import soundfile
from wideband_scenes import RATE, SOUND, diffuse, errors, plane_wave, ring, speech

import doa_sbl as ds
from doa_sbl.model.frames import Block


def test_a_block_gives_rows():
    rng, positions = np.random.default_rng(0), ring(4, 0.04)
    frames = np.array([plane_wave(rng.standard_normal(4000), positions, azimuth) for azimuth in (10, 0, 0, -70)])
    frames[1], frames[2] = 0, np.nan
    array = ds.SensorArray(positions, unit="m", speed=SOUND)
    block = Block(frames, array, first=5, kind="wideband", time_s=np.arange(4) / 4, sample_rate=RATE)
    results = ds.process(block, ds.Settings(band=(500, 7000)))
    assert list(results.columns["frame"]) == [5, 8]
    assert list(results.columns["time_s"]) == [0, 0.75]
    np.testing.assert_allclose(results.columns["azimuth_deg"], [10, -70], atol=0.2)
    assert (results.empty, list(results.failed)) == (1, [7])
    assert results.estimates[3].beam.argmax() == np.abs(results.estimates.grid[:, 0] + 70).argmin()


@pytest.mark.parametrize("method", ["sbl", "sure-z"])
def test_recordings_of_a_real_room(shared, method):
    folder = shared / "data/r3vival"
    array = ds.SensorArray(np.loadtxt(folder / "array.csv", delimiter=",", skiprows=1), unit="m", speed=SOUND)
    labels, right = list(csv.DictReader((folder / "truth.csv").read_text().splitlines())), 0
    for name in {label["file"] for label in labels}:
        samples, rate = soundfile.read(folder / name)
        truth = [float(label["azimuth_deg"]) for label in labels if label["file"] == name]
        result = ds.estimate_wideband(samples.T, array, sample_rate=rate, band=(500, 7000), elevation=0, method=method)
        right += len(result) == len(truth) and errors(result.azimuth, truth).max() <= 7
    assert right >= 23


def test_noise_that_all_channels_share_gets_no_track(tmp_path):
    rng, positions = np.random.default_rng(0), ring(6, 0.046)
    samples = plane_wave(speech(rng, 6 * RATE), positions, 50) + rng.standard_normal(6 * RATE)
    soundfile.write(path := tmp_path / "room.wav", 0.05 * (samples + 0.1 * diffuse(rng, positions, 6 * RATE)).T, RATE)
    array = ds.SensorArray(positions, unit="m", speed=SOUND)
    rows, tracks = (ds.estimate_capture(path, array, frame_seconds=0.5, tracks=on).columns for on in (False, True))
    assert np.sum(rows["elevation_deg"] > 88) == 12
    assert set(tracks["track"]) == {1}
    np.testing.assert_allclose(tracks["azimuth_deg"], 50, atol=0.5)
