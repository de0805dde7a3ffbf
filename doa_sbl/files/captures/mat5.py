"""Finds the arrays in a MAT file of versions 5 to 7.

SciPy's reader is not used: it loads each variable whole, and a damaged tag can crash the process.
"""

import itertools
import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from doa_sbl.files.captures.region import Region, Unpacked
from doa_sbl.files.captures.stored import Converted, Packed, Reversed, Stored, complex_type, to_complex
from doa_sbl.model.errors import CaptureError

HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_WORDS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_WORDS |= {16: "u1", 17: "u2", 18: "u4"}  # Unicode
_CELL, _STRUCT, _CHAR = 1, 2, 4
_CLASSES = dict(enumerate(("f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), 6))
_IS_COMPLEX, _IS_LOGICAL = 0x800, 0x200
_MOST_MEMBERS = 1000  # of a cell array or struct that are looked at
_PIECE = 1 << 20
Element = tuple[int, Region]  # its type and its data


def variables(file: Region, order: str) -> Iterator[tuple[str, Stored, bool]]:
    """Each array's name as in MATLAB, its values, and whether they are characters. `order` is "<" or ">"."""
    elements = list(_elements(file.part(HEADER_BYTES), order))
    if compressed := [data for kind, data in elements if kind == _COMPRESSED]:
        unpacked = Unpacked(piece for data in compressed for piece in _inflate(data))
        elements += _elements(Region(unpacked, unpacked.size), order)
    for kind, data in elements:
        if kind == _MATRIX:
            yield from _matrix(data, order, None)


def _elements(rest: Region, order: str) -> Iterator[Element]:
    while rest.size:
        kind, size = struct.unpack(order + "II", rest.head(8))
        start, size, kind = (4, kind >> 16, kind & 0xFFFF) if kind >> 16 else (8, size, kind)
        if not kind or start + size > rest.size:
            raise CaptureError("The MAT file is cut off or damaged: a variable ends past it. Copy or save it again.")
        yield kind, rest.part(start, size)
        rest = rest.part(start + size + (0 if kind == _COMPRESSED else -(start + size) % 8))


def _inflate(data: Region) -> Iterator[bytes]:
    inflater, size = zlib.decompressobj(), 0
    for start in range(0, data.size, _PIECE):
        waiting = data.part(start).head(_PIECE)
        while not inflater.eof and (piece := inflater.decompress(waiting, _PIECE)):
            waiting, size = inflater.unconsumed_tail, size + len(piece)
            yield piece
    yield bytes(-size % 8)


def _matrix(data: Region, order: str, name: str | None) -> Iterator[tuple[str, Stored, bool]]:
    """The arrays in one variable, cell or field. Sparse and logical arrays, functions and objects are passed over."""
    parts = _elements(data, order)

    def take() -> Element:
        if (element := next(parts, None)) is None:
            raise CaptureError("The MAT file is damaged: a variable lacks its values. Save it again.")
        return element

    def integers() -> list[int]:
        return np.frombuffer(take()[1].head(256), order + "i4").tolist()

    flags = integers()[0] if data.size else 0
    kind = flags & 0xFF
    if kind not in (_CELL, _STRUCT, _CHAR, *_CLASSES) or flags & _IS_LOGICAL:
        return
    shape, own_name = tuple(integers()), take()[1].head(256).decode(errors="replace")
    name, count = name or own_name, math.prod(shape)
    if not (name and count):
        return
    if kind in (_CELL, _STRUCT):
        names: Iterator[str] = (f"{name}{{{index}}}" for index in range(1, count + 1))
        if kind == _STRUCT:
            width, text = integers()[0], take()[1].head(_PIECE)
            fields = [
                text[at : at + width].split(b"\0")[0].decode(errors="replace") for at in range(0, len(text), width or 1)
            ]
            indices = range(1, min(count, _MOST_MEMBERS) + 1)
            names = (f"{name}({at}).{field}" if count > 1 else f"{name}.{field}" for at in indices for field in fields)
        for member, (_, values) in zip(itertools.islice(names, _MOST_MEMBERS), parts, strict=False):
            yield from _matrix(values, order, member)
    elif kind == _CHAR:
        word, text_data = take()
        if text_data.size >= count:
            yield name, _values((word, text_data), order, shape), True
    else:
        dtype = np.dtype(_CLASSES[kind])  # whole numbers may be stored in a smaller type than their own

        def widened(*words: Any) -> Any:
            real, *imaginary = (part.astype(dtype, copy=False) for part in words)
            return to_complex(real, *imaginary) if imaginary else real

        stored = [_values(take(), order, shape) for _ in range(2 if flags & _IS_COMPLEX else 1)]
        yield name, Reversed(Converted(widened, *stored, dtype=complex_type(dtype) if stored[1:] else dtype)), False


def _values(element: Element, order: str, shape: tuple[int, ...]) -> Stored:
    kind, data = element
    if kind not in _WORDS:
        raise CaptureError(f"The MAT file is damaged: {kind} is no type of number. Save it again.")
    return Packed(data, shape[::-1], np.dtype(order + _WORDS[kind]))
