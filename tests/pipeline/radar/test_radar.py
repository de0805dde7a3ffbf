import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from radar_mixer import HALF_WAVE_77, antennas, line_of_eight, make_chirp, mix, small_chirp

from arrays.boards import board
from arrays.calibration import Calibration
from arrays.layouts import mimo, ula
from doa_sbl.estimation.estimator import estimate
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.process import process
from doa_sbl.pipeline.radar import estimate_radar
from doa_sbl.pipeline.radar.range_doppler import RangeDoppler

SMALL = small_chirp()
ROW = [(0, 0), (1, 0), (2, 0), (3, 0)]
AT_77 = antennas([(0, 0), (4, 0)], HALF_WAVE_77), antennas(ROW, HALF_WAVE_77)
LINE = board("awr1642boost")
methods = pytest.mark.parametrize("method", ["sbl", "sure-z"])


def on_line(targets, noise=0.2, seed=0, chirp=SMALL):
    return mix(chirp, *line_of_eight(chirp), targets, noise, seed)


def table(picture, *names):
    """Rows of these columns, by rising azimuth."""
    points = picture.points
    return np.stack([points[name] for name in names or ("range_m", "velocity_mps", "azimuth_deg")], axis=1)[
        points["azimuth_deg"].argsort()
    ]


def azimuths(cube, array=LINE, chirp=SMALL, **options):
    return np.sort(estimate_radar(cube, array, chirp, **options).points["azimuth_deg"])


@methods
def test_the_simulated_mixer(method):
    chirp, array = make_chirp(), mimo(*AT_77, unit="m")
    cube = mix(chirp, *AT_77, [(5, 3, 20, 0, 1)])
    picture = estimate_radar(cube, array, chirp, method=method)
    np.testing.assert_allclose(table(picture), [[5, 3, 20]], atol=0.02)
    np.testing.assert_allclose(table(picture, "x_m", "y_m", "z_m"), [[4.698, 1.710, 0]], atol=0.005)
    row, column = np.unravel_index(picture.power.argmax(), picture.power.shape)
    assert (round(picture.ranges[column], 2), round(picture.velocities[row], 2)) == (4.98, 3.01)

    def azimuth(snapshot):
        return estimate(snapshot, array.at(chirp.centre_frequency), n_sources=1).azimuth[0]

    cell = RangeDoppler(cube, chirp).snapshots(np.array([20, 20]), np.array([51, 51]), np.array([20.0, 0.0]))
    assert [azimuth(cell[0]), azimuth(cell[1]), azimuth(cell[0].conj())] == pytest.approx([20, 16.5, -20], abs=0.1)


def test_a_phase_that_rises_90_degrees_a_column_is_30_degrees_to_the_right():
    tone = np.exp(2j * np.pi * 40 * np.arange(64) / 64) * 1j ** np.arange(8)[:, None]
    picture = estimate_radar(np.tile(tone, (16, 1, 1)), LINE, SMALL)
    ti_x, ti_y = 40 * SMALL.range_step * np.array([np.sin(np.pi / 6), np.cos(np.pi / 6)])
    np.testing.assert_allclose(
        table(picture, "azimuth_deg", "x_m", "y_m", "power_db"), [[-30, ti_y, -ti_x, 0]], atol=0.01
    )


@methods
@pytest.mark.parametrize("phase", [1, 1j, -1])
def test_two_targets_in_one_cell_half_a_beam_apart(method, phase):
    picture = estimate_radar(on_line([(3, 2, 0, 0, 1), (3, 2, 7.2, 0, phase)], noise=0.05), LINE, SMALL, method=method)
    np.testing.assert_allclose(table(picture), [[3, 2, 0], [3, 2, 7.2]], atol=0.5)
    np.testing.assert_array_equal(picture.cell(3.03, 2.1).azimuth, picture.points["azimuth_deg"])
    assert not len(picture.cell(5, -3))


@methods
@pytest.mark.parametrize("velocity", [15, -15, 7, -11, 4.8, 24])
def test_a_fast_target_neither_splits_nor_shifts(method, velocity):
    chirp = make_chirp()
    cube = mix(chirp, *AT_77, [(5, velocity, 20, 0, 1)], noise=1)
    picture = estimate_radar(cube, mimo(*AT_77, unit="m"), chirp, method=method)
    assert (np.abs(table(picture) - [[5, velocity, 20]]) < [0.01, 0.02, 0.15]).all()
    assert len(picture) == len(picture.cell(5, picture.on_map(velocity))) == 1


def test_the_phase_between_chirps_alone_unwraps_a_pair():
    chirp = small_chirp(loops=4)  # too short a frame to see a target move
    cube = on_line([(3, 7, -20, 0, 1), (3, 7, 35, 0, 1)], noise=0.05, chirp=chirp)
    np.testing.assert_allclose(table(estimate_radar(cube, LINE, chirp)), [[3, 7, -20], [3, 7, 35]], atol=0.3)
    assert (estimate_radar(cube, LINE, chirp, unwrap_velocity=False).points["velocity_mps"] < 0).all()


@pytest.mark.parametrize(("loops", "dead"), [(16, []), (16, [1, 5]), (1, [])])
def test_the_false_alarm_rate_holds_for_the_whole_frame(loops, dead):
    chirp = small_chirp(loops=loops)
    noise = np.random.default_rng(0).normal(size=(300, *chirp.shape, 2)) @ [1, 1j]
    noise[:, :, dead] = 0
    results = process(Block(noise, LINE, kind="radar", chirp=chirp), Settings(false_alarm=0.1))
    assert results.empty >= 270


@given(st.floats(0.5, 5.5), st.floats(-4.7, 4.7), st.floats(-60, 60), st.floats(0, 4), st.integers(0, 99))
def test_a_strong_target_on_a_real_board_is_one_point(distance, velocity, azimuth, decades, seed):
    errors = np.random.default_rng(seed).normal(scale=0.04, size=(6, 2)) @ [1, 1j]
    gains = np.kron(1 + errors[:2], 1 + errors[2:])
    cube = on_line([(distance, velocity, azimuth, 0, 10**decades)], noise=0) * gains[:, None] + on_line([], 1, seed)
    assert azimuths(cube, false_alarm=1e-4) == pytest.approx([azimuth], abs=3.5)


def test_a_weak_target_shows_beside_a_strong_one():
    cube = on_line([(2, 1.1, -10, 0, 300), (3.5, 1.1, 15, 0, 1), (2, -3.3, 40, 0, 3)])
    assert azimuths(cube) == pytest.approx([-10, 15, 40], abs=1)


@methods
def test_a_pedestrian_shows_25_db_below_a_lorry_in_its_cell(method):
    cube = on_line([(3, 1, -30, 0, 10), (3, 1, 20, 0, 10 * 10 ** (-25 / 20))], noise=1)
    assert azimuths(cube, method=method) == pytest.approx([-30, 20], abs=1.5)
    assert azimuths(cube, method=method, cell_dynamic_range=15) == pytest.approx([-30], abs=0.1)


@pytest.mark.parametrize("bins", [0.5, 1, 1.5, 2])
@pytest.mark.parametrize("start", [3, 3.03, 3.06])
def test_neighbours_in_range_are_parted_by_direction(start, bins):
    truth = [(start, 1, -30), (start + bins * SMALL.range_step, 1.2, 25)]
    picture = estimate_radar(on_line([(*target, 0, 1) for target in truth]), LINE, SMALL)
    assert len(picture) == 2
    assert (np.abs(table(picture) - truth) < [0.02, 0.1, 0.5]).all()


def test_the_sidelobes_of_leakage_are_no_second_target():
    assert azimuths(on_line([(0.14, 0, 40, 0, 300), (0.9, 0, -20, 0, 3)]), min_range=0.5) == pytest.approx([-20], abs=1)


def test_leakage_and_clutter():
    cube = on_line([(0.08, 0, 70, 0, 100), (2, 0, -10, 0, 30), (2, 2.4, 15, 0, 1), (4, 0.25, 40, 0, 3)]) + 50
    assert azimuths(cube) == pytest.approx([-10, 15, 40], abs=1)
    assert azimuths(cube, remove_clutter=True) == pytest.approx([15, 40], abs=1.5)
    assert azimuths(cube, min_range=3) == pytest.approx([40], abs=1)


def test_each_cell_of_a_large_array_is_steered_at_its_own_range():
    chirp = small_chirp(transmitters=(0, 1, 2, 3), receivers=tuple(range(12)), slope=10e12)
    tx, rx = (
        antennas([(12 * n, 0) for n in range(4)], HALF_WAVE_77),
        antennas([(n, 0) for n in range(12)], HALF_WAVE_77),
    )
    cube = mix(chirp, tx, rx, [(0.9, 0, -15, 0, 1), (3, 1, 5, 0, 1), (12, -1, 25, 0, 1)], noise=0.3)
    picture = estimate_radar(cube, mimo(tx, rx, unit="m"), chirp)
    assert table(picture, "azimuth_deg")[:, 0] == pytest.approx([-15, 5, 25], abs=0.05)
    assert picture.cell(0.9, 0).snr_db > 30  # plane waves would leave a misfit far above the noise


@pytest.mark.parametrize("azimuth", [[40], [-55, 0], [-0.35, 0.35]])
def test_an_array_as_long_as_a_range_bin_splits_no_target(azimuth):
    chirp = small_chirp(transmitters=tuple(range(6)), receivers=tuple(range(14)), slope=50e12, loops=4)
    tx, rx = (antennas([(step * n, 0) for n in range(count)], HALF_WAVE_77) for step, count in [(14, 6), (1, 14)])
    cube = mix(chirp, tx, rx, [(3, 0, angle, 0, 1) for angle in azimuth], noise=0.05)
    assert azimuths(cube, mimo(tx, rx, unit="m"), chirp) == pytest.approx(azimuth, abs=0.1)


@pytest.mark.parametrize("carries", ["nothing", "signs", "measured", "calibration"])
def test_polarity_and_gains_are_applied_once(carries):
    tx, rx = antennas([(0, 0), (2, 0), (2, 2)], 2.426e-3), antennas([(0, 0), (0, 1), (1, 1), (1, 0)], 2.426e-3)
    by_number = np.tile([1, -1, -1, 1], 3) * np.exp(1j * np.arange(12) ** 2 * (carries in ("measured", "calibration")))
    faults = by_number.reshape(3, 4)[[0, 2, 1]].ravel()
    gains = None if carries == "nothing" else tuple(1 / faults)
    chirp = small_chirp(start_frequency=60e9, transmitters=(0, 2, 1), gains=gains, range_bias=0.1)
    array = board("iwr6843isk-ods").calibrated(Calibration(by_number.conj()))
    cube = mix(chirp, tx, rx, [(3.1, -2, 25, 15, 1)], noise=0.1) * faults[:, None]
    picture = estimate_radar(cube, array if carries == "calibration" else "iwr6843isk-ods", chirp)
    np.testing.assert_allclose(table(picture, "azimuth_deg", "elevation_deg"), [[25, 15]], atol=0.2)
    np.testing.assert_allclose(table(picture, "range_m", "z_m"), [[3, 0.776]], atol=0.02)


def test_a_configuration_may_use_some_of_a_boards_antennas():
    chirp = small_chirp(transmitters=(2, 0), receivers=(0, 1, 3))
    tx, rx = (antennas(places, chirp.wavelength / 2) for places in ([(0, 1), (2, 0), (4, 1)], ROW))
    assert azimuths(mix(chirp, tx, rx, [(3, 2, -35, 0, 1)], 0.2), "awr1843boost", chirp) == pytest.approx(
        [-35], abs=0.2
    )


def test_a_field_of_view_crops_targets_and_settles_twins():
    assert azimuths(on_line([(2, 0, 10, 0, 1), (4, 0, 50, 0, 1)]), azimuth=(-30, 30)) == pytest.approx([10], abs=0.2)
    tx, rx = (2 * places for places in line_of_eight(SMALL))
    cube, wide = mix(SMALL, tx, rx, [(5, 0, 20, 0, 1)], 0.2), mimo(tx, rx, unit="m")
    assert azimuths(cube, wide, azimuth=(0, 30)) == pytest.approx([20], abs=0.2)
    assert azimuths(cube, wide, azimuth=(-60, -30)) == pytest.approx([-41.15], abs=0.2)
    assert "grating" in " ".join(estimate_radar(cube, wide, SMALL).notes)


@pytest.mark.parametrize(
    "options", [{"method": "omp"}, {"method": "bartlett"}, {"n_sources": 2}, {"refine": False, "grid": 1}]
)
def test_the_estimators_options(options):
    assert azimuths(on_line([(3, 1, -20, 0, 1), (3, 1, 30, 0, 1)]), **options) == pytest.approx([-20, 30], abs=2)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_real_samples_at_any_scale_have_no_mirror_image(scale):
    assert azimuths(scale * on_line([(2, 1, 20, 0, 1)]).real, ula(8)) == pytest.approx([20], abs=0.3)


def test_dead_and_left_out_channels():
    cube = on_line([(3, 1, 20, 0, 1)])
    cube[:, 2], cube[:, 6] = 0, np.nan
    picture = estimate_radar(cube, LINE, SMALL, leave_out=[6])
    assert picture.points["azimuth_deg"] == pytest.approx([20], abs=0.2)
    assert [note[:9] for note in picture.notes] == ["Channel 2"]


def test_a_bad_frame_fails_alone(tmp_path):
    frames = np.stack([on_line([(3, 1, 20, 0, 1)]), on_line([]), np.zeros(SMALL.shape)])
    frames[1, 5, 3, 7] = np.inf
    results = process(Block(frames, LINE, 10, "radar", chirp=SMALL), Settings())
    assert (results.columns["frame"].tolist(), list(results.failed), results.empty) == ([10], [11], 1)
    for index in (0, 2):
        results.estimates[index].plot(tmp_path / "a.png")
    with pytest.raises(InputError, match="NaN"):
        estimate_radar(frames[1], LINE, SMALL)


@pytest.mark.parametrize(
    "options",
    [{"min_range": -1}, {"conjugate": True}, {"false_alarm": 2}, {"method": "x"}, {"cell_dynamic_range": -3}, {"x": 1}],
)
def test_impossible_options(options):
    with pytest.raises(InputError):
        estimate_radar(np.zeros(SMALL.shape, complex), LINE, SMALL, **options)


@methods
def test_a_real_frame(shared, method):
    chirp = make_chirp(
        start_frequency=77.4201e9, slope=60e12, sample_rate=2.5e6, samples=128, loops=128, chirp_seconds=92e-6
    )
    picture = estimate_radar(np.load(shared / "data/openradar/doppler_example_1.npy"), LINE, chirp, method=method)
    for along, across, expected in [(107, 0, -2.4), (60, 7, -6.7), (61, -6, 15.9), (60, -10, 12.0)]:
        found = picture.cell(along * chirp.range_step, across * chirp.velocity_step)
        assert found.azimuth == pytest.approx([expected], abs=0.3)
    assert np.abs(picture.points["velocity_mps"]).max() < chirp.max_velocity


@pytest.mark.parametrize(("name", "seed"), [("awr1843boost", 110), ("awr1843boost", 189), ("awr1642boost", 180)])
def test_gain_errors_make_no_points(name, seed):
    from doa_sbl.files.radar.ti_config import parse_config
    from doa_sbl.sources.radar.simulator import example_config, simulate_radar

    chirp, uniform = parse_config(example_config(name)).chirp, np.random.default_rng(seed).uniform
    scene = np.linspace(1.5, 23, 30) + uniform(-0.1, 0.1, 30), uniform(-3, 3, 30), uniform(-55, 55, 30)
    cube = simulate_radar(name, chirp, *scene, snr_db=uniform(20, 60, 30), gain_error=0.1, seed=seed)
    assert len(estimate_radar(cube, name, chirp)) == 30
