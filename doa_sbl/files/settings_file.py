"""Settings as a JSON file."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from doa_sbl.files.atomic import replacing
from doa_sbl.files.json_fields import SETTINGS, own_fields, parse_json
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Range, Settings
from doa_sbl.model.typed import FIELDS, from_text, kind_of

VERSION = 1
_MAX_BYTES = 1 << 20
_PATHS = ("array", "radar_config")


def save_settings(settings: Settings, path: str | Path) -> None:
    """Write every setting. Files that they name are stored by their full path, so that it works from any folder."""
    values = dataclasses.asdict(settings)
    values |= {
        name: str(Path(values[name]).resolve()) for name in _PATHS if values[name] and Path(values[name]).exists()
    }
    with replacing(path) as file:
        file.write(json.dumps({"format": SETTINGS, "version": VERSION} | values, indent=2).encode() + b"\n")


def load_settings(path: str | Path) -> Settings:
    """Read settings; those that the file leaves out keep their defaults. A relative path starts at the file."""
    import msgspec

    try:
        with Path(path).open("rb") as file:
            fields = own_fields(parse_json(file.read(_MAX_BYTES)), SETTINGS, VERSION)
        values = {name: _value(name, value) for name, value in fields.items()}
        settings = msgspec.convert(values, Settings, strict=False)
    except OSError as error:
        raise InputError(f"Cannot read settings from {path}: {error.strerror}. Check its name.") from None
    except msgspec.ValidationError as error:
        raise InputError(f"Settings file {path}: {error}. Correct that field.") from None
    except InputError as error:
        raise InputError(f"Settings file {path}: {error}") from None
    beside = {name: Path(path).parent / values[name] for name in _PATHS if values.get(name)}
    found: dict[str, Any] = {name: str(file) for name, file in beside.items() if file.exists()}
    return dataclasses.replace(settings, **found)


def _value(name: str, value: Any) -> Any:
    """A value in quotes is read as the command line would read it."""
    if name not in FIELDS:
        advice = "Give an array file as --array." if name in ("positions", "tx", "rx") else "Correct or remove it."
        raise InputError(f"There is no setting {name[:40]!r}. {advice}")
    if kind_of(name) == Range and isinstance(value, list | int | float):
        value = ":".join(map(str, value)) if isinstance(value, list) else str(value)
    try:
        return from_text(name, value) if isinstance(value, str) else value
    except ValueError as error:
        raise InputError(f"In {name!r}, {error}. Correct it.") from None
