"""A search grid as shifted copies of one sector, so that a scan needs the responses of that sector alone.

On a line or a plane a wave's phase is linear in the direction's sines. A shift of those multiplies each element's
response by a factor of its own. On a lattice many elements share their factors, and a scan can add them up first, as an
FFT does.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arrays.angles import directions_of, unit_vectors
from arrays.grids import STEP_ONE_ANGLE, STEP_TWO_ANGLES, check_size, search_grid
from arrays.jit.lanes import SINGLES
from arrays.kinds import Complexes, Reals
from arrays.sensor_array import SensorArray
from arrays.view import View

_CACHED = 32_000  # responses that stay in the processor's cache, and so need no shortcut to memory
_OVERHEAD = 6  # products that a direction costs for being shifted at all
_RIM = 0.35  # of a cell: how far past the edge of the view a direction still stands for that edge
_TICKS = 2**16  # to a turn, within which two elements shift alike
_EXACT = 1e-3  # of a response: the scan only picks starts, so a shift may be this far off


@dataclass(frozen=True)
class Sectors:
    """K sectors of B directions. Sector k has the responses `atoms * shifts[k, groups, None]`."""

    directions: Reals  # (K, B, 2) in degrees; B is a whole number of lanes
    is_inside: NDArray[np.bool_]  # (K, B) False for those that only fill a sector up
    atoms: Complexes  # (M, B)
    shifts: Complexes  # (K, G)
    groups: NDArray[np.intp]  # (M,)

    @cached_property
    def energies(self) -> Reals:
        """(B,) the squared norms of any sector's responses."""
        return np.vecdot(self.atoms.T, self.atoms.T).real

    @property
    def cost(self) -> float:
        """Products in one scan."""
        return self.atoms.size + self.is_inside.size * (self.shifts.shape[1] + _OVERHEAD)

    def likeness(self, vectors: Complexes) -> Reals:
        """(R, N) squared cosines between unit vectors (R, M) and the responses to the directions that are inside."""
        overlaps = np.tensordot(self.shifts[:, self.groups] * vectors.conj()[:, None], self.atoms, 1)
        return (np.abs(overlaps) ** 2 / self.energies)[:, self.is_inside]


def cut_sectors(array: SensorArray, view: View) -> Sectors:
    """Directions three to four to a beamwidth, in the sectors that are quickest to scan; that may be just one."""
    is_plane = view.azimuth.is_free and view.elevation.is_free
    options = [] if array.patterns is not None else _cut_plane(array, view) if is_plane else _cut_line(array, view)
    best = min(options, key=lambda option: option.cost, default=None)
    if best is not None and len(best.shifts) > 1 and _is_exact(array, best):
        whole = best.is_inside.sum() * len(array)
        if whole > _CACHED or best.cost < 0.8 * whole:
            return best
    points = search_grid(array, view)
    padded = np.pad(points, ((0, -len(points) % SINGLES), (0, 0)), "edge")
    is_inside = np.arange(len(padded)) < len(points)
    return Sectors(
        padded[None], is_inside[None], array.steering(*padded.T), np.ones((1, 1), complex), np.zeros(len(array), int)
    )


def _cut_line(array: SensorArray, view: View) -> list[Sectors]:
    """For one angle, evenly in its sine. Sectors of a G-th of a lattice's period leave G groups of elements."""
    free = int(view.elevation.is_free)
    span, fixed = (view.azimuth, view.elevation)[free], (view.elevation, view.azimuth)[free].low
    if math.isnan(span.broadside):
        return []

    def toward(sines: Reals) -> Reals:
        angles = span.broadside + np.degrees(np.arcsin(np.clip(sines, -1, 1)))
        return np.stack(np.broadcast_arrays(*((fixed, angles) if free else (angles, fixed))), axis=-1)

    back, forth = unit_vectors(toward(np.array([-1.0, 1.0])))
    along = array.positions[array.in_use] @ (forth - back) / 2
    low, high = np.sin(np.radians([span.low - span.broadside, span.high - span.broadside]))
    step, gaps = STEP_ONE_ANGLE / (2 * math.pi * along.std()), np.diff(np.unique(along.round(6)))
    check_size(array, (high - low) / step)
    powers = [2**n for n in range(1, 7) if len(array) / 8 <= 4**n <= 2 * len(array)]
    options = []
    for width in [1 / (gaps.min(initial=1e6) * groups) for groups in powers] + [_even_width(high - low, step)]:
        if SINGLES * step / 2 < width < high - low:
            size, count = _whole_lanes(width / step), math.ceil((high - low) / width - 1e-6)
            sines = low + (np.arange(count * size).reshape(count, size) + 0.5) * width / size
            directions = toward(np.minimum(sines, high))
            options.append(
                _shifted(array, directions, sines < high, directions[0], toward(sines[:, 0]), directions[0, 0])
            )
    return options


def _even_width(length: float, step: float) -> float:
    """Sectors about as many as their directions take the least memory."""
    return step * _whole_lanes(math.sqrt(length / step)) * (1 - 1e-9)


def _cut_plane(array: SensorArray, view: View) -> list[Sectors]:
    """For the whole side of an upright or a level panel, evenly in both sines."""
    azimuth, elevation = view.azimuth, view.elevation
    if azimuth.high - azimuth.low == 180 == elevation.high - elevation.low and not math.isnan(azimuth.broadside):
        axes = unit_vectors([(azimuth.broadside + 90, 0), (0, 90), (azimuth.broadside, 0)])
    elif azimuth.high - azimuth.low == 360 and elevation.high - elevation.low == 90 == abs(elevation.broadside):
        axes = unit_vectors([(0, 0), (90, 0), (0, elevation.broadside)])
    else:
        return []
    return [_cut_rows(array, view, axes), _cut_rows(array, view, axes[[1, 0, 2]])]


def _cut_rows(array: SensorArray, view: View, axes: Reals) -> Sectors:
    """Each row is a sector. The unit vectors `axes` (3, 3) lie along the rows, across them, and normal to the panel."""

    def toward(across: Reals | float, up: Reals | float) -> Reals:
        first, second = np.broadcast_arrays(across, up)
        vectors = np.stack([first, second, np.sqrt(1 - first**2 - second**2)], axis=-1)
        directions = directions_of(vectors.reshape(-1, 3) @ axes)
        directions[:, 0] = view.azimuth.low + (directions[:, 0] - view.azimuth.low) % 360
        return directions.reshape(*first.shape, 2)

    needed = 4 * math.pi * (array.positions[array.in_use] @ axes[:2].T).std(axis=0) / STEP_TWO_ANGLES
    check_size(array, needed.prod() * math.pi / 4)
    size, count = _whole_lanes(needed[0]), max(math.ceil(needed[1]), SINGLES // 2)
    across, up = (np.arange(size) + 0.5) * 2 / size - 1, (np.arange(count)[:, None] + 0.5) * 2 / count - 1
    is_inside = np.hypot(abs(across) - _RIM * 2 / size, abs(up) - _RIM * 2 / count) < 1
    reach = 1 - _RIM / max(size, count)  # on the rim itself no angle has a slope
    shrink = np.maximum(np.hypot(across, up) / reach, 1)
    directions = toward(across / shrink, up / shrink)
    return _shifted(array, directions, is_inside, toward(across, 0.0), toward(0.0, up[:, 0]), toward(0.0, 0.0))


def _shifted(
    array: SensorArray, directions: Reals, is_inside: NDArray[np.bool_], first: Reals, starts: Reals, origin: Reals
) -> Sectors:
    """The sectors that the directions `first` (B, 2) become, as `origin` moves to each of `starts` (K, 2)."""
    turns = array.positions @ (unit_vectors(starts) - unit_vectors(origin)).T
    ticks = np.rint((turns - turns[0]) * _TICKS) % _TICKS  # a factor that all elements share is of no account
    distinct, groups = np.unique(ticks + 0.0, axis=0, return_inverse=True)
    return Sectors(directions, is_inside, array.steering(*first.T), np.exp(2j * np.pi * distinct.T / _TICKS), groups)


def _is_exact(array: SensorArray, sectors: Sectors) -> bool:
    """Coupling, a known distance or elements off the line or plane spoil the shifts. A few directions show it."""
    count, size = sectors.is_inside.shape
    for k, b in ((count // 4, 3 * size // 4), (3 * count // 4, size // 4), (count - 1, size // 2)):
        true = array.steering(*sectors.directions[k, b])
        shifted = sectors.atoms[:, b] * sectors.shifts[k, sectors.groups]
        likeness = abs(np.vdot(true, shifted)) / (np.linalg.norm(true) * np.linalg.norm(shifted))
        if sectors.is_inside[k, b] and likeness < 1 - _EXACT**2:
            return False
    return True


def _whole_lanes(count: float) -> int:
    return math.ceil(count / SINGLES) * SINGLES
