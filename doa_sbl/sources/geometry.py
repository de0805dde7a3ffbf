"""The array that the settings name."""

import re
from pathlib import Path
from typing import Any

from arrays import layouts
from arrays.sensor_array import SensorArray
from doa_sbl.files.array_files import load_array
from doa_sbl.model.errors import InputError, OpenQuestionError
from doa_sbl.model.settings import Settings

_NUMBER = r"(\d*\.?\d+(?:e[-+]?\d+)?)"
_LAYOUTS: dict[str, tuple[Any, str]] = {
    "ula": (layouts.ula, rf"(\d+)(?::{_NUMBER})?"),
    "uca": (layouts.uca, rf"(\d+):{_NUMBER}"),
    "ura": (layouts.ura, rf"(\d+)x(\d+)(?::{_NUMBER})?"),
    "coprime": (layouts.coprime, rf"(\d+)x(\d+)(?::{_NUMBER})?"),
    "nested": (layouts.nested, rf"(\d+)x(\d+)(?::{_NUMBER})?"),
}
_EXAMPLES = "ula:16, ula:8:0.4 (spacing), uca:5:0.4 (radius), ura:8x8, coprime:3x5, nested:3x3, or a file of positions"


def resolve_array(settings: Settings, own: SensorArray | None = None, carrier: float | None = None) -> SensorArray:
    """The array of `settings`, or else a capture's `own`. The capture's `carrier` in Hz serves if none is set."""
    array = _named(settings.array, settings) if settings.array else own
    if array is None:
        raise OpenQuestionError(f"The capture does not say which array made it. Give --array: {_EXAMPLES}.", "array")
    frequency = settings.frequency or (carrier if array.unit else None)
    return array.at(frequency) if frequency else array


def _named(name: str, settings: Settings) -> SensorArray:
    units: dict[str, Any] = {"unit": settings.unit, "speed": settings.speed}
    kind, _, numbers = name.strip().lower().partition(":")
    layout, pattern = _LAYOUTS.get(kind, (None, ""))
    if layout and (match := re.fullmatch(pattern, numbers)):
        return layout(*(int(text) if text.isdigit() else float(text) for text in match.groups() if text), **units)
    if not Path(name).exists():
        raise InputError(f"The array {name!r} is neither a layout nor a file. Write it as {_EXAMPLES}.")
    return load_array(name, **units)
