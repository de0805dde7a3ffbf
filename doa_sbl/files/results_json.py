"""Result rows as JSON Lines: an object to a row."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import orjson
from numpy.typing import NDArray

from doa_sbl.files.result_columns import unicode_text
from doa_sbl.files.row_text import print_rows

ENDINGS = (".jsonl", ".ndjson")


class Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, capture: str, columns: dict[str, NDArray[Any]]) -> None:
        self._file.writelines(_pieces(capture, columns, {}))

    def finish(self) -> None:
        """A file without rows is empty."""


def lines(capture: str, columns: dict[str, NDArray[Any]], extras: dict[str, Any] | None = None) -> list[bytes]:
    """One line a row, with `extras` in each. An unknown value is null."""
    return b"".join(_pieces(capture, columns, extras or {})).splitlines(keepends=True)


def _pieces(capture: str, columns: dict[str, NDArray[Any]], extras: dict[str, Any]) -> Iterator[bytes]:
    around = [b"," + orjson.dumps(name) + b":" for name in columns]
    around[0] = orjson.dumps({"capture": unicode_text(capture)})[:-1] + around[0]
    return print_rows(columns, [*around, b"," * bool(extras) + orjson.dumps(extras)[1:] + b"\n"], is_json=True)


def holds_results(path: Path) -> bool:
    with path.open("rb") as file:
        line = file.readline(1 << 16)
    return line.startswith(b'{"capture":') and b'"azimuth_deg":' in line
