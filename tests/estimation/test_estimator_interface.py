"""What `Estimator` promises whatever the scene: conventions, errors and invariances."""

import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st

import doa_sbl as ds

LINE, RING = ds.ula(8), ds.uca(9, 0.7)
seeds, lengths = st.integers(0, 10_000), st.sampled_from([1, 3, 40])


def test_the_sign_convention():
    data = np.array([1, 1j, -1, -1j])
    result = ds.estimate(data, ds.ula(4))
    assert result.azimuth == pytest.approx([30])
    assert result.grid[result.spectrum.argmax(), 0] == result.grid[result.beam.argmax(), 0] == 30
    assert "30.00" in str(result)
    assert ds.estimate(data.conj(), ds.ula(4)).azimuth == pytest.approx([-30])


def test_transposed_data_get_both_shapes_and_the_remedy():
    with pytest.raises(ds.InputError, match=r"\(8, snapshots\).*\(100, 8\).*Transpose"):
        ds.estimate(np.ones((100, 8)), LINE)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_data_that_are_not_finite_fail_their_own_frame_only(bad):
    frames = plain.frames(LINE, 20, snapshots=10, count=3)
    frames[1, 3, 7] = bad
    with pytest.raises(ds.InputError, match="NaN or infinity"):
        ds.estimate(frames[1], LINE)
    results = ds.Estimator(LINE).estimate_many(frames)
    assert list(results.failed) == [False, True, False]
    assert list(results.frame) == [0, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_sources": 40}, "at most"),
        ({"n_sources": -1}, "whole number"),
        ({"n_sources": 1.5}, "whole number"),
        ({"false_alarm": 0}, "between 0 and 1"),
        ({"noise_variance": -1}, "positive"),
        ({"method": "sure"}, "Choose one of"),
        ({"method": "oracle-x"}, "true signal"),
        ({"azimuth": (60, -60)}, "low to high"),
        ({"grid": 1e-9}, "limit"),
        ({"grid": [[1, 2, 3]]}, "shape"),
    ],
)
def test_impossible_options_are_named(options, message):
    with pytest.raises(ds.InputError, match=message):
        ds.Estimator(LINE, **options)


@pytest.mark.parametrize("data", ["text", None, [[1, 2], [3]], np.ones((8, 0)), np.ones((2, 8, 3)), 3.0])
def test_unusable_data_are_refused(data):
    with pytest.raises(ds.InputError):
        ds.estimate(data, LINE)


def test_a_covariance_is_not_taken_for_snapshots():
    data = plain.frames(LINE, 20, snapshots=50)[0]
    with pytest.raises(ds.InputError, match="estimate_covariance"):
        ds.estimate(data @ data.conj().T, LINE)


def test_zeros_give_no_sources_and_a_finite_plot(tmp_path):
    result = ds.estimate(np.zeros((8, 16)), LINE)
    assert len(result) == 0
    assert not result.spectrum.any()
    assert np.isfinite(result.plot(tmp_path / "empty.png").axes[0].get_ylim()).all()


def test_the_plot_puts_a_stem_at_the_source():
    axes = ds.estimate([1, 1j, -1, -1j], ds.ula(4)).plot().axes[0]
    assert axes.containers[0].lines[0].get_xdata() == pytest.approx([30])


def test_a_given_count_is_returned_exactly():
    for snapshots in (1, 4, 50):
        frames = plain.frames(LINE, [-20, 8], snapshots=snapshots, count=20)
        for count in range(8):
            assert (ds.Estimator(LINE, n_sources=count).estimate_many(frames).counts == count).all()


def test_without_refinement_sources_lie_on_the_grid_under_the_spectrum_of_solve():
    data = plain.frames(LINE, [-20.4, 8.3], snr_db=35)[0]
    result = ds.estimate(data, LINE, grid=2, refine=False)
    assert sorted(result.azimuth) == [-20, 8]
    expected = ds.solve(plain.steering(LINE.positions, result.grid[:, 0]), data).power
    np.testing.assert_allclose(result.spectrum, expected, atol=1e-3 * expected.max())


def test_a_result_outlives_changes_to_its_data():
    frames = plain.frames(LINE, 20, count=2)
    expected = ds.estimate(frames[0].copy(), LINE).amplitudes
    one, many = ds.estimate(frames[0], LINE), ds.Estimator(LINE).estimate_many(frames)
    frames[:] = 0
    np.testing.assert_allclose([one.amplitudes, many[0].amplitudes], [expected, expected])


def test_estimators_and_results_can_be_sent_to_other_processes():
    data = plain.frames(LINE, [20, -5])[0]
    result = ds.estimate(data, LINE, false_alarm=0.001)
    estimator, copy = pickle.loads(pickle.dumps((ds.Estimator(LINE, false_alarm=0.001), result)))
    np.testing.assert_array_equal(estimator.estimate(data).azimuth, result.azimuth)
    np.testing.assert_array_equal(copy.spectrum, result.spectrum)


@given(seed=seeds, snapshots=lengths, exponent=st.integers(-100, 100), phase=st.floats(0, 6.28))
def test_scale_and_phase_change_only_the_power(seed, snapshots, exponent, phase):
    data = plain.frames(RING, [-100, 30], snapshots=snapshots, seed=seed)[0]
    first, second = ds.estimate(data, RING), ds.estimate(data * 10.0**exponent * np.exp(1j * phase), RING)
    np.testing.assert_allclose(second.azimuth, first.azimuth, atol=1e-4)
    np.testing.assert_allclose(second.power / 100.0**exponent, first.power, rtol=1e-4)


@given(seed=seeds, snapshots=lengths, turn=st.floats(-180, 180))
def test_order_shift_and_rotation_of_the_array_only_turn_the_sources(seed, snapshots, turn):
    data = plain.frames(RING, [-100, 30], snr_db=(30, 20), snapshots=snapshots, seed=seed)[0]
    order = np.random.default_rng(seed).permutation(len(RING))
    moved = (RING.positions[order, :2] @ [1, 1j]) * np.exp(1j * np.radians(turn)) + (3 - 7j)
    other = ds.SensorArray(np.c_[moved.real, moved.imag])
    first, second = ds.estimate(data, RING, false_alarm=1e-4), ds.estimate(data[order], other, false_alarm=1e-4)
    assert (np.abs((second.azimuth - first.azimuth - turn + 180) % 360 - 180) < 0.2 * first.azimuth_std).all()


@given(seed=seeds, snapshots=st.sampled_from([3, 8, 40]))
def test_a_covariance_gives_what_its_snapshots_give(seed, snapshots):
    data = plain.frames(LINE, [-20, 8], snr_db=(25, 15), snapshots=snapshots, seed=seed)[0]
    estimator = ds.Estimator(LINE)
    first, second = (
        estimator.estimate(data),
        estimator.estimate_covariance(np.inner(data, data.conj()) / snapshots, snapshots),
    )
    np.testing.assert_allclose(second.azimuth, first.azimuth, atol=1e-4)
    np.testing.assert_allclose(second.power, first.power, rtol=1e-4)


@pytest.mark.parametrize("snapshots", [1, 20])
def test_many_frames_and_threads_equal_one_by_one(snapshots):
    frames = plain.frames(RING, [-100, 30, 50], snr_db=8, snapshots=snapshots, count=300)
    estimator = ds.Estimator(RING)
    serial = [estimator.estimate(frame).azimuth for frame in frames[::-1]][::-1]
    with ThreadPoolExecutor(4) as pool:
        threaded = [result.azimuth for result in pool.map(estimator.estimate, frames)]
    for others in (threaded, *([r.azimuth for r in estimator.estimate_many(frames, n)] for n in (1, 3))):
        np.testing.assert_array_equal(np.concatenate(others), np.concatenate(serial))


@given(seed=seeds, snapshots=lengths, n_sources=st.sampled_from([None, 1, 5]), array=st.sampled_from([LINE, RING]))
def test_degenerate_frames_give_finite_results(seed, snapshots, n_sources, array):
    frames = plain.degenerate(np.random.default_rng(seed), 50, len(array), snapshots)
    results = ds.Estimator(array, n_sources=n_sources).estimate_many(frames)
    assert np.isfinite([results.azimuth, results.azimuth_std, results.power, results.snr_db]).all()


def test_a_kernel_is_cached_where_it_can_be_and_still_runs_where_it_cannot(tmp_path):
    shutil.copytree(Path(ds.__file__).parents[1] / "arrays", tmp_path / "arrays", ignore=lambda *_: ["__pycache__"])
    script = "import arrays; print(arrays.ula(4).steering(30).round(6)[1].imag)"
    (tmp_path / "file").touch()
    nowhere = str(tmp_path / "file" / "folder")
    settings = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    settings |= {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, "PYTHONDONTWRITEBYTECODE": "1"}

    def notices():
        run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert run.stdout.strip() == "1.0", run.stderr
        return run.stderr.count("compiling")

    (tmp_path / "arrays/__pycache__").touch()  # a file in the folder's place stops even root from writing
    assert notices() == 1
    (tmp_path / "arrays/__pycache__").unlink()
    assert [notices(), notices()] == [1, 0]
