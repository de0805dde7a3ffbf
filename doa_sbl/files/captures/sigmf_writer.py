"""Records blocks as SigMF, with all that a replay needs."""

import json
import os
import shutil
import tarfile
from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures import frame_metadata, sigmf_spatial
from doa_sbl.files.captures.sigmf import FRAMES, MAX_SEGMENTS
from doa_sbl.files.captures.sigmf_files import DATA, MAX_METADATA_BYTES, META
from doa_sbl.files.captures.writer import CaptureWriter
from doa_sbl.files.slot import write_at
from doa_sbl.model import utc
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block

SPECIFICATION = "1.2.6"
_END = b"\n]}\n"  # of the metadata, whose last field is the list of captures
_TAR_HEAD = 3 * tarfile.BLOCKSIZE  # an extended header, which allows any size
_PAGE = 4096  # a write within one is never cut short by a kill
_LEAST_ROOM = 1 << 15  # for an archive's metadata


class _Writer(CaptureWriter):
    """A gap, or a change of carrier, array or frame length, starts a new capture.

    A capture is stored before its samples, so none lie under the wrong description. The metadata are edited in place,
    at their end, since rewriting them at every gap would take ever longer.
    """

    _last: Block

    def _begin(self, block: Block) -> None:
        is_complex = block.data.dtype.kind == "c"
        is_double = np.result_type(block.data.dtype, np.float32).itemsize > 4 * (1 + is_complex)
        self._dtype = np.dtype(f"<{'c' if is_complex else 'f'}{4 << is_complex << is_double}")
        self._latest: dict[str, Any] = {}
        self._count = self._in_capture = 0  # captures, and the frames in the latest
        extensions = {"spatial": "1.0.0", frame_metadata.NAME: f"{frame_metadata.VERSION}.0.0"}
        self._channels = block.data.shape[1]
        fields = {
            "core:version": SPECIFICATION,
            "core:datatype": f"{'c' if is_complex else 'r'}f{32 << is_double}_le",
            "core:num_channels": self._channels,
            "core:recorder": "doa-sbl",
            "core:extensions": [{"name": name, "version": text, "optional": True} for name, text in extensions.items()],
            "spatial:num_elements": self._channels,
            "spatial:channel_index": 0,
        } | ({"core:sample_rate": float(block.sample_rate)} if block.sample_rate else {})
        self._opening = f'{{"global": {json.dumps(fields, indent=2)},\n"annotations": [],\n"captures": [\n'.encode()
        self._latest_at = self._text_end = 0  # in the metadata: where the latest capture begins and ends

    def _prepare(self, block: Block) -> NDArray[Any]:
        if block.data.shape[1] != self._channels or not np.can_cast(block.data.dtype, self._dtype, "same_kind"):
            raise InputError("The frames changed in their channels or type. Start a new recording.")
        if not self._continues(block):
            self._store(self._capture(block))
        self._in_capture += len(block)
        self._last = block
        return np.ascontiguousarray(block.data.swapaxes(1, 2), self._dtype)

    def _continues(self, block: Block) -> bool:
        """Whether the latest capture describes this block too. Its step in time is learnt from its second frame."""
        if not self.frames or _form(block) != _form(self._last):
            return False
        description = self._latest[FRAMES]
        if block.time_s is None:
            return True
        elapsed = block.time_s - description["start_s"]
        step = description["frame_seconds"] or max(float(elapsed[0]), 0)
        if not step or not np.allclose(elapsed, step * (self._in_capture + np.arange(len(block))), 1e-9, 1e-3 * step):
            return False
        if not description["frame_seconds"]:
            description["frame_seconds"] = step
            self._store(self._latest)
        return True

    def _capture(self, block: Block) -> dict[str, Any]:
        description = frame_metadata.describe(block) | {"conjugated": self._settings.conjugate}
        if self._settings.channels:
            description["picked"] = list(map(int, self._settings.channels))
        if block.time_s is not None:
            step = float(np.diff(block.time_s).mean()) if len(block) > 1 else 0
            description |= {"start_s": float(block.time_s[0]), "frame_seconds": step if step > 0 else None}
        capture = {"core:sample_start": self._size // (self._channels * self._dtype.itemsize), FRAMES: description}
        if block.time_s is not None and block.epoch_s is not None:
            capture["core:datetime"] = utc.as_text(block.epoch_s + block.time_s[0])
        if carrier := description.pop("carrier"):
            capture["core:frequency"] = carrier
        if self.frames and block.array is self._last.array:
            del description["array"]
        else:
            capture[sigmf_spatial.GEOMETRY] = sigmf_spatial.geometry_of(block.array)
        return capture

    def _store(self, capture: dict[str, Any]) -> None:
        """Add a capture to the metadata, or renew the latest."""
        is_new = capture is not self._latest
        at, count = self._text_end if is_new else self._latest_at, self._count + is_new
        text = ((b",\n" if at else self._opening) + _text_of(capture)).ljust(self._text_end - at)
        if count >= MAX_SEGMENTS or at + len(text + _END) > MAX_METADATA_BYTES - _PAGE:
            raise InputError("The recording has as many gaps and changes as it can hold. Start a new one.")
        self._edit_metadata(at, text + _END)
        self._latest, self._count, self._latest_at, self._text_end = capture, count, at, at + len(text)
        self._in_capture *= not is_new

    @abstractmethod
    def _edit_metadata(self, at: int, text: bytes) -> None:
        """Write over their end. Room is made with blanks first, so that a full disk leaves valid JSON."""


class _Pair(_Writer):
    def _endings(self, path: Path) -> list[str]:
        return [DATA, META]

    def _begin(self, block: Block) -> None:
        super()._begin(block)
        self._metadata = self._open_files.enter_context(self.slot.create(META))

    def _edit_metadata(self, at: int, text: bytes) -> None:
        length = self._metadata.seek(0, os.SEEK_END)
        write_at(self._metadata, length, b" " * (at + len(text) - length))
        write_at(self._metadata, at, text)

    def _declare(self, frames: int, size: int) -> int:
        return size

    def _flush(self) -> None:
        super()._flush()
        os.fsync(self._metadata.fileno())


class _Archive(_Writer):
    """A tar file of the metadata, with room to grow, and then the samples."""

    _room = 0

    def _edit_metadata(self, at: int, text: bytes) -> None:
        if at + len(text) > self._room:
            self._make_room(4 * (at + len(text)))
        write_at(self._file, _TAR_HEAD + at, text)

    def _make_room(self, wanted: int) -> None:
        """Once there are samples, that takes a copy of the archive, so the room grows in large steps."""
        room = min(wanted + _LEAST_ROOM, MAX_METADATA_BYTES)
        room -= (_TAR_HEAD + room) % _PAGE
        header = self._tar_header(META, room)
        if not self._room:
            write_at(self._file, 0, header + b" " * room)
        else:
            with replacing(self.path) as copy, self._file:
                self._file.seek(_TAR_HEAD)
                copy.write(header + self._file.read(self._room).ljust(room))
                shutil.copyfileobj(self._file, copy)
            self._file = self._open_files.enter_context(self.path.open("r+b", buffering=0))
        self._room, self._start = room, 2 * _TAR_HEAD + room

    def _declare(self, frames: int, size: int) -> int:
        ending = bytes(-size % tarfile.BLOCKSIZE + 2 * tarfile.BLOCKSIZE)
        write_at(self._file, self._start + size, ending)
        write_at(self._file, self._start - _TAR_HEAD, self._tar_header(DATA, size))
        return self._start + size + len(ending)

    def _tar_header(self, ending: str, size: int) -> bytes:
        """`_TAR_HEAD` bytes, whatever the size, so that it can be renewed in place."""
        stem = self.path.stem.encode(errors="replace")[:150].decode(errors="ignore")
        entry = tarfile.TarInfo(f"{stem}/{stem}{ending}")
        entry.size, entry.pax_headers = size, {"size": str(size)}
        return entry.tobuf(tarfile.PAX_FORMAT)


def writer_for(path: Path) -> type[CaptureWriter]:
    if path.suffix.lower() not in (META, DATA, ".sigmf"):
        raise InputError(f"Cannot write {path.name}. End the name with .sigmf-meta, or .sigmf for an archive.")
    return _Archive if path.suffix.lower() == ".sigmf" else _Pair


def _text_of(capture: dict[str, Any]) -> bytes:
    description = capture[FRAMES]
    if "start_s" in description and not (description["frame_seconds"] or description["sample_rate"]):
        # A lone frame has no step, but a replay needs one to keep time.
        capture = capture | {FRAMES: description | {"frame_seconds": 1.0}}
    return json.dumps(capture).encode()


def _form(block: Block) -> tuple[Any, ...]:
    clock = block.time_s is None, block.epoch_s
    return block.array, block.kind, block.data.shape[2], block.sample_rate, block.n_snapshots, clock
