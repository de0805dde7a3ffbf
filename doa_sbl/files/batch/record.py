"""The record of all that decides a batch's numbers."""

import dataclasses
import hashlib
import importlib.metadata
import json
from pathlib import Path
from typing import Any

from doa_sbl.files.atomic import replacing
from doa_sbl.files.provenance import content_hash, named_files
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings

VERSION = 1  # of the whole folder, its parts included
_FORMAT = "doa-sbl batch"
_MAX_BYTES = 1 << 20
_PACKAGES = ("arrays", "doa_sbl")


def _code_hash() -> str:
    """Of this program's source. The version number alone stays the same when a checkout is updated."""
    root, digest = Path(__file__).parents[3], hashlib.sha256()
    for name in sorted(path.as_posix() for package in _PACKAGES for path in (root / package).rglob("*.py")):
        digest.update(Path(name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


_CODE = _code_hash()  # now, while the files are the ones that this process has loaded


def program() -> dict[str, str]:
    """Which program this is, as a record gives it."""
    return {"doa-sbl": importlib.metadata.version("doa-sbl"), "code": _CODE}


def make_record(settings: Settings, spectra: bool) -> dict[str, Any]:
    record = {
        "format": _FORMAT,
        "version": VERSION,
        **program(),
        "settings": dataclasses.asdict(settings) | {"spectra": spectra},
        "sha256": {name: content_hash(path) for name, path in named_files(settings).items()},
    }
    return json.loads(json.dumps(record, default=lambda value: value.tolist()))  # as it will be read back


def save_record(record: dict[str, Any], path: Path) -> None:
    with replacing(path) as file:
        file.write(json.dumps(record, indent=2).encode() + b"\n")


def load_record(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            record = json.loads(file.read(_MAX_BYTES))
        if record["format"] != _FORMAT:
            raise ValueError("it holds something else")
        if record["version"] != VERSION:
            raise ValueError("another version of doa-sbl wrote it")
        return record | {"doa-sbl": str(record["doa-sbl"]), **{key: {**record[key]} for key in ("settings", "sha256")}}
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"Cannot resume from {path}: {error}. Give another folder for the results.") from None


def differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """In words, how the settings of two records differ. A file counts by its content, wherever it lies."""
    found = []
    for name, now in new["settings"].items():
        before = old["settings"].get(name)
        if name in old["sha256"] and name in new["sha256"]:
            if old["sha256"][name] != new["sha256"][name]:
                found.append(f"the content of the {name} file {now} is not what {before} held")
        elif before != now:
            found.append(f"{name} was {before} and is now {now}")
        elif name in old["sha256"] or name in new["sha256"]:
            found.append(f"the {name} file {now} has come or gone")
    return found
