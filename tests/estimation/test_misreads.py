"""Data that NumPy would let pass for something else: masked, real, paired, or covariances."""

import numpy as np
import plain
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import hilbert

import doa_sbl as ds
from doa_sbl.cli.main import main
from doa_sbl.model.frames import Block

LINE = ds.ula(8)
ESTIMATOR = ds.Estimator(LINE)


def scene(snapshots=40, count=1, seed=0):
    return plain.frames(LINE, 20, snapshots=snapshots, count=count, seed=seed)


def tone(azimuth, array=LINE):
    wave = plain.steering(array.positions, azimuth) * np.exp(2j * np.pi * 0.11 * np.arange(500))
    return wave.real + 0.05 * np.random.default_rng(0).normal(size=wave.shape)


@given(seed=st.integers(0, 1000), junk=st.sampled_from([1e3, np.nan]), form=st.sampled_from([np.ma.asarray, list]))
def test_what_lies_under_a_mask_is_never_used(seed, junk, form):
    rng, data = np.random.default_rng(seed), scene(seed=seed)[0]
    mask = rng.random(data.shape) < 0.03
    is_whole = ~np.delete(mask, 3, axis=0).any(axis=0)
    mask[3] = True
    result = ESTIMATOR.estimate(form(np.ma.masked_array(np.where(mask, junk, data), mask)))
    expected = ds.estimate(data[:, is_whole], LINE.without([3]))
    np.testing.assert_allclose(result.to_dataframe(), expected.to_dataframe())


@pytest.mark.parametrize("method", ["sbl", "bartlett"])
def test_a_masked_element_of_one_snapshot_is_left_out(method):
    data = np.ma.masked_array(scene(1)[0, :, 0])
    data[0], data[0] = 1e3, np.ma.masked
    assert ds.estimate(data, LINE, method=method, n_sources=1).azimuth == pytest.approx([20], abs=1)


def test_many_masked_frames_are_as_one_by_one_and_an_empty_one_fails_alone():
    frames = np.ma.masked_array(scene(count=5))
    frames[0, :, 10:20] += 1e3
    frames[4, 0, 0] = np.nan
    frames[0, :, 10:20] = frames[1, 2] = frames[2] = np.ma.masked
    many = ESTIMATOR.estimate_many(frames, workers=2)
    assert (list(many.frame), list(many.failed)) == ([0, 1, 3], [0, 0, 1, 0, 1])
    assert list(many.azimuth) == [ESTIMATOR.estimate(frames[k]).azimuth[0] for k in (0, 1, 3)]
    assert many.azimuth == pytest.approx(20, abs=0.3)
    assert many[0].amplitudes.shape == (1, 30)
    with pytest.raises(ds.InputError, match="mask leaves"):
        ESTIMATOR.estimate(frames[2])
    with pytest.raises(ds.InputError, match="mask leaves"):
        many[2]


@pytest.mark.parametrize(
    "call",
    [
        lambda data: ESTIMATOR.estimate_covariance(data[:, :8], 10),
        lambda data: ds.estimate_wideband(data.real, ds.ula(8, 0.05, unit="m", speed=343), sample_rate=8e3),
        lambda data: ds.calibrate(data, LINE),
        lambda data: ds.solve(np.eye(8), data),
    ],
)
def test_calls_that_need_every_value_refuse_a_mask(call):
    data = np.ma.masked_array(scene()[0])
    data[1, 1] = np.ma.masked
    with pytest.raises(ds.InputError, match="masked"):
        call(data)


@pytest.mark.parametrize("array", [LINE, ds.uca(7, 0.5)])
@pytest.mark.parametrize("options", [{}, {"n_sources": 1}, {"method": "bartlett", "n_sources": 2}])
def test_real_samples_are_refused_in_every_form(array, options):
    samples, estimator = tone(25, array), ds.Estimator(array, **options)
    for call in (
        lambda: estimator.estimate(samples),
        lambda: estimator.estimate(samples + 0j),
        lambda: estimator.estimate((1000 * samples).astype(np.int16)),
        lambda: estimator.estimate_many(samples.T),
        lambda: estimator.estimate_many(samples.T + 0j),
        lambda: estimator.estimate_many(samples[None] + 0j),
        lambda: estimator.estimate_covariance(np.cov(samples), 500),
        lambda: estimator.estimate_many(np.cov(samples)[None], n_snapshots=500),
    ):
        with pytest.raises(ds.InputError, match=r"real.*hilbert"):
            call()


def test_a_real_tone_near_broadside_is_refused_too_and_the_remedy_works():
    with pytest.raises(ds.InputError, match="real"):
        ESTIMATOR.estimate(tone(1))
    assert ESTIMATOR.estimate(hilbert(tone(25))[:, ::2]).azimuth == pytest.approx([25], abs=0.1)


def test_a_block_of_two_real_snapshots_is_not_i_and_q():
    with pytest.raises(ds.InputError, match="samples are real"):
        ds.process(Block(tone(25)[None, :, :2], LINE), ds.Settings())


def test_the_command_line_gives_no_mirrored_rows(tmp_path):
    np.save(path := tmp_path / "a.npy", tone(25)[:, :200])
    run = CliRunner().invoke(main, ["estimate", str(path), "--array", "ula:8"])
    assert (run.exit_code, run.stdout.splitlines()[1:]) == (1, [])
    assert "samples are real" in run.stderr


@pytest.mark.parametrize(
    ("data", "azimuths"),
    [
        (np.ones(8), [0]),
        (np.ones((8, 8)), [0]),
        (tone(0), [0]),
        ([1, -1] * 4, [90]),
        (np.zeros((8, 5)), []),
        (plain.steering(LINE.positions, [-20, 20]).sum(axis=1).real + 0j, [20, 20]),
        (np.tile(plain.steering(LINE.positions, [-20, 20]).sum(axis=1).real + 0j, (3, 1)).T, [20, 20]),
    ],
)
def test_real_values_that_leave_no_doubt_are_estimated(data, azimuths):
    assert np.abs(ESTIMATOR.estimate(data).azimuth) == pytest.approx(azimuths, abs=0.1)
    assert np.abs(ESTIMATOR.estimate_many([data]).azimuth) == pytest.approx(azimuths, abs=0.1)


def test_a_spare_source_of_a_given_count_does_not_refuse_real_ones():
    assert ds.estimate(np.ones(8), LINE, n_sources=2).azimuth[0] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("shape", [(3, 8), (3, 8, 1), (3, 8, 2), (3, 8, 20)])
def test_real_pairs_are_i_and_q(shape):
    frames = scene(np.prod(shape[2:], dtype=int), 3).reshape(shape)
    pairs = np.stack([frames.real, frames.imag], axis=-1)
    assert ESTIMATOR.estimate(pairs[0]).to_dataframe().equals(ESTIMATOR.estimate(frames[0]).to_dataframe())
    assert ESTIMATOR.estimate_many(pairs).to_dataframe().equals(ESTIMATOR.estimate_many(frames).to_dataframe())


@pytest.mark.parametrize("kind", [np.complex128, np.complex64])
def test_covariances_are_not_taken_for_frames_of_snapshots(kind):
    frames = scene(count=3).astype(kind)
    frames[:, 0] = 0
    covariances = frames @ frames.conj().swapaxes(1, 2) / 40
    for data in (covariances, covariances[0], np.cov(tone(0))[None]):
        with pytest.raises(ds.InputError, match=r"covariance.*n_snapshots"):
            ESTIMATOR.estimate_many(data)
    assert ESTIMATOR.estimate_many(covariances, n_snapshots=40).azimuth == pytest.approx([20] * 3, abs=0.3)
    assert len(ESTIMATOR.estimate_many(scene(8, 3))) == 3


def test_elements_at_one_position_are_named_unless_the_array_is_mimo():
    virtual = ds.mimo([0, 1], [0, 0.5, 1, 1.5])
    data = plain.frames(virtual, 20)[0]
    known, bare = ds.estimate(data, virtual), ds.estimate(data, ds.SensorArray(virtual.positions))
    assert known.notes == []
    assert bare.azimuth == pytest.approx(known.azimuth)
    assert "Elements 2 and 4, 3 and 5 (counted from 0) are at the same position" in bare.notes[0]
    assert ds.estimate(data, ds.SensorArray(virtual.positions).without([4, 5])).notes == []


def test_microphones_at_one_position_must_hear_the_sound_at_one_time():
    rng, rate = np.random.default_rng(0), 16_000
    places = np.array([0, 0.05, 0.1, 0.1, 0.2])
    advance = np.outer(places * np.sin(np.radians(40)) / 343, np.fft.rfftfreq(8000, 1 / rate))
    samples = np.fft.irfft(np.fft.rfft(rng.normal(size=8000)) * np.exp(2j * np.pi * advance))
    samples += 0.1 * rng.normal(size=samples.shape)
    array = ds.SensorArray(places[:4], unit="m", speed=343)
    assert ds.estimate_wideband(samples[:4], array, sample_rate=rate).azimuth == pytest.approx([40], abs=1)
    with pytest.raises(ds.InputError, match=r"Elements 2 and 3 .* same position"):
        ds.estimate_wideband(samples[[0, 1, 2, 4]], array, sample_rate=rate)
