"""The noise model and the curved response against their definitions."""

import numpy as np
import plain
import pytest
from compiling import compiled
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import doa_sbl as ds
from arrays.response import curve
from doa_sbl.solvers.engine import noise as model
from doa_sbl.solvers.engine.noise_terms import list_terms
from doa_sbl.solvers.engine.problem import new_problem

seeds = st.integers(0, 10_000)
RING = ds.uca(7, 0.3)


@compiled
def bend(legs, curvature, azimuth, elevation, out):
    curve(legs, curvature, 1.0, azimuth, elevation, out)


@compiled
def learn_background(problem, noise):
    model.forget(noise)
    model.restore(problem, noise)
    model.prepare(problem, noise, 0, 0.0)
    model.learn(problem, noise, True, 500, 1e-7)
    model.combine(problem, noise, False)
    model.factor(problem, noise.covariance)


@given(seed=seeds, count=st.sampled_from([1, 2]))
def test_the_slope_in_the_curvature_is_that_of_the_paths(seed, count):
    rng = np.random.default_rng(seed)
    legs, (azimuth, elevation), curvature = (
        rng.uniform(-1, 1, (count, 3, 5)),
        rng.uniform(-1, 1, 2),
        rng.uniform(0.02, 0.3),
    )
    toward = np.array([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)])

    def factor(curvature):
        paths = np.linalg.norm(legs - toward[:, None] / curvature, axis=1)
        return np.prod(np.exp(2j * np.pi * (1 / curvature - paths - toward @ legs)) / (curvature * paths), axis=0)

    out = np.ones((4, 5), complex)
    bend(np.concatenate(legs), curvature, azimuth, elevation, out)
    np.testing.assert_allclose(out[0], factor(curvature), atol=1e-9)
    np.testing.assert_allclose(out[3], (factor(curvature + 1e-6) - factor(curvature - 1e-6)) / 2e-6, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_learned_levels_have_the_greatest_likelihood_and_the_filters_whiten_them(seed):
    rng, size, snapshots = np.random.default_rng(seed), len(RING), 400
    field = np.sinc(2 * np.linalg.norm(RING.positions[:, None] - RING.positions, axis=2))
    data = np.linalg.cholesky(field + np.diag(rng.uniform(0.3, 2, size))) @ plain.noise(rng, size, snapshots)
    sample = data @ data.conj().T / snapshots
    plan = ds.Estimator(RING)._finder._plan
    problem, noise = new_problem(plan, size), model.new_noise(plan, size)
    problem.live[:], problem.size, problem.columns, problem.snapshots = 1, size, size, snapshots
    noise.columns[:] = np.linalg.cholesky(snapshots * sample).T

    learn_background(problem, noise)

    def cost(covariance):
        """At its best scale."""
        spread = np.trace(np.linalg.solve(covariance, sample)).real
        return snapshots * (np.linalg.slogdet(covariance)[1] + size * np.log(spread))

    best = optimize.minimize(lambda logs: cost(field + np.diag(np.exp(logs))), np.zeros(size))
    assert cost(noise.covariance.T) < best.fun + 0.05
    whitened = problem.filters.conj() @ noise.covariance.T @ problem.filters.T
    np.testing.assert_allclose(whitened, np.eye(size), atol=1e-9)
    assert problem.log_volume == pytest.approx(np.linalg.slogdet(noise.covariance)[1])


@given(seed=seeds, size=st.integers(2, 20), axes=st.integers(1, 3))
def test_every_kernel_is_a_correlation_matrix(seed, size, axes):
    array = ds.SensorArray(np.random.default_rng(seed).uniform(0, 3, (size, axes))).centred()
    for kernel in (term.kernel for term in list_terms(array) if term.kernel is not None):
        np.testing.assert_allclose(kernel.diagonal(), 1)
        assert np.linalg.eigvalsh(kernel)[0] > -1e-9


@given(seed=seeds, snapshots=st.sampled_from([1, 3, 40]))
def test_sure_z_gives_a_numerical_minimum_of_its_risk_in_directions_and_variances(seed, snapshots):
    array = ds.ula(12)
    data = plain.frames(array, [-30, 2, 11], snr_db=10, snapshots=snapshots, seed=seed)[0]
    found, by_evidence = (ds.estimate(data, array, method=method, n_sources=3) for method in ("sure-z", "sbl"))
    if np.isfinite(found.distance).any() or found.noise_variance != pytest.approx(found.misfit, rel=0.7):
        return

    def risk(values):
        atoms = plain.steering(array.positions, values[:3])
        return plain.risk("sure-z", atoms, data, np.exp(values[3:]), found.noise_variance) / found.noise_variance

    start = np.r_[found.azimuth, np.log(np.clip(found.variances, 1e-6, 1e6))]
    best = optimize.minimize(risk, start)
    assert risk(start) < best.fun + 2e-3
    assert (np.abs(best.x[:3] - found.azimuth) < 0.1 * found.azimuth_std).all()
    assert not np.array_equal(np.sort(found.azimuth), np.sort(by_evidence.azimuth))
