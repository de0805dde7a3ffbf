"""The table of a turntable sweep: one row a capture, with its file and its angle."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.array_files.columns import angle_kind
from doa_sbl.files.header import find, in_degrees, states_angle_unit
from doa_sbl.files.table import Table, read_table
from doa_sbl.model.errors import InputError

_LAYOUT = "Give it the columns file and angle, and if need be elevation."


class Sweep(NamedTuple):
    files: list[Path]
    angles: NDArray[np.float64]  # degrees, as they were logged
    elevations: NDArray[np.float64] | None  # of the source


def read_sweep(path: str | Path) -> Sweep:
    """A relative file name starts at the table's folder."""
    try:
        return _sweep(read_table(path, 1 << 20), Path(path).parent)
    except InputError as error:
        raise InputError(f"Sweep table {path}: {error}") from None


def _sweep(table: Table, folder: Path) -> Sweep:
    header = table.header or [""] * table.width
    numeric = [column for column in range(table.width) if table.is_numeric(column)]
    texts = [column for column in range(table.width) if column not in numeric]
    names = find(header, ("file", "filename", "capture", "path")) or texts
    elevations = [column for column in numeric if angle_kind(header[column]) == "elevation"]
    others = [column for column in numeric if column not in elevations + names]
    angles = [column for column in others if angle_kind(header[column])] or others
    if len(names) != 1 or len(angles) != 1 or len(elevations) > 1:
        raise InputError(f"It is not clear which columns hold the file and the angle. {_LAYOUT}")
    suffix = Path(table.rows[0][names[0]]).suffix
    if suffix and header[names[0]].endswith(suffix):  # a damaged first row passes for the header
        raise InputError(f"The row of {header[names[0]]} has no angle that is a number. Correct it.")
    files = [folder / row[names[0]].replace("\\", "/") for row in table.rows]
    values = [in_degrees(header[column], table.numbers([column])[:, 0]) for column in angles + elevations]
    for line, file, *numbers in zip(table.lines, files, *values, strict=True):
        if not np.isfinite(numbers).all():
            raise InputError(f"Line {line} has no finite angle. Correct it.")
        if file == folder or not file.exists():
            raise InputError(f"Line {line} names {file}, which is not there. Names start at the table's folder.")
    is_narrow = len(files) > 2 and np.abs(values[0]).max() < 6.3 and not states_angle_unit(header[angles[0]])
    if is_narrow and not np.allclose(values[0], values[0].round(1)):
        raise InputError("Its angles look like radians. Name their column angle_rad, or angle_deg if they are not.")
    return Sweep(files, values[0], values[1] if elevations else None)
