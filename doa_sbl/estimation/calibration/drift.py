"""How far the channels' gains have moved from a calibration, as the sources of ordinary frames show it.

One frame cannot tell an error of gain from noise. But the error is the same in every frame, and the noise is not.
"""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from arrays.sensor_array import SensorArray

_FRAMES = 100
_SNAPSHOTS = 64  # of a frame
_GHOSTS_DB = 9.0  # a source this much weaker may be the very error, taken for a wave


class DriftMeter:
    """Compares each channel with what the sources that were found should give it, over the latest frames."""

    def __init__(self, array: SensorArray) -> None:
        self.array, self._used = array, array.in_use
        self._weights = 1 if array.channel_weights is None else array.channel_weights[self._used, None]
        self._sums: deque[NDArray[Any]] = deque(maxlen=_FRAMES)

    def add(self, frame: NDArray[Any], directions: Reals, power_db: Reals) -> None:
        """A frame (M, L), and its sources' directions (K, 2) in degrees and powers (K,)."""
        directions = directions[power_db > power_db.max(initial=-np.inf) - _GHOSTS_DB]
        if not 0 < 2 * len(directions) <= self._used.sum():
            return
        heard = frame[self._used, :_SNAPSHOTS] * self._weights
        atoms = self.array.steering(*directions.T)[self._used] * self._weights
        fitted = atoms @ np.linalg.lstsq(atoms, heard, rcond=None)[0]
        sums = np.sum([heard - fitted, fitted] * fitted.conj(), axis=2)
        if (power := sums[1].real.sum()) > 0:
            self._sums.append(sums / power)

    @property
    def error(self) -> float | None:
        """The rms error of the complex gains, as a share of them; None until enough frames have had sources."""
        if len(self._sums) < _FRAMES:
            return None
        sums = np.array(self._sums)
        even, odd = (sums[start::2, 0].sum(axis=0) / (sums[start::2, 1].sum(axis=0) + 1e-30) for start in (0, 1))
        return float(np.sqrt(max(np.mean(even * odd.conj()).real, 0)))  # the two halves share no noise
