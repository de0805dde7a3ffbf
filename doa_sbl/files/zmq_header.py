"""The header that GNU Radio's ZeroMQ sinks put before the samples when Pass Tags is on."""

import struct
from collections.abc import Iterator
from typing import Any

from doa_sbl.files.pmt import MAX_VALUES, read_values

MAGIC = b"\xf0\x5f\x01"  # with the version
_HEADER = struct.Struct("<3sQQ")


def pack_header(first_item: int) -> bytes:
    """The header of a message without tags."""
    return _HEADER.pack(MAGIC, first_item, 0)


def read_header(message: bytes | memoryview) -> tuple[int, int]:
    """The stream's index of the first item, and the byte at which the samples start. Raises ValueError."""
    if len(message) < _HEADER.size:
        raise ValueError("its tags are cut off or damaged")
    magic, first_item, tags = _HEADER.unpack_from(message)
    if magic != MAGIC:
        raise ValueError("it does not start with a tag header")
    return first_item, max((end for *_, end in _tags(message, tags)), default=_HEADER.size)


def read_time(message: bytes | memoryview) -> tuple[int, float] | None:
    """From a message that `read_header` took: the item that its last rx_time tag marks, and that time in seconds."""
    found = None
    for item, values, _ in _tags(message, _HEADER.unpack_from(message)[2]):
        match values:
            case ["rx_time", None, int(seconds), float(fraction), *_]:
                found = item, seconds + fraction
    return found


def _tags(message: bytes | memoryview, count: int) -> Iterator[tuple[int, list[Any], int]]:
    """Each tag's item; its key, value and source; and its end. No length is given, so each must be walked."""
    position, budget = _HEADER.size, MAX_VALUES
    for _ in range(count):
        values, end = read_values(message, position + 8, 3, budget)
        yield struct.unpack_from("<Q", message, position)[0], values, end
        position, budget = end, budget - len(values)
