"""An array of elements at known positions."""

import copy
import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.calibration import Calibration, as_lags, check_frequency
from arrays.departures import depart_address
from arrays.errors import InputError
from arrays.patterns import Patterns
from arrays.response import Manifold, respond_to_each

SPEED_OF_LIGHT = 299_792_458.0
METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}
MAX_ELEMENTS = 4096

_PIECE = 1 << 16  # values of a dictionary
_NO_PARTS: dict[str, Any] = {"gains": np.empty(0)} | dict.fromkeys(
    ("legs", "patterns", "knots", "coupling"), np.empty((0, 0))
)


class SensorArray:
    """Elements at any positions, in the order of the data's rows. An array never changes; its methods return others.

    Args:
        positions: (M,) along y, (M, 2) as x and y, or (M, 3).
        unit: None for wavelengths, or "m", "cm" or "mm".
        frequency: the carrier in Hz, which turns `unit` into wavelengths. `at` can supply it later.
        speed: of the wave in m/s; that of light by default.
    """

    coordinates: NDArray[np.float64]  # (M, 3) in `unit`
    unit: str | None = None
    frequency: float | None = None
    speed: float | None = None
    carrier: float | None = None  # `frequency`, or for an array in wavelengths that of its data, if known
    legs: NDArray[np.float64] | None = None  # (2, M, 3) in `unit`: the TX and the RX of each virtual element
    distance: float | None = None  # of the sources, in `unit`
    patterns: Patterns | None = None
    calibration: Calibration | None = None
    left_out: tuple[int, ...] = ()
    removed_lags: NDArray[np.intp] | None = None  # (M,) that have been taken out of its data already
    roll: float = 0.0  # degrees about +x by which `rolled` has turned the coordinates
    origin: str | None = None  # the file that it was read from
    _reach: NDArray[np.float64] = np.empty((0, 0, 3))  # the antennas, seen from where `distance` starts

    def __init__(
        self,
        positions: ArrayLike,
        *,
        unit: str | None = None,
        frequency: float | None = None,
        speed: float | None = None,
    ) -> None:
        unit = standard_unit(unit)
        _check_units(unit, frequency, speed)
        coordinates = as_points(positions)
        check_size(len(coordinates))
        if not np.ptp(coordinates, axis=0).any():
            raise InputError("All elements are at the same place. Give each its own position.")
        self._set(coordinates=coordinates, unit=unit, frequency=frequency, speed=speed, carrier=frequency)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("An array cannot change, since estimators are prepared for it. Build another.")

    def __len__(self) -> int:
        return len(self.coordinates)

    def __repr__(self) -> str:
        carrier = f" at {self.carrier:g} Hz" if self.carrier else ""
        state = ", calibrated" * bool(self.calibration) + f", without {list(self.left_out)}" * bool(self.left_out)
        return f"{type(self).__name__}({len(self)} elements, in {self.unit or 'wavelengths'}{carrier}{state})"

    @property
    def positions(self) -> NDArray[np.float64]:
        """(M, 3), in wavelengths. `coordinates` holds the same in the unit that was given."""
        return self.coordinates if self.unit is None else self.coordinates * self._scale

    @property
    def manifold(self) -> Manifold:
        """The array as `arrays.response.respond` takes it."""
        parts: dict[str, Any] = {}
        if self.distance is not None:
            legs = np.concatenate(self._reach.swapaxes(1, 2))
            parts |= {"distance": self.distance * self._scale, "legs": legs * self._scale}
        if self.patterns is not None:
            parts |= {"patterns": self.patterns.coefficients, "knots": self.patterns.knots}
        if self.calibration is not None:
            mixing = self.calibration.mixing
            parts["gains" if mixing.ndim == 1 else "coupling"] = mixing.T
        return Manifold(positions=self.positions.T, depart=depart_address() if parts else 0, **_NO_PARTS | parts)

    @property
    def channel_weights(self) -> NDArray[np.float64] | None:
        """(M,) factors that make the channels' noise equal, 0 for a channel left out; None if all are 1."""
        weights = np.ones(len(self)) if self.calibration is None else self.calibration.weights(self.left_out)
        weights[list(self.left_out)] = 0
        return None if (weights == 1).all() else weights

    @property
    def in_use(self) -> NDArray[np.bool_]:
        """(M,) False for a channel that was left out by hand, or was dead when the array was calibrated."""
        weights = self.channel_weights
        return np.ones(len(self), bool) if weights is None else weights > 0

    @property
    def lags(self) -> NDArray[np.intp] | None:
        """(M,) samples by which its data's channels are still behind the earliest; None if they are aligned."""
        if self.calibration is None or not self.calibration.lags.any():
            return None
        left = as_lags(self.calibration.lags - as_lags(self.removed_lags, len(self)), len(self))
        return left if left.any() else None

    @property
    def radius(self) -> float:
        """How far the antennas reach from the array's centre, in its own unit."""
        return float(np.linalg.norm(self._from_centre, axis=2).max())

    @property
    def repeated(self) -> list[tuple[int, int]]:
        """Each element in use that lies where an earlier one does, as (earlier, later).

        None are listed for a MIMO or measured array, where that is no slip.
        """
        if self.legs is not None or self.patterns is not None:
            return []
        used = np.flatnonzero(self.in_use)
        places = np.round(self.coordinates[used] / np.ptp(self.coordinates, axis=0).max(), 9)
        _, first, place = np.unique(places, axis=0, return_index=True, return_inverse=True)
        pairs = zip(used[first[place.ravel()]].tolist(), used.tolist(), strict=True)
        return [(earlier, later) for earlier, later in pairs if earlier != later]

    def at(self, frequency: float) -> Self:
        """The same hardware at another carrier, in Hz. Refused where its calibration or patterns cannot hold."""
        is_measured = self.patterns is not None or (self.calibration is not None and self.calibration.frequency)
        _check_units(self.unit or ("m" if is_measured else None), frequency, None)
        return self.tuned(frequency)

    def tuned(self, carrier: float) -> Self:
        """As `at`, but an array in wavelengths only notes the carrier, for a calibration to record and check."""
        _check_units("m", carrier, None)
        if self.calibration is not None:
            check_frequency(
                "The calibration was made", self.calibration.frequency, carrier, "Calibrate the plain array there."
            )
        if self.patterns is not None:
            check_frequency("The responses were measured", self.patterns.frequency, carrier, "Use a table for it.")
        return self.changed(frequency=carrier if self.unit else None, carrier=carrier)

    def centred(self) -> Self:
        """The array in wavelengths, with its phase reference at its centroid and its `channel_weights` applied."""
        weights, scale, calibration = self.channel_weights, self._scale, self.calibration
        if weights is not None:
            mixing = np.ones(len(self)) if calibration is None else calibration.mixing
            calibration = Calibration((mixing.T * weights).T)
        centre = self.positions[self.in_use].mean(axis=0)
        return self.changed(
            coordinates=self.positions - centre,
            legs=None if self.legs is None else self.legs * scale - centre / 2,
            distance=self.distance and self.distance * scale,
            _reach=self._reach * scale,
            calibration=calibration,
            left_out=(),
            **dict.fromkeys(("unit", "frequency", "speed")),
        )

    def focused(self, distance: float | None) -> Self:
        """The array for sources at `distance`, in its own unit; None or infinity for plane waves.

        Distance and direction are measured from the centroid of the elements as they are now. For a MIMO array that
        is midway between the centroids of TX and RX, and the wave travels both legs.
        """
        if distance is None or distance == math.inf:
            return self.changed(distance=None, _reach=SensorArray._reach)
        if not self.radius < distance:
            raise InputError(
                f"A source at {distance:g} {self.unit or 'wavelengths'} lies within the array, which reaches "
                f"{self.radius:.3g} from its centre. Give the distance in the array's own unit."
            )
        return self.changed(distance=float(distance), _reach=self._from_centre)

    def rolled(self, roll: float) -> Self:
        """The same hardware, mounted `roll` degrees right-handed about +x from upright. 180 is upside down."""
        if not (turn := math.radians((roll - self.roll) % 360)):
            return self
        if self.patterns is not None:
            raise InputError(f"Measured responses cannot be rolled by {roll:g} degrees. Measure the array as mounted.")
        cos, sin = round(math.cos(turn), 15), round(math.sin(turn), 15)
        rotation = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
        return self.changed(
            coordinates=self.coordinates @ rotation,
            legs=None if self.legs is None else self.legs @ rotation,
            _reach=self._reach @ rotation,
            roll=float(roll),
        )

    def calibrated(self, calibration: Calibration | None) -> Self:
        """The array with this calibration in place of any that it has."""
        if calibration is not None and len(calibration.mixing) != len(self):
            raise InputError(f"The calibration has {len(calibration.mixing)} channels, but the array {len(self)}.")
        array = self.changed(calibration=calibration, origin=None, removed_lags=None)._checked()
        return array.tuned(self.carrier) if self.carrier else array

    def after_alignment(self) -> Self:
        """The array for data from which its calibration's lags have been removed."""
        if self.calibration is None or self.lags is None:
            return self
        return self.changed(removed_lags=self.calibration.lags)

    def without(self, channels: ArrayLike) -> Self:
        """The array with these channels, from 0, ignored too. The data keep all M rows."""
        return self.changed(left_out=tuple(sorted({*self.left_out, *self._indices(channels).tolist()})))._checked()

    def select(self, channels: ArrayLike) -> Self:
        """The array of these channels alone, from 0, in this order. Coupling with the others is dropped."""
        index = self._indices(channels)
        check_size(len(index))
        return self.changed(
            coordinates=self.coordinates[index],
            legs=None if self.legs is None else self.legs[:, index],
            _reach=self._reach[:, index] if self.distance else self._reach,
            patterns=self.patterns and self.patterns.select(index),
            calibration=self.calibration and self.calibration.select(index),
            removed_lags=None if self.removed_lags is None else self.removed_lags[index],
            left_out=tuple(np.flatnonzero(np.isin(index, self.left_out)).tolist()),
        )._checked()

    def changed(self, **fields: Any) -> Self:
        """A copy with these fields replaced, unchecked. For code that builds arrays."""
        array = copy.copy(self)
        array._set(**fields)
        return array

    def steering(self, azimuth: ArrayLike, elevation: ArrayLike = 0) -> NDArray[np.complex128]:
        """The response to directions in degrees: (M,) for one, and the dictionary (M, N) for N."""
        azimuth, elevation = np.broadcast_arrays(azimuth, elevation)
        out, step = np.empty((len(self), azimuth.size), complex), 1 + _PIECE // len(self)
        for start in range(0, azimuth.size, step):  # in pieces, or the derivatives would triple the memory
            piece = slice(start, start + step)
            out[:, piece] = self.response(azimuth.flat[piece], elevation.flat[piece])[0]
        return out.reshape(len(self), *azimuth.shape)

    def response(self, azimuth: ArrayLike, elevation: ArrayLike = 0) -> NDArray[np.complex128]:
        """(3, M, ...): the steering vectors, and their derivatives per radian of azimuth and of elevation."""
        directions = np.radians(np.stack(np.broadcast_arrays(azimuth, elevation), axis=-1), dtype=float)
        out = np.empty((directions.size // 2, 3, len(self)), complex)
        respond_to_each(self.manifold, np.ascontiguousarray(directions.reshape(-1, 2)), out)
        return np.moveaxis(out, 0, -1).reshape(3, len(self), *directions.shape[:-1])

    @property
    def _from_centre(self) -> NDArray[np.float64]:
        """(1, M, 3), or (2, M, 3) for TX and RX: the antennas, seen from their centroid."""
        antennas = self.coordinates[None] if self.legs is None else self.legs
        return antennas - antennas.mean(axis=(0, 1))

    @property
    def _scale(self) -> float:
        """Wavelengths to one of the array's units."""
        if self.unit is None:
            return 1.0
        if self.frequency is None:
            raise InputError(f"The positions are in {self.unit}, so the carrier is needed. Give the frequency in Hz.")
        return METRES[self.unit] * self.frequency / (self.speed or SPEED_OF_LIGHT)

    def _set(self, **fields: Any) -> None:
        for value in fields.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
        vars(self).update(fields)

    def _indices(self, channels: ArrayLike) -> NDArray[np.intp]:
        index = np.ravel(channels)
        if index.size and (index.dtype.kind not in "iu" or index.min() < 0 or index.max() >= len(self)):
            raise InputError(f"This array's channels are numbered 0 to {len(self) - 1}, so it lacks {index.tolist()}.")
        return index.astype(np.intp)

    def _checked(self) -> Self:
        used = self.coordinates[self.in_use]
        if len(used) < 2 or (self.patterns is None and not np.ptp(used, axis=0).any()):
            raise InputError("Fewer than two elements at different places are left. Keep more channels.")
        return self


def standard_unit(unit: str | None) -> str | None:
    """A unit as it is typed, in lower case; None for wavelengths."""
    name = "" if unit is None else str(unit).strip().lower()
    return None if name in ("", "wavelength", "wavelengths") else name


def _check_units(unit: str | None, frequency: float | None, speed: float | None) -> None:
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
