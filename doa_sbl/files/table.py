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

from doa_sbl.files.numerals import has_decimal_commas, is_number, to_numbers
from doa_sbl.model.errors import InputError

Rows = dict[int, list[str]]  # by line
MAX_BYTES = 64 << 20
MAX_LINES = 1 << 20
OCTAVE_TEXT = "The file is in Octave's own text format. In Octave, save it as: save -v7 NAME.mat"
_OCTAVE = re.compile(r"^# (?:type: .*(?:complex|struct|cell)|ndims: |columns: \d+\s[^#]*# name: )", re.MULTILINE)
_SAMPLE = 200  # lines that settle the layout
_SAMPLE_CHARACTERS = 1 << 18
_COMMENT = re.compile(r'"?(?:#(?![A-Z/0]+[!?]|N/A)|%|//|!)+')  # but #N/A and #DIV/0! are a spreadsheet's cells
_REMARK = re.compile(r"[#%/](?<=\s.)(?:(?<!/)|(?<=/)/)\s.*")  # #, % or // between blanks; the mark first, for speed
_UNIT = re.compile(r"[\[(]?(|[cm]?m|deg(rees?)?|°|rad|dB\w?|[kMG]?Hz|m?[sV]|wavelengths?|λ|-)[\])]?", re.IGNORECASE)
_SPACED_CELL = re.compile(r'"[^"]*"|\S+(?:\s+[-+]\s+\S+[ij]\b\)?|\s+[\[(][^\d\s()\[\]]+[\])])?')
_COMMA_NUMBERS = re.compile(r"(?:[-+]?\d+(?:,\d+)?(?:e[-+]?\d+)?(?:\s+|;?$))+", re.IGNORECASE)
_DIGITS = r"[-+]?(?=[.,]*[\dO])[\dO]*+[.,]*+[\dO]*+[.,]?(?:e[-+]?\d*)?"
_MISTYPED = re.compile(rf"\(?{_DIGITS}(?:(?=[-+]){_DIGITS})?[-a-z]?\)?|#N/A|#[A-Z/0]+[!?]")  # O.5, 1..5, 1+2x
_ONE_NAME = re.compile(r"(?:[xyz]|position)(?:[ _(\[]+\w+[)\]]?)?;?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Cells as text, stripped. Every row has `width` cells. Errors name the line, but not the file."""

    header: list[str]  # the columns' names as typed; empty if there are none
    rows: list[list[str]]
    lines: list[int]  # each row's line in the file, from 1
    preamble: list[str]  # titles and comments above the rows
    decimal_comma: bool
    separator: str  # a space stands for any run of blanks

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def numbers(self, columns: Sequence[int] | None = None, kind: type = float) -> NDArray[Any]:
        """(rows, columns) of `kind`, float or complex; all columns by default. NaN and infinity pass."""
        chosen = range(self.width) if columns is None else columns
        values: NDArray[Any] = np.empty((len(self.rows), len(chosen)), kind)
        for index, row in enumerate(self.rows):
            try:
                values[index] = to_numbers([row[column] for column in chosen], self.decimal_comma, kind)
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
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}. Check its name.") from None
    if len(content) > max_bytes:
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
    texts, lines = {}, {}  # with and without the comments
    for number, line in enumerate(re.sub(r"\r(?:\r*\n)?", "\n", text).split("\n"), 1):
        if mark := _COMMENT.match(line.lstrip()):
            texts[number] = line.lstrip()[mark.end() :].strip()
        elif line.strip(' \t\xa0,;|"-:=\x1a\ufeff'):
            texts[number] = lines[number] = _REMARK.sub("", line.lstrip("\ufeff"))
    separator = _separator(list(lines.values())[:_SAMPLE], list(texts.values()))
    numbers, rows = list(lines), [_split(line, separator, number) for number, line in lines.items()]
    start, stop = _body(rows)
    above = {number: line for number, line in texts.items() if number < numbers[start]}
    width = Counter(map(len, rows[start:stop])).most_common(1)[0][0]
    names = [_split(line, separator, number) for number, line in list(above.items())[-3:]]
    header = _header(names if start else names[-1:], width, separator != " " and start > 0)
    body = {numbers[index]: rows[index] for index in range(start, stop) if rows[index] != header}
    header, body = _rectangle(header, body, width)
    decimal_comma = has_decimal_commas(body, separator)
    return Table(header, list(body.values()), list(body), list(above.values()), decimal_comma, separator)


def _separator(sample: list[str], lines: list[str]) -> str:
    """The character between the cells of a sample of the lines, or a space for any run of blanks."""
    sample = [line[:_SAMPLE_CHARACTERS] for line in sample]
    rows = [line for line in sample if any(map(is_number, re.split(r'[\s,;|"]+', line, maxsplit=20)[:20]))]
    rows = [re.sub(r'"[^"]*"', "0", line).strip() for line in rows[len(rows) // 2 :]]  # clear of any title
    mark = next((mark for mark in ";|\t," if 2 * sum(mark in row.rstrip(";") for row in rows) > len(rows)), " ")
    if mark == "\t" and any(re.search(r",\t|\d +[-+]?\d", row) for row in rows):
        return "," if ",\t" in rows[-1] else " "
    if mark != "," or not all(map(_COMMA_NUMBERS.fullmatch, rows)):
        return mark
    # A row such as 25,40 holds two numbers or one. The line above the rows decides, if there is one.
    first = next((index for index, line in enumerate(lines) if _COMMA_NUMBERS.fullmatch(line.strip())), 0)
    above = lines[first - 1].strip() if first else ""
    is_ragged = "," not in above and not all("," in line for line in sample if _COMMA_NUMBERS.fullmatch(line.strip()))
    return " " if " " in rows[-1] or is_ragged or _ONE_NAME.fullmatch(above) else ","


def _split(line: str, separator: str, number: int) -> list[str]:
    line = line.rstrip().rstrip(";")
    if line.count(separator) >= MAX_LINES:
        raise InputError(f"Line {number} has over {MAX_LINES} cells. Split the table, or use a binary format.")
    reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
    try:
        parts = _SPACED_CELL.findall(line) if separator == " " else next(reader)
    except csv.Error:
        raise InputError(f"Line {number} has a quotation mark that is not closed. Remove it.") from None
    cells = list(map(str.strip, [part.strip('"') for part in parts] if '"' in line else parts))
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
    labels = {re.sub(r"\d+", "0", row[0]) for row in whole if row[0] and not is_number(row[0])}

    def is_data(row: list[str]) -> bool:
        if any(row) and all(is_number(cell) or _MISTYPED.fullmatch(cell) for cell in row if cell):
            return True
        return re.sub(r"\d+", "0", "".join(row[:1])) in labels or 2 * sum(map(is_number, row)) >= len(row) >= width

    while start and is_data(rows[start - 1]):
        start -= 1
    stop = len(rows)
    while 1 < width != len(last := rows[stop - 1]) and not (is_data(last) or is_number("".join(last[:1]))):
        stop -= 1
    return start, stop


def _header(above: list[list[str]], width: int, may_be_wider: bool) -> list[str]:
    """The names in the lines just above the rows. NumPy writes them as a comment, and people add a row of units."""
    if len(above) > 1 and len(above[-2]) >= max(width, len(above[-1])) and all(map(_UNIT.fullmatch, above[-1])):
        units = [unit.strip("[]()-") for unit in above[-1]] + [""] * len(above[-2])
        return [f"{name} ({unit})" if unit else name for name, unit in zip(above[-2], units, strict=False)]
    if may_be_wider and len(above[-1]) > width > 1:
        return above[-1]
    return next((names for names in reversed(above) if len(names) == width), [])


def _rectangle(header: list[str], body: Rows, width: int) -> tuple[list[str], Rows]:
    """Rows of one length, without the columns that are empty throughout."""
    if not body:
        raise InputError("The table has a header but no rows. Add them.")
    for number, row in body.items():
        if any(map(is_number, row[max(width, len(header)) :])) or 2 * len(row) < width - 8:
            raise InputError(f"Line {number} has {len(row)} cells, while the others have {width}. Correct it.")
    columns = range(max(width, min(len(header), 2 * width + 8)))
    used = [column for column in columns if any(any(row[column : column + 1]) for row in body.values())]
    has_gaps = bool(used) and used[-1] >= len(used)
    for row in body.values():
        if has_gaps or len(row) != len(used):
            row[:] = [row[column] if column < len(row) else "" for column in used]
    return [header[column] for column in used] if header else [], body
