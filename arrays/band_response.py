"""The response of `response.py` at eight frequencies at once, one to a lane."""

import math

from arrays.jit.compiled import inlined, routine
from arrays.jit.lane_arrays import ITEM, complex_lanes
from arrays.jit.lanes import DOUBLES, load
from arrays.jit.structs import Complex2, Real1, Real2
from arrays.response import Manifold, phasor, respond_at

AIM = 6  # numbers: a direction's two angles, and the cosine and sine of each


@routine
def take_aim(directions: Real2, aims: Real2) -> None:
    """Fill `aims` (N, 6) with what all frequencies share of directions (N, 2) in radians."""
    for n in range(len(directions)):
        for axis in range(2):
            angle = aims[n, axis] = directions[n, axis]
            aims[n, 2 + 2 * axis], aims[n, 3 + 2 * axis] = math.cos(angle), math.sin(angle)


@inlined
def respond_across(manifold: Manifold, ratios: Real1, aim: Real1, spare: Complex2, out: Real2) -> None:
    """`respond_at` for the first eight `ratios`, into `out` as `complex_lanes` (1, M) or (4, M).

    The fourth row is the derivative by the ratio over j, with the array's departures from a plane wave held as they
    are. `spare` (3, M) is work space.
    """
    positions, rows, ratio = manifold.positions, complex_lanes(out), load(ratios, 0)
    cos_az, sin_az, cos_el, sin_el = aim[2], aim[3], aim[4], aim[5]
    if manifold.depart:
        _respond_in_turn(manifold, ratios[:DOUBLES], aim, spare, out)
    for m in range(positions.shape[1]):
        x, y, z = positions[0, m], positions[1, m], positions[2, m]
        forward = x * cos_az + y * sin_az
        path = forward * cos_el + z * sin_el
        if not manifold.depart:
            rows[0, m] = phasor(ratio * path)
        if len(rows) > 1:
            real, imag = rows[0, m]
            rows[3, m] = real * (2 * math.pi * path), imag * (2 * math.pi * path)
            for row in range(1, 1 if manifold.depart else 3):
                slope = (y * cos_az - x * sin_az) * cos_el if row == 1 else z * cos_el - forward * sin_el
                rate = ratio * (2 * math.pi * slope)
                rows[row, m] = 0.0 - imag * rate, real * rate


@routine
def _respond_in_turn(manifold: Manifold, ratios: Real1, aim: Real1, spare: Complex2, out: Real2) -> None:
    for lane in range(len(ratios)):
        respond_at(manifold, ratios[lane], aim[0], aim[1], spare)
        for row in range(min(len(out), len(spare))):
            for m in range(spare.shape[1]):
                out[row, ITEM * m + lane], out[row, ITEM * m + DOUBLES + lane] = spare[row, m].real, spare[row, m].imag
