"""Rows of detections in, rows of tracks out."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from arrays.angles import compass_bearing, wrap
from arrays.kinds import Reals
from doa_sbl.model.errors import InputError
from doa_sbl.model.results import Results, Scope, Timeline
from doa_sbl.model.settings import Settings
from doa_sbl.tracking.points import Columns, Coordinate, Followed, Points, PointTracker
from doa_sbl.tracking.scope import beam_widths
from doa_sbl.tracking.summary import Summary

_ANGLES = ("azimuth", "elevation")
_UNTIMED_SECONDS = 0.01  # a frame that has no time
_UNSTATED_ERROR, _LEAST_ERROR = 0.05, 1e-6  # in beam widths
_HERTZ_UNIT, _FREQUENCY_ERROR = 1e3, 0.15  # the error is in bandwidths


class Tracker:
    """Turns what `process` gives for one capture, with `tracks=True`, into tracks. Give it the blocks in order."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._summary = settings, Summary()
        self._points: PointTracker | None = None
        self._names: list[str] = []  # of the coordinates
        self._telling: list[str] = []
        self._last_slot = math.nan
        self._newest: Columns = {}

    @property
    def summary(self) -> Columns:
        """One entry for each track so far."""
        return self._summary.columns

    @property
    def unthinned(self) -> Columns:
        """The rows of the latest block, whatever the track rate."""
        return self._newest

    def follow(self, results: Results) -> Results:
        """The same results, with a row for each track in place of one for each detection."""
        if results.timeline is None:
            raise InputError("These results cannot be tracked. Give `process` settings with tracks=True.")
        return replace(results, columns=self.rows(results.columns, results.timeline))

    def rows(self, detections: Columns, timeline: Timeline) -> Columns:
        """As `follow`, for the columns alone."""
        frames, scope = timeline
        is_timed = bool(np.isfinite(frames["time_s"]).all())
        times = frames["time_s"] if is_timed else frames["frame"] * _UNTIMED_SECONDS
        self._points = self._points or self._start(scope, has_frequency="frequency_hz" in detections)
        followed = self._points.follow(times, self._as_points(detections, timeline))
        self._newest = rows = self._as_rows(followed, list(detections), frames, 1.0 if is_timed else math.nan)
        self._summary.add(rows)
        if self._settings.track_rate is None:
            return rows
        kept = self._opens_slot(times, self._settings.track_rate)[followed.frame]
        return {name: values[kept] for name, values in rows.items()}

    def _start(self, scope: Scope, *, has_frequency: bool) -> PointTracker:
        spans = dict(zip(_ANGLES, scope.spans, strict=True))
        coordinates = {name: Coordinate(span, 360.0 * (name == "azimuth")) for name, span in spans.items() if span}
        if has_frequency:
            coordinates["frequency"] = Coordinate(scope.sample_rate or _HERTZ_UNIT, unit=_HERTZ_UNIT)
        telling = len(coordinates)
        coordinates.setdefault("elevation", Coordinate(90.0))  # a flat array fits one in some frames only
        self._names, settings = list(coordinates), self._settings
        self._telling = self._names[:telling]
        return PointTracker(list(coordinates.values()), telling, settings.false_alarm, settings.track_hold)

    def _as_points(self, detections: Columns, timeline: Timeline) -> Points:
        parts = {}
        beams = beam_widths(timeline.scope, detections["azimuth_deg"], detections["elevation_deg"])
        for name, width in zip(_ANGLES, beams, strict=True):
            angle, stated = detections[f"{name}_deg"], detections[f"{name}_std_deg"]
            error = np.where(stated > 0, np.clip(stated, _LEAST_ERROR * width, 90), _UNSTATED_ERROR * width)
            parts[name] = angle if name in self._telling else np.where(stated > 0, angle, np.nan), error, width
        if "frequency" in self._names:
            width = np.fmax(detections["bandwidth_hz"], 1.0)
            parts["frequency"] = detections["frequency_hz"], _FREQUENCY_ERROR * width, width
        places, errors, widths = np.array([parts[name] for name in self._names]).transpose(1, 2, 0)
        return Points(
            np.searchsorted(timeline.frames["frame"], detections["frame"]),
            *(places, errors, widths),
            10 ** (np.nan_to_num(detections["power_db"]).clip(-1000, 1000) / 10),
            {name: values for name, values in detections.items() if name not in timeline.frames},
        )

    def _as_rows(self, followed: Followed, names: list[str], frames: Columns, second: float) -> Columns:
        """`second` is NaN for frames without times, whose rates and ages are not known."""
        rows = followed.labels | {name: values[followed.frame] for name, values in frames.items()}
        rows = {name: rows[name] for name in names}
        rows |= {"track": followed.number, "measured": followed.is_measured.astype(np.int64)}
        rows |= {"age_s": followed.age * second}
        rows |= {f"{name}_rate_dps": np.zeros(len(followed.age)) * second for name in _ANGLES}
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
        if self._settings.heading is not None:
            rows["bearing_deg"] = compass_bearing(rows["azimuth_deg"], self._settings.heading)
        return rows

    def _opens_slot(self, times: Reals, rate: float) -> NDArray[np.bool_]:
        """(F,) whether each frame is the first since a whole multiple of 1 / rate."""
        slots = np.r_[self._last_slot, np.floor(times * rate + 1e-6)]
        self._last_slot = slots[-1]
        return slots[1:] != slots[:-1]
