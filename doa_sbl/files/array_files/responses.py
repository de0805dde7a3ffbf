"""A chamber's table of responses, as text."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.measured import MAX_TABLE, MeasuredArray
from doa_sbl.files.array_files.columns import (
    CHANNEL,
    angle_kind,
    find,
    in_degrees,
    nearest_frequency,
    source_angles,
    words,
)
from doa_sbl.files.table import Table
from doa_sbl.model.errors import InputError

_HERTZ = {"ghz": 1e9, "mhz": 1e6, "khz": 1e3}
_PARTS = {
    "real": ("re", "real", "i"),
    "imag": ("im", "imag", "imaginary", "q"),
    "phase": ("phase", "ph", "pha", "arg", "ang", "angle", "deg", "degrees", "rad"),
    "db": ("db", "dbi", "dbm"),
    "linear": ("lin", "linear"),
    "level": ("mag", "magnitude", "amp", "amplitude", "gain", "level"),
}
_ASIDES = ("index", "id", "row", "time", "timestamp", "temperature")
_NEEDED = (
    "Each element needs complex numbers, or two columns named like re1 and im1, or like db1 and deg1 "
    "(lin1 for a linear magnitude, rad1 for radians). Rename the columns."
)


def has_angles(table: Table) -> bool:
    """Whether a table holds responses by direction. One of positions may also say where each element points."""
    return any(map(angle_kind, table.header)) and not find(table.header, ("x", "y", "z", "radius", "r"))


def from_table(table: Table, frequency: float | None) -> MeasuredArray:
    """One row a direction with columns for each element, or one row a direction and element. Empty cells are gaps."""
    table = replace(table, rows=[[cell or "nan" for cell in row] for row in table.rows])
    names = dict(enumerate(table.header))

    def take(columns: list[int], kind: type = float) -> dict[str, NDArray[Any]]:
        taken = {names.pop(column): table.numbers([column], kind)[:, 0] for column in columns if column in names}
        if len(taken) < len(columns):
            raise InputError("Two columns have the same name. Put each element's number in its columns' names.")
        return taken

    azimuth, elevation = source_angles(take([column for column, name in names.items() if angle_kind(name)]))
    directions = np.stack(np.broadcast_arrays(azimuth, 0.0 if elevation is None else elevation), axis=1)
    is_chosen, measured = np.ones(len(directions), bool), None
    for name, values in take(find(table.header, ("frequency", "freq", "f"))[:1]).items():
        values *= next((_HERTZ[word] for word in words(name) if word in _HERTZ), 1)
        measured = nearest_frequency(values, frequency)
        is_chosen = values == measured
    numbering = take([column for column, name in names.items() if name and set(words(name)) <= CHANNEL][:1])
    is_paired = any(map(_part, names.values()))
    numbered = [column for column, name in names.items() if table.is_numeric(column) and words(name)]
    if is_paired:
        values = np.stack(complex_parts(take([column for column in numbered if _part(names[column])])), axis=1)
    else:
        found = take([column for column in numbered if not find([names[column]], _ASIDES)], complex)
        if not any(np.nan_to_num(column.imag).any() for column in found.values()):
            raise InputError(_NEEDED)
        values = np.stack([found[name] for name in sorted(found, key=_number)], axis=1)
    directions, values = directions[is_chosen], values[is_chosen]
    for channels in numbering.values():
        if values.shape[1] > 1:
            raise InputError("With a column for the element, each row must hold one response. Remove the others.")
        directions, values = gather(directions, channels[is_chosen], values[:, 0])
    return MeasuredArray(directions[:, 0], values.T, directions[:, 1], frequency=measured)


def complex_parts(named: Mapping[str, NDArray[Any]]) -> list[NDArray[np.complex128]]:
    """Complex values from pairs of named real ones, in the order of the numbers in their names."""
    parts = {
        part: sorted((name for name in named if _part(name) in kinds), key=_number)
        for part, kinds in (("first", ("real", "db", "linear", "level")), ("second", ("imag", "phase")))
    }
    if not parts["first"] or list(map(_number, parts["first"])) != list(map(_number, parts["second"])):
        raise InputError(_NEEDED)
    pairs = []
    for first, second in zip(parts["first"], parts["second"], strict=True):
        kinds = (_part(first), _part(second))
        with np.errstate(all="ignore"):  # what is not finite counts as missing
            if kinds == ("real", "imag"):
                pairs.append(named[first] + 1j * named[second])
            elif kinds in (("db", "phase"), ("linear", "phase")):
                size = 10 ** (named[first] / 20) if kinds[0] == "db" else named[first]
                pairs.append(size * np.exp(1j * np.radians(in_degrees(second, named[second]))))
            else:
                raise InputError(f"{first!r} may be in dB or linear, or does not go with {second!r}. {_NEEDED}")
    return pairs


def gather(
    directions: NDArray[np.float64], channels: NDArray[Any], values: NDArray[np.complex128]
) -> tuple[NDArray[np.float64], NDArray[np.complex128]]:
    """Single responses as directions (N, 2) and a table (N, M), with NaN where one is missing."""
    distinct, row = np.unique(directions, axis=0, return_inverse=True)
    numbers, column = np.unique(channels, return_inverse=True)
    if len(distinct) * len(numbers) > MAX_TABLE:
        raise InputError("The elements must be measured at the same directions, and this table's are not.")
    table = np.full((len(distinct), len(numbers)), np.nan, complex)
    table[row.ravel(), column] = values
    return distinct, table


def _part(name: str) -> str | None:
    return next((part for part, known in _PARTS.items() if find([name], known)), None)


def _number(name: str) -> list[int]:
    return [int(word) for word in words(name) if word.isdigit()]
