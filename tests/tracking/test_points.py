"""The tracker on made-up detections, in x and y as well as in one angle."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doa_sbl.tracking.points import MOST_TRACKS, Coordinate, Points, PointTracker

T = np.arange(1500) / 100
ANGLE = [Coordinate(360, 360)]


def detect(paths, error=0.3, stated=None, width=6.0, seed=0):
    """Points for paths (F, K) or (F, K, D), which are NaN where there is no detection."""
    paths = np.atleast_3d(paths)
    frame, source = np.nonzero(np.isfinite(paths[..., 0]))
    places = paths[frame, source] + error * np.random.default_rng(seed).standard_normal((len(frame), paths.shape[2]))
    errors, widths = np.full(places.shape, stated or error), np.full(places.shape, width)
    return Points(frame, places, errors, widths, np.ones(len(frame)), {"source": source})


def follow(*paths, coordinates=ANGLE, times=T, **options):
    return PointTracker(coordinates, len(coordinates), 0.01, 3.0).follow(times, detect(np.stack(paths, 1), **options))


def when(is_on, path):
    return np.where(is_on, path, np.nan)


def clutter(share, seed=1):
    rng = np.random.default_rng(seed)
    return when(rng.random(len(T)) < share, rng.uniform(-180, 180, len(T)))


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_it_learns_how_fast_a_source_turns():
    still, swinging = 0 * T + 90, 40 * np.sin(2 * T)
    rows = follow(still, swinging)
    first, second = ((rows.labels["source"] == k) & (rows.frame >= 100) for k in range(2))
    assert rms(rows.places[first, 0] - still[100:]) < 0.06 and rms(rows.places[second, 0] - swinging[100:]) < 0.25
    assert rms(rows.rates[second, 0] - 80 * np.cos(2 * T[100:])) < 12


@pytest.mark.parametrize("stated", [0.3, 0.03])
def test_its_error_bars_hold_the_truth_even_if_those_it_is_given_are_too_small(stated):
    path = 10 * np.sin(T / 2)
    rows = follow(path, stated=stated)
    misses = (rows.places[:, 0] - path[rows.frame])[200:]
    assert set(rows.number) == {1} and rms(misses) < 0.3 / 2
    assert 0.5 < rms(misses / rows.errors[200:, 0]) < 1.5


def test_it_keeps_up_with_a_sharp_turn_after_a_long_straight():
    path = 10 * np.abs(T - 10)
    rows = follow(path)
    assert set(rows.number) == {1} and np.abs(rows.places[:, 0] - path[rows.frame]).max() < 1.3


def test_objects_in_x_and_y_pass_each_other():
    paths = np.stack([3 * T, 0 * T + 20], 1), np.stack([0 * T + 22, 42 - 3 * T], 1)
    rows = follow(*paths, coordinates=[Coordinate(100), Coordinate(100)], error=0.1, width=1.0)
    assert rows.number[-2:].tolist() == [1, 2] == (rows.labels["source"][-2:] + 1).tolist()
    assert np.allclose(rows.rates[-2:], [[3, 0], [0, -3]], atol=0.1)


def test_tracks_keep_their_courses_while_they_come_as_one_detection():
    one, other = T - 7, 7 - T
    is_apart = np.abs(one - other) > 3.5
    rows = follow(np.where(is_apart, one, 0), when(is_apart, other))
    assert set(rows.number) == {1, 2}
    for number, path in ((1, one), (2, other)):
        assert np.abs(rows.places[rows.number == number, 0] - path[2:])[100:].max() < 0.7


def test_a_source_that_stops_beside_another_ends_and_leaves_it_alone():
    rows = follow(0 * T, when(T < 4, 0 * T + 2))
    assert rows.frame[rows.number == 2].max() == pytest.approx(700, abs=2)
    assert np.abs(rows.places[rows.number == 1][200:]).max() < 0.2


def test_two_sources_that_stay_together_become_the_older_track():
    times = 2 * T
    rows = follow(0 * T, when(times < 5, np.maximum(8 - 2 * times, 0)), times=times)
    assert rows.number[rows.frame == len(T) - 1].tolist() == [1] and rows.is_measured[-1]


def test_a_pause_is_held_and_a_source_that_returns_later_keeps_its_number():
    rows = follow(when((T < 1) | ((T > 2) & (T < 3)) | (T > 12), 0 * T + 30), when(T > 7, 0 * T - 30))
    first = rows.number == 1
    assert set(rows.number) == {1, 2} and np.allclose(rows.places[first], 30, atol=1.5)
    assert np.diff(rows.frame[first]).max() == pytest.approx(605, abs=5)
    assert rows.age[first & (rows.frame == 150)] == pytest.approx(0.51)


def test_clutter_keeps_no_track_alive():
    rows = follow(when(T < 2, 0 * T), when(np.arange(len(T)) % 100 == 50, 0 * T + 0.5 * (-1) ** (T // 1)))
    assert not rows.is_measured[(rows.frame > 210) & (rows.frame < 500)].any()


@pytest.mark.parametrize("share", [0.01, 0.2, 1.0])
def test_clutter_starts_no_track_however_much_more_there_is_than_stated(share):
    assert not len(follow(clutter(share), clutter(share, seed=2)).number)


def test_a_false_neighbour_in_some_frames_is_no_track():
    rng = np.random.default_rng(3)
    ghost = when(rng.random(len(T)) < 0.04, rng.choice([-1, 1], len(T)) * rng.uniform(2, 4, len(T)))
    assert set(follow(0 * T, ghost).number) == {1}


def test_a_source_that_shows_in_one_frame_of_fifty_is_followed():
    rows = follow(when(np.arange(len(T)) % 50 == 0, 2 * T), clutter(0.01))
    assert set(rows.number) == {1} and len(rows.number) > 1000
    assert np.abs(rows.places[:, 0] - 2 * T[rows.frame]).max() < 2


def test_a_clock_that_steps_back_starts_anew():
    rows = follow(0 * T, times=T % 10)
    assert set(rows.number) == {1, 2} and np.isfinite(rows.errors).all()


def test_more_sources_than_there_is_room_for_are_left_out():
    paths = [np.full(80, 10.0 * k) for k in range(MOST_TRACKS + 1)]
    rows = follow(*paths, coordinates=[Coordinate(1e7)], times=T[:80], error=0.01)
    assert np.sum(rows.frame == 79) == MOST_TRACKS


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, len(T)), max_size=5), st.integers(0, 99))
def test_the_rows_do_not_depend_on_the_cuts(cuts, seed):
    points = detect(np.stack([T - 7, when(T % 2 < 1, 7 - T), clutter(0.1, seed)], 1), seed=seed)

    def run(edges):
        tracker, pieces = PointTracker(ANGLE, 1, 0.01, 3.0), []
        for start, stop in pairwise(edges):
            chosen = (start <= points.frame) & (points.frame < stop)
            arrays = [values[chosen] for values in points[1:5]]
            labels = {"source": points.labels["source"][chosen]}
            rows = tracker.follow(T[start:stop], Points(points.frame[chosen] - start, *arrays, labels))
            pieces.append(np.column_stack([rows.frame + start, *rows[1:7], rows.labels["source"]]))
        return np.concatenate(pieces)

    assert np.array_equal(run([0, *sorted(cuts), len(T)]), run([0, len(T)]))
