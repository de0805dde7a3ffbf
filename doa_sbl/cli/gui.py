"""`doa-sbl gui`."""

import os
import sys

import click

from doa_sbl.cli.options import with_destinations, with_settings
from doa_sbl.model.destinations import Destinations
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings

_SCREENSHOT_SECONDS = 3.0
_LONGEST_SECONDS = 2_000_000  # a Qt timer holds no more


@click.command("gui")
@click.argument("capture", required=False, metavar="[CAPTURE or URL]")
@with_settings()
@with_destinations
@click.option("--signals", metavar="FOLDER", help="Save each source's signal there: WAV for sound, SigMF for radio.")
@click.option(
    "--duration",
    type=click.FloatRange(0, _LONGEST_SECONDS),
    metavar="SECONDS",
    help="Close after running this long, and print the frame counts.",
)
@click.option("--screenshot", metavar="FILE.png", help="Save the window after --duration, 3 s by default, and close.")
def command(
    capture: str | None,
    settings: Settings,
    to: Destinations,
    signals: str | None,
    duration: float | None,
    screenshot: str | None,
) -> None:
    """Open the live window, on a recording, a live stream, or with neither on a simulated scene."""
    if screenshot and not screenshot.lower().endswith(".png"):
        raise InputError(f"Cannot save a screenshot as {screenshot}. End the name with .png.")
    if capture and to.out:
        from doa_sbl.files.point_clouds import check_points
        from doa_sbl.files.radar.recordings import is_radar

        check_points(to.out, is_radar(capture, settings))
    try:
        import PySide6.QtWidgets  # noqa: F401, I001  (first, so that pyqtgraph takes this binding)
        import pyqtgraph  # noqa: F401
    except ImportError as error:
        raise InputError(
            f"The window needs Qt, which did not load: {error}. Install it with: pip install 'doa-sbl[gui]'. "
            "If a library is named, install that too; on Debian and Ubuntu: apt install libegl1 libgl1 libxcb-cursor0."
        ) from None
    from doa_sbl.gui.app import run

    if screenshot and duration is None:
        duration = _SCREENSHOT_SECONDS
    counts, errors, is_stuck = run(capture, settings, to, signals, duration, screenshot)
    for text in errors:
        click.echo(f"Error: {text}", err=True)
    if duration is not None:
        click.echo(counts)
    code = int(bool(errors or (duration is not None and counts.failed)))
    (os._exit if is_stuck else sys.exit)(code)
