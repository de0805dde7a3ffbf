"""How frames get from a source to the solver."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from doa_sbl.gui.running.ledger import Ledger
from doa_sbl.model.frames import Block
from doa_sbl.sources.source import Source

PATIENCE_SECONDS = 0.05  # the longest that `take` waits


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
