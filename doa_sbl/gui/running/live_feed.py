"""Frames that arrive whether or not the solver is ready."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from doa_sbl.gui.running.feed import PATIENCE_SECONDS, Delivery, Feed, Ledger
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
            block, arrived, seconds = self._pop(most)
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

    def _pop(self, most: int) -> Delivery:
        """The oldest frames. Blocks are joined, so that a solver that has fallen behind catches up in fewer calls."""
        taken = [self._queue.popleft()]
        block, arrived, seconds = taken[0]
        if (room := most - len(block)) < 0:
            rest = seconds * (1 - most / len(block))
            self._queue.appendleft(Delivery(block.part(most, len(block)), arrived, rest))
            return Delivery(block.part(0, most), arrived, seconds - rest)
        while self._queue and len(later := self._queue[0].block) <= room and _continues(taken[-1].block, later):
            taken.append(self._queue.popleft())
            room -= len(later)
        if len(taken) > 1:
            names = [name for name in ("data", "time_s", "truth") if getattr(block, name) is not None]
            joined: dict[str, Any] = {
                name: np.concatenate([getattr(each.block, name) for each in taken]) for name in names
            }
            block = replace(block, **joined)
        return Delivery(block, taken[-1].arrived, sum(each.seconds for each in taken))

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


def _continues(block: Block, later: Block) -> bool:
    def form(one: Block) -> object:
        truth = None if one.truth is None else one.truth.shape[1:]
        return one.array, one.data.shape[1:], truth, one.time_s is None, one.epoch_s, one.sample_rate, one.notes

    return later.first == block.first + len(block) and form(later) == form(block)
