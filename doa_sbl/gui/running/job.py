"""A capture as it runs under one set of settings."""

from collections import deque
from dataclasses import dataclass, field

from doa_sbl.gui.running.feed import Delivery, Feed, Ledger
from doa_sbl.gui.running.recent_rows import RecentRows
from doa_sbl.gui.running.watch import Watch
from doa_sbl.gui.running.waterfall import Waterfall
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings

_RECENT_SECONDS = 1.0
_RECENT_VALUES = 1 << 20


class Recent:
    """The last second of consecutive frames, to try settings on and to calibrate from."""

    def __init__(self) -> None:
        self._deliveries: deque[Delivery] = deque()
        self._values = 0

    @property
    def blocks(self) -> list[Block]:
        return [delivery.block for delivery in self._deliveries.copy()]

    def add(self, new: Delivery) -> None:
        kept = self._deliveries
        last = kept[-1].block if kept else new.block
        is_jump = last.first + len(last) != new.block.first or last.array is not new.block.array
        kept.append(new)
        self._values += new.block.data.size
        while len(kept) > 1 and (
            is_jump or self._values > _RECENT_VALUES or new.arrived - kept[0].arrived > _RECENT_SECONDS
        ):
            self._values -= kept.popleft().block.data.size


@dataclass(frozen=True, eq=False)
class Job:
    capture: str | None  # None for the simulator
    settings: Settings
    feed: Feed
    ledger: Ledger
    detections: RecentRows
    waterfall: Waterfall
    recent: Recent = field(default_factory=Recent)
    watch: Watch = field(default_factory=Watch)

    @property
    def is_radar(self) -> bool:
        return getattr(self.feed.source, "chirp", None) is not None
