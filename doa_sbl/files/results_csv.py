"""Result rows as CSV."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson
from numpy.typing import NDArray

from doa_sbl.model.errors import CaptureError
from doa_sbl.model.results import COLUMNS

ENDINGS = (".csv", ".txt")
_FORMULA = ("=", "+", "-", "@")  # a spreadsheet evaluates a cell that starts with one of these
_RESULTS_HEADER = re.compile(rb"\W*capture\W+frame\W[^\n]*\bazimuth_deg\b")


class Writer:
    """One table for several captures. The first of them fixes the columns."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._names: tuple[str, ...] = ()

    def add(self, capture: str, columns: dict[str, NDArray[Any]]) -> None:
        """Add rows of one capture."""
        self.write(tuple(columns), rows(capture, columns))

    def write(self, names: tuple[str, ...], lines: bytes) -> None:
        """Add lines that `rows` made from columns with these names."""
        if names and not self._names:
            self._names = names
            self._file.write(header(names))
        if lines and names != self._names:
            odd = ", ".join(sorted(set(names) ^ set(self._names)))
            raise CaptureError(f"Its columns differ from those of the captures before it ({odd}). Run it on its own.")
        self._file.write(lines)

    def finish(self) -> None:
        """Give a table without any capture its header."""
        self.write(COLUMNS, b"")


def header(names: Iterable[str]) -> bytes:
    """The first line, for these columns after `capture`."""
    return line(["capture", *names])


def holds_results(path: str | Path) -> bool:
    """Whether a file starts as a table of results does, also once a spreadsheet has saved it."""
    try:
        with Path(path).open("rb") as file:
            return bool(_RESULTS_HEADER.match(file.read(1024)))
    except OSError:
        return False


def rows(capture: str, columns: dict[str, NDArray[Any]]) -> bytes:
    """One line a source. Times keep nanoseconds and the rest six decimals; an unknown value is an empty cell."""
    rounded = [np.round(values, 9 if name == "time_s" else 6) for name, values in columns.items()]
    ends = np.full(len(rounded[0]), np.nan)  # an empty last cell, so that a comma follows every number
    table = np.stack([*rounded, ends], axis=1, dtype=float) + 0.0  # adding 0 turns -0 into 0
    if not len(table):
        return b""
    # orjson prints a matrix many times faster than `csv` can, as [[1.0,null],[2.0,0.5]]: nearly CSV already.
    text = orjson.dumps(np.ascontiguousarray(table), option=orjson.OPT_SERIALIZE_NUMPY)
    text = text.translate(None, b"[nul").replace(b".0,", b",")
    start = line([path_text(capture)])[:-1] + b","
    return b"".join([start, text[:-3].replace(b",],", b"\n" + start), b"\n"])


def line(cells: Iterable[object]) -> bytes:
    """One line of any cells."""
    texts, out = [str(cell) for cell in cells], io.StringIO()
    # Spreadsheets in some countries split at semicolons, and could find a formula behind one.
    is_splittable = any(mark in text for text in texts for mark in ";\t\r")
    csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL if is_splittable else csv.QUOTE_MINIMAL).writerow(texts)
    return out.getvalue().encode(errors="surrogateescape")


def path_text(path: str) -> str:
    """A path as given, or with ./ in front if it would pass for a formula. It names the same file either way."""
    return "./" + path if path.lstrip().startswith(_FORMULA) else path


def message_text(message: str) -> str:
    """A message that a spreadsheet shows as text."""
    return "'" + message if message.lstrip().startswith(_FORMULA) else message
