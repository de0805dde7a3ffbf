"""Sources as the tracker follows them: by their angles, and by frequency in a scan."""

import numpy as np
from numpy.typing import NDArray

from arrays.angles import wrap
from doa_sbl.model.results import Scope
from doa_sbl.tracking.points import Columns, Coordinate, Followed, Points, powers_of
from doa_sbl.tracking.scope import beam_widths

_ANGLES = ("azimuth", "elevation")
_UNSTATED_ERROR, _LEAST_ERROR = 0.05, 1e-6  # in beam widths
_HERTZ_UNIT, _FREQUENCY_ERROR = 1e3, 0.15  # the error is in bandwidths


class Directions:
    """The first `telling` of its `coordinates` tell sources apart."""

    def __init__(self, scope: Scope, *, has_frequency: bool) -> None:
        spans = dict(zip(_ANGLES, scope.spans, strict=True))
        coordinates = {name: Coordinate(span, 360.0 * (name == "azimuth")) for name, span in spans.items() if span}
        if has_frequency:
            coordinates["frequency"] = Coordinate(scope.sample_rate or _HERTZ_UNIT, unit=_HERTZ_UNIT)
        self.telling, self._telling = len(coordinates), list(coordinates)
        coordinates.setdefault("elevation", Coordinate(90.0))  # a flat array fits one in some frames only
        self.coordinates, self._names, self._scope = list(coordinates.values()), list(coordinates), scope

    def as_points(self, frame: NDArray[np.intp], detections: Columns) -> Points:
        parts = {}
        beams = beam_widths(self._scope, detections["azimuth_deg"], detections["elevation_deg"])
        for name, width in zip(_ANGLES, beams, strict=True):
            angle, stated = detections[f"{name}_deg"], detections[f"{name}_std_deg"]
            error = np.where(stated > 0, np.clip(stated, _LEAST_ERROR * width, 90), _UNSTATED_ERROR * width)
            parts[name] = angle if name in self._telling else np.where(stated > 0, angle, np.nan), error, width
        if "frequency" in self._names:
            width = np.fmax(detections["bandwidth_hz"], 1.0)
            parts["frequency"] = detections["frequency_hz"], _FREQUENCY_ERROR * width, width
        places, errors, widths = np.array([parts[name] for name in self._names]).transpose(1, 2, 0)
        return Points(frame, places, errors, widths, powers_of(detections), detections)

    def as_columns(self, followed: Followed, second: float) -> Columns:
        """The columns that tracks change or add. `second` is NaN for frames without times."""
        rows = followed.labels | {f"{name}_rate_dps": np.zeros(len(followed.age)) * second for name in _ANGLES}
        for name, place, rate, error in zip(
            self._names, followed.places.T, followed.rates.T, followed.errors.T, strict=True
        ):
            if name == "frequency":
                rows["frequency_hz"] = place
                continue
            is_fitted = name in self._telling or rows[f"{name}_std_deg"] > 0
            angle = wrap(place) if name == "azimuth" else place.clip(-90, 90)
            for column, values in (("deg", angle), ("std_deg", error), ("rate_dps", rate * second)):
                rows[f"{name}_{column}"] = np.where(is_fitted, values, rows[f"{name}_{column}"])
        return rows

    def are_in_view(self, followed: Followed) -> NDArray[np.bool_]:
        return np.ones(len(followed.frame), bool)
