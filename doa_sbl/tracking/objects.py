"""A radar's objects as the tracker follows them: by x, y and the velocity that their Doppler shift shows."""

import numpy as np
from numpy.typing import NDArray

from doa_sbl.model.results import RadarScope, decibels
from doa_sbl.tracking.clusters import Clusters, ground_speed, own_velocity
from doa_sbl.tracking.points import Columns, Coordinate, Followed, Points, powers_of

_GAPS_IN_RANGE, _GAP_LIMITS = 20, (0.5, 2.5)  # m: people in a room, and the parts of a lorry
_UNIT = 0.07  # m and m/s, with which the most agile filter is that of a car that brakes hard
_BIN_ERROR = 0.25
_ANGLE_ERRORS = 0.5, 10.0  # degrees, the least and the most that a point is given
_WANDER = 0.25  # share of an object's size by which the middle of its points moves from frame to frame
_SAME_VELOCITY = 1.0  # m/s
_DRIVING = 0.5  # m/s


class Objects:
    telling = 3

    def __init__(self, scope: RadarScope, gap: float | None) -> None:
        """Points within `gap` in m are one object. By default that grows with the radar's range."""
        self._scope, self._gap = scope, gap or float(np.clip(scope.max_range / _GAPS_IN_RANGE, *_GAP_LIMITS))
        self._span = 2 * scope.max_velocity  # the velocity wraps, so that a wrong wrap breaks no track
        self.coordinates = [*[Coordinate(scope.max_range, unit=_UNIT)] * 2, Coordinate(self._span, self._span, _UNIT)]

    def as_points(self, frame: NDArray[np.intp], detections: Columns) -> Points:
        # To a radar that moves, the still world is an endless row of things that come and go.
        kept = (detections["moving"] > 0) | (np.hypot(*own_velocity(detections).T) < _DRIVING)
        frame, points = frame[kept], {name: values[kept] for name, values in detections.items()}
        clusters = Clusters(frame, points, self._gap)
        strongest, powers = clusters.top(points["power_db"]), clusters.total(powers_of(points))
        coordinates = [points[name] for name in ("x_m", "y_m", "velocity_mps")]
        places, sizes = (np.stack([of(one) for one in coordinates], axis=1) for of in (clusters.mean, clusters.span))

        labels = {name: values[strongest] for name, values in points.items()}
        labels |= {"x_m": places[:, 0], "z_m": clusters.mean(points["z_m"]), "power_db": decibels(powers)}
        labels |= {"points": clusters.counts, "length_m": sizes[:, 0], "width_m": sizes[:, 1]}

        blur = np.radians(np.clip(np.nan_to_num(points["azimuth_std_deg"]), *_ANGLE_ERRORS))
        sideways = np.stack(
            [clusters.mean(blur) * places[:, 1], clusters.mean(blur) * places[:, 0], 0 * powers], axis=1
        )
        bins = _BIN_ERROR * np.array([self._scope.range_step, self._scope.range_step, self._scope.velocity_step])
        errors = np.sqrt(bins**2 + (sideways**2 + (_WANDER * sizes) ** 2) / np.sqrt(clusters.counts[:, None]))
        widths = sizes / 2 + [self._gap, self._gap, _SAME_VELOCITY]

        # Until it has shown more, an object is taken to move straight to or from the radar over the ground.
        toward = places[:, :2] / np.maximum(np.hypot(*places[:, :2].T), 1e-9)[:, None]
        rates = np.c_[clusters.mean(ground_speed(points))[:, None] * toward - own_velocity(labels), 0 * powers]
        return Points(frame[strongest], places, errors, widths, powers, labels, rates)

    def as_columns(self, followed: Followed, second: float) -> Columns:
        (x, y, doppler), (vx, vy, _), z = followed.places.T, followed.rates.T, followed.labels["z_m"]
        flat = np.maximum(np.hypot(x, y), 1e-9)
        # The Doppler shift tells the motion along the line of sight far better than the places do. They tell its wrap.
        along, last = (vx * x + vy * y) / flat, followed.labels["velocity_mps"]
        wraps, last_wraps = (np.rint((other - doppler) / self._span) for other in (along, last))
        is_wrong = (wraps == last_wraps) | (followed.labels["wrap_sure"] == 0) | (np.abs(wraps) > 1)
        doppler = doppler + self._span * wraps * is_wrong
        velocity = np.where(followed.is_measured, doppler, along)
        vx, vy = vx + (velocity - along) * x / flat, vy + (velocity - along) * y / flat
        x_std, y_std, _ = followed.errors.T
        return followed.labels | {
            "azimuth_deg": np.degrees(np.arctan2(y, x)),
            "elevation_deg": np.degrees(np.arctan2(z, flat)),
            "azimuth_std_deg": np.degrees(np.hypot(y * x_std, x * y_std) / flat**2).clip(max=180),
            "range_m": np.hypot(flat, z),
            "velocity_mps": velocity,
            **{"x_m": x, "y_m": y, "x_std_m": x_std, "y_std_m": y_std, "vx_mps": vx, "vy_mps": vy},
        }

    def are_in_view(self, followed: Followed) -> NDArray[np.bool_]:
        """A held track has left once it is predicted beyond the last range, or past the radar, or could be anywhere."""
        x, y, _ = followed.places.T
        is_near = (np.hypot(x, y) < self._scope.max_range) & (x * followed.labels["x_m"] > 0)
        return followed.is_measured | (is_near & (np.hypot(*followed.errors[:, :2].T) < self._gap))
