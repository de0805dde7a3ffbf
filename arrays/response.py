"""The response of an array to a direction: the one place that defines the steering vector.

It is a plane wave, to which `departures.py` adds a source's distance, measured patterns and a calibration.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import call_at, inlined, kernel, routine
from arrays.jit.lanes import DOUBLES, load, nearest, splat, store
from arrays.jit.structs import Complex1, Complex2, Real2, Struct

_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(7, -1, -1))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1))


class Manifold(Struct):
    """What compiled code knows of an array, in wavelengths and radians. A part that does not apply has no rows."""

    positions: Real2  # (3, M)
    depart: int = 0  # the address of `departures.depart`, or 0 if none of the parts below applies
    distance: float = 0.0  # of the source
    legs: Real2  # (3, M), or (6, M) for TX and RX: the antennas, seen from where `distance` starts
    patterns: Complex2  # (A E, M) coefficients of cubic B-splines, with elevation running fastest
    knots: Real2  # (2, 3) for azimuth and elevation: the middle, the spacing, and the count of coefficients
    gains: Complex1  # (M,) a diagonal calibration
    coupling: Complex2  # (M, M) the transpose of a full one


@inlined
def respond(manifold: Manifold, azimuth: float, elevation: float, out: Complex2) -> None:
    """Fill `out` (3, M) with a = exp(+2 pi j p.u) and its derivatives by azimuth and elevation, all in radians."""
    respond_at(manifold, 1.0, azimuth, elevation, out)


@routine
def respond_at(manifold: Manifold, ratio: float, azimuth: float, elevation: float, out: Complex2) -> None:
    """`respond` at `ratio` times the manifold's frequency. Patterns and calibration stay as they are."""
    positions = manifold.positions
    cos_az, sin_az = math.cos(azimuth), math.sin(azimuth)
    cos_el, sin_el = (math.cos(elevation), math.sin(elevation)) if elevation else (1.0, 0.0)
    level, up = ratio * cos_el, ratio * sin_el
    for m in range(0, positions.shape[1], DOUBLES):
        x, y, z = load(positions[0], m), load(positions[1], m), load(positions[2], m)
        forward = x * cos_az + y * sin_az
        real, imag = phasor(forward * level + z * up)
        store(out[0], m, (real, imag))
        rate = (y * cos_az - x * sin_az) * (2 * math.pi * level)
        store(out[1], m, (0.0 - imag * rate, real * rate))
        rate = (z * level - forward * up) * (2 * math.pi)
        store(out[2], m, (0.0 - imag * rate, real * rate))
    if manifold.depart:
        call_at(manifold.depart, (manifold, float(ratio), float(azimuth), float(elevation), out))


@kernel
def respond_to_each(manifold: Manifold, directions: NDArray[np.float64], out: NDArray[np.complex128]) -> None:
    """`respond` for directions (N, 2) in radians, into `out` (N, 3, M)."""
    for n in range(len(directions)):
        respond(manifold, directions[n, 0], directions[n, 1], out[n])


@inlined
def phasor(turns: Any) -> tuple[Any, Any]:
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
