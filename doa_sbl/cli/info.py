"""`doa-sbl info`."""

import sys
from typing import TYPE_CHECKING

import click

from doa_sbl.cli.options import with_settings
from doa_sbl.cli.paths import check_outputs
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.notes import worded
from doa_sbl.model.settings import Settings, as_flag

if TYPE_CHECKING:
    from arrays.sensor_array import SensorArray

Rows = list[tuple[str, str]]


@click.command("info")
@click.argument("captures", nargs=-1, metavar="[CAPTURE...]")
@click.option(
    "--plot",
    is_flag=False,
    flag_value="array.png",
    metavar="[FILE.png]",
    help="Draw the layout, beam pattern, co-array and Cramer-Rao bound; to array.png by default.",
)
@with_settings()
def command(captures: tuple[str, ...], settings: Settings, plot: str | None) -> None:
    """Describe captures, or an array: its beamwidth, highest sidelobe and unambiguous field of view."""
    from doa_sbl.evaluation.portrait import describe_array, plot_array
    from doa_sbl.files.atomic import save_figure
    from doa_sbl.sources.geometry import resolve_array

    if not captures and not settings.array:
        raise InputError("Give a capture to describe, or an array such as --array ula:16.")
    check_outputs(captures, plot=plot)
    array, has_failed = None, False
    for capture in captures:
        try:
            _print(capture, _describe(capture, settings))
            array = array or _array_of(capture, settings)
        except CaptureError as error:
            click.echo(f"Error: {capture}: {error}", err=True)
            has_failed = True
    if array is None and (settings.array or (plot and not has_failed)):
        array = resolve_array(settings)
    if array is not None:
        _print(settings.array or "The capture's array", describe_array(array, settings.azimuth, settings.elevation))
        if plot:
            save_figure(plot_array(array, settings.azimuth, settings.elevation, managed=False), plot)
            click.echo(f"Saved {plot}.", err=True)
    sys.exit(int(has_failed))


def _describe(capture: str, settings: Settings) -> Rows:
    from doa_sbl.files.radar.recordings import is_radar
    from doa_sbl.sources.description import describe_capture
    from doa_sbl.sources.opening import open_source

    if "://" in capture:
        raise InputError("info describes files. To look at a stream, use estimate with --frames 1.")
    if not is_radar(capture, settings):
        return describe_capture(capture, settings)
    with open_source(capture, settings) as source:
        chirp = next(source.blocks(0, 1)).chirp
        assert chirp is not None
        return [
            ("Frames", f"{source.n_frames} of {chirp.loops} loops, {chirp.channels} channels, {chirp.samples} samples"),
            ("Range", f"up to {chirp.max_range:.3g} m, in steps of {chirp.range_step:.3g} m"),
            ("Velocity", f"within {chirp.max_velocity:.3g} m/s, in steps of {chirp.velocity_step:.3g} m/s"),
            *(("Note", note) for note in source.notes),
        ]


def _array_of(capture: str, settings: Settings) -> "SensorArray | None":
    """The array at the capture's carrier, if the capture and the settings settle it."""
    from doa_sbl.sources.opening import open_source

    try:
        with open_source(capture, settings) as source:
            return next((block.array for block in source.blocks(0, 1)), None)
    except OpenQuestionError:
        return None


def _print(title: str, rows: Rows) -> None:
    width = max(len(label) for label, _ in rows)
    click.echo("\n".join([title, *(f"  {label:{width}}  {worded(text, as_flag)}" for label, text in rows)]))
