"""Tracks from Python, for estimates that are at hand."""

import math
from typing import Any

import numpy as np

from doa_sbl.estimation.estimate import Estimates
from doa_sbl.estimation.inputs import NOT_FINITE
from doa_sbl.model.errors import InputError
from doa_sbl.model.results import Timeline
from doa_sbl.model.settings import Settings, with_options
from doa_sbl.pipeline.capture_rows import CaptureRows
from doa_sbl.tracking.scope import check_tracking, scope_of
from doa_sbl.tracking.tracker import Tracker


def track(estimates: Estimates, frame_seconds: float, **options: Any) -> CaptureRows:
    """The tracks in what `Estimator.estimate_many` returned, as rows, with one line for each in `tracks`.

    Args:
        estimates: of consecutive frames.
        frame_seconds: from one frame to the next.
        options: `track_hold`, `track_rate` and `heading`, as in `Settings`.
    """
    if not isinstance(estimates, Estimates):
        raise InputError("Tracks need what Estimator.estimate_many returns. For a capture, use estimate_capture.")
    if not 0 < frame_seconds < math.inf:
        raise InputError(f"A frame must last more than 0 seconds, not {frame_seconds}.")
    task = estimates.task
    settings = with_options(Settings(tracks=True, false_alarm=task.false_alarm), options)
    check_tracking(settings)
    frames, detections = (
        {"frame": frame, "time_s": frame * float(frame_seconds)}
        for frame in (np.arange(len(estimates)), estimates.frame)
    )
    scope = scope_of(task.array, task.window.azimuth[:2], task.window.elevation[:2], None, None)
    tracker = Tracker(settings)
    rows = tracker.rows(detections | estimates.source_columns, Timeline(frames, scope))
    failed = dict.fromkeys(np.flatnonzero(estimates.failed).tolist(), NOT_FINITE)
    return CaptureRows(rows, len(estimates), failed, estimates.notes, tracks=tracker.summary)
