"""The directions in a frame's detected cells, with the number of targets and the Doppler wrap of each."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.angles import unit_vectors
from arrays.kinds import Reals
from doa_sbl.estimation.estimate import Estimate
from doa_sbl.estimation.task import Task
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.settings import Settings, estimator_options
from doa_sbl.pipeline.radar.cells import AZIMUTH, POWER, ROW, Cells
from doa_sbl.pipeline.radar.focus import Focus
from doa_sbl.pipeline.radar.range_doppler import Indices

# No cell follows the array's model more closely than this share of its amplitude, so this much counts as noise.
MODEL_ERROR = 0.04
_TAPER_ALLOWED = 3.0  # noise variances: far less than a second target must gain
_CLEARLY = 6.0  # log likelihood by which a wrap must fit better
_TARGET_COST = 10.0  # log likelihood that each further target must earn, when wraps are compared
_POOR_FIT = 0.06  # share of a cell's power that another wrap may leave unexplained
_ENGINE_METHODS = ("sbl", "sure-z")


class AngleFinder:
    """Sparse learning decides a cell's wrap and count. Any other method is told that count."""

    def __init__(self, focus: Focus, chirp: Chirp, settings: Settings) -> None:
        self.focus, self._settings = focus, settings
        slots = len(chirp.transmitters)
        self._turns = np.exp(2j * np.pi * np.outer(np.arange(slots), chirp.slots[chirp.channel_order]) / slots)
        self.task = Task.of(focus.array, **estimator_options(settings))  # checks the settings
        whole, self.window = self.task.whole, self.task.window
        self._is_cropped = (
            whole.azimuth[:2] + whole.elevation[:2] != self.window.azimuth[:2] + self.window.elevation[:2]
        )
        positions = focus.array.positions[focus.array.in_use]
        self._size, self._weakest = len(positions), 10 ** (-settings.cell_dynamic_range / 10)
        self._in_range_bins = (positions - positions.mean(axis=0)) * chirp.wavelength / (2 * chirp.range_step)
        self._freedom_each = 1 + (whole.azimuth.is_free + whole.elevation.is_free) / 2  # that a target takes away
        # A target outside the window is fitted too, or it would be pushed inside.
        self._deciding: dict[str, Any] = {
            "method": settings.method if settings.method in _ENGINE_METHODS else "sbl",
            "azimuth": whole.azimuth[:2],
            "elevation": whole.elevation[:2],
        }
        self._final = self._deciding | {"method": settings.method}
        if settings.grid is not None or not settings.refine:
            self._final |= {"grid": settings.grid, "refine": settings.refine}
        self._windowed = self._final | {"azimuth": settings.azimuth, "elevation": settings.elevation}
        focus.estimator(0, **self._final, n_sources=1)  # an unknown method is refused even if nothing is detected

    def solve(self, cells: Cells, false_alarm: float, workers: int | None) -> Indices:
        """Fit the cells, and return (C,) the further wraps, modulo a loop's chirps, by which each was turned.

        `false_alarm` is the chance that any of them gets a target too many.
        """
        everything, wraps = np.arange(len(cells.counts)), np.zeros(len(cells.counts), np.intp)
        self._fit(cells, everything, workers, self._deciding)  # detection has shown that there is at least one
        doubtful = np.flatnonzero(~self._is_explained(cells))
        if len(doubtful):
            share = false_alarm / 8 ** math.ceil(math.log(len(everything), 8))  # in steps, to reuse estimators
            wraps[doubtful], cells[doubtful] = self._reconsider(cells[doubtful], share, workers)
        if self._settings.n_sources is not None:
            cells.counts[:], cells.in_window[:] = self._settings.n_sources, True
            self._fit(cells, everything, workers, self._windowed)
            return wraps
        if self._is_cropped:
            self._prefer_window(cells, workers)
        if self._final != self._deciding:
            self._fit(cells, np.flatnonzero(~cells.in_window), workers, self._final)
            self._fit(cells, np.flatnonzero(cells.in_window), workers, self._windowed)
        return wraps

    def estimate(self, snapshot: NDArray[np.complex128], band: int, count: int, in_window: bool) -> Estimate:
        """One cell's fit again, in full."""
        options = self._windowed if in_window else self._final
        return self.focus.estimator(band, **options, n_sources=count).estimate(snapshot)

    def are_shown(self, cells: Cells) -> NDArray[np.bool_]:
        """(C, most targets) True for the rows that are targets within the field of view."""
        if not self._is_cropped:
            return ~np.isnan(cells.rows[..., AZIMUTH])
        return self.window.contains(cells.rows.reshape(-1, ROW)[:, :2]).reshape(cells.rows.shape[:2])

    def _is_explained(self, cells: Cells) -> NDArray[np.bool_]:
        """Whether one target leaves so little that neither another wrap nor a second target can gain clearly."""
        return cells.misfit < self._size - self._freedom_each + _CLEARLY

    def _reconsider(self, cells: Cells, false_alarm: float, workers: int | None) -> tuple[Indices, Cells]:
        """Try every wrap with one target, and where none of those fits, with as many as each calls for."""
        count, turns = len(cells.counts), self._turns[: None if self._settings.unwrap_velocity else 1]
        tries = cells[np.tile(np.arange(count), len(turns))]
        tries.snapshots *= np.repeat(turns, count, axis=0)
        self._fit(tries, np.arange(count, len(tries.counts)), workers, self._deciding)
        is_open = ~self._is_explained(tries).reshape(-1, count).any(axis=0)
        self._count(tries, np.flatnonzero(np.tile(is_open, len(turns))), false_alarm, workers)
        self._fit(tries, np.flatnonzero(tries.counts > 1), workers, self._deciding)
        self._drop_weak(tries, workers)

        # The negative log likelihood, at a noise level that is free but no lower than the floor.
        level = np.maximum(tries.misfit / self._size, 1)
        cost = (tries.misfit / level + self._size * np.log(level) + _TARGET_COST * tries.counts).reshape(-1, count)
        cost[0] -= _CLEARLY
        # In a crowded cell no wrap fits, and then the least bad one proves nothing.
        energy = np.sum(np.abs(cells.snapshots) ** 2, axis=1) / cells.floor
        cost[1:][tries.misfit.reshape(-1, count)[1:] > self._size + _CLEARLY + _POOR_FIT * energy] = np.inf
        wraps = cost.argmin(axis=0)
        return wraps, tries[wraps * count + np.arange(count)]

    def _drop_weak(self, cells: Cells, workers: int | None) -> None:
        """A target that was counted may come out too weak once it is placed. Then fit the others without it."""
        power = np.nan_to_num(cells.rows[..., POWER])
        is_strong = (power > 0) & (power >= power.max(axis=1, keepdims=True) * self._weakest)
        counts = np.maximum(is_strong.sum(axis=1), 1)
        fewer, cells.counts = np.flatnonzero(counts < cells.counts), counts
        self._fit(cells, fewer, workers, self._deciding)

    def _count(self, cells: Cells, which: Indices, false_alarm: float, workers: int | None) -> None:
        """Count the targets. Where their directions call for a higher floor, count again at that."""
        tapered = self._count_at(cells, which, cells.floor[which], false_alarm, workers)
        again = (cells.counts[which] > 1) & (tapered > cells.floor[which] / 4)
        self._count_at(cells, which[again], (cells.floor[which] + tapered)[again], false_alarm, workers)

    def _count_at(self, cells: Cells, which: Indices, floor: Reals, false_alarm: float, workers: int | None) -> Reals:
        """Count, but for targets so weak that the gain errors of a strong one could have made them.

        Returns the floor at which the taper of these targets would not pass for another target.
        """
        scaled, tapered = cells.snapshots[which] / np.sqrt(floor[:, None]), np.zeros(len(which))
        options = self._deciding | {"noise_variance": 1.0, "false_alarm": false_alarm}
        for group, found in self.focus.estimate(scaled, cells.bands[which], workers, **options):
            strongest = np.zeros(len(group))
            np.maximum.at(strongest, found.frame, found.power)
            is_strong = found.power >= strongest[found.frame] * self._weakest
            cells.counts[which[group]] = np.maximum(np.bincount(found.frame[is_strong], minlength=len(group)), 1)
            share = self._taper(found.directions, cells.offsets[which[group]][found.frame])
            np.add.at(tapered, group[found.frame], found.power * share)
        return tapered * floor * self._size / _TAPER_ALLOWED

    def _taper(self, directions: Reals, offsets: Reals) -> Reals:
        """The share of a target's power that departs from the array's response, since each element sees its own range.

        The range window then weighs the elements unequally, which on a long array looks like a close pair.
        """
        apart = offsets[:, None] - unit_vectors(directions) @ self._in_range_bins.T + 1e-9
        weights = np.sinc(apart) / (1 - apart**2)
        return weights.var(axis=1) / np.mean(weights**2, axis=1)

    def _prefer_window(self, cells: Cells, workers: int | None) -> None:
        """Of directions that look alike to a sparse array, take the one in the field of view."""
        outside = np.flatnonzero(self.are_shown(cells).sum(axis=1) < cells.counts)
        tries = cells[outside]
        tries.in_window[:] = True
        window = {"azimuth": self._settings.azimuth, "elevation": self._settings.elevation}
        self._fit(tries, np.arange(len(outside)), workers, self._deciding | window)
        is_as_good = np.flatnonzero(tries.misfit < 1.05 * cells.misfit[outside] + 0.5)
        cells[outside[is_as_good]] = tries[is_as_good]

    def _fit(self, cells: Cells, which: Indices, workers: int | None, options: dict[str, Any]) -> None:
        """Place as many targets as `cells.counts` says in each of these cells."""
        cells.rows[which] = np.nan
        for count in np.unique(cells.counts[which]).tolist():
            cells.widen(count)
            alike = which[cells.counts[which] == count]
            fits = self.focus.estimate(cells.snapshots[alike], cells.bands[alike], workers, **options, n_sources=count)
            for group, found in fits:
                rank = np.arange(len(found.frame)) - np.searchsorted(found.frame, found.frame)
                values = found.azimuth, found.elevation, found.azimuth_std, found.elevation_std, found.power
                cells.rows[alike[group][found.frame], rank] = np.stack(values, axis=1)
                cells.misfit[alike[group]] = found.misfit * self._size / cells.floor[alike[group]]
