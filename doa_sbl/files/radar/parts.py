"""Which files make up a raw radar capture. The recorder cuts a long one into numbered parts, within a frame."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from doa_sbl.files.radar.config import Adc
from doa_sbl.files.radar.layout import CLEAR
from doa_sbl.files.radar.probe import Probe, Reading
from doa_sbl.files.radar.words import PACKET_BYTES, Words, as_recorded, frame_bytes, other_bytes
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import CaptureError

_NUMBERED = re.compile(r"(.*_)(0|[1-9]\d*)(\.bin)", re.IGNORECASE)


def all_parts(path: str | Path, chirp: Chirp, adc: Adc) -> list[Path]:
    """The files of the capture that `path` belongs to, in order.

    Files named NAME_Raw_0.bin and on are always parts. Other numbered files may each be a capture.
    """
    path = Path(path)
    match = _NUMBERED.fullmatch(path.name)
    if match is None or not path.is_file():
        return [path]
    stem, _, ending = match.groups()
    if not stem.lower().endswith("_raw_"):
        parts = _joined((path.with_name(f"{stem}{number}{ending}") for number in itertools.count()), chirp, adc)
        return parts if path in parts else [path]
    others = (_NUMBERED.fullmatch(file.name) for file in path.parent.iterdir())
    found = {int(other[2]): path.with_name(other[0]) for other in others if other and other[1] == stem}
    if missing := [number for number in range(len(found)) if number not in found]:
        raise CaptureError(
            f"Part {stem}{missing[0]}{ending} is missing. Put it back, or move the later parts elsewhere."
        )
    return [found[number] for number in range(len(found))]


def _joined(files: Iterator[Path], chirp: Chirp, adc: Adc) -> list[Path]:
    """The first of these files, and those that go on where the one before was cut."""
    parts = [next(files)]
    if not parts[0].is_file():
        return []
    first = Words(parts)
    adc = as_recorded(adc, chirp, first.head())
    frame, before = frame_bytes(chirp, adc) + sum(other_bytes(chirp, adc)), [first.size]
    for file in itertools.takewhile(Path.is_file, files):
        words = Words([file])
        rest = -sum(before) % frame  # of the frame that was cut
        if not rest or not _continues(words, frame, rest, before[-1], chirp, adc):
            break
        parts.append(file)
        before.append(words.size)
    return parts


def _continues(words: Words, frame: int, rest: int, size_before: int, chirp: Chirp, adc: Adc) -> bool:
    """Whether a file's first `rest` bytes end a frame. The samples tell if they can, and else the sizes."""
    if words.size >= frame // chirp.loops and not any(adc.others):
        probe, alone, joined = Probe(words, 0, chirp, adc), Reading(adc), Reading(adc, rest)
        if probe.evidence(alone, joined) > CLEAR:
            return False
        if probe.evidence(joined, alone) > CLEAR and words.size % frame:
            return True
    ends_whole = words.size % frame == rest and words.size != size_before
    return ends_whole or (size_before % PACKET_BYTES == 0 and words.size % frame != 0)
