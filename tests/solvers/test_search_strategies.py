"""Scenes on exact arrays that each need one of the search's strategies."""

import imperfections as real
import numpy as np
import plain
import pytest
from imperfections import run, share_right

import doa_sbl as ds

THINNED = ds.SensorArray(np.array([0, 1, 4, 9, 13, 15, 22, 25, 29, 30, 32, 35]) / 2)


def spaced(count, reach):
    return np.degrees(np.arcsin(np.linspace(-reach, reach, count)))


def test_splitting_resolves_a_quarter_of_a_beam():
    assert share_right(run(ds.ula(16), [0, 1.8], 32, frames=300), 0.85) >= 0.96


def test_sliding_the_halves_finds_an_echo_on_a_small_ring():
    assert share_right(run(ds.uca(5, 0.29), [10, 40], (40, 34), 500, real.coherent, frames=60, jitter=180), 3) >= 0.95


@pytest.mark.parametrize(("size", "count"), [(16, 5), (64, 20), (128, 35)])
def test_looking_ahead_finds_many_equal_sources(size, count):
    assert share_right(run(ds.ula(size), spaced(count, 0.75), 30, frames=20, jitter=1), 0.5) >= 0.9


def test_further_starts_escape_high_sidelobes():
    rng, estimator, right = np.random.default_rng(0), ds.Estimator(THINNED), 0
    for seed in range(600):
        truth = rng.uniform([-50, -15, 20], [-20, 15, 50])
        found = estimator.estimate(plain.frames(THINNED, truth, seed=seed)[0])
        right += len(found) == 3 and np.abs(np.sort(found.azimuth) - truth).max() < 0.5
    assert right >= 588


def test_the_eigenvalues_count_is_taken_on_trust():
    assert share_right(run(ds.ula(8), spaced(7, 0.8), 25, 200, jitter=2), 1) >= 0.9


def test_the_whole_frame_shows_a_source_that_raises_no_eigenvalue():
    assert share_right(run(ds.ula(128), [-20, 30], (10, -20), 100, frames=20), 1) >= 0.8


def test_a_crowd_has_more_sources_than_elements():
    assert share_right(run(ds.nested(3, 3), spaced(8, 0.7), 10, 500, frames=20, jitter=2), 2) >= 0.9


def test_two_atoms_that_only_mimic_a_tapered_array_are_one_source():
    array, rng = ds.ula(8), np.random.default_rng(0)
    tapered = plain.steering(array.positions, 10)[:, 0] * np.linspace(0.9, 1.1, 8)
    assert np.mean(ds.Estimator(array).estimate_many(100 * tapered + plain.noise(rng, 100, 8)).counts == 1) >= 0.8


def test_the_survey_of_a_level_array_looks_into_its_sky():
    assert share_right(run(ds.uca(48, 3.0), [(-20, 0), (100, 50)], (10, -15), 60, frames=20), 3) >= 0.8


def test_many_faint_echoes_are_not_given_up_as_errors():
    strengths = (25, *[3] * 11)
    assert share_right(run(ds.ula(64), spaced(12, 0.8), strengths, 256, real.coherent, frames=20, jitter=1), 0.5) >= 0.9


def test_a_source_that_fits_the_horizon_well_still_gets_its_height():
    outcomes = run(ds.uca(24, 1.91), [(40, 11)], 15, frames=100)
    assert np.mean([found.elevation[0] > 0 for found, _ in outcomes]) >= 0.97


def test_as_many_sources_as_snapshots_leave_no_ghost_without_noise():
    rng, panel = np.random.default_rng(0), ds.ura(8, 8)
    for _ in range(60):
        atoms = plain.steering(panel.positions, rng.uniform([-54, -9, 31], [-26, 19, 59]), rng.uniform(-30, 30, 3))
        assert len(ds.estimate(atoms @ np.exp(2j * np.pi * rng.random((3, 3))), panel)) == 3
