"""Each rule of `solve` against its objective, as written from the definition and minimised numerically."""

import numpy as np
import plain
import plain_rules
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

import doa_sbl as ds
from doa_sbl.estimation.methods import SOLVERS

NOISE = 0.3
PLUG_IN = ["mse-x-mean", "mse-x-moment"]
STATIONARY = ["sbl", "sure-z", "oracle-x", "oracle-z", "sbl-l1", "sure-x-coupled"]
problems = st.tuples(st.integers(0, 10_000), st.sampled_from([1, 3, 12]), st.booleans())
few = settings(max_examples=8)


def draw(seed, snapshots, is_real, count=10):
    """Atoms of unequal length, data and truth."""
    rng = np.random.default_rng(seed)
    numbers = (lambda *shape: rng.normal(size=shape)) if is_real else (lambda *shape: plain.noise(rng, *shape))
    A, X = numbers(7, count) * rng.uniform(0.5, 2, count), np.zeros((count, snapshots), float if is_real else complex)
    X[:2] = np.abs(numbers(2, snapshots)) + 0.5
    return A, A @ X + np.sqrt(NOISE) * numbers(7, snapshots), X


def least_along(objective, p, atom, highest=1e5):
    """The least objective over one variance, and that variance."""

    def along(x):
        return objective(np.where(np.arange(len(p)) == atom, np.expm1(x) / 10, p))

    grid = np.linspace(0, np.log1p(10 * highest), 40)
    best = np.argmin([along(x) for x in grid])
    found = minimize_scalar(along, bounds=grid[[max(best - 1, 0), min(best + 1, 39)]], options={"xatol": 1e-9})
    return min((found.fun, np.expm1(found.x) / 10), (along(grid[best]), np.expm1(grid[best]) / 10))


@pytest.mark.parametrize("method", STATIONARY)
@few
@given(problem=problems)
def test_no_variance_alone_can_lower_the_objective(method, problem):
    A, Y, X = draw(*problem)
    found = ds.solve(A, Y, method=method, noise_variance=NOISE, truth=X, max_iter=2000, tol=1e-6)
    assert found.converged

    def objective(p):
        return plain_rules.objective(method, A, Y, p, NOISE, X)

    p = np.minimum(found.variances, 1e6)
    ceilings = np.linalg.norm(Y) ** 2 / Y.shape[1] / np.linalg.norm(A, axis=0) ** 2
    for atom in range(len(p)):
        least, _ = least_along(objective, p, atom, ceilings[atom] if method == "sure-x-coupled" else 1e5)
        assert objective(p) <= least + 1e-5 * (1 + abs(least))


@pytest.mark.parametrize("method", PLUG_IN)
@few
@given(problem=problems)
def test_a_plug_in_sweep_is_a_series_of_numerical_minima(method, problem):
    A, Y, _ = draw(*problem, count=4)
    p = np.random.default_rng(problem[0]).uniform(0.2, 2, 4)
    found = ds.solve(A, Y, method=method, noise_variance=NOISE, init=p, max_iter=1)
    for atom in reversed(range(4)):
        _, p[atom] = least_along(lambda q: plain_rules.objective(method, A, Y, q, NOISE, plugged=p), p, atom)
    ours, theirs = (plain_rules.gain(A, np.minimum(q, 1e5), NOISE) for q in (found.variances, p))
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("method", [name for name in SOLVERS if name != "sbl-nonneg"])
@few
@given(problem=problems)
def test_history_and_mean_follow_their_definitions(method, problem):
    A, Y, X = draw(*problem)
    found = ds.solve(A, Y, method=method, noise_variance=NOISE, truth=X, init=0.5, max_iter=2)
    p = np.minimum(found.variances, 1e6)
    for value, variances in zip(found.history[[0, -1]], (np.full(10, 0.5), p), strict=True):
        assert value == pytest.approx(plain_rules.objective(method, A, Y, variances, NOISE, X), rel=1e-3, abs=1e-3)
    np.testing.assert_allclose(found.mean, plain_rules.gain(A, p, NOISE) @ Y, atol=1e-3)


@pytest.mark.parametrize("method", [name for name in SOLVERS if name not in PLUG_IN])
@given(problem=problems, init=st.sampled_from(["zero", "flat", "sbl"]))
def test_no_iteration_raises_the_objective(method, problem, init):
    A, Y, X = draw(*problem)
    history = ds.solve(A, Y, method=method, noise_variance=NOISE, truth=X, init=init, max_iter=30).history
    assert (np.diff(history) <= 1e-8 * (1 + np.abs(history[1:]))).all()


@pytest.mark.parametrize("method", ["sbl-l1", "sbl-nonneg"])
@few
@given(problem=problems)
def test_the_first_reweighted_step_is_the_group_lasso(method, problem):
    A, Y, _ = draw(*problem[:2], is_real=problem[2] or method == "sbl-nonneg")
    weights = np.sqrt(Y.shape[1] / NOISE) * np.linalg.norm(A, axis=0)
    X = plain_rules.group_lasso(A, Y, NOISE * weights, 0 * A.T @ Y, method == "sbl-nonneg", 1e-9, 20_000)
    found = ds.solve(A, Y, method=method, noise_variance=NOISE, max_iter=1, tol=1e-9)
    np.testing.assert_allclose(found.variances, np.linalg.norm(X, axis=1) / weights, atol=1e-6)
    np.testing.assert_allclose(found.mean, X, atol=1e-5)


@few
@given(problem=problems)
def test_nonneg_gives_real_amplitudes_and_for_one_snapshot_the_sbl_cost(problem):
    A, Y, _ = draw(*problem)
    found = ds.solve(A, Y, method="sbl-nonneg", noise_variance=NOISE)
    assert found.converged and found.mean.dtype == float and found.mean.min() >= 0
    if problem[1:] == (1, True):
        assert found.history[-1] == pytest.approx(plain.risk("sbl", A, Y, found.variances, NOISE))


@few
@given(problem=problems, shape=st.floats(0.1, 3), scale=st.floats(0.01, 2))
def test_l2_with_a_hyperprior_reaches_the_mode(problem, shape, scale):
    A, Y, _ = draw(*problem)

    def objective(p):
        return plain.risk("sbl", A, Y, p, NOISE) + ((shape + 1) * np.log(p + 1e-99) + scale / (p + 1e-99)).sum()

    found = ds.solve(A, Y, method="sbl-l2", noise_variance=NOISE, hyperprior=(shape, scale), tol=1e-9)
    assert found.history[-1] == pytest.approx(objective(found.variances))
    assert (np.diff(found.history) < 1e-9).all()
    assert found.history[-1] <= min(least_along(objective, found.variances, atom)[0] for atom in range(10)) + 1e-6


@pytest.mark.parametrize("method", [name for name in SOLVERS if name not in PLUG_IN])
def test_the_numpy_version_ends_at_the_same_point(method):
    A, Y, X = draw(3, 3, is_real=False, count=5)
    ours = ds.solve(A, Y, method=method, noise_variance=NOISE, truth=X, init=0.1, max_iter=200, tol=1e-7).variances
    steps = 10_000 if method == "sbl-l2" else 200  # the NumPy version does not extrapolate
    theirs = plain_rules.solve(method, A, Y, NOISE, np.full(5, 0.1), steps, 1e-7, X)
    ours, theirs = (plain_rules.gain(A, np.minimum(p, 1e5), NOISE) for p in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("method", plain_rules.ONE_ITERATION)
def test_the_numpy_version_does_the_same_single_iteration(method):
    A, Y, _ = draw(3, 3, is_real=False)
    start = ds.solve(A, Y, noise_variance=NOISE).variances
    ours = ds.solve(A, Y, method=method, noise_variance=NOISE, init=start).variances
    theirs = plain_rules.solve(method, A, Y, NOISE, start, 1, 1e-7)
    ours, theirs = (plain_rules.gain(A, np.minimum(p, 1e5), NOISE) for p in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


def test_on_an_orthogonal_dictionary_the_mean_plug_in_squares_the_shrinkage():
    y, p = np.array([3.0, -2.0]), np.array([4.0, 1.0])
    found = ds.solve(np.eye(2), y, method="mse-x-mean", noise_variance=1, init=p, max_iter=1)
    np.testing.assert_allclose(found.mean, (p / (p + 1)) ** 2 * y)
