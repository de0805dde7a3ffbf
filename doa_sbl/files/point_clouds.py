"""Radar points as binary PLY and PCD files: x, y and z, and then every other column."""

import json
import re
import shutil
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.result_columns import WHOLE, as_stored, check_same, unicode_text
from doa_sbl.model.errors import InputError

_NEEDS_RADAR = "Only a radar's points can be PLY or PCD. Choose a file that ends with .csv, .jsonl, .parquet or .mat."
_MARK = "doa-sbl points in m: x forward, y left, z up"
_PLACE = {"x": "x_m", "y": "y_m", "z": "z_m"}
_EXACT = ("time_s", "utc_s", "calibration_id")  # too many digits for 32 bits
_IN_MEMORY = 1 << 24  # bytes
_PLY_TYPES = {"<f4": "float", "<f8": "double", "<i4": "int"}


class _Cloud(ABC):
    """The header counts the points, so they wait in a temporary file. `capture` numbers the header's names from 0."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0
        self._points = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 - `finish` closes it
        self._captures: dict[str, int] = {}
        self._columns: tuple[str, ...] = ()
        self._type = np.dtype([(name, "<f4") for name in _PLACE])

    def add(self, capture: str, columns: dict[str, NDArray[Any]]) -> None:
        count = len(columns["frame"])
        if self._columns and not count:
            return
        if "x_m" not in columns:
            if count:
                raise InputError(_NEEDS_RADAR)
            return
        self._columns = self._columns or tuple(columns)
        check_same(columns, self._columns)
        stored = as_stored(columns)
        fields = {name: stored.pop(column, np.zeros(count)) for name, column in _PLACE.items()}
        place = self._captures.setdefault(unicode_text(capture), len(self._captures))
        fields |= {"capture": np.full(count, place)} | stored
        self._type = np.dtype([(name, _type_of(name)) for name in fields])
        points = np.empty(count, self._type)
        for name, values in fields.items():
            points[name] = values
        self._points.write(points.tobytes())
        self._count += count

    def finish(self) -> None:
        # JSON keeps a name on one line of ASCII.
        comments = [_MARK, *(f"capture {number} {json.dumps(name)}" for name, number in self._captures.items())]
        types = {name: self._type[name] for name in self._type.names or ()}
        self._file.write("".join(f"{line}\n" for line in self._header(comments, types)).encode())
        with self._points:
            self._points.seek(0)
            shutil.copyfileobj(self._points, self._file)

    @abstractmethod
    def _header(self, comments: list[str], types: dict[str, np.dtype[Any]]) -> list[str]:
        """Its lines."""


class PlyWriter(_Cloud):
    def _header(self, comments: list[str], types: dict[str, np.dtype[Any]]) -> list[str]:
        return [
            *("ply", "format binary_little_endian 1.0"),
            # Some readers look for the header's end anywhere in it.
            *(f"comment {comment}".replace("end_header", r"end\u005fheader") for comment in comments),
            f"element vertex {self._count}",
            *(f"property {_PLY_TYPES[kind.str]} {name}" for name, kind in types.items()),
            "end_header",
        ]


class PcdWriter(_Cloud):
    def _header(self, comments: list[str], types: dict[str, np.dtype[Any]]) -> list[str]:
        return [
            *(f"# {comment}" for comment in comments),
            "VERSION 0.7",
            "FIELDS " + " ".join(types),
            "SIZE " + " ".join(str(kind.itemsize) for kind in types.values()),
            "TYPE " + " ".join(kind.kind.upper() for kind in types.values()),
            "COUNT" + " 1" * len(types),
            *(f"WIDTH {self._count}", "HEIGHT 1", "VIEWPOINT 0 0 0 1 0 0 0", f"POINTS {self._count}", "DATA binary"),
        ]


WRITERS = {".ply": PlyWriter, ".pcd": PcdWriter}


def check_points(path: str | Path, has_points: bool) -> None:
    """Refuse such a file before the work, where the rows will be bare directions."""
    if Path(path).suffix.lower() in WRITERS and not has_points:
        raise InputError(f"Cannot save these rows as {path}. {_NEEDS_RADAR}")


def holds_results(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(rf"^(comment|#) {_MARK}$".encode(), file.read(256), re.MULTILINE))


def _type_of(name: str) -> str:
    return "<f8" if name in _EXACT else "<i4" if name in (*WHOLE, "capture") else "<f4"
