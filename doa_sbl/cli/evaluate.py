"""`doa-sbl evaluate`."""

import dataclasses
import math
import os
import re
import sys
from typing import Any

import click

from doa_sbl.cli.imperfections import with_imperfections
from doa_sbl.cli.options import Numbers, with_settings
from doa_sbl.cli.paths import check_outputs
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import ArraySettings, Settings

_MAX_STEPS = 1000
_COUNT = re.compile(r"(?<=[:x])N(?=$|[:x])", re.IGNORECASE)  # stands for the element count, as in uca:N:0.5


class _Sweep(Numbers):
    """One number, a list, or FIRST:LAST:STEP."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[Any, ...]:
        if ":" not in value:
            return super().convert(value, param, ctx)
        try:
            first, last, step = map(float, value.split(":"))
            steps = math.floor((last - first) / step + 1e-9)
        except (ValueError, ArithmeticError):
            steps = -1
        if not 0 <= steps < _MAX_STEPS:
            self.fail(f"{value!r} is not FIRST:LAST:STEP, such as 0:30:5, with under {_MAX_STEPS} steps.", param, ctx)
        return tuple(round(first + index * step, 9) for index in range(steps + 1))


def _swept(flag: str, name: str, text: str) -> Any:
    return click.option(flag, name, type=_Sweep(), metavar="SWEEP", help=text)


@click.command("evaluate")
@click.option(
    "--array", "arrays", multiple=True, help="A layout such as ula:16, or a file. Repeat it to compare several."
)
@with_settings(ArraySettings, without=("array", "distance"))
@click.option("--dictionary", metavar="FILE", help="A matrix (M, N) in place of the array; methods run through solve.")
@click.option("--variable", help="Which matrix in that file.")
@click.option("--methods", "--method", default="sbl", show_default=True, metavar="NAME,NAME,...")
@_swept("--snr", "snr_db", "dB per element and snapshot: 20, or -10:30:5 if nothing else is swept.")
@_swept("--separation", "separation", "Adds a second source this many degrees, or columns, from the first.")
@_swept("--snapshots", "snapshots", "In a frame; 1 by default.")
@_swept("--elements", "elements", "Keeps the first so many, or stands for N in a layout such as uca:N:0.5.")
@click.option("--azimuth", type=Numbers(), help="The sources' azimuths in degrees; 10 by default.")
@click.option("--elevation", type=Numbers(), help="Their elevations in degrees: one for all, or one each.")
@click.option("--relative-db", type=Numbers(), help="Each source's level over the SNR.")
@click.option("--jitter", type=float, help="Degrees by which each trial may shift the scene; 0.5 by default.")
@click.option("--sparsity", type=int, help="Active atoms of a dictionary; 2 by default.")
@click.option("--positive", is_flag=True, default=None, help="Their amplitudes are real and positive.")
@with_imperfections
@click.option("--known-distance", is_flag=True, help="Tell the methods the sources' one distance.")
@click.option("--known-noise", is_flag=True, help="Tell the methods the noise variance.")
@click.option("--false-alarm", type=float, help="The rate that the methods are asked for; 0.01 by default.")
@click.option("--grid", type=float, metavar="DEGREES", help="Step of the methods' grid.")
@click.option("--view-azimuth", metavar="LOW:HIGH", help="The field of view. One number fixes the angle.")
@click.option("--view-elevation", metavar="LOW:HIGH", help="As --view-azimuth.")
@click.option("--trials", type=click.IntRange(1), default=200, show_default=True, help="At each point.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--workers", type=click.IntRange(1), help="Processes; one a core by default.")
@click.option("--out", metavar="FILE.csv", help="Write the rows to this file.")
@click.option("--plot", metavar="FILE.png", help="Save the figure.")
def command(
    settings: Settings,
    arrays: tuple[str, ...],
    dictionary: str | None,
    variable: str | None,
    methods: str,
    out: str | None,
    plot: str | None,
    **given: Any,
) -> None:
    """Compare methods and layouts with the Cramer-Rao bound by simulation. The array is ula:16 by default.

    Give one SWEEP as a list, 0,10,20, or as FIRST:LAST:STEP, and the others as one number. The rows go to a table on
    a terminal, and to CSV when piped.
    """
    from doa_sbl.evaluation.sweep import evaluate

    names = _array_names(arrays or (settings.array or "",))
    check_outputs([dictionary, *names], rows=out, plot=plot)
    if given.pop("known_distance"):
        if len(set(given["distance"] or ())) != 1:
            raise InputError("--known-distance tells the methods one distance. Give one --distance for all sources.")
        settings = dataclasses.replace(settings, distance=given["distance"][0])
    options = {name: given.pop(name) for name in ("false_alarm", "grid")}
    options |= {name: _limits(given.pop(f"view_{name}")) for name in ("azimuth", "elevation")}
    options["noise_variance"] = 1.0 if given.pop("known_noise") else None
    result = evaluate(
        _subject(settings, names, dictionary, variable),
        methods.lower().replace(",", " ").split(),
        options={name: value for name, value in options.items() if value is not None},
        progress=sys.stderr.isatty(),
        **{name: value for name, value in given.items() if value not in (None, ())},
    )
    if out:
        result.save(out)
    if sys.stdout.isatty():
        click.echo(result)
    elif not out:
        click.echo(result.csv(), nl=False)
    if plot:
        result.plot(plot)
    for note in result.notes:
        click.echo(note, err=True)


def _array_names(given: tuple[str, ...]) -> list[str]:
    """Each once. Commas part them too, except in the name of a file."""
    parts = (part for text in given for part in ([text] if os.path.exists(text) else text.split(",")))  # noqa: PTH110
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def _subject(settings: Settings, names: list[str], dictionary: str | None, variable: str | None) -> Any:
    """The dictionary, one layout, or several by name."""
    if dictionary is not None:
        from doa_sbl.files.dictionary import load_dictionary

        if names:
            raise InputError("Give either --array or --dictionary, not both.")
        return load_dictionary(dictionary, variable)
    if len(names) > 1:
        return {name: _layout(settings, name) for name in names}
    return _layout(settings, names[0] if names else "ula:16")


def _layout(settings: Settings, name: str) -> Any:
    """The array, or a function from the element count to the array."""
    from doa_sbl.sources.geometry import resolve_array

    if not _COUNT.search(name):
        return resolve_array(dataclasses.replace(settings, array=name))
    return lambda count: resolve_array(dataclasses.replace(settings, array=_COUNT.sub(str(count), name)))


def _limits(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(":")]
    except ValueError:
        raise InputError(f"A field of view is LOW:HIGH, such as -60:60, or one number, not {text!r}.") from None
