"""Settings that name the array."""

from dataclasses import dataclass

from doa_sbl.model.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ArraySettings:
    array: str | None = option(None, "ula:16, ula:8:0.4, uca:5:0.4, ura:8x8, a radar board, or an array file.")
    unit: str | None = option(None, "Unit of the array's lengths: m, cm or mm. Wavelengths by default.")
    frequency: float | None = option(None, "Carrier, where the capture does not give it.", metavar="HZ")
    speed: float | None = option(
        None, "Speed of the wave; 343 for sound in air. That of light by default.", metavar="M/S"
    )
    leave_out: tuple[int, ...] = option((), "Channels to ignore, counted from 0, as 3,7.")
    distance: float | None = option(None, "Of near sources from the array's centre, in its unit. Far by default.")
