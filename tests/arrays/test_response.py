import numpy as np
import pytest
from bench_scenes import normal, plane_wave, toward, uneven_antennas
from hypothesis import given
from hypothesis import strategies as st

import doa_sbl as ds
from arrays import Calibration
from arrays.jit.compiled import kernel
from arrays.response import respond_at

rng = np.random.default_rng(0)
MIMO = ds.mimo(rng.normal(size=(3, 3)), rng.normal(size=(4, 3)))
MATRIX = np.eye(12) + 0.2 * normal(rng, 12, 12)
_AZIMUTHS, _ELEVATIONS = (mesh.ravel() for mesh in np.meshgrid(np.arange(-180, 180, 6), np.arange(-60, 61, 6)))
_RESPOND = uneven_antennas(rng, MIMO.positions / 3)
ARRAYS = {
    "plain": MIMO,
    "near": MIMO.focused(8),
    "gains": MIMO.calibrated(Calibration(MATRIX[0])),
    "coupled": MIMO.calibrated(Calibration(MATRIX)),
    "cut": ds.MeasuredArray(np.arange(-180, 180, 6), _RESPOND(np.arange(-180, 180, 6))),
    "all": ds.MeasuredArray(_AZIMUTHS, _RESPOND(_AZIMUTHS, _ELEVATIONS), _ELEVATIONS)
    .focused(5)
    .calibrated(Calibration(MATRIX, np.arange(1, 13)))
    .without([5])
    .centred(),
}
azimuths, elevations = st.floats(-180, 180), st.floats(-55, 55)


@kernel
def _respond_at(manifold, ratio, azimuth, elevation, out):
    respond_at(manifold, ratio, azimuth, elevation, out)


def test_the_sign_convention():
    np.testing.assert_allclose(ds.ula(4).steering(30), [1, 1j, -1, -1j], atol=1e-14)


@given(st.integers(2, 40), azimuths, elevations)
def test_a_plane_wave_for_any_count(count, azimuth, elevation):
    positions = np.random.default_rng(count).normal(size=(count, 3)) * 20
    steering = ds.SensorArray(positions).steering(azimuth, elevation)
    np.testing.assert_allclose(steering, plane_wave(positions, azimuth, elevation), atol=1e-12)


@pytest.mark.parametrize("name", ARRAYS)
@given(azimuths, elevations)
def test_derivatives_match_finite_differences(name, azimuth, elevation):
    array, step = ARRAYS[name], 1e-5
    for slope, (across, up) in zip(array.response(azimuth, elevation)[1:], np.eye(2) * step, strict=True):
        change = array.steering(azimuth + across, elevation + up) - array.steering(azimuth - across, elevation - up)
        np.testing.assert_allclose(slope, change / np.radians(2 * step), atol=1e-5)


@pytest.mark.parametrize("array", [MIMO, ds.SensorArray(MIMO.positions)])
def test_a_near_source_follows_the_path_of_each_leg(array):
    antennas = array.positions[None] if array.legs is None else array.legs
    paths = np.linalg.norm(antennas.mean(axis=(0, 1)) + 9 * toward(25, -10) - antennas, axis=2)
    wave = np.prod(9 / paths * np.exp(-2j * np.pi * paths), axis=0)
    for focused in (array.focused(9), array.focused(9).centred(), array.centred().focused(9)):
        ratio = focused.steering(25, -10) / wave
        np.testing.assert_allclose(ratio / ratio[0] * abs(ratio[0]), 1, atol=1e-12)
    np.testing.assert_allclose(array.focused(1e13).steering(25, -10), array.steering(25, -10), atol=1e-10)


def test_focus_is_in_the_arrays_unit_and_removes_the_bias():
    array = ds.ula(16, 2, unit="mm", frequency=75e9)
    paths = np.linalg.norm([0, 15, 0] + 150 * toward(20) - array.coordinates, axis=1)
    data = np.exp(-2j * np.pi * paths * 1e-3 * 75e9 / 299_792_458) / paths
    assert ds.estimate(data, array.focused(150)).azimuth == pytest.approx([20], abs=1e-3)
    assert ds.estimate(data, array).distance == pytest.approx([150], rel=1e-3)


def test_a_calibration_multiplies_the_response():
    np.testing.assert_allclose(ARRAYS["coupled"].steering(40, 5), MATRIX @ plane_wave(MIMO.positions, 40, 5))
    np.testing.assert_allclose(ARRAYS["gains"].steering(40, 5), MATRIX[0] * plane_wave(MIMO.positions, 40, 5))


def test_centring_applies_the_weights_that_whiten_the_noise():
    noise = np.arange(1.0, 13)
    array = MIMO.calibrated(Calibration(MATRIX, noise)).without([3])
    weights = array.channel_weights
    assert weights[3] == 0
    assert np.ptp(np.delete(weights**2 * noise, 3)) < 1e-12
    ratio = np.delete(array.centred().steering(40, 5), 3) / np.delete(weights * array.steering(40, 5), 3)
    np.testing.assert_allclose(ratio / ratio[0] * abs(ratio[0]), 1)
    assert array.centred().steering(40, 5)[3] == 0
    np.testing.assert_allclose(array.centred().centred().steering(40, 5), array.centred().steering(40, 5))


@pytest.mark.parametrize("distance", [None, 3.0])
def test_a_ratio_is_the_same_as_retuning(distance):
    array = ds.SensorArray(MIMO.positions / 5, unit="m", frequency=500, speed=343).focused(distance)
    out = np.empty((3, 12), complex)
    _respond_at(array.manifold, 2.5, np.radians(40), np.radians(5), out)
    np.testing.assert_allclose(out, array.at(1250).response(40, 5), atol=1e-10)
