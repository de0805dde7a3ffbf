"""Describes a setting once, for the command line, the window and the settings file."""

from dataclasses import field
from typing import Any

Range = tuple[float, float]


def option(default: Any, text: str, *, flag: str | None = None, metavar: str | None = None) -> Any:
    """A field of `Settings` with its help text. Its flag is its name with dashes, unless `flag` gives another."""
    return field(default=default, metadata={"help": text, "flag": flag, "metavar": metavar})
