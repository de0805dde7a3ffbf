"""`doa-sbl batch`."""

import os
import sys
from collections import Counter
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

from doa_sbl.cli.options import with_settings
from doa_sbl.model.settings import Settings, as_flag

if TYPE_CHECKING:
    from doa_sbl.pipeline.batch.summary import BatchReport

_SHOWN = 10  # notes or failures on the terminal; the folder has them all
_INTERRUPTED = 130
_LOG_SECONDS = 10.0


@click.command("batch")
@click.argument("captures", nargs=-1, required=True, metavar="CAPTURE_OR_FOLDER...")
@click.option("--out", required=True, metavar="DIR", help="The folder for the results.")
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Threads on this machine. One a core by default.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which must see the same files.")
@click.option("--spectra", is_flag=True, help="Also keep each frame's spectrum.")
@click.option("--signals", is_flag=True, help="Also save each source's signal in DIR: WAV for sound, SigMF for radio.")
@click.option(
    "--format",
    "formats",
    metavar="ENDING",
    multiple=True,
    help="Also write the rows in this format, such as parquet, beside results.csv.",
)
@with_settings(without=("tune", "gain"))
def command(captures: tuple[str, ...], out: str, settings: Settings, **options: Any) -> None:
    """Process files, folders and patterns into DIR/results.csv. The same command resumes a run that was stopped."""
    from rich import progress
    from rich.console import Console

    from doa_sbl.pipeline.batch import batch

    console = Console(stderr=True)
    columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn(), "left")
    try:
        with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            report = batch(captures, out, settings, progress=_Meter(bar), **options)
    except KeyboardInterrupt:
        click.echo(f"Stopped. What was finished is kept in {out}; the same command resumes.", err=True)
        os._exit(_INTERRUPTED)  # a normal exit would wait for the threads, which cannot be interrupted
    _summarise(report, settings)
    sys.exit(0 if report.ok else 1)


class _Meter:
    """Moves the bar on a terminal, and writes a line now and then to a log."""

    def __init__(self, bar: Any) -> None:
        self._bar, self._due = bar, _LOG_SECONDS

    def __call__(self, share: float) -> None:
        if not self._bar.tasks:  # what an earlier run finished must not count toward the speed
            self._bar.add_task("", total=1.0, completed=share)
        (task,) = self._bar.tasks
        self._bar.update(task.id, completed=share)
        if self._bar.disable and task.elapsed > self._due and task.time_remaining:
            self._due = task.elapsed + _LOG_SECONDS
            click.echo(f"{share:.0%} done, {timedelta(seconds=task.time_remaining)} left", err=True)


def _summarise(report: "BatchReport", settings: Settings) -> None:
    from doa_sbl.files.provenance import describe_files
    from doa_sbl.model.notes import distinct, worded

    notes = [note for one in report.inputs for note in one.tally.notes]
    texts = {note.topic: worded(note, as_flag) for note in distinct(notes)}
    counts = Counter(note.topic for note in notes).most_common()
    lines = describe_files(settings)
    lines += _first([f"{count} of {len(report.inputs)} inputs: {texts[topic]}" for topic, count in counts])
    if report.skipped:
        names = ", ".join(report.skipped[:_SHOWN] + ["..."] * (len(report.skipped) > _SHOWN))
        lines.append(f"Skipped {len(report.skipped)} files that are not captures: {names}")
    if saved := [one.signals for one in report.inputs if one.signals]:
        lines.append(f"The signals of {len(saved)} inputs are in {(report.results.parent / saved[0]).parent}.")
    if report.resumed_frames:
        lines.append(f"Kept {report.resumed_frames} frames from an earlier run.")
    lines += _first([f"Error: {one.capture}: {one.cause}" for one in report.inputs if one.cause])
    click.echo("\n".join([*lines, f"{report.results}: {report}"]), err=True)


def _first(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _SHOWN else [*lines[:_SHOWN], f"... and {len(lines) - _SHOWN} more: see inputs.csv."]
