"""Result rows as JSON Lines: an object to a row."""

from pathlib import Path
from typing import IO, Any

import orjson
from numpy.typing import NDArray

from doa_sbl.files.result_columns import as_stored, unicode_text

ENDINGS = (".jsonl", ".ndjson")


class Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, capture: str, columns: dict[str, NDArray[Any]]) -> None:
        self._file.writelines(lines(capture, columns))

    def finish(self) -> None:
        """A file without rows is empty."""


def lines(capture: str, columns: dict[str, NDArray[Any]], extras: dict[str, Any] | None = None) -> list[bytes]:
    """One line a row, with `extras` in each. An unknown value is null."""
    first, last = {"capture": unicode_text(capture)}, extras or {}
    rows = zip(*(values.tolist() for values in as_stored(columns).values()), strict=True)
    return [
        orjson.dumps(first | dict(zip(columns, row, strict=True)) | last, option=orjson.OPT_APPEND_NEWLINE)
        for row in rows
    ]


def holds_results(path: Path) -> bool:
    with path.open("rb") as file:
        line = file.readline(1 << 16)
    return line.startswith(b'{"capture":') and b'"azimuth_deg":' in line
