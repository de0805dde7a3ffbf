"""Files of result rows. To add a format, write a `RowWriter` and give it its line in `FORMATS`."""

import contextlib
import io
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from numpy.typing import NDArray

from doa_sbl.files import point_clouds, results_csv, results_json, results_mat, results_parquet
from doa_sbl.files.atomic import replacing
from doa_sbl.files.slot import Slot, write_at
from doa_sbl.model.errors import InputError

_COPY_SECONDS = 1.0  # at least, from one copy of a live table to the next
_COPY_SHARE = 0.05  # of the time goes into those copies at most


class RowWriter(Protocol):
    def add(self, capture: str, columns: dict[str, NDArray[Any]]) -> None:
        """Write rows of one capture."""

    def finish(self) -> None:
        """No more rows will come."""


class Format(NamedTuple):
    writer: Callable[[IO[bytes]], RowWriter]  # it only appends to the file
    holds_results: Callable[[Path], bool]  # whether an existing file is one that it wrote, and so may be replaced
    grows: bool = True  # whether the file is valid after each `add`


FORMATS = {
    **dict.fromkeys(results_csv.ENDINGS, Format(results_csv.Writer, results_csv.holds_results)),
    **dict.fromkeys(results_json.ENDINGS, Format(results_json.Writer, results_json.holds_results)),
    **dict.fromkeys(results_parquet.ENDINGS, Format(results_parquet.Writer, results_parquet.holds_results, False)),
    **dict.fromkeys(results_mat.ENDINGS, Format(results_mat.Writer, results_mat.holds_results, False)),
    **{ending: Format(writer, point_clouds.holds_results, False) for ending, writer in point_clouds.WRITERS.items()},
}


def format_of(path: str | Path) -> Format:
    if (found := FORMATS.get(Path(path).suffix.lower())) is None:
        raise InputError(f"Cannot save rows as {path}. End the name with {' or '.join(FORMATS)}.")
    return found


@contextlib.contextmanager
def writing_rows(path: str | Path, *, is_live: bool = False) -> Iterator[RowWriter]:
    """A table in the format that the ending gives. It appears once the block ends well, or if it `is_live` at once."""
    writer, _, grows = format_of(path)
    if is_live:
        live: _LiveRows | _CopiedRows = _LiveRows(Path(path), writer) if grows else _CopiedRows(Path(path))
        with contextlib.closing(live):
            yield live
            live.finish()
    else:
        with replacing(path) as file:
            yield (table := writer(file))
            table.finish()


def check_writer(path: str | Path) -> None:
    """Refuse a format that is unknown, or whose library is missing."""
    format_of(path).writer(io.BytesIO())


def copy_rows(table: Path, path: Path, count: int | None = None) -> None:
    """Write a CSV of ours, or its first `count` rows, in another format."""
    with writing_rows(path) as copy:
        for capture, columns in results_csv.read_rows(table, count):
            copy.add(capture, columns)


class _CopiedRows:
    """For a format that is valid only once it is finished. The rows grow in NAME.ENDING.csv, which a kill leaves.

    A thread copies them into the file now and then. After the last copy, the CSV goes.
    """

    def __init__(self, path: Path) -> None:
        check_writer(path)
        self._slot = Slot(path)
        self._journal = _LiveRows(Path(f"{path}.csv"), results_csv.Writer)
        self._rows, self._is_ending = 0, threading.Event()
        self._copier = threading.Thread(target=self._keep_copying, name="doa-sbl rows", daemon=True)

    def add(self, capture: str, columns: dict[str, NDArray[Any]]) -> None:
        self._journal.add(capture, columns)
        self._rows += len(columns["frame"])
        self._begin()

    def finish(self) -> None:
        self._journal.finish()
        self._begin()

    def close(self) -> None:
        self._is_ending.set()
        self._journal.close()
        if self._copier.ident is None:
            return
        self._copier.join()
        try:
            copy_rows(self._journal.path, self._slot.path)
        except (InputError, OSError) as error:
            raise OSError(f"{str(error).removesuffix('.')}. {self._journal.path} holds all the rows.") from None
        self._journal.path.unlink()

    def _begin(self) -> None:
        if self._copier.ident is None:
            _take(self._slot)
            self._copier.start()

    def _keep_copying(self) -> None:
        pause, copied = 0.0, -1
        while not self._is_ending.wait(pause):
            began = time.monotonic()
            if (rows := self._rows) > copied:
                try:
                    copy_rows(self._journal.path, self._slot.path, copied := rows)
                except (InputError, OSError):
                    return  # the rows are safe, and `close` tells the cause if it lasts
            pause = max(_COPY_SECONDS, (time.monotonic() - began) / _COPY_SHARE)


def _take(slot: Slot) -> None:
    slot.take()
    if slot.remark:
        logging.getLogger("doa_sbl").warning(slot.remark)


class _LiveRows:
    """Each block of rows reaches the file whole or not at all."""

    def __init__(self, path: Path, writer: Callable[[IO[bytes]], RowWriter]) -> None:
        self._slot, self._pending = Slot(path), io.BytesIO()
        self._table = writer(self._pending)
        self._file: IO[bytes] | None = None
        self._size, self._is_finished = 0, False

    @property
    def path(self) -> Path:
        return self._slot.path

    def add(self, capture: str, columns: dict[str, NDArray[Any]]) -> None:
        self._table.add(capture, columns)
        self._store()

    def finish(self) -> None:
        self._table.finish()
        self._store()
        self._is_finished = True

    def close(self) -> None:
        if self._file:
            with self._file:
                self._file.truncate(self._size)
                os.fsync(self._file.fileno())
        if not (self._size or self._is_finished):
            self._slot.give_back()

    def _store(self) -> None:
        content = self._pending.getvalue()
        self._pending.seek(self._pending.truncate(0))
        if not self._file:
            _take(self._slot)
            self._file = self._slot.create()
        try:
            write_at(self._file, self._size, content)
        except OSError as error:
            if self._size:
                error.strerror = f"{error.strerror or error}. {self._slot.path} holds the rows before that."
            raise
        self._size += len(content)
