"""Each capture's separated signals. They run on from frame to frame, so they take a pass of their own, in order."""

import shutil
from pathlib import Path

from doa_sbl.files.atomic import free_stem
from doa_sbl.files.batch.layout import SIGNALS, name_for
from doa_sbl.files.batch.status import InputReport
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.batch.inputs import Input
from doa_sbl.pipeline.batch.schedule import Progress
from doa_sbl.pipeline.isolate import process_around_faults
from doa_sbl.sources.opening import open_source

_INDEX, _KEY = "sources.txt", ".key"


def save_signals(
    inputs: list[Input],
    reports: list[InputReport],
    folder: Path,
    settings: Settings,
    workers: int | None,
    progress: Progress,
) -> None:
    """Give each input with sources a folder of signals, unless it has one of its present state. The reports name it."""
    by_name = {capture.name: capture for capture in inputs}
    wanted = [report for report in reports if report.tally.sources and not report.error]
    for done, report in enumerate(wanted):
        capture, name = by_name[report.capture], f"{SIGNALS}/{name_for(report.capture)}"
        progress(done / len(wanted))
        try:
            if not ((key := folder / name / _KEY).is_file() and key.read_bytes() == capture.key.encode()):
                _save(capture, folder / name, settings, workers)
            report.signals = name
        except InputError as error:
            report.error = str(error)
    progress(1.0)


def _save(capture: Input, place: Path, settings: Settings, workers: int | None) -> None:
    """The folder appears whole. One of an earlier state of the capture is kept."""
    from doa_sbl.pipeline.signals.saver import SignalSaver  # its filters are slow to import

    partial = place.with_name(f".{place.name}.partial")
    partial.mkdir(parents=True)
    try:
        saver = SignalSaver(partial)
        with open_source(capture.path, settings) as source:
            for block in source.blocks():
                for results in process_around_faults(block, settings, workers):
                    saver.add(capture.name, results)
        lines = [note.replace(f"Saved {partial / 'source'}", "source") + "\n" for note in saver.end_capture()]
        (partial / _INDEX).write_text("".join(lines), "utf-8")
        (partial / _KEY).write_bytes(capture.key.encode())
        if place.exists():
            place.rename(free_stem(place, "old", [""]))
        partial.rename(place)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
