"""How a real array departs from a plane wave: a near source, measured patterns, then the calibration.

`respond` calls this code by its address. Linked into every caller it would add seconds to the first run, also for
those who never need it.
"""

import functools
import math
from typing import Any

import numpy as np

from arrays.jit.compiled import address_of, inlined, kernel
from arrays.jit.lanes import DOUBLES, load, scratch, splat, store
from arrays.jit.structs import Complex2, Real2
from arrays.response import Manifold, curve, multiply, plus, times


@functools.cache
def depart_address() -> int:
    """The value for `Manifold.depart`."""
    return address_of(depart)


@kernel
def depart(manifold: Manifold, ratio: float, azimuth: float, elevation: float, out: Complex2) -> None:
    """Turn the plane wave in `out` into the real array's response."""
    if len(manifold.legs):
        curve(manifold.legs, 1 / manifold.distance, ratio, azimuth, elevation, out)
    if len(manifold.patterns):
        _shape(manifold, azimuth, elevation, out)
    size, gains, coupling = out.shape[1], manifold.gains, manifold.coupling
    before = scratch(len(coupling))
    for row in range(3):
        for m in range(0, len(gains), DOUBLES):
            store(out[row], m, times(load(out[row], m), load(gains, m)))
        if len(coupling):
            for m in range(0, size, DOUBLES):
                store(before, m, load(out[row], m))
            for m in range(0, size, DOUBLES):
                real = imag = splat(0.0)
                for k in range(size):
                    column = load(coupling[k], m)
                    real += column[0] * before[k].real - column[1] * before[k].imag
                    imag += column[0] * before[k].imag + column[1] * before[k].real
                store(out[row], m, (real, imag))


@inlined
def _shape(manifold: Manifold, azimuth: float, elevation: float, out: Complex2) -> None:
    """Times each element's interpolated pattern."""
    patterns, knots = manifold.patterns, manifold.knots
    first_az, count_az, weights_az, slopes_az = _spline(knots, 0, azimuth)
    first_el, count_el, weights_el, slopes_el = _spline(knots, 1, elevation)
    for m in range(0, out.shape[1], DOUBLES):
        value = by_az = by_el = nothing = (splat(0.0), splat(0.0))
        for j in range(count_el):
            cut = cut_slope = nothing
            for i in range(count_az):
                node = load(patterns[(first_az + i) * int(knots[1, 2]) + first_el + j], m)
                cut, cut_slope = plus(cut, weights_az[i], node), plus(cut_slope, slopes_az[i], node)
            value, by_el = plus(value, weights_el[j], cut), plus(by_el, slopes_el[j], cut)
            by_az = plus(by_az, weights_el[j], cut_slope)
        multiply(out, m, value, by_az, by_el)


@inlined
def _spline(knots: Real2, axis: int, angle: float) -> tuple[int, int, Any, Any]:
    """The first coefficient that counts at `angle`, how many do, their weights, and the weights' slopes."""
    cells = knots[axis, 2] - 3
    if cells < 1:
        return 0, 1, (1.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0)
    turns = (angle - knots[axis, 0]) / (2 * math.pi)
    place = (turns - np.rint(turns)) * (2 * math.pi) / knots[axis, 1] + cells / 2
    rate = 0.5 / knots[axis, 1] if -1e-9 < place < cells + 1e-9 else 0.0  # past its ends a pattern stays as it is
    place = min(place, cells) if place > 0 else 0.0
    first = min(int(place), int(cells) - 1)
    t = place - first
    s = 1 - t
    weights = (s * s * s / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t * t * t / 6)
    return first, 4, weights, (-s * s * rate, t * (3 * t - 4) * rate, s * (4 - 3 * s) * rate, t * t * rate)
