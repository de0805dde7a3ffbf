"""One estimate as plain arrays, ready to draw."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from arrays.kinds import Reals
from doa_sbl.model.results import decibels

RANGE_DB = 45.0  # from the top of a plot to its floor


@dataclass(frozen=True)
class Spectrum:
    """Angles are degrees. `azimuths` rise, so a field of view across the back runs past 180."""

    method: str
    azimuths: Reals  # (A,)
    elevations: Reals  # (E,)
    beam_db: Reals  # (E, A)
    own_db: Reals | None  # (E, A) the method's own curve, if it has more than its sources
    directions: Reals  # (K, 2)
    errors: Reals  # (K, 2) standard errors
    power_db: Reals  # (K,)
    twins: list[Reals]  # (T, 2) for each source

    @classmethod
    def of(cls, estimate: Any, method: str, *, has_twins: bool = False) -> "Spectrum":
        """The search for twins costs more than all the rest, so it is made only if there may be some."""
        grid = estimate.grid
        width = int(np.count_nonzero(grid[:, 1] == grid[0, 1]))
        azimuths = grid[:width, 0]
        own = estimate.spectrum
        return cls(
            method,
            azimuths + 360 * (azimuths < azimuths[0]),
            grid[::width, 1],
            decibels(estimate.beam).reshape(-1, width),
            decibels(own).reshape(-1, width) if np.count_nonzero(own) > len(estimate) else None,
            estimate.directions,
            np.stack([estimate.azimuth_std, estimate.elevation_std], axis=1),
            decibels(estimate.power),
            estimate.twins if has_twins else [np.empty((0, 2))] * len(estimate),
        )

    @property
    def axis(self) -> int:
        """The angle that a curve runs along: 0 for azimuth, or 1 for an upright line that sees only elevation."""
        return int(len(self.azimuths) == 1)

    @property
    def angles(self) -> Reals:
        return self.elevations if self.axis else self.azimuths

    @property
    def has_two_angles(self) -> bool:
        return min(self.beam_db.shape) > 1

    @property
    def span(self) -> tuple[float, float]:
        """The ends of the plotted angle. A full turn, whose grid leaves one end out, is closed."""
        low, high = float(self.angles[0]), float(self.angles[-1])
        step = (high - low) / max(len(self.angles) - 1, 1)
        return (high - 360, high) if high - low + step > 359.99 else (low, max(high, low + 1e-3))

    @property
    def peak_db(self) -> float:
        return float(max(self.beam_db.max(), self.power_db.max(initial=-np.inf)))

    def turns(self, angles: Reals) -> Reals:
        """Angles of the plotted kind as parts of a colour wheel. Its ends meet only for a full circle."""
        low, high = self.span
        return (self.along(angles) - low) / min(1.25 * (high - low), 360)

    def curve(self, values: Reals) -> Reals:
        """Values (E, A) along `angles`. With two angles, the highest of the cuts at the sources' elevations."""
        if not self.has_two_angles:
            return values.ravel()
        cuts = np.abs(self.elevations - self.directions[:, 1:]).argmin(axis=1)
        return values[cuts].max(axis=0) if len(cuts) else values[values.max(axis=1).argmax()]

    def along(self, angles: Reals) -> Reals:
        """Angles of the plotted kind, moved by whole turns to lie nearest the field of view."""
        start = sum(self.span) / 2 - 180
        return start + (angles - start) % 360


class Ceiling:
    """The top of a dB scale. It rises at once and falls reluctantly, so that the plot holds still."""

    _STEP_DB, _HOLD_SECONDS = 5.0, 3.0

    def __init__(self) -> None:
        self._top, self._needed_at = -math.inf, 0.0

    def follow(self, peak_db: float) -> float:
        now, wanted = time.monotonic(), self._STEP_DB * math.ceil((peak_db + 3) / self._STEP_DB)
        if wanted > self._top or wanted < self._top - RANGE_DB + 10 or now - self._needed_at > self._HOLD_SECONDS:
            self._top = wanted
        if wanted >= self._top - self._STEP_DB:
            self._needed_at = now
        return self._top
