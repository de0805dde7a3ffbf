"""Serves samples on this machine as a KrakenSDR or GNU Radio would, so that the live path runs with no hardware."""

import contextlib
import ipaddress
import itertools
import socket
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from doa_sbl.files import kraken
from doa_sbl.files.zmq_header import pack_header
from doa_sbl.model.errors import InputError
from doa_sbl.sources.live.address import KRAKEN, PULL, Address, parse_address
from doa_sbl.sources.live.heimdall import FIRST_REQUEST, NEXT_REQUEST
from doa_sbl.sources.live.link import MAX_MESSAGE_BYTES

_SLACK_SECONDS = 1.0  # a Kraken's client may fall this far behind before frames are dropped


@dataclass(frozen=True)
class Transmission:
    draw: Callable[[], NDArray[Any]]  # the next message's samples, (channels, snapshots)
    channels: int
    snapshots: int
    sample_rate: float  # Hz
    carrier: float | None = None  # Hz
    messages: int | None = None  # without end by default
    tags: bool = False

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
    try:
        listener = socket.create_server(address[1:], family=socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot serve at {address.place}: {error.strerror}. Give another port.") from None
    with listener:
        on_ready(str(address._replace(port=listener.getsockname()[1])))
        frames = _kraken_frames(sent)
        while True:
            with listener.accept()[0] as client, contextlib.suppress(ConnectionError):
                request = FIRST_REQUEST
                while client.recv(64) == request:
                    if (frame := next(frames, None)) is None:
                        return
                    client.sendall(frame)
                    request = NEXT_REQUEST


def _kraken_frames(sent: Transmission) -> Iterator[bytes]:
    began_s = time.time()
    for index in itertools.islice(_ticks(sent.period, drops=True), sent.messages):
        header = kraken.Header(
            sent.channels,
            sent.snapshots,
            round(sent.carrier or 0),
            round(sent.sample_rate),
            time_ms=round(1000 * (began_s + index * sent.period)),
            index=index % (1 << 32),
        )
        yield header.pack() + sent.draw().astype("<c8").tobytes()


def _serve_zeromq(address: Address, sent: Transmission, on_ready: Callable[[str], None]) -> None:
    import zmq

    with zmq.Context() as context, context.socket(zmq.PUSH if address.scheme == PULL else zmq.PUB) as sink:
        sink.linger, sink.sndhwm, sink.ipv6 = 500, 16, ":" in address.host
        try:
            sink.bind(f"tcp://{address.place}")
        except zmq.ZMQError as error:
            raise InputError(f"Cannot serve at {address.place}: {error.strerror}. Give another port.") from None
        on_ready(str(address._replace(port=int(sink.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2]))))
        for index in itertools.islice(_ticks(sent.period, drops=False), sent.messages):
            header = pack_header(index * sent.snapshots) if sent.tags else b""
            sink.send(header + sent.draw().T.astype("<c8").tobytes())


def _ticks(period: float, *, drops: bool) -> Iterator[int]:
    """Numbers in real time. After a long hold-up they jump ahead if it `drops`, and else go on from where they were."""
    index, began = 0, time.monotonic()
    while True:
        late = time.monotonic() - began - index * period
        if late > _SLACK_SECONDS and drops:
            index += int(late / period)
        elif late > _SLACK_SECONDS:
            began += late
        time.sleep(max(-late, 0))
        yield index
        index += 1
