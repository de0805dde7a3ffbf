"""The bounded queue between the thread that receives and the one that estimates."""

import threading
from collections import deque

import numpy as np

from doa_sbl.sources.live.link import POLL_SECONDS, Piece

_OVERHEAD = 1024  # bytes charged for each piece, so that tiny ones are bounded too
_JOINED_BYTES = 1 << 22


class Backlog:
    """Holds `limit` bytes, or one piece if that is larger. When full, the receiver waits or the oldest goes."""

    def __init__(self, limit: int, closed: threading.Event, *, waits: bool) -> None:
        self._limit, self._closed, self._waits = limit, closed, waits
        self._pieces: deque[Piece] = deque()
        self._bytes = 0
        self._changed = threading.Condition()

    def put(self, piece: Piece) -> None:
        with self._changed:
            self._pieces.append(piece)
            self._bytes += piece.samples.nbytes + _OVERHEAD
            self._changed.notify_all()
            while self._bytes > self._limit and len(self._pieces) > (not self._waits) and not self._closed.is_set():
                if self._waits:
                    self._changed.wait(POLL_SECONDS)
                else:
                    self._drop_oldest()

    def take(self) -> Piece | None:
        """The oldest piece, joined with those that follow it without a gap. None if none comes soon."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._pieces, POLL_SECONDS):
                return None
            run, before = [self._pop()], self._bytes
            while self._pieces and _continues(run[0], self._pieces[0]):
                if before - self._bytes + self._pieces[0].samples.nbytes > _JOINED_BYTES:
                    break
                run.append(self._pop())
            self._changed.notify_all()
        return run[0] if len(run) == 1 else run[0]._replace(samples=np.hstack([piece.samples for piece in run]))

    def _pop(self) -> Piece:
        piece = self._pieces.popleft()
        self._bytes -= piece.samples.nbytes + _OVERHEAD
        return piece

    def _drop_oldest(self) -> None:
        dropped, heir = self._pop(), self._pieces[0]
        missing = (dropped.missing or 0) + dropped.samples.shape[1] + (heir.missing or 0)
        self._pieces[0] = heir._replace(missing=missing)


def _continues(first: Piece, piece: Piece) -> bool:
    def form(one: Piece) -> object:
        return len(one.samples), one.sample_rate, one.carrier, one.notes, one.utc_s is None

    return piece.missing == 0 and form(piece) == form(first)
