import numpy as np
import pytest
from bench_scenes import line, plane_wave
from hypothesis import given
from hypothesis import strategies as st

import doa_sbl as ds
from arrays import find_twins
from arrays.beam import Beam, co_array

WIDE = ds.ula(8, 1.7)


def test_a_line_searched_all_round_reports_one_source_and_its_mirror_image():
    result = ds.estimate(plane_wave(line(8), 150), ds.ula(8), azimuth=(-180, 180))
    assert result.azimuth == pytest.approx([30], abs=0.01)
    assert result.twins[0] == pytest.approx(np.array([[150, 0]]), abs=0.01)
    assert "front and back look alike" in result.notes[0]
    assert "150.00" in repr(result)


def test_a_ring_tells_front_from_back():
    ring = ds.uca(8, 0.5)
    result = ds.estimate(plane_wave(ring.positions, 150), ring, azimuth=(-180, 180))
    assert result.azimuth == pytest.approx([150], abs=0.01)
    assert (result.notes, len(result.twins[0])) == ([], 0)


def test_a_grating_lobe_is_named_unless_the_window_leaves_it_out():
    data, array = plane_wave(line(8, 1), 20), ds.ula(8, 1)
    result = ds.estimate(data, array)
    assert sorted([*result.azimuth, *result.twins[0][:, 0]]) == pytest.approx([-41.15, 20], abs=0.01)
    assert "grating lobe" in result.notes[0]
    narrow = ds.estimate(data, array, azimuth=(-25, 25))
    assert (narrow.azimuth, narrow.notes, len(narrow.twins[0])) == (pytest.approx([20], abs=0.01), [], 0)


def test_above_and_below():
    ring = ds.uca(8, 0.5)
    result = ds.estimate(plane_wave(ring.positions, 20, -30), ring, elevation=(-90, 90))
    assert result.twins[0] == pytest.approx(np.array([[20, -30]]), abs=0.01)
    assert "above and below" in result.notes[0]


@given(st.floats(-80, 80))
def test_twins_of_a_wide_line_follow_the_grating_equation(azimuth):
    sines = np.sin(np.radians(azimuth)) + np.array([-3, -2, -1, 1, 2, 3]) / 1.7
    found = np.sin(np.radians(find_twins(WIDE, [[azimuth, 0]])[0][:, 0]))
    assert np.sort(found[np.abs(found) < 0.999]) == pytest.approx(sines[np.abs(sines) < 0.999], abs=1e-4)


def test_twins_in_two_angles_have_the_same_response():
    panel = ds.ura(4, 4, 1)
    (twins,) = find_twins(panel, [[20, 10]])
    assert len(twins) == 2  # the third image, at sines (-0.66, -0.83), lies beyond the horizon
    np.testing.assert_allclose(
        plane_wave(panel.positions, *twins.T).T, [plane_wave(panel.positions, 20, 10)] * 2, atol=1e-3
    )


def test_a_tilted_panel_has_no_twin_until_its_back_is_asked_for():
    panel = ds.SensorArray(ds.ura(4, 4).positions @ [[0.8, 0, 0.6], [0, 1, 0], [-0.6, 0, 0.8]])
    assert len(find_twins(panel, [[10, 30]])[0]) == 0
    assert len(find_twins(panel, [[10, 30]], (-180, 180))[0]) == 1


@pytest.mark.parametrize("array", [ds.ula(16), ds.uca(7, 0.5), ds.ura(4, 4), ds.nested(3, 3), ds.ula(2)])
def test_unambiguous_arrays_draw_no_note(array):
    data = plane_wave(array.positions, np.linspace(-60, 60, 41)).T
    assert ds.Estimator(array, n_sources=1).estimate_many(data, 1).notes == []


def test_notes_are_the_same_for_every_block():
    estimator = ds.Estimator(WIDE)
    blocks = [plane_wave(WIDE.positions, np.linspace(start, 50, count)).T for start, count in ((0, 1), (-40, 3000))]
    first, second = (estimator.estimate_many(block, 1).notes for block in blocks)
    assert first == second != []


def test_the_beam_of_a_uniform_line():
    beam = Beam(ds.ula(64))
    assert beam.width(0) == pytest.approx(np.degrees(0.886 / 32), rel=0.005)
    assert beam.sidelobe[0] == pytest.approx(-13.26, abs=0.05)
    assert beam.unambiguous(0) == pytest.approx((-90, 90), abs=0.3)


@pytest.mark.parametrize("spacing", [0.7, 1, 2])
def test_the_unambiguous_range_of_wide_spacing(spacing):
    reach = np.degrees(np.arcsin(0.5 / spacing))
    assert Beam(ds.ula(8, spacing)).unambiguous(0) == pytest.approx((-reach, reach), abs=0.3)
    assert Beam(ds.ura(4, 4, spacing)).unambiguous(1) == pytest.approx((-reach, reach), abs=0.3)


def test_a_nested_co_array_has_no_holes():
    lags, pairs = co_array(ds.nested(3, 3, 1))
    assert lags[:, 1].tolist() == list(range(-11, 12))
    assert (pairs[11], pairs.sum()) == (6, 36)
