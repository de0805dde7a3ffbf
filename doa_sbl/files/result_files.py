"""Files of result rows. To add a format, write a `RowWriter` and give it its line in `FORMATS`."""

import contextlib
import io
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from numpy.typing import NDArray

from doa_sbl.files import results_csv
from doa_sbl.files.atomic import replacing
from doa_sbl.files.slot import Slot, write_at
from doa_sbl.model.errors import InputError


class RowWriter(Protocol):
    def add(self, capture: str, columns: dict[str, NDArray[Any]]) -> None:
        """Write rows of one capture. A stream's file must be valid after each call."""

    def finish(self) -> None:
        """No more rows will come."""


class Format(NamedTuple):
    writer: Callable[[IO[bytes]], RowWriter]  # it only appends to the file
    holds_results: Callable[[Path], bool]  # whether an existing file is one that it wrote, and so may be replaced


FORMATS = dict.fromkeys(results_csv.ENDINGS, Format(results_csv.Writer, results_csv.holds_results))


def format_of(path: str | Path) -> Format:
    if (found := FORMATS.get(Path(path).suffix.lower())) is None:
        raise InputError(f"Cannot save rows as {path}. End the name with {' or '.join(FORMATS)}.")
    return found


@contextlib.contextmanager
def writing_rows(path: str | Path, *, is_live: bool = False) -> Iterator[RowWriter]:
    """A table in the format that the ending gives. It appears once the block ends well, or if it `is_live` at once."""
    writer = format_of(path).writer
    if is_live:
        with contextlib.closing(_LiveRows(Path(path), writer)) as live:
            yield live
            live.finish()
    else:
        with replacing(path) as file:
            yield (table := writer(file))
            table.finish()


class _LiveRows:
    """Each block of rows reaches the file whole or not at all."""

    def __init__(self, path: Path, writer: Callable[[IO[bytes]], RowWriter]) -> None:
        self._slot, self._pending = Slot(path), io.BytesIO()
        self._table = writer(self._pending)
        self._file: IO[bytes] | None = None
        self._size = 0

    def add(self, capture: str, columns: dict[str, NDArray[Any]]) -> None:
        self._table.add(capture, columns)
        self._store()

    def finish(self) -> None:
        self._table.finish()
        self._store()

    def close(self) -> None:
        if self._file:
            with self._file:
                self._file.truncate(self._size)
                os.fsync(self._file.fileno())
        if not self._size:
            self._slot.give_back()

    def _store(self) -> None:
        content = self._pending.getvalue()
        self._pending.seek(self._pending.truncate(0))
        if not self._file:
            self._slot.take()
            self._file = self._slot.create()
            if self._slot.remark:
                logging.getLogger("doa_sbl").warning(self._slot.remark)
        try:
            write_at(self._file, self._size, content)
        except OSError as error:
            if self._size:
                error.strerror = f"{error.strerror or error}. {self._slot.path} holds the rows before that."
            raise
        self._size += len(content)
