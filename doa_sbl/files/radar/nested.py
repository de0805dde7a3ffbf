"""Picks values from the nested JSON that a maker's program writes. Names are in lower case, as `parse_json` gives."""

import math
from typing import Any

from doa_sbl.model.errors import InputError


def part(fields: Any, *path: str) -> Any:
    for name in path:
        if not isinstance(fields, dict) or name.lower() not in fields:
            raise InputError(f"It has no {name}. Give the file as the radar's software wrote it.")
        fields = fields[name.lower()]
    return fields


def parts(fields: Any, name: str, inner: str | None = None) -> list[Any]:
    """The members of a list, each of which may wrap its fields in `inner`."""
    if not isinstance(members := part(fields, name), list):
        raise InputError(f"Its {name} is no list. Give the file as the radar's software wrote it.")
    return [part(member, inner) for member in members] if inner else members


def numbers(fields: Any, *names: str) -> list[float]:
    return [number(part(fields, name), name) for name in names]


def number(value: Any, name: str) -> float:
    """It may stand in quotes, also as hexadecimal."""
    try:
        is_hexadecimal = isinstance(value, str) and value.lower().startswith("0x")
        found = float(int(value, 16) if is_hexadecimal else value)
    except (ValueError, TypeError, OverflowError):
        found = math.nan
    if not abs(found) < 1e15:
        raise InputError(f"Its {name} is {str(value)[:30]!r}, which is no number that a radar takes. Correct it.")
    return found
