"""Array files."""

from pathlib import Path

import numpy as np

from arrays.sensor_array import SensorArray


def load_array(
    path: str | Path, *, unit: str | None = None, frequency: float | None = None, speed: float | None = None
) -> SensorArray:
    """The array in a CSV file of positions with one header line."""
    return SensorArray(np.loadtxt(path, delimiter=",", skiprows=1), unit=unit, frequency=frequency, speed=speed)
