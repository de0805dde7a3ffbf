"""Two angles on a large array that is mostly one horizontal line, as a cascade is.

A search over both angles needs a grid of 60 MB for each band of ranges, and milliseconds for each look at it. The line
alone counts the targets and gives one angle of each, a hundred times as fast. The other rows then give the elevations.
Where they fit far worse than the line does, two targets may share its angle.
"""

from typing import Any, NamedTuple

import numpy as np

from arrays.angles import directions_of
from arrays.kinds import Complexes, Reals
from arrays.sensor_array import SensorArray
from doa_sbl.estimation.estimator import Estimator
from doa_sbl.pipeline.radar.amplitudes import separate
from doa_sbl.pipeline.radar.lines import lines_of
from doa_sbl.pipeline.radar.range_doppler import Indices
from doa_sbl.pipeline.radar.stacked import Stacks

_LARGE = 64  # elements, above which the search over both angles is too slow
_STEPS_A_BEAM = 12
_ROUNDS = 3
_WORSE = 1.5  # the whole array's misfit over the line's, which noise does not reach
_ROW_ERRORS = 0.005  # share of the power that errors of 8 degrees in the other rows leave


class Fits(NamedTuple):
    """The targets of C snapshots, as `Estimates` has them."""

    frame: Indices
    azimuth: Reals
    elevation: Reals
    azimuth_std: Reals
    elevation_std: Reals
    power: Reals
    misfit: Reals  # (C,) per element


def is_long_line(array: SensorArray) -> bool:
    if array.patterns is not None or np.ptp(array.positions[:, 0]) or (size := array.in_use.sum()) <= _LARGE:
        return False
    return size > max(map(len, lines_of(array).members)) > size / 2


class LongLine:
    def __init__(self, array: SensorArray, elevation: tuple[float, float], **options: Any) -> None:
        """The options are those of `Estimator`, with `azimuth` as a pair."""
        self._members = max(lines_of(array).members, key=len)
        self._line = Estimator(array.select(self._members), elevation=0, **options)
        self._array, self._azimuth, self._noise = array, options["azimuth"], options.get("noise_variance") or 0
        self._weights = np.ones(len(array)) if array.channel_weights is None else array.channel_weights
        heights = array.positions[:, 2]
        self._turns = 2 * np.pi * (heights - heights[array.in_use].mean())  # radians for each sine of elevation
        low, high = np.sin(np.radians(elevation))
        steps = 3 + int(_STEPS_A_BEAM * np.ptp(heights) * abs(high - low))
        self._grid = np.linspace(low, high, steps)
        self._beams = np.exp(-1j * np.outer(self._turns, self._grid))
        along = array.positions[:, 1] - array.positions[array.in_use, 1].mean()
        self._stacks = Stacks(self._atoms, np.array([2 * np.pi * along, self._turns]), self._grid)
        self._may_add = options.get("n_sources") is None

    def estimate_many(self, snapshots: Complexes, workers: int | None) -> Fits:
        found = self._line.estimate_many(snapshots[:, self._members], workers)
        rank = np.arange(len(found.frame)) - np.searchsorted(found.frame, found.frame)
        sines, rises = np.sin(np.radians(found.azimuth)), np.zeros(len(rank))
        snapshots = snapshots * self._weights
        atoms = np.zeros((len(snapshots), rank.max(initial=0) + 1, len(self._array)), complex)
        atoms[found.frame, rank] = self._atoms(sines, rises)
        for _ in range(_ROUNDS):
            for k in range(atoms.shape[1]):
                own, waves = np.flatnonzero(rank == k), atoms * separate(atoms, snapshots[..., None])
                alone = (snapshots - waves.sum(axis=1) + waves[:, k])[found.frame[own]]
                levelled = alone * atoms[found.frame[own], k].conj() * np.exp(1j * np.outer(rises[own], self._turns))
                rises[own] = self._top(np.abs(levelled @ self._beams), sines[own])
                atoms[found.frame[own], k] = self._atoms(sines[own], rises[own])
        amplitudes = separate(atoms, snapshots[..., None])
        misfit = np.sum(np.abs(snapshots - np.sum(atoms * amplitudes, axis=1)) ** 2, axis=1) / self._array.in_use.sum()

        noise, power = np.maximum(misfit, self._noise)[found.frame], np.abs(amplitudes[found.frame, rank, 0]) ** 2
        rise_std = np.sqrt(noise / (2 * power * np.sum((self._turns * self._weights) ** 2) + 1e-300))
        sine_std = np.radians(found.azimuth_std) * np.sqrt(1 - sines**2)
        targets = np.array([found.frame, sines, rises, sine_std, rise_std, found.power])
        return self._as_fits(self._part_stacked(snapshots, targets, misfit, found.misfit), misfit)

    def _part_stacked(self, snapshots: Complexes, targets: Reals, misfit: Reals, line_misfit: Reals) -> Reals:
        """`targets` (6, K), fitted anew where the line fits and the other rows do not. `misfit` (C,) follows."""
        size = self._array.in_use.sum()
        usual = _WORSE * line_misfit + _ROW_ERRORS * np.vecdot(snapshots, snapshots).real / size
        for frame in np.flatnonzero(misfit > usual):
            if not (own := targets[0] == frame).any():
                continue
            if placed := self._stacks.part(
                snapshots[frame], targets[1:3, own], size * line_misfit[frame], self._may_add
            ):
                misfit[frame] = placed.left / size
                stds = np.sqrt(placed.variances * max(misfit[frame], self._noise))
                parted = np.array([np.full(len(placed.power), frame), *placed.places, *stds, placed.power])
                before, after = targets[:, targets[0] < frame], targets[:, targets[0] > frame]
                targets = np.hstack([before, parted[:, np.argsort(-placed.power)], after])
        return targets

    def _as_fits(self, targets: Reals, misfit: Reals) -> Fits:
        frame, sines, rises, sine_std, rise_std, power = targets
        azimuth, elevation = _directions(sines, rises).T
        flat = np.maximum(np.sqrt(1 - rises**2), 1e-6)
        # The line's angle is the azimuth only at elevation 0.
        across = np.hypot(sine_std, rise_std * sines * rises / flat**2)
        stds = np.degrees(across) / np.maximum(flat * np.cos(np.radians(azimuth)), 1e-6), np.degrees(rise_std) / flat
        return Fits(frame.astype(np.intp), azimuth.clip(*np.sort(self._azimuth)), elevation, *stds, power, misfit)

    def _atoms(self, sines: Reals, rises: Reals) -> Complexes:
        if not len(sines):
            return np.zeros((0, len(self._array)), complex)
        return self._array.steering(*_directions(sines, rises).T).T * self._weights

    def _top(self, beams: Reals, sines: Reals) -> Reals:
        """(K,) the sine of elevation at the peak of each beam (K, grid), among the directions that exist."""
        highest, step = np.sqrt(1 - sines**2), self._grid[1] - self._grid[0]
        best = np.argmax(beams * (np.abs(self._grid) <= highest[:, None] + step), axis=1).clip(1, len(self._grid) - 2)
        below, peak, above = np.take_along_axis(beams, best[:, None] + [-1, 0, 1], axis=1).T
        shift = np.clip((above - below) / np.maximum(4 * peak - 2 * below - 2 * above, 1e-300), -1, 1)
        return np.clip(self._grid[best] + step * shift, -highest, highest)


def _directions(sines: Reals, rises: Reals) -> Reals:
    return directions_of(np.stack([np.sqrt(np.maximum(1 - sines**2 - rises**2, 0)), sines, rises], axis=1))
