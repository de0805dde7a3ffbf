"""The wideband kernels against the definitions, in plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from wideband_scenes import toward

import doa_sbl as ds
from arrays.calibration import Calibration
from arrays.jit.structs import zeros
from doa_sbl.estimation.wideband.fit import WidebandFit, look
from doa_sbl.estimation.wideband.kernels.model import ENDLESS, Bins, new_work
from doa_sbl.estimation.wideband.kernels.scoring import PLANES, refine
from doa_sbl.estimation.wideband.kernels.signals import add_powers
from doa_sbl.estimation.wideband.spectra import transform
from doa_sbl.solvers.posterior import new_posterior
from doa_sbl.solvers.rules import SBL, SURE_Z

SIZE, SNAPSHOTS = 5, 50.0
POSITIONS = np.random.default_rng(0).uniform(-0.6, 0.6, (SIZE, 3))
RATIOS = np.linspace(0.5, 1, 11)  # more than one set of lanes


def atoms(ratio, directions):
    return np.exp(2j * np.pi * ratio * POSITIONS @ np.array([toward(*np.degrees(each)) for each in directions]).T)


def coherence(ratio):
    return np.sinc(2 * ratio * np.linalg.norm(POSITIONS[:, None] - POSITIONS, axis=2))


def model(ratio, parameters):
    """C for v, d, two variances and two directions."""
    a = atoms(ratio, parameters[4:].reshape(2, 2))
    return parameters[0] * np.eye(SIZE) + parameters[1] * coherence(ratio) + a * parameters[2:4] @ a.conj().T


def packed(matrices):
    return np.transpose(matrices, (2, 1, 0)).astype(complex, "C")


def make_bins(covariances, ratios=RATIOS, spread=0.0, live=1.0, mixing=None):
    count, array = len(ratios), ds.SensorArray(POSITIONS).calibrated(None if mixing is None else Calibration(mixing))
    spans = np.array([[-np.pi, np.pi, np.nan, 1], [-np.pi / 2, np.pi / 2, np.nan, 0]])
    edges = np.unique([0, count // 2, count])
    return Bins(
        work=new_work(array.manifold, spans, np.arange(2), packed([coherence(ratio) for ratio in ratios])),
        live=np.ones(SIZE) * live,
        edges=edges,
        groups=np.arange(len(edges) - 1).repeat(np.diff(edges)),
        ratio=ratios,
        spread=np.full(count, spread),
        snapshots=np.full(count, SNAPSHOTS),
        floor=np.zeros(count),
        scale=np.ones(count),
        covariance=packed(covariances),
    )


def state(bins, parameters):
    """Directions and variances."""
    return parameters[4:].reshape(2, 2).copy(), np.outer(parameters[:4], np.ones(len(bins.ratio)))


def evaluated(bins, parameters):
    """Each bin's cost, and its system (9, 9)."""
    cost, tables = np.zeros(len(bins.ratio)), zeros(18 + PLANES, 9, 32 if len(bins.ratio) > 8 else 24)
    assert refine(bins, *state(bins, parameters), cost, np.zeros(8), tables, np.inf)
    return cost, tables[:9, :, : len(cost)].transpose(2, 0, 1)


def sample_covariances(rng, count):
    data = rng.standard_normal((count, SIZE, 20)) + 1j * rng.standard_normal((count, SIZE, 20))
    return data @ data.conj().swapaxes(1, 2) / 20


@given(st.integers(0, 10**6), st.sampled_from([(1, 1, 1, 1, 1), (1, 0, 1, 1, 0)]))
def test_cost_slope_information_and_misfit_follow_their_definitions(seed, live):
    rng, kept = np.random.default_rng(seed), np.ix_(*[np.flatnonzero(live)] * 2)
    covariances, parameters = sample_covariances(rng, 11), np.r_[rng.uniform(0.1, 1, 4), rng.uniform(-1, 1, 4)]
    costs, systems = evaluated(make_bins(covariances, live=live), parameters)
    constants = []
    for ratio, sample, found, system in zip(RATIOS, covariances, costs, systems, strict=True):

        def cost(values, ratio=ratio, sample=sample[kept]):
            c = model(ratio, values)[kept]
            return SNAPSHOTS * (np.linalg.slogdet(c)[1] + np.trace(np.linalg.solve(c, sample)).real)

        steps, inverse = 1e-6 * np.eye(8), np.linalg.inv(model(ratio, parameters)[kept])
        changes = [inverse @ (model(ratio, parameters + h) - model(ratio, parameters - h))[kept] / 2e-6 for h in steps]
        information = SNAPSHOTS * np.einsum("imn,jnm->ij", changes, changes).real
        slope = [(cost(parameters - h) - cost(parameters + h)) / 2e-6 for h in steps]
        left = inverse @ sample[kept] - np.eye(len(inverse))
        constants.append(found - cost(parameters))
        np.testing.assert_allclose(system[:-1, -1], slope, rtol=1e-4, atol=1e-3)
        np.testing.assert_allclose(system[:-1, :-1], np.triu(information), rtol=1e-4, atol=1e-3)
        assert system[-1, -1] == pytest.approx(SNAPSHOTS * np.trace(left @ left).real)
    np.testing.assert_allclose(constants, SNAPSHOTS * (live.count(0) * np.log(ENDLESS) - sum(live)))


@pytest.mark.parametrize("mixing", [None, np.eye(SIZE) + 0.2j * np.eye(SIZE, k=1)])
def test_a_survey_follows_its_definitions_behind_a_calibration_too(mixing):
    rng, matrix = np.random.default_rng(0), np.eye(SIZE) if mixing is None else mixing
    covariances, parameters, grid = sample_covariances(rng, 11), rng.uniform(0.1, 1, 8), rng.uniform(-1, 1, (6, 2))
    bins = make_bins(covariances, mixing=mixing)
    (scores, beams), expected = look(bins, *state(bins, parameters), grid), np.zeros((2, 2, 6))
    for f, (ratio, sample) in enumerate(zip(RATIOS, covariances, strict=True)):
        own, new = (matrix @ atoms(ratio, directions) for directions in (parameters[4:].reshape(2, 2), grid))
        noise = parameters[0] * np.eye(SIZE) + parameters[1] * coherence(ratio)
        inverse = np.linalg.inv(noise + own * parameters[2:4] @ own.conj().T)
        excess = inverse @ sample @ inverse - inverse
        slope, weight = (np.sum(new.conj() * (each @ new), axis=0).real for each in (excess, inverse))
        expected[:, bins.groups[f]] += SNAPSHOTS * np.array([slope, weight**2])
        wanted = [(each @ own).T for each in (np.eye(SIZE), inverse, excess, np.diag(inverse.diagonal()))]
        np.testing.assert_allclose(beams[..., f], wanted, atol=1e-10)
    np.testing.assert_allclose(scores, expected)


def test_a_source_is_modelled_over_the_spread_of_its_bin():
    parameters = np.array([1e-3, 0, 1.0, 0.5, 0.4, 0.2, -1.5, -0.3])
    mean = (model(0.99, parameters) + model(1.01, parameters)) / 2
    without, smeared = (evaluated(make_bins([mean], np.ones(1), spread), parameters)[1] for spread in (0, 0.01))
    assert smeared[0, -1, -1] < 0.02 * without[0, -1, -1]


@pytest.mark.parametrize("mixing", [None, np.exp(1j * np.arange(SIZE))])
def test_scoring_recovers_an_exact_model(mixing):
    truth, gains = np.array([0.1, 0, 1.0, 0.5, 0.4, 0.2, -1.5, -0.3]), np.ones(SIZE) if mixing is None else mixing
    truth[1] = 0.3 * (mixing is None)  # the diffuse field here is that of the plain array
    bins = make_bins([model(ratio, truth) * np.outer(gains, gains.conj()) for ratio in RATIOS], mixing=mixing)
    fit = WidebandFit(bins, *state(bins, np.r_[np.ones(4), truth[4:] + 0.1]), 1e-10)
    assert fit.converged
    np.testing.assert_allclose(fit.directions.ravel(), truth[4:], atol=1e-5)
    np.testing.assert_allclose(fit.variances, state(bins, truth)[1], atol=1e-4)


@pytest.mark.parametrize("rule", [SBL, SURE_Z])
def test_each_rule_ends_at_the_minimum_of_its_own_risk(rule):
    parameters = np.array([0.5, 0.4, 1.0, 0.6, 0.4, 0.2, 0.9, 0.3])
    sample = model(1.0, parameters) + 0.2 * sample_covariances(np.random.default_rng(1), 1)[0]
    bins, out = make_bins([sample], np.ones(1)), np.zeros((2, 2))
    plain, whitened, *_ = look(bins, *state(bins, parameters * [1, 1, 0, 0, 1, 1, 1, 1]))[1]
    columns, start = np.linalg.cholesky(sample.T[None]), parameters[2:4].reshape(2, 1)
    add_powers(rule, plain, whitened, columns, start, np.ones(1), new_posterior(2, SIZE), out)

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
    cells, _, moments = transform(tone.astype(np.complex64)[None], 64, np.array([9, 10, 11]), 64)
    np.testing.assert_allclose(cells.ravel(), np.fft.fft(tone * signal.get_window("hann", 64))[9:12] / 16, rtol=1e-5)
    np.testing.assert_allclose(moments, [[1.3, 0.3, -0.7], [0, 0, 0]], atol=5e-3)
