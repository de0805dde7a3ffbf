"""Frames from a stream, across drops and gaps."""

import atexit
import math
import pkgutil
import threading
import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.kraken import wiring_notes
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings
from doa_sbl.sources.alignment import Aligner, after_alignment
from doa_sbl.sources.dc import DC_NOTE
from doa_sbl.sources.framing import Framer, check_framing
from doa_sbl.sources.geometry import resolve_array
from doa_sbl.sources.live.address import KRAKEN, parse_address
from doa_sbl.sources.live.backlog import Backlog
from doa_sbl.sources.live.link import POLL_SECONDS, Link, Piece
from doa_sbl.sources.picking import check_channels, mismatch, pick
from doa_sbl.sources.source import BLOCK_VALUES, Source

RETRY_SECONDS = 0.5
_LINKS = {KRAKEN: "doa_sbl.sources.live.heimdall:HeimdallLink"}
_ZEROMQ = "doa_sbl.sources.live.zeromq:ZeroMqLink"


class LiveSource(Source):
    """Receives on a thread of its own, which connects when frames are first asked for, and again after each drop.

    Frames are numbered as they are delivered, and none spans a gap. Times count from the first sample, gaps included.

    Attributes:
        state: of the connection, in words.
        on_state: is called with each new state, on the receiving thread.
    """

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(url)
        address = parse_address(url)
        check_framing(settings)
        if settings.radar_config:
            raise InputError("A radar cannot be read live. Record with the DCA1000, and give the file.")
        if address.scheme != KRAKEN and (settings.tune, settings.gain) != (None, None):
            raise InputError("Only a KrakenSDR takes --tune and --gain. Set them in the flowgraph, and leave them out.")
        array = resolve_array(settings)
        self._settings, self._size = settings, len(array)
        self._lags, self._aligner = array.lags, Aligner(array.lags)
        check_channels(settings, self._size)
        self.state = "Not connected yet."
        self.on_state: Callable[[str], None] = lambda state: None
        self._closed = threading.Event()
        link = pkgutil.resolve_name(_LINKS.get(address.scheme, _ZEROMQ))
        self._link: Link = link(address, settings, self._closed, self._report)
        self._backlog = Backlog(self._link.backlog_bytes, self._closed, waits=self._link.can_hold_sender)
        self._thread = threading.Thread(target=self._receive, name="doa-sbl stream", daemon=True)
        self._error: Exception | None = None
        self._cutting: Iterator[Block] = iter(())  # the frames of the piece in hand
        self._held: Block | None = None  # frames past the `stop` of the last call
        self._framer: Framer | None = None
        self._tuning: tuple[float | None, float | None] | None = None
        self._origin, self._now_s, self._unframed = 0.0, 0.0, 0.0
        self._epoch_s: float | None = None
        if address.scheme != KRAKEN:  # such a stream says nothing of itself, so a missing setting shows at once
            self._tune((None, None))
        else:
            resolve_array(settings, carrier=settings.tune)  # a calibration that cannot follow is refused before tuning
            self.notes += wiring_notes(settings.array)

    @property
    def skipped(self) -> int:
        """Messages left out: a Kraken's calibration and unsynchronised frames, and damaged ones."""
        return self._link.skipped

    @property
    def band_power(self) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
        """Offsets from the carrier in Hz and the power at each, in the latest unfiltered samples; or None."""
        return self._framer.band_power if self._framer else None

    @property
    def carrier(self) -> float | None:
        """Of `band_power`, in Hz, if it is known."""
        return self._framer.carrier if self._framer else None

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        if self._thread.ident is None:
            _started.add(self)
            self._thread.start()
        while not self._closed.is_set():
            block, self._held = self._held or next(self._cutting, None), None
            if block is None:
                error = self._error  # read first: whatever came before it is in the backlog by then
                if piece := self._backlog.take():
                    self._cutting = self._frames(piece)
                elif error:
                    raise error
                continue
            end = len(block) if stop is None else min(max(stop - block.first, 0), len(block))
            if end < len(block):
                self._held = block.part(end, len(block))
            if max(start - block.first, 0) < end:
                yield block.part(max(start - block.first, 0), end)
            if stop is not None and block.first + end >= stop:
                return

    def close(self) -> None:
        """It takes no lock that `blocks` holds, so a signal handler may call it too."""
        self._closed.set()

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._thread.is_alive():
            self._thread.join(3 * POLL_SECONDS)  # not for a connection that is still being tried
        while self._link.owes_goodbye and self._thread.is_alive():
            self._thread.join(POLL_SECONDS)

    def _receive(self) -> None:
        self._report("Connecting.")
        while not self._closed.is_set():
            try:
                for piece in self._link.receive():
                    self._backlog.put(piece)
            except OSError as error:
                self._report(f"Not connected ({error.strerror or error}); trying again.")
            except Exception as error:
                self._error = error
                return
            self._closed.wait(RETRY_SECONDS)

    def _report(self, state: str) -> None:
        if state != self.state and not self._closed.is_set():
            self.state = state
            self.on_state(state)

    def _frames(self, piece: Piece) -> Iterator[Block]:
        samples = pick(piece.samples, self._settings.channels)
        channels, count = samples.shape
        if channels != self._size:
            raise mismatch(self._size, channels)
        if not self._now_s:
            self._origin = piece.clock
        is_retuned = (piece.sample_rate, piece.carrier) != self._tuning
        framer = self._tune((piece.sample_rate, piece.carrier)) if is_retuned or not self._framer else self._framer
        rate = framer.sample_rate or math.inf
        per_frame = framer.length * (rate / framer.channel.rate if framer.channel else 1)
        if piece.missing != 0 or is_retuned:
            if piece.missing:  # the frame that had been begun is lost with them
                self.lost += math.ceil((piece.missing + self._unframed) / per_frame)
            self._now_s = max(self._now_s + (piece.missing or 0) / rate, piece.clock - self._origin)
            self._unframed = 0.0
            framer.restart(self._now_s)
            self._aligner = Aligner(self._lags)
        self._follow_clock(piece)
        self._now_s += count / rate
        self._unframed += count
        self._note(*piece.notes)
        samples = self._aligner.push(samples)
        # A block at a time, so that it is estimated while it is in the processor's cache.
        step = max(BLOCK_VALUES // (channels * framer.length), 1) * framer.length
        for first in range(0, samples.shape[1], step):
            for block in framer.push(samples[:, first : first + step]):
                self._unframed -= per_frame * len(block)
                yield replace(block, notes=(*piece.notes, *block.notes), epoch_s=self._epoch_s)

    def _follow_clock(self, piece: Piece) -> None:
        """UTC goes by the count of samples, and is set anew after a gap, or once the sender's clock has left it."""
        new, old = None if piece.utc_s is None else piece.utc_s - self._now_s, self._epoch_s
        if new is None or old is None or piece.missing != 0 or abs(new - old) > self._link.jitter_seconds:
            self._epoch_s = new

    def _tune(self, tuning: tuple[float | None, float | None]) -> Framer:
        """Cut frames anew for this sample rate and carrier."""
        sample_rate, carrier = self._tuning = tuning
        framer = Framer(self._settings, after_alignment(resolve_array(self._settings, carrier=carrier)), sample_rate)
        framer.restart(number=self._framer.number if self._framer else 0)
        self._framer, self.frame_seconds = framer, framer.frame_seconds
        self._note(*framer.notes, *[DC_NOTE] * framer.removes_dc)
        return framer

    def _note(self, *notes: str) -> None:
        self.notes += [note for note in notes if note not in self.notes]


_started: weakref.WeakSet[LiveSource] = weakref.WeakSet()


@atexit.register
def leave_streams() -> None:
    """Close every stream, and wait until each has taken its leave."""
    for source in list(_started):
        source.__exit__()


def open_stream(url: str, settings: Settings) -> LiveSource:
    """A source for kraken://HOST:PORT, zmq://HOST:PORT or zmq+pull://HOST:PORT. It returns without connecting."""
    return LiveSource(url, settings)
