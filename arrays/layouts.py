"""Common layouts. Lengths are wavelengths, unless `unit` and `frequency` are given as for `SensorArray`."""

import math
from numbers import Integral
from typing import TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from arrays.errors import InputError
from arrays.sensor_array import MAX_ELEMENTS, SensorArray, as_points, check_size


class Units(TypedDict, total=False):
    unit: str | None
    frequency: float | None
    speed: float | None


def ula(n: int, spacing: float | None = None, **units: Unpack[Units]) -> SensorArray:
    """A uniform line of `n` elements along +y, from the origin."""
    spacing = _spacing(spacing, units)
    _check(spacing, n)
    return SensorArray(spacing * np.arange(n), **units)


def uca(n: int, radius: float, **units: Unpack[Units]) -> SensorArray:
    """A circle of `n` elements in the xy-plane, from +x toward +y."""
    _check(radius, n)
    turn = 2 * np.pi * np.arange(n) / n
    return SensorArray(radius * np.stack([np.cos(turn), np.sin(turn)], axis=1), **units)


def kraken(n: int, radius: float, **units: Unpack[Units]) -> SensorArray:
    """A circle as KrakenSDR numbers it: `uca`, but clockwise."""
    return SensorArray(uca(n, radius).coordinates * [1, -1, 1], **units)


def ura(ny: int, nz: int, spacing: float | None = None, **units: Unpack[Units]) -> SensorArray:
    """A panel in the yz-plane that faces +x, with y running fastest."""
    spacing = _spacing(spacing, units)
    _check(spacing, ny, nz)
    check_size(ny * nz)
    z, y = np.divmod(np.arange(ny * nz), ny)
    return SensorArray(spacing * np.stack([0 * y, y, z], axis=1), **units)


def coprime(m: int, n: int, spacing: float | None = None, **units: Unpack[Units]) -> SensorArray:
    """The extended coprime line: `n` elements `m` steps apart and 2 `m` elements `n` steps apart, in rising y."""
    spacing = _spacing(spacing, units)
    _check(spacing, m, n)
    if math.gcd(m, n) != 1:
        raise InputError(f"{m} and {n} share the factor {math.gcd(m, n)}. Choose a coprime pair, such as 3 and 5.")
    return SensorArray(spacing * np.union1d(m * np.arange(n), n * np.arange(2 * m)), **units)


def nested(inner: int, outer: int, spacing: float | None = None, **units: Unpack[Units]) -> SensorArray:
    """A two-level nested line: `inner` elements one step apart, then `outer` elements `inner` + 1 steps apart."""
    spacing = _spacing(spacing, units)
    _check(spacing, inner, outer)
    return SensorArray(spacing * np.r_[np.arange(inner), (inner + 1) * np.arange(1, outer + 1) - 1], **units)


def mimo(tx: ArrayLike, rx: ArrayLike, **units: Unpack[Units]) -> SensorArray:
    """The virtual array of transmitters and receivers, each given as positions; the receiver runs fastest."""
    transmitters, receivers = as_points(tx), as_points(rx)
    check_size(len(transmitters) * len(receivers))
    legs = np.stack(np.broadcast_arrays(transmitters[:, None], receivers)).reshape(2, -1, 3)
    return SensorArray(legs.sum(axis=0), **units).changed(legs=legs)


def _spacing(spacing: float | None, units: Units) -> float:
    """Half a wavelength by default. Half a millimetre would be nobody's meaning."""
    if spacing is None and units.get("unit"):
        raise InputError(f"With the unit {units['unit']}, the layout needs its spacing in that unit. Add it.")
    return 0.5 if spacing is None else spacing


def _check(length: float, *counts: int) -> None:
    if not 0 < length < math.inf:
        raise InputError(f"A spacing or radius must be a positive number, not {length}.")
    for count in counts:
        if not isinstance(count, Integral) or not 1 <= count <= MAX_ELEMENTS:
            raise InputError(f"An element count must be a whole number up to {MAX_ELEMENTS}, not {count}.")
