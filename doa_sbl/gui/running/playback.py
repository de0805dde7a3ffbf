"""Plays a recording."""

import threading
import time
from collections.abc import Callable, Iterator

from doa_sbl.gui.running.feed import PATIENCE_SECONDS, Delivery, Feed, Ledger
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.frames import Block
from doa_sbl.sources.source import Source

UNTIMED_RATE = 20.0  # frames a second, for a recording that does not say how long its frames are
_SHORTEST_WAIT_SECONDS = 0.01
_MOST_BEHIND_SECONDS = 0.1


class Playback(Feed):
    """Delivers a recording's frames at its own pace times `speed`. It waits for a slow solver, and skips nothing.

    The controls return at once: files are read by the thread that calls `take`.
    """

    def __init__(self, source: Source, ledger: Ledger, tap: Callable[[Block], None]) -> None:
        super().__init__(source, ledger, tap)
        self.n_frames = source.n_frames or 0
        self.position = -1  # the frame delivered last, or asked for by `seek`
        self.speed, self.is_looping, self.is_playing = 1.0, False, True
        self._is_owed = False  # whether `position` is still to be delivered
        self._last = time.monotonic() - self._period
        self._changed, self._reading = threading.Condition(), threading.Lock()
        self._blocks: Iterator[Block] = iter(())
        self._held: Block | None = None
        self._is_closed = False

    @property
    def time_scale(self) -> tuple[float, str]:
        return (self.speed, "seconds") if self.source.frame_seconds else (self.speed * UNTIMED_RATE, "frames")

    @property
    def is_paused(self) -> bool:
        return not self.is_playing

    def play(self, is_playing: bool) -> None:
        """Play or pause. Playing from the end starts again."""
        with self._changed:
            if is_playing and self.position == self.n_frames - 1:
                self.seek(0)
            self.is_playing, self._last = is_playing, time.monotonic()

    def seek(self, frame: int) -> None:
        """Show this frame next, even while paused."""
        with self._changed:
            self.position, self._is_owed = min(max(frame, 0), self.n_frames - 1), True
            self._changed.notify()

    def step(self, frames: int) -> None:
        with self._changed:
            self.is_playing = False
            self.seek(self.position + frames)

    def follow(self, other: "Playback") -> None:
        """Carry on where `other` is, in the same recording cut into other frames."""
        self.speed, self.is_looping, self.is_playing = other.speed, other.is_looping, other.is_playing
        self.seek(other.position * self.n_frames // other.n_frames)

    def take(self, most: int) -> Delivery | None:
        with self._changed:
            if not self._is_owed and not (self.is_playing and self._count_due() >= most):
                wait = self._last + self._period - time.monotonic() if self.is_playing else PATIENCE_SECONDS
                self._changed.wait(min(max(wait, _SHORTEST_WAIT_SECONDS), PATIENCE_SECONDS))
            if self._is_owed:
                start, count = self.position, 1
            elif self.is_playing and (due := self._count_due()):
                start, count = (self.position + 1) % self.n_frames, min(due, most)
            else:
                return None
            before, self._is_owed = self.position, False
        block = self._read(start, count)
        if block is None:
            return None
        with self._changed:
            self._advance(before, start, len(block))
        self._receive(block)
        return Delivery(block, time.monotonic(), len(block) * self._period)

    def close(self) -> None:
        with self._reading:
            self._is_closed, self._blocks = True, iter(())
            self.source.close()

    @property
    def _period(self) -> float:
        return (self.source.frame_seconds or 1 / UNTIMED_RATE) / self.speed

    def _count_due(self) -> int:
        return max(int((time.monotonic() - self._last) / self._period), 0)

    def _advance(self, before: int, start: int, count: int) -> None:
        now = time.monotonic()
        self._last = min(max(self._last + count * self._period, now - _MOST_BEHIND_SECONDS), now)
        if self.position == before and not self._is_owed:  # or the user has moved on meanwhile
            self.position = start + count - 1
            if self.position == self.n_frames - 1 and not self.is_looping:
                self.is_playing = False

    def _read(self, start: int, count: int) -> Block | None:
        """Up to `count` frames from `start`. The source is asked anew only after a jump."""
        with self._reading:
            if self._is_closed:
                return None
            held = self._held
            if held is None or not held.first <= start < held.first + len(held):
                if held is None or start != held.first + len(held):
                    self._blocks = self.source.blocks(start)
                self._held = None
                try:
                    held = self._held = next(self._blocks, None)
                finally:
                    self.is_playing &= self._held is not None
                if held is None:
                    raise CaptureError(f"The recording ends before frame {start}. If it has changed, open it again.")
            return held.part(start - held.first, start - held.first + count)
