"""The data port of KrakenSDR's Heimdall server."""

import contextlib
import itertools
import socket
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files import kraken
from doa_sbl.files.captures.contents import clipping_note
from doa_sbl.model import utc
from doa_sbl.model.errors import CaptureError
from doa_sbl.sources.live.link import CONNECT_SECONDS, POLL_SECONDS, RECEIVING, Link, Piece
from doa_sbl.sources.live.tuning import Tuning, send_commands

FIRST_REQUEST, NEXT_REQUEST, GOODBYE = b"streaming", b"IQDownload", b"q"
SILENCE_SECONDS = 20.0  # the server sends empty frames even while it calibrates, so a longer silence is a dead link
PARTING_SECONDS = 5.0  # the same, once the source is closed; a stock frame takes 0.44 s
STALE_FRAMES = 2  # lie in the server's buffers from when the last client left
TUNING_FRAMES = 50  # usable ones in which a command must show
_QUIET_SECONDS = 0.5  # ends a frame whose length is unknown
_COUNTER = 1 << 32
Frame = tuple[kraken.Header, NDArray[np.uint8]]


class HeimdallLink(Link):
    """Asks for one frame at a time. The server drops what is not asked for in time, which its counter shows.

    A client that leaves before it has read the frame that it asked for kills the server, and with it the whole chain.
    """

    backlog_bytes = 1 << 20
    jitter_seconds = 0.25  # a computer stamps the frames as they reach it

    def prepare(self) -> None:
        self._tuning = Tuning.of(self.settings)
        self._last_index: int | None = None
        self._is_proven = False  # whether a good header has shown this to be Heimdall

    def receive(self) -> Iterator[Piece]:
        with socket.create_connection(self.address[1:], CONNECT_SECONDS) as connection:
            self.owes_goodbye = True
            try:
                connection.settimeout(POLL_SECONDS)
                self.report("Connected.")
                frames = itertools.islice(self._frames(connection), STALE_FRAMES, None)
                yield from self._pieces(self._once_tuned(frames) if self._tuning else frames)
            finally:
                with contextlib.suppress(OSError):
                    connection.sendall(GOODBYE)
                self.owes_goodbye = False

    def _once_tuned(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        """The frames from the first that shows the tuning. No request is open while a command is sent."""
        self.report(f"Tuning to {self._tuning}.")
        for count, (header, payload) in enumerate(frame for frame in frames if frame[0].is_usable):
            if not (commands := self._tuning.commands(header)):
                yield header, payload
                yield from frames
                return
            if count == TUNING_FRAMES:
                kept = Tuning(header.carrier, header.gains[0])
                raise CaptureError(f"The receiver was told {self._tuning}, but keeps {kept}. See Heimdall's log.")
            if not count:
                send_commands(self.address, commands, self.closed)

    def _pieces(self, frames: Iterator[Frame]) -> Iterator[Piece]:
        lost, follows = 0, False
        for header, payload in frames:
            step = 0 if self._last_index is None else (header.index - self._last_index) % _COUNTER
            self._last_index = header.index
            lost += step - 1 if 0 < step < _COUNTER // 2 else 0  # a counter that goes back was restarted
            self.report(_state(header))
            if header.is_usable:
                yield _piece(header, payload, 0 if follows and step == 1 else lost * header.samples or None)
                lost = 0
            else:
                self.skipped += 1
            follows = header.is_usable

    def _frames(self, connection: socket.socket) -> Iterator[Frame]:
        request = FIRST_REQUEST
        while not self.closed.is_set():
            connection.sendall(request)
            header, request = self._header(connection), NEXT_REQUEST
            yield header, self._read(connection, header.payload_bytes)

    def _header(self, connection: socket.socket) -> kraken.Header:
        try:
            header = kraken.Header.parse(self._read(connection, kraken.HEADER_BYTES).data)
        except CaptureError:
            _read_until_quiet(connection)
            if not self._is_proven:
                raise
            raise ConnectionError("a frame was damaged") from None
        self._is_proven = True
        return header

    def _read(self, connection: socket.socket, count: int) -> NDArray[np.uint8]:
        data = np.empty(count, np.uint8)
        rest, heard = data.data, time.monotonic()
        while len(rest):
            if time.monotonic() - heard > (PARTING_SECONDS if self.closed.is_set() else SILENCE_SECONDS):
                raise ConnectionError("the server is silent, or is serving another client")
            with contextlib.suppress(TimeoutError):
                if not (size := connection.recv_into(rest)):
                    raise ConnectionError("the connection ended")
                rest, heard = rest[size:], time.monotonic()
        return data


def _read_until_quiet(connection: socket.socket) -> None:
    """Take the rest of a damaged frame. Another kind of server may never fall quiet."""
    connection.settimeout(_QUIET_SECONDS)
    deadline = time.monotonic() + PARTING_SECONDS
    with contextlib.suppress(OSError):
        while time.monotonic() < deadline and connection.recv(1 << 20):
            pass


def _piece(header: kraken.Header, payload: NDArray[np.uint8], missing: int | None) -> Piece:
    samples = payload.view("<c8").reshape(header.channels, header.samples)
    notes = tuple(map(clipping_note, header.clipped))
    began = header.began_s
    return Piece(samples, missing, began, header.sample_rate, header.carrier or None, notes, utc.from_clock(began))


def _state(header: kraken.Header) -> str:
    if header.is_usable:
        return RECEIVING
    if header.frame_type == kraken.RAMP:
        return "The receiver sends a test ramp; skipping its frames."
    return "The receiver is calibrating or not yet synchronised; skipping its frames."
