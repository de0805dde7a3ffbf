"""HDF5 files, MATLAB's v7.3 among them."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures import frame_metadata, named
from doa_sbl.files.captures.contents import Contents
from doa_sbl.files.captures.stored import Reversed, Sliced, Stored
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings

_MOST_COMPRESSION = 10_000  # ten times what deflate can reach
_CHUNK_CACHE_BYTES = 64 << 20


def read(path: Path, settings: Settings, size: int | None) -> Contents:
    return read_file(path, is_matlab=False)


def read_file(path: Path, *, is_matlab: bool) -> Contents:
    file = h5py.File(path, "r", rdcc_nbytes=_CHUNK_CACHE_BYTES)
    found: dict[str, Stored] = {}
    attributes: dict[str, Any] = {}

    def visit(name: str, item: Any) -> bool | None:
        attributes.update({f"{name}/{key}".lstrip("/"): _attribute(item, key) for key in item.attrs})
        if isinstance(item, h5py.Dataset) and item.shape is not None and _is_variable(name, item):
            if item.nbytes > _MOST_COMPRESSION * path.stat().st_size and not (item.is_virtual or item.external):
                raise CaptureError(f"{name} claims shape {item.shape}, which the file is too small for. Save it again.")
            stored = Sliced(item if item.shape else np.reshape(item[()], 1))
            found[name.replace("/", ".") if is_matlab else name] = Reversed(stored) if is_matlab else stored
        return len(found) >= named.MAX_VARIABLES or None

    try:
        visit("", file)
        file.visititems(visit)
        contents = named.contents_of(
            "MATLAB v7.3" if is_matlab else "HDF5", found, file.attrs.get(frame_metadata.NAME), attributes
        )
    except BaseException:
        file.close()
        raise
    contents.close = file.close
    return contents


def save(path: Path, block: Block) -> None:
    with replacing(path) as target, h5py.File(target, "w") as file:
        file[named.SAMPLES] = block.data
        file.attrs[frame_metadata.NAME] = named.description_of(block)


def _is_variable(name: str, dataset: Any) -> bool:
    """MATLAB stores text, logicals, empty arrays and its own bookkeeping as numbers too."""
    is_other = dataset.attrs.get("MATLAB_class") in (b"char", b"logical", "char", "logical")
    return not (is_other or name.startswith("#") or "MATLAB_empty" in dataset.attrs)


def _attribute(item: Any, key: str) -> Any:
    """An attribute's value if it is a number. h5py cannot read every other type."""
    try:
        return item.attrs[key] if item.attrs.get_id(key).dtype.kind in "iuf" else None
    except TypeError:
        return None
