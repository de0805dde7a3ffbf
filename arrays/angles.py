"""Conversions between angles, vectors and compass bearings."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.errors import InputError


def unit_vectors(directions: ArrayLike) -> NDArray[np.float64]:
    """(N, 3) vectors toward directions (N, 2) of azimuth and elevation in degrees."""
    azimuth, elevation = np.radians(np.reshape(directions, (-1, 2))).T
    flat = np.cos(elevation)
    return np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)], axis=1)


def directions_of(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """(N, 2) azimuth and elevation in degrees of vectors (N, 3)."""
    x, y, z = vectors.T
    return np.degrees(np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], axis=1))


def wrap(azimuth: ArrayLike) -> NDArray[np.float64]:
    """Azimuths in degrees, brought into (-180, 180]."""
    azimuth = np.asarray(azimuth, float)
    return azimuth - 360 * np.ceil((azimuth - 180) / 360)


def compass_bearing(azimuth: ArrayLike, heading: float) -> NDArray[np.float64]:
    """Degrees clockwise from north, in [0, 360), for a level array whose +x axis points at the bearing `heading`."""
    if not math.isfinite(heading):
        raise InputError(f"The heading must be a number of degrees clockwise from north, not {heading}.")
    return np.round(heading - np.asarray(azimuth, float), 9) % 360
