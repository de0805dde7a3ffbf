"""Uniform lines and panels, in any element order, and spatial smoothing over them."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation.candidates import Reduced
from doa_sbl.estimation.task import Task

UNIFORM = "a uniform line or full panel of equal elements, without calibration"

_TOLERANCE = 0.01  # wavelengths that an element may be off its place
_QUIET = 1e-12  # an eigenvalue this far below the first is rounding error


def find_lattice(task: Task) -> NDArray[np.intp] | None:
    """The channel at each place, (n,) for a uniform line and (n1, n2) for a panel; None for any other array."""
    positions = task.seen.positions
    offsets = positions - positions[0]
    by_distance = offsets[np.linalg.norm(offsets, axis=1).argsort()[1:]]
    if np.linalg.norm(by_distance[0]) < 2 * _TOLERANCE:
        return None
    across = np.linalg.norm(np.cross(by_distance, by_distance[0]), axis=1)
    turned = by_distance[across > 0.2 * np.linalg.norm(by_distance, axis=1) * np.linalg.norm(by_distance[0])]
    places = offsets @ np.linalg.pinv(np.array([by_distance[0], *turned[:1]]))
    # Ranks, not rounding, so that a small error in the first step does not add up along a long line.
    places = np.stack([_ranks(column) for column in places.T], axis=1)
    shape = tuple(places.max(axis=0) + 1)
    if math.prod(shape) != len(positions) or len(np.unique(places, axis=0)) != len(positions):
        return None

    # The response must be that of the places too, which a calibration or a measured pattern breaks.
    design = np.c_[np.ones(len(places)), places]
    if np.abs(design @ np.linalg.lstsq(design, positions)[0] - positions).max() > _TOLERANCE:
        return None
    lattice = np.empty(shape, np.intp)
    lattice[tuple(places.T)] = np.arange(len(positions))
    atoms = task.seen.steering(*task.grid[:: max(len(task.grid) // 7, 1)].T)
    for first, second in shifts(lattice):
        before, after = atoms[first], atoms[second]
        turn = np.exp(1j * np.angle((before.conj() * after).sum(axis=0)))
        if np.abs(after - turn * before).max() > 4 * math.pi * _TOLERANCE * np.abs(atoms).max():
            return None
    return lattice


def shifts(lattice: NDArray[np.intp]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """For each axis, the channels that have a next one along it, and those next ones."""
    return [(np.delete(lattice, -1, axis).ravel(), np.delete(lattice, 0, axis).ravel()) for axis in range(lattice.ndim)]


def _ranks(values: Reals) -> NDArray[np.intp]:
    """Which cluster, counted from the lowest, each value is in. Clusters lie about 1 apart."""
    order = values.argsort()
    ranks = np.empty(len(values), np.intp)
    ranks[order] = np.r_[0, np.cumsum(np.diff(values[order]) > 0.5)]
    return ranks


def room(shape: tuple[int, ...]) -> int:
    """The sources that a subarray can tell apart by a shift along each of its axes."""
    return min(math.prod(shape) // side * (side - 1) for side in shape)


class Smoother:
    """Forward-backward averaging over subarrays that span `fraction` of each side, or more if the count needs it."""

    def __init__(self, lattice: NDArray[np.intp], fraction: float) -> None:
        self._lattice, self._fraction = lattice, fraction
        self.windows = functools.cache(self._windows)

    def capacity(self, columns: int) -> int:
        """The most sources for which frames of that many columns give a subspace."""
        counts = range(1, min(room(self._lattice.shape), 2 * self._lattice.size // 3 * columns) + 1)
        return next((k - 1 for k in counts if 2 * len(self.windows(k)) * columns < k), len(counts))

    def decompose(self, frame: Reduced, count: int) -> tuple[Reals, NDArray[np.complex128], NDArray[np.intp]]:
        """The smoothed covariance's eigenvalues (P,), largest first, its eigenvectors as rows (P, M), and the subarray.

        The vectors are 0 outside that subarray, which is a lattice of P channels.
        """
        windows = self.windows(count)
        if not frame.live.all():
            intact = windows[frame.live[windows].reshape(len(windows), -1).all(axis=1)]
            windows = intact if 2 * len(intact) * len(frame.columns) >= count else windows
        channels = windows.reshape(len(windows), -1)
        pieces = frame.columns[:, channels].reshape(-1, channels.shape[1])
        forward = pieces.T @ pieces.conj()
        values, vectors = np.linalg.eigh(forward + forward[::-1, ::-1].conj())
        rows = np.zeros((len(values), len(frame.live)), complex)
        rows[:, channels[0]] = vectors.T[::-1]
        return values[::-1] / (2 * len(windows) * frame.snapshots), rows, windows[0]

    def _windows(self, count: int) -> NDArray[np.intp]:
        """(W, *shape) the channels of each subarray."""
        sides = self._lattice.shape
        shape = [max(math.ceil(side * self._fraction), 2) for side in sides]
        while room(tuple(shape)) < count and tuple(shape) != sides:
            shape[int(np.argmin(np.divide(shape, sides)))] += 1
        return np.lib.stride_tricks.sliding_window_view(self._lattice, shape).reshape(-1, *shape).copy()


def eigenvectors(frame: Reduced, count: int) -> NDArray[np.complex128]:
    """The frame's leading eigenvectors as rows (K, M); fewer than `count` if it has no more."""
    if frame.values[:count][-1] < _QUIET * frame.values[0]:
        count = int((frame.values >= _QUIET * frame.values[0]).sum())
    return frame.columns[:count] / np.sqrt(frame.values[:count, None])
