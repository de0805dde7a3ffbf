"""Joins the parts in input order, while later ones are made. The outputs do not depend on how the parts came."""

import itertools
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from doa_sbl.files import results_csv
from doa_sbl.files.atomic import replacing
from doa_sbl.files.batch import layout
from doa_sbl.files.batch.spectra import save_spectra, spectra_name
from doa_sbl.files.batch.status import FAILURES_HEADER, InputReport, captures_with_rows, failure_rows, save_inputs
from doa_sbl.files.slot import Slot
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.results import add_tally
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.batch.inputs import Input
from doa_sbl.pipeline.batch.schedule import Schedule
from doa_sbl.pipeline.batch.task import GRID_CHANGES
from doa_sbl.pipeline.batch.tracks import BatchTracks
from doa_sbl.pipeline.bearing_history import BearingHistory, unpack_points


def collect(
    inputs: list[Input], schedule: Schedule, folder: Path, settings: Settings
) -> tuple[list[InputReport], list[str]]:
    """Write the folder's outputs, and return the inputs' reports and the names of those that proved to be no captures.

    results.csv comes last, so that a folder which has it has the others too.
    """
    history, tracks = BearingHistory(), BatchTracks(settings)
    with replacing(folder / layout.RESULTS) as file:
        table = results_csv.Writer(file)
        with replacing(folder / layout.FAILURES) as failures:
            failures.write(FAILURES_HEADER)
            reports = [_collect_one(one, schedule, folder, table, failures, history, tracks) for one in inputs]
            schedule.finish()
        table.finish()
        notes = _notes_and_logs(inputs, reports, schedule)
        _keep_orphaned_rows(reports, folder)
        save_inputs(reports, set(notes), folder / layout.INPUTS)
        tracks.save(folder / layout.TRACKS)
        with ThreadPoolExecutor(1) as drawing:
            figure = drawing.submit(history.save, folder / layout.FIGURE)
            os.fsync(file.fileno())  # the figure is drawn while the disk takes the rows
            figure.result()
    return reports, notes


def _keep_orphaned_rows(reports: list[InputReport], folder: Path) -> None:
    """The rows of a capture that is gone, or can no longer be read, cannot be made again."""
    frames = {results_csv.path_text(report.capture): report.tally.frames for report in reports}
    names = captures_with_rows(folder / layout.INPUTS)
    if orphans := [name for name in names if not frames.get(name, Path(name).is_file())]:
        (slot := Slot(folder / layout.RESULTS)).take()
        if slot.kept:
            logging.getLogger("doa_sbl").warning("%s gave rows before, but none now. %s", orphans[0], slot.remark)


def _notes_and_logs(inputs: list[Input], reports: list[InputReport], schedule: Schedule) -> list[str]:
    """Stray text without samples, among captures of other kinds. Among its own kind it may be a damaged capture."""
    kinds = {Path(report.capture).suffix.lower() for report in reports if report.tally.frames}
    strays = [one for one in inputs if one.is_stray_text and kinds and Path(one.name).suffix.lower() not in kinds]
    return [one.name for one in strays if next(schedule.parts(one)).lacks_samples]


def _collect_one(
    capture: Input,
    schedule: Schedule,
    folder: Path,
    table: results_csv.Writer,
    failures: IO[bytes],
    history: BearingHistory,
    tracks: BatchTracks,
) -> InputReport:
    report, grid, parts = InputReport(capture.name), b"", schedule.parts(capture)
    first = next(parts)
    for part in tracks.follow(capture.name, itertools.chain([first], parts)):
        try:
            table.write(part.columns, part.rows)
        except CaptureError as error:
            return InputReport(capture.name, error=str(error))
        failures.write(failure_rows(capture.name, part.failed))
        history.add(unpack_points(part.points, part.columns))
        add_tally(report.tally, part.tally)
        grid = grid or part.grid
        error_text = part.error or (GRID_CHANGES if part.grid not in (grid, b"") else "")
        if error_text and not report.error:
            stopped = part.start + part.tally.frames
            report.error = f"From frame {stopped}: {error_text}" if stopped else error_text
    history.end_capture(first.total if report.tally.frames else 0, first.frame_seconds)
    if grid:
        report.spectra = spectra_name(capture.name)
        save_spectra(folder / report.spectra, grid, first.total, schedule.parts(capture))
    elif capture.exists:
        (folder / spectra_name(capture.name)).unlink(missing_ok=True)
    return report
