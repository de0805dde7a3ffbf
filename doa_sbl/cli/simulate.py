"""`doa-sbl simulate`."""

from typing import Any

import click

from doa_sbl.cli.options import Numbers, with_settings
from doa_sbl.model.settings import Settings
from doa_sbl.model.settings.array import ArraySettings


@click.command("simulate")
@click.argument("out", metavar="FILE")
@with_settings(ArraySettings)
@click.option("--azimuth", type=Numbers(), default="10,14", show_default=True, help="The sources' azimuths in degrees.")
@click.option("--elevation", type=Numbers(), default="0", help="Their elevations in degrees: one for all, or one each.")
@click.option("--snr", "snr_db", type=Numbers(), default="25", show_default=True, help="dB per element and snapshot.")
@click.option("--snapshots", type=click.IntRange(1), default=1, show_default=True, help="Snapshots in a frame.")
@click.option("--frames", type=click.IntRange(1), default=1, show_default=True)
@click.option("--coherent", is_flag=True, help="The sources share one waveform, as in multipath.")
@click.option("--gain-error", type=click.FloatRange(0), default=0.0, help="Rms error of the channels' complex gains.")
@click.option("--seed", type=click.IntRange(0), help="Makes the capture repeatable.")
def command(out: str, settings: Settings, **scene: Any) -> None:
    """Write a simulated capture, in the format that the ending of FILE gives. The array is ula:16 by default."""
    from arrays.layouts import ula
    from doa_sbl.files.captures import save_capture
    from doa_sbl.sources.geometry import resolve_array
    from doa_sbl.sources.scene import simulate

    array = resolve_array(settings, ula(16))
    data = simulate(array, **scene).reshape(scene["frames"], len(array), -1)
    save_capture(out, data, array)
    click.echo(f"Wrote {out}: (frames, elements, snapshots) = {data.shape}", err=True)
