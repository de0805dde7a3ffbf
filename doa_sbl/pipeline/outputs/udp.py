"""Rows as JSON over UDP, one to a datagram."""

import socket
from typing import Any
from urllib.parse import urlsplit

from doa_sbl.files import results_json
from doa_sbl.model.destinations import Destinations
from doa_sbl.model.errors import InputError
from doa_sbl.model.results import Results


class UdpSender:
    """The socket is not connected, so a listener may come and go."""

    def __init__(self, to: Destinations) -> None:
        family, self._address = _resolve(str(to.udp))
        self._extras: dict[str, Any] = {"station": to.station} if to.station else {}
        self._extras |= dict(zip(("latitude_deg", "longitude_deg"), to.coordinates or (), strict=False))
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._socket.settimeout(0.1)  # a slow network must not hold up a stream

    def add(self, capture: str, results: Results) -> None:
        for line in results_json.lines(capture, results.columns, self._extras):
            self._socket.sendto(line, self._address)

    def close(self) -> None:
        self._socket.close()


def _resolve(text: str) -> tuple[socket.AddressFamily, Any]:
    try:
        parts = urlsplit("//" + text.strip().removeprefix("udp://"))
        if not (parts.hostname and parts.port) or parts.path.strip("/") or "@" in parts.netloc:
            raise ValueError("it is not a host and a port")
        found = socket.getaddrinfo(parts.hostname, parts.port, type=socket.SOCK_DGRAM)
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot send to {text[:100]}: {error}. Write --udp as 127.0.0.1:5005.") from None
    # A name such as localhost has both kinds of address, and most listeners take IPv4 only.
    family, *_, address = min(found, key=lambda one: one[0] != socket.AF_INET)
    return family, address
