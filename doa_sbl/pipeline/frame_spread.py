"""A bounded number of frames from all over a capture, or over some time of a stream."""

import math
import threading
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from doa_sbl.model.frames import Block
from doa_sbl.sources.source import Source

LISTEN_SECONDS = 30.0
_MOST_FRAMES, _MOST_VALUES = 4000, 1 << 23  # that are held
_MOST_SNAPSHOTS = 1024  # of a frame
_STRETCHES = 200  # in which a long capture is read


def spread_frames(source: Source, seconds: float) -> list[Block]:
    """As many frames as are worth holding, one a block, of those like the first. A stream is closed in `seconds`."""
    kept: list[Block] = []
    stride, seen = 1, 0
    for block in _listen(source, seconds) if source.n_frames is None else _stretches(source):
        if kept and block.array.carrier != kept[0].array.carrier:
            break  # the receiver was retuned
        frames = [one_frame(block, index) for index in range(-seen % stride, len(block), stride)]
        kept += [frame for frame in frames if frame.data.shape == (kept or frames)[0].data.shape]
        seen += len(block)
        while kept and len(kept) > frames_worth_holding(kept[0]):
            kept, stride = kept[::2], 2 * stride
    return kept


def one_frame(block: Block, index: int) -> Block:
    """A copy of as much of one frame as is needed, which lets the rest of its block go."""
    frame = block.part(index, index + 1)
    return replace(frame, data=np.array(frame.data if block.kind == "radar" else frame.data[..., :_MOST_SNAPSHOTS]))


def frames_worth_holding(frame: Block) -> int:
    return max(min(_MOST_FRAMES, _MOST_VALUES // frame.data.size), 1)


def _listen(source: Source, seconds: float) -> Iterator[Block]:
    timer = threading.Timer(seconds, source.close)
    timer.daemon = True
    timer.start()
    try:
        yield from source.blocks()
    finally:
        timer.cancel()


def _stretches(source: Source) -> Iterator[Block]:
    """All of a short capture, and of a long one parts from its start to its end."""
    total, first = source.n_frames or 0, next(source.blocks(0, 1), None)
    most = frames_worth_holding(one_frame(first, 0)) if first else 0
    if total <= most:
        yield from source.blocks()
        return
    length = math.ceil(most / _STRETCHES)
    for start in np.linspace(0, total - length, most // length).astype(int).tolist():
        yield from source.blocks(start, start + length)
