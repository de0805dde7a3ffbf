"""Finds the waves in a constant: the part of the channels' means that came from a direction."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.grids import search_grid
from arrays.sensor_array import SensorArray
from arrays.view import Limits, field_of_view
from doa_sbl.model.errors import InputError

Vectors = NDArray[np.complex128]
MAX_WAVES = 4
_FALSE_WAVE = 1e-3  # the chance that a receiver's offsets pass for a wave
_FALSE_COMMON = 1e-2  # and that they pass for one offset that all channels share
_STEPS = 8
_LONGEST_STEP = 10.0  # degrees
_MOST_SCANNED = 1 << 22  # directions times frames, at once


class WaveFit(NamedTuple):
    """For F means of M channels."""

    waves: Vectors  # (F, M) their sum, zero where there is none
    n_waves: NDArray[np.intp]  # (F,)
    has_common: NDArray[np.bool_]  # (F,) whether all channels also share a constant
    misfit: NDArray[np.float64]  # (F,) the power that is left, over all channels


class _Search(NamedTuple):
    grid: NDArray[np.float64]  # (N, 2) degrees
    atoms: Vectors  # (M, N) of unit length
    free: list[int]  # which of the two angles vary
    limits: NDArray[np.float64]  # (2, 2) their lows and their highs


def fit_waves(means: Vectors, floor: NDArray[np.float64], array: SensorArray, elevation: Limits) -> WaveFit:
    """Explain means (F, M) by as few waves as independent offsets would be unlikely to resemble.

    `floor` (F,) is the power that chance alone puts in a mean. A constant that all channels share is a candidate
    too, and wins over a wave that looks the same.
    """
    used, frames = array.in_use, len(means)
    values, size = means[:, used], int(used.sum())
    best = WaveFit(np.zeros_like(means), np.zeros(frames, np.intp), np.zeros(frames, bool), _power(values))
    if (search := _search(array, elevation)) is None:
        return best
    directions = {False: np.empty((frames, 0, 2)), True: np.empty((frames, 0, 2))}
    for count in range(MAX_WAVES + 1):
        for has_common in (False, True):
            freedom = size - has_common - count * (1 + len(search.free) / 2)  # in complex numbers
            if freedom < 1 or not count + has_common:
                continue
            if count:
                directions[has_common] = _with_one_more(values, directions[has_common], has_common, array, search)
            waves, rest = _solve(values, _basis(array, directions[has_common], has_common)[0], count)
            # Offsets leave the share s of their power unexplained with a chance of about s ** freedom in each beam.
            gain = freedom * np.log(np.maximum(best.misfit, floor / 2) / np.maximum(_power(rest), floor / 2))
            price = (count - best.n_waves) * math.log(len(search.grid) / _FALSE_WAVE)
            is_better = gain > price - (has_common & ~best.has_common) * math.log(_FALSE_COMMON)
            best.waves[np.ix_(is_better, used)] = waves[is_better]
            best.n_waves[is_better], best.has_common[is_better] = count, has_common
            best.misfit[is_better] = _power(rest[is_better])
    return best


@functools.lru_cache(maxsize=4)
def _search(array: SensorArray, elevation: Limits) -> _Search | None:
    try:
        view = field_of_view(array, None, elevation)[0]
        grid = search_grid(array, view)
    except InputError:  # the estimator will say what is wrong with the array
        return None
    spans = (view.azimuth, view.elevation)
    limits = np.array([(-np.inf, np.inf) if span.high - span.low == 360 else span[:2] for span in spans]).T
    atoms = array.steering(*grid.T)[array.in_use]
    return _Search(grid, atoms / np.linalg.norm(atoms, axis=0), [i for i in range(2) if spans[i].is_free], limits)


def _with_one_more(
    values: Vectors, directions: NDArray[np.float64], has_common: bool, array: SensorArray, search: _Search
) -> NDArray[np.float64]:
    """Directions (F, K, 2) with the best next one, all moved to the least-squares fit by Gauss-Newton steps."""
    rest = _solve(values, _basis(array, directions, has_common)[0], 0)[1]
    pieces = np.array_split(rest, 1 + len(rest) * len(search.grid) // _MOST_SCANNED)
    peaks = np.concatenate([np.abs(piece.conj() @ search.atoms).argmax(axis=1) for piece in pieces])
    directions = np.concatenate([directions, search.grid[peaks, None]], axis=1)
    frames, count, _ = directions.shape
    for _ in range(_STEPS):
        basis, slopes = _basis(array, directions, has_common)
        inverse = np.linalg.pinv(basis, 1e-6)
        amplitudes = inverse @ values[..., None]
        moves = np.moveaxis(slopes[search.free] * amplitudes[:, None, :count, 0], 0, -1).reshape(*values.shape, -1)
        moves -= basis @ (inverse @ moves)
        adjoint = moves.conj().swapaxes(1, 2)
        steps = np.linalg.pinv((adjoint @ moves).real, 1e-10) @ (adjoint @ values[..., None]).real
        directions[..., search.free] += np.degrees(steps).clip(-_LONGEST_STEP, _LONGEST_STEP).reshape(frames, count, -1)
        directions = directions.clip(*search.limits)
    return directions


def _basis(array: SensorArray, directions: NDArray[np.float64], has_common: bool) -> tuple[Vectors, Vectors]:
    """The waves (F, M, K), then any column of ones; and the waves' derivatives (2, F, M, K)."""
    response = array.response(directions[..., 0], directions[..., 1])[:, array.in_use].swapaxes(1, 2)
    return np.concatenate([response[0], np.ones((*response.shape[1:3], int(has_common)))], axis=2), response[1:]


def _solve(values: Vectors, basis: Vectors, count: int) -> tuple[Vectors, Vectors]:
    """The share of the first `count` columns in the least-squares fit, and what the whole fit leaves."""
    parts = basis * (np.linalg.pinv(basis, 1e-6) @ values[..., None]).swapaxes(1, 2)
    return parts[..., :count].sum(axis=2), values - parts.sum(axis=2)


def _power(vectors: NDArray[Any]) -> NDArray[np.float64]:
    return np.sum(np.abs(vectors) ** 2, axis=1)
