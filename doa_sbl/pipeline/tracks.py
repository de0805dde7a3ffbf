"""Tracks from Python, for estimates that are at hand."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from doa_sbl.estimation.estimate import Estimates
from doa_sbl.estimation.inputs import NOT_FINITE
from doa_sbl.model.errors import InputError
from doa_sbl.model.notes import distinct
from doa_sbl.model.results import Scope, Timeline
from doa_sbl.model.settings import Settings, with_options
from doa_sbl.pipeline.capture_rows import CaptureRows
from doa_sbl.tracking.scope import check_tracking, scope_of, scope_of_radar
from doa_sbl.tracking.tracker import Tracker

if TYPE_CHECKING:
    from doa_sbl.pipeline.radar.picture import RadarPicture


def track(estimates: "Estimates | Sequence[RadarPicture]", frame_seconds: float, **options: Any) -> CaptureRows:
    """The tracks in consecutive frames, as rows, with one line for each in `tracks`.

    Args:
        estimates: what `Estimator.estimate_many` returned, or a list of what `estimate_radar` did.
        frame_seconds: from one frame to the next.
        options: `track_hold`, `track_rate`, `heading` and `object_gap`, as in `Settings`.
    """
    found, scope, settings = _of_directions(estimates) if isinstance(estimates, Estimates) else _of_radar(estimates)
    if not 0 < frame_seconds < math.inf:
        raise InputError(f"A frame must last more than 0 seconds, not {frame_seconds}.")
    settings = with_options(settings, options)
    check_tracking(settings)
    frames, detections = (
        {"frame": frame, "time_s": frame * float(frame_seconds)}
        for frame in (np.arange(found.frames), found.columns["frame"])
    )
    tracker = Tracker(settings)
    rows = tracker.rows(detections | found.columns, Timeline(frames, scope))
    return replace(found, columns=rows, tracks=tracker.summary)


def _of_directions(estimates: Estimates) -> tuple[CaptureRows, Scope, Settings]:
    task, failed = estimates.task, dict.fromkeys(np.flatnonzero(estimates.failed).tolist(), NOT_FINITE)
    scope = scope_of(task.array, task.window.azimuth[:2], task.window.elevation[:2], None, None)
    found = CaptureRows(estimates.columns, len(estimates), failed, estimates.notes)
    return found, scope, Settings(tracks=True, false_alarm=task.false_alarm)


def _of_radar(pictures: "Sequence[RadarPicture]") -> tuple[CaptureRows, Scope, Settings]:
    from doa_sbl.pipeline.radar.picture import RadarPicture

    if not (isinstance(pictures, Sequence) and pictures and all(isinstance(one, RadarPicture) for one in pictures)):
        raise InputError(
            "Tracks need what Estimator.estimate_many returns, or a list of what estimate_radar does. "
            "For a capture, use estimate_capture."
        )
    columns = {"frame": np.repeat(np.arange(len(pictures)), [len(one) for one in pictures])}
    columns |= {name: np.concatenate([one.points[name] for one in pictures]) for name in pictures[0].points}
    notes: list[str] = list(distinct(note for one in pictures for note in one.notes))
    settings = replace(pictures[0].settings, tracks=True)
    return (
        CaptureRows(columns, len(pictures), {}, notes),
        scope_of_radar(pictures[0].chirp, settings.max_range),
        settings,
    )
