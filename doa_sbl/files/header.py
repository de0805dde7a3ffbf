"""What a table's names and labels mean: which element a row or a column belongs to, and which part of its value."""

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

Named = Sequence[tuple[str, NDArray[Any]]]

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
_PART_WORDS = set().union(*_PARTS.values())
NAME_THE_PARTS = (
    "Each element needs complex numbers, or two columns named like re1 and im1, or like db1 and deg1 "
    "(lin1 for a linear magnitude, rad1 for radians). Rename the columns."
)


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


def with_numbered_header(table: Table) -> Table:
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
    return None, False


def in_element_order(names: Sequence[str]) -> list[int]:
    """The places of names that differ only in one number, as ch1 and Ch 2, by that number; of others, as they are."""
    parts = [[word for word in words(name) if word not in _PART_WORDS] for name in names]
    if len({len(part) for part in parts}) == 1:
        columns = [[int(word) if word.isdigit() else word for word in each] for each in zip(*parts, strict=True)]
        varying = [column for column in columns if len(set(column)) > 1]
        if len(varying) == 1 and all(isinstance(word, int) for word in varying[0]):
            return sorted(range(len(names)), key=varying[0].__getitem__)
    return list(range(len(names)))


def element_values(table: Table, columns: Sequence[int]) -> tuple[NDArray[Any], list[int]]:
    """(rows, elements) from these columns, and the ones that were used. It is real if nothing says otherwise."""
    names = table.header or [""] * table.width
    written = [column for column in columns if holds_complex(table, column)]
    if not written and (parts := [column for column in columns if part_of(names[column])]):
        named = [(names[column], values) for column, values in zip(parts, table.numbers(parts).T, strict=True)]
        return np.stack(complex_parts(named), axis=1), parts
    stems = [re.sub(r"[\W\d_]+", "", name.lower()) for name in names]
    if written:  # a real column is then an element's only if it is named like one, or is the reference of the others
        like = {stems[column] for column in written}
        columns = [
            column for column in columns if stems[column] in like or (table.numbers([column], complex) == 1).all()
        ]
    if not columns:
        raise InputError(NAME_THE_PARTS)
    used = [columns[index] for index in in_element_order([names[column] for column in columns])]
    values = table.numbers(used, complex)
    return values if written or values.imag.any() else values.real.copy(), used


def complex_parts(named: Named) -> list[NDArray[np.complex128]]:
    """Each element's complex values, from two real ones that are named as I and Q, or as magnitude and phase."""
    firsts = [item for item in named if part_of(item[0]) not in ("imag", "phase")]
    seconds = _partners(firsts, [item for item in named if part_of(item[0]) in ("imag", "phase")])
    _check_phase_unit([item for item in seconds if part_of(item[0]) == "phase"])
    order = in_element_order([name for name, _ in firsts])
    with np.errstate(all="ignore"):  # what is not finite counts as missing
        return [_joined(*firsts[index], *seconds[index]) for index in order]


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
    if is_channel and any(found) and (not all(found) or natural != sorted(natural)):
        raise InputError(f"The labels under {table.header[column]!r} give no order. Number the channels 0, 1, 2 there.")
    return None


def _partners(firsts: Named, seconds: Named) -> Named:
    """For each first part, the second whose name is otherwise the same. Of equal names, they go in turn."""
    for is_telling in (lambda word: word not in _PART_WORDS, str.isdigit):
        keys = [[list(filter(is_telling, words(name))) for name, _ in side] for side in (firsts, seconds)]
        if firsts and sorted(keys[0]) == sorted(keys[1]):
            turns = [sorted(range(len(side)), key=side.__getitem__) for side in keys]
            return [seconds[second] for _, second in sorted(zip(*turns, strict=True))]
    raise InputError(f"The header's columns do not pair up. {NAME_THE_PARTS}")


def _check_phase_unit(phases: Named) -> None:
    """A phase with no unit is in degrees only if it leaps further than radians do, even unwrapped ones."""
    bare = [np.nan_to_num(values) for name, values in phases if not states_angle_unit(name)]
    if any(values.any() for values in bare):
        leap = max(np.abs(np.diff(values, axis=0)).max(initial=0) for values in bare)
        if leap <= 6.3 or max(np.abs(values).max() for values in bare) < 45:
            name = next(name for name, _ in phases if not states_angle_unit(name))
            raise InputError(f"{name!r} may be in degrees or radians. Add the unit to each phase: (deg) or (rad).")


def _joined(name: str, first: NDArray[Any], other: str, second: NDArray[Any]) -> NDArray[np.complex128]:
    kinds = part_of(name), part_of(other)
    if kinds == ("real", "imag"):
        return first + 1j * second
    is_linear = kinds[0] == "linear" or (kinds[0] == "magnitude" and not (first < 0).any())
    if kinds[1] != "phase" or not (is_linear or kinds[0] == "db"):
        raise InputError(f"{name!r} may be in dB or linear, or does not go with {other!r}. {NAME_THE_PARTS}")
    return (first if is_linear else 10 ** (first / 20)) * np.exp(1j * np.radians(in_degrees(other, second)))
