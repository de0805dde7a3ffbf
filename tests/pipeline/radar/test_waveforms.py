"""Transmitters that send at once, and the cut at a greatest range."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from radar_mixer import antennas, line_of_eight, make_chirp, mix, mix_at_once, small_chirp

from arrays.layouts import mimo
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.radar import estimate_radar
from doa_sbl.pipeline.radar.decoding import decode, encode
from doa_sbl.pipeline.radar.range_doppler import RangeDoppler
from doa_sbl.pipeline.radar.reflector import reflector_snapshots
from doa_sbl.sources.radar import simulate_radar

BPM = small_chirp(phase_steps=(0, 180))
DDM = small_chirp(transmitters=(0, 2, 3, 1), phase_steps=(0, 60, 120, 180), phase_bits=6)
# A phase shifter has 64 steps, so it misses the multiples of 60 degrees.
SHIFTED = np.rint(np.outer(range(6), (0, 60, 120, 180)) / 5.625) * 5.625
TX = antennas([(0, 1.6), (2, 0), (4, 1.6), (8, 1.6)], DDM.wavelength / 2)
RX = antennas([(0, 0), (1, 0), (2, 0), (3, 0)], DDM.wavelength / 2)
FOUR = mimo(TX, RX, unit="m")


def rows(picture):
    names = ("range_m", "velocity_mps", "azimuth_deg", "elevation_deg")
    return np.stack([picture.points[name] for name in names], axis=1)[picture.points["azimuth_deg"].argsort()]


def assert_points(picture, targets, degrees=1.0):
    wanted = np.array(sorted((target[:4] for target in targets), key=lambda target: target[2]))
    assert len(picture) == len(wanted), picture
    assert (np.abs(rows(picture) - wanted) < [0.05, 0.15, degrees, 2 * degrees]).all(), picture


def bpm_frame(targets, noise=0.3):
    return mix_at_once(BPM, *line_of_eight(BPM), targets, [[0, 0], [0, 180]], noise)


def test_bpm_gives_slow_fast_and_close_targets():
    targets = [(2, 1.5, 20, 0, 1), (3, -7.0, -37, 0, 1), (4.5, 0, -4, 0, 1), (4.5, 0, 6, 0, 1j)]
    assert_points(estimate_radar(bpm_frame(targets), "awr1642boost", BPM), targets)


def test_bpm_gains_3_db_over_taking_turns():
    targets, plain = [(3, 1.2, 20, 0, 1)], small_chirp()
    coded = estimate_radar(bpm_frame(targets), "awr1642boost", BPM)
    in_turn = estimate_radar(mix(plain, *line_of_eight(plain), targets, 0.3), "awr1642boost", plain)
    assert coded.points["power_db"] - in_turn.points["power_db"] == pytest.approx([3], abs=0.2)


@pytest.mark.parametrize("unwrap", [True, False])
@pytest.mark.parametrize("velocity", [-9.3, -6.1, -3.0, 0.0, 1.7, 4.4, 7.9, 9.4])
def test_ddm_finds_every_velocity_within_the_limit_of_single_chirps(velocity, unwrap):
    targets = [(3.1, velocity, 25, 8, 1)]
    picture = estimate_radar(mix_at_once(DDM, TX, RX, targets, SHIFTED, 0.5), FOUR, DDM, unwrap_velocity=unwrap)
    assert DDM.max_velocity == pytest.approx(9.64, abs=0.01)
    assert_points(picture, targets)


def test_ddm_parts_a_pair_and_makes_no_ghosts_of_a_strong_target():
    targets = [(2, 5.0, -30, 0, 100), (4, -2.5, 10, 5, 2), (4, -2.5, 22, -5, 2j), (5.2, 0.4, 40, 0, 1)]
    assert_points(estimate_radar(mix_at_once(DDM, TX, RX, targets, SHIFTED, 0.5), FOUR, DDM), targets, 1.5)


def test_the_empty_bands_keep_faint_fast_targets_from_passing_for_slow_ones():
    wrong = found = 0
    for seed in range(12):
        velocities = np.random.default_rng(seed).uniform(-9, 9, 4)
        cube = simulate_radar(FOUR, DDM, [1.5, 2.7, 3.9, 5.1], velocities, [-35, -10, 15, 30], snr_db=8, seed=seed)
        points = estimate_radar(cube, FOUR, DDM).points
        nearest = np.rint((points["range_m"] - 1.5) / 1.2).astype(int).clip(0, 3)
        found, wrong = found + len(nearest), wrong + np.sum(np.abs(points["velocity_mps"] - velocities[nearest]) > 0.5)
    assert found >= 44
    assert wrong <= 1


@pytest.mark.parametrize("elevation", [-35, -22, 17, 22, 30])
def test_of_the_elevations_that_look_alike_the_flattest_is_taken(elevation):
    targets = [(3, 2.0, 20, elevation, 1)]
    assert_points(estimate_radar(mix_at_once(DDM, TX, RX, targets, SHIFTED, 0.2), FOUR, DDM), targets)


def test_a_steep_elevation_is_found_in_a_field_of_view_that_holds_it():
    targets = [(3, 2.0, 10, 50, 1)]
    cube = mix_at_once(DDM, TX, RX, targets, SHIFTED, 0.2)
    assert_points(estimate_radar(cube, FOUR, DDM, elevation=(0, 70)), targets)


def test_gains_and_a_channel_left_out_belong_to_the_decoded_elements():
    gains = np.exp(1j * np.random.default_rng(1).uniform(-3, 3, 16))
    chirp = replace(DDM, gains=tuple(gains))
    cube = simulate_radar(FOUR, chirp, 3, 6.0, -20, 4, seed=0)
    assert_points(estimate_radar(cube, FOUR, chirp, leave_out=[5]), [(3, 6.0, -20, 4)])


@pytest.mark.parametrize("chirp", [BPM, DDM], ids=["bpm", "ddm"])
def test_the_simulator_sends_what_the_geometry_gives(chirp):
    degrees = SHIFTED if chirp is DDM else [[0, 0], [0, 180]]
    wanted = mix_at_once(chirp, TX, RX, [(3, 6.0, -20, 4, 1)], degrees).ravel()
    got = simulate_radar(FOUR, chirp, 3, 6.0, -20, 4, snr_db=120, seed=0).ravel()
    assert abs(np.vdot(wanted, got)) / np.linalg.norm(wanted) / np.linalg.norm(got) > 0.9999


@pytest.mark.parametrize("chirp", [BPM, DDM], ids=["bpm", "ddm"])
def test_the_simulators_snr_is_the_one_that_is_reported(chirp):
    cube = simulate_radar(FOUR, chirp, 30 * chirp.range_step, 0, 10, snr_db=30, seed=0)
    assert estimate_radar(cube, FOUR, chirp).points["snr_db"] == pytest.approx([30], abs=1)


def test_a_reflector_is_decoded_for_a_calibration():
    array = FOUR.at(DDM.centre_frequency)
    cube = mix_at_once(DDM, TX, RX, [(4, 0, 15, 0, 1)], SHIFTED, 0.1).astype(np.complex64)
    snapshot = reflector_snapshots(Block(cube[None], array, kind="radar", chirp=DDM), Settings(), 4).mean(axis=1)
    assert abs(np.vdot(array.steering(15).ravel(), snapshot)) / 4 / np.linalg.norm(snapshot) > 0.995


@given(st.sampled_from([small_chirp(transmitters=(2, 0, 1)), BPM, DDM]), st.floats(-100, 100), st.integers(0, 9))
def test_decoding_undoes_encoding_and_keeps_the_power(chirp, shift, seed):
    snapshots = np.random.default_rng(seed).normal(size=(1, chirp.elements, 2)) @ [1, 1j]
    recorded = encode(snapshots, np.array([shift]), chirp)
    assert np.linalg.norm(recorded) == pytest.approx(np.linalg.norm(snapshots), rel=0.03)
    np.testing.assert_allclose(decode(recorded, np.array([shift]), chirp), snapshots, atol=1e-9)


@pytest.mark.parametrize(
    ("steps", "message"),
    [((0,), "each of the 2"), ((0, 360), "of its own"), ((0, 1.234), "repeat within"), ((0, np.nan), "each of the 2")],
)
def test_steps_that_cannot_be_decoded_are_refused(steps, message):
    with pytest.raises(InputError, match=message):
        small_chirp(phase_steps=steps)


@pytest.mark.parametrize("is_real", [False, True])
def test_the_near_points_are_the_same_with_the_far_ranges_cut_off(is_real):
    chirp = make_chirp(loops=16)
    targets = [(1, 0, 5, 0, 1), (3.9, 2, -20, 0, 1), (4.1, -2, 30, 0, 1), (5.5, 1, 9, 0, 300), (11, 0, 40, 0, 300)]
    cube = mix(chirp, *line_of_eight(chirp), targets, 0.3)
    cube = cube.real if is_real else cube
    whole, near = (estimate_radar(cube, "awr1642boost", chirp, max_range=limit) for limit in (None, 4))
    assert_points(near, targets[:2])
    np.testing.assert_allclose(rows(near), rows(whole)[rows(whole)[:, 0] < 4], atol=0.01)
    assert 4 < near.ranges[-1] < 4.2
    np.testing.assert_allclose(near.power, whole.power[:, : len(near.ranges)], rtol=0.05)
    assert (near.chirp, near.notes) == (whole.chirp, whole.notes)
    assert near.cell(3.9, 2).azimuth == pytest.approx([-20], abs=1)


def test_no_cells_are_made_far_beyond_the_greatest_range():
    chirp = make_chirp(loops=16)
    assert RangeDoppler(np.zeros(chirp.shape), chirp, max_range=4).cells.shape[2] < chirp.samples / 3


@pytest.mark.parametrize(
    "options", [{"max_range": 0}, {"max_range": 0.1}, {"max_range": np.nan}, {"max_range": 1, "min_range": 2}]
)
def test_a_greatest_range_below_the_least_is_refused(options):
    with pytest.raises(InputError, match="greatest range"):
        estimate_radar(np.zeros(BPM.shape, complex), "awr1642boost", BPM, **options)


def test_a_greatest_range_before_the_first_searched_bin_is_refused():
    chirp = make_chirp(loops=16, slope=3e12)
    with pytest.raises(InputError, match="greatest range"):
        estimate_radar(np.zeros(chirp.shape, complex), "awr1642boost", chirp, max_range=max(chirp.range_step, 0.3))
