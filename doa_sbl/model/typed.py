"""Settings as they are typed: on the command line, in the window and in files. Faults are `ValueError`."""

import dataclasses
import re
import typing
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from doa_sbl.model.settings import Range, Settings

FIELDS = {field.name: field for field in dataclasses.fields(Settings)}
_POWERS = {"": 0, "k": 3, "m": 6, "g": 9, "t": 12}  # nobody tunes to millihertz, so either case of M is mega
_HERTZ = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)\s*([kmgt]?)(?:hz)?")
_RUN = re.compile(r"(\d{1,4})-(\d{1,4})")


def to_hertz(text: str) -> float:
    """A frequency written as 433.92e6, 433.92M or 77 GHz."""
    if not (match := _HERTZ.fullmatch(text.strip().lower())):
        raise ValueError(f"{text[:40]!r} is not a frequency, such as 433.92e6, 433.92M or 77 GHz")
    return float(Decimal(match[1]).scaleb(_POWERS[match[2]]))


def to_float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a number, such as 0.5 or 2e-3") from None


def to_whole(text: str) -> int:
    """A whole number, also one written as 1024.0 or 1e3."""
    if not (value := to_float(text)).is_integer():
        raise ValueError(f"{text[:40]!r} is not a whole number")
    return int(value)


def to_channels(text: str) -> tuple[int, ...]:
    """Channel numbers as 1,2,3,4 or 1-4."""
    numbers: list[int] = []
    for part in re.findall(r"[^,;\s]+", text):
        first, last = map(int, run.groups()) if (run := _RUN.fullmatch(part)) else [to_whole(part)] * 2
        numbers += range(first, last + 1) if first <= last else range(first, last - 1, -1)
    return tuple(numbers)


def kind_of(name: str) -> Any:
    """The type of a setting's value, where it has one."""
    kinds = typing.get_args(FIELDS[name].type)
    return kinds[0] if type(None) in kinds else FIELDS[name].type


def from_text(name: str, text: str) -> Any:
    """The value of the setting `name`. An empty text gives its default."""
    kind, text = kind_of(name), text.strip()
    number = to_hertz if name == "band" or FIELDS[name].metadata["metavar"] == "HZ" else to_float
    if not text:
        return FIELDS[name].default
    if name in ("unit", "method") or typing.get_origin(kind) is typing.Literal:
        return text.lower()
    if kind == Range:
        return _to_range(text, number)
    readers: dict[Any, Callable[[str], Any]] = {float: number, int: to_whole, tuple[int, ...]: to_channels}
    return readers.get(kind, str)(text)


def as_text(value: Any) -> str:
    """The inverse of `from_text`."""
    if isinstance(value, tuple):
        is_range = len(value) == 2 and isinstance(value[0], float)
        return ":".join(dict.fromkeys(map(as_text, value))) if is_range else ",".join(map(as_text, value))
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


def _to_range(text: str, number: Callable[[str], float]) -> Range:
    low, _, high = text.partition(":")
    try:
        ends = number(low), number(high or low)
    except ValueError:
        raise ValueError(f"{text[:40]!r} is neither LOW:HIGH, such as -60:60, nor one number") from None
    prefix = re.search(r"[kmgt]", high.lower())
    if prefix and not low.strip()[-1].isalpha() and ends[0] and to_hertz(low + prefix[0]) < ends[1]:
        raise ValueError(f"the unit in {text[:40]!r} may hold for one end or for both; give each its own")
    return ends
