"""The response of an array to a direction: the one place that defines the steering vector.

It is a plane wave, to which `departures.py` adds a known distance, measured patterns and a calibration.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import call_at, inlined, kernel, routine
from arrays.jit.lanes import DOUBLES, load, nearest, polynomial, root, store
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


@routine
def curve(legs: Real2, curvature: float, ratio: float, azimuth: float, elevation: float, out: Complex2) -> None:
    """Bring the source of the response in `out` to the distance r = 1 / `curvature`, along each of the `legs`.

    A leg's factor is (r / d) exp(2 pi j (r - d - p.u)), where d is the path from an antenna at p to the source at r u.
    If `out` has a fourth row, that becomes the derivative by the curvature.
    """
    cos_az, sin_az, cos_el, sin_el = math.cos(azimuth), math.sin(azimuth), math.cos(elevation), math.sin(elevation)
    for leg in range(0, len(legs), 3):
        for m in range(0, out.shape[1], DOUBLES):
            x, y, z = load(legs[leg], m), load(legs[leg + 1], m), load(legs[leg + 2], m)
            forward, square = x * cos_az + y * sin_az, x * x + y * y + z * z
            along = forward * cos_el + z * sin_el
            shortfall = along * 2.0 - square * curvature  # (r^2 - d^2) / r, which keeps its digits at any distance
            path = root(1.0 - shortfall * curvature)  # d / r
            gain, lead = 1.0 / path, shortfall / (path + 1.0)
            real, imag = phasor((lead - along) * ratio) if curvature else (gain, lead - along)
            factor = (real * gain, imag * gain)
            if len(out) > 3:
                shrink = (along - square * curvature) * gain
                rate = (shrink * gain, (lead * shrink - square) / (path + 1.0) * (2 * math.pi * ratio))
                by_curvature = times(load(out[0], m), rate)
                if leg:
                    by_curvature = plus(by_curvature, 1.0, load(out[3], m))
                store(out[3], m, times(by_curvature, factor))
            if not curvature:
                continue
            slope = times(factor, (gain * gain * curvature, (gain - 1.0) * (2 * math.pi * ratio)))  # by p.u
            by_az, by_el = (y * cos_az - x * sin_az) * cos_el, z * cos_el - forward * sin_el
            multiply(out, m, factor, (slope[0] * by_az, slope[1] * by_az), (slope[0] * by_el, slope[1] * by_el))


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
    half = _doubled((polynomial(_COSINE, square), polynomial(_SINE, square) * quarter))
    return _doubled(half)


@inlined
def _doubled(angle: Any) -> tuple[Any, Any]:
    cosine, sine = angle
    return cosine * cosine - sine * sine, 2.0 * sine * cosine


@inlined
def multiply(out: Complex2, m: int, factor: Any, by_az: Any, by_el: Any) -> None:
    """The product rule, for the lanes from element `m` and a factor with these derivatives."""
    value = load(out[0], m)
    store(out[0], m, times(value, factor))
    store(out[1], m, plus(times(load(out[1], m), factor), 1.0, times(value, by_az)))
    store(out[2], m, plus(times(load(out[2], m), factor), 1.0, times(value, by_el)))


@inlined
def times(a: Any, b: Any) -> tuple[Any, Any]:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@inlined
def plus(a: Any, weight: float, b: Any) -> tuple[Any, Any]:
    return a[0] + b[0] * weight, a[1] + b[1] * weight
