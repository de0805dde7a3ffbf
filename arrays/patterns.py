"""Element patterns as splines."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Patterns:
    """What is left of measured responses once the plane wave over the elements' phase centres is taken out."""

    coefficients: NDArray[np.complex128]  # (A E, M) of cubic B-splines, with elevation running fastest
    limits: tuple[tuple[float, float], ...]  # (low, high) of azimuth and of elevation, in degrees
    counts: tuple[int, ...]  # A and E: three more than the cells between the limits, or 1 for a fixed angle
    frequency: float | None = None  # Hz
    misfit: float = 0.0  # the share of a response's power that the splines miss, on rows that they were not fitted to

    @property
    def knots(self) -> NDArray[np.float64]:
        """(2, 3) as `Manifold.knots`."""
        low, high = np.radians(self.limits).T
        return np.stack([(low + high) / 2, (high - low) / np.subtract(self.counts, 3), self.counts], axis=1)

    def select(self, index: NDArray[np.intp]) -> "Patterns":
        """The patterns of these elements alone."""
        return replace(self, coefficients=np.ascontiguousarray(self.coefficients[:, index]))
