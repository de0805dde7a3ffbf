"""Outputs that cannot be made again: recordings, and the rows of a stream.

Such a file grows under its own name, so that a kill loses nothing, and it never destroys the one before it.
"""

import contextlib
import filecmp
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from doa_sbl.files.atomic import free_stem, writable


class Followed:
    """Opens a file for reading, also after a recording has moved it aside."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        _followed.add(weakref.ref(self, _followed.discard))

    def __call__(self) -> IO[bytes]:
        return self.path.open("rb")


_followed: set[weakref.ref[Followed]] = set()


class Slot:
    """The name of one output, whose files have `path`'s stem and these `endings`. Nothing changes before `take`.

    Attributes:
        path: where the output is. `take` changes it if the name cannot be had.
        kept: the new name of each file that was in the way, by its old one.
        remark: what the user should know of either, or "".
    """

    def __init__(self, path: Path, endings: Sequence[str] = ()) -> None:
        self.path = path.resolve() if path.is_symlink() else path
        self.endings = list(endings or [self.path.suffix])
        self.kept: dict[Path, Path] = {}
        self.remark = ""
        self._made: list[Path] = []
        for ending in self.endings:
            with writable(self.path.with_suffix(ending)), tempfile.TemporaryFile(dir=self.path.parent):
                pass

    def take(self) -> None:
        """Move what has the name to NAME.old1 or the next free number. If it cannot move, become NAME.new1."""
        stem = self.path.with_suffix("")
        spare = free_stem(stem, "old", self.endings)
        try:
            for ending in self.endings:
                if (old := self.path.with_suffix(ending)).exists():
                    self.kept[old] = _move(old, Path(f"{spare}{ending}"))
        except OSError as error:
            self._move_back()
            held, self.path = self.path, Path(f"{free_stem(stem, 'new', self.endings)}{self.path.suffix}")
            self.remark = f"Cannot replace {held} ({error.strerror or error}), so the new file is {self.path}."
        if self.kept:
            old = self.path if self.path in self.kept else next(iter(self.kept))
            self.remark = f"The earlier {old} is kept as {self.kept[old]}."

    def create(self, ending: str = "") -> IO[bytes]:
        """One of its files, by default the first. It has no buffer that a kill could take."""
        path = self.path.with_suffix(ending or self.endings[0])
        file = path.open("x+b", buffering=0)
        self._made.append(path)
        return file

    def give_back(self) -> None:
        """Nothing was written after all: leave the folder as it was."""
        while self._made:
            self._made.pop().unlink()
        self._move_back()

    def drop_repeat(self) -> None:
        """The output is complete. If it is the earlier one over again, one copy will do."""
        with contextlib.suppress(OSError):
            if self.kept and all(filecmp.cmp(*pair, shallow=False) for pair in self.kept.items()):
                self._move_back()

    def _move_back(self) -> None:
        while self.kept:
            old, kept = self.kept.popitem()
            _move(kept, old)
        self.remark = ""


def write_at(file: IO[bytes], offset: int, content: bytes | memoryview) -> None:
    """A file with no buffer may take only a part at a time."""
    file.seek(offset)
    rest = memoryview(content).cast("B")
    while rest:
        rest = rest[file.write(rest) :]


def _move(old: Path, new: Path) -> Path:
    place = old.resolve()
    old.replace(new)
    for reference in list(_followed):
        if (reader := reference()) and reader.path == place:
            reader.path = new.resolve()
    return new
