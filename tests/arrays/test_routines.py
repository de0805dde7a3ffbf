"""Routines are gathered into the kernel that calls them."""

import gc

import numba
import pytest
from compiling import compiled

from arrays.jit.compiled import inlined, routine


@inlined
def scaled(x, factor=2.0):
    return x * factor


@routine
def checked(x):
    if x < 0:
        raise ValueError("below zero")
    return scaled(x)


@routine
def both(x):
    return checked(x) + scaled(x, factor=10)


def test_two_kernels_share_a_routine_that_is_reached_by_two_paths():
    assert compiled(lambda x: both(x) + checked(x))(1.5) == 21
    assert compiled(lambda x: both(x))(2) == 24
    assert gc.isenabled()


def test_an_error_passes_up_through_routines():
    with pytest.raises(ValueError, match="below zero"):
        compiled(lambda x: both(x))(-1.0)


def test_plain_numba_is_told_that_it_cannot_call_one():
    with pytest.raises(TypeError, match="both is a routine"):
        numba.njit(lambda x: both(x))(1.0)


def test_a_square_is_a_product_and_other_powers_stay():
    powers = compiled(lambda x, n: (x**2, x**3, x**n, 2**n))
    assert powers(1.5, 4) == (2.25, 3.375, 5.0625, 16)
    square = compiled(lambda x: x**2)
    assert square(3.0) == 9
    assert "int_power" not in square.inspect_llvm(square.signatures[0])
