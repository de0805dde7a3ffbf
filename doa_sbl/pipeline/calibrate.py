"""Calibration from frames of any source. The command line and the window both pass through here."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.estimation.calibration.reference import Reference, examine
from doa_sbl.estimation.calibration.report import CalibrationReport, check_count, fit_references
from doa_sbl.estimation.calibration.splitter import fit_splitter
from doa_sbl.estimation.inputs import covariance_columns
from doa_sbl.files.radar.recordings import is_radar
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings
from doa_sbl.sources.dc import TONE_NOTE
from doa_sbl.sources.opening import open_source

# Reading stops at either. That many give the gains to a hundredth of one snapshot's error.
_ENOUGH_SNAPSHOTS, _ENOUGH_VALUES = 1 << 14, 1 << 21
_AT_CARRIER = (
    "The source is a tone exactly at the carrier, so any DC offsets would pass for errors of the array. "
    "A tone a few kHz off it is safer."
)


def calibrate_blocks(
    blocks: Iterable[Block],
    settings: Settings,
    azimuth: float = 0,
    elevation: float = 0,
    distance: float | None = None,
) -> CalibrationReport:
    """Calibrate the blocks' array from their first frames, which hold one source at these angles in degrees.

    `distance` is in the array's unit; for radar frames it is the reflector's range in m, and must be given.
    """
    reference, array, focus = _examine(blocks, settings, distance)
    return fit_references([reference], array, azimuth, elevation, focus)


def calibrate_captures(
    captures: Sequence[str | Path], settings: Settings, azimuth: ArrayLike, elevation: ArrayLike, distance: float | None
) -> CalibrationReport:
    """As `calibrate_blocks`, from files or streams. Each angle is one number for all captures, or one for each."""
    check_count(len(captures))
    references, arrays = [], []
    notes: dict[str, None] = {}
    for capture in captures:
        try:
            reference, array, focus, said = _examine_capture(capture, settings, distance)
        except CaptureError as error:
            raise CaptureError(f"{capture}: {error}") from None
        references.append(reference)
        arrays.append(array)
        notes |= dict.fromkeys(said)
        if len(array) != len(arrays[0]) or not np.isclose(array.carrier or 0, arrays[0].carrier or 0, rtol=1e-3):
            raise CaptureError(f"{capture} has other channels or another carrier than {captures[0]}. Leave it out.")
    report = fit_references(references, arrays[0], azimuth, elevation, focus)
    return replace(report, notes=(*notes, *report.notes))


def calibrate_splitter(capture: str | Path, settings: Settings) -> CalibrationReport:
    """Calibrate the receiver from a file or stream of one signal that a splitter feeds to every input."""
    if is_radar(capture, settings):
        raise InputError("A radar cannot be fed through a splitter. Calibrate it on a reflector, or with --blind.")
    reference, array, _, notes = _examine_capture(capture, settings, None)
    report = fit_splitter(reference, array)
    return replace(report, notes=(*notes, *report.notes))


def check_lags_are_of_samples(has_lags: bool, settings: Settings) -> None:
    """Lags are removed ahead of the channel filter, which changes the sample rate."""
    if has_lags and settings.channel_bandwidth:
        raise CaptureError(
            "The channels lag each other. Calibrate once without --channel-bandwidth, which finds the lags, and give "
            "the result as --array."
        )


def _examine_capture(
    capture: str | Path, settings: Settings, distance: float | None
) -> tuple[Reference, SensorArray, float | None, list[str]]:
    """As `_examine`, with the source's notes. A constant that may be a tone is one, since a source is on."""
    try:
        with open_source(capture, settings) as source:
            return *_examine(source.blocks(), settings, distance), source.notes
    except OpenQuestionError as question:
        if question.setting != "dc":
            raise
    reference, array, focus, notes = _examine_capture(capture, replace(settings, dc="keep"), distance)
    return reference, array, focus, [*notes, _AT_CARRIER]


def _examine(
    blocks: Iterable[Block], settings: Settings, distance: float | None
) -> tuple[Reference, SensorArray, float | None]:
    """The source in the first blocks, their array, and the distance in its unit."""
    taken: list[Block] = []
    pieces, values = [], 0
    for block in blocks:
        if taken and (block.array.carrier, len(block.array)) != (taken[0].array.carrier, len(taken[0].array)):
            break  # the receiver was retuned
        if TONE_NOTE in block.notes:  # the array's errors were taken for DC offsets
            raise OpenQuestionError(f"{_AT_CARRIER} To calibrate on it all the same, give --dc keep.", "dc", ["keep"])
        block = block.part(0, max(_ENOUGH_VALUES // block.data[0].size, 1))
        taken.append(block)
        pieces.append(_snapshots(block, settings, distance))
        values += block.data.size
        if values >= _ENOUGH_VALUES or sum(piece.shape[1] for piece in pieces) >= _ENOUGH_SNAPSHOTS:
            break
    if not taken:
        raise CaptureError("No frame came, so there is nothing to calibrate from. Check the source.")
    first = taken[0]
    count = sum(len(block) * (block.n_snapshots or 0) for block in taken) if first.kind == "covariance" else None
    if first.chirp and distance is not None:
        from doa_sbl.sources.radar.mounting import unit_metres

        distance /= unit_metres(first.chirp, first.array)
    reference = examine(np.hstack(pieces), first.array.left_out, count)
    check_lags_are_of_samples(bool(reference.lags.any()), settings)
    return reference, first.array, distance


def _snapshots(block: Block, settings: Settings, distance: float | None) -> NDArray[Any]:
    """(M, L) all that a block holds of the source."""
    if block.kind == "radar":
        from doa_sbl.pipeline.radar.reflector import reflector_snapshots

        if distance is None:
            raise InputError("A radar is calibrated on a reflector. Give its range in m (--range).")
        return reflector_snapshots(block, settings, distance)
    return narrowband_frames(block).swapaxes(0, 1).reshape(len(block.array), -1)


def narrowband_frames(block: Block) -> NDArray[Any]:
    """(F, M, L) a block's samples, or for covariances columns with the same Y Y^H."""
    if block.kind == "wideband":
        raise InputError(
            "A calibration holds at one frequency, and these frames are wideband. "
            "Calibrate from complex samples of one narrow channel."
        )
    if block.kind == "covariance":
        return covariance_columns(block.data, len(block.array), block.n_snapshots or 0)
    return block.data
