"""The description that this program stores beside the frames it writes, so that they replay with no options."""

import functools
import json
import math
from typing import Any

from arrays.sensor_array import SensorArray
from doa_sbl.files.captures.contents import Facts
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.frames import Block

NAME = "doa_sbl"
VERSION = 1


def describe(block: Block) -> dict[str, Any]:
    """Plain data that hold for all of a block's frames."""
    return {
        "version": VERSION,
        "kind": block.kind,
        "frame_length": block.data.shape[2],
        "sample_rate": block.sample_rate and float(block.sample_rate),
        "n_snapshots": block.n_snapshots,
        "carrier": block.array.carrier and float(block.array.carrier),
        "array": _plain(block.array),
    }


def facts_of(description: dict[str, Any]) -> Facts:
    """The inverse of `describe`."""
    if description["version"] != VERSION:
        raise CaptureError("A newer doa-sbl wrote the file. Upgrade this one.")
    if description["kind"] not in ("snapshots", "covariance", "wideband"):
        raise CaptureError(f"The file claims to hold {description['kind']!r}. It is damaged; record it again.")
    numbers = {name: positive(description, name) for name in ("sample_rate", "carrier", "frame_seconds")}
    counts = {name: positive(description, name) for name in ("frame_length", "n_snapshots")}
    start = description.get("start_s")
    given: dict[str, Any] = numbers | {name: count and math.ceil(count) for name, count in counts.items()}
    return Facts(
        axes=str(description.get("axes", "lm")),
        array=array_of(json.dumps(description["array"])) if "array" in description else None,
        kind=description["kind"],
        start_s=None if start is None else float(start),
        is_conjugated=bool(description.get("conjugated")),
        picked=tuple(description.get("picked", ())),
        **given,
    )


def positive(fields: dict[str, Any], name: str) -> float | None:
    """A number from a file's metadata, or None if it is absent."""
    value = fields.get(name)
    if value is not None and not (isinstance(value, int | float) and 0 < value < 1e18):
        raise CaptureError(f"{name} must be a positive number, not {str(value)[:40]!r}. Correct the metadata.")
    return value


@functools.lru_cache(maxsize=8)
def array_of(text: str) -> SensorArray:
    """The array in JSON text. Equal text gives the same object, by which estimators are cached."""
    from doa_sbl.files.array_json import from_fields

    return from_fields(json.loads(text))


@functools.lru_cache(maxsize=8)
def _plain(array: SensorArray) -> dict[str, Any]:
    from doa_sbl.files.array_json import to_fields

    return to_fields(array)
