"""An array that is known by its measured responses."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.angles import wrap
from arrays.errors import InputError
from arrays.patterns import Patterns
from arrays.sensor_array import SensorArray, check_size

MAX_TABLE = 1 << 22  # elements times directions
_FEWEST_ANGLES = 5
_WIDEST_GAP = 45.0  # degrees
_WORST_MISFIT = 0.3


class MeasuredArray(SensorArray):
    """Measured responses in place of positions. The field of view is what the table covers.

    Rows may be noisy, unevenly spaced, repeated or in any order, and each direction may have any common phase and
    level. A direction with a NaN is skipped. `positions` holds the phase centres that fit best, in wavelengths.

    Args:
        azimuth: (N,) of the source, in degrees.
        responses: complex (M, N); or (M, A, E) on a grid of A azimuths and E elevations.
        elevation: (N,), or one number for a cut at that elevation; 0 by default.
        frequency: of the measurement in Hz. If given, other carriers are refused.
    """

    def __init__(
        self,
        azimuth: ArrayLike,
        responses: ArrayLike,
        elevation: ArrayLike | None = None,
        *,
        frequency: float | None = None,
    ) -> None:
        from arrays.smoothing import fit_patterns
        from arrays.unwinding import hidden_spacing, unwind

        directions, table = _usable_rows(azimuth, responses, 0.0 if elevation is None else elevation)
        limits = (_azimuth_limits(directions[:, 0]), (float(directions[:, 1].min()), float(directions[:, 1].max())))
        middle = sum(limits[0]) / 2
        directions[:, 0] = middle + wrap(directions[:, 0] - middle)
        limits = _checked_limits(directions, limits)
        levels = np.linalg.norm(table, axis=1, keepdims=True)
        positions, rest = unwind(directions, table / levels * np.sqrt(table.shape[1]), limits)
        if spacing := hidden_spacing(directions, table / levels, positions):
            raise InputError(
                f"The table's angles are too far apart: its phases fit elements {spacing:.1f} wavelengths apart, which "
                "turn by over half a cycle from one angle to the next. Measure in steps of at most "
                f"{np.degrees(0.4 / spacing):.0f} degrees."
            )
        patterns = fit_patterns(directions, rest, levels[:, 0] ** 2, limits)
        if patterns.misfit > _WORST_MISFIT:
            raise InputError(
                f"The responses do not change smoothly with the angle: {patterns.misfit:.0%} of a row's power cannot "
                "be predicted from the others. Check that the angles and phases are in degrees and belong to these "
                "rows, or measure with a finer step or less noise."
            )
        self._set(coordinates=positions, patterns=patterns)
        if frequency is not None:
            self._set(carrier=self.tuned(frequency).carrier, patterns=replace(patterns, frequency=frequency))

    @classmethod
    def from_fit(cls, positions: NDArray[np.float64], patterns: Patterns) -> Self:
        """The array whose phase centres (M, 3) and patterns were fitted before."""
        return cls.__new__(cls).changed(coordinates=positions, patterns=patterns, carrier=patterns.frequency)


def _usable_rows(
    azimuth: ArrayLike, responses: ArrayLike, elevation: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.complex128]]:
    """Directions (N, 2) and responses (N, M), without those that are missing."""
    try:
        azimuths, elevations = (np.ravel(angles).astype(float, casting="same_kind") for angles in (azimuth, elevation))
        table = np.asarray(responses).astype(complex, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError("A measured array needs real angles in degrees, and complex responses (M, N).") from None
    if table.shape[1:] == (len(azimuths), len(elevations)):
        azimuths, elevations = (mesh.ravel() for mesh in np.meshgrid(azimuths, elevations, indexing="ij"))
        table = table.reshape(len(table), -1)
    if table.ndim != 2 or {table.shape[1], len(azimuths), len(elevations)} - {1, table.shape[1]}:
        raise InputError(
            f"With {len(azimuths)} azimuths and {len(elevations)} elevations the responses must be "
            f"(M, {max(len(azimuths), len(elevations))}), but are {table.shape}."
            + " Transpose them?"
            * (table.shape[:1] == azimuths.shape)
        )
    check_size(len(table))
    if table.size > MAX_TABLE:
        raise InputError(f"The table holds {table.size} responses, and the limit is {MAX_TABLE}. Use a coarser step.")
    directions = np.stack(np.broadcast_arrays(azimuths, elevations, table[0].real)[:2], axis=1)
    is_usable = np.isfinite(directions).all(axis=1) & np.isfinite(table).all(axis=0) & table.any(axis=0)
    if is_usable.sum() < _FEWEST_ANGLES:
        raise InputError(f"The table has {is_usable.sum()} complete directions, but needs at least {_FEWEST_ANGLES}.")
    if np.abs(directions[is_usable, 1]).max() > 90:
        raise InputError("Elevations must lie within -90 to 90 degrees. For theta from the z axis, give 90 - theta.")
    table = table[:, is_usable].T
    return directions[is_usable], table / np.abs(table).max()


def _azimuth_limits(azimuths: NDArray[np.float64]) -> tuple[float, float]:
    """The circle less its widest gap, or all of it if that gap is much like the others."""
    ordered = np.unique(wrap(azimuths))
    gaps = np.diff(ordered, append=ordered[0] + 360)
    if gaps.max() <= min(4 * np.median(gaps) + 1e-6, _WIDEST_GAP):
        return -180.0, 180.0
    half = float(360 - gaps.max()) / 2
    middle = float(wrap(ordered[gaps.argmax()] - half))
    return round(middle - half, 9), round(middle + half, 9)


def _checked_limits(
    directions: NDArray[np.float64], limits: tuple[tuple[float, float], tuple[float, float]]
) -> tuple[tuple[float, float], tuple[float, float]]:
    """The limits, with an angle that only jitters taken as fixed."""
    spans = []
    for name, angles, (low, high) in zip(("azimuth", "elevation"), directions.T, limits, strict=True):
        distinct = np.unique(angles)
        if high - low < 1:
            low = high = float(np.median(angles))
        elif len(distinct) < 3 or np.diff(distinct).max() > _WIDEST_GAP:
            raise InputError(
                f"The table has {len(distinct)} values of {name}, up to {np.diff(distinct).max():g} degrees apart. "
                f"It needs one, or at least three with no gap over {_WIDEST_GAP:g} degrees."
            )
        spans.append((low, high))
    if max(high - low for low, high in spans) <= 2 * np.pi + 1e-3:
        raise InputError("The table's angles span under 7 degrees. If they are radians, convert them to degrees.")
    return spans[0], spans[1]
