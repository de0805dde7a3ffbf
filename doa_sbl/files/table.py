"""The one reader of text tables, as people and spreadsheets write them."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.numerals import has_decimal_commas, is_number, to_number
from doa_sbl.model.errors import InputError

MAX_BYTES = 64 << 20
MAX_LINES = 1 << 20
OCTAVE_TEXT = "The file is in Octave's own text format. In Octave, save it as: save -v7 NAME.mat"
_OCTAVE = re.compile(r"^# (?:type: .*(?:complex|struct|cell)|ndims: |columns: \d+\s[^#]*# name: )", re.MULTILINE)
_SAMPLE = 200  # lines that settle the layout
_SAMPLE_CHARACTERS = 1 << 18
_COMMENT = re.compile(r'"?(?:#(?![A-Z/0]+[!?]|N/A)|%|//|!)+')  # but #N/A and #DIV/0! are a spreadsheet's cells
_REMARK = re.compile(r"(?<=\s)(?:#|%|//)\s.*")
_UNIT = re.compile(r"[\[(]?(|[cm]?m|deg(rees?)?|°|rad|dB\w?|[kMG]?Hz|m?[sV]|wavelengths?|λ|-)[\])]?", re.IGNORECASE)
_SPACED_CELL = re.compile(r'"[^"]*"|\S+(?:\s+[-+]\s+\S+[ij]\b\)?|\s+[\[(][^\d\s()\[\]]+[\])])?')
_COMMA_NUMBER = re.compile(r"[-+]?\d+(,\d+)?(e[-+]?\d+)?", re.IGNORECASE)
_DIGITS = r"[-+]?(?=[.,]*[\dO])[\dO]*+[.,]*+[\dO]*+[.,]?(?:e[-+]?\d*)?"
_MISTYPED = re.compile(rf"\(?{_DIGITS}(?:(?=[-+]){_DIGITS})?[a-z]?\)?|#N/A|#[A-Z/0]+[!?]")  # O.5, 1..5, 1+2x
_ONE_NAME = re.compile(r"(?:[xyz]|position)(?:[ _(\[]+\w+[)\]]?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Cells as text, stripped. Every row has `width` cells. Errors name the line, but not the file."""

    header: list[str]  # the columns' names as typed; empty if there are none
    rows: list[list[str]]
    lines: list[int]  # each row's line in the file, from 1
    preamble: list[str]  # titles and comments above the rows
    decimal_comma: bool

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def numbers(self, columns: Sequence[int] | None = None, kind: type = float) -> NDArray[Any]:
        """(rows, columns) of `kind`, float or complex; all columns by default. NaN and infinity pass."""
        chosen = range(self.width) if columns is None else columns
        values: NDArray[Any] = np.empty((len(self.rows), len(chosen)), kind)
        for index, row in enumerate(self.rows):
            try:
                values[index] = [to_number(row[column], self.decimal_comma, kind) for column in chosen]
            except ValueError as error:
                raise InputError(f"Line {self.lines[index]}: {error}. Correct that cell.") from None
        return values

    def is_numeric(self, column: int) -> bool:
        """Whether a column holds numbers rather than labels."""
        return any(is_number(row[column]) for row in self.rows[:_SAMPLE])


def read_table(path: str | Path, max_bytes: int = MAX_BYTES) -> Table:
    """Read a table whose cells are parted by commas, semicolons, tabs, bars or spaces."""
    try:
        with Path(path).open("rb") as file:
            size = Path(path).stat().st_size
            content = file.read(max_bytes + 1) if size <= max_bytes else b""
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}. Check its name.") from None
    if max(size, len(content)) > max_bytes:
        raise InputError(f"A text table may have {max_bytes / 2**20:g} MB at most. Split it, or use a binary format.")
    return parse_table(content.decode("utf-8-sig", errors="replace"))


def parse_table(text: str) -> Table:
    """As `read_table`, from the text itself."""
    if "\0" in text:
        raise InputError("The file is not UTF-8 text. Save the table as CSV UTF-8.")
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise InputError(f"A text table may have {MAX_LINES} lines at most. Split it, or use a binary format.")
    if _OCTAVE.search(text):
        raise InputError(OCTAVE_TEXT)
    comments, lines = {}, {}
    for number, line in enumerate(re.split(r"\r*\n|\r", text), 1):
        if mark := _COMMENT.match(line.lstrip()):
            comments[number] = line.lstrip()[mark.end() :].strip()
        elif line.strip(' \t\xa0,;|"-:=\x1a\ufeff'):
            lines[number] = _REMARK.sub("", line.lstrip("\ufeff"))
    separator = _separator(list(lines.values())[:_SAMPLE])
    numbers, rows = list(lines), [_split(line, separator, number) for number, line in lines.items()]
    start, stop = _body(rows)
    above = {number: line for number, line in sorted((comments | lines).items()) if number < numbers[start]}
    width = Counter(map(len, rows[start:stop])).most_common(1)[0][0]
    header = _header([_split(line, separator, number) for number, line in list(above.items())[-3:]], width, start > 0)
    body = {numbers[index]: rows[index] for index in range(start, stop) if rows[index] != header}
    header, cells = _rectangle(header, body, width)
    return Table(header, cells, list(body), list(above.values()), has_decimal_commas(cells, list(body), separator))


def _separator(sample: list[str]) -> str:
    """The character between cells, or a space for any run of blanks."""
    sample = [line[:_SAMPLE_CHARACTERS] for line in sample]
    digits = [line for line in sample if any(map(is_number, re.split(r'[\s,;|"]+', line, maxsplit=20)[:20]))]
    digits = [re.sub(r'"[^"]*"', "0", line).strip() for line in digits[len(digits) // 2 :]]  # clear of any title
    for mark in ";|\t,":
        if 2 * sum(mark in line.rstrip(";") for line in digits) > len(digits):
            break
    else:
        return ";" if digits and all(line.endswith(";") and " " not in line for line in digits) else " "
    if mark == "\t" and any(re.search(r",\t|\d +[-+]?\d", line) for line in digits):
        return "," if ",\t" in digits[-1] else " "
    if mark == "," and all(_COMMA_NUMBER.fullmatch(cell) for line in digits for cell in line.split()):
        # Perhaps decimal commas: in several spaced cells, or in one column, as its name or a bare 0,05 or 1 shows.
        has_one_name = any(_ONE_NAME.fullmatch(line.strip()) for line in sample)
        is_column = any("," not in line or re.search(r",0\d", line) for line in digits)
        if " " in digits[-1] or is_column or has_one_name:
            return " "
    return mark


def _split(line: str, separator: str, number: int) -> list[str]:
    if separator == " ":
        cells = [cell.strip('"') for cell in _SPACED_CELL.findall(line.rstrip().rstrip(";"))]
    elif '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            raise InputError(f"Line {number} has a quotation mark that is not closed. Remove it.") from None
    else:
        cells = line.rstrip().rstrip(";").split(separator)
    if len(cells) > MAX_LINES:
        raise InputError(f"Line {number} has over {MAX_LINES} cells. Split the table, or use a binary format.")
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _body(rows: list[list[str]]) -> tuple[int, int]:
    """The range of rows between titles and footer. A damaged first or last row stays in, so that it is reported."""
    counts = [sum(map(is_number, row[:_SAMPLE])) for row in rows[:_SAMPLE]]
    if not any(counts):
        raise InputError("The file holds no table of numbers. Part its columns by commas, semicolons, tabs or spaces.")
    usual = max(Counter(filter(None, counts)).items(), key=lambda item: item[::-1])[0]
    start = counts.index(usual)
    width = len(rows[start])

    whole = [row for row, count in zip(rows, counts, strict=False) if count == usual and len(row) == width]
    labels = {re.sub(r"\d+", "0", row[0]) for row in whole}

    def is_data(row: list[str]) -> bool:
        cells = list(filter(None, row))
        if cells and all(is_number(cell) or _MISTYPED.fullmatch(cell) for cell in cells):
            return True
        label = "".join(row[:1])
        is_labelled_alike = bool(label) and not is_number(label) and re.sub(r"\d+", "0", label) in labels  # as RX4
        return is_labelled_alike or 2 * sum(map(is_number, row)) >= len(row) >= width

    while start and is_data(rows[start - 1]):
        start -= 1
    stop = len(rows)
    while width > 1 and len(rows[stop - 1]) != width and not is_number("".join(rows[stop - 1][:1])):
        if is_data(rows[stop - 1]):
            break
        stop -= 1
    return start, stop


def _header(above: list[list[str]], width: int, is_typed: bool) -> list[str]:
    """The names in the lines just above the rows. NumPy writes them as a comment, and people add a row of units."""
    if len(above) > 1 and len(above[-2]) >= max(width, len(above[-1])) and all(map(_UNIT.fullmatch, above[-1])):
        units = [unit.strip("[]()-") for unit in above[-1]] + [""] * len(above[-2])
        return [f"{name} ({unit})" if unit else name for name, unit in zip(above[-2], units, strict=False)]
    for names in reversed(above if is_typed else above[-1:]):
        if len(names) == width or (is_typed and width > 1 and len(names) > width and names is above[-1]):
            return names
    return []


def _rectangle(header: list[str], body: dict[int, list[str]], width: int) -> tuple[list[str], list[list[str]]]:
    """Rows of one length, without the columns that are empty throughout."""
    if not body:
        raise InputError("The table has a header but no rows. Add them.")
    for number, row in body.items():
        if any(map(is_number, row[max(width, len(header)) :])) or 2 * len(row) < width - 8:
            raise InputError(f"Line {number} has {len(row)} cells, while the others have {width}. Correct it.")
    width = max(width, min(len(header), 2 * width + 8))
    rows = [row if len(row) == width else (row + [""] * width)[:width] for row in body.values()]
    used = [column for column in range(width) if any(row[column] for row in rows)]
    if len(used) < width:
        rows = [[row[column] for column in used] for row in rows]
    return [header[column] for column in used] if header else [], rows
