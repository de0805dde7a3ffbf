"""Result rows as CSV."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.result_columns import check_same
from doa_sbl.files.row_text import print_rows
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
        for lines in itertools.chain([b""], _pieces(capture, columns)):  # without rows, there is still the header
            self.write(tuple(columns), lines)

    def write(self, names: tuple[str, ...], lines: bytes) -> None:
        """Add lines that `rows` made from columns with these names."""
        if names and not self._names:
            self._names = names
            self._file.write(header(names))
        if lines:
            check_same(names, self._names)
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
    """One line a source. An unknown value is an empty cell."""
    return b"".join(_pieces(capture, columns))


def _pieces(capture: str, columns: dict[str, NDArray[Any]]) -> Iterator[bytes]:
    start = line([path_text(capture)])[:-1] + b","
    return print_rows(columns, [start, *[b","] * (len(columns) - 1), b"\n"], is_json=False)


def read_rows(path: Path, count: int | None = None) -> Iterator[tuple[str, dict[str, NDArray[Any]]]]:
    """The first `count` rows that `Writer` wrote, in runs of one capture. The first run is empty, for the columns."""
    import pandas

    with path.open("rb") as file:
        names = file.readline().decode().strip().split(",")[1:]
    yield "", dict.fromkeys(names, np.empty(0))
    options = {"keep_default_na": False, "na_values": [""], "nrows": count}
    kinds = {"capture": object} | dict.fromkeys(names, float)
    with pandas.read_csv(path, dtype=kinds, chunksize=1 << 16, encoding_errors="replace", **options) as chunks:
        for chunk in chunks:
            captures, numbers = chunk["capture"].to_numpy(), chunk[names].to_numpy().T
            starts = np.flatnonzero(captures != np.append("", captures)[:-1])
            for start, stop in itertools.pairwise([*starts, len(chunk)]):
                yield captures[start], dict(zip(names, numbers[:, start:stop], strict=True))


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
