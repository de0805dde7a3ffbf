"""Frames that arrive whether or not the solver is ready."""

import threading
import time
from collections import deque
from collections.abc import Callable

from doa_sbl.gui.running.feed import PATIENCE_SECONDS, Delivery, Feed
from doa_sbl.gui.running.ledger import Ledger
from doa_sbl.model.frames import Block
from doa_sbl.sources.source import Source

MAX_AGE_SECONDS = 0.5
MAX_BYTES = 1 << 28


class LiveFeed(Feed):
    """Reads on a thread of its own into a bounded queue. Frames that have waited too long are skipped, and counted."""

    def __init__(self, source: Source, ledger: Ledger, tap: Callable[[Block], None]) -> None:
        super().__init__(source, ledger, tap)
        self._queue: deque[Delivery] = deque()
        self._ready = threading.Condition()
        self._bytes, self._lost = 0, source.lost
        self._gap_seconds = 0.0  # of skipped frames
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._read, name="doa-sbl reader", daemon=True)
        self._thread.start()

    @property
    def is_behind(self) -> bool:
        return bool(self._queue)

    def take(self, most: int) -> Delivery | None:
        self._count_lost()
        with self._ready:
            if not self._ready.wait_for(lambda: self._queue or self._error, PATIENCE_SECONDS):
                return None
            if self._error and not self._queue:
                error, self._error = self._error, None
                raise error
            block, arrived, seconds = self._queue.popleft()
            if len(block) > most:
                rest = seconds * (1 - most / len(block))
                self._queue.appendleft(Delivery(block.part(most, len(block)), arrived, rest))
                block, seconds = block.part(0, most), seconds - rest
            self._bytes -= block.data.nbytes
            self._ready.notify()
            gap, self._gap_seconds = self._gap_seconds, 0.0
            return Delivery(block, arrived, seconds + gap)

    def close(self) -> None:
        self.source.close()
        self._thread.join()
        with self._ready:
            self._ready.wait_for(lambda: not self._queue, 2 * PATIENCE_SECONDS)  # the solver may still take them
            while self._queue:
                self._skip_oldest()

    def _read(self) -> None:
        before = time.monotonic()
        try:
            with self.source:
                for block in self.source.blocks():
                    now = time.monotonic()
                    self._receive(block)
                    self._put(Delivery(block, now, now - before))
                    before = now
        except Exception as error:
            self._error = error

    def _put(self, new: Delivery) -> None:
        with self._ready:
            self._bytes += new.block.data.nbytes
            while self._queue and (new.arrived - self._queue[0].arrived > MAX_AGE_SECONDS or self._bytes > MAX_BYTES):
                self._skip_oldest()
            self._queue.append(new)
            self._ready.notify()

    def _skip_oldest(self) -> None:
        block, _, seconds = self._queue.popleft()
        self._bytes -= block.data.nbytes
        self._gap_seconds += seconds
        self._ledger.add(skipped=len(block))

    def _count_lost(self) -> None:
        if (lost := self.source.lost) != self._lost:
            self._ledger.add(lost=lost - self._lost)
            self._lost = lost
