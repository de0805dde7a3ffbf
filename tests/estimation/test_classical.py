"""The classical methods against their textbook formulas, doa-py, and scenes with known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import doa_sbl as ds
from arrays.angles import unit_vectors
from arrays.calibration import Calibration

METHODS = ["bartlett", "capon", "music", "esprit", "iaa", "omp"]
LINE, GRID = ds.ula(12), np.arange(-90, 91.0)


def worst_error(found, azimuth, elevation=0):
    truth = np.stack(np.broadcast_arrays(np.ravel(azimuth), elevation), axis=1)
    assert len(found) == len(truth)
    cosines = unit_vectors(truth) @ unit_vectors(found.directions).T
    return np.degrees(np.arccos(np.minimum(cosines.max(axis=1), 1))).max()


def pair(snapshots=100, array=LINE, **scene):
    return ds.simulate(array, [-21.3, 14.6], snapshots=snapshots, **{"seed": 1} | scene)


def textbook(method, data, azimuths):
    atoms, covariance = np.exp(1j * np.pi * np.outer(range(12), np.sin(np.radians(azimuths)))), data @ data.conj().T
    covariance /= data.shape[1]
    noise = np.linalg.eigh(covariance)[1][:, :-2]
    matrix = {"bartlett": covariance, "capon": np.linalg.inv(covariance), "music": noise @ noise.conj().T}[method]
    form = np.einsum("mn,mk,kn->n", atoms.conj(), matrix, atoms).real
    return form / 144 if method == "bartlett" else 1 / form


@pytest.mark.parametrize("method", ["bartlett", "capon", "music"])
def test_spectrum_and_peaks_are_the_textbook_ones(method):
    data = pair(snr_db=5)
    found = ds.estimate(data, LINE, method=method, n_sources=2, grid=1)
    ratio = found.spectrum / textbook(method, data, GRID)
    assert ratio == pytest.approx(ratio[0] if method == "music" else 1, rel=1e-7)
    for azimuth in found.azimuth:
        fine = azimuth + np.linspace(-0.5, 0.5, 2001)
        assert fine[textbook(method, data, fine).argmax()] == pytest.approx(azimuth, abs=1e-3)


def test_iaa_is_the_textbook_iteration():
    data, atoms = pair(3), LINE.steering(GRID)
    powers = np.mean(np.abs(atoms.conj().T @ data / 12) ** 2, axis=1)
    for _ in range(15):
        inverse = np.linalg.inv(atoms @ np.diag(powers) @ atoms.conj().T)
        powers = np.array([np.mean(abs(a.conj() @ inverse @ data / (a.conj() @ inverse @ a)) ** 2) for a in atoms.T])
    assert ds.estimate(data, LINE, method="iaa", grid=1).spectrum == pytest.approx(powers, rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_agreement_with_doa_py(seed):
    theirs = pytest.importorskip("doa_py.algorithm")
    line = pytest.importorskip("doa_py.arrays").UniformLinearArray(12, 0.5)  # 3e8 Hz makes its metres wavelengths

    def both(method, data, **options):
        data = data - data.mean(axis=1, keepdims=True)  # it removes the mean, and its phases run the other way
        return ds.estimate(data, LINE, method=method, n_sources=2, grid=1, **options), (data.conj(), 2, line, 3e8)

    ours, arguments = both("esprit", pair(snr_db=5, seed=seed))
    assert np.sort(ours.azimuth) == pytest.approx(theirs.esprit(*arguments), abs=1e-5)
    ours, arguments = both("omp", pair(snr_db=5, seed=seed), refine=False)
    assert np.sort(ours.azimuth).tolist() == theirs.omp(*arguments, GRID).tolist()
    ours, arguments = both("music", pair(snr_db=5, seed=seed))
    ratio = ours.spectrum / theirs.music(*arguments, GRID)
    assert ratio == pytest.approx(ratio[0], rel=1e-7)
    ours, arguments = both("music", pair(snr_db=15, seed=seed, coherent=True))
    ratio = ours.spectrum / theirs.music_based.smoothed_music(*arguments, GRID, subarray_size=8)
    assert ratio == pytest.approx(ratio[0], rel=1e-7)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scene", [{"snapshots": 1}, {"snapshots": 4}, {"coherent": True}, {}])
def test_a_line_in_any_element_order(method, scene):
    array = ds.SensorArray(np.random.default_rng(0).permutation(12) * 0.5 + 3)
    data = pair(array=array, snr_db=30, **scene)
    for count in (2, None):
        found = ds.estimate(data, array, method=method, n_sources=count)
        assert worst_error(found, [-21.3, 14.6]) < (0.8 if method in ("bartlett", "omp", "iaa") else 0.2)
    assert 0.4 < found.noise_variance < 2
    assert found.power == pytest.approx(ds.estimate(data, array).power, rel=0.05)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("snapshots", [1, 60])
def test_a_panel_in_any_element_order(method, snapshots):
    array = ds.SensorArray(np.random.default_rng(0).permutation(ds.ura(5, 4).positions))
    data = ds.simulate(array, [-20.3, 30.7], [10.6, -25.2], snr_db=30, snapshots=snapshots, seed=2)
    found = ds.estimate(data, array, method=method)
    assert worst_error(found, [-20.3, 30.7], [10.6, -25.2]) < (2 if method in ("bartlett", "omp", "iaa") else 0.5)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "iaa"])
@given(azimuth=st.floats(-88, 88), scale=st.sampled_from([1e-120, 1, 1e120]), count=st.sampled_from([1, None]))
def test_a_noise_free_source_at_any_scale(method, azimuth, scale, count):
    found = ds.estimate(scale * LINE.steering(azimuth), LINE, method=method, n_sources=count)
    assert worst_error(found, azimuth) < 0.01
    assert found.power == pytest.approx(scale**2, rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
@given(seed=st.integers(0, 1000), size=st.integers(2, 7), snapshots=st.integers(1, 9), count=st.integers(0, 6))
def test_any_small_frame_gives_the_count_asked_for_or_a_reason(method, seed, size, snapshots, count):
    rng = np.random.default_rng(seed)
    data = rng.integers(-1, 2, (size, snapshots)) + 1j * rng.integers(0, 1 + seed % 2, (size, snapshots))
    data *= np.exp(0.3j)  # or half of them would be refused as real
    try:
        found = ds.estimate(data, ds.ula(size), method=method, n_sources=count)
    except ds.InputError as error:
        assert "at most" in str(error)
        return
    assert len(found) == count * (data.any(axis=1).sum() > 1)  # one working channel shows no direction
    assert np.isfinite([*found.azimuth, *found.azimuth_std, *found.power, *found.spectrum, found.noise_variance]).all()


@pytest.mark.parametrize("method", METHODS)
def test_many_frames_with_empty_and_broken_ones(method):
    frames = pair(16, frames=4)
    frames[1], frames[2, 3, 7] = 0, np.nan
    estimator = ds.Estimator(LINE, method=method)
    many = estimator.estimate_many(frames, workers=2)
    assert many.counts.tolist() == [2, 0, 0, 2]
    assert many.failed.tolist() == [False, False, True, False]
    assert not many[1].spectrum.any()
    assert many[3].azimuth.tolist() == estimator.estimate(frames[3]).azimuth.tolist()
    covariance = frames[3] @ frames[3].conj().T / 16
    assert estimator.estimate_covariance(covariance, 16).azimuth == pytest.approx(many[3].azimuth, abs=1e-4)


@pytest.mark.parametrize("method", ["bartlett", "music", "esprit", "omp"])
@pytest.mark.parametrize("azimuths", [[], [3.0, 7.0]])
def test_false_alarms_hold_in_noise_and_beside_an_unresolved_pair(method, azimuths):
    frames = ds.simulate(LINE, azimuths, snr_db=25, snapshots=20, frames=400, seed=3)
    found = ds.Estimator(LINE, method=method, false_alarm=0.02).estimate_many(frames, workers=1)
    is_false = np.abs(found.azimuth - 5) > (9 if azimuths else -1)
    assert len(set(found.frame[is_false])) <= 16  # 8 expected at most


@pytest.mark.parametrize("method", METHODS)
def test_a_source_outside_the_window_is_not_reported(method):
    data = ds.simulate(LINE, [-10.4, 32], snr_db=(10, 20), snapshots=50, seed=4)
    found = ds.estimate(data, LINE, method=method, azimuth=(-30, 30))
    assert worst_error(found, -10.4) < 1


@pytest.mark.parametrize("method", METHODS)
def test_a_dead_channel(method):
    data = pair()
    data[1] = 0
    found = ds.estimate(data, LINE, method=method)
    assert worst_error(found, [-21.3, 14.6]) < 0.5
    assert found.dead_channels.tolist() == [1]


@pytest.mark.parametrize("method", [name for name in METHODS if name != "esprit"])
def test_a_measured_array(method):
    azimuths = np.arange(-60, 61, 2)
    patterns = 1 + 0.3 * np.cos(np.radians(2 * azimuths) + np.arange(12)[:, None] ** 2)
    array = ds.MeasuredArray(azimuths, LINE.steering(azimuths) * patterns)
    assert worst_error(ds.estimate(pair(array=array), array, method=method), [-21.3, 14.6]) < 0.5


def test_a_calibrated_line_serves_music_but_not_esprit():
    array = LINE.calibrated(Calibration(np.exp(1j * np.random.default_rng(5).uniform(-3, 3, 12))))
    assert worst_error(ds.estimate(pair(array=array), array, method="music"), [-21.3, 14.6]) < 0.1
    with pytest.raises(ds.InputError, match="uniform line"):
        ds.Estimator(array, method="esprit")


@pytest.mark.parametrize(
    ("method", "array", "snapshots", "count", "reason"),
    [
        ("esprit", ds.uca(8, 0.5), 50, 1, "uniform line"),
        ("esprit", ds.nested(3, 3), 50, 1, "uniform line"),
        ("capon", ds.uca(8, 0.5), 7, 1, "at least 8 snapshots"),
        ("music", ds.uca(8, 0.5), 1, None, "one snapshot"),
        ("music", ds.uca(8, 0.5), 2, 3, "a snapshot for each"),
        ("music", LINE, 1, 9, "at most 8"),
        ("bartlett", LINE, 50, 12, "at most 11"),
    ],
)
def test_a_method_that_cannot_serve_says_why(method, array, snapshots, count, reason):
    with pytest.raises(ds.InputError, match=reason):
        ds.estimate(pair(snapshots, array), array, method=method, n_sources=count)
