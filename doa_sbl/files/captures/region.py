"""Ranges of bytes, in plain files and inside archives."""

import contextlib
import functools
import shutil
import struct
import tempfile
import threading
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.slot import Followed
from doa_sbl.model.errors import CaptureError

Opener = Callable[[], contextlib.AbstractContextManager[Any]]
Loaded = TypeVar("Loaded")
_IN_MEMORY = 1 << 22  # bytes of an archive's member
_CLOSE = 1 << 12  # bytes from one run to the next, up to which reading the gaps too is quicker than seeking
ENDS_EARLY = "The file ends early. Copy it again, or wait until it is complete."


@dataclass(frozen=True)
class Region:
    """No file stays open between reads, so there is nothing to close and any thread may read."""

    open: Opener
    size: int
    offset: int = 0

    def part(self, start: int, size: int | None = None) -> "Region":
        left = max(self.size - start, 0)
        return replace(self, offset=self.offset + start, size=left if size is None else min(size, left))

    def fill(self, runs: NDArray[np.uint8], start: int, stride: int) -> None:
        """Read each row of `runs`: the first from byte `start`, and each next one `stride` bytes later."""
        if len(runs) > 1 and stride <= _CLOSE:
            step = _IN_MEMORY // stride
            for first in range(0, len(runs), step):
                rows = runs[first : first + step]
                slab = np.empty((len(rows), stride), np.uint8)
                self.fill(slab.reshape(1, -1)[:, : slab.size - stride + rows.shape[1]], start + first * stride, 0)
                rows[:] = slab[:, : rows.shape[1]]
            return
        with self.open() as file:
            for index, run in enumerate(runs):
                file.seek(self.offset + start + index * stride)
                if file.readinto(run) != len(run):
                    raise CaptureError(ENDS_EARLY)

    def head(self, count: int) -> bytes:
        """The first `count` bytes, or all if there are fewer."""
        runs = np.empty((1, min(count, self.size)), np.uint8)
        self.fill(runs, 0, 0)
        return runs.tobytes()


def whole_file(path: Path) -> Region:
    if not path.is_file():
        raise CaptureError(f"The file {path.name} is missing. Keep a capture's files in one folder.")
    return Region(Followed(path), path.stat().st_size)


def zip_member(path: Path, member: zipfile.ZipInfo) -> Region:
    """A large member is read in place, or if it is compressed from a copy that the first read unpacks."""
    if member.file_size <= _IN_MEMORY:  # not cached, or it would push a large one out
        return Region(lambda: _unzip(path, member.filename)(), member.file_size)
    if member.compress_type == zipfile.ZIP_STORED:
        entry = whole_file(path).part(member.header_offset)
        name_bytes, extra_bytes = struct.unpack("<26xHH", entry.head(30))
        return entry.part(30 + name_bytes + extra_bytes, member.file_size)
    return Region(lambda: _unzipped(path, member.filename)(), member.file_size)


def latest(load: Callable[..., Loaded]) -> Callable[..., Loaded]:
    """Keep what `load(path, ...)` last gave until the file changes: a batch opens one file once for each task."""
    cached = functools.lru_cache(maxsize=2)(lambda _, *arguments: load(*arguments))

    @functools.wraps(load)
    def fresh(path: Path, *arguments: Any) -> Loaded:
        status = path.stat()
        state = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return cached(state, path, *arguments)

    return fresh


class Unpacked:
    """An `Opener` of a nameless temporary copy of a stream, since compressed data cannot be read out of order."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._file, self._lock = tempfile.SpooledTemporaryFile(_IN_MEMORY), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        room = _IN_MEMORY + shutil.disk_usage(tempfile.gettempdir()).free // 2
        for piece in pieces:
            if self._file.write(piece) + self._file.tell() > room:
                raise CaptureError("There is no room to unpack the file. Set TMPDIR, or save it uncompressed.")
        self.size = self._file.tell()

    @contextlib.contextmanager
    def __call__(self) -> Iterator[Any]:
        with self._lock:
            yield self._file


def pieces_of(stream: Any) -> Iterator[bytes]:
    return iter(functools.partial(stream.read, 1 << 20), b"")


def _unzip(path: Path, name: str) -> Opener:
    with zipfile.ZipFile(path) as archive, archive.open(name) as stream:
        return Unpacked(pieces_of(stream))


_unzipped = latest(_unzip)
