"""`estimate_wideband` on fields whose sources are known."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from wideband_scenes import RATE, SOUND, diffuse, errors, line, plane_wave, ring, speech, toward

import doa_sbl as ds
from arrays.calibration import Calibration
from doa_sbl.estimation.wideband import estimate_wideband_many

RING = ring(6, 0.05)
ARRAY = ds.SensorArray(RING, unit="m", speed=SOUND)
METHODS = pytest.mark.parametrize("method", ["sbl", "sure-z"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def locate(samples, positions=None, **options):
    array = ARRAY if positions is None else ds.SensorArray(positions, unit="m", speed=SOUND)
    return ds.estimate_wideband(samples, array, **{"sample_rate": RATE} | options)


def field(rng, azimuths, positions=RING, noise=0.1, length=RATE):
    waves = [plane_wave(rng.standard_normal(length), positions, *np.atleast_1d(each)) for each in azimuths]
    return sum(waves) + noise * rng.standard_normal((len(positions), length))


def assert_found(result, truth, within=0.5):
    assert len(result) == len(truth), result
    assert errors(result.azimuth, truth).max() < within, result


@METHODS
def test_directions_powers_and_noise(rng, method):
    result = locate(field(rng, [20.4], noise=0.3) + 0.5 * field(rng, [-100.7], noise=0), method=method)
    assert isinstance(result, ds.Estimate)
    assert result.converged
    np.testing.assert_allclose(result.azimuth, [20.4, -100.7], atol=0.3)
    np.testing.assert_allclose(result.power, [1, 0.25], rtol=0.1)
    assert result.noise_variance == pytest.approx(0.09, rel=0.1)
    np.testing.assert_allclose((np.abs(result.amplitudes) ** 2).sum(axis=(1, 2)), result.power, rtol=0.1)
    assert result.amplitudes.shape[1] == len(result.frequencies)
    assert result.grid[result.beam.argmax(), 0] == pytest.approx(20, abs=3)
    assert result.beam.max() == pytest.approx(1, rel=0.2)
    assert result.spectrum.sum() == pytest.approx(result.power.sum())


@given(st.floats(-180, 180), st.floats(10, 180), st.sampled_from([0, 0.03, 1]))
def test_any_pair_is_found(azimuth, gap, noise):
    truth = [azimuth, azimuth + gap]
    assert_found(locate(field(np.random.default_rng(1), truth, noise=noise), false_alarm=1e-4), truth, 1.5)


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_scale_and_offset_change_nothing(rng, scale):
    samples = field(rng, [10, 60])
    np.testing.assert_allclose(locate((samples + 50) * scale).azimuth, locate(samples).azimuth, atol=1e-3)


@pytest.mark.parametrize("kind", ["white", "diffuse"])
def test_noise_alone_keeps_the_false_alarm_rate(rng, kind):
    draw = {"white": lambda: rng.standard_normal((6, 4096)), "diffuse": lambda: diffuse(rng, RING, 4096)}[kind]
    frames = np.array([draw() for _ in range(100)])
    rare, common = (
        np.mean(estimate_wideband_many(frames, ARRAY, sample_rate=RATE, false_alarm=rate).counts > 0)
        for rate in (0.01, 0.5)
    )
    assert rare <= 0.03
    assert rare < common <= 0.5  # the rate is a bound, and for white noise a loose one


@pytest.mark.parametrize("level", [0, 3])
def test_silence_has_no_sources(level):
    result = locate(np.full((6, RATE), level, np.int16))
    assert len(result) == len(result.amplitudes) == 0
    assert not result.beam.any()
    assert str(result) == "No sources."


def test_standard_errors_match_the_scatter(rng):
    frames = np.array([field(rng, [30], noise=2, length=4096) for _ in range(60)])
    found = estimate_wideband_many(frames, ARRAY, sample_rate=RATE, n_sources=1)
    assert 0.65 < np.sqrt(np.mean(((found.azimuth - 30) / found.azimuth_std) ** 2)) < 1.25


def test_unequal_and_dead_channels(rng):
    samples = field(rng, [20, 90]) * np.array([1, 0, 3, 1, 1e-3, 0.5])[:, None]
    samples[3] = 1e-2 * rng.standard_normal(RATE)
    result = locate(samples)
    assert_found(result, [20, 90])
    assert list(result.dead_channels) == [1, 3]
    assert "Channel 3" in str(result)


def test_a_calibrated_array_with_a_channel_left_out(rng):
    gains = np.array([1, -1, 1, 2, 1, -0.5])
    samples = (field(rng, [20]) + diffuse(rng, RING, RATE)) * gains[:, None]
    samples[2] = np.nan
    result = ds.estimate_wideband(samples, ARRAY.calibrated(Calibration(gains + 0j)).without([2]), sample_rate=RATE)
    assert_found(result, [20])
    assert result.power[0] == pytest.approx(1, rel=0.1)


def test_a_diffuse_field_behind_a_coupling_is_no_source(rng):
    mixing = np.eye(6) + 0.3 * np.roll(np.eye(6), 1, axis=1)
    samples = mixing @ (field(rng, [20]) + 2 * diffuse(rng, RING, RATE))
    assert_found(ds.estimate_wideband(samples, ARRAY.calibrated(Calibration(mixing)), sample_rate=RATE), [20], 1)


@METHODS
@pytest.mark.parametrize(
    ("positions", "truth"), [(ring(4, 0.04), [-150, -95, -20, 30, 85, 140]), (line(2, 0.1), [-40, 5, 45])]
)
def test_more_talkers_than_microphones(rng, positions, truth, method):
    talkers = sum(plane_wave(speech(rng, 3 * RATE), positions, azimuth) for azimuth in truth)
    result = locate(talkers + 0.03 * rng.standard_normal(talkers.shape), positions, method=method)
    assert_found(result, truth, 3)
    assert result.power.sum() < 1.2 * talkers.var()


def test_a_short_word_beside_a_loud_talker(rng):
    word = 0.2 * rng.standard_normal(RATE) * (np.arange(RATE) >= 14_000)
    loud = rng.standard_normal(RATE) * (np.arange(RATE) < 9_000)
    assert_found(locate(plane_wave(loud, RING, 0) + plane_wave(word, RING, 25) + field(rng, [], noise=0.02)), [0, 25])


def test_an_echo_is_no_source_but_a_quieter_talker_is(rng):
    loud = rng.standard_normal(RATE)
    samples = plane_wave(loud, RING, 20) + 0.7 * plane_wave(np.roll(loud, 200), RING, -60) + 0.3 * field(rng, [150])
    assert_found(locate(samples), [20, 150])


@pytest.mark.parametrize("truth", [[40], [40, -75]])
def test_speech_in_a_reverberant_room(rng, truth):
    """Each talker has 8 early reflections and a diffuse tail, together stronger than the direct sound."""
    samples, time = 0, np.arange(RATE // 2) / RATE
    for azimuth in truth:
        click = np.eye(1, len(time), 50)[0]
        response = plane_wave(click, RING, azimuth)
        for _ in range(8):
            direction = rng.uniform(-180, 180), rng.uniform(-30, 30)
            response += rng.uniform(0.15, 0.45) * plane_wave(np.roll(click, rng.integers(60, 600)), RING, *direction)
        tail = diffuse(rng, RING, len(time)) * np.exp(-14 * time) * (time > 0.02)
        response += tail / np.linalg.norm(tail[0])
        samples += signal.fftconvolve(response, speech(rng, 2 * RATE)[None], axes=1)[:, : 2 * RATE]
    assert_found(locate(samples), truth, 4)


def test_misplaced_microphones_add_no_source(rng):
    assert_found(locate(field(rng, [20, 120], RING + 0.002 * rng.standard_normal(RING.shape), 0.01)), [20, 120], 4)


@pytest.mark.parametrize("frequency", [1000, 1031, 1062.5])
def test_a_tone_between_bins(rng, frequency):
    tone = np.cos(2 * np.pi * frequency * np.arange(2 * RATE) / RATE)
    positions = line(4, 0.05)
    result = locate(plane_wave(tone, positions, 50) + field(rng, [], positions, 0.01, 2 * RATE), positions)
    assert_found(result, [50], 0.2)
    assert result.power[0] == pytest.approx(0.5, rel=0.05)


def test_a_low_tone_is_not_taken_for_diffuse_noise(rng):
    positions = line(4, 0.05)
    tone = plane_wave(np.cos(2 * np.pi * 500 * np.arange(RATE) / RATE), positions, 50)
    for _ in range(10):
        assert_found(locate(tone + field(rng, [], positions, 0.3), positions), [50], 2)


def test_two_angles(rng):
    cloud, truth = rng.uniform(-0.06, 0.06, (8, 3)), [(170, -35), (-30, 70)]
    for result, expected in (
        (locate(field(rng, truth, cloud), cloud), truth),
        (locate(field(rng, [(20, 40)]), elevation=(0, 90)), [(20, 40)]),
    ):
        assert len(result) == len(expected)
        assert (result.elevation_std > 0).all()
        for direction in expected:
            assert max(toward(*each) @ toward(*direction) for each in result.directions) > np.cos(np.radians(0.5))


@pytest.mark.parametrize("positions", [ring(4, 0.04), RING, ring(8, 0.1)])
@pytest.mark.parametrize("elevation", [30, 60, 80])
def test_a_source_above_a_flat_array_is_one_source(rng, positions, elevation):
    result = locate(field(rng, [(20, elevation), (110, 10)], positions), positions)
    assert_found(result, [20, 110], 1)
    np.testing.assert_allclose(result.elevation[result.azimuth.argsort()], [elevation, 10], atol=1)
    assert not result.notes
    np.testing.assert_allclose(result.power, 1, rtol=0.15)
    np.testing.assert_allclose((np.abs(result.amplitudes) ** 2).sum(axis=(1, 2)), result.power, rtol=0.15)


def test_a_result_can_go_to_another_process(rng):
    result = locate(field(rng, [20]))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(result)).beam, result.beam)


def test_count_window_and_grid(rng):
    samples = field(rng, [20.3, 100])
    for count in (0, 1, 2, 4):
        assert len(locate(samples, n_sources=count)) == count
    assert_found(locate(samples, azimuth=(0, 45)), [20.3])
    assert sorted(locate(samples, grid=np.arange(0, 180, 5), refine=False).azimuth) == [20, 100]


def test_wide_spacing_has_no_twins_but_a_line_has_its_mirror_image(rng):
    positions = line(4, 0.2)
    samples = field(rng, [30], positions)
    assert len(locate(samples, positions).twins[0]) == len(locate(samples, positions).notes) == 0
    assert "front and back" in str(locate(samples, positions, azimuth=(-180, 180)))
    np.testing.assert_allclose(locate(samples, positions, azimuth=(-180, 180)).twins[0], [[150, 0]], atol=0.5)


def test_iq_emitters_in_channels_of_their_own(rng):
    positions, rate, carrier, length = ring(5, 0.3), 2.4e6, 433e6, 1 << 15
    array = ds.SensorArray(positions, unit="m", frequency=carrier)
    samples = 0.1 * (rng.standard_normal((5, length)) + 1j * rng.standard_normal((5, length)))
    for offset, width, azimuth in ((5e5, 1e4, 40), (-3e5, 1e5, -120)):
        is_on = np.abs(np.fft.fftfreq(length, 1 / rate) - offset) < width
        waveform = np.fft.ifft(is_on * np.exp(2j * np.pi * rng.random(length)))
        samples += plane_wave(waveform / waveform.std(), positions, azimuth, rate=rate, speed=3e8, carrier=carrier)
    result = ds.estimate_wideband(samples, array, sample_rate=rate)
    assert_found(result, [40, -120])
    np.testing.assert_allclose(result.power, 1, rtol=0.15)
    for band in ((-6e5, 0), (432.4e6, 433e6)):
        assert_found(ds.estimate_wideband(samples, array, sample_rate=rate, band=band), [-120])


def test_many_frames_equal_each_alone(rng):
    frames = np.array([field(rng, truth, length=4096) for truth in ([5], [], [50, 90], [7])])
    frames[3, 2, 100] = np.nan
    many = estimate_wideband_many(frames, ARRAY, sample_rate=RATE, workers=2)
    assert list(many.failed) == [False, False, False, True]
    for index in range(3):
        np.testing.assert_allclose(many[index].directions, locate(frames[index]).directions, atol=1e-9)
    assert len(many[2].amplitudes) == 2


@given(st.integers(0, 10**6), st.integers(128, 2000), st.sampled_from([None, 3]))
def test_odd_data_give_finite_results(seed, length, count):
    rng = np.random.default_rng(seed)
    rows = [
        np.zeros(length),
        np.eye(1, length, seed % length)[0],
        rng.standard_normal(length),
        (-1) ** np.arange(length),
    ]
    result = locate(np.array(rows)[rng.integers(0, 4, 6)], n_sources=count)
    assert np.isfinite([*result.azimuth, *result.azimuth_std, *result.snr_db, *result.beam]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"samples": np.ones((RATE, 6))}, "Transpose"),
        ({"samples": np.ones((6, 20))}, "too short"),
        ({"samples": np.full((6, RATE), np.inf)}, "NaN or infinity"),
        ({"samples": np.broadcast_to(0.0, (6, 10**9))}, "Cut the recording"),
        ({"samples": np.ones((6, RATE), complex)}, "carrier"),
        ({"array": RING}, "SensorArray"),
        ({"array": ds.uca(6, 0.5)}, "unit"),
        ({"array": ds.SensorArray(RING, unit="m")}, "give the speed"),
        ({"sample_rate": None}, "sample rate"),
        ({"band": (500, 9000)}, "0 to 8000 Hz"),
        ({"band": (700, 500)}, "low to high"),
        ({"band": 500}, "pair"),
        ({"method": "music"}, "sbl and sure-z"),
        ({"noise_variance": 1.0}, "own noise"),
        ({"n_sources": 13}, "at most 12"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ds.InputError, match=message):
        ds.estimate_wideband(**{"samples": np.ones((6, RATE)), "array": ARRAY, "sample_rate": RATE} | change)


@pytest.mark.parametrize("band", [None, (300, 4000)])
@pytest.mark.parametrize("is_shared", [True, False])
@pytest.mark.parametrize("level_db", [60, 80])
def test_loud_rumble_adds_no_source_and_no_power(rng, level_db, is_shared, band):
    samples, phases = field(rng, [10, 60]), 0 if is_shared else rng.uniform(0, 6, (len(RING), 1))
    rumble = 10 ** (level_db / 20) * np.sin(2 * np.pi * 5 * np.arange(RATE) / RATE + phases)
    result = locate(samples + rumble, band=band)
    assert_found(result, [10, 60])
    assert result.power == pytest.approx(locate(samples, band=band).power, rel=0.1)


def test_a_hum_below_the_band_is_not_spread_into_it(rng):
    hum = 1000 * np.sin(2 * np.pi * 30 * np.arange(RATE) / RATE)
    assert_found(locate(field(rng, [10, 60]) + hum, band=(300, 4000)), [10, 60])
