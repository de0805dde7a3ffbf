"""What real rooms, sources and recorders do, each in a scene that fails without the part that handles it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from wideband_scenes import (
    RATE,
    SOUND,
    clap,
    diffuse,
    errors,
    line,
    moving,
    plane_wave,
    ring,
    speech,
    spherical_wave,
    tone,
    toward,
)

import doa_sbl as ds
from arrays.calibration import Calibration

RING, SQUARE = ring(6, 0.046), ring(4, 0.041)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def locate(rng, samples, positions=RING, noise=0.01, *, rate=RATE, speed=SOUND, **options):
    array = ds.SensorArray(positions, unit="m", speed=speed)
    return ds.estimate_wideband(
        samples + noise * rng.standard_normal(samples.shape), array, sample_rate=rate, **options
    )


def assert_found(result, truth, within):
    assert len(result) == len(truth), result
    assert errors(result.azimuth, truth).max() < within, result


def test_noise_that_all_channels_share_is_overhead_and_has_no_azimuth(rng):
    result = locate(rng, np.tile(rng.standard_normal(RATE), (6, 1)), noise=1)
    assert len(result) == 1
    assert result.elevation[0] > 88
    assert result.azimuth_std[0] == 180


def test_a_count_that_is_told_goes_to_bearings_before_shared_noise(rng):
    samples = plane_wave(rng.standard_normal(RATE), RING, 50) + 2 * rng.standard_normal(RATE)
    assert_found(locate(rng, samples, n_sources=1), [50], 1)
    assert locate(rng, samples, n_sources=1, elevation=(0, 90)).elevation[0] > 88


@pytest.mark.parametrize("noise", [1e-1, 1e-2, 1e-4])
def test_a_tone_close_by(rng, noise):
    wave = np.sin(2 * np.pi * 1000 * np.arange(RATE) / RATE)
    assert_found(locate(rng, spherical_wave(wave, SQUARE, 0.11 * toward(45, 27)), SQUARE, noise), [45], 3)


@pytest.mark.parametrize("positions", [SQUARE, RING, line(4, 0.05)])
def test_a_tone_through_channels_whose_phases_differ(rng, positions):
    for frequency in (700, 1000, 1530, 2400):
        assert_found(locate(rng, tone(rng, positions, frequency, 20, 8), positions, 1e-3), [20], 15)


@pytest.mark.parametrize("positions", [SQUARE, ring(8, 0.1)])
def test_a_moving_source_is_one(rng, positions):
    result = locate(rng, moving(rng.standard_normal(RATE), positions, 20, 45, 15), positions, 0.1)
    assert_found(result, [32.5], 3)
    assert result.spread[0] == pytest.approx(25 / np.sqrt(12), rel=0.3)
    assert result.power[0] == pytest.approx(1, rel=0.2)


def test_the_noise_in_a_talkers_pauses_is_no_source(rng):
    frames = (plane_wave(speech(rng, RATE), SQUARE, 20) + 0.1 * diffuse(rng, SQUARE, RATE) for _ in range(60))
    assert sum(len(locate(rng, samples, SQUARE)) != 1 for samples in frames) <= 1


@pytest.mark.parametrize("seed", [4, 28, 36, 55])
def test_the_faint_end_of_a_talkers_path_is_no_source(seed):
    """In these scenes the path's end gets an atom of its own, which takes turns with the others only roughly."""
    rng = np.random.default_rng(seed)
    samples = moving(speech(rng, RATE), SQUARE, 20, 40) + 0.1 * diffuse(rng, SQUARE, RATE)
    assert_found(locate(rng, samples, SQUARE), [30], 8)


def test_a_faint_steady_neighbour_is_a_source(rng):
    loud, faint = (plane_wave(rng.standard_normal(RATE), RING, azimuth) for azimuth in (20, 38))
    assert_found(locate(rng, loud + 0.2 * faint, noise=0.05), [20, 38], 2)


def test_a_cluster_is_taken_apart_to_make_up_a_count(rng):
    result = locate(rng, moving(rng.standard_normal(RATE), SQUARE, 20, 45), SQUARE, 0.1, n_sources=2)
    assert len(result) == 2
    assert errors([32.5], result.azimuth).max() < 12


def test_a_source_that_a_housing_bends_with_frequency_is_one(rng):
    wave, positions = rng.standard_normal(RATE), ring(3, 0.035)
    low = np.fft.irfft(np.fft.rfft(wave) * (np.arange(RATE // 2 + 1) < 2500))
    samples = plane_wave(low, positions, 30) + plane_wave(wave - low, positions, 44)
    for row in samples:  # each channel's own ripple
        row += 0.05 * np.roll(row, rng.integers(20, 60))
    assert_found(locate(rng, samples, positions, 0.1, band=(300, 4000)), [37], 6)


def test_one_azimuth_at_two_heights_is_one_source_unless_the_sky_is_asked_for(rng):
    samples = sum(plane_wave(rng.standard_normal(RATE), RING, 30, height) for height in (10, 50))
    assert_found(locate(rng, samples, noise=0.3), [30], 1)
    assert len(locate(rng, samples, noise=0.3, elevation=(0, 90))) == 2


@pytest.mark.parametrize("milliseconds", [0.05, 2, 20])
@pytest.mark.parametrize("limit", [0.1, np.inf])
def test_a_clap_is_one_source_even_if_clipped(rng, milliseconds, limit):
    for azimuth in (25, -108):
        samples = np.clip(plane_wave(clap(rng, milliseconds), RING, azimuth), -limit, limit)
        assert_found(locate(rng, samples, noise=1e-4), [azimuth], 4)


def test_a_clap_does_not_hide_a_talker_or_another_clap(rng):
    first = plane_wave(clap(rng, 10), RING, 25)
    assert_found(locate(rng, first + 0.01 * plane_wave(speech(rng, RATE), RING, 140), noise=1e-3), [25, 140], 2)
    second = np.roll(plane_wave(clap(rng, 10), RING, -70), RATE // 2, axis=1)
    assert_found(locate(rng, first + 0.5 * second, noise=1e-3), [25, -70], 2)


def test_error_bars_allow_for_misplaced_microphones(rng):
    held = []
    for _ in range(40):
        samples = plane_wave(rng.standard_normal(4096), RING + 0.0015 * rng.standard_normal(RING.shape), 30)
        result = locate(rng, samples, noise=0.1, n_sources=1)
        held.append(abs(result.azimuth[0] - 30) / result.azimuth_std[0])
    assert np.mean(np.less(held, 1.96)) >= 0.85
    assert np.median(held) > 0.3


@pytest.mark.parametrize("band", [None, (0.5, 5)])
def test_a_thousand_samples_of_infrasound(rng, band):
    positions = np.array([[-65, -45, 0], [-30, 80, 0], [90, -20, 0], [10, -10, 0]])
    wave = signal.sosfilt(signal.butter(4, 5, fs=100, output="sos"), rng.standard_normal(2000))
    samples = plane_wave(wave / wave.std(), positions, 110, rate=100)[:, 500:1500]
    assert_found(locate(rng, samples, positions, 0.3, rate=100, band=band), [110], 3)


def test_the_band_ends_where_the_channels_stop_matching(rng):
    """Above 7.5 kHz each microphone has a response of its own."""
    rate, positions = 48_000, ring(4, 0.04)
    frequency = np.fft.rfftfreq(rate, 1 / rate)
    wave = np.fft.irfft(np.fft.rfft(rng.standard_normal(rate)) / (1 + (frequency / 3000) ** 2))
    spectrum = np.fft.rfft(plane_wave(wave / wave.std(), positions, 70, rate=rate))
    own = plane_wave(np.eye(1, rate)[0], positions, -20, rate=rate) * np.array([[0.3], [1], [0.5], [1.5]])
    spectrum[:, frequency > 7500] = (np.fft.rfft(own) * np.abs(spectrum[0]))[:, frequency > 7500] * np.exp(
        2j * np.pi * rng.random(np.sum(frequency > 7500))
    )
    result = locate(rng, np.fft.irfft(spectrum), positions, 0.01, rate=rate)
    assert_found(result, [70], 1)
    assert result.power[0] + result.noise_variance == pytest.approx(1, rel=0.1)
    assert len(locate(rng, np.fft.irfft(spectrum), positions, 0.01, rate=rate, band=(0, 24_000))) > 1


def test_the_band_takes_in_a_faint_beep_far_above_a_talker(rng):
    rate, positions = 48_000, ring(9, 0.06)  # on a hexagon the beep would have aliases
    talker = plane_wave(signal.resample_poly(speech(rng, RATE), 3, 1), positions, 70, rate=rate)
    beep = plane_wave(0.03 * np.sin(2 * np.pi * 19_000 * np.arange(rate) / rate), positions, -40, rate=rate)
    talker[0] += 0.02 * rng.standard_normal(rate)  # so that the channels' levels part above the talker
    assert_found(locate(rng, talker + beep, positions, rate=rate), [70, -40], 1)


def test_a_tone_is_still_sought_after_a_minor_echo(rng):
    wave = np.fft.irfft(np.fft.rfft(rng.standard_normal(RATE)) * (np.arange(RATE // 2 + 1) < 5000))
    paths = [(1, 0, 70), (0.2, 150, 160), (0.12, 290, -120), (0.06, 390, 10)]
    samples = sum(gain * plane_wave(np.roll(wave, delay), RING, azimuth) for gain, delay, azimuth in paths)
    assert_found(locate(rng, samples + 0.1 * tone(rng, RING, 5600, -40, 3), noise=0.03), [70, -40], 3)


def test_error_bars_of_three_microphones_widen_only_with_a_misfit(rng):
    positions = ring(3, 0.035)
    samples = plane_wave(rng.standard_normal(RATE), positions, 30)
    assert locate(rng, samples, positions, 0.1).azimuth_std[0] < 0.3
    for row in samples:
        row += 0.1 * np.roll(row, rng.integers(20, 60))
    assert locate(rng, samples, positions, 0.1).azimuth_std[0] > 2


@given(st.integers(0, 10**6), st.integers(600, 3000), st.sampled_from([None, 3]), st.sampled_from([1e-100, 1, 1e100]))
def test_odd_data_on_a_wide_array_give_finite_results(seed, length, count, scale):
    rng = np.random.default_rng(seed)
    time = np.arange(length)
    rows = [0 * time, time == seed % length, rng.standard_normal(length), (-1) ** time, np.sin(0.3 * time), time]
    samples = scale * np.array(rows, float)[rng.integers(0, 6, 4)]
    result = locate(rng, samples, ring(4, 0.2), 0, n_sources=count)
    assert np.isfinite([*result.directions.flat, *result.azimuth_std, *result.snr_db, *result.spread]).all()


def test_a_count_is_made_up_from_atoms_without_power(rng):
    for _ in range(5):
        samples = np.tile(rng.standard_normal(1024), (2, 1))
        assert len(locate(rng, samples, line(2, 0.1), 0, n_sources=3, band=(500, 4000))) == 3


def test_a_calibration_made_within_the_band_holds_across_it(rng):
    gains = np.array([1, -1, 1, 2, 1, -0.5])
    samples = (plane_wave(rng.standard_normal(RATE), RING, 20) + diffuse(rng, RING, RATE)) * gains[:, None]
    array = ds.SensorArray(RING, unit="m", speed=SOUND).calibrated(Calibration(gains, frequency=1000))
    assert_found(ds.estimate_wideband(samples, array, sample_rate=RATE), [20], 1)
    with pytest.raises(ds.InputError, match="within the band"):
        ds.estimate_wideband(samples, array, sample_rate=RATE, band=(3000, 6000))


def test_a_calibration_at_the_carrier_holds_for_a_band_beside_it(rng):
    positions, carrier, rate, gains = ring(5, 1.0), 50e6, 2.4e6, np.exp(2j * np.pi * rng.random(5))
    wave, *noise = rng.standard_normal((6, 8192)) + 1j * rng.standard_normal((6, 8192))
    samples = plane_wave(wave, positions, 40, rate=rate, speed=3e8, carrier=carrier) * gains[:, None]
    array = ds.SensorArray(positions, unit="m", frequency=carrier).calibrated(Calibration(gains, frequency=carrier))
    for band in (None, (6e5, 1.1e6)):
        assert_found(ds.estimate_wideband(samples + 0.1 * np.array(noise), array, sample_rate=rate, band=band), [40], 1)
