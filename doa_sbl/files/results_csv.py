"""Result rows as CSV."""

import csv
import io
import math
from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray


def header(names: Iterable[str]) -> bytes:
    """The first line, for these columns after `capture`."""
    return ",".join(["capture", *names]).encode() + b"\n"


def rows(capture: str, columns: dict[str, NDArray[Any]]) -> bytes:
    """One line a source. An unknown value is an empty cell."""
    text = io.StringIO()
    cells = [["" if math.isnan(value) else round(value, 6) for value in column.tolist()] for column in columns.values()]
    csv.writer(text, lineterminator="\n").writerows((capture, *row) for row in zip(*cells, strict=True))
    return text.getvalue().encode(errors="surrogateescape")
