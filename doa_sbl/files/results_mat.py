"""Result rows as a MATLAB file of version 5: a column vector for each column."""

import contextlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.result_columns import as_stored, check_same, unicode_text
from doa_sbl.model.errors import InputError
from doa_sbl.model.results import COLUMNS

ENDINGS = (".mat",)
MAX_ROWS = 20_000_000  # all are held in memory


class Writer:
    """`captures` is a cell of the names, and `capture` gives each row's place in it, from 1."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._rows = file, 0
        self._captures: dict[str, int] = {}
        self._columns: dict[str, bytearray] = {}

    def add(self, capture: str, columns: dict[str, NDArray[Any]]) -> None:
        count = len(columns["frame"])
        self._columns = self._columns or {name: bytearray() for name in ("capture", *columns)}
        if not count:
            return
        check_same(["capture", *columns], self._columns)
        self._rows += count
        if self._rows > MAX_ROWS:
            raise InputError(f"A .mat file holds {MAX_ROWS} rows at most. Write .parquet or .csv.")
        place = self._captures.setdefault(unicode_text(capture), len(self._captures) + 1)
        for name, values in ({"capture": np.full(count, place)} | as_stored(columns)).items():
            self._columns[name] += values.astype(float).tobytes()  # MATLAB's integers would round its arithmetic

    def finish(self) -> None:
        from scipy.io import savemat

        self.add("", dict.fromkeys(COLUMNS, np.empty(0)))
        variables = {name: np.frombuffer(values).reshape(-1, 1) for name, values in self._columns.items()}
        savemat(self._file, {"captures": np.array(list(self._captures), object).reshape(-1, 1)} | variables)


def holds_results(path: Path) -> bool:
    from scipy.io import whosmat

    with contextlib.suppress(Exception):  # SciPy raises errors of any type on other files
        return {"captures", "frame", "azimuth_deg"} <= {name for name, *_ in whosmat(path)}
    return False
