import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from radar_mixer import small_chirp

from arrays.boards import board
from doa_sbl import calibrate
from doa_sbl.pipeline.radar import estimate_radar, focus
from doa_sbl.pipeline.radar.long_line import LongLine, is_long_line
from doa_sbl.sources.radar import simulate_radar

CASCADE = board("mmwcas").at(78e9)
WHOLE = {"azimuth": (-90, 90), "elevation": (-70, 70)}
FINDER = LongLine(CASCADE, **WHOLE, noise_variance=1.0, false_alarm=1e-6)


def noisy(directions, count, amplitude=10):
    noise = np.random.default_rng(0).standard_normal((count, len(CASCADE), 2)) @ [1, 1j] / np.sqrt(2)
    return amplitude * CASCADE.steering(*np.transpose(directions)).sum(axis=1) + noise


def test_only_a_large_array_that_is_mostly_one_line_is_split():
    assert is_long_line(CASCADE)
    assert not is_long_line(board("awr1843boost"))


@given(st.floats(-60, -5), st.floats(5, 60), st.floats(-35, 35), st.floats(-35, 35))
def test_each_of_two_targets_gets_its_own_elevation(left, right, one, other):
    found = FINDER.estimate_many(noisy([(left, one), (right, other)], 1), 1)
    directions = np.c_[found.azimuth, found.elevation][found.azimuth.argsort()]
    assert directions == pytest.approx(np.array([(left, one), (right, other)]), abs=0.5)
    assert found.misfit[0] < 1.3


def test_the_stated_errors_are_the_real_ones():
    found = FINDER.estimate_many(noisy([(35, 20)], 300, amplitude=2), 1)
    assert np.std((found.azimuth - 35) / found.azimuth_std) == pytest.approx(1, abs=0.3)
    assert np.std((found.elevation - 20) / found.elevation_std) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("options", [{}, {"azimuth": (-30, 60)}])
def test_a_cascade_needs_no_grid_over_both_angles(monkeypatch, options):
    monkeypatch.setattr(focus, "_estimator", None)
    chirp = small_chirp(transmitters=tuple(range(12)), receivers=tuple(range(16)), loops=8)
    cube = simulate_radar("mmwcas", chirp, [2, 4, 4], [0.3, 0, 0], [-40, 10, 13], [5, -8, 6], snr_db=20, seed=0)
    points = estimate_radar(cube, "mmwcas", chirp, **options).points
    found = np.c_[points["azimuth_deg"], points["elevation_deg"]][points["azimuth_deg"].argsort()]
    assert found == pytest.approx(np.array([(-40, 5), (10, -8), (13, 6)])[len(options) :], abs=0.4)


def test_a_calibration_and_channels_left_out_hold_for_the_line_and_the_rows():
    gains = np.exp(1j * np.random.default_rng(1).uniform(-3, 3, len(CASCADE)))
    array = calibrate(noisy([(0, 0)], 400, 100).T * gains[:, None], CASCADE).without([3, 100])
    snapshots = noisy([(25, -12)], 1) * gains
    snapshots[:, [3, 100]] = 1e4
    found = LongLine(array, **WHOLE, n_sources=1).estimate_many(snapshots, 1)
    assert [*found.azimuth, *found.elevation, *found.misfit] == pytest.approx([25, -12, 1], abs=0.3)


@pytest.mark.parametrize(("azimuth", "elevations"), [(0, (-3, 12)), (20, (-10, 10)), (-35, (0, 15))])
def test_two_targets_of_one_cell_and_azimuth_are_parted_by_elevation(azimuth, elevations):
    chirp = small_chirp(transmitters=tuple(range(12)), receivers=tuple(range(16)), loops=8)
    cube = simulate_radar("mmwcas", chirp, [4, 4], [0, 0], [azimuth] * 2, elevations, snr_db=20, seed=0)
    points = estimate_radar(cube, "mmwcas", chirp).points
    assert np.sort(points["elevation_deg"]) == pytest.approx(elevations, abs=1)
    assert points["azimuth_deg"] == pytest.approx([azimuth] * 2, abs=0.3)


def test_a_stacked_pair_is_parted_beside_a_third_target_with_true_errors():
    found = FINDER.estimate_many(noisy([(10, -12), (10, 12), (-30, 4)], 400), 1)
    assert np.bincount(found.frame).tolist() == [3] * 400
    upper = found.elevation > 8
    assert np.sqrt(np.mean(((found.elevation - 12) / found.elevation_std)[upper] ** 2)) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(("error", "most"), [(0.05, 0), (0.3, 10)])
def test_errors_of_the_raised_transmitters_seldom_part_a_target(error, most):
    gains = np.exp(np.random.default_rng(2).normal(0, error, (100, 12, 2)) @ [1, 1j]).repeat(16, axis=1)
    gains[:, 48:] = 1  # so that the line fits well
    assert len(FINDER.estimate_many(noisy([(10, 5)], 100, amplitude=100) * gains, 1).frame) <= 100 + most
