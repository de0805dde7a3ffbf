"""Tables of complex values, or of two named columns to an element."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files import header
from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures.contents import Contents, Facts, Segment
from doa_sbl.files.captures.region import latest
from doa_sbl.files.captures.stored import Sliced
from doa_sbl.files.element_values import NAME_THE_PARTS, element_values
from doa_sbl.files.table import Table, read_table
from doa_sbl.model.errors import CaptureError, OpenQuestionError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings

_MANY_ROWS = 16  # that do not all rise by chance


@dataclass(frozen=True)
class _Samples:
    values: NDArray[Any]
    is_by_row: bool  # whether the rows are labelled as channels
    is_paired: bool  # whether the header named two columns to an element
    is_named: bool  # whether it has words, and not only numbers
    left_out: list[int]  # columns


def read(path: Path, settings: Settings, size: int | None) -> Contents:
    samples, axes = _load(path), None
    rows, columns = samples.values.shape
    if samples.values.dtype.kind != "c" and not (settings.iq or settings.axes):
        _refuse_unclear_pairs(samples, size, bool(settings.channels))
    if samples.is_by_row and not settings.axes:
        axes = "ml" if rows != columns else None  # a square may be a covariance
    elif samples.is_paired and not settings.axes and (columns == size or (settings.channels and columns > 1)):
        axes = "lm"
    listed = ", ".join(str(column + 1) for column in samples.left_out[:8])
    notes = [f"Left out column {listed} of the table, which holds no samples."] if listed else []
    return Contents("text table", [Segment(Sliced(samples.values), Facts(axes))], notes=notes)


def save(path: Path, block: Block) -> None:
    """A row to a snapshot, with the frames end to end."""
    separator, size = "," if path.suffix.lower() == ".csv" else "\t", block.data.shape[1]
    rows = np.ascontiguousarray(block.data.swapaxes(1, 2), complex).reshape(-1, size).view(float)
    header = separator.join(f"{part}{element}" for element in range(size) for part in "IQ")
    with replacing(path) as file:
        np.savetxt(file, rows, "%.17g", separator, header=header, comments="")


@latest
def _load(path: Path) -> _Samples:
    table = header.with_full_header(read_table(path))
    if not table.is_numeric(0) and all(header.part_of(row[0]) for row in table.rows):
        table = header.transposed(table)
    tunings, hertz = header.frequencies(table)
    if hertz is not None and np.ptp(hertz) > 0.01 * hertz.max():
        name = table.header[tunings[0]]
        raise CaptureError(f"Its column {name!r} holds several frequencies, and a capture has one. Keep one's rows.")
    asides = [column for column in range(table.width) if header.is_aside(table, column) and column not in tunings]
    columns = [column for column in range(table.width) if column not in asides + tunings]
    numbers, is_by_row = header.row_numbers(table, asides)
    if len(columns) > 1 and (count := _count(table, columns)) is not None:
        numbers, columns = count if numbers is None else numbers, columns[1:]
    values, used = element_values(table, columns)
    is_paired, is_by_row = len(used) > values.shape[1], is_by_row and numbers is not None and bool(np.ptp(numbers))
    if is_by_row:
        assert numbers is not None
        values = _by_channel(values, numbers, table.numbers([column for column in asides if table.is_numeric(column)]))
    elif numbers is not None and header.is_run(numbers.tolist()):
        values = values[np.argsort(numbers)]
    is_named = any(not word.isdigit() for column in used for word in header.words("".join(table.header[column:][:1])))
    parts = [header.part_of(word) for word in header.unplaced_words(table) if word not in ("deg", "degrees", "db")]
    is_named |= "phase" in parts or next((part for part in parts if part in ("real", "imag")), "") == "imag"
    return _Samples(values, is_by_row, is_paired, is_named, sorted({*range(table.width)} - {*used}))


def _count(table: Table, columns: list[int]) -> NDArray[np.float64] | None:
    """The first of the columns, if its values show it to be an index or a time: no signal rises all the way."""
    first, name = columns[0], table.header[columns[0]] if table.header else ""
    is_lone_i = name.lower() == "i" and (len(columns) % 2 or header.holds_complex(table, columns[1]))
    if header.holds_complex(table, first) or len(table.rows) < 3 or (header.part_of(name) and not is_lone_i):
        return None
    values = table.numbers([first], complex)[:, 0].real
    with np.errstate(all="ignore"):
        steps = np.diff(values)
        is_rising = steps.min() > 0 and (len(values) >= _MANY_ROWS or np.ptp(steps) <= 1e-3 * steps.min())
    return values if is_rising or header.is_run(values.tolist()) else None


def _by_channel(values: NDArray[Any], channels: NDArray[Any], counts: NDArray[np.float64]) -> NDArray[Any]:
    """(channels, snapshots) from rows in any order. Where a channel has several, `counts` (rows, n) order them."""
    numbers, rows = np.unique(channels, return_counts=True)
    if np.ptp(rows):
        raise CaptureError(f"Its channels have from {rows.min()} to {rows.max()} rows. Give each the same number.")
    return values[np.lexsort([*counts.T[::-1], channels])].reshape(len(numbers), -1)


def _refuse_unclear_pairs(samples: _Samples, size: int | None, has_choice: bool) -> None:
    """Two real columns to an element are I and then Q, unless their names or values suggest something else."""
    values = samples.values
    is_column = values.shape[1] == 2 and size is not None and len(values) >= size > 2
    if is_column and not samples.is_named and len(values) > 3:
        sizes, phases = values.T
        is_unclear = len(set(np.sign(sizes))) == 1 and 3 * np.abs(sizes).max() < np.ptp(phases) <= 360
    else:
        is_unclear = samples.is_named and (is_column or (values.shape[1] / 2 == size != len(values) and not has_choice))
    if is_unclear:
        raise OpenQuestionError(
            f"The table does not say what its real columns hold. {NAME_THE_PARTS} "
            f"If they are I and then Q, give {'--axes mq' if is_column else '--iq pairs or halves'} instead.",
            "axes" if is_column else "iq",
        )
