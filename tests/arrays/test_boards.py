import numpy as np
import pytest

from arrays.boards import BOARDS, board
from arrays.errors import InputError
from arrays.grids import default_grid
from arrays.view import field_of_view


def test_two_transmitters_make_a_line_of_eight():
    np.testing.assert_array_equal(board("AWR1642BOOST").positions, [[0, n / 2, 0] for n in range(8)])


def test_the_middle_transmitter_adds_four_elements_above_a_line_of_eight():
    positions = board("awr1843boost").positions
    np.testing.assert_array_equal(positions[[0, 1, 2, 3, 8, 9, 10, 11], 1:], [[n / 2, -0.5] for n in range(8)])
    np.testing.assert_array_equal(positions[4:8, 1:], [[n / 2, 0] for n in range(2, 6)])


@pytest.mark.parametrize(("name", "pitch"), [("iwr6843isk-ods", 2.426), ("iwr6843aop", 2.5)])
def test_panels_fill_twelve_places_of_a_grid_of_sixteen(name, pitch):
    array = board(name)
    steps = np.round(array.coordinates[:, 1:] / pitch, 9)
    assert array.unit == "mm"
    assert len({tuple(step) for step in steps} & {(y, -z) for y in range(4) for z in range(4)}) == 12


def test_an_unknown_board_lists_the_known_ones():
    with pytest.raises(InputError, match=", ".join(BOARDS)):
        board("awr9999")


def test_the_cascade_has_a_line_of_86_half_wavelengths_at_its_design_frequency():
    steps = np.round(2 * board("mmwcas").at(76.8e9).positions[:, 1:], 2) + 0.0
    assert sorted({y for y, z in steps if z == 0}) == list(range(-85, 1))
    assert sorted(set(steps[:, 1])) == [0, 1, 4, 6]


def test_the_cascade_gets_a_grid_in_both_angles():
    array = board("mmwcas").at(79e9)
    azimuths, elevations = map(np.unique, default_grid(array, field_of_view(array, None, None)[0]).T)
    assert (azimuths[[0, -1]].tolist(), elevations[0]) == ([-90, 90], -90)
    assert (np.diff(azimuths).max(), np.diff(elevations).max()) == (0.5, 4)
