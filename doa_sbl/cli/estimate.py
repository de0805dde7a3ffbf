"""`doa-sbl estimate`."""

import contextlib
import sys
from pathlib import Path

import click

from doa_sbl.cli.options import with_settings
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings


@click.command("estimate")
@click.argument("captures", nargs=-1, required=True, metavar="CAPTURE...")
@with_settings()
@click.option("--out", metavar="FILE.csv", help="Write the rows to this file.")
@click.option("--plot", metavar="FILE.png", help="Save the spectrum of one frame, or the bearings of many.")
@click.option("--frames", "limit", type=click.IntRange(1), help="Stop after this many frames of each capture.")
def command(
    captures: tuple[str, ...], settings: Settings, out: str | None, plot: str | None, limit: int | None
) -> None:
    """Find the directions in captures or a live stream: a table on a terminal, and CSV when piped."""
    from doa_sbl.cli.outputs import CsvOutput, PlotOutput, TableOutput, run_capture
    from doa_sbl.files.atomic import replacing

    inputs = {Path(name).resolve() for name in (*captures, settings.array, settings.radar_config) if name}
    if any(Path(name).resolve() in inputs for name in (out, plot) if name):
        raise InputError("An output would overwrite an input. Give it another name.")
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(replacing(out)) if out else sys.stdout.buffer
        outputs = [
            CsvOutput(file) if out or not sys.stdout.isatty() else TableOutput(),
            *([PlotOutput(plot)] if plot else []),
        ]
        tallies = [run_capture(capture, settings, outputs, limit) for capture in captures]
        if not any(tally.frames for tally in tallies) and any(tally.first_failure for tally in tallies):
            sys.exit(1)  # and an earlier file at --out stays as it is
    for output in outputs:
        output.finish()
    sys.exit(any(tally.first_failure for tally in tallies))
