"""The URL of a live stream."""

from typing import NamedTuple
from urllib.parse import urlsplit

from doa_sbl.model.errors import InputError

KRAKEN, SUB, PULL = "kraken", "zmq", "zmq+pull"
_SCHEMES = {KRAKEN: KRAKEN, SUB: SUB, "zmq+sub": SUB, PULL: PULL}
_KRAKEN_PORT = 5000
_FORMS = (
    "kraken://HOST:PORT for a KrakenSDR, zmq://HOST:PORT for a GNU Radio PUB Sink, "
    "or zmq+pull://HOST:PORT for a PUSH Sink"
)


class Address(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def place(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.place}"


def parse_address(url: str) -> Address:
    try:
        parts = urlsplit(url.strip())
        scheme, host = _SCHEMES.get(parts.scheme), parts.hostname or ""
        port = _KRAKEN_PORT if parts.port is None and scheme == KRAKEN else parts.port
        host.encode("idna")  # as a socket will
    except ValueError as error:
        raise InputError(f"Cannot use the address {url}: {error}. Write {_FORMS}.") from None
    has_extras = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
    if scheme is None or host in ("", "*") or port is None or has_extras:
        raise InputError(f"Cannot use the address {url}. Write {_FORMS}.")
    return Address(scheme, host, port)
