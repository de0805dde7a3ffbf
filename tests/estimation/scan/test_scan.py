import numpy as np
import pytest
from band_scenes import (
    CARRIER,
    LENGTH,
    RATE,
    RING,
    arriving,
    band_noise,
    dc_spike,
    heard,
    normal,
    tone,
    with_images,
    with_roll_off,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import doa_sbl as ds
from doa_sbl.estimation.scan.cells import Cells
from doa_sbl.estimation.scan.occupancy import Occupancy


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def scan(samples, array=RING, **options):
    return ds.scan(samples, array, sample_rate=RATE, **options)


def check(found, emitters, degrees=3):
    """One row for each emitter, and no other."""
    assert len(found) == len(emitters), found
    for offset, width, _, azimuth in emitters:
        slack = 0.15 * width + 2e3
        is_there = (np.abs(found.frequency - CARRIER - offset) < slack) & (np.abs(found.bandwidth - width) < 2 * slack)
        assert (is_there & (np.abs((found.azimuth - azimuth + 180) % 360 - 180) < degrees)).sum() == 1, found


SCENES = {
    "a weak tone": [(400_123, 0, -18, 70)],
    "two on one bearing": [(1e5, 12.5e3, 20, 40), (1.3e5, 12.5e3, 20, 40)],
    "three on one channel": [(-2e5, 25e3, 20, 40), (-2e5, 25e3, 20, -60), (-2e5, 25e3, 20, 170)],
    "weak touching loud": [(1e5, 25e3, 50, 40), (1.25e5, 25e3, 10, -60)],
    "weak beside a loud tone": [(123_457, 0, 40, 40), (1.5e5, 12e3, 10, -60)],
    "more touching neighbours than elements": [(1e5 + 5e4 * k, 5e4, 20, 100 * k % 360 - 170) for k in range(8)],
    "overlapping in part": [(1e5, 1e5, 20, 40), (1.5e5, 1e5, 20, -60)],
    "narrow within wide": [(1e5, 8e5, 15, 40), (2e5, 25e3, 25, -60)],
    "the whole band": [(0, 2.4e6, 10, 40)],
    "wide and below the noise": [(1e5, 1e6, -6, 40)],
    "a tone at the carrier": [(0, 0, 0, 40)],
}


@pytest.mark.parametrize("name", SCENES)
def test_each_emitter_gets_one_row(name, rng):
    check(scan(heard(rng, *SCENES[name])), SCENES[name])


def test_power_and_snr_are_the_emitters_own(rng):
    found = scan(heard(rng, (-5e5, 2e5, 10, 0), (3e5, 5e4, 30, 90)))
    assert found.snr_db == pytest.approx([10, 30], abs=0.5)
    assert found.power == pytest.approx([10 * 2e5 / RATE, 1000 * 5e4 / RATE], rel=0.1)
    assert found.noise_variance == pytest.approx(1, rel=0.05)
    assert repr(found).startswith("frequency (Hz)")


@pytest.mark.parametrize("rate", [0.05, 0.4])
def test_noise_shows_a_channel_no_more_often_than_stated(rate, rng):
    frames = (normal(rng, 5, 8192).astype(np.complex64) for _ in range(150))
    assert np.mean([bool(Occupancy(Cells(frame)).channels(rate)) for frame in frames]) <= rate


def test_a_burst_too_short_for_the_frames_mean_is_found(rng):
    gate = np.abs(np.arange(4 * LENGTH) - 70_000) < 240
    samples = normal(rng, 5, len(gate)) + arriving(band_noise(rng, 3e5, 2e5, 5, len(gate)) * gate, 40)
    found = scan(samples)
    assert found.azimuth == pytest.approx([40], abs=6)
    assert found.frequency - CARRIER == pytest.approx([3e5], abs=6e4)
    assert found.azimuth_std[0] < 2  # the noise of the whole frame would double it


@pytest.mark.parametrize("snr_db", [3, 10, 16])
def test_sidelobes_belong_to_their_emitter(snr_db, rng):
    keyed = np.repeat(rng.choice([-1, 1], 2500), 48) * tone(2e5, snr_db, 120_000)
    found = scan(heard(rng, length=120_000) + arriving(keyed, 40))
    assert found.frequency - CARRIER == pytest.approx([2e5], abs=1e4)


def test_a_floor_that_falls_off_hides_nothing_and_shows_nothing(rng):
    emitters = [(1.1e6, 25e3, 5, 40), (-3e5, 0, -15, 10)]
    check(scan(with_roll_off(heard(rng, *emitters))), emitters)


def test_noise_that_the_channels_share_is_no_emitter(rng):
    noise = heard(rng)
    assert not len(scan(noise + 0.15 * (np.roll(noise, 1, axis=0) + np.roll(noise, -1, axis=0))))


@pytest.mark.parametrize("channels", [5, 1], ids=["unrelated", "alike"])
@pytest.mark.parametrize("emitters", [[], [(0, 25e3, 15, 40)]], ids=["alone", "under a signal"])
def test_the_dc_spike_is_no_emitter(channels, emitters, rng):
    check(scan(heard(rng, *emitters) + dc_spike(rng)[:channels]), emitters)


def test_keep_dc_settles_what_lies_at_the_carrier(rng):
    samples, line = normal(rng, 4, 8192) + 1, ds.ula(4)
    assert not len(scan(samples, line))
    assert scan(samples, line, keep_dc=True).azimuth == pytest.approx([0], abs=1)
    assert not len(scan(heard(rng, (0, 0, 0, 40)), keep_dc=False))


def test_images_are_no_emitters_but_a_signal_under_one_is(rng):
    emitters = [(3e5, 25e3, 45, 40), (-3e5, 25e3, 10, -100), (8e5, 2e5, 25, 0), (-7.5e5, 0, 20, 120)]
    check(scan(with_images(rng, heard(rng, *emitters))), emitters)


def test_a_short_frame_on_a_large_array_has_its_noise_beside_the_carrier():
    rng, line = np.random.default_rng(0), ds.ula(64)
    samples = normal(rng, 64, 256) + np.outer(line.steering(20), band_noise(rng, 1e5, 5e4, 20, 256))
    assert scan(samples, line).snr_db == pytest.approx([20], abs=6)


@pytest.mark.parametrize("seed", [8, 21])
def test_an_image_under_a_louder_signal_is_no_emitter(seed):
    rng, emitters = np.random.default_rng(seed), [(-727.5e3, 12.5e3, 24, 173), (720e3, 1e5, 20, -73)]
    check(scan(with_images(rng, heard(rng, *emitters), 20)), emitters)


def test_a_signal_across_the_carrier_is_not_doubled_by_its_image():
    for rng in map(np.random.default_rng, range(5)):
        samples = heard(rng, emitter := (1e4, 1e5, 40, 40), length=2 * LENGTH)
        check(scan(with_images(rng, samples)), [emitter])


@pytest.mark.parametrize("length", [LENGTH, 2 * LENGTH])
def test_am_at_the_carrier_is_not_its_own_image(length, rng):
    envelope = 1 + 0.8 * tone(2e3, 0, length).real
    found = scan(heard(rng, length=length) + arriving(envelope, 40))
    assert found.power == pytest.approx([np.mean(envelope**2)], rel=0.05)


def test_each_emitter_is_located_at_its_own_wavelength(rng):
    line, frequency = ds.ula(8, 5, unit="m", frequency=28e6), 29e6
    wave = np.exp(2j * np.pi * frequency / 299_792_458 * 5 * np.arange(8) * np.sin(np.radians(50)))
    found = scan(normal(rng, 8, LENGTH) + np.outer(wave, tone(1e6, 0)), line)
    assert found.azimuth == pytest.approx([50], abs=0.1)


def test_listed_channels_are_the_only_ones_reported(rng):
    samples = heard(rng, (1e5, 1e4, 20, 40), (-4e5, 1e4, 20, -60), (7e5, 1e4, 20, 100))
    found = scan(samples, channels=[(433.1e6, 25e3), (-4e5, 12.5e3), (433.3e6, 25e3)])
    assert found.frequency.tolist() == [432.6e6, 433.1e6]
    assert found.bandwidth.tolist() == [12.5e3, 25e3]
    assert found.azimuth == pytest.approx([-60, 40], abs=1)


def test_a_channel_that_is_left_out_may_hold_anything(rng):
    samples = heard(rng, (1e5, 25e3, 20, 40))
    samples[2] = np.nan
    check(scan(samples, RING.without([2])), [(1e5, 25e3, 20, 40)])


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(256, 9000), st.floats(-1.15e6, 1.15e6), st.floats(-180, 180), st.integers(-30, 30))
def test_a_tone_is_found_at_any_length_frequency_and_scale(length, offset, azimuth, exponent):
    samples = heard(np.random.default_rng(length), (offset, 0, 15, azimuth), length=length)
    found = scan(samples * 10.0**exponent, false_alarm=1e-4)
    assert found.frequency - CARRIER == pytest.approx([offset], abs=2 * RATE / length)
    assert abs((found.azimuth[0] - azimuth + 180) % 360 - 180) < 2
    assert found.power == pytest.approx([10**1.5 * 100.0**exponent], rel=0.2)


def test_silence_has_no_emitters_and_a_tone_without_noise_has_one():
    assert not len(scan(np.zeros((5, 4096), complex)))
    assert not len(scan(np.ones((5, 4096), complex)))
    check(scan(arriving(tone(3e5, 0), 40)), [(3e5, 0, 0, 40)])


@pytest.mark.parametrize(
    ("samples", "options", "words"),
    [
        (np.ones((5, 4096)), {}, "real"),
        (np.ones((4096, 5), complex), {}, "Transpose"),
        (np.ones((5, 100), complex), {}, "256 samples"),
        (np.full((5, 4096), np.nan, complex), {}, "NaN"),
        (np.ones((5, 4096), complex), {"channels": [(868e6, 25e3)]}, "outside the capture"),
        (np.ones((5, 4096), complex), {"channels": [433e6]}, "centre, width"),
        (np.ones((5, 4096), complex), {"noise_variance": 1.0}, "own noise"),
    ],
)
def test_bad_input_is_named(samples, options, words):
    with pytest.raises(ds.InputError, match=words):
        scan(samples, **options)
