"""Blind calibration from frames of any source. The command line, the window and Python all pass through here."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arrays.calibration import Calibration, as_lags
from doa_sbl.estimation.calibration.blind.report import fit_frames
from doa_sbl.estimation.calibration.report import CalibrationReport
from doa_sbl.model.errors import CaptureError, InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings, with_options
from doa_sbl.pipeline.calibrate import check_lags_are_of_samples, narrowband_frames
from doa_sbl.pipeline.frame_spread import LISTEN_SECONDS, spread_frames
from doa_sbl.pipeline.process import process
from doa_sbl.sources.opening import open_source

_RADAR_PASSES = 2


def calibrate_blind(
    capture: str | Path, settings: Settings | None = None, *, seconds: float = LISTEN_SECONDS, **options: Any
) -> CalibrationReport:
    """Calibrate from unknown sources in a file, a radar capture or a stream. The report holds the `array`.

    Args:
        capture: a path or a URL.
        settings, options: how to read it; `options` are fields of `Settings`, such as `array`.
        seconds: how long to listen to a stream.
    """
    settings = with_options(settings or Settings(), options)
    if not 0 < seconds < threading.TIMEOUT_MAX:
        raise InputError(f"The time to listen must be a positive number of seconds, not {seconds}.")
    with open_source(capture, settings) as source:
        blocks = spread_frames(source, seconds)
    report = calibrate_blocks_blind(blocks, settings)
    return replace(report, notes=(*source.notes, *report.notes))


def calibrate_blocks_blind(blocks: list[Block], settings: Settings) -> CalibrationReport:
    """As `calibrate_blind`, from blocks of one array and one shape."""
    if not blocks:
        raise CaptureError("No frame came, so there is nothing to calibrate from. Check the source.")
    if blocks[0].kind == "radar":
        return _calibrate_radar(blocks, settings)
    array, frames = blocks[0].array, np.concatenate([narrowband_frames(block) for block in blocks])
    report = fit_frames(frames, array, settings.elevation, are_samples=blocks[0].kind == "snapshots")
    has_new_lags = not np.array_equal(report.calibration.lags, as_lags(array.removed_lags, len(array)))
    check_lags_are_of_samples(has_new_lags, settings)
    return report


def _calibrate_radar(blocks: list[Block], settings: Settings) -> CalibrationReport:
    """Each detected cell is a frame. Its Doppler wrap was chosen with the array, so a second pass chooses it again."""
    from doa_sbl.sources.radar.mounting import corrections

    array, chirp = blocks[0].array, blocks[0].chirp
    assert chirp is not None
    given = array if array.calibration else array.calibrated(Calibration(1 / corrections(chirp, array)))
    for _ in range(_RADAR_PASSES):
        pictures = (process(replace(block, array=array), settings).estimates for block in blocks)
        cells = [picture.far_snapshots for some in pictures for picture in some if picture is not None]
        snapshots = np.concatenate([np.empty((0, len(array))), *cells])
        report = fit_frames(snapshots[..., None], given, settings.elevation, unit="far cells")
        array = report.array
    return report
