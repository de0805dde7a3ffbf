"""A batch run from start to end."""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from doa_sbl.files.batch.copies import plan_copies, write_copies
from doa_sbl.files.batch.folder import claim
from doa_sbl.files.batch.layout import INPUTS, RESULTS, has_rows
from doa_sbl.files.batch.status import save_inputs
from doa_sbl.files.provenance import named_files
from doa_sbl.files.radar.recordings import is_radar
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.batch.collect import collect
from doa_sbl.pipeline.batch.inputs import Input, find_inputs
from doa_sbl.pipeline.batch.schedule import Progress, Schedule
from doa_sbl.pipeline.batch.signals import save_signals
from doa_sbl.pipeline.batch.summary import BatchReport
from doa_sbl.pipeline.batch.task import BatchTask
from doa_sbl.pipeline.batch.workers import open_workers


def batch(
    captures: str | Path | Iterable[str | Path],
    out: str | Path,
    settings: Settings | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    spectra: bool = False,
    signals: bool = False,
    formats: str | Iterable[str] = (),
    progress: Progress | None = None,
    **overrides: Any,
) -> BatchReport:
    """Estimate every frame of many captures into the folder `out`. The same call resumes a run that was stopped.

    Args:
        captures: files, folders and patterns such as `day*/**/*.npy`.
        out: a new folder, or that of an earlier run with the same settings.
        settings: the array and all else; `overrides` change single fields, as in `array="ula:16"`.
        workers: threads on this machine, by default one a core.
        scheduler: the address of a Dask scheduler, whose workers see the captures at the same paths.
        spectra: also keep each frame's spectrum.
        signals: also save each source's signal, in a folder for each capture.
        formats: also write the rows beside results.csv as any of "jsonl", "parquet" and "mat", or "ply" and "pcd".
        progress: is called now and then with the share of the work that is done, from 0 to 1.

    A file or frame that fails raises nothing: the report and the folder hold its cause.
    """
    settings = _with_overrides(settings or Settings(), overrides)
    tell, part = progress or (lambda _: None), 0.5 if signals else 1.0
    names = [captures] if isinstance(captures, str | os.PathLike) else captures
    inputs, skipped = find_inputs([os.fspath(name) for name in names], settings)
    has_points = any(is_radar(capture.path, settings) for capture in inputs)
    if signals and has_points:
        raise InputError("A radar frame has no waveform to save. Drop signals.")
    if spectra and has_points:
        raise InputError(
            "A radar frame has an angle spectrum for each cell, which a batch does not keep. Drop spectra."
        )
    # A cluster's workers have their own working folders.
    full_paths: dict[str, Any] = {name: str(path.absolute()) for name, path in named_files(settings).items()}
    portable, folder = dataclasses.replace(settings, **full_paths), Path(out)
    if not any(capture.exists for capture in inputs) and has_rows(folder):
        raise InputError(f"There is no {inputs[0].name}, nor any other input. {folder} is as it was. Check the names.")
    copies = plan_copies(folder, [formats] if isinstance(formats, str) else formats, has_points)
    with open_workers(workers, scheduler) as pool, claim(folder, settings, spectra) as store:
        try:
            store.drop_outdated([capture.key for capture in inputs if capture.exists])  # a disk may come back
            firsts = [BatchTask(capture, portable, spectra) for capture in inputs]
            schedule = Schedule(firsts, store, pool, lambda share: tell(part * share))
            _refuse_useless_settings(inputs, schedule)
            try:
                reports, notes = collect(inputs, schedule, folder, settings)
            except OSError:
                schedule.finish()  # a disk that cannot take the table may still take the parts
                raise
            tell(part)
            write_copies(folder, copies)
            if signals:
                save_signals(inputs, reports, folder, settings, workers, lambda share: tell((1 + share) / 2))
                save_inputs(reports, set(notes), folder / INPUTS)
        except OSError as error:
            advice = f"What was finished is kept in {folder}. Put that right, and run the same again to resume."
            raise OSError(*error.args[:-1], f"{error.strerror or error}. {advice}") from error
    reports = [report for report in reports if report.capture not in notes]
    return BatchReport(folder / RESULTS, reports, schedule.resumed_frames, notes + skipped)


def _with_overrides(settings: Settings, overrides: dict[str, Any]) -> Settings:
    if not isinstance(settings, Settings):
        raise InputError(f"The settings must be a Settings, not {type(settings).__name__}. Name the array by array=.")
    if unknown := set(overrides) - {field.name for field in dataclasses.fields(Settings)}:
        raise InputError(f"There is no setting {min(unknown)!r}. See the fields of doa_sbl.Settings.")
    values = {name: getattr(settings, name) for name in vars(settings)} | overrides
    if not isinstance(values["array"], str | os.PathLike | None):
        raise InputError('A batch records its array by name. Give a text such as "ula:16", or a file from save_array.')
    for name, value in values.items():
        if isinstance(value, os.PathLike):
            values[name] = os.fspath(value)
        elif isinstance(value, list):
            values[name] = tuple(value)
        elif name in ("azimuth", "elevation") and isinstance(value, int | float):
            values[name] = (value, value)
    return Settings(**values)


def _refuse_useless_settings(inputs: list[Input], schedule: Schedule) -> None:
    """If no input gave a frame and the settings are to blame, that is bad usage and not a list of bad files."""
    complaint = ""
    for capture in inputs:
        first = next(schedule.parts(capture))
        if first.tally.frames:
            return
        complaint = complaint or (first.error if first.blames_settings else "")
    if complaint:
        raise InputError(complaint)
