"""Text tables of positions, or of the positions of transmitters and receivers."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.layouts import mimo
from arrays.sensor_array import MAX_ELEMENTS, SensorArray
from doa_sbl.files.header import (
    find,
    in_element_order,
    is_aside,
    is_run,
    row_numbers,
    transposed,
    unplaced_words,
    with_spread_header,
    words,
)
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
_AXIS = re.compile(r"[xyz](?:[ _(\[]+[^\W\d]+[)\]]?)?[ :=]*", re.IGNORECASE)
_NAME_THEM = "Name the columns x, y and z in a first line."


def from_table(table: Table) -> SensorArray:
    """The array in a table with one row an element, or one row an antenna and a column that says TX or RX."""
    if max(len(table.rows), table.width) > MAX_ELEMENTS + 1:
        raise InputError(f"It lists more than {MAX_ELEMENTS} elements. Is it a capture?")
    if all(_AXIS.fullmatch(row[0]) for row in table.rows):
        table = transposed(table)
    if any(is_number(name) or ((role := _ROLE.fullmatch(name)) and role[2]) for name in table.header):
        raise InputError(f"The row above line {table.lines[0]} has a cell that is not a number. Correct it.")
    table = _with_short_header(with_spread_header(table))
    axes = _named_axes(table.header)
    role_column, roles = _roles(table)
    others = [column for column in range(table.width) if column not in (*axes.values(), role_column)]
    asides = [column for column in others if axes or is_aside(table, column)]
    numbers, _ = row_numbers(table, asides)
    if axes:
        points = np.zeros((len(table.rows), 3))
        points[:, list(axes)] = table.numbers(list(axes.values()))
    else:
        points = _unnamed_points(table, [column for column in others if column not in asides])
    if numbers is None or len(numbers) != len(points):
        numbers = np.arange(len(points))
    stated = [name for column, name in enumerate(table.header) if column not in asides]
    stated += [row[column] for column in find(table.header, ("unit", "units")) for row in table.rows]
    unit = _unit(stated, table.preamble)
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


def _with_short_header(table: Table) -> Table:
    """A header may leave out the first column's name, or have one name for a label of two words, as Mic 2."""
    names = re.split(
        r"\s*[,;|\t]\s*" if table.separator != " " else r"\s+(?![(\[])", "".join(table.preamble[-1:]).strip()
    )
    if table.header or not any(map(_AXIS.fullmatch, names)) or len(names) >= table.width:
        return table
    if len(names) + 1 < table.width or (table.is_numeric(0) and not is_run(table.numbers([0])[:, 0].tolist())):
        raise InputError(f"Its header has {len(names)} names, but its rows have {table.width} cells. Name each column.")
    return replace(table, header=["", *names])


def _unnamed_points(table: Table, columns: list[int]) -> NDArray[np.float64]:
    mentioned = [word for word in unplaced_words(table) if word in ("x", "y", "z")]
    if not columns or (len(mentioned) > 1 and mentioned != list("xyz")[: len(mentioned)]):
        raise InputError(f"Its columns cannot be matched to coordinates. {_NAME_THEM}")
    if table.header and table.separator != " " and len(columns) > 1 < len(table.rows):
        raise InputError(f"Its header does not say which column is which coordinate. {_NAME_THEM}")
    if len(table.rows) == 1 and table.header:  # a column an element
        columns = [columns[index] for index in in_element_order([table.header[column] for column in columns])]
    points = table.numbers(columns)
    if table.separator == "," and table.width == 2 and not table.header and _may_be_one_column(table.rows):
        raise InputError(
            f"A row such as {','.join(table.rows[-1])} may be x and y, or one number with a decimal comma. "
            "Add a first line that says x,y or y."
        )
    if len(points) == 1 or len(points) <= 3 < points.shape[1] - 1:
        points = points.T
    if points.shape[1] == 3 and len(points) > 1 and points[0].tolist() in ([0, 1, 2], [1, 2, 3]):
        raise InputError(f"Its first row may be a position, or the columns' numbers. {_NAME_THEM}")
    is_counted = is_run(points[:, 0].tolist())
    if is_counted and points.shape[1] == 4:
        return points[np.argsort(points[:, 0]), 1:]
    if points.shape[1] > 3:
        raise InputError(
            f"It has {points.shape[1]} columns of numbers, and no names that tell what they are. {_NAME_THEM} "
            "Measured responses need a column named azimuth."
        )
    if is_counted and len(points) > 2 and (points[1:, 1:] != points[0, 1:]).any():
        raise InputError(f"Its first column may be x, or the elements' numbers. {_NAME_THEM}")
    return points


def _may_be_one_column(rows: list[list[str]]) -> bool:
    """Whether rows of two whole numbers are padded, or as evenly spaced, as numbers with a decimal comma would be."""
    if not all(re.fullmatch(r"[-+]?(0|[1-9]\d*),\d+", ",".join(row)) for row in rows):
        return False
    steps = np.diff([float(".".join(row)) for row in rows])
    is_even = (
        len(steps) > 1 and np.allclose(steps, steps[0]) and all(len({*cells}) > 1 for cells in zip(*rows, strict=True))
    )
    return is_even or any(re.match(r"0\d", second) for _, second in rows)


def _unit(names: list[str], preamble: list[str]) -> str | None:
    """The unit in the coordinates' names, or else in a title or comment."""

    def known(candidates: list[str]) -> set[str]:
        return {unit for unit, pattern in _UNITS.items() for word in candidates if pattern.fullmatch(word.lower())}

    named = [word for name in names for word in words(re.sub(r"\bin\s+(?=\w)", "", name))]
    units = known(named) or known([word for line in preamble for word in _STATED_UNIT.findall(line) if word != "in"])
    if len(units) > 1 or "other" in units:
        raise InputError("Its positions must all be in one unit: m, cm, mm or wavelengths. Convert them.")
    return "".join(units) or None


def _roles(table: Table) -> tuple[int | None, list[re.Match[str]] | None]:
    """The column that gives each row's TX or RX and the number behind it, if any, and what it gives."""
    for column, cells in enumerate(zip(*table.rows, strict=True)):
        roles = [_ROLE.fullmatch(cell) for cell in cells]
        if any(roles) and not all(roles):
            raise InputError(f"Line {table.lines[roles.index(None)]} says neither TX nor RX. Add one of them.")
        if all(roles):
            return column, list(filter(None, roles))
    return None, None


def _in_order(points: NDArray[np.float64], numbers: NDArray[Any]) -> NDArray[np.float64]:
    """Rows by their channel numbers, since a spreadsheet may have sorted them by something else."""
    if len(np.unique(numbers)) < len(numbers):
        raise InputError("Two rows have the same number. Give each element its own.")
    return points[np.argsort(numbers)]
