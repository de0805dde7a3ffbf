"""The engine's updates against the definitions of their objectives."""

import numpy as np
import plain
import pytest
from compiling import compiled
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import doa_sbl as ds
from doa_sbl.solvers.algebra import invert
from doa_sbl.solvers.engine.significance import log_chance
from doa_sbl.solvers.posterior import new_posterior, set_gain, take_active
from doa_sbl.solvers.rules import SBL, SURE_Z, best_gain, coefficients

seeds = st.integers(0, 10_000)


@compiled
def update(rule, posterior, atom):
    take_active(posterior, atom)
    b1, b2 = coefficients(rule, posterior)
    set_gain(posterior, max(best_gain(b1, b2, posterior.s), 1e-12))


@compiled
def invert_all(matrix):
    return invert(matrix, len(matrix))


@pytest.mark.parametrize(("method", "rule"), [("sbl", SBL), ("sure-z", SURE_Z)])
@given(seed=seeds, snapshots=st.integers(1, 4))
def test_an_update_minimises_its_risk_and_keeps_the_posterior_exact(method, rule, seed, snapshots):
    rng = np.random.default_rng(seed)
    atoms, data, variances = plain.noise(rng, 7, 4), 2 * plain.noise(rng, 7, snapshots), rng.uniform(0.1, 2, 4)
    posterior = new_posterior(4, snapshots)
    set_sizes(posterior, 4, snapshots)
    posterior.weight[:], posterior.ridge[:] = 1, 1 / variances
    posterior.inverse[:] = np.linalg.inv(atoms.conj().T @ atoms + np.diag(1 / variances))
    posterior.mean[:] = posterior.inverse @ atoms.conj().T @ data

    update(rule, posterior, 0)

    def risk(variance):
        return plain.risk(method, atoms, data, np.r_[variance, variances[1:]], 1.0)

    tried = min(map(risk, [0, *np.logspace(-4, 6, 200)]))
    assert risk(1 / max(posterior.ridge[0], 1e-7)) <= tried + 1e-5
    exact = np.linalg.solve(atoms.conj().T @ atoms + np.diag(posterior.ridge), atoms.conj().T @ data)
    np.testing.assert_allclose(posterior.mean, exact, atol=1e-8)


@compiled
def set_sizes(posterior, count, snapshots):
    posterior.count, posterior.snapshots = count, snapshots


@pytest.mark.parametrize("method", ["sbl", "sure-z"])
@given(seed=seeds, snapshots=st.sampled_from([1, 3, 40]))
def test_final_variances_are_stationary_for_the_chosen_rule(method, seed, snapshots):
    array = ds.ula(12)
    data = plain.frames(array, [-30, 2, 9], snr_db=8, snapshots=snapshots, seed=seed)[0]
    result = ds.estimate(data, array, method=method, n_sources=3)
    atoms, variances = plain.steering(array.positions, result.azimuth), np.minimum(result.variances, 1e7)
    best = plain.risk(method, atoms, data, variances, result.noise_variance)
    for source in range(3):
        for factor in (0, 0.9, 1.1, 10):
            changed = np.where(np.arange(3) == source, factor * variances + 1e-3, variances)
            assert plain.risk(method, atoms, data, changed, result.noise_variance) >= best - 1e-5 * snapshots


def test_the_two_rules_choose_different_variances():
    array = ds.ula(12)
    data = plain.frames(array, [2, 9], snr_db=10, seed=1)[0]
    sbl, sure = (ds.estimate(data, array, method=method, n_sources=2).variances for method in ("sbl", "sure-z"))
    assert not np.allclose(sbl, sure, rtol=0.01)


@given(seed=seeds)
def test_directions_at_high_snr_are_those_of_least_squares(seed):
    array, truth = ds.ula(16), [-20.0, 3.0, 9.0]
    data = plain.frames(array, truth, snr_db=40, seed=seed)[0, :, 0]

    def residual(azimuth):
        atoms = plain.steering(array.positions, azimuth)
        return (data - atoms @ np.linalg.lstsq(atoms, data)[0]).view(float)

    result = ds.estimate(data, array, n_sources=3)
    order = np.argsort(result.azimuth)
    error = result.azimuth[order] - optimize.least_squares(residual, truth).x
    assert (np.abs(error) < 0.15 * result.azimuth_std[order]).all()


@given(seed=seeds, size=st.integers(1, 9))
def test_invert_agrees_with_numpy(seed, size):
    root = plain.noise(np.random.default_rng(seed), size, size + 2)
    matrix = root @ root.conj().T
    inverse = matrix.copy()
    assert invert_all(inverse) == pytest.approx(np.linalg.slogdet(matrix)[1], abs=1e-9)
    np.testing.assert_allclose(inverse @ matrix, np.eye(size), atol=1e-9)


@pytest.mark.parametrize(("a", "b"), [(1, 3), (1, 15), (4, 28), (50, 750)])
def test_the_chance_for_a_fixed_atom_bounds_the_beta_tail_closely(a, b):
    for chance in (1e-2, 1e-6):
        assert 0.999 <= np.exp(log_chance(a, b, stats.beta.isf(chance, a, b), 1, 0, 0)) / chance < 1.2
