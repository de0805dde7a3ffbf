"""KrakenSDR's recordings: Heimdall frames end to end, perhaps with zeros between them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures.contents import Contents, Facts, Segment, clipping_note
from doa_sbl.files.captures.region import Region, whole_file
from doa_sbl.files.captures.stored import Joined, Packed
from doa_sbl.files.kraken import HEADER_BYTES, MAX_CHANNELS, Header, wiring_notes
from doa_sbl.model import utc
from doa_sbl.model.errors import CaptureError, InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings

MAX_FRAMES = 200_000
_STOCK_RATE = 2_400_000
_PADDING_BYTES = 1 << 18
_MOST_PADDINGS = 256


def read(path: Path, settings: Settings, size: int | None) -> Contents:
    notes: list[str] = []
    frames = list(_walk(whole_file(path), notes))
    usable = [(header, payload) for header, payload in frames if header.is_usable]
    if not usable:
        raise CaptureError(
            "The file holds only calibration, empty or unsynchronised Kraken frames. Record once Heimdall is tracking."
        )
    if len(usable) < len(frames):
        notes.append(f"Skipped {len(frames) - len(usable)} calibration, empty or unsynchronised Kraken frames.")
    notes += map(clipping_note, sorted({channel for header, _ in usable for channel in header.clipped}))
    notes += wiring_notes(settings.array)
    # Our frames span Kraken's only where the user's length or filter may need it.
    may_join = settings.snapshots or settings.frame_seconds or settings.channel_bandwidth or settings.band
    runs: list[list[tuple[Header, Region]]] = []
    for header, payload in usable:
        if not (may_join and runs and _follows(header, runs[-1][-1][0])):
            runs.append([])
        runs[-1].append((header, payload))
    first = usable[0][0]
    details = [("Kraken frames", f"{len(frames)}, of which {len(usable)} usable"), ("Unix time", f"{first.time_ms} ms")]
    return Contents("KrakenSDR .iqf", [_segment(run, first.time_ms) for run in runs], notes=notes, details=details)


def save(path: Path, block: Block) -> None:
    """A Kraken frame to a frame, at the stock sample rate if there is no other."""
    _, channels, samples = block.data.shape
    if channels > MAX_CHANNELS:
        raise InputError(f"A Kraken frame has {MAX_CHANNELS} channels at most, not {channels}. Use .sigmf-meta.")
    rate, carrier = max(round(block.sample_rate or _STOCK_RATE), 1), round(block.array.carrier or 0)
    with replacing(path) as file:
        for index, frame in enumerate(block.data):
            time_ms = 1000 * index * samples // rate
            file.write(Header(channels, samples, carrier, rate, time_ms=time_ms, index=index).pack())
            file.write(np.ascontiguousarray(frame, "<c8").data)


def _walk(rest: Region, notes: list[str]) -> Iterator[tuple[Header, Region]]:
    """Each frame's header and payload. A recording that was cut off keeps its whole frames."""
    for count in range(MAX_FRAMES):
        header = Header.parse(rest.head(HEADER_BYTES)) if rest.size >= HEADER_BYTES or not count else None
        if header is None or HEADER_BYTES + header.payload_bytes > rest.size:
            if not count:
                raise CaptureError(f"The file is cut off within its first frame, at {rest.size} bytes. Copy it again.")
            notes.append(f"The file is cut off within a Kraken frame: {rest.size} bytes left over.")
            return
        yield header, rest.part(HEADER_BYTES, header.payload_bytes)
        rest = _after_zeros(rest.part(HEADER_BYTES + header.payload_bytes))
        if not rest.size:
            return
    raise CaptureError(f"The file has over {MAX_FRAMES} Kraken frames. Split it.")


def _after_zeros(rest: Region) -> Region:
    """The recorder saves its whole receive buffer, whose end is empty."""
    for _ in range(_MOST_PADDINGS):
        if rest.head(1) != b"\0":
            break
        head = rest.head(_PADDING_BYTES)
        rest = rest.part(len(head) if head == bytes(len(head)) else len(head) - len(head.lstrip(b"\0")))
    return rest


def _follows(header: Header, before: Header) -> bool:
    tunings = [(each.channels, each.carrier, each.sample_rate) for each in (header, before)]
    return header.index == before.index + 1 and tunings[0] == tunings[1]


def _segment(run: list[tuple[Header, Region]], zero_ms: int) -> Segment:
    first = run[0][0]
    parts = [Packed(payload, (header.channels, header.samples), np.dtype("<c8")) for header, payload in run]
    start_s = (first.time_ms - zero_ms) / 1000 if first.time_ms > zero_ms else None
    utc_s = utc.from_clock(first.began_s)
    facts = Facts("ml", first.sample_rate, first.carrier or None, start_s=start_s, utc_s=utc_s, is_receiver=True)
    return Segment(Joined(parts, 1), facts)
