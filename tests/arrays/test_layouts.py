import pickle

import numpy as np
import pytest
from bench_scenes import line, plane_wave

import doa_sbl as ds
from arrays import Calibration, compass_bearing
from arrays.angles import directions_of, unit_vectors, wrap


def test_layouts_lie_where_the_conventions_say():
    np.testing.assert_allclose(ds.ula(3).positions, [[0, 0, 0], [0, 0.5, 0], [0, 1, 0]])
    np.testing.assert_allclose(ds.uca(4, 2).positions, [[2, 0, 0], [0, 2, 0], [-2, 0, 0], [0, -2, 0]], atol=1e-12)
    np.testing.assert_allclose(ds.ura(2, 2, 1).positions, [[0, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1]])
    assert ds.coprime(2, 3, 1).positions[:, 1].tolist() == [0, 2, 3, 4, 6, 9]
    assert ds.nested(3, 3, 1).positions[:, 1].tolist() == [0, 1, 2, 3, 7, 11]


def test_mimo_runs_over_receivers_first_and_keeps_its_legs():
    array = ds.mimo([0, 2], [0, 0.5, 1])
    assert array.positions[:, 1].tolist() == [0, 0.5, 1, 2, 2.5, 3]
    assert array.legs[:, :, 1].tolist() == [[0, 0, 0, 2, 2, 2], [0, 0.5, 1, 0, 0.5, 1]]
    assert array.select([4, 0]).legs[:, :, 1].tolist() == [[2, 0], [0.5, 0]]
    assert ds.ula(4).legs is None


def test_units_and_retuning():
    array = ds.ula(4, 17.15, unit="cm", frequency=1000, speed=343)
    np.testing.assert_allclose(array.positions, line(4))
    np.testing.assert_allclose(array.at(2000).positions, line(4, 1))
    assert array.frequency == 1000


def test_millimetres_follow_the_carrier():
    data = plane_wave(line(8, 1.9467e-3 * 79e9 / 299_792_458), 40)
    array = ds.ula(8, 1.9467, unit="mm", frequency=77e9)
    assert ds.estimate(data, array.at(79e9)).azimuth == pytest.approx([40], abs=0.01)
    assert ds.estimate(data, array).azimuth == pytest.approx([41.26], abs=0.01)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (ds.ula(8, 0.0019467), "too small.*wavelengths: give the unit"),
        (ds.ula(86, 0.0019467), "too small"),
        (ds.ula(8, 1.9467, unit="mm", frequency=79), "too small.*79 Hz"),
        (ds.uca(6, 0.05, unit="m", frequency=4000), "too small.*that of light"),
        (ds.ula(8, 1.9467, unit="m", frequency=79e9), "too large"),
        (ds.uca(5, 170), "too large"),
    ],
)
def test_a_wrong_unit_is_an_error(array, words):
    with pytest.raises(ds.InputError, match=words):
        ds.Estimator(array)


@pytest.mark.parametrize("array", [ds.uca(5, 0.05), ds.ula(2, 0.1), ds.ula(4, 10)])
def test_small_and_sparse_arrays_still_work(array):
    result = ds.estimate(array.steering(1), array, azimuth=(-2, 60) if len(array) != 4 else (-2, 2))
    assert result.azimuth == pytest.approx([1], abs=0.05)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: ds.ula(1), "2 to 4096"),
        (lambda: ds.ula(2.5), "whole number"),
        (lambda: ds.ula(4, -1), "positive"),
        (lambda: ds.ura(100, 100), "2 to 4096"),
        (lambda: ds.coprime(2, 4), "share the factor 2"),
        (lambda: ds.ula(4, frequency=1e9), "Add the unit"),
        (lambda: ds.ula(4).at(1e9), "Add the unit"),
        (lambda: ds.ula(4, unit="mm", frequency=77e9), "needs its spacing"),
        (lambda: ds.ula(4, 2, unit="in"), "Unknown unit"),
        (lambda: ds.ula(4, 2, unit="m").positions, "carrier is needed"),
        (lambda: ds.SensorArray([0, np.nan]), "NaN"),
        (lambda: ds.SensorArray(np.zeros((3, 8))), r"\(3, 8\)"),
        (lambda: ds.SensorArray([1, 1]), "same place"),
        (lambda: ds.ula(4).without([4]), "0 to 3"),
        (lambda: ds.ula(4).without([0, 1, 2]), "Fewer than two"),
        (lambda: ds.ula(8).focused(1), "within the array"),
        (lambda: ds.ula(8).focused(np.nan), "within the array"),
        (lambda: ds.ula(4).calibrated(Calibration(np.ones(5))), "5 channels"),
        (lambda: Calibration(np.ones(3), [1, 0, 1]), "positive noise"),
        (lambda: Calibration(np.ones((2, 3))), "matrix"),
    ],
)
def test_bad_arrays_are_refused(build, words):
    with pytest.raises(ds.InputError, match=words):
        build()


def test_arrays_never_change_and_survive_pickling():
    given = np.arange(4.0)
    array = ds.SensorArray(given).focused(9).calibrated(Calibration([1, 1j, 2, 1], [1, 2, 1, 1])).without([2])
    given[0] = 7
    assert array.positions[0, 1] == 0
    with pytest.raises(AttributeError):
        array.frequency = 1e9
    with pytest.raises(ValueError, match="read-only"):
        array.coordinates[0] = 1
    copy = pickle.loads(pickle.dumps(array))
    np.testing.assert_array_equal(copy.centred().steering(20), array.centred().steering(20))


def test_selecting_keeps_each_channel_with_its_own_state():
    array = ds.ula(5).calibrated(Calibration([1, 2, 3, 4, 5])).without([3]).select([3, 0, 4])
    assert array.left_out == (0,)
    assert array.calibration.gains.tolist() == [4, 1, 5]


def test_a_calibration_holds_only_near_its_frequency():
    calibration = Calibration(np.ones(4), frequency=433e6)
    for array in (ds.ula(4, 0.3, unit="m", frequency=433e6), ds.ula(4)):
        assert array.calibrated(calibration).at(434e6).calibration is calibration
        with pytest.raises(ds.InputError, match=r"433 MHz.*868 MHz"):
            array.calibrated(calibration).at(868e6)


def test_angles():
    assert wrap([180, -180, 190, 720]).tolist() == [180, 180, -170, 0]
    np.testing.assert_allclose(directions_of(unit_vectors([[150, -20]])), [[150, -20]])
    assert compass_bearing([70, -20, 90 + 1e-13], 90).tolist() == [20, 110, 0]
