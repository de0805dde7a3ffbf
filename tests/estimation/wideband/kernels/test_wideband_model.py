"""The wideband kernels against the definitions, in plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from wideband_scenes import toward

import doa_sbl as ds
from doa_sbl.estimation.wideband.kernels.covariances import taper
from doa_sbl.estimation.wideband.kernels.model import Bins, new_support
from doa_sbl.estimation.wideband.kernels.scoring import new_steps, refine
from doa_sbl.estimation.wideband.kernels.signals import add_powers
from doa_sbl.solvers.posterior import new_posterior
from doa_sbl.solvers.rules import SBL, SURE_Z

SIZE, PADDED, SNAPSHOTS = 5, 8, 50.0
POSITIONS = np.random.default_rng(0).uniform(-0.6, 0.6, (SIZE, 3))
RATIOS = np.array([0.5, 0.7, 0.9, 1.0])


def atoms(ratio, directions):
    return np.exp(2j * np.pi * ratio * POSITIONS @ np.array([toward(*np.degrees(each)) for each in directions]).T)


def coherence(ratio):
    return np.sinc(2 * ratio * np.linalg.norm(POSITIONS[:, None] - POSITIONS, axis=2))


def model(ratio, parameters):
    """C for v, d, two variances and two directions."""
    a = atoms(ratio, parameters[4:].reshape(2, 2))
    return parameters[0] * np.eye(SIZE) + parameters[1] * coherence(ratio) + a * parameters[2:4] @ a.conj().T


def packed(matrices):
    return np.pad(np.swapaxes(matrices, 1, 2), ((0, 0), (0, 0), (0, PADDED - SIZE))).astype(complex, "C")


def make_bins(covariances, ratios=RATIOS, spread=0.0):
    count = len(ratios)
    return Bins(
        manifold=ds.SensorArray(POSITIONS).manifold,
        spans=np.array([[-np.pi, np.pi, np.nan, 1], [-np.pi / 2, np.pi / 2, np.nan, 0]]),
        axes=np.arange(2),
        live=np.arange(SIZE),
        edges=np.unique([0, count // 2, count]),
        ratio=ratios,
        spread=np.full(count, spread),
        snapshots=np.full(count, SNAPSHOTS),
        floor=np.full(count, 1e-6),
        scale=np.ones(count),
        covariance=packed(covariances),
        diffuse=packed([coherence(ratio) for ratio in ratios]),
        response=np.zeros((3, SIZE), complex),
        matrices=np.zeros((3, SIZE, PADDED), complex),
    )


def fitted(bins, parameters, tolerance):
    support = new_support(bins, parameters[4:].reshape(2, 2), np.tile(parameters[:4], (len(bins.ratio), 1)))
    assert refine(bins, support, new_steps(bins, support), tolerance, True)
    return support


def sample_covariances(rng, count):
    data = rng.standard_normal((count, SIZE, 20)) + 1j * rng.standard_normal((count, SIZE, 20))
    return data @ data.conj().swapaxes(1, 2) / 20


@given(st.integers(0, 10**6))
def test_cost_slope_and_information_follow_their_definitions(seed):
    rng = np.random.default_rng(seed)
    covariances, parameters = sample_covariances(rng, 4), np.r_[rng.uniform(0.1, 1, 4), rng.uniform(-1, 1, 4)]
    support = fitted(make_bins(covariances), parameters, np.inf)
    for f, (ratio, sample) in enumerate(zip(RATIOS, covariances, strict=True)):

        def cost(values, ratio=ratio, sample=sample):
            c = model(ratio, values)
            return SNAPSHOTS * (np.linalg.slogdet(c)[1] + np.trace(np.linalg.solve(c, sample)).real)

        steps, inverse = 1e-6 * np.eye(8), np.linalg.inv(model(ratio, parameters))
        changes = [inverse @ (model(ratio, parameters + h) - model(ratio, parameters - h)) / 2e-6 for h in steps]
        information = SNAPSHOTS * np.einsum("imn,jnm->ij", changes, changes).real
        slope = [(cost(parameters - h) - cost(parameters + h)) / 2e-6 for h in steps]
        assert support.cost[f] == pytest.approx(cost(parameters))
        np.testing.assert_allclose(support.system[f, :, -1], slope, rtol=1e-4, atol=1e-3)
        np.testing.assert_allclose(support.system[f, :, :-1], np.triu(information), rtol=1e-4, atol=1e-3)


def test_a_source_is_modelled_over_the_spread_of_its_bin():
    parameters = np.array([1e-3, 0, 1.0, 0.5, 0.4, 0.2, -1.5, -0.3])
    mean = (model(0.99, parameters) + model(1.01, parameters)) / 2
    without, smeared = (fitted(make_bins([mean], np.ones(1), spread), parameters, np.inf) for spread in (0, 0.01))
    assert smeared.misfit[0] < 0.02 * without.misfit[0]


def test_scoring_recovers_an_exact_model():
    truth = np.array([0.1, 0.3, 1.0, 0.5, 0.4, 0.2, -1.5, -0.3])
    start = np.r_[np.ones(4), truth[4:] + 0.1]
    support = fitted(make_bins([model(ratio, truth) for ratio in RATIOS]), start, 1e-10)
    np.testing.assert_allclose(support.directions.ravel(), truth[4:], atol=1e-5)
    np.testing.assert_allclose(support.variances, np.tile(truth[:4], (4, 1)), atol=1e-4)


@pytest.mark.parametrize("rule", [SBL, SURE_Z])
def test_each_rule_ends_at_the_minimum_of_its_own_risk(rule):
    parameters = np.array([0.5, 0.4, 1.0, 0.6, 0.4, 0.2, 0.9, 0.3])
    sample = model(1.0, parameters) + 0.2 * sample_covariances(np.random.default_rng(1), 1)[0]
    bins, out = make_bins([sample], np.ones(1)), np.zeros((2, 2))
    support = fitted(bins, parameters, np.inf)
    add_powers(rule, bins, support, packed([np.linalg.cholesky(sample)]), new_posterior(2, SIZE), out)

    white = np.linalg.inv(np.linalg.cholesky(0.5 * np.eye(SIZE) + 0.4 * coherence(1.0)))
    a, data = white @ atoms(1.0, parameters[4:].reshape(2, 2)), white @ sample @ white.conj().T

    def risk(variances):
        inverse = np.linalg.inv(np.eye(SIZE) + a * variances @ a.conj().T)
        if rule == SBL:
            return np.trace(inverse @ data).real - np.linalg.slogdet(inverse)[1]
        return np.trace(inverse @ data @ inverse - 2 * inverse).real

    for factors in ([1.03, 1], [0.97, 1], [1, 1.03], [1, 0.97]):
        assert risk(out[:, 1]) < risk(out[:, 1] * factors)


def test_taper_is_hanns_window_and_finds_a_tones_frequency():
    tone = np.exp(2j * np.pi * 10.3 * np.arange(64) / 64)
    cells, energy, moments = np.empty((3, 1, 1), complex), np.zeros((3, 1)), np.empty((2, 3))
    taper(np.fft.fft(tone).astype(np.complex64)[None, None], np.array([9, 10, 11]), cells, energy, moments)
    np.testing.assert_allclose(cells.ravel(), 4 * np.fft.fft(tone * signal.get_window("hann", 64))[9:12], rtol=1e-5)
    np.testing.assert_allclose(moments, [[1.3, 0.3, -0.7], [0, 0, 0]], atol=5e-3)
