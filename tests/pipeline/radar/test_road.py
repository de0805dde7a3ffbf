import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from radar_mixer import line_of_eight, make_chirp, mix, small_chirp

from arrays.boards import board
from arrays.layouts import mimo, ula
from doa_sbl.estimation.estimator import Estimator
from doa_sbl.pipeline.radar import estimate_radar
from doa_sbl.pipeline.radar.lines import lines_of
from doa_sbl.pipeline.radar.own_motion import Candidates
from doa_sbl.pipeline.radar.wraps import choose
from doa_sbl.sources.radar import simulate_radar

ROAD = make_chirp(slope=40e12, loops=32, chirp_seconds=64e-6, transmitters=(0, 1, 2))  # 5 m/s is the Doppler limit
SMALL = small_chirp()


def roadside(own, seed, movers=(), count=50, **options):
    """Two rows of still things, and movers (range, velocity, azimuth), on an uncalibrated board."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(2, 16, count), rng.choice([-4, 5], count) + rng.normal(0, 0.5, count)
    still = np.stack([np.hypot(x, y), -(own[0] * x + own[1] * y) / np.hypot(x, y), np.degrees(np.arctan2(y, x))], 1)
    targets = np.vstack([still, *movers])
    snr_db = np.r_[rng.uniform(7, 15, count), np.full(len(movers), 20)]
    cube = simulate_radar("awr1843boost", ROAD, *targets.T, snr_db=snr_db, gain_error=0.15, seed=seed)
    return estimate_radar(cube, "awr1843boost", ROAD, **options)


def ground_speed(points, own):
    azimuth = np.radians(points["azimuth_deg"])
    return points["velocity_mps"] + own[0] * np.cos(azimuth) + own[1] * np.sin(azimuth)


@pytest.mark.parametrize("own", [(0, 0), (5.6, 0), (20, 0), (12, 2), (0, -9), (-7, 0)])
@pytest.mark.parametrize("seed", [0, 1])
def test_the_still_world_gives_the_radars_velocity_and_every_wrap(own, seed):
    picture = roadside(own, seed)
    points = picture.points
    assert picture.radar_velocity == pytest.approx(own, abs=0.1 + 0.05 * np.hypot(*own))
    assert (points["radar_vx_mps"] == picture.radar_velocity[0]).all()
    assert "The radar moves at" in repr(picture)
    assert len(picture) >= 30
    assert np.mean(np.abs(ground_speed(points, own)) < 2.5) >= 0.95
    assert points["moving"].mean() <= 0.1
    assert points["wrap_sure"].mean() >= 0.85


def test_traffic_keeps_its_own_velocity():
    cars = [(7, 1.5, 0), (11, -3, -6), (14, -19, 10)]
    points = roadside((12, 0), 3, cars).points
    for distance, velocity, azimuth in cars:
        near = np.hypot(10 * (points["range_m"] - distance), (points["azimuth_deg"] - azimuth) / 3).argmin()
        assert (points["velocity_mps"][near], points["moving"][near]) == pytest.approx((velocity, 1), abs=0.2)


def test_a_field_of_view_corrects_wraps_and_loses_no_points():
    assert len(roadside((5.6, 0), 4, elevation=(-25, 25))) >= len(roadside((5.6, 0), 4)) - 1


@pytest.mark.parametrize("scene", ["at random", "one lorry"])
def test_without_a_still_world_the_radar_is_taken_to_rest(scene):
    uniform = np.random.default_rng(0).uniform
    velocities, azimuths = (
        (uniform(1, 4.5, 30), uniform(-50, 50, 30)) if scene == "at random" else (3, uniform(8, 14, 30))
    )
    cube = simulate_radar("awr1843boost", ROAD, np.linspace(3, 17, 30), velocities, azimuths, seed=0)
    picture = estimate_radar(cube, "awr1843boost", ROAD)
    assert picture.radar_velocity is None
    assert np.isnan(picture.points["radar_vx_mps"]).all()
    assert picture.points["moving"].all()


@pytest.mark.parametrize(("board", "is_sure"), [("awr1843boost", 1), ("awr1843aop", 0)])
def test_a_wrap_that_looks_like_another_elevation_is_unsure(board, is_sure):
    chirp = small_chirp(transmitters=(0, 1, 2))
    points = estimate_radar(simulate_radar(board, chirp, 3, 1, 20, seed=0), board, chirp).points
    assert (points["velocity_mps"], points["wrap_sure"]) == (pytest.approx([1], abs=0.05), [is_sure])


def test_the_antennas_fan_favours_a_wrap_near_the_ground():
    chirp, right = small_chirp(transmitters=(0, 1, 2), loops=4), 0
    for seed in range(30):
        cube = simulate_radar("awr1843boost", chirp, 3, 4, 10, snr_db=8, seed=seed)
        right += np.any(np.abs(estimate_radar(cube, "awr1843boost", chirp).points["velocity_mps"] - 4) < 1)
    assert right >= 24


@pytest.mark.parametrize(("apart", "column"), [(0.5, 2), (6, 1)])
def test_a_cell_in_doubt_follows_its_neighbours(apart, column):
    velocity = np.tile([-12.0, -2, 8], (4, 1))
    cost = np.array([[9, 3, 0], *[[30, 30, 0]] * 3], float)
    seen = Candidates(velocity, np.tile([1.0, 0, 0], (4, 3, 1)), np.zeros((4, 3)), cost)
    assert choose(seen, 10 + apart * np.arange(4.0), None, ROAD).column.tolist() == [column, 2, 2, 2]


def with_bursts(cube, amplitude, share=1.0):
    rng, cube = np.random.default_rng(0), cube.copy()
    burst = amplitude * np.outer(np.exp(0.9j * np.arange(4)), np.exp(0.3j * np.arange(-4, 4) ** 2))
    for chirp in cube.reshape(-1, 4, cube.shape[2]):
        start = rng.integers(cube.shape[2] - 8)
        chirp[:, start : start + 8] += burst * np.exp(2j * np.pi * rng.random()) * (rng.random() < share)
    return cube


@pytest.mark.parametrize(("strongest", "burst", "share"), [(0.5, 30, 1), (0.5, 1000, 0.1), (20, 1000, 1)])
def test_bursts_are_mended(strongest, burst, share):
    chirp = make_chirp(loops=32)
    cube = mix(chirp, *line_of_eight(chirp), [(5, 2, -20, 0, strongest), (6, -3, 30, 0, 0.15)], noise=1)
    picture = estimate_radar(with_bursts(cube, burst, share), "awr1642boost", chirp)
    assert picture.points["azimuth_deg"] == pytest.approx([-20, 30], abs=1.5)
    assert "mended" in picture.notes[0]
    assert not estimate_radar(cube, "awr1642boost", chirp).notes


def test_what_every_chirp_holds_is_no_burst():
    cube = mix(SMALL, *line_of_eight(SMALL), [(3, 2, -20, 0, 1)], noise=0.2)
    cube[:, :, 0] += 100
    assert not estimate_radar(cube, "awr1642boost", SMALL).notes


def test_a_target_too_faint_for_its_cell_is_found_in_its_beam():
    chirp = small_chirp(transmitters=(0, 1, 2, 3), receivers=tuple(range(8)))
    line = ula(32)
    cubes = (simulate_radar(line, chirp, 31 * chirp.range_step, 0, 20, snr_db=0.5, seed=seed) for seed in range(40))
    found = [np.abs(estimate_radar(cube, line, chirp).points["azimuth_deg"] - 20) < 2 for cube in cubes]
    assert sum(map(np.any, found)) >= 34


def test_a_cascade_fits_each_lone_target_once(monkeypatch):
    tx = 0.5 * np.stack([np.zeros(6), [5, 16, 12, 8, 4, 0], [1, 0, 0, 0, 0, 0]], axis=1)
    array = mimo(tx, 0.5 * np.outer(np.r_[0:4, 20:24], [0, 1, 0]))
    chirp = small_chirp(transmitters=tuple(range(6)), receivers=tuple(range(8)), slope=75e12, chirp_seconds=60e-6)
    cube, fitted = simulate_radar(array, chirp, [1, 2], [1, 6], [-40, 25], [3, -2], snr_db=20, seed=0), []
    many = Estimator.estimate_many
    monkeypatch.setattr(Estimator, "estimate_many", lambda self, y, *rest: fitted.extend(y) or many(self, y, *rest))
    points = estimate_radar(cube, array, chirp).points
    assert points["velocity_mps"] == pytest.approx([1, 6], abs=0.05)
    assert points["azimuth_deg"] == pytest.approx([-40, 25], abs=0.2)
    assert len(fitted) == 2


@given(st.floats(-85, 85), st.floats(-60, 60), st.sampled_from(["awr1843boost", "awr1843aop", "awr1642boost"]))
def test_the_scan_along_lines_never_rules_out_a_true_wave(azimuth, elevation, name):
    assert lines_of(board(name)).scan(board(name).steering([azimuth], elevation).T)[0] <= 1e-5
