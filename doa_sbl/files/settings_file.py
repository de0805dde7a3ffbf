"""Settings as a JSON file."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from doa_sbl.files.atomic import replacing
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings

VERSION = 1
_FORMAT = "doa-sbl settings"
_MAX_BYTES = 1 << 20
_PATHS = ("array", "radar_config")


def save_settings(settings: Settings, path: str | Path) -> None:
    """Write every setting. Files that they name are stored by their full path, so that it works from any folder."""
    values = dataclasses.asdict(settings)
    values |= {
        name: str(Path(values[name]).resolve()) for name in _PATHS if values[name] and Path(values[name]).exists()
    }
    with replacing(path) as file:
        file.write(json.dumps({"format": _FORMAT, "version": VERSION} | values, indent=2).encode() + b"\n")


def load_settings(path: str | Path) -> Settings:
    """Read settings; those that the file leaves out keep their defaults. A relative path starts at the file."""
    import msgspec

    try:
        with Path(path).open("rb") as file:
            values: Any = json.loads(file.read(_MAX_BYTES))
        if not isinstance(values, dict) or values.pop("format", _FORMAT) != _FORMAT:
            raise ValueError("it holds something else")
        if values.pop("version", VERSION) != VERSION:
            raise ValueError("a newer doa-sbl wrote it, so upgrade this one")
        if unknown := set(values) - {field.name for field in dataclasses.fields(Settings)}:
            raise ValueError(f"there is no setting {min(unknown)!r}")
        settings = msgspec.convert(values, Settings)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"Cannot read settings from {path}: {error}. Correct the file, or save it anew.") from None
    beside = {name: Path(path).parent / values[name] for name in _PATHS if values.get(name)}
    found: dict[str, Any] = {name: str(file) for name, file in beside.items() if file.exists()}
    return dataclasses.replace(settings, **found)
