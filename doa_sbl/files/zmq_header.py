"""The header that GNU Radio's ZeroMQ sinks put before the samples when Pass Tags is on."""

import struct

MAGIC = b"\xf0\x5f\x01"  # with the version
_HEADER = struct.Struct("<3sQQ")
_MAX_VALUES = 100_000  # in the tags of one message

# GNU Radio's serialised values, by their first byte. All their numbers are big-endian.
_FIXED_BYTES = {0x00: 0, 0x01: 0, 0x06: 0, 0x03: 4, 0x04: 8, 0x0B: 8, 0x0D: 8, 0x05: 16}
_SYMBOL, _UNIFORM_VECTOR = 0x02, 0x0A
_PAIRS, _SEQUENCES = (0x07, 0x09), (0x08, 0x0C)
_ELEMENT_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)


def pack_header(first_item: int) -> bytes:
    """The header of a message without tags."""
    return _HEADER.pack(MAGIC, first_item, 0)


def read_header(message: bytes | memoryview) -> tuple[int, int]:
    """The stream's index of the first item, and the byte at which the samples start. Raises ValueError."""
    try:
        magic, first_item, tags = _HEADER.unpack_from(message)
        if magic != MAGIC:
            raise ValueError("it does not start with a tag header")
        position, budget = _HEADER.size, _MAX_VALUES
        for _ in range(tags):  # no length is given, so each tag must be walked: an index, then key, value and source
            position, waiting = position + 8, 3
            while waiting:
                position, inner = _skip_value(message, position)
                waiting, budget = waiting + inner - 1, budget - 1
                if waiting > budget:
                    raise ValueError(f"its tags hold more than {_MAX_VALUES} values")
    except (struct.error, IndexError):
        raise ValueError("its tags are cut off or damaged") from None
    if position > len(message):
        raise ValueError("its tags are cut off or damaged")
    return first_item, position


def _skip_value(message: bytes | memoryview, position: int) -> tuple[int, int]:
    """The position after a value's own bytes, and the number of values that follow as its content."""
    kind, body = message[position], position + 1
    if kind in _FIXED_BYTES:
        return body + _FIXED_BYTES[kind], 0
    if kind == _SYMBOL:
        return body + 2 + struct.unpack_from(">H", message, body)[0], 0
    if kind in _PAIRS:
        return body, 2
    if kind in _SEQUENCES:
        return body + 4, struct.unpack_from(">I", message, body)[0]
    if kind == _UNIFORM_VECTOR:
        subtype, count, padding = struct.unpack_from(">BIB", message, body)
        return body + 6 + padding + count * _ELEMENT_BYTES[subtype], 0
    raise ValueError(f"a tag holds a value of the unknown type {kind}")
