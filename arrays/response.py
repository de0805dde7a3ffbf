"""The response of an array to a direction: the one place that defines the steering vector."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.compiled import inlined, kernel, routine
from arrays.lanes import DOUBLES, load, nearest, splat, store
from arrays.structs import Real2, Struct

_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(7, -1, -1))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1))


class Manifold(Struct):
    """What compiled code knows of an array. Only `respond` looks inside."""

    positions: Real2  # (3, M), wavelengths


@inlined
def _phasor(turns: Any) -> tuple[Any, Any]:
    """Lanes of cos and sin of 2 pi `turns`, to rounding error: a series for a quarter of the angle, doubled twice."""
    quarter = (turns - nearest(turns)) * (math.pi / 2)
    square = quarter * quarter
    sine = cosine = splat(0.0)
    for term in _SINE:
        sine = sine * square + term
    for term in _COSINE:
        cosine = cosine * square + term
    sine *= quarter
    for _ in range(2):
        cosine, sine = cosine * cosine - sine * sine, 2.0 * sine * cosine
    return cosine, sine


@routine
def respond(manifold: Manifold, azimuth: float, elevation: float, out: NDArray[np.complex128]) -> None:
    """Fill `out` (3, M) with a = exp(+2 pi j p.u) and its derivatives by azimuth and elevation, all in radians."""
    positions = manifold.positions
    cos_az, sin_az = math.cos(azimuth), math.sin(azimuth)
    cos_el, sin_el = (math.cos(elevation), math.sin(elevation)) if elevation else (1.0, 0.0)
    for m in range(0, positions.shape[1], DOUBLES):
        x, y, z = load(positions[0], m), load(positions[1], m), load(positions[2], m)
        forward = x * cos_az + y * sin_az
        real, imag = _phasor(forward * cos_el + z * sin_el)
        store(out[0], m, (real, imag))
        rate = (y * cos_az - x * sin_az) * (2 * math.pi * cos_el)
        store(out[1], m, (0.0 - imag * rate, real * rate))
        rate = (z * cos_el - forward * sin_el) * (2 * math.pi)
        store(out[2], m, (0.0 - imag * rate, real * rate))


@kernel
def respond_to_each(manifold: Manifold, directions: NDArray[np.float64], out: NDArray[np.complex128]) -> None:
    """`respond` for directions (N, 2) in radians, into `out` (N, 3, M)."""
    for n in range(len(directions)):
        respond(manifold, directions[n, 0], directions[n, 1], out[n])
