"""`solve` and the risks as users call them."""

import numpy as np
import plain
import plain_rules
import pytest
from scipy.stats import multivariate_normal

import doa_sbl as ds
from doa_sbl.estimation import risks
from doa_sbl.estimation.methods import SOLVERS

LINE = plain.steering(ds.ula(16).positions, np.arange(-90, 91))


def sparse(seed, snapshots=1, amplitude=10.0):
    rng, X = np.random.default_rng(seed), np.zeros((50, snapshots))
    A = rng.normal(size=(24, 50))
    X[[3, 20, 41]] = amplitude * rng.uniform(1, 2, (3, snapshots))
    return A, A @ X + rng.normal(size=(24, snapshots)), X


@pytest.mark.parametrize("method", SOLVERS)
def test_defaults_recover_a_real_sparse_vector(method):
    A, Y, X = sparse(0)
    found = ds.solve(A, Y[:, 0], method=method, truth=X[:, 0])
    assert found.mean.shape == found.variances.shape == (50,) and found.mean.dtype == float
    assert set(np.argsort(-found.power)[:3]) == {3, 20, 41}
    assert np.linalg.norm(found.mean - X[:, 0]) < 0.1 * np.linalg.norm(X)


@pytest.mark.parametrize("method", SOLVERS)
def test_scale_changes_only_the_units(method):
    A, Y, X = sparse(1, 2)
    base = ds.solve(A, Y, method=method, truth=X, max_iter=5)
    scaled = ds.solve(A * 2.0**30, Y * 2.0**-60, method=method, truth=X * 2.0**-90, max_iter=5)
    np.testing.assert_allclose(scaled.power * 2.0**180, base.power, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("method", SOLVERS)
@pytest.mark.parametrize("init", [None, "flat"])
def test_silence_and_empty_or_repeated_atoms_stay_finite(method, init):
    A, Y, X = sparse(2)
    A[:, 0], A[:, 4] = 0, A[:, 3]
    for data, truth in ((Y, X), (0 * Y, 0 * X), (A @ X, X)):
        found = ds.solve(A, data, method=method, truth=truth, init=init, max_iter=20)
        assert np.isfinite(found.power).all() and np.isfinite(found.history).all() and found.variances[0] == 0


@pytest.mark.parametrize("method", ["sbl", "sure-z"])
@pytest.mark.parametrize("snapshots", [5, 60])
def test_a_covariance_gives_what_its_snapshots_give(method, snapshots):
    A, Y, _ = sparse(3, snapshots)
    direct, by_covariance = (
        ds.solve(A, Y, method=method),
        ds.solve(A, Y @ Y.T / snapshots, method=method, n_snapshots=snapshots),
    )
    np.testing.assert_allclose(by_covariance.power, direct.power, rtol=1e-4, atol=1e-6)
    assert by_covariance.mean is None and direct.mean.shape == (50, snapshots)


@pytest.mark.parametrize("snapshots", [1, 40])
def test_the_noise_estimate_is_near_the_truth(snapshots):
    found = [ds.solve(*sparse(seed, snapshots)[:2], max_iter=0).noise_variance for seed in range(40)]
    assert np.median(found) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("method", ["sbl", "sure-z", "sbl-l1", "sbl-l2"])
def test_noise_free_sources_between_grid_points_are_fitted(method):
    y = plain.steering(ds.ula(16).positions, [-20.4, 3.3, 9.7]) @ [1, 1j, 0.1]
    assert np.linalg.norm(LINE @ ds.solve(LINE, y, method=method).mean - y) < 0.02 * np.linalg.norm(y)


def test_power_is_finite_at_an_infinite_variance():
    A, Y, _ = sparse(4)
    found = ds.solve(A[:, :5], Y, method="sure-z", noise_variance=2, init=np.inf, max_iter=0)
    fit, spread = np.linalg.lstsq(A[:, :5], Y)[0], 2 * np.linalg.inv(A[:, :5].T @ A[:, :5]).diagonal()
    np.testing.assert_allclose(found.power, fit[:, 0] ** 2 + spread)


def test_the_active_set_grows_past_its_first_room():
    rng = np.random.default_rng(5)
    found = ds.solve(np.eye(80), y := 3 * rng.normal(size=80), noise_variance=1)
    np.testing.assert_allclose(found.variances, np.maximum(y**2 - 1, 0), atol=1e-9)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"A": np.ones(16)}, "matrix"),
        ({"A": np.zeros((16, 3))}, "not all 0"),
        ({"Y": np.ones((3, 16))}, "Transpose"),
        ({"Y": np.full(16, np.nan)}, "NaN"),
        ({"Y": np.full(16, 1e200)}, "Rescale"),
        ({"method": "music"}, "through Estimator"),
        ({"method": "lasso"}, "Unknown method"),
        ({"method": "oracle-z"}, "truth="),
        ({"method": "oracle-z", "truth": np.ones((181, 2))}, "2 snapshots"),
        ({"method": "sbl-nonneg", "Y": np.eye(16), "n_snapshots": 20}, "needs the snapshots"),
        ({"noise_variance": 0}, "positive"),
        ({"init": "warm"}, "Unknown init"),
        ({"init": -1}, "at least 0"),
        ({"init": np.inf}, "infinite"),
        ({"A": np.ones((16, 2000)), "init": "flat"}, "at most 1024"),
        ({"max_iter": 2.5}, "whole number"),
        ({"tol": -1}, "positive"),
        ({"hyperprior": (1, 1)}, "no hyperprior"),
        ({"method": "sbl-l2", "hyperprior": 1}, "pair"),
        ({"method": "sbl-l2", "hyperprior": (1, -1)}, "hyperprior"),
    ],
)
def test_bad_input_is_explained(change, words):
    with pytest.raises(ds.InputError, match=words):
        ds.solve(**{"A": LINE, "Y": np.ones(16)} | change)


@pytest.mark.parametrize("active", [4, 50])
def test_risks_match_averages_over_the_noise(active):
    A, _, X = sparse(6, 2, amplitude=0.5)
    p, rng = np.where(np.arange(50) < active, 0.2, 0), np.random.default_rng(6)
    noise = np.sqrt(2) * rng.normal(size=(4000, 24, 2))
    errors = plain_rules.gain(A, p, 2) @ (A @ X + noise) - X
    for risk, error in ((risks.mse_x, errors), (risks.mse_z, A @ errors)):
        parts = (error.mean(axis=0) ** 2).sum(), error.var(axis=0).sum()
        assert risk(A, X, p, 2) == pytest.approx(parts, rel=0.03)
    claimed = [risks.sure_z(A, A @ X + each, p, 2) for each in noise[:1000]]
    assert np.mean(claimed) == pytest.approx(risks.mse_z(A, X, p, 2).total, abs=4 * np.std(claimed) / np.sqrt(1000))

    others = np.delete(A, 1, axis=1) @ np.delete(errors.mean(axis=0), 1, axis=0)
    distance = np.linalg.norm(A[:, 1] @ others) / np.linalg.norm(A[:, 1]) / np.sqrt(2 * 2)
    assert risks.orthogonality(A, X, p, 2)[1] == pytest.approx(distance, abs=0.03)


def test_the_evidence_is_the_gaussian_density():
    A, Y, _ = sparse(7, 30)
    p = np.random.default_rng(7).exponential(size=50)
    density = multivariate_normal(cov=2 * np.eye(24) + (A * p) @ A.T)
    assert risks.log_evidence(A, Y, p, 2) == pytest.approx(density.logpdf(Y.T).sum())
    assert risks.log_evidence(A, Y @ Y.T / 30, p, 2, n_snapshots=30) == pytest.approx(density.logpdf(Y.T).sum())
    parts = multivariate_normal(cov=density.cov / 2)
    both = parts.logpdf(Y[:, 0]) + parts.logpdf(Y[:, 1])
    assert risks.log_evidence(A, Y[:, 0] + 1j * Y[:, 1], p, 2) == pytest.approx(both)


def test_orthogonal_atoms_meet_the_orthogonality_condition():
    assert risks.orthogonality(np.fft.fft(np.eye(8)), np.eye(8)[2], 0.5, 1).max() < 1e-12
