"""Calibration from the frames that have just come in."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from doa_sbl.files.array_files import save_array
from doa_sbl.files.overwriting import CALIBRATION, check_output
from doa_sbl.gui.running.job import Job
from doa_sbl.gui.running.session import Session

if TYPE_CHECKING:
    from doa_sbl.estimation.calibration import CalibrationReport


class KnownSource(NamedTuple):
    """A known source, and the array file to keep the calibration in."""

    path: str
    azimuth: float = 0.0
    elevation: float = 0.0
    distance: float | None = None  # in the array's unit; for radar, the reflector's range in m
    is_saved: bool = False  # whether the file is this window's own, to be replaced without asking


def calibrate_now(session: Session, job: Job, reference: KnownSource) -> str:
    """Within a request: calibrate, save the array, and carry on with it."""
    from doa_sbl.pipeline.calibrate import calibrate_blocks

    path, azimuth, elevation, distance, _ = reference
    check_output(path, CALIBRATION)
    report = calibrate_blocks(job.recent.blocks, job.settings, azimuth, elevation, distance)
    return _carry_on(session, job, report, path)


def calibrate_blind_now(session: Session, job: Job, path: str) -> str:
    """As `calibrate_now`, from unknown sources: those of a whole recording, or else of the last half minute."""
    from doa_sbl.pipeline.calibrate_blind import calibrate_blind, calibrate_blocks_blind

    check_output(path, CALIBRATION)
    if job.capture and job.feed.source.n_frames is not None:
        return _carry_on(session, job, calibrate_blind(job.capture, job.settings), path)
    return _carry_on(session, job, calibrate_blocks_blind(job.watch.frames, job.settings), path)


def _carry_on(session: Session, job: Job, report: "CalibrationReport", path: str) -> str:
    # What the settings add to the array stays in the settings, where it can be undone.
    left_out = tuple(sorted({*report.array.left_out} - {*job.settings.leave_out}))
    array = report.array.changed(left_out=left_out)
    save_array(array.focused(None) if job.settings.distance else array, path)
    session.apply(replace(job.settings, array=path, unit=array.unit, speed=None), reopen=True)
    after = "" if math.isnan(report.misfit_after_db) else f", and is now {report.misfit_after_db:z.1f} dB"
    misfit = f"The misfit was {report.misfit_before_db:z.1f} dB{after}."
    return " ".join([f"Calibrated, and saved the array as {path}.", misfit, *report.notes])
