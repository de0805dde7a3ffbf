"""Turns a block of frames into rows. The command line, the window and batch runs all pass through here."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.ambiguity import find_twins
from arrays.angles import compass_bearing
from doa_sbl.estimation.clipping import clipped_channels
from doa_sbl.estimation.remarks import is_ambiguity, listed_twins
from doa_sbl.files.captures.contents import clipping_note
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.notes import NoteKind, distinct
from doa_sbl.model.results import Results, Timeline
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.rows import frame_columns, process_narrowband, process_scan, process_wideband
from doa_sbl.tracking.scope import check_tracking, scope_of_block

_NAMED_SOURCES = 8
_UNTIMED = NoteKind("The frames have no times, so tracks have no rates or ages. Give `sample_rate` for those.")


def process(block: Block, settings: Settings, workers: int | None = None) -> Results:
    """Estimate every frame of `block` on `workers` threads, by default one a core."""
    results = replace(_estimate(block, settings, workers), timeline=_timeline(block, settings))
    notes = distinct((*block.notes, *_array_notes(block), *results.notes, *_first_twins(block, results, settings)))
    if settings.tracks and block.time_s is None:
        notes.append(_UNTIMED())
    columns = results.columns | _added_columns(block, results, settings)
    columns["utc_s"] = columns.pop("utc_s")  # last, for programs that read the others by their place
    return replace(results, columns=columns, notes=tuple(notes), block=block)


def _timeline(block: Block, settings: Settings) -> Timeline | None:
    """What a `Tracker` needs to follow the block's rows, if tracks are wanted."""
    check_tracking(settings)
    if not settings.tracks:
        return None
    return Timeline(frame_columns(block, np.arange(len(block))), scope_of_block(block, settings))


def _estimate(block: Block, settings: Settings, workers: int | None) -> Results:
    if settings.is_scanning:
        return process_scan(block, settings, workers)
    if block.kind == "radar":
        from doa_sbl.pipeline.radar.run import process_radar  # other captures need not wait for its imports

        return process_radar(block, settings, workers)
    if block.kind == "wideband":
        return process_wideband(block, settings, workers)
    return process_narrowband(block, settings, workers)


def _array_notes(block: Block) -> list[str]:
    """The calibration in use, and the channels that clip."""
    array, notes = block.array, []
    if array.calibration is not None:
        notes.append(f"Used calibration {array.calibration.id}" + (f" of {array.origin}." if array.origin else "."))
    if block.kind != "covariance" and len(block):
        clipped = clipped_channels(block.data[0] if block.chirp else block.data)
        if block.chirp:
            clipped = np.flatnonzero(np.isin(block.chirp.channel_order, clipped)).tolist()
        notes += [clipping_note(channel) for channel in clipped if channel not in array.left_out]
    return notes


def _first_twins(block: Block, results: Results, settings: Settings) -> list[str]:
    """The twins of a capture's first frame in words. For every frame they would be a flood, so columns give those."""
    if block.first or not any(map(is_ambiguity, results.notes)):
        return []
    sources = _directions(results)[results.columns["frame"] == 0][:_NAMED_SOURCES]
    twins = find_twins(block.array, sources, settings.azimuth, settings.elevation) if block.kind != "wideband" else []
    return [
        f"In frame 0, the source at {listed_twins(source[None])} degrees looks the same as {listed_twins(others)}."
        for source, others in zip(sources, twins, strict=False)
        if len(others)
    ]


def _added_columns(block: Block, results: Results, settings: Settings) -> dict[str, NDArray[Any]]:
    columns: dict[str, NDArray[Any]] = {}
    azimuth = results.columns["azimuth_deg"]
    if settings.heading is not None:
        columns["bearing_deg"] = compass_bearing(azimuth, settings.heading)
    if settings.twins:
        if block.kind == "wideband":
            raise InputError("Twins are found at one frequency, and these frames are wideband. Leave --twins out.")
        nearest = np.full((len(azimuth), 2), np.nan)
        for row, twins in enumerate(
            find_twins(block.array, _directions(results), settings.azimuth, settings.elevation)
        ):
            nearest[row] = twins[0] if len(twins) else np.nan
        columns["twin_azimuth_deg"], columns["twin_elevation_deg"] = nearest.T
    if block.array.calibration is not None:
        columns["calibration_id"] = np.full(len(azimuth), block.array.calibration.id)
    return columns


def _directions(results: Results) -> NDArray[np.float64]:
    return np.stack([results.columns["azimuth_deg"], results.columns["elevation_deg"]], axis=1)
