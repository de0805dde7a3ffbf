"""Uncalibrated boards and multipath."""

from dataclasses import replace

import numpy as np
import pytest
from drives import compare
from hypothesis import given, settings
from hypothesis import strategies as st
from radar_mixer import make_chirp, small_chirp
from roads import DRIVES, TOWN, Road

from doa_sbl.pipeline.radar import estimate_radar
from doa_sbl.sources.radar import simulate_radar


def posts(chirp, speed, seed, width=50, board="awr1843boost"):
    """A cube of 30 still things, each in a cell of its own, and their velocities."""
    azimuth = np.random.default_rng(seed).uniform(-width, width, 30)
    velocity = -speed * np.cos(np.radians(azimuth))
    return simulate_radar(board, chirp, 3 + 0.9 * np.arange(30), velocity, azimuth, snr_db=25, seed=seed), velocity


@pytest.mark.parametrize("name", DRIVES)
def test_a_drive_is_no_worse_than_with_the_tallest_beam(name):
    ours, theirs = compare(DRIVES[name], range(3))
    assert not ours.falls_short(theirs)
    assert ours.wrong_wrap < 0.06


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([0, 3, 5.6, 14]))
def test_phase_errors_leave_one_point_a_target_at_its_velocity(seed, speed):
    cube, velocity = posts(TOWN, speed, seed)
    tx, rx = (np.exp(1j * np.random.default_rng([seed, count]).uniform(-0.6, 0.6, count)) for count in (3, 4))
    points = estimate_radar(cube * np.kron(tx, rx)[:, None], "awr1843boost", TOWN).points
    is_strong = points["snr_db"] > 15
    assert points["velocity_mps"][is_strong] == pytest.approx(velocity, abs=0.2)
    assert np.count_nonzero(~is_strong) <= 1  # one frame in a hundred may have a false point


@pytest.mark.parametrize("step", [-1, 1])
@pytest.mark.parametrize(("board", "senders"), [("awr1843boost", 3), ("awr1642boost", 2)])
def test_the_still_world_shows_errors_that_are_just_those_of_a_wrap(board, senders, step):
    chirp = replace(TOWN, transmitters=tuple(range(senders)))
    cube, velocity = posts(chirp, 5.6, 0, board=board)
    picture = estimate_radar(cube * np.exp(2j * np.pi * step * chirp.slots / senders)[:, None], board, chirp)
    assert picture.points["velocity_mps"] == pytest.approx(velocity, abs=0.2)
    assert "learned from the frame" in picture.notes[-1]


@pytest.mark.parametrize("speed", [0, 9, 13])
def test_a_narrow_scene_does_not_talk_an_exact_board_into_errors(speed):
    cube, velocity = posts(TOWN, speed, 1, width=14)
    picture = estimate_radar(cube, "awr1843boost", TOWN)
    assert picture.points["velocity_mps"] == pytest.approx(velocity, abs=0.2)
    assert not picture.notes


@pytest.mark.parametrize(("gain_error", "width"), [(0, 50), (0.25, 50), (0, 15)])
def test_a_crowd_that_walks_away_is_no_still_world_of_another_wrap(gain_error, width):
    for seed in range(10):
        velocity, azimuth = np.random.default_rng(seed).uniform([1, -width], [3, width], (30, 2)).T
        targets = 3 + 0.9 * np.arange(30), velocity, azimuth
        cube = simulate_radar("awr1843boost", TOWN, *targets, snr_db=12, gain_error=gain_error, seed=seed)
        assert estimate_radar(cube, "awr1843boost", TOWN).points["velocity_mps"] == pytest.approx(2, abs=1.2)


def test_a_second_target_beside_each_is_not_taken_for_errors():
    chirp, ranges = make_chirp(loops=16), np.repeat(2 + np.arange(20.0), 2)
    tones = np.exp(2j * np.pi * np.outer(ranges[::2] / chirp.range_step, np.arange(256)) / 256).sum(axis=0)
    wave = np.exp(-1j * np.pi * np.outer(np.arange(8), np.sin(np.radians([10, -35])))) @ [1, 0.4]
    noise = simulate_radar("awr1642boost", chirp, 1, snr_db=-99, seed=0)
    assert not estimate_radar(noise + wave[:, None] * tones, "awr1642boost", chirp).notes


def test_both_sides_of_a_street_are_found_where_every_cell_holds_both():
    x, sides = np.repeat(3 + np.arange(20.0), 2), np.tile([-4, 4], 20)
    azimuth = np.degrees(np.arctan2(sides, x))
    cube = simulate_radar("awr1843boost", TOWN, np.hypot(x, 4), 0, azimuth, snr_db=25 + sides, seed=0)
    found = estimate_radar(cube, "awr1843boost", TOWN).points["azimuth_deg"]
    assert np.count_nonzero(found < 0) >= 18


def test_the_error_of_a_raised_transmitter_does_not_lift_the_road():
    cube, _ = posts(TOWN, 5.6, 0)
    gains = np.exp(1j * np.kron([0, 1.7, 0], np.ones(4))) * np.tile(np.exp([0.5j, -0.5j, -0.5j, 0.5j]), 3)
    assert np.abs(estimate_radar(cube * gains[:, None], "awr1843boost", TOWN).points["elevation_deg"]).max() < 20


@pytest.mark.parametrize("phase", [0, 1, 2.5])
def test_an_echo_by_way_of_a_rail_gives_no_points(phase):
    chirp = small_chirp(transmitters=(0, 1, 2))
    tx, rx = np.array([0, 2, 4]), np.arange(4)  # half wavelengths
    one, other = np.sin(np.radians([8, -35]))
    wave = np.exp(-1j * np.pi * (tx[:, None] * one + rx * other)) + np.exp(
        1j * phase - 1j * np.pi * (tx[:, None] * other + rx * one)
    )
    cube = simulate_radar("awr1843boost", chirp, 2, 0, 8, seed=0)
    cube = cube + wave.reshape(12, 1) * np.exp(2j * np.pi * 40 * np.arange(64) / 64)
    assert estimate_radar(cube, "awr1843boost", chirp).points["range_m"] == pytest.approx([2], abs=0.02)


def test_rows_that_hear_a_target_unequally_give_no_point_in_the_sky():
    cube = simulate_radar("awr1843boost", TOWN, 9, 0, 10, snr_db=35, seed=0)
    cube[:, 4:8] *= 0.4
    assert np.abs(estimate_radar(cube, "awr1843boost", TOWN).points["elevation_deg"]).max() < 40


def test_two_equal_targets_that_a_detour_could_mimic_are_kept():
    chirp = small_chirp()
    for seed in range(20):
        cube = simulate_radar("awr1642boost", chirp, [3, 3], 0, [-30, 30], snr_db=25, seed=seed)
        assert len(estimate_radar(cube, "awr1642boost", chirp)) == 2


def test_oncoming_traffic_is_likelier_than_traffic_at_twice_our_speed():
    cube, truth = Road(DRIVES["traffic"], 0).frame()
    points = estimate_radar(cube, "awr1843boost", TOWN).points
    assert np.count_nonzero(points["velocity_mps"] < -15) >= 8
    assert points["velocity_mps"].max() < truth.velocity_mps.max() + 1


@pytest.mark.parametrize(("snr_db", "gain_error"), [(10, 0), (35, 0), (35, 0.05)])
def test_the_stated_error_of_a_lone_point_is_its_real_one(snr_db, gain_error):
    chirp, misses = small_chirp(), []
    for seed in range(80):
        cube = simulate_radar("awr1642boost", chirp, 3, 0, 20, snr_db=snr_db, gain_error=gain_error, seed=seed)
        points = estimate_radar(cube, "awr1642boost", chirp).points
        misses.append((points["azimuth_deg"][0] - 20) / points["azimuth_std_deg"][0])
    assert 0.7 < np.std(misses) < 1.35
