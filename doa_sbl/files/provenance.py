"""Which files stand behind a result, by name and by content."""

import dataclasses
import hashlib
from pathlib import Path

from doa_sbl.model.settings import Settings


def named_files(settings: Settings) -> dict[str, Path]:
    """The files and folders that settings name, by setting."""
    names = [field.name for field in dataclasses.fields(settings) if field.metadata["metavar"] == "FILE"]
    values = {name: getattr(settings, name) for name in ("array", *names)}
    return {name: Path(value) for name, value in values.items() if value and _is_stored(Path(value))}


def describe_files(settings: Settings) -> list[str]:
    """A line for each of them, for the user."""
    files = named_files(settings).items()
    return [
        f"Used the {name.replace('_', ' ')} file {path} (SHA-256 {content_hash(path)[:16]})" for name, path in files
    ]


def content_hash(path: Path) -> str:
    """SHA-256 of a file, or of the names and contents of a folder's files."""
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.is_file() and not file.name.startswith("."))
        return hashlib.sha256(repr([(file.name, content_hash(file)) for file in files]).encode()).hexdigest()
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def file_state(path: Path) -> tuple[int, ...]:
    """The size first, then what changes whenever the content may have; (0,) for a file that is not there."""
    try:
        stat = path.stat()
    except OSError:
        return (0,)
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns  # the last catches a copy that kept its size and date


def _is_stored(path: Path) -> bool:
    """A pipe or a device can be read only once, and may never end."""
    return path.is_file() or path.is_dir()
