"""A quick look at a snapshot through the array's horizontal lines of elements.

Along such a line a wave has one angle, whatever its elevation. So one coarse scan, with each line's phase left free,
bounds what any direction can explain. On a large array that costs a thousandth of a fit at a wrong Doppler wrap.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.pipeline.radar.range_doppler import Indices

_GRID_LOSS = 0.02  # share of a wave's power that the nearest point of the scan may miss


class Lines:
    def __init__(self, array: SensorArray) -> None:
        self._array, used = array, np.flatnonzero(array.in_use)
        positions = array.positions[used]
        # Measured patterns may change with elevation in any way, so there each element stands alone.
        keys = positions[:, [0, 2]].round(2) + 0.0 if array.patterns is None else used[:, None]
        line = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        self.members = [used[line == n] for n in range(line.max() + 1)]
        widest = max(array.positions[members, 1].std() for members in self.members)
        self._sines = np.linspace(-1, 1, 2 + math.ceil(2 * math.pi * widest / math.sqrt(_GRID_LOSS)))
        atoms = (
            array.steering(np.degrees(np.arcsin(self._sines))) if array.patterns is None else np.ones((len(array), 2))
        )
        self._beams = [(atoms[m].conj() / np.linalg.norm(atoms[m], axis=0)).astype(np.complex64) for m in self.members]

    @property
    def count(self) -> int:
        return len(self.members)

    @property
    def looks(self) -> float:
        """About how many independent chances the scan gives to a high peak of noise."""
        return len(self._sines) / 2

    def scan(self, snapshots: NDArray[np.complex128]) -> tuple[Reals, Indices]:
        """For snapshots (C, M), the least share of the energy that one wave leaves, and the scan's best point."""
        scaled = (snapshots / (np.linalg.norm(snapshots, axis=1, keepdims=True) + 1e-300)).astype(np.complex64)
        power = np.zeros((len(scaled), len(self._sines)), np.float32)
        for members, beams in zip(self.members, self._beams, strict=True):
            power += np.abs(scaled[:, members] @ beams) ** 2
        best = power.argmax(axis=1)
        return np.maximum(1 - power[np.arange(len(best)), best].astype(float) / (1 - _GRID_LOSS), 0), best

    def waves(self, points: Indices) -> tuple[NDArray[np.complex128], Reals]:
        """(C, lines, M) each line's part of the response at these points of the scan, and (C, 1, 3) its direction."""
        atoms, toward = (
            np.zeros((len(points), len(self.members), len(self._array)), complex),
            np.zeros((len(points), 1, 3)),
        )
        for n, (members, beams) in enumerate(zip(self.members, self._beams, strict=True)):
            atoms[:, n, members] = beams[:, points].T.conj()
        toward[:, 0, 1] = self._sines[points]
        return atoms, toward


lines_of = functools.lru_cache(maxsize=64)(Lines)
