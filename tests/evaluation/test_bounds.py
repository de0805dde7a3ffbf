"""The bounds against Fisher matrices from finite differences, and a closed form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import doa_sbl as ds
from arrays.calibration import Calibration


def slopes(function, at):
    return np.array([(function(at + step) - function(at - step)) / 2e-5 for step in 1e-5 * np.eye(len(at))])


def deviations(information, count):
    return np.sqrt(np.linalg.inv(information).diagonal()[:count])


def gaussian_information(covariance, at):
    changes = np.linalg.inv(covariance(at)) @ slopes(covariance, at)
    return np.einsum("aij,bji->ab", changes, changes).real


def scene(seed, count, angles):
    """A random array with coupling, its atoms as a function of the unknown angles, and the true values."""
    rng = np.random.default_rng(seed)
    coupling = np.eye(7) + 0.2 * rng.normal(size=(7, 7, 2)) @ [1, 1j]
    coupling *= np.sqrt(7) / np.linalg.norm(coupling)  # the SNR is that of the mean channel
    array = ds.SensorArray(rng.uniform(-1, 1, (7, 3))).calibrated(Calibration(coupling))
    azimuth, elevation = rng.uniform(-170, 170, count), rng.uniform(-60, 60, count)
    unknown = np.r_[azimuth, elevation][: angles * count]
    place = {"azimuth": azimuth, "elevation": elevation, "angles": ["azimuth", "both"][angles - 1]}
    return (
        rng,
        array,
        place,
        unknown,
        lambda x: array.steering(x[:count], x[count : 2 * count] if angles == 2 else elevation),
    )


CASES = {"seed": st.integers(0, 10_000), "count": st.integers(1, 3), "angles": st.integers(1, 2)}


@given(snapshots=st.integers(1, 3), **CASES)
def test_deterministic_bound(seed, count, angles, snapshots):
    rng, array, place, unknown, atoms = scene(seed, count, angles)
    parts = rng.normal(size=(count, snapshots, 2))
    signals = parts @ [1, 1j]

    def mean(x):
        return (atoms(x) @ (x[len(unknown) :].reshape(parts.shape) @ [1, 1j])).ravel()

    jacobian = slopes(mean, np.r_[unknown, parts.ravel()])
    moments = signals @ signals.conj().T / snapshots
    levels = np.sqrt(moments.diagonal().real)
    correlation = moments / np.outer(levels, levels)
    bound = ds.cramer_rao(array, **place, snr_db=20 * np.log10(levels), snapshots=snapshots, correlation=correlation)
    expected = deviations(2 * (jacobian.conj() @ jacobian.T).real, len(unknown))
    assert np.concatenate(bound[:angles]) == pytest.approx(expected, rel=1e-5)


@given(**CASES)
def test_stochastic_bound(seed, count, angles):
    rng, array, place, unknown, atoms = scene(seed, count, angles)
    signals = rng.normal(size=(count, 5, 2)) @ [1, 1j]
    moments = signals @ signals.conj().T / 5

    def covariance(x):
        packed = x[len(unknown) : -1].reshape(count, count)
        sources = (packed + packed.T) / 2 + 1j * (packed - packed.T) / 2
        return atoms(x) @ sources @ atoms(x).conj().T + x[-1] * np.eye(7)

    information = 40 * gaussian_information(covariance, np.r_[unknown, (moments.real + moments.imag).ravel(), 1])
    levels = np.sqrt(moments.diagonal().real)
    options = {"snapshots": 40, "model": "stochastic", "correlation": moments / np.outer(levels, levels)}
    bound = ds.cramer_rao(array, **place, snr_db=20 * np.log10(levels), **options)
    assert np.concatenate(bound[:angles]) == pytest.approx(deviations(information, len(unknown)), rel=1e-5)


def test_more_uncorrelated_sources_than_elements():
    array, azimuths, powers = ds.nested(3, 3), np.linspace(-55, 50, 8), np.linspace(1, 4, 8)

    def covariance(x):
        return array.steering(x[:8]) * x[8:16] @ array.steering(x[:8]).conj().T + x[16] * np.eye(6)

    expected = deviations(100 * gaussian_information(covariance, np.r_[azimuths, powers, 1]), 8)
    bound = ds.cramer_rao(array, azimuths, snr_db=10 * np.log10(powers), snapshots=100, model="stochastic")
    assert bound.azimuth == pytest.approx(expected, rel=1e-5)


def test_closed_form_for_one_source_on_a_line():
    expected = np.degrees(np.sqrt(6 / (100 * 16 * 255)) / (np.pi * np.cos(np.radians(30))))
    bound = ds.cramer_rao(ds.ula(16), 30, snr_db=20)
    assert bound.azimuth == pytest.approx([expected])
    assert bound.elevation.tolist() == [0]


def test_a_channel_left_out_does_not_count():
    bound = ds.cramer_rao(ds.ula(6).without([5]), [0, 30], snr_db=10)
    assert bound.azimuth == pytest.approx(ds.cramer_rao(ds.ula(5), [0, 30], snr_db=10).azimuth)


@pytest.mark.parametrize(
    ("azimuths", "options", "is_finite"),
    [
        ([90, 10], {}, [False, True]),
        ([10, 10], {}, [False, False]),
        ([-40, -10, 10, 40], {}, [False] * 4),
        ([-40, -10, 10, 40], {"model": "stochastic"}, [False] * 4),
        ([10], {"angles": "both", "elevation": 20}, [False]),
    ],
)
def test_angles_that_the_data_cannot_fix_have_no_bound(azimuths, options, is_finite):
    assert np.isfinite(ds.cramer_rao(ds.ula(4), azimuths, snr_db=10, **options).azimuth).tolist() == is_finite


@pytest.mark.parametrize(
    "options",
    [{"model": "x"}, {"snapshots": 0}, {"snr_db": [1, 2, 3]}, {"snr_db": np.nan}, {"angles": 2}, {"correlation": 1}],
)
def test_bad_input(options):
    with pytest.raises(ds.InputError):
        ds.cramer_rao(ds.ula(4), [0, 20], **{"snr_db": 10} | options)
