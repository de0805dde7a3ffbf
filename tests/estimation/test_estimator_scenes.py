"""Scenes with known truth, through both rules of the engine."""

import numpy as np
import plain
import pytest
import scipy.io
from scipy import stats

import doa_sbl as ds

pytestmark = pytest.mark.parametrize("method", ["sbl", "sure-z"])

ARRAYS = {
    "line": ds.ula(8),
    "thinned": ds.SensorArray(np.array([0, 1, 4, 9, 13, 15, 22, 25]) / 2),
    "ring": ds.uca(5, 0.4),
    "panel": ds.ura(4, 4),
    "cloud": ds.SensorArray(np.random.default_rng(0).uniform(0, 2, (10, 3))),
}


def share_right(results, truth, tolerance):
    """Of frames with the right count and every azimuth within the tolerance."""

    def is_right(found):
        errors = np.abs((np.subtract.outer(truth, found) + 180) % 360 - 180)
        return len(found) == len(truth) and errors.min(axis=1).max() < tolerance

    return np.mean([is_right(result.azimuth) for result in results])


@pytest.mark.parametrize("snapshots", [1, 4, 60])
@pytest.mark.parametrize("name", ARRAYS)
def test_noise_raises_false_alarms_near_the_stated_rate(method, name, snapshots):
    array = ARRAYS[name]
    frames = plain.noise(np.random.default_rng(1), 1000, len(array), snapshots)
    alarms = np.count_nonzero(ds.Estimator(array, method=method, false_alarm=0.1).estimate_many(frames).counts)
    assert 40 < alarms <= stats.binom.ppf(0.999, 1000, 0.1)


@pytest.mark.parametrize(
    ("array", "truth", "snr_db", "snapshots", "tolerance"),
    [
        pytest.param(ds.ula(16), [10, 13.6], 22, 1, 1.5, id="half a beam"),
        pytest.param(ds.ula(16), [0, 11], (40, 10), 1, 1.5, id="weak beside strong"),
        pytest.param(ds.ula(16), [-40, -22, -6, 10, 27], 25, 1, 0.5, id="five equal"),
        pytest.param(ds.ula(16), np.linspace(-50, 50, 8), 30, 4, 0.5, id="more sources than snapshots"),
        pytest.param(ds.ula(16), np.linspace(-55, 55, 12), 20, 100, 0.5, id="twelve of sixteen"),
        pytest.param(ds.ula(16), [10], -12, 100, 3, id="below the eigenvalues"),
        pytest.param(ds.uca(5, 0.4), [-120, 0, 120], 20, 300, 1, id="symmetric on a ring"),
        pytest.param(ds.uca(8, 0.5), [180], 20, 1, 3, id="the seam"),
        pytest.param(ds.ula(16, 0.4), [89, -85], 30, 1, 5, id="endfire"),
        pytest.param(ds.ula(2), [20], 30, 50, 1, id="two elements"),
    ],
)
def test_counts_and_places_sources(method, array, truth, snr_db, snapshots, tolerance):
    frames = plain.frames(array, truth, snr_db=snr_db, snapshots=snapshots, count=100)
    assert share_right(ds.Estimator(array, method=method).estimate_many(frames), truth, tolerance) >= 0.95


@pytest.mark.parametrize("snapshots", [1, 5, 50])
def test_noise_free_data_give_exact_directions_and_powers(method, snapshots):
    array, truth = ds.ula(10), np.array([-33.3, 4.1, 8.2])
    signals = np.array([[3], [2], [1]]) * np.exp(2j * np.pi * np.random.default_rng(0).random((3, snapshots)))
    result = ds.estimate(plain.steering(array.positions, truth) @ signals, array, method=method)
    np.testing.assert_allclose(result.azimuth, truth, atol=1e-5)
    np.testing.assert_allclose(result.power, [9, 4, 1], rtol=1e-4)
    np.testing.assert_allclose(result.amplitudes, signals, atol=1e-4)


def test_a_panel_gives_both_angles_with_honest_errors(method):
    array = ds.ura(6, 6)
    frames = plain.frames(array, 25, -15, snr_db=10, count=500)
    results = ds.Estimator(array, method=method, n_sources=1).estimate_many(frames)
    assert 0.9 < np.mean(np.abs(results.azimuth - 25) < 1.96 * results.azimuth_std) < 0.98
    assert 0.9 < np.mean(np.abs(results.elevation + 15) < 1.96 * results.elevation_std) < 0.98


def test_coherent_sources_need_no_setting(method):
    array, rng = ds.ula(8), np.random.default_rng(0)
    mixed = plain.steering(array.positions, [-10, 25]) @ [1, 0.8j]
    data = 10 * np.outer(mixed, plain.noise(rng, 100)) + plain.noise(rng, 8, 100)
    np.testing.assert_allclose(ds.estimate(data, array, method=method).azimuth, [-10, 25], atol=0.5)


@pytest.mark.parametrize("truth", [[-40, 5, 30], [5]])
def test_the_count_need_not_be_given(method, truth):
    data = plain.frames(ds.ula(16), truth, snr_db=15, snapshots=50)[0]
    np.testing.assert_allclose(np.sort(ds.estimate(data, ds.ula(16), method=method).azimuth), truth, atol=0.5)


def test_gain_errors_do_not_pass_for_sources_or_noise(method):
    array, rng = ds.ula(16), np.random.default_rng(0)
    clean = plain.frames(array, [-20, 8], snr_db=(340, 305), snapshots=200, count=50) * 1e-15
    frames = (1 + 0.1 * plain.noise(rng, 16, 1)) * clean + plain.noise(rng, *clean.shape)
    results = ds.Estimator(array, method=method).estimate_many(frames)
    assert share_right(results, [-20, 8], 1) >= 0.95
    np.testing.assert_allclose(results.noise_variance, 1, rtol=0.15)


def test_unequal_noise_does_not_pass_for_sources(method):
    array, rng = ds.ula(8), np.random.default_rng(0)
    clean = plain.frames(array, 20, snr_db=305, snapshots=2000, count=50) * 1e-15
    frames = clean + 10 ** (rng.uniform(-6, 6, (8, 1)) / 20) * plain.noise(rng, *clean.shape)
    assert share_right(ds.Estimator(array, method=method).estimate_many(frames), [20], 0.3) >= 0.95


@pytest.mark.parametrize("snapshots", [1, 50])
def test_a_dead_channel_is_left_out_and_named(method, snapshots):
    array = ds.ula(16)
    data = plain.frames(array, [-20, 8], snr_db=30, snapshots=snapshots)[0]
    data[5] = 0.1 * plain.noise(np.random.default_rng(0), snapshots)
    result = ds.estimate(data, array, method=method, false_alarm=1e-3)
    np.testing.assert_allclose(np.sort(result.azimuth), [-20, 8], atol=0.1)
    assert list(result.dead_channels) == [5]
    assert "Channel 5" in str(result)


@pytest.mark.parametrize("n_sources", [None, 1])
def test_a_strong_source_outside_the_view_leaves_no_trace(method, n_sources):
    array = ds.ula(16)
    frames = plain.frames(array, [5, 50], snr_db=(10, 40), count=100)
    estimator = ds.Estimator(array, method=method, azimuth=(-30, 30), n_sources=n_sources)
    assert share_right(estimator.estimate_many(frames), [5], 1.5) >= 0.95


def test_a_channel_that_is_far_too_loud_is_left_out(method):
    array = ds.ula(16)
    frames = plain.frames(array, [10, -30], snr_db=10, snapshots=100, count=40)
    frames[:, 3] *= 100
    frames[:, 5] *= 0.01
    results = ds.Estimator(array, method=method).estimate_many(frames)
    assert share_right(results, [10, -30], 0.5) >= 0.95
    assert list(results.dead_channels) == [3, 5]


def test_a_channel_on_which_sources_cancel_is_not_called_dead(method):
    array, rng = ds.ula(16), np.random.default_rng(0)
    data = np.outer(plain.steering(array.positions, [0, 30]).sum(axis=1), 30 * plain.noise(rng, 100))
    result = ds.estimate(data + plain.noise(rng, 16, 100), array, method=method)
    assert len(result) == 2
    assert not len(result.dead_channels)


def test_padding_with_zeros_changes_nothing(method):
    estimator = ds.Estimator(ds.ula(16), method=method)
    frames = plain.frames(estimator.array, [10, -30], snr_db=10, snapshots=2, count=30)
    padded = np.pad(frames, [(0, 0), (0, 0), (0, 30)])
    np.testing.assert_allclose(
        estimator.estimate_many(padded).azimuth, estimator.estimate_many(frames).azimuth, atol=1e-3
    )


def test_on_a_grid_a_source_outside_shows_in_neither_the_spectrum_nor_a_sure_direction(method):
    array = ds.ula(16)
    data = plain.frames(array, [10, 40], snr_db=(10, 30), snapshots=20)[0]
    windowed = ds.estimate(data, array, method=method, azimuth=(-30, 30), refine=False)
    assert windowed.grid[windowed.spectrum.argmax(), 0] == 10
    listed = ds.estimate(data, array, method=method, grid=np.arange(20.0), refine=False)
    assert listed.azimuth_std[0] == pytest.approx(21, abs=0.1)


def test_of_two_grating_lobes_the_one_nearer_the_front_is_reported(method):
    array = ds.ula(8, spacing=1)
    for truth in np.linspace(-26, 26, 14):
        frames = plain.frames(array, truth, count=20)
        assert share_right(ds.Estimator(array, method=method, n_sources=1).estimate_many(frames), [truth], 1) == 1


def test_more_sources_than_elements(method):
    array, truth = ds.nested(3, 3), np.linspace(-48, 48, 8)
    if method == "sure-z":
        with pytest.raises(ds.InputError, match="at most 5"):
            ds.Estimator(array, method=method, n_sources=8)
    else:
        frames = plain.frames(array, truth, snr_db=10, snapshots=500, count=20)
        assert share_right(ds.Estimator(array).estimate_many(frames), truth, 2) >= 0.9


def test_a_real_radar_snapshot_shows_its_two_reflectors(method, shared):
    variables = scipy.io.loadmat(shared / "data/cascade86/realData_demo.mat")
    (snapshot,) = (value for value in variables.values() if np.size(value) == 86)
    result = ds.estimate(snapshot.ravel(), ds.ula(86), method=method)
    np.testing.assert_allclose(np.sort(result.azimuth[:2]), [0, 7], atol=0.3)
    assert (result.power[2:] < result.power[1] / 10**1.5).all()
