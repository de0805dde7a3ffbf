"""The array that the settings name."""

import functools
import os
import re
from pathlib import Path
from typing import Any

from arrays import layouts
from arrays.boards import BOARDS, board
from arrays.sensor_array import SensorArray, standard_unit
from doa_sbl.files.array_files import load_array
from doa_sbl.files.array_files.columns import with_units
from doa_sbl.model.errors import InputError, OpenQuestionError
from doa_sbl.model.settings import Settings

_NUMBER = r"(\d*\.?\d+(?:e[-+]?\d+)?)"
_LAYOUTS: dict[str, tuple[Any, str]] = {
    "ula": (layouts.ula, rf"(\d+)(?::{_NUMBER})?"),
    "uca": (layouts.uca, rf"(\d+):{_NUMBER}"),
    "kraken": (layouts.kraken, rf"(\d+):{_NUMBER}"),
    "ura": (layouts.ura, rf"(\d+)x(\d+)(?::{_NUMBER})?"),
    "coprime": (layouts.coprime, rf"(\d+)x(\d+)(?::{_NUMBER})?"),
    "nested": (layouts.nested, rf"(\d+)x(\d+)(?::{_NUMBER})?"),
}
_EXAMPLES = (
    "ula:16, ula:8:0.4 (spacing), uca:5:0.4 (radius), ura:8x8, coprime:3x5, nested:3x3, "
    f"kraken:5:0.4 (clockwise), an array file, or a radar board ({', '.join(BOARDS)})"
)


def resolve_array(settings: Settings, own: SensorArray | None = None, carrier: float | None = None) -> SensorArray:
    """The array of `settings`, or else a capture's `own`. The capture's `carrier` in Hz serves if none is set.

    Equal settings and an unchanged file give the same object, by which estimators are cached.
    """
    array = _named(settings.array, settings) if settings.array else own
    if array is None:
        raise OpenQuestionError(f"The capture does not say which array made it. Give --array: {_EXAMPLES}.", "array")
    speed = settings.speed if array.unit and array is own else None
    return _adjusted(array, settings.frequency, carrier, speed, tuple(settings.leave_out), settings.distance)


@functools.lru_cache(maxsize=32)
def _adjusted(
    array: SensorArray,
    frequency: float | None,
    carrier: float | None,
    speed: float | None,
    leave_out: tuple[int, ...],
    distance: float | None,
) -> SensorArray:
    array = with_units(array, None, speed)
    if frequency is not None:
        array = array.at(frequency)
    elif carrier:
        array = array.tuned(carrier)
    array = array.without(leave_out) if leave_out else array
    return array if distance is None else array.focused(distance)


def _named(name: str | SensorArray, settings: Settings) -> SensorArray:
    if isinstance(name, SensorArray):  # from Python
        return name
    array = _built_in(name.strip().lower(), standard_unit(settings.unit), settings.speed)
    if array is not None:
        return array
    path = Path(name)
    if not os.path.exists(name):  # noqa: PTH110 - Path.exists raises for a name that is too long
        raise InputError(f"The array {name!r} is neither a layout nor a file. Write it as {_EXAMPLES}.")
    files = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
    state = tuple((stat.st_dev, stat.st_ino, stat.st_size, stat.st_ctime_ns) for stat in map(Path.stat, files))
    return _loaded(name, state, settings.unit, settings.frequency, settings.speed)


@functools.lru_cache(maxsize=32)
def _built_in(name: str, unit: str | None, speed: float | None) -> SensorArray | None:
    if name in BOARDS:
        if unit or speed:
            raise InputError(f"The board {name} brings its own dimensions. Leave --unit and --speed out.")
        return board(name)
    kind, _, numbers = name.partition(":")
    layout, pattern = _LAYOUTS.get(kind, (None, ""))
    if not (layout and (match := re.fullmatch(pattern, numbers[:100]))):
        return None
    sizes = [int(text) if text.isdigit() else float(text) for text in match.groups() if text]
    if unit and match.groups()[-1] is None:
        raise InputError(f"With a unit, {name} needs its spacing in {unit}. Add it, as in {name}:2.5.")
    return layout(*sizes, unit=unit, speed=speed)


@functools.lru_cache(maxsize=8)
def _loaded(name: str, state: Any, unit: str | None, frequency: float | None, speed: float | None) -> SensorArray:
    """`state` changes whenever the file does."""
    return load_array(name, unit=unit, frequency=frequency, speed=speed)
