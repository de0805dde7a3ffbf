"""What a table's names and labels mean: which element a row or a column belongs to, and which part of its value."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.numerals import is_number
from doa_sbl.files.table import Table
from doa_sbl.model.errors import InputError
from doa_sbl.model.typed import to_hertz

_INPUT = {"channel", "chan", "ch", "port", "input"}
CHANNEL = _INPUT | {"element", "elem", "antenna", "ant", "mic", "microphone", "sensor", "receiver", "rx"}
_NUMBER = {"id", "number", "num", "no", "nr"}
_ROW = {"index", "idx", "row", "unnamed", "n", "k"}
_ASIDE = {"time", "timestamp", "t", "sample", "snapshot", "frame", "temperature", "temp"}
_FILLING = {"name", "label", "s", "ms", "us", "µs", "ns", "sec", "seconds", "c", "deg"}
_DEGREES, _RADIANS = {"deg", "degree", "degrees"}, {"rad", "radian", "radians"}
_PARTS = {
    "real": {"re", "real", "i", "inphase"},
    "imag": {"im", "imag", "imaginary", "q", "quad", "quadrature"},
    "phase": {"phase", "ph", "pha", "phs", "phi", "arg", "ang", "angle"} | _DEGREES | _RADIANS,
    "db": {"db", "dbi", "dbm", "dbv", "dbfs"},
    "linear": {"lin", "linear"},
    "magnitude": {"mag", "magnitude", "abs", "amp", "ampl", "amplitude", "modulus"},
    "level": {"gain", "level", "power"},
}
_HERTZ = {"ghz": 1e9, "mhz": 1e6, "khz": 1e3}
PART_WORDS = set().union(*_PARTS.values())


def words(name: str) -> list[str]:
    """A name's words and numbers in lower case: "Ch1_Phase (°)" gives ch, 1, phase, deg."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower().replace("°", " deg ")
    return re.findall(r"[^\W\d_]+|\d{1,9}", re.sub(r"\bin[- _]phase", "inphase", name))


def find(names: Collection[str], wanted: Collection[str]) -> list[int]:
    """The places of the names that hold any of these words."""
    return [index for index, name in enumerate(names) if not set(words(name)).isdisjoint(wanted)]


def part_of(name: str) -> str | None:
    """Which part of a complex value a name stands for, if any."""
    found = words(name)
    return next((part for part, known in _PARTS.items() if not known.isdisjoint(found)), None)


def is_aside(table: Table, column: int) -> bool:
    """Whether a column holds labels, a time or a count, and not an element's values."""
    if not table.is_numeric(column):
        return True
    if not table.header or table.header.count(table.header[column]) > 1 or holds_complex(table, column):
        return False
    found = set(words(table.header[column].replace("Unnamed: 0", "")))
    return found <= CHANNEL | _NUMBER | _ROW | _ASIDE | _FILLING and not (found and found <= _FILLING)


def frequencies(table: Table) -> tuple[list[int], NDArray[np.float64] | None]:
    """The column that is named as a frequency, if any, and its values in Hz."""
    columns = [column for column in find(table.header, ("frequency", "freq", "f")) if not holds_complex(table, column)]
    if not columns or part_of(table.header[columns[0]]):
        return [], None
    column = columns[0]
    if table.is_numeric(column):
        scale = next((_HERTZ[word] for word in words(table.header[column]) if word in _HERTZ), 1)
        return [column], table.numbers([column])[:, 0] * scale
    try:
        return [column], np.array([to_hertz(row[column].replace(",", ".")) for row in table.rows])
    except ValueError as error:
        raise InputError(f"Under {table.header[column]!r}, {error}. Correct it.") from None


def in_degrees(name: str, values: NDArray[Any]) -> NDArray[Any]:
    return np.degrees(values) if find([name], _RADIANS) else values


def states_angle_unit(name: str) -> bool:
    return bool(find([name], _DEGREES | _RADIANS))


def holds_complex(table: Table, column: int, first: int = 0) -> bool:
    """Whether a column's numbers are written with an imaginary part."""
    cells = (row[column] for row in table.rows[first : first + 200])
    return any(cell.endswith(("i", "j", "I", "J", ")")) and is_number(cell) for cell in cells)


def is_run(numbers: Collection[float]) -> bool:
    """Whether these are 0, 1, 2 and so on, or 1, 2, 3 and so on, in any order."""
    return min(numbers) in (0, 1) and sorted(numbers) == list(
        range(int(min(numbers)), int(min(numbers)) + len(numbers))
    )


def with_full_header(table: Table) -> Table:
    """For a table of samples or responses, whose header may also be a row of channel numbers."""
    return with_spread_header(_with_numbered_header(table))


def with_spread_header(table: Table) -> Table:
    """The table with any names that take several words or two rows."""
    if not table.header and table.separator == " ":  # names of several words, set apart by wider gaps
        names = re.split(r"\s{2,}", "".join(table.preamble[-1:]).strip())
        return replace(table, header=names) if len(names) == table.width > 1 else table
    if len(set(table.header)) < len(table.header) and len(table.preamble) > 1:  # as ch1 above I and Q
        groups = [group.strip(' "') for group in table.preamble[-2].split(table.separator.strip() or None)]
        if len(set(groups) - {""}) > 1 and len(groups) <= table.width:
            filled = itertools.accumulate([*groups, *[""] * table.width], _or_last)
            named = [f"{group} {name}".strip() for group, name in zip(filled, table.header, strict=False)]
            return replace(table, header=named) if len(groups) >= table.width - 1 else table
    return table


def unplaced_words(table: Table) -> list[str]:
    """The words just above a table's rows, where they could not be matched to its columns."""
    return [] if table.header else words("".join(table.preamble[-1:]))


def _or_last(last: str, name: str) -> str:
    return name or last


def _with_numbered_header(table: Table) -> Table:
    """The table with a first row of channel numbers as its header, as in 1,2,3,4 or time,0,1,2."""
    if len(table.rows) < 2:
        return table
    first, second = table.rows[:2]
    has_corner = not is_number(first[0]) and is_number(second[0])
    cells = first[int(not is_number(first[0])) :]
    if len(cells) < 2 or not all(re.fullmatch(r"\d{1,9}(\.0*)?", cell) for cell in cells):
        return table
    numbers = [float(cell) for cell in cells]
    if any(holds_complex(table, column, 1) for column in range(table.width)):
        is_header = len(set(numbers)) == len(numbers) and not (table.width == 2 and second[0].isdigit())
    else:
        distinct = sorted(set(numbers))
        is_even = len(set(Counter(numbers).values())) == 1 and len(distinct) >= 3 - has_corner
        is_rising = numbers == sorted(numbers) and not all(cell.lstrip("+-").isdigit() for cell in second)
        is_counting = is_run(distinct) and (numbers == sorted(numbers) or len(distinct) > 3)
        is_header = not table.header and is_even and (is_rising or is_counting)
    return replace(table, header=first, rows=table.rows[1:], lines=table.lines[1:]) if is_header else table


def transposed(table: Table) -> Table:
    """The table whose first column names its rows, with those names as its header. Any header labels the rows."""
    labels = [["channel", *table.header[1:]]] if table.header else []
    header, *rows = map(list, zip(*labels, *table.rows, strict=True))
    return replace(table, header=header, rows=rows, lines=table.lines[:1] * len(rows))


def row_numbers(table: Table, columns: Collection[int]) -> tuple[NDArray[Any] | None, bool]:
    """Each row's number from the one of `columns` that tells it best, and whether that names a channel.

    A spreadsheet may have sorted the rows by something else, so their order in the file counts last.
    """
    names = {column: set(words(table.header[column] if table.header else "")) for column in columns}
    labels = [column for column in columns if not table.is_numeric(column)]
    ranks = [[column for column in columns if names[column] & known] for known in (_INPUT, CHANNEL, _NUMBER)]
    for column in ranks[0] + ranks[1]:
        if (numbers := _numbers_in(table, column, is_channel=True)) is not None:
            return numbers, True
    for column in ranks[2] + labels + [column for column in columns if names[column] - {"0"} <= _ROW]:
        if (numbers := _numbers_in(table, column, is_channel=False)) is not None:
            return numbers, column in labels and bool(find([table.rows[0][column]], CHANNEL))
    for column in (column for column in columns if column not in labels and len(table.rows) > 2):
        if all(row[column].isdigit() for row in table.rows):
            found = [int(row[column]) for row in table.rows]
            if is_run(found) and found != sorted(found):
                raise InputError(f"Column {column + 1} may number the channels. Name it 'channel', or remove it.")
    return None, False


def in_element_order(names: Sequence[str]) -> list[int]:
    """The places of names that differ only in one number, as ch1 and Ch 2, by that number; of others, as they are."""
    parts = [[word for word in words(name) if word not in PART_WORDS] for name in names]
    if len({len(part) for part in parts}) == 1:
        columns = [[int(word) if word.isdigit() else word for word in each] for each in zip(*parts, strict=True)]
        varying = [column for column in columns if len(set(column)) > 1]
        if len(varying) == 1 and all(isinstance(word, int) for word in varying[0]):
            return sorted(range(len(names)), key=varying[0].__getitem__)
    return list(range(len(names)))


def _numbers_in(table: Table, column: int, *, is_channel: bool) -> NDArray[Any] | None:
    """A column's numbers, or those in its labels, as in ch2 or Mic 2; None if they give no order."""
    if table.is_numeric(column):
        return table.numbers([column])[:, 0]
    labels = [tuple(words(row[column])) for row in table.rows]
    if is_channel and all(len("".join(label)) == 1 for label in labels):
        return np.array([ord(label[0]) for label in labels])
    found = [[int(word) for word in label if word.isdigit()] for label in labels]
    if {len(each) for each in found} == {1} and len({each[0] for each in found}) == len(set(labels)) > 1:
        numbers = np.ravel(found)
        return numbers if is_channel or is_run(numbers.tolist()) or CHANNEL.intersection(labels[0]) else None
    natural = [[word.zfill(9) for word in label] for label in dict.fromkeys(labels)]
    if is_channel and any(found) and (len(set(map(len, found))) > 1 or natural != sorted(natural)):
        raise InputError(f"The labels under {table.header[column]!r} give no order. Number the channels 0, 1, 2 there.")
    return None
