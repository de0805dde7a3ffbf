import numpy as np
import pandas as pd
import pytest
from command_line import run
from hypothesis import given
from hypothesis import strategies as st
from radar_mixer import CONFIG, small_chirp
from roads import DRIVES, Road

import doa_sbl as ds
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Timeline
from doa_sbl.sources.radar import simulate_capture
from doa_sbl.tracking.clusters import Clusters
from doa_sbl.tracking.scope import scope_of_block, scope_of_radar

CHIRP = DRIVES["street"].chirp  # to 33 m and 5 m/s, in frames of 0.05 s


def cloud(rows, own=np.nan):
    """Columns of points (frame, x, y, velocity), from a radar that moves forward at `own`."""
    frame, x, y, velocity = np.reshape(rows, (-1, 4)).astype(float).T
    ones, ranges = np.ones(len(x)), np.hypot(x, y)
    columns = {"frame": frame.astype(int), "time_s": 0.05 * frame, "x_m": x, "y_m": y, "z_m": 0 * x, "range_m": ranges}
    columns |= {"azimuth_deg": np.degrees(np.arctan2(y, x)), "elevation_deg": 0 * x, "azimuth_std_deg": ones}
    columns |= {"velocity_mps": velocity, "power_db": 20 * ones, "wrap_sure": ones}
    is_moving = np.abs(velocity + np.nan_to_num(own) * x / ranges) > 0.2
    return columns | {"moving": 1.0 * is_moving, "radar_vx_mps": own * ones, "radar_vy_mps": 0 * own * ones}


def passing(start, velocity, frames):
    """The rows for `cloud` of one point that keeps its velocity."""
    places = np.add(start, 0.05 * np.outer(frames, velocity))
    return np.c_[frames, places, places @ velocity / np.hypot(*places.T)]


def follow(columns, frames, cuts=(), **options):
    tracker, pieces = ds.Tracker(ds.Settings(tracks=True, **options)), []
    for numbers in np.split(np.arange(frames), cuts):
        chosen = np.flatnonzero(np.isin(columns["frame"], numbers))
        chosen = chosen[columns["frame"][chosen].argsort(kind="stable")]
        timeline = Timeline({"frame": numbers, "time_s": 0.05 * numbers}, scope_of_radar(CHIRP, None))
        pieces.append(pd.DataFrame(tracker.rows({name: values[chosen] for name, values in columns.items()}, timeline)))
    return pd.concat(pieces, ignore_index=True)


@pytest.mark.parametrize(
    ("points", "groups"),
    [
        ([(10, 0, 1), (11, 0, 1), (12, 0, 1), (14, 0, 1)], [0, 0, 0, 1]),  # a chain, and one beyond the gap
        ([(10, 0, 1), (10.5, 0, -1), (11, 0, 0)], [0, 1, 2]),  # two walkers who meet at a post
        ([(10, 0, 9), (12.5, 0, 9), (10, 2.5, 9)], [0, 0, 1]),  # a car's two ends, and the next lane
        ([(10, 0, 9), (10.5, 0, 9), (11, 0, 9), (10.5, 0.7, 15)], [0, 0, 0, 0]),  # a wheel
    ],
)
def test_points_that_are_near_and_move_alike_are_one_object(points, groups):
    columns = cloud([(frame, *point) for frame in (0, 1) for point in points])
    assert Clusters(columns["frame"], columns, 1.5).of_point.tolist() == [*groups, *np.add(groups, max(groups) + 1)]


@given(st.floats(-12, 3), st.floats(-3, 3), st.integers(1, 29))
def test_a_steady_object_gets_its_velocity_however_the_frames_are_cut(vx, vy, cut):
    columns = cloud(passing((25, 3), (vx, vy), np.arange(30)))
    rows = follow(columns, 30)
    assert set(rows.track) == {1} and len(rows) >= 26
    assert rows.iloc[-1][["x_m", "y_m"]].tolist() == pytest.approx([columns["x_m"][-1], columns["y_m"][-1]], abs=0.2)
    assert rows.iloc[-1][["vx_mps", "vy_mps"]].tolist() == pytest.approx([vx, vy], abs=0.4)
    pd.testing.assert_frame_equal(rows, follow(columns, 30, [cut]))


def test_the_doppler_shift_starts_a_fast_track_at_once():
    rows = follow(cloud(passing((32, 0), (-45, 0), np.arange(8))), 8)
    assert rows.frame[0] <= 2
    assert rows.vx_mps.tolist() == pytest.approx([-45] * len(rows), abs=0.5)


def test_a_wrong_wrap_in_one_frame_leaves_the_track_as_it_is():
    points = passing((20, 0), (-3, 0), np.arange(30))
    points[20, 3] += 2 * CHIRP.max_velocity
    rows = follow(cloud(points), 30)
    assert rows.measured.all()
    assert rows.velocity_mps.tolist() == pytest.approx([-3] * len(rows), abs=0.1)


def test_the_places_mend_a_wrap_that_is_always_wrong():
    points = passing((32, 0), (-19, 0), np.arange(25))
    points[:, 3] += 4 * CHIRP.max_velocity
    assert follow(cloud(points), 25).velocity_mps.iloc[-1] == pytest.approx(-19, abs=0.2)


def test_still_things_are_followed_only_from_a_radar_at_rest():
    assert set(follow(cloud(passing((20, 4), (0, 0), np.arange(9))), 9).track) == {1}
    assert not len(follow(cloud(passing((20, 4), (-8, 0), np.arange(9)), own=8), 9))


@pytest.mark.parametrize(("start", "speed"), [(12, -10), (21, 10)])
def test_a_held_track_ends_at_the_edge_of_the_view(start, speed):
    rows = follow(cloud(passing((start, 1), (speed, 0), np.arange(20))), 80)
    assert rows.frame.max() == pytest.approx(24, abs=1)


def test_tracks_that_have_ended_make_room():
    places = [(4 + 4 * (n % 7), 4 * (n // 7 % 7) - 12, 0.3 + 1.5 * (n // 49)) for n in range(294)]
    points = [(n // 7 * 8 + k, x + 0.05 * k * v, y, v) for n, (x, y, v) in enumerate(places) for k in range(8)]
    rows = follow(cloud(points), 336, track_hold=2)
    assert rows.query("frame == 335").measured.sum() == 7


def test_traffic_is_followed_from_a_moving_car():
    road = Road(DRIVES["traffic"], 1, seconds=0.6)
    pictures = [ds.estimate_radar(road.frame(0.05 * k)[0], "awr1843boost", CHIRP) for k in range(12)]
    rows = ds.track(pictures, 0.05).to_dataframe().query("frame == 11")
    places, velocities = (values[:4] for values in road.users(0.55))  # the last walks across, with no Doppler shift
    assert len(rows) <= 5
    for place, velocity in zip(places, velocities, strict=True):
        row = rows.iloc[np.hypot(rows.x_m - place[0], rows.y_m - place[1]).argmin()]
        assert [row.x_m, row.y_m] == pytest.approx(place, abs=1.5)
        assert row.vx_mps + row.radar_vx_mps == pytest.approx(velocity[0], abs=1)


def test_estimate_batch_and_python_give_the_same_objects(tmp_path):
    (config := tmp_path / "radar.cfg").write_text(CONFIG)
    settings, capture = ds.Settings(array="awr1642boost", radar_config=str(config)), tmp_path / "walk.bin"
    simulate_capture(capture, settings, [20, -30, -30], 0, [2, 5, 5.45], [1, -1.5, -1.5], 30, frames=15, seed=0)
    options = f"{capture} --array awr1642boost --radar-config {config} --tracks"
    result = run(f"estimate {options} --out {tmp_path}/rows.csv")
    assert "track 2" in result.stderr and "m/s" in result.stderr and "track 3" not in result.stderr
    run(f"batch {options} --out {tmp_path}/run")
    rows = pd.read_csv(tmp_path / "rows.csv")
    pd.testing.assert_frame_equal(rows, pd.read_csv(tmp_path / "run/results.csv"))
    in_python = ds.estimate_capture(capture, settings=settings, tracks=True).to_dataframe()
    assert np.allclose(rows.drop(columns="capture"), in_python, atol=1e-5, equal_nan=True)
    summary = pd.read_csv(tmp_path / "run/tracks.csv")
    assert summary.vy_mps.tolist() == pytest.approx([np.sin(np.radians(20)), 0.75], abs=0.1)
    assert rows.points.tail(2).tolist() == [1, 2]
    assert len(ds.estimate_capture(capture, settings=settings, tracks=True, object_gap=0.2).tracks["track"]) == 3
    with pytest.raises(ds.InputError, match="Add --tracks"):
        ds.estimate_capture(capture, settings=settings, tracks=False, object_gap=0.2)


def test_bad_input_is_refused():
    block = Block(np.zeros((1, 2, 8, 16)), ds.ula(8), kind="radar", chirp=small_chirp())
    with pytest.raises(ds.InputError, match="frame_seconds"):
        scope_of_block(block, ds.Settings(tracks=True))
    with pytest.raises(ds.InputError, match="estimate_radar"):
        ds.track([], 0.1)
    picture = ds.estimate_radar(np.zeros(small_chirp().shape, complex), "awr1642boost", small_chirp())
    with pytest.raises(ds.InputError, match="gap"):
        ds.track([picture], 0.1, object_gap=0)
    assert not len(ds.track([picture], 0.1))
