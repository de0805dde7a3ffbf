"""GNU Radio's ZeroMQ PUB and PUSH sinks."""

from collections.abc import Iterator

import numpy as np
import zmq
from zmq.utils.monitor import recv_monitor_message

from doa_sbl.files.captures.contents import bare_channel_count
from doa_sbl.files.zmq_header import MAGIC, read_header, read_time
from doa_sbl.model import utc
from doa_sbl.model.errors import CaptureError, OpenQuestionError
from doa_sbl.sources.geometry import resolve_array
from doa_sbl.sources.live.address import PULL
from doa_sbl.sources.live.link import CONNECT_SECONDS, MAX_MESSAGE_BYTES, POLL_SECONDS, RECEIVING, Link, Piece
from doa_sbl.sources.live.snapshots import Snapshots

_OPTIONS = {
    zmq.LINGER: 0,
    zmq.RCVHWM: 16,
    zmq.MAXMSGSIZE: MAX_MESSAGE_BYTES,
    zmq.CONNECT_TIMEOUT: int(1000 * CONNECT_SECONDS),
    zmq.HANDSHAKE_IVL: int(1000 * CONNECT_SECONDS),
    # ZeroMQ would reconnect unseen, and a frame would then span the gap. A new socket marks the break.
    zmq.RECONNECT_IVL: 3_600_000,
    # A pulled cable sends no goodbye.
    zmq.TCP_KEEPALIVE: 1,
    zmq.TCP_KEEPALIVE_IDLE: 5,
    zmq.TCP_KEEPALIVE_INTVL: 2,
    zmq.TCP_KEEPALIVE_CNT: 3,
}
_EVENTS = zmq.EVENT_CONNECTED | zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED


class ZeroMqLink(Link):
    def prepare(self) -> None:
        self.can_hold_sender = self.address.scheme == PULL
        self._snapshots = Snapshots(
            bare_channel_count(self.settings, len(resolve_array(self.settings))), is_lossless=self.can_hold_sender
        )
        self._is_proven = False  # whether a good message has shown the settings to be right

    def receive(self) -> Iterator[Piece]:
        self._snapshots.interrupt()
        stamp = None  # that of another connection may be of another run of the flowgraph
        for message in self._messages():
            try:
                first_item, start = read_header(message) if self.settings.zmq_tags else (None, 0)
                if (len(message) - start) % 8:
                    raise ValueError("it does not hold whole complex float32 samples")
                if not (start or self._is_proven) and message[: len(MAGIC)] == MAGIC:
                    raise ValueError("it starts with tags")  # whose length happens to be that of whole samples
            except ValueError as error:
                self._refuse_wrong_settings(message, error)
                self.skipped += 1
                self.report(f"Skipped a message, because {error}.")
                self._snapshots.interrupt()
                continue
            self._is_proven = True
            stamp = (read_time(message) if start else None) or stamp
            if piece := self._snapshots.take(np.frombuffer(message, "<c8", offset=start), first_item):
                self.report(RECEIVING)
                yield self._stamped(piece, *stamp) if stamp else piece

    def _stamped(self, piece: Piece, item: int, seconds: float) -> Piece:
        """With its UTC, counted on from the latest rx_time tag."""
        if not (rate := self.settings.sample_rate):
            return piece
        since = self._snapshots.snapshots_after(item) - piece.samples.shape[1]
        return piece._replace(utc_s=utc.from_clock(seconds + since / rate))

    def _refuse_wrong_settings(self, message: memoryview, error: ValueError) -> None:
        has_tags = message[: len(MAGIC)] == MAGIC
        if has_tags and not self.settings.zmq_tags:
            raise OpenQuestionError("The sink has Pass Tags on. Add --zmq-tags.", "zmq_tags")
        if self.settings.zmq_tags and not has_tags and not self._is_proven:
            raise CaptureError(f"Cannot read the first message: {error}. Turn on Pass Tags, or drop --zmq-tags.")

    def _messages(self) -> Iterator[memoryview]:
        kind, sink = (zmq.PULL, "PUSH") if self.address.scheme == PULL else (zmq.SUB, "PUB")
        with zmq.Context() as context, context.socket(kind) as socket, socket.get_monitor_socket(_EVENTS) as monitor:
            for option, value in (_OPTIONS | {zmq.IPV6: ":" in self.address.host}).items():
                socket.set(option, value)
            if kind == zmq.SUB:
                socket.subscribe(b"")
            try:
                socket.connect(f"tcp://{self.address.place}")
            except zmq.ZMQError as error:
                raise CaptureError(f"Cannot connect to {self.address.place}: {error}. Check the address.") from None
            poller, trouble = zmq.Poller(), "nothing answers"
            poller.register(socket, zmq.POLLIN)
            poller.register(monitor, zmq.POLLIN)
            while not self.closed.is_set():
                ready = dict(poller.poll(int(1000 * POLL_SECONDS)))
                event = recv_monitor_message(monitor)["event"] if monitor in ready else None
                if event == zmq.EVENT_CONNECTED:
                    trouble = f"what answers is not a {sink} Sink"
                elif event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                    trouble = "the connection ended"
                    self.report("Connected.")
                while not self.closed.is_set():  # what came before a drop is still good
                    try:
                        yield socket.recv_multipart(zmq.NOBLOCK, copy=False)[-1].buffer  # a key may come first
                    except zmq.Again:
                        break
                if event in (zmq.EVENT_DISCONNECTED, zmq.EVENT_CONNECT_RETRIED):
                    raise ConnectionError(trouble)
