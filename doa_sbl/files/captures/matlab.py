"""MATLAB's files: versions 4 to 7 through SciPy, and 7.3 as HDF5."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures import named, own
from doa_sbl.files.captures.contents import Contents
from doa_sbl.files.captures.region import latest, whole_file
from doa_sbl.files.captures.stored import Sliced, Stored
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings

MAX_VALUES = 1 << 26  # SciPy reads a variable whole


def read(path: Path, settings: Settings, size: int | None) -> Contents:
    if whole_file(path).head(128)[124:] == b"\x00\x02IM":
        from doa_sbl.files.captures import hdf5

        return hdf5.read_file(path, is_matlab=True)
    loaded = _load(path, settings.variable)
    description = str(loaded[own.NAME].item()) if own.NAME in loaded else None
    found = dict(pair for name, value in loaded.items() for pair in _arrays(name, value))
    return named.contents_of("MATLAB up to v7", found, description)


def save(path: Path, block: Block) -> None:
    from scipy.io import savemat

    with replacing(path) as file:
        savemat(file, {named.SAMPLES: block.data, own.NAME: named.description_of(block)})


@latest
def _load(path: Path, chosen: str | None) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        sizes = {name: math.prod(shape) for name, shape, kind in whosmat(file) if kind not in ("sparse", "logical")}
        if chosen in sizes:
            sizes = {name: count for name, count in sizes.items() if name == chosen or count == 1}
        if sum(sizes.values()) > MAX_VALUES:
            raise CaptureError(
                f"A MAT file older than v7.3 is read whole, up to {MAX_VALUES} values. Save it with -v7.3, "
                "or choose one variable with --variable."
            )
        return loadmat(file, variable_names=list(sizes))


def _arrays(name: str, value: Any) -> Iterator[tuple[str, Stored]]:
    """The arrays in a variable. Those in a struct or a cell array are named as in MATLAB."""
    if not isinstance(value, np.ndarray) or not value.size or name.startswith("__"):
        return
    if value.dtype.names:
        for index, record in enumerate(value.ravel("F")[: named.MAX_VARIABLES], 1):
            for field in value.dtype.names:
                yield from _arrays(f"{name}({index}).{field}" if value.size > 1 else f"{name}.{field}", record[field])
    elif value.dtype.hasobject:
        for index, cell in enumerate(value.ravel("F")[: named.MAX_VARIABLES], 1):
            yield from _arrays(f"{name}{{{index}}}", cell)
    else:
        yield name, Sliced(value)
