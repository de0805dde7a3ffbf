"""Which existing files an output may replace: an earlier output of its kind, but never an input or a capture."""

import contextlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from doa_sbl.files import result_files, results_csv
from doa_sbl.files.batch.layout import is_output
from doa_sbl.files.captures import capture_files
from doa_sbl.files.provenance import content_hash
from doa_sbl.model.errors import CaptureError, InputError

_GLANCE_BYTES = 1 << 16
_DATA = re.compile(rb"[^\t\n\r -~]|\d[^\d.]+\d")  # bytes that are not plain text, or two numbers
_SIMULATIONS = ".doa-sbl-simulated"


class Kind(NamedTuple):
    name: str
    endings: Collection[str]
    is_own: Callable[[Path], bool]  # whether an existing file is of this kind


def _starting(pattern: bytes) -> Callable[[Path], bool]:
    return lambda path: bool(re.match(pattern, _glance(path), re.DOTALL | re.IGNORECASE))


RESULTS = Kind("rows", result_files.FORMATS, lambda path: result_files.format_of(path).holds_results(path))
TABLE = Kind("an evaluation", results_csv.ENDINGS, _starting(rb"[^\n]*\bmethod\b[^\n]*\btrials\b"))
PICTURE = Kind("a picture", (".png", ".pdf", ".svg", ".jpg", ".jpeg"), _starting(rb"\x89PNG|%PDF|\xff\xd8|<\?xml|<svg"))
CALIBRATION = Kind("a calibration", (".json",), _starting(rb'\W*\[|.*"(doa-sbl array|positions|tx)"'))
SETTINGS = Kind("settings", (".json",), _starting(rb'.*"(doa-sbl settings|array|method)"'))


def check_ending(path: str | Path, kind: Kind) -> None:
    if Path(path).suffix.lower() not in kind.endings:
        raise InputError(f"Cannot save {kind.name} as {path}. End the name with {' or '.join(kind.endings)}.")


def check_output(path: str | Path, kind: Kind) -> None:
    """Refuse an ending that is not the kind's, and a file in the way that may hold anyone's data."""
    check_ending(path, kind)
    if not (file := Path(path)).is_file():
        return
    if is_output(file):
        raise InputError(f"{path} belongs to a batch run. Give the output another name.")
    if not kind.is_own(file) and _DATA.search(_glance(file)):
        raise InputError(
            f"{path} holds something other than {kind.name}, perhaps a capture, so it is not replaced. "
            "Give the output another name, or delete that file."
        )


def is_input(path: str | Path, inputs: Iterable[str | Path | None]) -> bool:
    """Whether `path` is one of `inputs`, or a file behind one of them, under any of its names."""
    output, files = Path(path), []
    for name in filter(None, inputs):
        if Path(name).resolve() == output.resolve():
            return True
        with contextlib.suppress(CaptureError, OSError):  # reading it will give the cause
            files += capture_files(name) if output.exists() else []
    return any(file.exists() and file.samefile(output) for file in files)


@contextlib.contextmanager
def simulating(path: str | Path) -> Iterator[None]:
    """Around the writing of a simulated capture, which may replace only an earlier one.

    Bare samples have no room for a mark, so a hidden file in the folder lists the size and hash of each.
    """
    path = Path(path)
    is_pair = path.suffix.lower() in (".sigmf-meta", ".sigmf-data")
    files = [path.with_suffix(".sigmf-meta"), path.with_suffix(".sigmf-data")] if is_pair else [path]
    listing = path.parent / _SIMULATIONS
    known = listing.read_bytes().split() if listing.is_file() else []
    for file in files:
        size = file.is_file() and file.stat().st_size
        # The size comes first, so that a large recording is not read.
        if size and not (any(line.startswith(b"%d:" % size) for line in known) and _mark(file) in known):
            raise InputError(
                f"{file} exists and is not known to be simulated, so it is not replaced. "
                "Give the simulation another name, or delete that file."
            )
    yield
    with listing.open("ab") as marks:
        marks.writelines(mark + b"\n" for mark in map(_mark, files) if mark not in known)


def _mark(file: Path) -> bytes:
    return f"{file.stat().st_size}:{content_hash(file)[:32]}".encode()


def _glance(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_GLANCE_BYTES)
