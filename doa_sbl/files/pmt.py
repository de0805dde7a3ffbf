"""GNU Radio's serialised values (PMT), as in stream tags and file headers. All their numbers are big-endian."""

import struct
from typing import Any

Buffer = bytes | memoryview
MAX_VALUES = 100_000  # in one header

# By a value's first byte.
_CONSTANTS = {0x00: True, 0x01: False, 0x06: None}
_NUMBERS = {0x03: ">i", 0x04: ">d", 0x0B: ">Q", 0x0D: ">q", 0x05: ">2d"}
_SYMBOL, _UNIFORM_VECTOR = 0x02, 0x0A
_PAIRS, _SEQUENCES = (0x07, 0x09), (0x08, 0x0C)
_ELEMENT_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)


def read_values(buffer: Buffer, position: int, count: int, budget: int = MAX_VALUES) -> tuple[list[Any], int]:
    """`count` values with their content as one flat list, and the position after them. Raises ValueError.

    A pair, a sequence or a vector stands as None before its content.
    """
    values: list[Any] = []
    try:
        while count:
            value, position, inner = _read_one(buffer, position)
            values.append(value)
            count += inner - 1
            if len(values) + count > budget:
                raise ValueError(f"its tags hold more than {MAX_VALUES} values")
        if position > len(buffer):
            raise IndexError
    except (struct.error, IndexError):
        raise ValueError("its tags are cut off or damaged") from None
    return values, position


def read_dictionary(buffer: Buffer, position: int = 0) -> dict[str, list[Any]]:
    """Each key's value, flat as from `read_values`."""
    entries = {}
    while bytes(buffer[position : position + 2]) in (b"\x09\x07", b"\x07\x07"):
        (key, *value), position = read_values(buffer, position + 2, 2)
        entries[key] = value
    return entries


def _read_one(buffer: Buffer, position: int) -> tuple[Any, int, int]:
    """A value, the position after its own bytes, and the number of values that follow as its content."""
    kind, body = buffer[position], position + 1
    if kind in _CONSTANTS:
        return _CONSTANTS[kind], body, 0
    if kind in _NUMBERS:
        return struct.unpack_from(_NUMBERS[kind], buffer, body)[0], body + struct.calcsize(_NUMBERS[kind]), 0
    if kind == _SYMBOL:
        end = body + 2 + struct.unpack_from(">H", buffer, body)[0]
        return str(buffer[body + 2 : end], "latin-1"), end, 0
    if kind in _PAIRS:
        return None, body, 2
    if kind in _SEQUENCES:
        return None, body + 4, struct.unpack_from(">I", buffer, body)[0]
    if kind == _UNIFORM_VECTOR:
        subtype, count, padding = struct.unpack_from(">BIB", buffer, body)
        return None, body + 6 + padding + count * _ELEMENT_BYTES[subtype], 0
    raise ValueError(f"a tag holds a value of the unknown type {kind}")
