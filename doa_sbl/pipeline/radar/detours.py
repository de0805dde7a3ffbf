"""Echoes that went out one way and came back another, as by way of a guard rail.

The transmitters and the receivers then see different angles, so no direction fits, and the cell would give several
ghosts. The wave takes the detour in both senses with equal strength, and that tells it from two targets.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.pipeline.radar.lines import lines_of
from doa_sbl.pipeline.radar.range_doppler import Indices

_STEP = 0.15  # radians rms across the array, from one sine of the scan to the next
_MOST_SINES = 128  # the pairs of a longer array are too many
_APART = 0.2  # sines; a smaller detour shows about where its target is
_AT_ONCE = 16  # snapshots, whose scans then stay in the cache


class _Line(NamedTuple):
    """One horizontal line of elements, and its beams toward P pairs of angles."""

    members: Indices
    weights: NDArray[np.complex64]  # (2, members, P) for the two senses
    overlap: NDArray[np.complex64]  # (P,) of those two


def left_by_detour(snapshots: NDArray[np.complex128], array: SensorArray) -> Reals:
    """(C,) the share of each snapshot's energy that the best detour leaves; 1 for an array that cannot tell."""
    left, lines = np.ones(len(snapshots)), _lines(array)
    scaled = (snapshots / np.linalg.norm(snapshots, axis=1, keepdims=True)).astype(np.complex64)
    for first in range(0, len(scaled) if lines else 0, _AT_ONCE):
        beams = [scaled[first : first + _AT_ONCE, line.members] @ line.weights for line in lines]
        # The phase between the senses depends on how far the TX lie from the RX, which an array need not say.
        phase = sum(one * other.conj() for one, other in beams)
        phase /= np.abs(phase) + 1e-30
        power = sum(
            np.abs(one + phase * other) ** 2 / (2.001 + 2 * (phase * line.overlap).real)
            for (one, other), line in zip(beams, lines, strict=True)
        )
        left[first : first + _AT_ONCE] -= np.max(power, axis=1)
    return left


@functools.lru_cache(maxsize=8)
def _lines(array: SensorArray) -> list[_Line]:
    count = math.ceil(4 * math.pi * array.positions[:, 1].std() / _STEP)
    if array.legs is None or array.patterns is not None or count > _MOST_SINES:
        return []
    legs = array.legs[..., 1] * (np.ptp(array.positions) / np.ptp(array.coordinates))  # in wavelengths
    if not np.ptp(legs, axis=1).all():
        return []
    sines = np.linspace(-1, 1, count)
    pairs = sines[np.argwhere(sines[:, None] - sines > _APART)].T
    atoms = np.stack([np.exp(2j * np.pi * legs.T @ angles) for angles in (pairs, pairs[::-1])])
    atoms = atoms if array.calibration is None else array.calibration.matrix @ atoms
    lines = []
    for members in lines_of(array).members:
        weights = (atoms[:, members] / np.linalg.norm(atoms[:, members], axis=1, keepdims=True)).astype(np.complex64)
        lines.append(_Line(members, weights.conj(), np.sum(weights[0] * weights[1].conj(), axis=0)))
    return lines
