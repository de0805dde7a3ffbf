"""MATLAB's files: version 4 through SciPy, 5 to 7 in `mat5`, and 7.3 as HDF5."""

import itertools
from pathlib import Path

from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures import frame_metadata, mat5, named
from doa_sbl.files.captures.contents import Contents
from doa_sbl.files.captures.region import latest, whole_file
from doa_sbl.files.captures.stored import Sliced, Stored
from doa_sbl.files.table import OCTAVE_TEXT
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings

MAX_V4_BYTES = 1 << 28  # it is read whole
_BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}


def read(path: Path, settings: Settings, size: int | None) -> Contents:
    head = whole_file(path).head(mat5.HEADER_BYTES)
    if head[124:] == b"\x00\x02IM":
        from doa_sbl.files.captures import hdf5

        return hdf5.read_file(path, is_matlab=True)
    if head[124:] in _BYTE_ORDERS:
        return named.contents_of("MATLAB v5 to v7", *_version_5(path, _BYTE_ORDERS[head[124:]]))
    if head.startswith((b"# Created by Octave", b"# name:")):
        raise CaptureError(OCTAVE_TEXT)
    if b"\0" not in head[:4] or path.stat().st_size > MAX_V4_BYTES:
        raise CaptureError("The file is cut off, or is no MAT file. Save it with -v7, and not with -ascii.")
    from scipy.io import loadmat

    with path.open("rb") as file:
        found = {name: Sliced(values) for name, values in loadmat(file).items() if not hasattr(values, "nnz")}
    return named.contents_of("MATLAB v4", found, None)


def save(path: Path, block: Block) -> None:
    from scipy.io import savemat

    with replacing(path) as file:
        savemat(file, {named.SAMPLES: block.data, frame_metadata.NAME: named.description_of(block)})


@latest
def _version_5(path: Path, order: str) -> tuple[dict[str, Stored], str | None]:
    found, description = {}, None
    for name, stored, is_text in itertools.islice(mat5.variables(whole_file(path), order), named.MAX_VARIABLES):
        if not is_text:
            found[name] = stored
        elif name == frame_metadata.NAME:
            description = stored.read(0, 0, stored.shape[0]).astype("u1").tobytes().decode()
    return found, description
