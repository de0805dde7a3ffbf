"""Sets a KrakenSDR's frequency and gain through Heimdall's control port."""

import contextlib
import socket
import struct
import threading
import time
from typing import NamedTuple

from doa_sbl.files.kraken import Header
from doa_sbl.model.errors import CaptureError, InputError
from doa_sbl.model.settings import Settings
from doa_sbl.sources.live.address import Address
from doa_sbl.sources.live.link import CONNECT_SECONDS, POLL_SECONDS

MESSAGE_BYTES = 128
DONE = b"FNSD"
GAINS = (  # in tenths of a dB; Heimdall ignores any other
    *(0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254),
    *(280, 297, 328, 338, 364, 372, 386, 402, 421, 434, 439, 445, 480, 496),
)
LOWEST_HZ, HIGHEST_HZ = 24e6, 1766e6
REPLY_SECONDS = 30.0  # the controller answers only between its calibrations


class Tuning(NamedTuple):
    """What the receiver is asked for. None leaves a value as it is."""

    carrier: int | None  # Hz
    gain: int | None  # tenths of a dB

    @classmethod
    def of(cls, settings: Settings) -> "Tuning":
        tune, gain = settings.tune, settings.gain
        if tune is not None and not LOWEST_HZ <= tune <= HIGHEST_HZ:
            raise InputError(f"A KrakenSDR tunes from 24 to 1766 MHz, not to {tune:.10g} Hz. Write --tune as 433.92M.")
        if tune and settings.frequency not in (None, tune):
            raise InputError("--frequency contradicts --tune. Leave it out: a KrakenSDR says what it is tuned to.")
        if gain is not None and not 0 <= gain <= 50:
            raise InputError(f"A KrakenSDR's gain is from 0 to 49.6 dB, not {gain:g}. Give --gain in dB.")
        step = None if gain is None else min(GAINS, key=lambda step: abs(step - 10 * gain))
        return cls(None if tune is None else round(tune), step)

    def __bool__(self) -> bool:
        return self != (None, None)

    def __str__(self) -> str:
        carrier = "" if self.carrier is None else f"{self.carrier / 1e6:.10g} MHz"
        return " and ".join(filter(None, [carrier, "" if self.gain is None else f"a gain of {self.gain / 10:g} dB"]))

    def commands(self, header: Header) -> list[bytes]:
        """Those that a receiver which sent this frame still needs. Each makes it calibrate anew."""
        needed = []
        if self.carrier not in (None, header.carrier):
            needed.append(b"FREQ" + struct.pack("<Q", self.carrier))
        if self.gain is not None and set(header.gains) != {self.gain}:
            needed.append(b"GAIN" + struct.pack("<I", self.gain) * header.channels)
        return needed


def control_address(data: Address) -> Address:
    """5001 beside the stock 5000."""
    return data._replace(port=data.port + 1)


def send_commands(data: Address, commands: list[bytes], closed: threading.Event) -> None:
    """One at a time. The reply is the same for a command that was refused, so only the frames can confirm it."""
    address = control_address(data)
    try:
        with socket.create_connection(address[1:], CONNECT_SECONDS) as connection:
            connection.settimeout(POLL_SECONDS)
            for command in (b"INIT", *commands):
                connection.sendall(command.ljust(MESSAGE_BYTES, b"\0"))
                if not _await_reply(connection, closed):
                    return
            connection.sendall(b"EXIT".ljust(MESSAGE_BYTES, b"\0"))
    except (OSError, OverflowError) as error:
        raise CaptureError(
            f"Cannot tune the receiver through {address.place} ({getattr(error, 'strerror', None) or error}). "
            "Stop the maker's app and open that port, or leave out --tune and --gain."
        ) from None


def _await_reply(connection: socket.socket, closed: threading.Event) -> bool:
    """False if the source was closed first."""
    reply, deadline = b"", time.monotonic() + REPLY_SECONDS
    while len(reply) < MESSAGE_BYTES:
        if closed.is_set():
            return False
        if time.monotonic() > deadline:
            raise ConnectionError("it does not answer")
        with contextlib.suppress(TimeoutError):
            if not (part := connection.recv(MESSAGE_BYTES - len(reply))):
                raise ConnectionError("the connection ended")
            reply += part
    if not reply.startswith(DONE):
        raise ConnectionError("the answer is not Heimdall's")
    return True
