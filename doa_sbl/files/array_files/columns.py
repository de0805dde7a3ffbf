"""What the readers of array files share: the meaning of names, units and angles."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.calibration import check_frequency
from arrays.sensor_array import SensorArray, standard_unit
from doa_sbl.files.header import in_degrees, words
from doa_sbl.model.errors import InputError

MAX_BYTES = 64 << 20

_ANGLES = {
    "turntable": {"turntable", "rotation"},
    "azimuth": {"azimuth", "azimuths", "azim", "azi", "az"},
    "elevation": {"elevation", "elevations", "elev", "el"},
    "phi": {"phi"},
    "theta": {"theta"},
    "angle": {"angle", "angles"},
}


def angle_kind(name: str) -> str | None:
    """Which angle of a direction a column or variable holds, if any. A name with a number is an element's."""
    parts = words(name)
    if any(part.isdigit() or part == "phase" for part in parts):
        return None
    return next((kind for kind, known in _ANGLES.items() if not known.isdisjoint(parts)), None)


def source_angles(named: Mapping[str, NDArray[Any]]) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """The source's azimuth and elevation in degrees, from the angles among these named values."""
    kinds = [(kind, in_degrees(name, values)) for name, values in named.items() if (kind := angle_kind(name))]
    angles = dict(kinds)
    if len(angles) == len(kinds):
        if set(angles) == {"phi", "theta"}:
            return angles["phi"], 90 - angles["theta"]
        elevation = angles.pop("elevation", None)
        if set(angles) == {"turntable"}:
            return -angles["turntable"], elevation
        if set(angles) in ({"azimuth"}, {"phi"}):
            return angles.popitem()[1], elevation
        if not angles and elevation is not None:
            return np.zeros(1), elevation
    raise InputError(
        "It does not say which angle was logged, and a mirrored table would fit just as well. Name one angle "
        "'azimuth' if it is the source's, seen from the array, or 'turntable' if it is how far the array was turned."
    )


def nearest_frequency(measured: NDArray[np.float64], wanted: float | None) -> float:
    """The one of the measured frequencies to use, in Hz."""
    if not (len(measured) and (measured > 0).all() and np.isfinite(measured).all()):
        raise InputError("Its frequencies must be positive numbers. Correct them.")
    span = f"{measured.min() / 1e6:g} to {measured.max() / 1e6:g} MHz"
    if wanted is None:
        if np.ptp(measured):
            raise InputError(f"It holds responses from {span}. Give the carrier with --frequency, in Hz.")
        return float(measured[0])
    nearest = float(measured[np.abs(measured - wanted).argmin()])
    check_frequency("The nearest response was measured", nearest, wanted, f"The table covers {span}.")
    return nearest


def with_units(array: SensorArray, unit: str | None, speed: float | None) -> SensorArray:
    """The array of a file, with what the user adds to it."""
    unit = standard_unit(unit)
    if array.patterns is not None and (unit or speed):
        raise InputError("Measured responses need no unit or speed. Leave them out.")
    if unit and array.unit not in (None, unit):
        raise InputError(f"Its positions are in {array.unit}, not {unit}. Leave the unit out, or correct the file.")
    if unit and array.unit is None and array.calibration is not None:
        raise InputError("It was calibrated with its positions in wavelengths. Leave the unit out.")
    if unit is None and speed is None:
        return array
    checked = SensorArray(array.coordinates, unit=unit or array.unit, speed=array.speed if speed is None else speed)
    return array.changed(unit=checked.unit, speed=checked.speed)
