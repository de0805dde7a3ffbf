"""`doa-sbl estimate`."""

import sys

import click

from doa_sbl.cli.options import with_destinations, with_settings
from doa_sbl.cli.paths import check_outputs
from doa_sbl.model.destinations import Destinations
from doa_sbl.model.settings import Settings


@click.command("estimate")
@click.argument("captures", nargs=-1, required=True, metavar="CAPTURE...")
@with_settings()
@with_destinations
@click.option("--plot", metavar="FILE.png", help="Save one frame's spectrum, or the bearings or radar scene of many.")
@click.option("--signals", metavar="FOLDER", help="Save each source's signal there: WAV for sound, SigMF for radio.")
@click.option("--frames", "limit", type=click.IntRange(1), help="Stop after this many frames of each capture.")
def command(
    captures: tuple[str, ...],
    settings: Settings,
    to: Destinations,
    plot: str | None,
    signals: str | None,
    limit: int | None,
) -> None:
    """Find the directions in captures or a live stream: a table on a terminal, and CSV when piped.

    A stream is kraken://HOST:PORT, zmq://HOST:PORT or zmq+pull://HOST:PORT. Ctrl-C ends it, and keeps the outputs.
    """
    from doa_sbl.cli.outputs import Output, PipeOutput, PlotOutput, RowsOutput, SignalsOutput, TableOutput
    from doa_sbl.cli.reading import run_capture
    from doa_sbl.files.point_clouds import check_points
    from doa_sbl.files.provenance import describe_files
    from doa_sbl.files.radar.recordings import is_radar
    from doa_sbl.pipeline.outputs import open_outputs

    check_outputs([*captures, settings.array, settings.radar_config], results=to.out, plot=plot)
    savers = [SignalsOutput(signals, captures)] if signals else []
    used_files = describe_files(settings)
    has_points = any(is_radar(capture, settings) for capture in captures)
    check_points(to.out or "", has_points)
    if has_points:
        from doa_sbl.sources.radar import without_later_parts

        captures = without_later_parts(captures, settings)
    with open_outputs(is_live=any("://" in capture for capture in captures), **vars(to)) as outputs:
        table = Output() if to.out else TableOutput() if sys.stdout.isatty() else PipeOutput()
        plots: list[Output] = [PlotOutput(plot)] if plot else []
        tallies = [
            run_capture(capture, settings, [RowsOutput(outputs), table, *plots, *savers], limit) for capture in captures
        ]
        if not any(tally.frames for tally in tallies):
            if not any(tally.first_failure for tally in tallies):
                click.echo("Error: No frame came, so nothing was written.", err=True)
            sys.exit(1)  # and an earlier file at --out stays as it is
        table.finish()
    for line in used_files:
        click.echo(line, err=True)
    for output in plots:
        output.finish()
    sys.exit(1 if any(tally.first_failure for tally in tallies) else 0)
