"""SigMF's spatial extension: where the elements are, and which way the array and the signals lie."""

import json
from typing import Any

from arrays.angles import compass_bearing, wrap
from arrays.sensor_array import METRES, SPEED_OF_LIGHT, SensorArray
from doa_sbl.files.captures import frame_metadata
from doa_sbl.files.captures.sigmf_files import Recording
from doa_sbl.model.errors import CaptureError

GEOMETRY = "spatial:element_geometry"
ROLL = "spatial:aperture_rotation"
_MOST_BEARINGS = 8


def channel_count(recording: Recording) -> int:
    return int(frame_metadata.positive(recording.fields, "core:num_channels") or 1)


def array_of(
    recordings: list[Recording], captures: list[dict[str, Any]], collection: dict[str, Any]
) -> SensorArray | None:
    """The array during one capture of each recording; None unless every element's place is known."""
    entries: list[Any] = []
    for recording, capture in zip(recordings, captures, strict=True):
        geometry = capture.get(GEOMETRY) or collection.get(GEOMETRY) or recording.fields.get(GEOMETRY) or []
        count, first = channel_count(recording), recording.fields.get("spatial:channel_index", len(entries))
        part = geometry if len(geometry) == count else geometry[first : first + count]
        if not geometry:
            return None
        if len(part) != count:
            raise CaptureError(f"{GEOMETRY} has {len(geometry)} points, too few for the channels. Correct it.")
        entries += part
    points = [entry.get("point") if isinstance(entry, dict) else entry for entry in entries]
    return frame_metadata.array_of(json.dumps({"positions": points, "unit": "m"})) if all(points) else None


def roll_of(captures: list[dict[str, Any]]) -> float | None:
    """The array's right-handed turn about its boresight in degrees, if one capture of each recording gives it."""
    stated = [capture[ROLL] for capture in captures if capture.get(ROLL) is not None]
    if not all(isinstance(roll, int | float) and abs(roll) < 1e6 and roll == stated[0] for roll in stated):
        raise CaptureError(f"{ROLL} must be one number of degrees for all channels. Correct the metadata.")
    return stated[0] % 360 if stated else None


def geometry_of(array: SensorArray) -> list[dict[str, Any]]:
    """The value of `GEOMETRY`. Positions in wavelengths have no size in metres without a carrier."""
    if not (array.unit or array.carrier) or not array.coordinates.any():
        return [{"unknown": True}] * len(array)
    metres = METRES[array.unit] if array.unit else SPEED_OF_LIGHT / (array.carrier or 1)
    return [{"point": point} for point in (array.coordinates * metres).tolist()]


def bearings(recording: Recording) -> list[tuple[str, str]]:
    """The directions that the metadata state, in this project's angles. SigMF's azimuth runs clockwise."""
    first = recording.captures[0] if recording.captures else {}
    heading = _azimuth(first, "aperture")
    lines = [] if heading is None else [("Boresight", f"{heading:g}° east of north")]
    stated = [_azimuth(capture, "emitter") for capture in recording.captures]
    stated += [_azimuth(annotation, "signal") for annotation in recording.annotations]
    for clockwise in list(dict.fromkeys(value for value in stated if value is not None))[:_MOST_BEARINGS]:
        azimuth = float(wrap(0 - clockwise))
        compass = "" if heading is None else f", compass {compass_bearing(azimuth, heading):g}°"
        lines.append(("Stated signal", f"azimuth {azimuth:g}°{compass}"))
    return lines


def _azimuth(fields: dict[str, Any], subject: str) -> float | None:
    bearing = fields.get(f"spatial:{subject}_bearing")
    value = bearing.get("azimuth") if isinstance(bearing, dict) else fields.get(f"spatial:{subject}_azimuth")
    return value if isinstance(value, int | float) and abs(value) < 1e6 else None
