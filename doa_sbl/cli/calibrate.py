"""`doa-sbl calibrate`."""

from dataclasses import replace
from typing import Any

import click

from doa_sbl.cli.options import with_settings
from doa_sbl.cli.paths import check_outputs
from doa_sbl.model.errors import CaptureError, InputError
from doa_sbl.model.settings import ArraySettings, CaptureSettings, RadarSettings, Settings, StreamSettings


@click.command("calibrate")
@click.argument("capture", required=False)
@click.option("--out", required=True, metavar="FILE.json", help="The array file to write; use it as --array.")
@click.option("--blind", is_flag=True, help="Learn from ordinary frames of unknown sources in several directions.")
@click.option("--seconds", type=float, help="How long --blind listens to a stream. 30 by default.")
@click.option("--splitter", is_flag=True, help="The capture is of one signal, fed to every input through a splitter.")
@click.option("--azimuth", type=float, help="Of the source, as the array sees it, in degrees. 0 by default.")
@click.option(
    "--elevation", metavar="DEGREES", help="Of the source; 0 by default. With --blind, also a range such as 0:90."
)
@click.option("--range", "range_m", type=float, metavar="M", help="Of the reflector in a raw radar capture.")
@click.option("--sweep", metavar="TABLE.csv", help="In place of CAPTURE: a table with the columns file and angle.")
@click.option(
    "--logged",
    type=click.Choice(["source", "turntable"], case_sensitive=False),
    help="Which angle the sweep lists. Turning the array by +10 degrees puts the source at -10.",
)
@click.option("--plot", metavar="FILE.png", help="Save the gains and phases, and the errors before and after.")
@with_settings(ArraySettings, CaptureSettings, RadarSettings, StreamSettings)
def command(
    capture: str | None,
    settings: Settings,
    out: str,
    blind: bool,
    seconds: float | None,
    splitter: bool,
    azimuth: float | None,
    elevation: str | None,
    range_m: float | None,
    sweep: str | None,
    logged: str | None,
    plot: str | None,
) -> None:
    """Find channel gains, phases, lags and noise levels from a capture or stream of one known source.

    A turntable sweep also gives the mutual coupling. --distance is that of the known source. --blind needs no known
    source, and --splitter calibrates the receiver alone.
    """
    from doa_sbl.files.array_files import save_array
    from doa_sbl.files.radar.recordings import is_radar
    from doa_sbl.pipeline.calibrate import calibrate_captures, calibrate_splitter
    from doa_sbl.pipeline.calibrate_blind import calibrate_blind
    from doa_sbl.pipeline.frame_spread import LISTEN_SECONDS

    known = {"--azimuth": azimuth, "--range": range_m, "--sweep": sweep, "--logged": logged}
    if splitter:
        _refuse("--splitter", known | {"--blind": blind or None, "--elevation": elevation})
    if blind:
        _refuse("--blind", known)
    if seconds is not None and not (blind and "://" in (capture or "")):
        raise InputError("--seconds says how long --blind listens to a stream. Leave it out.")
    has_chirps = bool(settings.radar_config or (capture and is_radar(capture, settings)))
    if has_chirps and settings.distance is not None:
        raise InputError("For a raw radar capture, give the reflector's --range in m, not a --distance.")
    if range_m is not None and not has_chirps:
        raise InputError("--range is for raw radar captures. Give --radar-config too, or the source's --distance.")
    span = _elevations(elevation, may_be_range=blind)
    captures, azimuths, elevations = _references(capture, azimuth, span[0] if span else 0.0, sweep, logged)
    check_outputs([*captures, sweep, settings.radar_config], plot=plot, array=out)  # --array may be renewed
    try:
        if blind:
            limited = replace(settings, elevation=span or settings.elevation)
            report = calibrate_blind(captures[0], limited, seconds=LISTEN_SECONDS if seconds is None else seconds)
        elif splitter:
            report = calibrate_splitter(captures[0], settings)
        else:
            distance = settings.distance if range_m is None else range_m
            report = calibrate_captures(captures, replace(settings, distance=None), azimuths, elevations, distance)
    except CaptureError as error:
        raise click.ClickException(str(error)) from None
    click.echo(report)
    if not (blind or splitter) and sweep is None and azimuth is None:
        click.echo("Took the source to be at azimuth 0. If it was not, calibrate again with --azimuth.", err=True)
    save_array(report.array.focused(None) if settings.distance and (blind or splitter) else report.array, out)
    click.echo(f"Saved {out}. Give it as --array from now on.", err=True)
    if plot:
        report.plot(plot)


def _refuse(way: str, others: dict[str, Any]) -> None:
    for flag, value in others.items():
        if value is not None:
            raise InputError(f"{way} takes one capture and no known direction. Leave {flag} out.")


def _elevations(text: str | None, *, may_be_range: bool) -> tuple[float, float] | None:
    if text is None:
        return None
    low, _, high = text.partition(":") if may_be_range else (text, "", "")
    try:
        return float(low), float(high or low)
    except ValueError:
        raise InputError(f"--elevation must be degrees, or with --blind a range such as 0:90, not {text!r}.") from None


def _references(
    capture: str | None, azimuth: float | None, elevation: float, sweep: str | None, logged: str | None
) -> tuple[list[Any], Any, Any]:
    """The captures, and the source's azimuth and elevation in each."""
    from doa_sbl.files.turntable import read_sweep

    if (capture is None) == (sweep is None):
        raise InputError("Give either one capture, or --sweep with a table of files and angles.")
    if sweep is None:
        if logged:
            raise InputError("--logged describes a sweep. For one capture, give the source's --azimuth.")
        return [capture], azimuth or 0.0, elevation
    if logged is None or azimuth is not None:
        raise InputError(
            "A sweep takes its angles from the table, and a mirrored one can fit perfectly. Say which was logged, "
            "with no --azimuth: --logged source, or --logged turntable (turning the array by +10 degrees puts the "
            "source at -10)."
        )
    table = read_sweep(sweep)
    angles = table.angles if logged == "source" else -table.angles
    return table.files, angles, elevation if table.elevations is None else table.elevations
