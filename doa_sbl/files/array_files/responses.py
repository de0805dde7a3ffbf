"""A chamber's table of responses, as text."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.measured import MAX_TABLE, MeasuredArray
from doa_sbl.files.array_files.columns import angle_kind, nearest_frequency, source_angles
from doa_sbl.files.element_values import NAME_THE_PARTS, element_values
from doa_sbl.files.header import find, frequencies, is_aside, row_numbers, with_full_header
from doa_sbl.files.table import Table
from doa_sbl.model.errors import InputError


def has_angles(table: Table) -> bool:
    """Whether a table holds responses by direction. One of positions may also say where each element points."""
    header = with_full_header(table).header
    return any(map(angle_kind, header)) and not find(header, ("x", "y", "z", "radius", "r"))


def from_table(table: Table, frequency: float | None) -> MeasuredArray:
    """One row a direction with columns for each element, or one row a direction and element. Empty cells are gaps."""
    table = with_full_header(table)
    table = replace(table, rows=[[cell or "nan" for cell in row] for row in table.rows])
    angles = [column for column, name in enumerate(table.header) if angle_kind(name)]
    named = {table.header[column]: table.numbers([column])[:, 0] for column in angles}
    if len(named) < len(angles):
        raise InputError("Two angles have the same name. Put each element's number in its columns' names.")
    azimuth, elevation = source_angles(named)
    directions = np.stack(np.broadcast_arrays(azimuth, 0.0 if elevation is None else elevation), axis=1)
    tunings, hertz = frequencies(table)
    measured = None if hertz is None else nearest_frequency(hertz, frequency)
    is_chosen = np.ones(len(directions), bool) if hertz is None else hertz == measured
    rest = [column for column in range(table.width) if column not in angles + tunings]
    asides = [column for column in rest if is_aside(table, column)]
    values, _ = element_values(table, [column for column in rest if column not in asides])
    if values.dtype.kind != "c":
        raise InputError(NAME_THE_PARTS)
    directions, values = directions[is_chosen], values[is_chosen]
    channels, is_channel = row_numbers(table, asides)
    if channels is not None and (is_channel or values.shape[1] == 1):
        if values.shape[1] > 1:
            raise InputError("With a column for the element, each row must hold one response. Remove the others.")
        directions, values = gather(directions, channels[is_chosen], values[:, 0])
    return MeasuredArray(directions[:, 0], values.T, directions[:, 1], frequency=measured)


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
