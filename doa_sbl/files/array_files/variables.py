"""Positions or measured responses as the variables of a MAT or NumPy file."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.layouts import mimo
from arrays.measured import MAX_TABLE, MeasuredArray
from arrays.sensor_array import SensorArray
from doa_sbl.files.array_files.columns import angle_kind, source_angles
from doa_sbl.files.captures import read_capture
from doa_sbl.files.captures.contents import reading
from doa_sbl.files.element_values import complex_parts
from doa_sbl.files.header import part_of
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings

_MOST_VALUES = 3 * MAX_TABLE


def read_variables(path: Path) -> SensorArray:
    """`positions`, or `tx` and `rx`; or angles and responses, as one complex variable or a pair of real ones."""
    loaded = _load(path)
    named = {name: np.squeeze(value) for name, value in loaded.items() if np.asarray(value).dtype.kind in "iufc"}
    lower = {name.lower(): value for name, value in named.items()}
    if any(map(angle_kind, named)):
        return _measured(named, lower.get("frequency"))
    if {"tx", "rx"} <= set(lower):
        return mimo(np.atleast_1d(lower["tx"]), np.atleast_1d(lower["rx"]))
    if "positions" not in lower and len(lower) != 1:
        raise InputError(
            "It must hold 'positions', or 'tx' and 'rx', or 'azimuth' and 'responses', as arrays of numbers only."
        )
    points = lower.get("positions", next(iter(lower.values())))
    if points.dtype.kind == "c":
        raise InputError("Responses need their angles. Save 'azimuth' and 'responses' together, as .npz or .mat.")
    return SensorArray(points.T if points.ndim == 2 and len(points) <= 3 < points.shape[1] else points)


def _measured(named: dict[str, NDArray[Any]], frequency: NDArray[Any] | None) -> MeasuredArray:
    real = {name: values for name, values in named.items() if values.dtype.kind != "c"}
    azimuth, elevation = source_angles({name: values.astype(float) for name, values in real.items()})
    tables = [values for values in named.values() if values.dtype.kind == "c" and values.ndim > 1]
    parts = {name: values for name, values in real.items() if values.ndim > 1 and not angle_kind(name)}
    if not tables and len({values.shape for values in parts.values()}) == 1:
        tables = complex_parts([item for item in parts.items() if part_of(item[0])])
    if len(tables) != 1 or (frequency is not None and (frequency.size != 1 or frequency.dtype.kind == "c")):
        raise InputError("It must hold one table at one frequency: complex 'responses', or 'db' and 'deg'.")
    table, count = tables[0], max(azimuth.size, 0 if elevation is None else elevation.size)
    if table.ndim == 2 and table.shape[1] != count == table.shape[0]:
        table = table.T
    elif table.ndim == 3 and azimuth.ndim == 2:  # angles as a mesh
        table = (table if table.shape[1:] == azimuth.shape else np.moveaxis(table, -1, 0)).reshape(-1, count)
    return MeasuredArray(azimuth, table, elevation, frequency=None if frequency is None else float(frequency))


def _load(path: Path) -> dict[str, NDArray[Any]]:
    contents = read_capture(path, Settings())
    stored = {name: segment.samples for name, segment in contents.variables.items()}
    if contents.segments:
        stored["positions"] = contents.segments[0].samples
    try:
        count = sum(math.prod(values.shape) for values in stored.values())
        if count > _MOST_VALUES:
            raise InputError(f"It holds {count} values, and the limit is {_MOST_VALUES}. Save the array's alone.")
        with reading():
            return {name: values.read(0, 0, values.shape[0]) for name, values in stored.items()} | contents.singles
    finally:
        contents.close()
