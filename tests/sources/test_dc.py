import numpy as np
import pytest
from capture_files import azimuths, kraken_frame, line, noise, read, samples, write_sigmf
from scipy.io import savemat

import doa_sbl as ds
from doa_sbl.model.errors import OpenQuestionError
from doa_sbl.pipeline.calibrate import calibrate_captures
from doa_sbl.sources.dc import TONE_NOTE
from doa_sbl.sources.framing import Framer
from doa_sbl.sources.steady_waves import fit_waves

NOISE = 0.1 * noise(8, 1024)
OFFSETS = noise(8, 1, seed=3)
SIGNAL = line(-40, 8) * noise(1024, seed=1)
WRITERS = {
    "a.cf32": lambda path, data: data.T.tofile(path),
    "a.sigmf-meta": lambda path, data: write_sigmf(path, data.T),
    "a.iqf": lambda path, data: path.write_bytes(kraken_frame(data)),
    "a.npy": np.save,
    "a.mat": lambda path, data: savemat(path, {"x": data}),
}


def saved(folder, data, name="a.npy"):
    WRITERS[name](folder / name, data.astype(np.complex64))
    return folder / name


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (line(20, 8), [20]),
        (line(20, 8) + 0.05 * OFFSETS, [20]),
        (line(20, 8) + 0.05 * OFFSETS + SIGNAL, [-40, 20]),
        (line(20, 8) + (0.7 + 0.7j) + SIGNAL, [-40, 20]),
        (line(10, 8) + 1j * line(16, 8), [10, 16]),
        (OFFSETS + SIGNAL, [-40]),
        (0.05 + SIGNAL, [-40]),
        (3 + 3j + 0.5 * OFFSETS + SIGNAL, [-40]),
    ],
    ids=["tone", "offsets too", "a signal too", "common too", "close tones", "offsets", "weak common", "strong common"],
)
def test_a_tone_at_the_carrier_stays_and_offsets_go(tmp_path, name, data, expected):
    assert azimuths(saved(tmp_path, data + NOISE, name), "ula:8") == pytest.approx(expected, abs=0.7)


@pytest.mark.parametrize(
    "options",
    [{"snapshots": 16}, {"sample_rate": 1e6, "channel_bandwidth": 5e5}, {"conjugate": True}, {"leave_out": (2,)}],
)
def test_however_the_capture_is_cut(tmp_path, options):
    data = line(20, 8) + 0.05 * OFFSETS + NOISE
    data[list(options.get("leave_out", ()))] = 9
    found = azimuths(saved(tmp_path, data, "a.cf32"), "ula:8", **options)
    assert np.median(found) == pytest.approx(-20 if "conjugate" in options else 20, abs=0.7)


def test_a_tone_that_comes_and_goes_in_a_stream():
    framer = Framer(ds.Settings(), ds.ula(8))
    for level in (0, 0, 1, 0):
        (block,) = framer.push(level * line(20, 8) + 0.05 * OFFSETS + NOISE)
        assert np.abs(block.data[0].mean(axis=1) - level * line(20, 8)[:, 0]).max() < 0.07 * level + 1e-9
        assert block.notes == (TONE_NOTE,) * level


def test_snapshots_of_a_still_scene_are_not_touched(tmp_path):
    for data in (line(20, 8) + 0.3 * line(-33, 8) + NOISE, SIGNAL + NOISE, np.tile(line(20, 8), 100)):
        np.testing.assert_array_equal(samples(saved(tmp_path, data), "ula:8", dc="auto"), data.astype(np.complex64))


@pytest.mark.parametrize(("name", "constant"), [("a.npy", 1), ("a.npy", OFFSETS), ("a.cf32", 1)])
def test_a_lone_constant_that_may_be_either_is_asked_about(tmp_path, name, constant):
    path = saved(tmp_path, constant + NOISE, name)
    with pytest.raises(OpenQuestionError, match="--dc keep for a tone"):
        read(path, "ula:8")
    np.testing.assert_allclose(samples(path, "ula:8", dc="keep"), constant + NOISE, atol=1e-6)
    assert not len(azimuths(path, "ula:8", dc="remove"))


@pytest.mark.parametrize("array", [ds.ula(3), ds.ula(4), ds.uca(5, 0.4), ds.ula(8), ds.ura(3, 3)], ids=len)
def test_offsets_seldom_pass_for_a_wave_and_waves_are_found(array):
    offsets = noise(1500, len(array))
    assert fit_waves(offsets, np.full(1500, 1e-6), array, None).n_waves.astype(bool).mean() < 0.004
    waves = array.steering(np.linspace(10, 60, 50)).T
    fit = fit_waves(waves + 0.01 * offsets[:50], np.full(50, 1e-6), array, None)
    assert np.abs(fit.waves - waves).max() < 0.05


@pytest.mark.parametrize("spread", [0.1, 3])
def test_calibrating_on_a_tone_at_the_carrier_keeps_the_arrays_errors(tmp_path, spread):
    gains = np.exp(1j * spread * OFFSETS.real)
    path = saved(tmp_path, gains * line(20, 8) + NOISE)
    response = calibrate_captures([path], ds.Settings(array="ula:8"), 20, 0, None).array.steering(0)
    np.testing.assert_allclose(response / response[0], gains[:, 0] / gains[0], atol=0.02)


@pytest.mark.parametrize(
    ("array", "decibels"), [(ds.ula(3), 30), (ds.ula(4), 20), (ds.uca(5, 0.4), 15), (ds.ula(8), 10)]
)
def test_the_margins_that_the_manual_states(array, decibels):
    means = array.steering(np.linspace(10, 60, 200)).T + 10 ** (-decibels / 20) * noise(200, len(array))
    assert fit_waves(means, np.full(200, 1e-8), array, None).n_waves.astype(bool).mean() > 0.97
