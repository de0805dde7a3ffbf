"""Text tables of positions, or of the positions of transmitters and receivers."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.layouts import mimo
from arrays.sensor_array import MAX_ELEMENTS, SensorArray
from doa_sbl.files.array_files.columns import CHANNEL, find, words
from doa_sbl.files.numerals import is_number
from doa_sbl.files.table import Table
from doa_sbl.model.errors import InputError

_UNITS = {
    unit: re.compile(pattern)
    for unit, pattern in {
        "m": "m|met(re|er)s?",
        "cm": "cm|centimet(re|er)s?",
        "mm": "mm|millimet(re|er)s?",
        "": "λ|lambdas?|wavelengths?|wl",
        "other": "in|inch|inches|ft|feet|mils?|um|µm|μm|km",
    }.items()
}
_STATED_UNIT = re.compile(r"(?:\bunits?\W+|\bin\s+|[(\[])([^\W\d]+)", re.IGNORECASE)
_ROLE = re.compile(r"(tx|rx|transmit(?:ter)?|receiver?)[ _-]?(\d{0,9})", re.IGNORECASE)
_NUMBERING = CHANNEL | {"index", "id", "number", "no", "nr"}
_NAME_THEM = "Name the columns x, y and z in a first line."


def from_table(table: Table) -> SensorArray:
    """The array in a table with one row an element, or one row an antenna and a column that says TX or RX."""
    if max(len(table.rows), table.width) > MAX_ELEMENTS + 1:
        raise InputError(f"It lists more than {MAX_ELEMENTS} elements. Is it a capture?")
    if any(is_number(name) or ((role := _ROLE.fullmatch(name)) and role[2]) for name in table.header):
        raise InputError(f"The row above line {table.lines[0]} has a cell that is not a number. Correct it.")
    axes = _named_axes(table.header)
    if axes:
        points = np.zeros((len(table.rows), 3))
        points[:, list(axes)] = table.numbers(list(axes.values()))
    else:
        points = _unnamed_points(table)
    unit = _unit([table.header[column] for column in axes.values()], table.preamble)
    columns = [column for column in find(table.header, _NUMBERING) if column not in axes.values()]
    numbering = [column for column in columns if axes and table.is_numeric(column)][:1]
    numbers = table.numbers(numbering)[:, 0] if numbering else np.arange(len(points))
    roles = _roles(table)
    if roles is None:
        return SensorArray(_in_order(points, numbers), unit=unit)
    if all(role[2] for role in roles):
        numbers = np.array([int(role[2]) for role in roles])
    is_tx = np.array([role[1][0] in "tT" for role in roles])
    if is_tx.all() or not is_tx.any():
        return SensorArray(_in_order(points, numbers), unit=unit)
    return mimo(*(_in_order(points[side], numbers[side]) for side in (is_tx, ~is_tx)), unit=unit)


def encode(array: SensorArray) -> bytes:
    """CSV of an array that is nothing but positions."""
    if array.calibration or array.patterns or array.left_out or array.distance:
        raise InputError("A CSV file holds positions only, and this array has more to it. Save it as .json.")
    lines = [",".join(f"{axis} ({array.unit or 'wavelengths'})" for axis in "xyz")]
    return "\n".join([*lines, *(",".join(map(repr, row)) for row in array.coordinates.tolist()), ""]).encode()


def _named_axes(header: list[str]) -> dict[int, int]:
    """The column of each coordinate that the header names."""
    columns = {axis: find(header, (name, name + "pos", "pos" + name)) for axis, name in enumerate("xyz")}
    if any(len(found) > 1 for found in columns.values()):
        raise InputError("It names a coordinate twice. Give one row an antenna, and TX or RX in a column of its own.")
    axes = {axis: found[0] for axis, found in columns.items() if found}
    along = find(header, ("position", "positions", "pos"))
    if not axes and find(header, ("r", "radius", "lat", "latitude", "east", "north")):
        raise InputError(f"Its positions must be Cartesian, in the array's own axes. {_NAME_THEM}")
    return axes or ({1: along[0]} if len(along) == 1 else {})


def _unnamed_points(table: Table) -> NDArray[np.float64]:
    points = table.numbers([column for column in range(table.width) if table.is_numeric(column)])
    if len(points) == 1 or len(points) <= 3 < points.shape[1] - 1:
        points = points.T
    is_counted = points[0, 0] in (0, 1) and (np.diff(points[:, 0]) == 1).all()
    if is_counted and points.shape[1] == 4:
        return points[:, 1:]
    if points.shape[1] > 3:
        raise InputError(
            f"It has {points.shape[1]} columns of numbers, and no names that tell what they are. {_NAME_THEM} "
            "Measured responses need a column named azimuth."
        )
    if is_counted and len(points) > 2 and (points[1:, 1:] != points[0, 1:]).any():
        raise InputError(f"Its first column may be x, or the elements' numbers. {_NAME_THEM}")
    return points


def _unit(names: list[str], preamble: list[str]) -> str | None:
    """The unit in the coordinates' names, or else in a title or comment."""

    def known(candidates: list[str]) -> set[str]:
        return {unit for unit, pattern in _UNITS.items() for word in candidates if pattern.fullmatch(word.lower())}

    named = [word for name in names for word in words(re.sub(r"\bin\s+(?=\w)", "", name))]
    units = known(named) or known([word for line in preamble for word in _STATED_UNIT.findall(line) if word != "in"])
    if len(units) > 1 or "other" in units:
        raise InputError("Its positions must all be in one unit: m, cm, mm or wavelengths. Convert them.")
    return "".join(units) or None


def _roles(table: Table) -> list[re.Match[str]] | None:
    """Each row's TX or RX and the number behind it, if a column gives them."""
    for cells in zip(*table.rows, strict=True):
        roles = [_ROLE.fullmatch(cell) for cell in cells]
        if any(roles) and not all(roles):
            raise InputError(f"Line {table.lines[roles.index(None)]} says neither TX nor RX. Add one of them.")
        if all(roles):
            return list(filter(None, roles))
    return None


def _in_order(points: NDArray[np.float64], numbers: NDArray[Any]) -> NDArray[np.float64]:
    """Rows by their channel numbers, since a spreadsheet may have sorted them by something else."""
    if len(np.unique(numbers)) < len(numbers):
        raise InputError("Two rows have the same number. Give each element its own.")
    return points[np.argsort(numbers)]
