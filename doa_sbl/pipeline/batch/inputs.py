"""From the files, folders and patterns that the user gives to a list of captures."""

import contextlib
import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from doa_sbl.files.batch.layout import RECORD, is_output
from doa_sbl.files.batch.parts import part_key
from doa_sbl.files.captures import CAPTURE_SUFFIXES, capture_files
from doa_sbl.files.provenance import file_state, named_files
from doa_sbl.files.radar.recordings import is_radar
from doa_sbl.files.result_files import FORMATS
from doa_sbl.model.errors import CaptureError, InputError
from doa_sbl.model.settings import Settings

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")  # of notes and logs as well as of captures


@dataclass(frozen=True)
class Input:
    name: str  # as given
    path: str  # from the root, for workers in other folders
    key: str  # changes with any of the capture's files
    size: int  # of those, in bytes; at least 1
    exists: bool = True
    is_stray_text: bool = False  # a text file that was found in a folder, and so may be no capture


def find_inputs(names: list[str], settings: Settings) -> tuple[list[Input], list[str]]:
    """The captures in order, each once, and the files in folders that are known to be none.

    A name that matches nothing stays in the list, so that it is reported as failed.
    """
    if urls := [name for name in names if "://" in name]:
        raise InputError(f"{urls[0]} is a live stream, which has no end. Use doa-sbl estimate for it.")
    skipped: list[str] = []
    found: dict[str, str] = {}
    named: set[str] = set()
    for name in names:
        for match, is_named in _expand(name, skipped):
            if not is_named and _is_never_capture(match, settings):
                skipped.append(match)  # it could pass for samples, and give false directions
                continue
            found.setdefault(place := os.path.realpath(match), match)
            named.update([place] * is_named)
    files = {place: _files_of(name, settings) for place, name in found.items()}
    # A file that belongs to a larger capture, or to the settings, is not a capture itself.
    side_files = {os.path.realpath(path) for path in named_files(settings).values()}
    for place in sorted(found, key=lambda place: (-len(files[place]), place.endswith(".sigmf-data"))):
        if place not in side_files:
            side_files |= {os.path.realpath(path) for path in files[place] if str(path) != found[place]} - {place}
    inputs = [_input(name, files[place], place in named) for place, name in found.items() if place not in side_files]
    if not inputs:
        raise InputError(f"No captures were found. In a folder, their names end in {' '.join(CAPTURE_SUFFIXES)}.")
    known = side_files | set(found)
    return inputs, [name for name in skipped if os.path.realpath(name) not in known]


def _is_text(name: str) -> bool:
    return name.lower().endswith(_TEXT_SUFFIXES)


def _is_never_capture(name: str, settings: Settings) -> bool:
    """The logs beside a radar's captures, and this program's own rows."""
    if _is_text(name) and settings.radar_config:
        return True
    kind = FORMATS.get(Path(name).suffix.lower())
    return bool(kind and name.lower().endswith(CAPTURE_SUFFIXES) and kind.holds_results(Path(name)))


def _expand(name: str, skipped: list[str]) -> Iterator[tuple[str, bool]]:
    """Each file, and whether the name or pattern itself gave it rather than a folder."""
    if Path(name).is_file():
        if not is_output(Path(name)):
            yield name, True
        return
    matches = [name] if Path(name).exists() else sorted(glob.glob(name, recursive=True), key=_natural)  # noqa: PTH207
    for match in matches or [name]:
        if any(map(is_output, (Path(match), *Path(match).parents[:2]))):
            continue
        if match and Path(match).is_dir():
            yield from ((path, False) for path in _walk(match, skipped))
        else:
            yield match, True


def _walk(folder: str, skipped: list[str]) -> Iterator[str]:
    """Captures at any depth. Hidden files and links to folders are passed over."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: _natural(entry.name))
    except OSError:
        yield folder  # to be reported as failed
        return
    has_outputs = any(entry.name == RECORD for entry in entries)
    for entry in entries:
        if entry.name.startswith(".") or (has_outputs and is_output(Path(entry.path))):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, skipped)
        elif entry.name.lower().endswith(CAPTURE_SUFFIXES):
            yield entry.path
        else:
            skipped.append(entry.path)


def _natural(name: str) -> tuple[list[str | int], str]:
    """Sorts run2 before run10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))], name


def _files_of(name: str, settings: Settings) -> list[Path]:
    with contextlib.suppress(CaptureError, OSError):  # opening it will give the cause
        if is_radar(name, settings):
            from doa_sbl.sources.radar import capture_parts

            return capture_parts(name, settings)
        return capture_files(name)
    return [Path(name)]


def _input(name: str, files: list[Path], is_named: bool) -> Input:
    path, states = str(Path(name).absolute()), [file_state(file) for file in files]
    key, size = part_key(name, repr((path, states))), max(sum(state[0] for state in states), 1)
    return Input(name, path, key, size, any(len(state) > 1 for state in states), _is_text(name) and not is_named)
