"""Writes a file whole or not at all. What cannot be made again is written through `slot.py` instead."""

import contextlib
import itertools
import os
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from doa_sbl.model.errors import InputError

_BARE_PIXELS = {"raw", "rgba"}  # matplotlib writes these too, but they are named like captures


@contextlib.contextmanager
def replacing(path: str | Path) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` once the block ends well. Until then `path` is untouched.

    If `path` cannot be replaced, the OSError names the file that holds the new content.
    """
    with writable(path):
        target = Path(path).resolve()
        partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.partial")
        file = partial.open("x+b")
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    _put_in_place([partial], [target])


@contextlib.contextmanager
def replacing_by_name(path: Path) -> Iterator[Path]:
    """As `replacing`, for a writer that takes a name and may put further files beside it."""
    with writable(path):
        folder = Path(tempfile.mkdtemp(".partial", ".", path.parent))
    try:
        yield folder / path.name
    except BaseException:
        for draft in folder.iterdir():
            draft.unlink()
        raise
    else:
        drafts = sorted(folder.iterdir())
        _put_in_place(drafts, [path.with_name(draft.name).resolve() for draft in drafts])
    finally:
        with contextlib.suppress(OSError):  # it stays if it holds the only copy
            folder.rmdir()


@contextlib.contextmanager
def writable(path: str | Path) -> Iterator[None]:
    """Around the making of a file at or beside `path`: a place that cannot take one is bad input."""
    if Path(path).exists() and not Path(path).is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Choose a folder that exists and is writable."
        ) from None


def free_stem(stem: Path, word: str, endings: Sequence[str]) -> Path:
    """The first of STEM.word1, STEM.word2 and so on that no file has with any of these endings."""
    stems = (Path(f"{stem}.{word}{number}") for number in itertools.count(1))
    return next(one for one in stems if not any(os.path.lexists(f"{one}{ending}") for ending in endings))


def save_figure(figure: Any, path: str | Path) -> None:
    """Save a matplotlib figure in the format that the name's ending gives."""
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in figure.canvas.get_supported_filetypes().keys() - _BARE_PIXELS:
        raise InputError(f"Cannot save a picture as {path}. End the name with .png, .pdf or .svg.")
    with replacing(path) as file:
        figure.savefig(file, format=kind, dpi=130)


def _put_in_place(drafts: list[Path], targets: list[Path]) -> None:
    """A rename fails where another program holds the target, as a spreadsheet does on Windows."""
    try:
        for target in targets[1:]:  # files that belong together must not be replaced in part
            if target.exists():
                target.replace(aside := drafts[0].with_name("trial"))
                aside.replace(target)
        for draft, target in zip(drafts, targets, strict=True):
            draft.replace(target)
    except OSError as error:
        spare = free_stem(target.with_suffix(""), "new", [one.suffix for one in targets])
        kept = drafts[-1]
        for draft, wanted in zip(drafts, targets, strict=True):
            with contextlib.suppress(OSError):
                kept = draft.rename(f"{spare}{wanted.suffix}")
        cause = f"Cannot replace {target} ({error.strerror or error}); another program may have it open"
        raise type(error)(f"{cause}. The new file is kept as {kept}") from None
