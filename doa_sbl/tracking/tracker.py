"""Rows of detections in, rows of tracks out."""

import math
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from arrays.angles import compass_bearing
from arrays.kinds import Reals
from doa_sbl.model.errors import InputError
from doa_sbl.model.results import Results, Scope, Timeline, with_bearings
from doa_sbl.model.settings import Settings
from doa_sbl.tracking.directions import Directions
from doa_sbl.tracking.points import Columns, Coordinate, Followed, Points, PointTracker
from doa_sbl.tracking.summary import Summary

_UNTIMED_SECONDS = 0.01  # a frame that has no time


class Subject(Protocol):
    """What is followed. The first `telling` of its coordinates tell one from another."""

    coordinates: list[Coordinate]
    telling: int

    def as_points(self, frame: NDArray[np.intp], detections: Columns) -> Points:
        """For detections in these frames, counted from 0."""

    def as_columns(self, followed: Followed, second: float) -> Columns:
        """The columns that tracks change or add."""

    def are_in_view(self, followed: Followed) -> NDArray[np.bool_]:
        """False for the rows of tracks that have left."""


class Tracker:
    """Turns what `process` gives for one capture, with `tracks=True`, into tracks. Give it the blocks in order."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._summary = settings, Summary()
        self._following: tuple[Subject, PointTracker] | None = None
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
        subject, points = self._following = self._following or self._start(scope, "frequency_hz" in detections)
        detections = with_bearings(detections)
        labels = {name: values for name, values in detections.items() if name not in frames}
        followed = points.follow(
            times, subject.as_points(np.searchsorted(frames["frame"], detections["frame"]), labels)
        )
        second = 1.0 if is_timed else math.nan  # rates and ages are not known without times
        rows = {name: frames[name][followed.frame] if name in frames else followed.labels[name] for name in detections}
        rows |= {"track": followed.number, "measured": followed.is_measured.astype(np.int64)}
        rows |= {"age_s": followed.age * second} | subject.as_columns(followed, second)
        if self._settings.heading is not None:
            rows["bearing_deg"] = compass_bearing(rows["azimuth_deg"], self._settings.heading)
        shown = subject.are_in_view(followed)
        self._newest = rows = rows if shown.all() else {name: values[shown] for name, values in rows.items()}
        self._summary.add(rows)
        if self._settings.track_rate is None:
            return rows
        kept = self._opens_slot(times, self._settings.track_rate)[followed.frame[shown]]
        return {name: values[kept] for name, values in rows.items()}

    def _start(self, scope: Scope, has_frequency: bool) -> tuple[Subject, PointTracker]:
        settings = self._settings
        if scope.radar:
            from doa_sbl.tracking.objects import Objects  # its clustering is slow to import

            subject: Subject = Objects(scope.radar, settings.object_gap)
        else:
            subject = Directions(scope, has_frequency=has_frequency)
        return subject, PointTracker(subject.coordinates, subject.telling, settings.false_alarm, settings.track_hold)

    def _opens_slot(self, times: Reals, rate: float) -> NDArray[np.bool_]:
        """(F,) whether each frame is the first since a whole multiple of 1 / rate."""
        slots = np.r_[self._last_slot, np.floor(times * rate + 1e-6)]
        self._last_slot = slots[-1]
        return slots[1:] != slots[:-1]
