"""What the plain beam of an array is like, and how far it can look without a twin."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from arrays.ambiguity import find_twins
from arrays.angles import unit_vectors
from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from arrays.view import Limits, Span, field_of_view

_CUT_POINTS = 3601
_MAP_VALUES = 50_000_000  # directions times elements
_PIECE = 1 << 20


class Beam:
    """The beam toward the middle of a field of view. Axis 0 is azimuth and axis 1 elevation, all in degrees.

    Attributes:
        look: (2,) where it points.
        spans: the field of view.
        free: the axes that are searched.
    """

    def __init__(self, array: SensorArray, azimuth: Limits = None, elevation: Limits = None) -> None:
        view = field_of_view(array, azimuth, elevation)[1]
        self.array, self._seen, self._normal = array, array.centred(), view.normal
        self.spans: tuple[Span, Span] = (view.azimuth, view.elevation)
        self.free = [axis for axis, span in enumerate(self.spans) if span.is_free]
        self.look = np.array([(span.low + span.high) / 2 for span in self.spans])

    def cut(self, axis: int, count: int) -> Reals:
        """(count, 2) directions across the field of view along one axis, through `look`."""
        directions = np.tile(self.look, (count, 1))
        directions[:, axis] = np.linspace(*self.spans[axis][:2], count)
        return directions

    def gain(self, directions: Reals) -> Reals:
        """(N,) how alike the responses to directions (N, 2) and to `look` are: the beam's power, with a peak of 1."""
        weights = self._seen.steering(*self.look).conj()
        gains = []
        for piece in np.array_split(directions, 1 + len(directions) * len(weights) // _PIECE):
            atoms = self._seen.steering(*piece.T)
            gains.append(np.abs(weights @ atoms) ** 2 / np.sum(np.abs(atoms) ** 2, axis=0))
        return np.concatenate(gains) / np.sum(np.abs(weights) ** 2)

    @cached_property
    def pattern(self) -> tuple[Reals, Reals, Reals]:
        """Azimuths (A,), elevations (E,) and the gain (E, A) over the field of view."""
        side = min(math.isqrt(_MAP_VALUES // len(self.array)), 301) | 1
        azimuths, elevations = (
            self.cut(axis, 1 if axis not in self.free else _CUT_POINTS if len(self.free) == 1 else side)[:, axis]
            for axis in range(2)
        )
        mesh = np.stack(np.meshgrid(azimuths, elevations), axis=-1)
        return azimuths, elevations, self.gain(mesh.reshape(-1, 2)).reshape(mesh.shape[:2])

    def width(self, axis: int) -> float:
        """Between the half-power points; infinite if one of them lies outside the field of view."""
        directions = self.cut(axis, _CUT_POINTS)
        gains, middle, edges = self.gain(directions), _CUT_POINTS // 2, []
        for side in (-1, 1):
            angles, falling = directions[middle::side, axis], gains[middle::side]
            first = int(np.argmax(falling < 0.5))
            if not first:
                return math.inf
            edges.append(np.interp(0.5, falling[[first, first - 1]], angles[[first, first - 1]]))
        return float(edges[1] - edges[0])

    @cached_property
    def sidelobe(self) -> tuple[float, Reals] | None:
        """The highest lobe beside the main one: its level in dB and its direction (2,). None if there is none."""
        azimuths, elevations, gains = self.pattern
        mesh = np.stack(np.meshgrid(azimuths, elevations), axis=-1)
        lobes, _ = ndimage.label(gains >= 0.5, np.ones((3, 3)))
        is_peak = (gains == ndimage.maximum_filter(gains, 3)) & (lobes != lobes[len(lobes) // 2, len(azimuths) // 2])
        if self._normal is not None:  # the back of a panel only mirrors its front
            is_peak &= (unit_vectors(mesh) @ self._normal).reshape(gains.shape) >= 0
        is_peak &= gains > 1e-10
        if not is_peak.any():
            return None
        best = gains[is_peak].argmax()
        return float(10 * np.log10(gains[is_peak][best])), mesh[is_peak][best]

    def unambiguous(self, axis: int) -> tuple[float, float]:
        """The widest range around `look` along one axis in which no two directions look the same."""
        directions, middle = self.cut(axis, 721), self.look[axis]
        limits: list[Limits] = [self.spans[n][:2] if n == axis else self.look[n] for n in range(2)]
        reach = self.spans[axis].high - middle
        for source, twins in zip(directions, find_twins(self.array, directions, *limits), strict=True):
            if len(twins):
                nearest = np.abs((twins[:, axis] - middle + 180) % 360 - 180).min()
                reach = min(reach, max(abs(source[axis] - middle), nearest))
        return float(middle - reach), float(middle + reach)


def co_array(array: SensorArray) -> tuple[Reals, NDArray[np.intp]]:
    """The distinct differences (D, 3) between the elements in use, in wavelengths, and how many pairs have each."""
    positions = array.positions[array.in_use]
    return np.unique(np.round(positions[:, None] - positions, 3).reshape(-1, 3) + 0.0, axis=0, return_counts=True)
