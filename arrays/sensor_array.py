"""An array of elements at known positions."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.errors import InputError
from arrays.response import Manifold, respond_to_each

SPEED_OF_LIGHT = 299_792_458.0
METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}
MAX_ELEMENTS = 4096


class SensorArray:
    """Elements at any positions, in the order of the data's rows.

    Args:
        positions: (M,) along y, (M, 2) as x and y, or (M, 3).
        unit: None for wavelengths, or "m", "cm" or "mm".
        frequency: the carrier in Hz, which turns `unit` into wavelengths. `at` can supply it later.
        speed: of the wave in m/s; that of light by default.
    """

    def __init__(
        self,
        positions: ArrayLike,
        *,
        unit: str | None = None,
        frequency: float | None = None,
        speed: float | None = None,
    ) -> None:
        if unit is not None and unit not in METRES:
            raise InputError(f"Unknown unit {unit!r}. Use 'm', 'cm' or 'mm', or no unit for wavelengths.")
        for name, value in (("frequency", frequency), ("speed", speed)):
            if value is not None and unit is None:
                raise InputError(
                    f"A {name} was given, but the positions have no unit, so they are wavelengths already. "
                    f"Add the unit ('m', 'cm' or 'mm'), or leave the {name} out."
                )
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The {name} must be a positive number, not {value}.")
        self.coordinates = as_points(positions)
        check_size(len(self.coordinates))
        if not np.ptp(self.coordinates, axis=0).any():
            raise InputError("All elements are at the same place. Give each its own position.")
        self.coordinates.flags.writeable = False
        self.unit, self.frequency, self.speed = unit, frequency, speed

    def __len__(self) -> int:
        return len(self.coordinates)

    def __repr__(self) -> str:
        carrier = f" at {self.frequency:g} Hz" if self.frequency else ""
        return f"SensorArray({len(self)} elements, in {self.unit or 'wavelengths'}{carrier})"

    @property
    def positions(self) -> NDArray[np.float64]:
        """(M, 3), in wavelengths. `coordinates` holds the same in the unit that was given."""
        if self.unit is None:
            return self.coordinates
        if self.frequency is None:
            raise InputError(f"The positions are in {self.unit}, so the carrier is needed. Give the frequency in Hz.")
        return self.coordinates * (METRES[self.unit] * self.frequency / (self.speed or SPEED_OF_LIGHT))

    @property
    def manifold(self) -> Manifold:
        """The array as `arrays.response.respond` takes it."""
        return Manifold(positions=self.positions.T)

    @property
    def channel_weights(self) -> NDArray[np.float64] | None:
        """(M,) factors that make the channels' noise equal, 0 for a channel left out; None if all are 1."""
        return None

    def at(self, frequency: float) -> "SensorArray":
        """The same hardware at another carrier, in Hz."""
        return SensorArray(self.coordinates, unit=self.unit, frequency=frequency, speed=self.speed)

    def centred(self) -> "SensorArray":
        """The same array with its phase reference at its centroid."""
        return SensorArray(self.positions - self.positions.mean(axis=0))

    def steering(self, azimuth: ArrayLike, elevation: ArrayLike = 0) -> NDArray[np.complex128]:
        """The response to directions in degrees: (M,) for one, and the dictionary (M, N) for N."""
        return self.response(azimuth, elevation)[0].copy()

    def response(self, azimuth: ArrayLike, elevation: ArrayLike = 0) -> NDArray[np.complex128]:
        """(3, M, ...): the steering vectors, and their derivatives per radian of azimuth and of elevation."""
        directions = np.radians(np.stack(np.broadcast_arrays(azimuth, elevation), axis=-1), dtype=float)
        out = np.empty((directions.size // 2, 3, len(self)), complex)
        respond_to_each(self.manifold, np.ascontiguousarray(directions.reshape(-1, 2)), out)
        return np.moveaxis(out, 0, -1).reshape(3, len(self), *directions.shape[:-1])


def check_size(count: int) -> None:
    """Refuse an element count that no array can have."""
    if not 2 <= count <= MAX_ELEMENTS:
        raise InputError(f"An array needs 2 to {MAX_ELEMENTS} elements, not {count}.")


def as_points(positions: ArrayLike) -> NDArray[np.float64]:
    """Positions (M,) along y, (M, 2) or (M, 3) as a new (M, 3) array."""
    try:
        given = np.asarray(positions).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError("Positions must be real numbers, with the same count in each row.") from None
    if given.ndim not in (1, 2) or (given.ndim == 2 and given.shape[1] not in (1, 2, 3)):
        raise InputError(f"Positions must be (M,), (M, 2) or (M, 3), one row an element, but are {given.shape}.")
    if not np.isfinite(given).all():
        raise InputError("The positions hold NaN or infinity. Give every element finite coordinates.")
    points = np.zeros((len(given), 3))
    if given.size == len(given):
        points[:, 1] = given.ravel()
    else:
        points[:, : given.shape[1]] = given
    return points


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
