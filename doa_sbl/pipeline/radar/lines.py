"""A quick look at a snapshot through the array's horizontal lines of elements.

Along such a line a wave has one angle, whatever its elevation. So one coarse scan, with each line's phase left free,
bounds what any direction can explain. On a large array that costs a thousandth of a fit at a wrong Doppler wrap.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import kernel
from arrays.jit.lanes import SINGLES, load, splat, store
from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.pipeline.radar.doppler import Singles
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
        self._order, self._ends = np.concatenate(self.members), np.cumsum([len(m) for m in self.members])
        beams = np.concatenate(self._beams)
        padding = (0, 0), (0, 0), (0, -len(self._sines) % SINGLES)  # since a part of a vector is slow to load
        self._weights = np.pad(np.stack([beams.real, beams.imag], axis=1), padding)

    @property
    def count(self) -> int:
        return len(self.members)

    @property
    def looks(self) -> float:
        """About how many independent chances the scan gives to a high peak of noise."""
        return len(self._sines) / 2

    def scan(self, snapshots: NDArray[np.complex128]) -> tuple[Reals, Indices]:
        """For snapshots (C, M), the least share of the energy that one wave leaves, and the scan's best point."""
        left, best = np.empty(len(snapshots)), np.empty(len(snapshots), np.intp)
        work = np.empty((len(self._order), 2), np.float32), np.empty(self._weights.shape[2], np.float32)
        _scan(np.ascontiguousarray(snapshots, complex), self._order, self._ends, self._weights, *work, left, best)
        return left, best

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


@kernel
def _scan(
    snapshots: NDArray[np.complex128],
    order: Indices,
    ends: Indices,
    weights: Singles,
    scaled: Singles,
    power: Singles,
    left: Reals,
    best: Indices,
) -> None:
    """`weights` (elements, 2, points) are for the elements in `order`, line by line up to each of `ends`."""
    for c in range(len(snapshots)):
        snapshot, energy = snapshots[c], 1e-300
        for value in snapshot:
            energy += value.real * value.real + value.imag * value.imag
        scale, zero = 1 / math.sqrt(energy), splat(np.float32(0))
        for m in range(len(order)):
            scaled[m, 0], scaled[m, 1] = snapshot[order[m]].real * scale, snapshot[order[m]].imag * scale
        for first in range(0, len(power), SINGLES):
            total = zero
            for line in range(len(ends)):
                real = imag = zero
                for m in range(ends[line - 1] if line else 0, ends[line]):
                    a, b = load(weights[m, 0], first), load(weights[m, 1], first)
                    x, y = scaled[m, 0], scaled[m, 1]
                    real, imag = real + (a * x - b * y), imag + (a * y + b * x)
                total = total + real * real + imag * imag
            store(power, first, total)
        peak, top = np.float32(0), 0
        for point in range(len(power)):
            top = point if power[point] > peak else top
            peak = max(peak, power[point])
        left[c], best[c] = max(1 - float(peak) / (1 - _GRID_LOSS), 0), top


lines_of = functools.lru_cache(maxsize=64)(Lines)
