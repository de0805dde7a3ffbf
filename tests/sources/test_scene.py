"""The simulator's physics, against closed forms. The SNR is so high that the noise is out of sight."""

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import doa_sbl as ds
from doa_sbl.cli.main import main
from doa_sbl.model.settings import Settings
from doa_sbl.sources.simulator import Script, Simulator, Stage, Target

LOUD = 160
SCALE = 10 ** (LOUD / 20)


def line_wave(azimuth, size):
    return np.exp(1j * np.pi * np.arange(size) * np.sin(np.radians(azimuth)))


def likeness(first, second):
    return abs(np.vdot(first, second)) / np.linalg.norm(first) / np.linalg.norm(second)


def parts_of(data, azimuths):
    """The waveform that arrives on a line from each of these directions."""
    atoms = np.stack([line_wave(azimuth, len(data)) for azimuth in azimuths], axis=1)
    return np.linalg.lstsq(atoms, data, rcond=None)[0]


@pytest.mark.parametrize("coherent", [False, True])
def test_a_seed_draws_gains_phases_waveforms_and_noise_in_that_order(coherent):
    """Users have stored results that rest on their seeds."""
    rng = np.random.default_rng(5)

    def normal(*shape):
        return rng.normal(scale=np.sqrt(0.5), size=(*shape, 2)) @ [1, 1j]

    gains = 1 + 0.2 * normal(4)
    signals = 10 * np.exp(2j * np.pi * rng.random((3, 2, 1))) * normal(3, 1 if coherent else 2, 6)
    expected = gains[:, None] * (np.stack([line_wave(-20, 4), line_wave(35, 4)], axis=1) @ signals) + normal(3, 4, 6)
    data = ds.simulate(ds.ula(4), [-20, 35], snapshots=6, frames=3, coherent=coherent, gain_error=0.2, seed=5)
    np.testing.assert_allclose(data, expected, atol=1e-10)


@given(st.floats(-80, 80), st.floats(0, 0.5))
def test_coupling_on_a_line_falls_with_distance_and_alternates_in_sign(azimuth, c):
    matrix = np.array([[1, -c, c / 2, -c / 3], [-c, 1, -c, c / 2], [c / 2, -c, 1, -c], [-c / 3, c / 2, -c, 1]])
    plain, coupled = (ds.simulate(ds.ula(4), azimuth, snr_db=LOUD, coupling=level, seed=0) / SCALE for level in (0, c))
    np.testing.assert_allclose(coupled, matrix @ plain, atol=1e-6)


def test_coupling_arrives_late_and_comes_before_the_receivers_gains():
    pair = ds.SensorArray([0, 25], unit="mm", frequency=299_792_458 / 0.1)  # a quarter of a wavelength
    first, second = ds.simulate(pair.calibrated(ds.Calibration([1, 3j])), 90, snr_db=LOUD, coupling=0.2, seed=0)
    assert second / first == pytest.approx(3j * (1j - 0.2j) / (1 - 0.2j * 1j))


def test_a_mimo_array_couples_its_transmitters_and_its_receivers_apart():
    array = ds.mimo([0, 1], [0, 0.5])
    plain, coupled = (ds.simulate(array, 20, snr_db=LOUD, coupling=level, seed=0) / SCALE for level in (0, 0.2))
    np.testing.assert_allclose(coupled, np.kron([[1, 0.1], [0.1, 1]], [[1, -0.2], [-0.2, 1]]) @ plain, atol=1e-6)


def test_a_radar_frame_is_coupled_alike():
    chirp = ds.Chirp(start_frequency=77e9, slope=30e12, sample_rate=5e6, samples=16, loops=2, chirp_seconds=1e-4)
    array = ds.mimo([0], [0, 0.25, 0.5, 0.75])
    plain, coupled = (ds.simulate_radar(array, chirp, 5, 0, 20, snr_db=140, coupling=c, seed=0) for c in (0, 0.2))
    late = 0.2 * np.array([1j, -1 / 2, -1j / 3])  # a beat's phase grows with the delay
    np.testing.assert_allclose(coupled[:, 0], plain[:, 0] + late @ plain[:, 1:], rtol=1e-4)


@given(st.floats(-80, 80), st.floats(200, 1e5))
def test_a_near_source_sends_a_spherical_wave(azimuth, distance):
    array = ds.ula(8, 50, unit="mm", frequency=299_792_458 / 0.1)
    data = ds.simulate(array, azimuth, snr_db=LOUD, distance=distance, seed=0) / SCALE
    angle = np.radians(azimuth)
    paths = np.hypot(distance * np.cos(angle), distance * np.sin(angle) - 50 * (np.arange(8) - 3.5))
    assert likeness(data, np.exp(-2j * np.pi * paths / 100) / paths) == pytest.approx(1, abs=1e-10)
    np.testing.assert_allclose(np.abs(data), distance / paths, rtol=1e-6)


def test_each_source_has_its_own_distance():
    def heard(snr_db, distance):
        return ds.simulate(ds.ula(8), [10, -30], snr_db=snr_db, distance=distance, seed=0) / SCALE

    expected = heard((LOUD, 0), 5) + heard((0, LOUD), None)
    np.testing.assert_allclose(heard(LOUD, [5, np.inf]), expected, atol=1e-6)


@pytest.mark.parametrize(("spread", "shape"), [(3, {"snapshots": 20_000}), (25, {"frames": 20_000})])
def test_a_spread_source_has_the_covariance_of_a_gaussian_cloud(spread, shape):
    data = ds.simulate(ds.ula(12), 25, snr_db=LOUD, spread=spread, seed=0, **shape) / SCALE
    data = data.T if "frames" in shape else data
    # By the Jacobi-Anger expansion, with E exp(j n angle) of a Gaussian angle.
    lags, n = np.subtract.outer(np.arange(12), np.arange(12))[..., None], np.arange(-60, 61)
    terms = special.jv(n, np.pi * lags) * np.exp(1j * n * np.radians(25) - (n * np.radians(spread)) ** 2 / 2)
    np.testing.assert_allclose(data @ data.conj().T / 20_000, terms.sum(axis=2), atol=0.03)


def test_a_vanishing_spread_is_a_point_wherever_the_origin_lies():
    array = ds.SensorArray(1e4 + np.arange(8) / 2)
    point, cloud = (ds.simulate(array, 25, snr_db=LOUD, snapshots=4, spread=s, seed=0) / SCALE for s in (0, 1e-3))
    np.testing.assert_allclose(cloud, point, atol=2e-3)


def test_an_echo_repeats_its_own_source_at_its_level():
    echoes = [(50, -6), ds.Echo(-60, -20, source=1)]
    data = ds.simulate(ds.ula(8), [10, -20], snr_db=(LOUD, LOUD - 3), snapshots=2000, echoes=echoes, seed=0)
    first, second, of_first, of_second = parts_of(data, [10, -20, 50, -60])
    assert [likeness(first, of_first), likeness(second, of_second)] == pytest.approx([1, 1])
    assert likeness(first, second) < 0.1
    assert np.abs([of_first[0] / first[0], of_second[0] / second[0]]) == pytest.approx([10**-0.3, 0.1], rel=1e-4)


def test_an_echo_comes_from_its_sources_elevation_unless_it_has_its_own():
    array = ds.ura(3, 3)
    for echo, elevation in (((-40, LOUD), 20), ((-40, LOUD, -5), -5)):
        data = ds.simulate(array, 10, 20, snr_db=0, echoes=[echo])
        assert likeness(data, array.steering(-40, elevation)) == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"coupling": -20}, "0.1 for -20 dB"),
        ({"gain_error": np.nan}, "gain error"),
        ({"distance": 1}, "within the array"),
        ({"distance": 0}, "above 0"),
        ({"distance": [5, 6, 7]}, "each of the 2"),
        ({"spread": 90}, "0 to 60"),
        ({"spread": "wide"}, "as numbers"),
        ({"echoes": (40, -6)}, "list of"),
        ({"echoes": [(40, np.nan)]}, "finite"),
        ({"echoes": [(40, -6, 0, 2)]}, "source 2"),
    ],
)
def test_bad_scenes(options, reason):
    with pytest.raises(ds.InputError, match=reason):
        ds.simulate(ds.ula(8), [10, 20], **options)


def test_the_command_and_the_function_draw_the_same(tmp_path):
    options = "--array ula:8 --snapshots 5 --seed 1 --coupling 0.1 --distance 9,inf --spread 0,2 --echo=-40:-3:0:1"
    done = CliRunner().invoke(main, ["simulate", str(tmp_path / "a.npy"), *options.split()])
    assert done.exit_code == 0, done.output
    scene = {"coupling": 0.1, "distance": [9, np.inf], "spread": [0, 2], "echoes": [(-40, -3, 0, 1)]}
    expected = ds.simulate(ds.ula(8), [10, 14], snr_db=25, snapshots=5, frames=1, seed=1, **scene)
    np.testing.assert_allclose(np.load(tmp_path / "a.npy"), expected, atol=1e-4)


@pytest.mark.parametrize("options", ["--echo 1:2:3:4:5", "--echo x", "--range 5 --spread 2", "--coupling 2"])
def test_bad_usage_writes_nothing(tmp_path, options):
    assert CliRunner().invoke(main, ["simulate", str(tmp_path / "a.npy"), *options.split()]).exit_code == 2
    assert not list(tmp_path.iterdir())


def live_frame(*targets, snapshots=1, calibration=None, **script):
    stage = Stage(Script(targets, snr_db=100, **script), seed=0)
    simulator = Simulator(Settings(array="ula:8", snapshots=snapshots), stage)
    simulator.array = simulator.array.calibrated(calibration)
    return simulator.draw(stage.script, 0, np.zeros(1)).data[0]


def test_the_live_simulator_has_the_same_physics():
    expected = ds.simulate(ds.ula(8), 20, snr_db=LOUD, coupling=0.2, distance=4)
    assert likeness(live_frame(Target(20, distance=4), coupling=0.2), expected) == pytest.approx(1)
    cloud = np.linalg.svd(live_frame(Target(20, spread=10), snapshots=100), compute_uv=False)
    assert cloud[1] > 0.3 * cloud[0]
    data = live_frame(Target(-30, is_echo=True), Target(0), Target(40, is_echo=True), snapshots=500)
    first, second, echo = parts_of(data, [-30, 0, 40])
    assert likeness(first, echo) < 0.2 < 0.9999 < likeness(second, echo)


def test_a_live_source_is_kept_outside_the_array():
    assert np.isfinite(live_frame(Target(20, distance=0.01))).all()


def test_calibrating_leaves_the_live_simulators_coupled_hardware_as_it_is():
    calibration = ds.Calibration(np.exp(1j * np.arange(8) ** 2))
    before, after = (live_frame(Target(20), coupling=0.2, calibration=each) for each in (None, calibration))
    assert likeness(before, after) == pytest.approx(1)
