"""Finds channels whose converter ran into its limits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEWEST, _MOST = 128, 1024  # samples of a channel to look at
_SHARE = 0.005  # of the samples that must lie on a limit
_LEVELS = 32  # a noise-free or coarsely quantised signal has fewer distinct values, and piles up without clipping


def clipped_channels(frames: NDArray[Any]) -> list[int]:
    """Channels, from 0, with samples piled up at their extremes, judged on a bounded part of frames (F, M, L)."""
    count, size, length = frames.shape
    if count * length < _FEWEST:
        return []
    if length >= _FEWEST:  # the limits move from frame to frame once a DC offset is removed
        rows = frames[sorted({0, count // 2, count - 1}), :, :: 1 + (length - 1) // _MOST]
    else:
        rows = frames[:: 1 + (count * length - 1) // _MOST].swapaxes(0, 1).reshape(size, -1)
    return sorted({row % size for row in _piled_up(np.ascontiguousarray(rows.real).reshape(-1, rows.shape[-1]))})


def _piled_up(samples: NDArray[Any]) -> list[int]:
    """Rows with more samples on their two extremes than in the outer twelfth of the range just inside them."""
    high, low = samples.max(axis=1, keepdims=True), samples.min(axis=1, keepdims=True)
    on_limit = np.count_nonzero((samples == high) | (samples == low), axis=1)
    clipped = []
    for row in np.flatnonzero(on_limit >= max(8, _SHARE * samples.shape[1])):
        values = samples[row].astype(float)
        if np.isfinite(values).all() and len(np.unique(values)) >= _LEVELS:
            outer = np.abs(2 * values - values.max() - values.min()) > 11 / 12 * np.ptp(values)
            if 2 * on_limit[row] > np.count_nonzero(outer):
                clipped.append(int(row))
    return clipped
