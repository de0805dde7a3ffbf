"""Fields of view, and the grids over them."""

import numpy as np
import pytest
from bench_scenes import line, plane_wave, toward

import doa_sbl as ds
from arrays.grids import listed_grid, nearest_points, regular_grid, search_grid, view_size
from arrays.view import field_of_view

ALONG_X, UPRIGHT = ds.SensorArray(line(6)[:, [1, 0, 2]]), ds.SensorArray(line(6)[:, [0, 2, 1]])
SOLID = ds.SensorArray(np.random.default_rng(0).normal(size=(9, 3)) * 0.6)
SECTOR = ds.MeasuredArray(np.arange(-60, 61, 5), plane_wave(line(6), np.arange(-60, 61, 5)))


@pytest.mark.parametrize(
    ("array", "limits", "expected"),
    [
        (ds.ula(8), {}, (-90, 90, 0, 0)),
        (ds.ula(8), {"azimuth": (-180, 180)}, (-90, 90, 0, 0)),
        (ds.ula(8), {"azimuth": (100, 170)}, (100, 170, 0, 0)),
        (ds.ula(8), {"azimuth": (-120, 30)}, (-90, 30, 0, 0)),
        (ALONG_X, {}, (0, 180, 0, 0)),
        (UPRIGHT, {}, (0, 0, -90, 90)),
        (ds.uca(8, 0.5), {}, (-180, 180, 0, 0)),
        (ds.uca(8, 0.5), {"azimuth": (150, 210), "elevation": (-90, 90)}, (150, 210, 0, 90)),
        (ds.uca(8, 0.5), {"elevation": (-40, -10)}, (-180, 180, -40, -10)),
        (ds.ura(4, 4), {}, (-90, 90, -90, 90)),
        (ds.ura(4, 2).without([4, 5, 6, 7]), {}, (-90, 90, 0, 0)),
        (SOLID, {}, (-180, 180, -90, 90)),
        (SECTOR, {}, (-60, 60, 0, 0)),
        (SECTOR, {"azimuth": (0, 120)}, (0, 60, 0, 0)),
    ],
)
def test_the_window(array, limits, expected):
    window = field_of_view(array, **limits)[1]
    assert window.azimuth[:2] + window.elevation[:2] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("array", "limits", "words"),
    [
        (ds.ula(8), {"azimuth": (30, -30)}, "low to high"),
        (ds.ula(8), {"azimuth": (np.nan, 30)}, "low to high"),
        (ds.ula(8), {"azimuth": "wide"}, "one number or a pair"),
        (ds.ula(8), {"azimuth": (20, 20)}, "left free"),
        (ds.ula(8), {"elevation": (0, 40)}, "one angle only"),
        (ds.ula(8), {"azimuth": 0, "elevation": (0, 40)}, "every elevation looks the same"),
        (ds.uca(8, 0.5), {"elevation": 90}, "every azimuth looks the same"),
        (UPRIGHT, {"azimuth": (-60, 60), "elevation": 0}, "left free"),
        (SECTOR, {"azimuth": (100, 120)}, "measured at azimuth -60 to 60"),
        (SECTOR, {"azimuth": (60, 120)}, "leaves nothing"),
        (SECTOR, {"elevation": 20}, "measured at elevation 0 to 0"),
    ],
)
def test_a_window_that_the_array_cannot_see_is_refused(array, limits, words):
    with pytest.raises(ds.InputError, match=words):
        field_of_view(array, **limits)


def test_a_window_across_the_back_contains_both_signs():
    window = field_of_view(ds.uca(8, 0.5), (150, 210))[1]
    assert window.contains(np.array([[170.0, 0], [-170, 0], [-140, 0], [0, 0]])).tolist() == [True, True, False, False]


@pytest.mark.parametrize("array", [ds.ula(16), ds.uca(8, 0.7), ds.ura(6, 3), UPRIGHT, SOLID, SECTOR])
def test_every_direction_is_close_to_an_atom_of_the_search_grid(array):
    view = field_of_view(array)[1]
    grid, rng = search_grid(array.centred(), view), np.random.default_rng(1)
    probes = array.steering(*(rng.uniform(span.low, span.high, 300) for span in (view.azimuth, view.elevation)))
    assert view.contains(grid).all()
    assert np.abs(probes.conj().T @ array.steering(*grid.T)).max(axis=1).min() > 0.88 * len(array)


def test_regular_and_listed_grids():
    ring, panel = ds.uca(8, 0.5), ds.ura(4, 4)
    assert regular_grid(ring, field_of_view(ring)[1], 90)[:, 0].tolist() == [-90, 0, 90, 180]
    view = field_of_view(panel, (0, 10), (0, 10))[1]
    assert regular_grid(panel, view, 10).tolist() == [[0, 0], [10, 0], [0, 10], [10, 10]]
    assert listed_grid(UPRIGHT, field_of_view(UPRIGHT)[1], [5, 9]).tolist() == [[0, 5], [0, 9]]
    for step, words in ((0, "positive"), (1e-4, "past the limit")):
        with pytest.raises(ds.InputError, match=words):
            regular_grid(panel, view, step)


def test_nearest_points_are_nearest_on_the_sphere():
    rng = np.random.default_rng(2)
    grid, directions = (rng.uniform([-180, -90], [180, 90], (count, 2)) for count in (200, 50))
    expected = (toward(*directions.T).T @ toward(*grid.T)).argmax(axis=1)
    np.testing.assert_array_equal(nearest_points(grid, directions), expected)


def test_a_lines_view_has_the_length_of_its_closed_form():
    array = ds.ula(16)
    length, area = view_size(array, field_of_view(array)[1])
    assert (length, area) == pytest.approx((4 * np.pi * array.positions[:, 1].std(), 0), rel=0.02)
