"""Whole snapshots from messages that may end anywhere."""

import time

import numpy as np
from numpy.typing import NDArray

from doa_sbl.model.errors import CaptureError
from doa_sbl.model.notes import NoteKind
from doa_sbl.sources.live.link import Piece

_SPLIT = NoteKind(
    "Messages end in the middle of a snapshot. Check that the array has as many elements as the stream has channels. "
    "If so, the stream is taken from its first sample, so restart the flowgraph for each run, or send vectors."
)()
_UNPLACED = (
    "Messages end in the middle of a snapshot, and samples may have been missed, so the channels cannot be told apart. "
    "Check that the array has as many elements as the stream has channels. If so, put Streams to Vector before the "
    "sink, or turn on Pass Tags and add --zmq-tags."
)


class Snapshots:
    """Makes whole snapshots of one connection's samples, and finds the gaps between them.

    A header counts items, which are snapshots in a stream of vectors and single samples in an interleaved one.
    Which of the two it is shows from the way the count moves.
    """

    def __init__(self, channels: int, *, is_lossless: bool = False) -> None:
        """A sender that `is_lossless` keeps every sample for its first client."""
        self._channels, self._is_whole, self._has_begun = channels, is_lossless, False
        self._item: int | None = None  # samples in an item, once that is known
        self._last: tuple[int, int] | None = None  # the first item and the samples of the last message
        self._rest = np.empty(0, "<c8")  # the start of a snapshot, from the last message
        self._missing: int | None = None
        self._notes: tuple[str, ...] = ()

    def interrupt(self) -> None:
        """A message could not be read, or the connection is new."""
        self._rest, self._missing = self._rest[:0], None
        self._is_whole &= not self._has_begun

    def take(self, samples: NDArray[np.complex64], first_item: int | None) -> Piece | None:
        if first_item is not None:
            samples = self._aligned(samples, first_item)
        elif len(samples) % self._channels or self._notes:
            if not self._is_whole:
                raise CaptureError(_UNPLACED)
            self._notes = (_SPLIT,)
        self._has_begun = True
        samples = np.concatenate([self._rest, samples])  # this also aligns what follows tags in memory
        count = len(samples) // self._channels
        self._rest = samples[count * self._channels :]
        if not count:
            return None
        missing, self._missing = self._missing, 0
        return Piece(
            samples[: count * self._channels].reshape(count, -1).T, missing, time.monotonic(), notes=self._notes
        )

    def snapshots_after(self, item: int) -> float:
        """From the stream's item with this index to the end of the last piece."""
        (first_item, count), size = self._last or (0, 0), self._item or self._channels
        return ((first_item - item) * size + count - len(self._rest)) / self._channels

    def _aligned(self, samples: NDArray[np.complex64], first_item: int) -> NDArray[np.complex64]:
        """The samples that continue the stream. After a gap, those are the ones from the next whole snapshot on."""
        channels, last, self._last = self._channels, self._last, (first_item, len(samples))
        if last and last[1] and (first_item - last[0]) * channels == last[1]:
            self._item = channels
        elif len(samples) % channels or (last and first_item - last[0] == last[1] and not self._item):
            self._item = 1
        if not self._item and first_item % channels:  # the two readings differ, so wait until one is ruled out
            self.interrupt()
            return samples[:0]
        item = self._item or channels
        position, expected = first_item * item, last[0] * item + last[1] if last else None
        if expected is None or position < expected:
            self._missing = None
        elif position > expected:
            self._missing = (self._missing or 0) - (-position // channels) - expected // channels
        elif len(self._rest) == position % channels:
            return samples
        self._rest = self._rest[:0]
        return samples[-position % channels :]
