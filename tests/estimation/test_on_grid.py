"""The rules of `solve` as direction finders."""

import numpy as np
import plain
import pytest

import doa_sbl as ds

METHODS = ["sbl-l1", "sbl-l2", "sbl-nonneg", "sure-x-coupled", "mse-x-mean", "mse-x-moment"]
LINE = ds.ula(16)
each_method = pytest.mark.parametrize("method", METHODS)


@each_method
@pytest.mark.parametrize("snapshots", [1, 40])
@pytest.mark.parametrize("n_sources", [None, 2])
def test_two_sources_are_found_off_the_grid(method, snapshots, n_sources):
    frame = plain.frames(LINE, [-20.4, 30.6], snapshots=snapshots)[0]
    found = ds.estimate(frame, LINE, method=method, n_sources=n_sources)
    np.testing.assert_allclose(np.sort(found.azimuth), [-20.4, 30.6], atol=1 if snapshots == 1 else 0.25)
    np.testing.assert_allclose(found.power, 100, rtol=0.25)
    assert ((found.azimuth_std > 0) & (found.azimuth_std < 0.5)).all()
    assert np.abs(found.grid[found.spectrum.argmax(), 0] - found.azimuth).min() < 1


@each_method
def test_a_source_outside_the_window_leaves_no_trace(method):
    frame = plain.frames(LINE, [10.3, 50], snr_db=[15, 20], snapshots=40)[0]
    found = ds.estimate(frame, LINE, method=method, azimuth=(-30, 30), refine=False, noise_variance=1.0)
    assert found.azimuth.tolist() == [10] and found.noise_variance == pytest.approx(1)
    assert found.spectrum.shape == (61,)


@each_method
def test_noise_and_silence_give_no_sources(method):
    frames = plain.noise(np.random.default_rng(0), 100, 16)
    frames[0] = 0
    found = ds.Estimator(LINE, method=method).estimate_many(frames)
    assert found.counts[0] == 0 and np.count_nonzero(found.counts) <= 4
    assert not found[0].spectrum.any()


@each_method
def test_a_dead_channel_is_left_out(method):
    frame = plain.frames(LINE, 12.5, snapshots=30)[0]
    frame[4] = 0
    np.testing.assert_allclose(ds.estimate(frame, LINE, method=method).azimuth, [12.5], atol=0.3)


@pytest.mark.parametrize("method", ["sbl-l1", "sbl-nonneg", "mse-x-mean"])
def test_a_panel_gives_both_angles(method):
    panel = ds.ura(4, 4)
    found = ds.estimate(plain.frames(panel, 21, -13, snapshots=3)[0], panel, method=method, grid=4)
    np.testing.assert_allclose(found.directions, [[21, -13]], atol=1.5)


@pytest.mark.parametrize("method", ["sbl-l2", "sbl-nonneg", "mse-x-mean"])
def test_a_large_default_grid_keeps_its_precision(method):
    panel, truth = ds.ura(5, 5), [[-20.4, 11], [30.6, -35.3]]
    frame = plain.frames(panel, *np.transpose(truth), snr_db=[20, 10], snapshots=100)[0]
    found = ds.estimate(frame, panel, method=method)
    np.testing.assert_allclose(found.directions, truth, atol=1)
    assert 0 < np.count_nonzero(found.spectrum) < len(found.grid) / 4


def test_the_covariance_fit_accepts_the_default_grid_of_a_panel():
    assert not len(ds.estimate(np.zeros(64), ds.ura(8, 8), method="sbl-nonneg"))


@each_method
@pytest.mark.parametrize("n_sources", [None, 2])
def test_what_the_grid_misses_of_a_strong_source_hides_no_weak_one(method, n_sources):
    frames = plain.frames(LINE, [-20.4, 30.6], snr_db=[40, 15], snapshots=40, count=2)
    found = ds.Estimator(LINE, method=method, n_sources=n_sources).estimate_many(frames)
    np.testing.assert_allclose(found.azimuth, [-20.4, 30.6] * 2, atol=0.7)


def test_the_spectrum_is_that_of_solve():
    y = plain.frames(LINE, [-20, 30])[0, :, 0]
    found = ds.estimate(y, LINE, method="sbl-l1", noise_variance=1.0)
    power = ds.solve(LINE.steering(found.grid[:, 0]), y, method="sbl-l1", noise_variance=1.0).power
    np.testing.assert_allclose(found.spectrum, power, atol=1e-3)


@pytest.mark.parametrize("n_sources", [None, 8])
def test_the_covariance_fit_places_more_sources_than_elements(n_sources):
    array, azimuth = ds.nested(3, 3), np.linspace(-55, 55, 8)
    frame = ds.simulate(array, azimuth, snr_db=10, snapshots=2000, seed=0)
    found = ds.estimate(frame, array, method="sbl-nonneg", n_sources=n_sources)
    np.testing.assert_allclose(np.sort(found.azimuth), azimuth, atol=1)


def test_the_covariance_fit_says_what_it_cannot_do():
    with pytest.raises(ds.InputError, match="at least 6 snapshots"):
        ds.estimate(np.ones(6), ds.nested(3, 3), method="sbl-nonneg", n_sources=8)
    with pytest.raises(ds.InputError, match="coarser grid"):
        ds.Estimator(ds.ura(10, 10), method="sbl-nonneg", grid=2)
