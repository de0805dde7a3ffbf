"""What settings, array and chirp files share: JSON that people edit, with a format and a version."""

import json
from typing import Any

from doa_sbl.model.errors import InputError
from doa_sbl.model.typed import to_whole

SETTINGS, ARRAY, CHIRP = "doa-sbl settings", "doa-sbl array", "doa-sbl chirp"
_WHAT_IT_IS = {
    SETTINGS: "It is a settings file. Give it as --settings.",
    ARRAY: "It is an array file. Give it as --array.",
    CHIRP: "It is a chirp file. Give it as --radar-config.",
    "doa-sbl batch": "It is the record of a batch. Give a file of the kind that is asked for.",
}


def parse_json(content: bytes) -> Any:
    try:
        return json.loads(content, object_pairs_hook=_named_once)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid JSON ({error}). Correct it.") from None


def own_fields(fields: Any, format_name: str, version: int) -> dict[str, Any]:
    """The fields less `format` and `version`, which must be these, or older, where the file gives them."""
    if not isinstance(fields, dict):
        raise InputError('It must hold one JSON object, as {"name": value}. Correct it.')
    fields = dict(fields)
    stated = " ".join(str(fields.pop("format", format_name)).lower().split())
    if stated != format_name:
        advice = f'Its format is "{stated[:40]}". Write "format": "{format_name}", or leave that line out.'
        raise InputError(_WHAT_IT_IS.get(stated, advice))
    try:
        is_newer = to_whole(str(fields.pop("version", version))) > version
    except ValueError as error:
        raise InputError(f'Its version {error}. Write "version": {version}.') from None
    if is_newer:
        raise InputError("A newer doa-sbl wrote it. Upgrade this one.")
    return fields


def _named_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for typed, value in pairs:
        if fields.setdefault(name := typed.strip().lower(), value) is not value and fields[name] != value:
            raise InputError(f"It gives {name[:40]!r} twice. Remove one.")
    return fields
