"""Finds the recordings behind a SigMF name: one alone, a collection's, or an archive's."""

import contextlib
import gzip
import hashlib
import json
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from doa_sbl.files.captures import frame_metadata
from doa_sbl.files.captures.region import Region, Unpacked, latest, pieces_of, whole_file, zip_member
from doa_sbl.model.errors import CaptureError, OpenQuestionError

META, DATA, COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
MAX_METADATA_BYTES = 64 << 20
_MAX_MEMBERS = 20_000
_EXTENSIONS = ("spatial", frame_metadata.NAME)
Finder = Callable[[str], Region]  # from a name, relative to the file that names it


@dataclass(frozen=True)
class Recording:
    name: str
    fields: dict[str, Any]  # the global ones
    captures: list[dict[str, Any]]
    annotations: list[dict[str, Any]]
    data: Region


def load(path: Path, chosen: str | None, notes: list[str]) -> tuple[list[Recording], dict[str, Any]]:
    """The recordings that make up one array, and their collection's fields. `chosen` picks one in an archive."""
    if path.suffix.lower() in (META, DATA, COLLECTION):
        name = path.with_suffix(META).name if path.suffix.lower() == DATA else path.name
        return _load(name, lambda name: whole_file(path.parent / name), notes)
    members = _members(path)
    names = [name for name in members if name.endswith(COLLECTION)] or [n for n in members if n.endswith(META)]
    stems = {PurePosixPath(name).stem: name for name in names}
    if not stems:
        raise CaptureError("The archive holds no SigMF recording. Check it.")

    def find(name: str) -> Region:
        matches = [member for member in members if member == name or member.endswith("/" + PurePosixPath(name).name)]
        if name not in members and len(matches) != 1:
            raise CaptureError(f"The archive has {len(matches)} files named {name[:80]}, not one. Pack it again.")
        return members[name if name in members else matches[0]]

    if len(stems) > 1 and chosen not in stems:
        recordings = [_recording(name, find) for name in names if name.endswith(META)]
        indices = {recording.fields.get("spatial:channel_index") for recording in recordings}
        if len(indices - {None}) == len(names):
            return recordings, {}
        listed = ", ".join(list(stems)[:12])
        raise OpenQuestionError(f"The archive holds {listed}. Choose one with --variable.", "variable", list(stems))
    return _load(stems.get(chosen or "", names[0]), find, notes)


def files(path: Path) -> list[Path]:
    """`path`, and those that exist of the files that it needs."""
    found = {path: None}

    def find(name: str) -> Region:
        region = whole_file(path.parent / name)
        found[path.parent / name] = None
        return region

    if path.suffix.lower() in (META, DATA, COLLECTION):
        with contextlib.suppress(Exception):  # reading the capture reports its faults
            _load(path.with_suffix(META).name if path.suffix.lower() == DATA else path.name, find, [])
    return list(found)


def _load(name: str, find: Finder, notes: list[str]) -> tuple[list[Recording], dict[str, Any]]:
    if not name.lower().endswith(COLLECTION):
        return [_recording(name, find)], {}
    collection = _parse(find(name), name, "collection")["collection"]
    streams = collection.get("core:streams") or []
    if not 0 < len(streams) <= _MAX_MEMBERS:
        raise CaptureError(f"The collection lists {len(streams)} recordings in core:streams. Correct it.")
    recordings = []
    for stream in streams:
        stem, digest = (stream["name"], stream.get("hash")) if isinstance(stream, dict) else stream
        meta = _beside(stem.removesuffix(META) + META)
        recordings.append(_recording(meta, find))
        if digest and digest != hashlib.sha512(find(meta).head(MAX_METADATA_BYTES)).hexdigest():
            notes.append(f"{meta} has changed since the collection was made.")
    return recordings, collection


def _recording(name: str, find: Finder) -> Recording:
    metadata = _parse(find(name), name, "global")
    fields = metadata["global"]
    if fields.get("core:metadata_only"):
        raise CaptureError(f"{name} is metadata only, with no samples. Get the recording's data file.")
    data = _beside(fields["core:dataset"]) if fields.get("core:dataset") else name[: -len(META)] + DATA
    lists = (metadata.get(key) or [] for key in ("captures", "annotations"))
    return Recording(name, fields, next(lists), next(lists), find(data))


def _parse(region: Region, name: str, key: str) -> dict[str, Any]:
    if region.size > MAX_METADATA_BYTES:
        raise CaptureError(f"{name} is over {MAX_METADATA_BYTES >> 20} MB. Remove its annotations.")
    content = region.head(region.size)
    try:
        metadata = json.loads(content.decode("utf-8-sig", errors="replace"))
    except json.JSONDecodeError as error:
        raise CaptureError(f"{name} is not valid JSON: {error}. Correct it.") from None
    if not isinstance(metadata, dict) or not isinstance(metadata.get(key), dict):
        raise CaptureError(f'{name} has no "{key}" object, so it is not SigMF. Correct it.')
    _check_extensions(metadata[key].get("core:extensions") or [], name)
    return metadata


def _check_extensions(declared: Any, name: str) -> None:
    """An extension that is not optional changes what the samples mean."""
    if isinstance(declared, dict):  # before SigMF 1.0: each name with its version, or the word optional
        declared = [{"name": key, "optional": value == "optional"} for key, value in declared.items()]
    for extension in declared:
        is_required = isinstance(extension, dict) and extension.get("optional") in (False, "false")
        if is_required and extension.get("name") not in _EXTENSIONS:
            raise CaptureError(
                f"{name} requires the SigMF extension {str(extension.get('name'))[:40]!r}, which doa-sbl lacks. "
                'If the samples can be read without it, set its "optional" to true in core:extensions.'
            )


def _beside(name: str) -> str:
    """Metadata from elsewhere must not reach files outside its own folder."""
    if re.search(r"^[/\\]|^\w:|(^|[/\\])\.\.[/\\]", name):
        raise CaptureError(f"The metadata name {name[:80]!r}, outside their folder. Keep all the files in one.")
    return name


@latest
def _members(path: Path) -> dict[str, Region]:
    """An archive's files, by name. Nothing is extracted under a name of its own."""
    ending, region = path.suffix.lower(), whole_file(path)
    if ending == ".zip":
        with zipfile.ZipFile(path) as zipped:
            members = {entry.filename: zip_member(path, entry) for entry in zipped.infolist()[:_MAX_MEMBERS]}
    else:
        if ending != ".sigmf":
            with (gzip if ending == ".gz" else lzma).open(path) as stream:
                unpacked = Unpacked(pieces_of(stream))
            region = Region(unpacked, unpacked.size)
        with region.open() as file:
            file.seek(0)
            with tarfile.open(fileobj=file, mode="r:") as tar:
                entries = [entry for _, entry in zip(range(_MAX_MEMBERS), tar, strict=False)]
        members = {e.name: region.part(e.offset_data, e.size) for e in entries if e.isfile() and not e.issparse()}
    return {name: member for name, member in members.items() if not PurePosixPath(name).name.startswith("._")}
