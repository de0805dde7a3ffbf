"""What a protocol implements in order to serve as a live source."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doa_sbl.model.settings import Settings
from doa_sbl.sources.live.address import Address

POLL_SECONDS = 0.1  # no wait on a socket is longer, so that closing is prompt
CONNECT_SECONDS = 3.0
MAX_MESSAGE_BYTES = 1 << 24  # of ZeroMQ
RECEIVING = "Receiving."


class Piece(NamedTuple):
    """Consecutive snapshots, as one message brought them."""

    samples: NDArray[np.complex64]  # (M, N)
    missing: int | None  # snapshots lost just before these; None after a break of unknown length
    clock: float  # s from any origin, by which such a break is measured
    sample_rate: float | None = None  # Hz
    carrier: float | None = None  # Hz
    notes: tuple[str, ...] = ()
    utc_s: float | None = None  # of the first snapshot, if the sender says


class Link(ABC):
    """One protocol to one address. `report` takes the state of the connection in words."""

    can_hold_sender = True  # if not, what cannot be handled in time is dropped at this end, where it can be counted
    backlog_bytes = 1 << 25  # samples that may wait to be estimated
    jitter_seconds = 1e-5  # a piece's UTC may be this far from what the count of samples gives, by chance
    owes_goodbye = False  # whether the sender would suffer if the process ended now
    skipped = 0  # messages that were left out on purpose

    def __init__(self, address: Address, settings: Settings, closed: threading.Event, report: Callable[[str], None]):
        self.address, self.settings, self.closed, self.report = address, settings, closed, report
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """Check the settings, and set up what outlasts a connection."""

    @abstractmethod
    def receive(self) -> Iterator[Piece]:
        """The pieces of one connection. It raises OSError when that fails, and ends when `closed` is set."""
