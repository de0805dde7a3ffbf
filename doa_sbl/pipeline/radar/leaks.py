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

Patterns = NDArray[np.complex64]
_NEGLIGIBLE = 0.01  # of the amplitude that noise may add


class Peaks(NamedTuple):
    doppler: Indices
    ranges: Indices
    amplitude: Reals  # per channel
    patterns: NDArray[Any]  # (P, channels) as recorded, at any scale
    cell: Indices  # peaks of one cell were fitted together, and leak nothing into each other


def are_targets(peaks: Peaks, least: Reals, chirp: Chirp, slack: float, *, are_tops: bool) -> NDArray[np.bool_]:
    """(P,) True for the peaks that stand `least` (P,) above all that the stronger ones can have left in their beam.

    Peaks that `are_tops` of their neighbours cannot lie on the steep flank of a main lobe.
    """
    order, leaked = np.argsort(-peaks.amplitude), np.zeros(len(least))
    doppler, ranges, amplitude, patterns, cell = (values[order] for values in peaks)
    patterns = (patterns / (np.abs(patterns).max(axis=1, keepdims=True) + 1e-30)).astype(np.complex64, order="C")
    skirts = _skirt(chirp.loops, are_tops), _skirt(chirp.samples, are_tops)
    _add_leaks(doppler, ranges, amplitude, patterns, cell, least[order], *skirts, slack, leaked)
    return peaks.amplitude > least + leaked[np.argsort(order)]


@inlined
def likeness(first: Patterns, second: Patterns, slack: float) -> float:
    """The most of one pattern's amplitude that shows in the other's beam: their coherence and `slack`, up to 1."""
    product, one, other = 0j, 0.0, 0.0
    for m in range(len(first)):
        a, b = np.complex128(first[m]), np.complex128(second[m])
        product += a * b.conjugate()
        one += a.real**2 + a.imag**2
        other += b.real**2 + b.imag**2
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
    leaked: Reals,
) -> None:
    """For peaks by falling amplitude, the most that the true ones before each can have left in it."""
    for k in range(len(amplitude)):
        if amplitude[k] > least[k] + leaked[k]:
            for j in range(k + 1, len(amplitude)):
                leak = amplitude[k] * across[abs(doppler[j] - doppler[k])] * along[abs(ranges[j] - ranges[k])]
                if leak > _NEGLIGIBLE * least[j] and cell[j] != cell[k]:
                    leaked[j] += leak * likeness(patterns[k], patterns[j], slack)
