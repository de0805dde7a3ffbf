"""Peaks over every kind of grid, and sources described at given directions."""

import numpy as np
import pytest

import doa_sbl as ds
from doa_sbl.estimation.candidates import CandidateFinder
from doa_sbl.estimation.task import Task
from doa_sbl.solvers.engine import output

RING, RNG = ds.uca(9, 0.7), np.random.default_rng(0)


class Fixed(CandidateFinder):
    directions = None

    def propose(self, frame, count):
        return self.directions


def finder(array, count=None, grid=None, capacity=None):
    return Fixed(Task.of(array, method="test", n_sources=count, grid=grid), capacity)


@pytest.mark.parametrize(
    ("array", "options", "truth"),
    [
        (RING, {}, [[179.7, 0], [60.2, 0]]),
        (RING, {"azimuth": (150, 260)}, [[-179.6, 0], [-120.2, 0]]),
        (RING, {"grid": RNG.permutation(np.arange(0, 360, 3))}, [[-1.2, 0], [100.2, 0]]),
        (RING, {"elevation": (0, 90)}, [[-179.5, 40.3], [35, 89.2]]),
        (RING, {"elevation": (0, 90), "grid": RNG.uniform([-180, 0], [180, 90], (3000, 2))}, [[9, 40], [-99, 61]]),
        (ds.ula(8), {}, [[86.3, 0], [-10.4, 0]]),
        (ds.ura(4, 4), {}, [[80.6, 20.3], [-10.4, -75.1]]),
        (ds.ura(4, 4), {"azimuth": 0}, [[0, 20.3], [0, -35.1]]),
    ],
)
def test_music_finds_noise_free_sources_exactly(array, options, truth):
    truth = np.array(truth, float)
    data = array.steering(*truth.T) @ [[2, 0, 2], [0, 1, 1j]]
    found = ds.estimate(data, array, method="music", n_sources=2, **options)
    assert found.directions == pytest.approx(truth, abs=0.01)


@pytest.mark.parametrize("method", ["bartlett", "iaa"])
@pytest.mark.parametrize("refine", [False, True])
def test_a_source_near_endfire_counts_once(method, refine):
    data = ds.simulate(ds.ula(16), [80, -10], snr_db=(30, 22), snapshots=50, seed=1)
    found = ds.estimate(data, ds.ula(16), method=method, n_sources=2, refine=refine)
    assert found.azimuth == pytest.approx([80, -10], abs=1)
    assert np.isin(found.azimuth, found.grid[:, 0]).all() != refine


def test_a_grating_lobe_is_no_second_source():
    array = ds.ula(8, 1.0)
    data = ds.simulate(array, [20, 3], snr_db=(30, 22), snapshots=50, seed=1)
    found = ds.estimate(data, array, method="bartlett", n_sources=2)
    assert np.sin(np.radians(found.azimuth)) % 1 == pytest.approx(np.sin(np.radians([20, 3])), abs=0.02)
    blind = ds.estimate(data, array, method="music", azimuth=(-25, 25))
    assert blind.azimuth == pytest.approx([20, 3], abs=0.1)


def test_a_source_shared_by_two_points_is_put_between_them():
    ring = finder(RING, grid=1)
    powers = np.zeros(360)
    for azimuth, amplitude in [(180, 0.7), (-179, 0.3), (20, 0.5)]:
        powers[ring.task.grid[:, 0] == azimuth] = amplitude**2
    assert ring.peaks.of_powers(powers, 2) == pytest.approx(np.array([[-179.7, 0], [20, 0]]), abs=1e-3)
    assert len(np.unique(ring.peaks.of_powers(powers, 5), axis=0)) == 5


def test_given_directions_get_least_squares_powers_and_the_bound_as_their_error():
    array, azimuths = ds.ula(8), [-20.0, 31.0]
    data = ds.simulate(array, azimuths, snr_db=(20, 10), snapshots=2000, seed=2)
    fixed = finder(array, 2)
    fixed.directions = np.array([[31.0, 0], [-20, 0]])
    summary, rows = fixed.locate(data[None], 2000)
    amplitudes = np.linalg.lstsq(array.steering(azimuths), data)[0]
    assert rows[:, output.AZIMUTH].tolist() == azimuths
    assert rows[:, output.POWER] == pytest.approx(np.mean(np.abs(amplitudes) ** 2, axis=1), rel=0.02)
    assert summary[0, output.NOISE] == pytest.approx(1, rel=0.03)
    bound = ds.cramer_rao(array, azimuths, snr_db=(20, 10), snapshots=2000, model="stochastic")
    assert rows[:, output.AZIMUTH_STD] == pytest.approx(bound.azimuth, rel=0.05)


def test_more_given_directions_than_elements():
    array, azimuths = ds.nested(3, 3), np.linspace(-55, 55, 8)
    fixed = finder(array, 8, capacity=11)
    fixed.directions = np.stack([azimuths, 0 * azimuths], axis=1)
    _, rows = fixed.locate(ds.simulate(array, azimuths, snr_db=10, snapshots=3000, seed=3)[None], 3000)
    assert rows[:, output.POWER] == pytest.approx(10, rel=0.15)
    assert (rows[:, output.AZIMUTH_STD] < 0.3).all()
