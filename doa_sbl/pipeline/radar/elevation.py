"""The elevations that a radar searches."""

import math

import numpy as np

from arrays.sensor_array import SensorArray
from arrays.view import Span

_WIDE = 0.55  # wavelengths between rows, from which a twin can lie within an antenna's beam


def searched_elevation(array: SensorArray, whole: Span) -> tuple[float, float]:
    """Degrees. Rows that lie far apart hear several elevations alike, and the antennas see the flattest of them."""
    depth, _, heights = array.positions[array.in_use].T
    gaps = np.diff(np.unique(heights.round(3)))
    if array.patterns is not None or np.ptp(depth) or not len(gaps) or gaps.min() < _WIDE:
        return whole.low, whole.high
    if not np.allclose(gaps / gaps.min(), np.rint(gaps / gaps.min()), atol=0.01):
        return whole.low, whole.high
    limit = math.degrees(math.asin(1 / (2 * gaps.min())))
    return max(whole.low, -limit), min(whole.high, limit)
