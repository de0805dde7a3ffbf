"""NumPy's .npy files."""

import io
import struct
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from doa_sbl.files.captures.contents import Contents, Segment
from doa_sbl.files.captures.region import Region, whole_file
from doa_sbl.files.captures.stored import Packed, Reversed, Stored, as_numbers
from doa_sbl.files.captures.writer import CaptureWriter
from doa_sbl.files.slot import write_at
from doa_sbl.model.errors import CaptureError, InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings

HEAD_BYTES = 1 << 13
_WRITTEN_HEAD = 128  # room for any count of frames


def read(path: Path, settings: Settings, size: int | None) -> Contents:
    region = whole_file(path)
    stored = stored_array(io.BytesIO(region.head(HEAD_BYTES)), region)
    samples = stored and as_numbers(stored)
    if samples is None:
        raise CaptureError("The file holds text or Python objects, which are never loaded. Save an array of numbers.")
    return Contents("NumPy .npy", [Segment(samples)])


def stored_array(head: IO[bytes], region: Region) -> Stored | None:
    """The array in `region`, whose first bytes are `head`; None if it is pickled."""
    parse = npy.read_array_header_1_0 if npy.read_magic(head) == (1, 0) else npy.read_array_header_2_0
    shape, is_fortran, dtype = parse(head)
    shape = shape or (1,)
    if dtype.hasobject:
        return None
    values = region.part(head.tell())
    return Reversed(Packed(values, shape[::-1], dtype)) if is_fortran else Packed(values, shape, dtype)


class Writer(CaptureWriter):
    """Frames (F, M, L) of one shape, and nothing about them."""

    _start = _WRITTEN_HEAD

    def _begin(self, block: Block) -> None:
        self._shape, self._dtype = block.data.shape[1:], block.data.dtype

    def _prepare(self, block: Block) -> NDArray[Any]:
        if block.data.shape[1:] != self._shape or not np.can_cast(block.data.dtype, self._dtype, "same_kind"):
            raise InputError("The frames changed in shape or type, which a .npy file cannot hold. Record as SigMF.")
        return np.ascontiguousarray(block.data, self._dtype)

    def _declare(self, frames: int, size: int) -> int:
        header = {"descr": self._dtype.str, "fortran_order": False, "shape": (frames, *self._shape)}
        start = npy.magic(1, 0) + struct.pack("<H", _WRITTEN_HEAD - 10)
        write_at(self._file, 0, (start + repr(header).encode()).ljust(_WRITTEN_HEAD - 1) + b"\n")
        return _WRITTEN_HEAD + size
