"""`doa-sbl simulate`."""

import contextlib
from typing import Any

import click

from doa_sbl.cli.imperfections import with_imperfections
from doa_sbl.cli.options import Numbers, with_settings
from doa_sbl.cli.paths import check_outputs
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import ArraySettings, RadarSettings, Settings, StreamSettings, as_flag

_STREAM_RATE, _STREAM_SNAPSHOTS = 50_000.0, 4096
_RADAR_RANGE = 5.0
_MAX_RATE = 1e12


@click.command("simulate")
@click.argument("out", metavar="FILE_OR_URL")
@with_settings(ArraySettings, RadarSettings, StreamSettings, without=("distance", "tune", "gain"))
@click.option("--azimuth", type=Numbers(), default="10,14", show_default=True, help="The sources' azimuths in degrees.")
@click.option("--elevation", type=Numbers(), default="0", help="Their elevations in degrees: one for all, or one each.")
@click.option("--range", "ranges", type=Numbers(), help=f"Radar targets' ranges in m; {_RADAR_RANGE:g} by default.")
@click.option("--velocity", "velocities", type=Numbers(), help="Radar targets' velocities in m/s, positive outward.")
@click.option("--snr", "snr_db", type=Numbers(), default="25", show_default=True, help="dB per element and snapshot.")
@click.option(
    "--snapshots", type=click.IntRange(1), help=f"In a frame: 1, or {_STREAM_SNAPSHOTS} in a stream's message."
)
@click.option("--frames", type=click.IntRange(1), help="1 by default; a stream has no end.")
@click.option("--sample-rate", type=float, metavar="HZ", help=f"Snapshots a second; {_STREAM_RATE:g} for a stream.")
@with_imperfections
@click.option("--seed", type=click.IntRange(0), help="Makes the capture repeatable.")
def command(
    out: str,
    settings: Settings,
    sample_rate: float | None,
    ranges: tuple[float, ...] | None,
    velocities: tuple[float, ...] | None,
    **scene: Any,
) -> None:
    """Write a simulated capture in the format that the file's ending gives, or serve a stream on this machine.

    A stream is kraken://127.0.0.1:PORT, zmq://127.0.0.1:PORT or zmq+pull://127.0.0.1:PORT. With --range or
    --radar-config the capture is a raw radar one. The array is ula:16 by default.
    """
    from doa_sbl.files.overwriting import simulating

    if sample_rate is not None and not 1 <= sample_rate <= _MAX_RATE:
        raise InputError(f"The sample rate must be from 1 to {_MAX_RATE:g} Hz, not {sample_rate}.")
    if "://" not in out:
        check_outputs([settings.array, settings.radar_config], other=out)
    scene |= {name: scene[name] or 0.0 for name in ("gain_error", "coupling", "spread")}
    if settings.radar_config or ranges or velocities:
        if scene["distance"] or scene["spread"] or scene["echoes"]:
            raise InputError(
                "A radar's targets are points, each at its --range. Give it no --distance, --spread or --echo."
            )
        if "://" in out or sample_rate or scene["snapshots"] or scene["coherent"]:
            raise InputError(
                "A radar capture is a file whose sampling its chirps set. "
                "Give it no URL, --sample-rate, --snapshots or --coherent."
            )
        with simulating(out):
            _write_radar(out, settings, ranges or (_RADAR_RANGE,), velocities or (0.0,), scene)
    elif "://" in out:
        _serve(out, settings, sample_rate or _STREAM_RATE, **scene)
    else:
        with simulating(out):
            _write(out, settings, sample_rate, scene)


def _array(settings: Settings) -> Any:
    from arrays.layouts import ula
    from doa_sbl.sources.geometry import resolve_array

    return resolve_array(settings, ula(16))


def _write(out: str, settings: Settings, sample_rate: float | None, scene: dict[str, Any]) -> None:
    from doa_sbl.files.captures import save_capture
    from doa_sbl.sources.scene import simulate

    array = _array(settings)
    scene |= {name: scene[name] or 1 for name in ("frames", "snapshots")}
    data = simulate(array, **scene).reshape(scene["frames"], len(array), -1)
    save_capture(out, data, array, sample_rate)
    click.echo(f"Wrote {out}: (frames, elements, snapshots) = {data.shape}", err=True)


def _write_radar(
    out: str, settings: Settings, ranges: tuple[float, ...], velocities: tuple[float, ...], scene: dict[str, Any]
) -> None:
    from doa_sbl.sources.radar import simulate_capture

    angles, frames = (scene["azimuth"], scene["elevation"]), scene["frames"] or 1
    errors = {name: scene[name] for name in ("seed", "gain_error", "coupling")}
    used = simulate_capture(out, settings, *angles, ranges, velocities, scene["snr_db"], frames, **errors)
    needed = {name: getattr(used, name) for name in ("array", "radar_config", "subframe")}
    flags = " ".join(as_flag(name, str(value)) for name, value in needed.items() if value is not None)
    click.echo(f"Wrote {out}. Read it with {flags}", err=True)


def _serve(url: str, settings: Settings, rate: float, frames: int | None, snapshots: int | None, **scene: Any) -> None:
    from doa_sbl.sources.live.server import Transmission, serve
    from doa_sbl.sources.scene import Scene, frame_drawer, simulate

    array, snapshots = _array(settings), snapshots or _STREAM_SNAPSHOTS
    simulate(array, **scene)  # refuses a bad scene before anything is served
    given = {name: scene.pop(name) for name in ("azimuth", "elevation", "echoes", "gain_error", "seed")}

    def draw_at(carrier: float | None) -> Any:
        tuned = array if carrier is None else array.tuned(carrier)
        draw = frame_drawer(tuned, scene=Scene(snapshots=snapshots, **scene), **given)
        return lambda: draw(1)[0]

    transmission = Transmission(
        draw_at(None), len(array), snapshots, rate, array.carrier, frames, settings.zmq_tags, draw_at
    )
    with contextlib.suppress(KeyboardInterrupt):
        serve(url, transmission, lambda where: click.echo(f"Serving {where} until Ctrl-C.", err=True))
