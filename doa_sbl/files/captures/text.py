"""Tables of complex values, or of I and Q columns."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures.contents import Contents, Facts, Segment
from doa_sbl.files.captures.region import latest
from doa_sbl.files.captures.stored import Sliced, to_complex
from doa_sbl.files.table import Table, read_table
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings

_COUNTER = re.compile(r"(|#|[tnk]|no|nr|id|idx|index|row|time|timestamp|sample|snapshot|frame|element|channel|antenna)")
_CHANNEL = re.compile(r"element|channel|antenna")
_PARTS = (
    re.compile(r"(?<![a-z])(i|re|real|in[- ]?phase)(?![a-z])"),
    re.compile(r"(?<![a-z])(q|im|imag|imaginary|quadrature)(?![a-z])"),
)
_POLAR = re.compile(r"(?<![a-z])(phase|angle|arg)(?![a-z])")


def read(path: Path, settings: Settings, size: int | None) -> Contents:
    values, is_paired, notes = _load(path)
    is_by_element = is_paired and values.shape[1] == size and not settings.axes
    return Contents("text table", [Segment(Sliced(values), Facts("lm" if is_by_element else None))], notes=list(notes))


def save(path: Path, block: Block) -> None:
    """A row to a snapshot, with the frames end to end."""
    separator, size = "," if path.suffix.lower() == ".csv" else "\t", block.data.shape[1]
    rows = np.ascontiguousarray(block.data.swapaxes(1, 2), complex).reshape(-1, size).view(float)
    header = separator.join(f"{part}{element}" for element in range(size) for part in "IQ")
    with replacing(path) as file:
        np.savetxt(file, rows, "%.17g", separator, header=header, comments="")


@latest
def _load(path: Path) -> tuple[NDArray[Any], bool, list[str]]:
    """The values, whether the header paired them, and notes."""
    table = _with_numbered_header(read_table(path))
    names = dict(enumerate(" ".join(name.lower().split()) for name in table.header or ["?"] * table.width))
    uses = Counter(names.values())
    skipped = {column for column, name in names.items() if uses[name] == 1 and _is_count(name)}
    skipped |= {column for column in names if not table.is_numeric(column)}
    table = _in_channel_order(table, [column for column in skipped if _CHANNEL.fullmatch(names[column])])
    names = {column: name for column, name in names.items() if column not in skipped}
    listed = ", ".join(str(column + 1) for column in sorted(skipped)[:8])
    notes = [f"Left out column {listed} of the table, as labels or a count."] if skipped else []
    if pairs := _pairs(names):
        real, imaginary = (table.numbers(columns) for columns in zip(*pairs, strict=True))
        return to_complex(real, imaginary), True, notes
    if any(map(_POLAR.search, names.values())):
        raise CaptureError("The table holds phases. Save complex values, or columns of I and Q.")
    columns = {name: column for column, name in names.items()}
    order = [columns[name] for name in _by_number(list(columns))] if len(columns) == len(names) else list(names)
    values = table.numbers(order, complex)
    is_complex = values.imag.any() or any(table.rows[0][column].endswith(("i", "j", ")")) for column in names)
    return values if is_complex else values.real.copy(), False, notes


def _with_numbered_header(table: Table) -> Table:
    """pandas names its columns 0, 1, 2 and so on, after an empty cell if it writes its index."""
    first = table.rows[0]
    numbered = first[1:] if first[0] == "" else first
    if table.header or len(table.rows) < 2 or len(numbered) < 2 or numbered != list(map(str, range(len(numbered)))):
        return table
    return Table(first, table.rows[1:], table.lines[1:], table.preamble, table.decimal_comma)


def _in_channel_order(table: Table, columns: list[int]) -> Table:
    """Rows by the channel that each names, since a spreadsheet may have sorted them by something else."""
    if len(columns) != 1:
        return table
    labels = [row[columns[0]] for row in table.rows]
    rows = {label: index for index, label in enumerate(labels)}
    if len(rows) < len(labels):
        return table
    order = [rows[label] for label in _by_number(labels)]
    return replace(table, rows=[table.rows[index] for index in order], lines=[table.lines[index] for index in order])


def _is_count(name: str) -> bool:
    """Whether a column's name, less any unit, is that of a time or a count."""
    return bool(_COUNTER.fullmatch(re.sub(r"[ _]*[\[(].*|[ _][mun]?s$|\.$", "", name)))


def _by_number(names: list[str]) -> list[str]:
    """Names that differ only in one number, as ch1 and ch2, in its order; any others as they are."""
    parts = [re.split(r"(\d{1,9})", name) for name in names]
    if any(len(part) != 3 or part[::2] != parts[0][::2] for part in parts):
        return names
    return [name for _, name in sorted(zip((int(part[1]) for part in parts), names, strict=True))]


def _pairs(names: dict[int, str]) -> list[tuple[int, int]]:
    """The columns of I and Q for each element, where the header names them all so."""
    found = [
        {part.sub("", name, count=1): column for column, name in names.items() if part.search(name)} for part in _PARTS
    ]
    if found[0].keys() == found[1].keys() and 2 * len(found[0]) == len(names):
        return [(found[0][name], found[1][name]) for name in _by_number(list(found[0]))]
    real, imaginary = ([column for column, name in names.items() if part.search(name)] for part in _PARTS)
    if len(real) == len(imaginary) and sorted(real + imaginary) == list(names):  # as in I, Q, I, Q
        return list(zip(real, imaginary, strict=True))
    if (real and imaginary) or len(real + imaginary) == len(names):
        raise CaptureError("The header's I and Q do not pair up. Give each element its two columns.")
    return []
