"""The header that GNU Radio's ZeroMQ sinks put before the samples when Pass Tags is on."""

import struct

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
    position, budget = _HEADER.size, MAX_VALUES
    for _ in range(tags):  # no length is given, so each tag must be walked: an index, then key, value and source
        values, position = read_values(message, position + 8, 3, budget)
        budget -= len(values)
    return first_item, position
