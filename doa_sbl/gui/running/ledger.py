"""What became of every frame."""

import threading
from typing import NamedTuple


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
