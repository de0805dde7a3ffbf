"""The JSON array file, which holds all that is known of an array."""

import json
import math
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from arrays.calibration import MAX_LAG, Calibration, as_lags
from arrays.layouts import mimo
from arrays.measured import MeasuredArray
from arrays.patterns import Patterns
from arrays.sensor_array import SensorArray, as_points, check_size
from doa_sbl.files.json_fields import ARRAY, own_fields, parse_json
from doa_sbl.model.errors import InputError
from doa_sbl.model.typed import to_hertz

VERSION = 2  # version 1 has no lags, and an array without any is still written in it

Points = list[float | list[float]]
Pairs = list[tuple[float, float]]  # real and imaginary parts
Positive = Annotated[float, msgspec.Meta(gt=0, lt=1e300)]
Angle = Annotated[float, msgspec.Meta(ge=-360, le=360)]
Lags = list[Annotated[int, msgspec.Meta(ge=-MAX_LAG, le=MAX_LAG)]]


class _Part(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class _Calibration(_Part):
    id: int | None = None  # for people; it follows from the rest
    frequency: Positive | None = None
    gains: Pairs | None = None
    matrix: list[Pairs] | None = None
    noise: list[Positive | None] | None = None  # null for a dead channel
    lags: Lags | None = None


class _Patterns(_Part):
    limits: tuple[tuple[Angle, Angle], tuple[Angle, Angle]]
    counts: tuple[int, int]
    coefficients: list[Pairs]
    frequency: Positive | None = None
    misfit: float = 0.0


class _Document(_Part):
    name: str = ""
    comment: str = ""
    unit: str | None = None
    frequency: Positive | None = None
    speed: Positive | None = None
    positions: Points | None = None
    tx: Points | None = None
    rx: Points | None = None
    legs: tuple[Points, Points] | None = None
    left_out: list[Annotated[int, msgspec.Meta(ge=0, le=1 << 30)]] = []
    distance: Positive | None = None
    roll: Angle = 0.0
    calibration: _Calibration | None = None
    removed_lags: Lags | None = None  # in a recording's array
    patterns: _Patterns | None = None


def encode(array: SensorArray) -> bytes:
    """The file's content, with one field a line."""
    fields = {name: value for name, value in to_fields(array).items() if value is not None}
    lines = [f'  "{name}": {json.dumps(value)}' for name, value in fields.items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def decode(content: bytes) -> SensorArray:
    """The array in a file's content."""
    fields = parse_json(content)
    return from_fields({"positions": fields} if isinstance(fields, list) else fields)


def to_fields(array: SensorArray) -> dict[str, Any]:
    """The array as plain data."""
    fields: dict[str, Any] = {"format": ARRAY, "version": 1, "unit": array.unit}
    fields |= {name: _plain(getattr(array, name)) for name in ("frequency", "speed", "distance")}
    fields |= {"positions": _plain(array.coordinates), "legs": _plain(array.legs), "left_out": list(array.left_out)}
    if array.roll:
        fields["roll"] = array.roll
    if calibration := array.calibration:
        fields["calibration"] = {
            "id": calibration.id,
            "frequency": _plain(calibration.frequency),
            "matrix" if calibration.has_coupling else "gains": _pairs(calibration.mixing),
            "noise": [None if level == math.inf else level for level in calibration.noise.tolist()],
        }
        if calibration.lags.any():
            fields["version"], fields["calibration"]["lags"] = VERSION, calibration.lags.tolist()
    if array.removed_lags is not None:
        fields["version"], fields["removed_lags"] = VERSION, array.removed_lags.tolist()
    if patterns := array.patterns:
        simple = {name: _plain(getattr(patterns, name)) for name in ("frequency", "misfit", "limits", "counts")}
        fields["patterns"] = simple | {"coefficients": _pairs(patterns.coefficients)}
    return fields


def from_fields(fields: Any) -> SensorArray:
    """The inverse of `to_fields`. Only `positions`, or `tx` and `rx`, must be there."""
    fields = own_fields(fields, ARRAY, VERSION)
    if "array" in fields:
        raise InputError("It holds settings. Give it as --settings.")
    try:
        document = msgspec.convert(_in_hertz(fields), _Document, strict=False)
    except (msgspec.ValidationError, ValueError) as error:
        raise InputError(f"{error}. Correct that field; docs/arrays.md lists them.") from None
    array = _geometry(document).changed(roll=document.roll)
    if stored := document.calibration:
        if (stored.gains is None) == (stored.matrix is None):
            raise InputError("Its calibration needs either 'gains' or 'matrix'. Calibrate again.")
        noise = None if stored.noise is None else [level or math.inf for level in stored.noise]
        mixing = _complex(stored.gains or stored.matrix)
        array = array.calibrated(Calibration(mixing, noise, stored.frequency, stored.lags))
    if document.removed_lags is not None:
        array = array.changed(removed_lags=as_lags(document.removed_lags, len(array)))
    return array.without(document.left_out).focused(document.distance)


def _in_hertz(fields: dict[str, Any]) -> dict[str, Any]:
    typed = fields.get("frequency")
    return fields | {"frequency": to_hertz(typed)} if isinstance(typed, str) else fields


def _geometry(document: _Document) -> SensorArray:
    units: dict[str, Any] = {"unit": document.unit, "frequency": document.frequency, "speed": document.speed}
    given: list[Any] = [document.positions, document.tx, document.rx]
    if [part is not None for part in given] not in ([True, False, False], [False, True, True]):
        raise InputError("It must give either 'positions', or both 'tx' and 'rx'.")
    if document.positions is None:
        return mimo(given[1], given[2], **units)
    if document.patterns:
        points = as_points(given[0])
        return MeasuredArray.from_fit(points, _patterns(document.patterns, len(points)))
    array = SensorArray(given[0], **units)
    if document.legs is None:
        return array
    tx, rx = (as_points(side) for side in document.legs)
    if not len(tx) == len(rx) == len(array) or not np.allclose(tx + rx, array.coordinates):
        raise InputError("Its 'legs' do not add up to its 'positions'. Correct them, or give 'tx' and 'rx' instead.")
    return array.changed(legs=np.stack([tx, rx]))


def _patterns(stored: _Patterns, size: int) -> Patterns:
    """Compiled code trusts these shapes, so they are checked in full."""
    check_size(size)
    coefficients = _complex(stored.coefficients)
    spans = zip(stored.limits, stored.counts, strict=True)
    if not (
        all((low == high and count == 1) or (low < high <= low + 360 and count > 3) for (low, high), count in spans)
        and coefficients.shape == (math.prod(stored.counts), size)
        and np.isfinite(coefficients).all()
        and coefficients.any(axis=1).all()
    ):
        raise InputError("Its patterns are damaged. Make the file again from the measured table.")
    return Patterns(coefficients, stored.limits, stored.counts, stored.frequency, stored.misfit)


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist()


def _pairs(values: NDArray[np.complex128]) -> Any:
    return np.stack([values.real, values.imag], axis=-1).tolist()


def _complex(pairs: Any) -> NDArray[np.complex128]:
    try:
        return np.array(pairs, float).view(complex)[..., 0]
    except (ValueError, IndexError):
        raise InputError("A table of complex numbers in it is empty or has rows of different lengths.") from None
