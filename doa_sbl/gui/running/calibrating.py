"""Calibration from the frames that have just come in."""

from typing import NamedTuple

from doa_sbl.gui.running.job import Job
from doa_sbl.gui.running.session import Session
from doa_sbl.model.errors import InputError


class Reference(NamedTuple):
    """A known source, and the array file to keep the calibration in."""

    path: str
    azimuth: float = 0.0
    elevation: float = 0.0
    distance: float | None = None  # in the array's unit; for radar, the reflector's range in m
    is_saved: bool = False  # whether the file is this window's own, to be replaced without asking


def calibrate_now(session: Session, job: Job, reference: Reference) -> str:
    raise InputError("x")
