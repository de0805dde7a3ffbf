"""Where rows go. These are no `Settings`, so that a file of settings never makes a run send anything."""

import re
from dataclasses import dataclass

from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import option

_DEGREES = r"([-+]?\d{1,3}(?:\.\d*)?)\s*°?\s*"
_POSITION = re.compile(rf"{_DEGREES}([NS]?)\s*[,;\s]\s*{_DEGREES}([EW]?)")


@dataclass(frozen=True, kw_only=True)
class Destinations:
    """Each field is also an option of `estimate` and `gui`, and a keyword of `open_outputs`."""

    out: str | None = option(
        None,
        "Write the rows as .csv, .jsonl, .parquet or .mat, a stream's as they come; radar points also as .ply or .pcd.",
        metavar="FILE",
    )
    udp: str | None = option(None, "Send each row as a JSON datagram to this address.", metavar="HOST:PORT")
    kraken_app: str | None = option(
        None, "Keep the KrakenSDR app's doa.xml and DOA_value.html here, for mapping programs.", metavar="FOLDER"
    )
    position: str | tuple[float, float] | None = option(
        None, "The station's latitude and longitude in degrees, as 48.137,11.575.", metavar="LAT,LON"
    )
    station: str | None = option(None, "The station's name. doa-sbl by default.", metavar="NAME")

    def __post_init__(self) -> None:
        if self.station and not re.fullmatch(r"\w[\w ./-]{0,63}", self.station):  # the app's CSV has no quoting
            raise InputError("Write --station with up to 64 letters, digits, spaces and the marks . / - _ only.")
        if not self.coordinates and self.kraken_app:
            raise InputError("A map needs the station's place. Give --position, as 48.137,11.575.")
        if (self.position or self.station) and not (self.udp or self.kraken_app):
            raise InputError("--position and --station go out only with --udp or --kraken-app. Add one of those.")

    def __bool__(self) -> bool:
        return bool(self.out or self.udp or self.kraken_app)

    def __str__(self) -> str:
        return ", ".join(str(place) for place in (self.out, self.udp, self.kraken_app) if place)

    @property
    def coordinates(self) -> tuple[float, float] | None:
        """Degrees north and east."""
        if self.position is None:
            return None
        text = self.position if isinstance(self.position, str) else ",".join(f"{one:.8f}" for one in self.position)
        found = _POSITION.fullmatch(text.strip().upper()[:100])
        if not found or abs(float(found[1])) > 90 or abs(float(found[3])) > 180:
            raise InputError(
                f"Cannot use the position {text[:40]!r}. Give the latitude and then the longitude in degrees with "
                "decimal points, as 48.137,11.575 or 33.87S,151.21E."
            )
        north, east = float(found[1]), float(found[3])
        return -abs(north) if found[2] == "S" else north, -abs(east) if found[4] == "W" else east

    def check_heading(self, heading: float | None) -> None:
        if self.kraken_app and heading is None:
            raise InputError("A map needs to know where the array points. Give --heading, 0 if its +x axis is north.")
