"""The radio channels that a user lists for a scan."""

import math
import re
from collections.abc import Sequence

from doa_sbl.model.errors import InputError
from doa_sbl.model.typed import to_hertz

ListedChannel = tuple[float, float]  # its centre and its width, in Hz

SHORTEST_SCAN = 256  # samples in a frame
_MOST_CHANNELS = 4096


def read_channels(text: str | None) -> tuple[ListedChannel, ...]:
    """Channels typed as 433.1M:25k,433.5M:12.5k. One without a width has that of the one before it."""
    channels: list[ListedChannel] = []
    try:
        if not isinstance(text, str | None):
            raise ValueError("they are not text")
        for entry in filter(str.strip, re.split(r"[,;\n]", text or "")):
            centre, _, width = entry.partition(":")
            if not (width or channels):
                raise ValueError("the first has no width")
            channels.append((to_hertz(centre), to_hertz(width) if width else channels[-1][1]))
    except ValueError as error:
        raise InputError(
            f"Cannot read --scan-channels: {error}. Give CENTRE:WIDTH, as 433.1M:25k,433.5M:25k."
        ) from None
    return tuple(channels)


def nearest_origin(centre: float, carrier: float) -> float:
    """What to subtract from a listed centre: the carrier from a radio frequency, and 0 from an offset."""
    return carrier if centre > carrier / 2 else 0.0


def as_offsets(channels: Sequence[ListedChannel], carrier: float, sample_rate: float) -> list[ListedChannel]:
    """Each channel once, with its centre from the carrier. It may be given so, or as a radio frequency."""
    try:
        pairs = [(float(centre), float(width)) for centre, width in channels]
    except (TypeError, ValueError):
        raise InputError("List each channel as (centre, width) in Hz, such as [(433.1e6, 25e3)].") from None
    if len(pairs) > _MOST_CHANNELS:
        raise InputError(f"A scan takes up to {_MOST_CHANNELS} channels, not {len(pairs)}. List fewer, or none.")
    offsets = []
    for centre, width in pairs:
        offset = centre - nearest_origin(centre, carrier)
        if not 0 < width < math.inf:
            raise InputError(f"A channel's width must be a positive number in Hz, not {width:g}.")
        if not abs(offset) <= sample_rate / 2:
            raise InputError(
                f"The channel at {centre:.10g} Hz lies outside the capture, which spans "
                f"{carrier - sample_rate / 2:.10g} to {carrier + sample_rate / 2:.10g} Hz. "
                + ("Leave it out." if carrier else "Give the carrier, or the channel's offset from it.")
            )
        offsets.append((offset, width))
    return list(dict.fromkeys(offsets))
