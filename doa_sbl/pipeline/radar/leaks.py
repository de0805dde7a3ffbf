"""Tells targets from what the windows leak of stronger ones. A leak has its parent's pattern across the channels."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, kernel
from arrays.kinds import Reals
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.taper import MIN_TAPERED
from doa_sbl.pipeline.radar.range_doppler import Indices
from doa_sbl.solvers.algebra import power

Patterns = NDArray[np.complex64]
_ALIGNED_CHANNELS = 3  # three standard deviations in one beam, over a threshold of about three noise powers
_SAME_BEAM = 0.7  # coherence at half power
_NEGLIGIBLE = 0.01  # of the amplitude that noise may add


class Peaks(NamedTuple):
    doppler: Indices
    ranges: Indices
    amplitude: Reals  # per channel
    patterns: NDArray[Any]  # (P, channels) as recorded, at any scale
    cell: Indices  # peaks of one cell were fitted together, and leak nothing into each other

    def take(self, which: NDArray[Any]) -> "Peaks":
        return Peaks(
            self.doppler[which], self.ranges[which], self.amplitude[which], self.patterns[which], self.cell[which]
        )


def are_targets(peaks: Peaks, least: Reals, chirp: Chirp, slack: float, *, are_tops: bool) -> NDArray[np.bool_]:
    """(P,) True for the peaks that stand `least` (P,) above all that the stronger ones can have left in their beam.

    Peaks that `are_tops` of their neighbours cannot lie on the steep flank of a main lobe. The others were fitted
    as targets, so a leak from outside their beam would have been fitted as a target too.
    """
    order, leaked = np.argsort(-peaks.amplitude), np.zeros(len(least))
    doppler, ranges, amplitude, patterns, cell = peaks.take(order)
    patterns = (patterns / (np.abs(patterns).max(axis=1, keepdims=True) + 1e-30)).astype(np.complex64, order="C")
    skirts = _skirt(chirp.loops, are_tops), _skirt(chirp.samples, are_tops)
    _add_leaks(
        doppler,
        ranges,
        amplitude,
        patterns,
        cell,
        least[order],
        *skirts,
        slack,
        0.0 if are_tops else _SAME_BEAM,
        leaked,
    )
    leaked = leaked[np.argsort(order)]
    # A cell's noise is spread over all beams, and only the part in the leak's own adds to it in amplitude.
    aligned = min(math.sqrt(_ALIGNED_CHANNELS / chirp.channels), 1) if are_tops else 1
    return peaks.amplitude**2 > least**2 + leaked**2 + 2 * aligned * least * leaked


@inlined
def likeness(first: Patterns, second: Patterns, slack: float) -> float:
    """The most of one pattern's amplitude that shows in the other's beam: their coherence and `slack`, up to 1."""
    product, one, other = 0j, 0.0, 0.0
    for m in range(len(first)):
        a, b = np.complex128(first[m]), np.complex128(second[m])
        product += a * b.conjugate()
        one += power(a)
        other += power(b)
    return min(math.sqrt((product.real**2 + product.imag**2) / (one * other)) + slack, 1.0) if one * other else 1.0


@functools.lru_cache(maxsize=8)
def _skirt(length: int, are_tops: bool) -> Reals:
    """By distance in bins, the most amplitude that a peak of 1 leaves there, if its motion spreads it a bin wider."""
    if length < MIN_TAPERED:
        return np.ones(length)
    steps = np.minimum(np.arange(length), length - np.arange(length))
    beyond = np.maximum(steps - 1.5, 2.5 if are_tops else 1.5)
    return np.where(steps < 2, 1, 1 / (0.85 * np.pi * beyond * (beyond**2 - 1)))


@kernel
def _add_leaks(
    doppler: Indices,
    ranges: Indices,
    amplitude: Reals,
    patterns: Patterns,
    cell: Indices,
    least: Reals,
    across: Reals,
    along: Reals,
    slack: float,
    least_alike: float,
    leaked: Reals,
) -> None:
    """For peaks by falling amplitude, the most that the true ones before each can have left in it."""
    for k in range(len(amplitude)):
        if amplitude[k] ** 2 > least[k] ** 2 + leaked[k] ** 2:
            for j in range(k + 1, len(amplitude)):
                leak = amplitude[k] * across[abs(doppler[j] - doppler[k])] * along[abs(ranges[j] - ranges[k])]
                if leak > _NEGLIGIBLE * least[j] and cell[j] != cell[k]:
                    alike = likeness(patterns[k], patterns[j], slack)
                    leaked[j] += leak * alike * (alike >= least_alike)
