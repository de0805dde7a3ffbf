"""How frames get from a source to the solver, and what became of each."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from doa_sbl.model.frames import Block
from doa_sbl.sources.source import Source

PATIENCE_SECONDS = 0.05  # the longest that `take` waits


class Counts(NamedTuple):
    """Solved, skipped, failed and waiting frames add up to those received. Lost ones never arrived."""

    received: int = 0
    solved: int = 0
    skipped: int = 0
    failed: int = 0
    lost: int = 0

    @property
    def waiting(self) -> int:
        return self.received - self.solved - self.skipped - self.failed

    def __str__(self) -> str:
        lost = f", lost on the way {self.lost}" if self.lost else ""
        return (
            f"frames received {self.received}, solved {self.solved}, skipped {self.skipped}, "
            f"failed {self.failed}, waiting {self.waiting}{lost}"
        )


class Ledger:
    """Counts that several threads add to. `counts` is always one consistent state."""

    def __init__(self) -> None:
        self.counts = Counts()
        self._lock = threading.Lock()

    def add(self, **frames: int) -> None:
        with self._lock:
            self.counts = Counts(*map(sum, zip(self.counts, Counts(**frames), strict=True)))


class Delivery(NamedTuple):
    block: Block
    arrived: float  # on `time.monotonic`
    seconds: float  # of playing time since the delivery before; the waterfall moves on by this much


class Feed(ABC):
    """A running source. Every frame that it receives is counted in `ledger` and passed to `tap`."""

    def __init__(self, source: Source, ledger: Ledger, tap: Callable[[Block], None]) -> None:
        self.source, self._ledger, self._tap = source, ledger, tap

    @abstractmethod
    def take(self, most: int) -> Delivery | None:
        """Up to `most` frames, or None if none came soon. Raises what the source raised, once."""

    @abstractmethod
    def close(self) -> None:
        """Close the source, and end any thread."""

    @property
    def is_behind(self) -> bool:
        """Whether frames are waiting."""
        return False

    @property
    def is_paused(self) -> bool:
        return False

    @property
    def time_scale(self) -> tuple[float, str]:
        """How much of the source passes in a second of playing, and its unit."""
        return 1.0, "seconds"

    def _receive(self, block: Block) -> None:
        self._ledger.add(received=len(block))
        self._tap(block)
