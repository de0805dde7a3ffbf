"""The data port of KrakenSDR's Heimdall server."""

import contextlib
import socket
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files import kraken
from doa_sbl.files.captures.contents import clipping_note
from doa_sbl.model.errors import CaptureError
from doa_sbl.sources.live.link import CONNECT_SECONDS, POLL_SECONDS, RECEIVING, Link, Piece

FIRST_REQUEST, NEXT_REQUEST, GOODBYE = b"streaming", b"IQDownload", b"q"
SILENCE_SECONDS = 20.0  # the server sends empty frames even while it calibrates, so a longer silence is a dead link
_COUNTER = 1 << 32


class HeimdallLink(Link):
    """Asks for one frame at a time. The server drops what is not asked for in time, which its counter shows."""

    backlog_bytes = 1 << 20

    def prepare(self) -> None:
        self._last_index: int | None = None

    def receive(self) -> Iterator[Piece]:
        with socket.create_connection(self.address[1:], CONNECT_SECONDS) as connection:
            connection.settimeout(POLL_SECONDS)
            self.report("Connected.")
            request, lost, follows = FIRST_REQUEST, 0, False
            try:
                while not self.closed.is_set():
                    connection.sendall(request)
                    header = self._header(self._read(connection, kraken.HEADER_BYTES))
                    payload, request = self._read(connection, header.payload_bytes), NEXT_REQUEST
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
            finally:
                with contextlib.suppress(OSError):
                    connection.sendall(GOODBYE)

    def _header(self, raw: NDArray[np.uint8]) -> kraken.Header:
        try:
            return kraken.Header.parse(raw.data)
        except CaptureError:
            if self._last_index is None:  # this never was a server that can be used
                raise
            raise ConnectionError("a frame was damaged") from None

    def _read(self, connection: socket.socket, count: int) -> NDArray[np.uint8]:
        data = np.empty(count, np.uint8)
        rest, heard = data.data, time.monotonic()
        while len(rest):
            if self.closed.is_set() or time.monotonic() - heard > SILENCE_SECONDS:
                raise ConnectionError("the server is silent, or is serving another client")
            with contextlib.suppress(TimeoutError):
                if not (size := connection.recv_into(rest)):
                    raise ConnectionError("the connection ended")
                rest, heard = rest[size:], time.monotonic()
        return data


def _piece(header: kraken.Header, payload: NDArray[np.uint8], missing: int | None) -> Piece:
    samples = payload.view("<c8").reshape(header.channels, header.samples)
    notes = tuple(map(clipping_note, header.clipped))
    return Piece(samples, missing, header.time_ms / 1000, header.sample_rate, header.carrier or None, notes)


def _state(header: kraken.Header) -> str:
    if header.is_usable:
        return RECEIVING
    if header.frame_type == kraken.RAMP:
        return "The receiver sends a test ramp; skipping its frames."
    return "The receiver is calibrating or not yet synchronised; skipping its frames."
