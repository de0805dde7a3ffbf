"""The options of `simulate` and `evaluate` that make the array and the sources imperfect."""

from collections.abc import Callable
from typing import Any

import click

from doa_sbl.cli.options import Numbers


class _Echo(click.ParamType):
    name = "AZIMUTH:DB"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[float, ...]:
        try:
            return tuple(map(float, value.split(":", 3)))
        except ValueError:
            self.fail(f"{value!r} is not AZIMUTH:DB, such as 40:-6, or AZIMUTH:DB:ELEVATION:SOURCE.", param, ctx)


_OPTIONS = (
    click.option("--coherent", is_flag=True, help="All sources share one waveform."),
    click.option("--gain-error", type=float, help="Rms error of the channels' complex gains; 0.1 is 10%."),
    click.option(
        "--coupling", type=float, help="Amplitude that the nearest antennas hear of each other; 0.1 is -20 dB."
    ),
    click.option(
        "--distance", type=Numbers(), help="Of the sources, in the array's unit: one for all, or one each; inf is far."
    ),
    click.option("--spread", type=Numbers(), help="Rms width of the sources in degrees: one for all, or one each."),
    click.option(
        "--echo",
        "echoes",
        type=_Echo(),
        multiple=True,
        help="An echo of the first source, as 40:-6; may be repeated. Add :ELEVATION, and :SOURCE from 0, for others.",
    ),
)


def with_imperfections(command: Callable[..., Any]) -> Callable[..., Any]:
    """The options are named as the keywords of `simulate`. One that was not given is None, False or empty."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
