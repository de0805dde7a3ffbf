"""The finished pieces of a batch, from which it resumes and from which its outputs are put together."""

import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.batch.layout import short_hash
from doa_sbl.model.notes import Note, NoteKind, as_note
from doa_sbl.model.results import Scope, Tally

Packed = dict[str, tuple[str, bytes]]  # columns, each as its type and its bytes


def pack(columns: dict[str, NDArray[Any]]) -> Packed:
    return {name: (values.dtype.str, values.tobytes()) for name, values in columns.items()}


def unpack(packed: Packed) -> dict[str, NDArray[Any]]:
    return {name: np.frombuffer(content, kind) for name, (kind, content) in packed.items()}


class Part(msgspec.Struct):
    """What one range of a capture's frames gave."""

    start: int
    step: int = 0  # frames from one part to the next; 0 if not even the first frame could be read
    total: int = 0  # frames in the whole capture
    frame_seconds: float | None = None
    columns: tuple[str, ...] = ()
    rows: bytes = b""  # CSV
    untracked: list[tuple[Packed, Packed, Scope]] = []  # with tracks, in place of `rows`: detections and timelines
    tally: Tally = msgspec.field(default_factory=Tally)
    failed: dict[int, str] = {}  # the cause, by frame number
    points: bytes = b""  # a sample of the rows, for the summary figure
    grid: bytes = b""  # float64 (N, 2)
    spectra: bytes = b""  # float64 (frames, N), deflated
    error: str = ""  # why it stopped early; such a part is tried again by the next run
    blames_settings: bool = False
    lacks_samples: bool = False  # a stray text file in which no complex values were found

    @property
    def later_starts(self) -> range:
        """The first frames of the parts that follow this one."""
        return range(self.start + self.step, self.total, self.step) if self.step else range(0)


def part_key(name: str, state: str) -> str:
    """Names the parts of the input `name`, while its files are in this `state`."""
    return f"{short_hash(name)}-{short_hash(state)}"


class PartStore:
    """A folder with a file for each part.

    Waiting for the disk after each part would cost more than a small capture does. A checksum takes the place of
    that: a part that a crash or a full disk cut short reads as absent, and is made again.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, key: str, part: Part) -> None:
        tally = replace(part.tally, notes=dict.fromkeys(map(_pack_note, part.tally.notes)))
        data = msgspec.msgpack.encode(msgspec.structs.replace(part, tally=tally))
        self._folder.mkdir(exist_ok=True)
        with (self._folder / f"{key}-{part.start}").open("wb") as file:
            file.writelines([_checksum(data), data])

    def load(self, key: str, start: int) -> Part | None:
        return _read(self._folder / f"{key}-{start}")

    def has_results(self) -> bool:
        """Whether any frame has been estimated."""
        return any(part and part.tally.frames for part in map(_read, self._folder.glob("*")))

    def drop_outdated(self, keys: list[str]) -> None:
        """Delete the parts that these inputs gave before they changed."""
        current = dict(key.split("-") for key in keys)
        for path in self._folder.glob("*-*-*"):
            name, state = path.name.split("-")[:2]
            if current.get(name, state) != state:
                path.unlink()

    def clear(self) -> None:
        for path in self._folder.glob("*-*-*"):
            path.unlink()


def _read(path: Path) -> Part | None:
    try:
        content = memoryview(path.read_bytes())
    except FileNotFoundError:
        return None
    is_whole = len(content) > 4 and content[:4] == _checksum(content[4:])
    return msgspec.msgpack.decode(content[4:], type=Part, dec_hook=_unpack_note) if is_whole else None


def _pack_note(note: Note) -> Any:
    """msgspec would store only its text."""
    return *note.kind, tuple(note.values.items())


def _unpack_note(_: type, packed: Any) -> Note:
    return as_note(packed) if isinstance(packed, str) else Note(NoteKind(*packed[:2]), dict(packed[2]))


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)
