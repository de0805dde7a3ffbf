"""Serves samples on this machine as a KrakenSDR or GNU Radio would, so that the live path runs with no hardware."""

import contextlib
import ipaddress
import itertools
import math
import socket
import struct
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files import kraken
from doa_sbl.files.zmq_header import pack_header
from doa_sbl.model.errors import InputError
from doa_sbl.sources.live.address import KRAKEN, PULL, Address, parse_address
from doa_sbl.sources.live.heimdall import FIRST_REQUEST, NEXT_REQUEST, STALE_FRAMES
from doa_sbl.sources.live.link import MAX_MESSAGE_BYTES
from doa_sbl.sources.live.tuning import DONE, GAINS, MESSAGE_BYTES, control_address

_SLACK_SECONDS = 1.0  # a Kraken's client may fall this far behind before frames are dropped
_CALIBRATION_FRAMES = 3  # that follow a command
_PORT_TRIES = 20
Draw = Callable[[], NDArray[Any]]


@dataclass(frozen=True)
class Transmission:
    draw: Draw  # the next message's samples, (channels, snapshots)
    channels: int
    snapshots: int
    sample_rate: float  # Hz
    carrier: float | None = None  # Hz
    messages: int | None = None  # without end by default
    tags: bool = False
    draw_at: Callable[[float], Draw] | None = None  # `draw` at another carrier, where that differs

    @property
    def period(self) -> float:
        return self.snapshots / self.sample_rate


def serve(url: str, transmission: Transmission, on_ready: Callable[[str], None]) -> None:
    """Send in real time until the messages run out. `on_ready` is told the URL, in which port 0 is a free one."""
    address = parse_address(url)
    address = address._replace(host="127.0.0.1") if address.host == "localhost" else address
    if not _is_loopback(address.host):
        raise InputError(f"A simulated stream is served to this machine only. Give 127.0.0.1, not {address.host}.")
    limit = kraken.MAX_PAYLOAD_BYTES if address.scheme == KRAKEN else MAX_MESSAGE_BYTES - len(pack_header(0))
    if 8 * transmission.channels * transmission.snapshots > limit:
        raise InputError(f"A message holds at most {limit >> 20} MB. Give fewer --snapshots.")
    (_serve_kraken if address.scheme == KRAKEN else _serve_zeromq)(address, transmission, on_ready)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _serve_kraken(address: Address, sent: Transmission, on_ready: Callable[[str], None]) -> None:
    if sent.channels > kraken.MAX_CHANNELS:
        raise InputError(f"A Kraken frame has at most {kraken.MAX_CHANNELS} channels. Serve zmq://{address.place}.")
    listener, control = _listen(address)
    with listener, control:
        chain = _Chain(sent)
        threading.Thread(target=_obey, args=(control, chain), daemon=True).start()
        on_ready(str(address._replace(port=listener.getsockname()[1])))
        while chain.left:
            with listener.accept()[0] as client:
                _answer(client, chain.frames())


def _listen(address: Address) -> tuple[socket.socket, socket.socket]:
    """The data port, and the control port after it."""
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    for _ in range(1 if address.port else _PORT_TRIES):
        with contextlib.ExitStack() as opened:
            try:
                data = opened.enter_context(socket.create_server(address[1:], family=family))
                beside = control_address(address._replace(port=data.getsockname()[1]))
                control = socket.create_server(beside[1:], family=family)
            except (OSError, OverflowError) as error:
                cause = getattr(error, "strerror", None) or error
            else:
                opened.pop_all()
                return data, control
    raise InputError(f"Cannot serve at {address.place} and the port after it: {cause}. Give another port.")


def _obey(listener: socket.socket, chain: "_Chain") -> None:
    """The control port: one client at a time, and the same reply to all that it knows."""
    while listener.fileno() >= 0:
        with contextlib.suppress(OSError), listener.accept()[0] as client:
            while len(message := client.recv(MESSAGE_BYTES)) == MESSAGE_BYTES and message[:4] != b"EXIT":
                chain.command(message)
                client.sendall(DONE.ljust(MESSAGE_BYTES, b"\0"))


class _Chain:
    """Heimdall's frames. Its buffers fill while no client is there, so each connection starts with old ones."""

    def __init__(self, sent: Transmission) -> None:
        self.left = sent.messages or math.inf  # not counting the old ones
        self._sent, self._next = sent, 0
        self._began, self._began_unix = time.monotonic(), time.time()
        self._gains, self._calibrating = (0,) * sent.channels, 0
        self._commands: deque[bytes] = deque()

    def command(self, message: bytes) -> None:
        """From any thread. It takes effect between two frames."""
        self._commands.append(message)

    def frames(self) -> Iterator[tuple[bytes, bytes]]:
        """The headers and payloads of one connection."""
        period = self._sent.period
        for _ in range(STALE_FRAMES):
            yield self._frame()
        self._next = max(self._next, int((time.monotonic() - self._began) / period))
        while self.left:
            while self._commands:
                self._carry_out(self._commands.popleft())
            self.left -= not self._calibrating
            yield self._frame()
            if (late := time.monotonic() - self._began - self._next * period) > max(_SLACK_SECONDS, 2 * period):
                self._next += int(late / period)

    def _carry_out(self, message: bytes) -> None:
        sent = self._sent
        if message.startswith(b"FREQ"):
            (carrier,) = struct.unpack_from("<Q", message, 4)
            with contextlib.suppress(InputError):  # the simulated array does not hold there
                self._sent = replace(sent, carrier=carrier, draw=sent.draw_at(carrier) if sent.draw_at else sent.draw)
        elif message.startswith(b"GAIN"):
            gains = struct.unpack_from(f"<{sent.channels}I", message + bytes(4), 4)
            self._gains = gains if set(gains) <= set(GAINS) else self._gains
        else:
            return
        self._calibrating = _CALIBRATION_FRAMES

    def _frame(self) -> tuple[bytes, bytes]:
        sent, index, self._next = self._sent, self._next, self._next + 1
        time.sleep(max(self._began + self._next * sent.period - time.monotonic(), 0))
        header = kraken.Header(
            sent.channels,
            sent.snapshots,
            round(sent.carrier or 0),
            round(sent.sample_rate),
            kraken.CALIBRATION if self._calibrating else kraken.DATA,
            time_ms=round(1000 * (self._began_unix + self._next * sent.period)),
            index=index % (1 << 32),
            gains=self._gains,
        )
        self._calibrating = max(self._calibrating - 1, 0)
        samples = sent.draw() * 10 ** (np.array(self._gains)[:, None] / 200) if any(self._gains) else sent.draw()
        return header.pack(), samples.astype("<c8").tobytes()


def _answer(client: socket.socket, frames: Iterator[tuple[bytes, bytes]]) -> None:
    """Send a frame for each request. Heimdall's server dies of writing to a client that has gone, and so does this."""
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for request in itertools.chain([FIRST_REQUEST], itertools.repeat(NEXT_REQUEST)):
        try:
            if client.recv(64) != request or (frame := next(frames, None)) is None:
                return
        except ConnectionError:
            return
        try:
            for part in frame:
                client.sendall(part)
        except ConnectionError:
            raise ConnectionAbortedError(
                "A client left in the middle of a frame, which ends a real KrakenSDR's server too. Start it again."
            ) from None


def _serve_zeromq(address: Address, sent: Transmission, on_ready: Callable[[str], None]) -> None:
    import zmq

    with zmq.Context() as context, context.socket(zmq.PUSH if address.scheme == PULL else zmq.PUB) as sink:
        sink.linger, sink.sndhwm, sink.ipv6 = 500, 16, ":" in address.host
        try:
            sink.bind(f"tcp://{address.place}")
        except zmq.ZMQError as error:
            raise InputError(f"Cannot serve at {address.place}: {error.strerror}. Give another port.") from None
        on_ready(str(address._replace(port=int(sink.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2]))))
        for index in itertools.islice(_ticks(sent.period), sent.messages):
            header = pack_header(index * sent.snapshots) if sent.tags else b""
            sink.send(header + sent.draw().T.astype("<c8").tobytes())


def _ticks(period: float) -> Iterator[int]:
    """Numbers in real time. After a long hold-up they go on from where they were."""
    began = time.monotonic()
    for index in itertools.count():
        late = time.monotonic() - began - index * period
        if late > _SLACK_SECONDS:
            began += late
        time.sleep(max(-late, 0))
        yield index
