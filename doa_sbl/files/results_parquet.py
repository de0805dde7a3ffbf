"""Result rows as Parquet. It needs the extra `parquet`."""

import io
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.result_columns import as_stored, check_same, unicode_text
from doa_sbl.model.errors import InputError
from doa_sbl.model.results import COLUMNS

ENDINGS = (".parquet",)
_GROUP_ROWS, _GROUP_BLOCKS = 1 << 17, 1 << 12


def arrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs pyarrow. Install it with: pip install 'doa-sbl[parquet]'.") from None
    return pyarrow


class Writer:
    """Holds one group of rows at a time. An unknown value is null."""

    def __init__(self, file: IO[bytes]) -> None:
        self._arrow, self._file = arrow(), file
        self._pending = io.BytesIO()  # pyarrow writes an ending when it is dropped, by when `file` may be closed
        self._writer: Any = None
        self._waiting: list[Any] = []
        self._rows = 0

    def add(self, capture: str, columns: dict[str, NDArray[Any]]) -> None:
        count = len(columns["frame"])
        arrays = {name: self._arrow.array(values, from_pandas=True) for name, values in as_stored(columns).items()}
        table = self._arrow.table({"capture": self._arrow.repeat(unicode_text(capture), count)} | arrays)
        self._writer = self._writer or self._arrow.parquet.ParquetWriter(self._pending, table.schema)
        if count:
            check_same(table.schema.names, self._writer.schema.names)
            self._waiting.append(table)
            self._rows += count
        if self._rows >= _GROUP_ROWS or len(self._waiting) >= _GROUP_BLOCKS:
            self._write_group()
            self._store()

    def finish(self) -> None:
        self.add("", dict.fromkeys(COLUMNS, np.empty(0)))
        self._write_group()
        self._writer.close()
        self._store()

    def _write_group(self) -> None:
        if self._waiting:
            self._writer.write_table(self._arrow.concat_tables(self._waiting))
        self._waiting, self._rows = [], 0

    def _store(self) -> None:
        self._file.write(self._pending.getvalue())
        self._pending.seek(self._pending.truncate(0))


def holds_results(path: Path) -> bool:
    library = arrow()
    try:
        return {"capture", "frame", "azimuth_deg"} <= {*library.parquet.read_schema(path).names}
    except library.ArrowException:
        return False
