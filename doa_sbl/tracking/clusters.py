"""Joins the radar points of each frame into objects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from arrays.angles import unit_vectors
from arrays.kinds import Reals
from doa_sbl.tracking.points import Columns

_SAME_SPEED = 0.6  # m/s
_STRAY = 2  # points
_VEHICLE = 4.0  # m/s, from which the gap along the way is doubled
_SWING = 0.2  # share of an object's speed by which its wheels, limbs and corners differ


class Clusters:
    """Points belong together if a chain of neighbours links them: within `gap` in m, and moving alike.

    Attributes:
        of_point: (K,) each point's cluster. Their numbers rise with the frame.
        counts: (N,) the points of each.
    """

    def __init__(self, frame: NDArray[np.intp], points: Columns, gap: float) -> None:
        places, ranges = np.stack([points["x_m"], points["y_m"], 3 * gap * frame], axis=1), points["range_m"]
        speed = ground_speed(points) * points["moving"]
        one, other = KDTree(places).query_pairs(2 * gap, output_type="ndarray").T
        # What is fast keeps its distance, so its points may lie further apart along its way.
        stretch = 1 + np.minimum(np.abs(speed[one] + speed[other]) / (2 * _VEHICLE), 1)
        excused = (ranges[one] - ranges[other]) ** 2 * (1 - stretch**-2)
        is_near = np.sum((places[one] - places[other]) ** 2, axis=1) - excused < gap**2
        one, other = one[is_near], other[is_near]
        slack = _SAME_SPEED + _SWING * np.maximum(np.abs(speed[one]), np.abs(speed[other]))
        is_alike = (points["moving"][one] == points["moving"][other]) & (np.abs(speed[one] - speed[other]) < slack)
        counts = np.bincount(bodies := _linked(len(frame), one[is_alike], other[is_alike]))[bodies]
        # A wheel or an arm has any speed. So a stray point joins one moving body beside it, and cannot link two.
        stray, body = np.r_[one, other], np.r_[other, one]
        is_part = (counts[stray] <= _STRAY) & (counts[body] > _STRAY * counts[stray])
        is_part &= (points["moving"][stray] > 0) & (points["moving"][body] > 0)
        joins = np.arange(len(frame))
        joins[bodies[stray[is_part]]] = bodies[body[is_part]]
        self.of_point = np.unique(joins[bodies], return_inverse=True)[1]
        self.counts = np.bincount(self.of_point)

    def total(self, values: Reals) -> Reals:
        return np.bincount(self.of_point, values).astype(float)

    def mean(self, values: Reals) -> Reals:
        return self.total(values) / self.counts

    def top(self, values: NDArray[Any]) -> NDArray[np.intp]:
        """(N,) each cluster's point with the greatest of these values."""
        return np.lexsort((values, self.of_point))[np.cumsum(self.counts) - 1]

    def span(self, values: Reals) -> Reals:
        return values[self.top(values)] - values[self.top(-values)]


def _linked(count: int, one: NDArray[np.intp], other: NDArray[np.intp]) -> NDArray[np.intp]:
    """(count,) the number of each point's group, given the pairs that belong together."""
    links = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def own_velocity(points: Columns) -> Reals:
    """(K, 2) the radar's; 0 where it is not known."""
    return np.nan_to_num(np.stack([points["radar_vx_mps"], points["radar_vy_mps"]], axis=1))


def ground_speed(points: Columns) -> Reals:
    """(K,) m/s away from the radar, less what its own motion gives."""
    toward = unit_vectors(np.stack([points["azimuth_deg"], points["elevation_deg"]], axis=1))
    return points["velocity_mps"] + np.sum(toward[:, :2] * own_velocity(points), axis=1)
