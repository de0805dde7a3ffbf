"""The directions in a frame's detected cells, with the number of targets, and how well each Doppler wrap fits."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation.estimate import Estimate
from doa_sbl.estimation.task import Task
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.settings import Settings, estimator_options
from doa_sbl.pipeline.radar.cells import AZIMUTH, AZIMUTH_STD, POWER, ROW, Cells, distinct
from doa_sbl.pipeline.radar.detours import left_by_detour
from doa_sbl.pipeline.radar.elevation import searched_elevation
from doa_sbl.pipeline.radar.focus import ENGINE_METHODS, PHASE_ERROR, Focus
from doa_sbl.pipeline.radar.range_doppler import Indices
from doa_sbl.pipeline.radar.squint import tapered_part, tapered_share

_CLEARLY, _DEVIATIONS = 6.0, 1.7  # by which a misfit must top that of noise: in noise variances, and in its own spread
_LONG = 0.01  # share of the power in the taper, from which it is worth taking out before any fit
_QUICKLY_BUILT = 32  # elements, up to which another estimator costs little time and memory
_EXACT = 50.0  # by which one more target must cut the misfit, where the engine saw none
_AMPLE = 8.0  # elements to each unknown, with which a wrong wrap cannot fit by chance
_DECISIVE = 15.0  # log likelihood that no other evidence of a wrap overturns
_HINT = 2.0  # log likelihood, the most that a crowded cell says of its wrap
_MOST_COUNTED = 3  # wraps of a cell whose targets are counted: those that one target fits best
_TARGET_COST = 10.0  # log likelihood that each further target must earn, when wraps are compared
_DETOUR_COST = 6.0  # likewise, for an echo that went out one way and came back another
_POOR_FIT = 0.06  # share of a cell's power that a wrap may leave unexplained
_ABOVE_MISFIT = 12.0  # a target's energy over the errors left on an element, which chance tops in one beam of 10^5
_FEWEST_TO_LEARN = 6  # strong cells, from which the size of the board's errors is learned
_MOST_LEFT = 0.03  # share of the power that coupling and the like leave, once the gains are learned
_TOLD_ERRORS = 0.02  # share of the power
_CANCELLING = 10.0  # the targets' power over their cell's: two in antiphase reach it a quarter of a beam apart


class Glance(NamedTuple):
    """C cells, at each of the T turns in which their Doppler wraps decode them."""

    tries: Cells  # T x C, turn by turn
    raw: NDArray[np.complex128]  # their snapshots before any taper was taken out
    bound: Reals  # (T, C) the least share of each that one target leaves


class AngleFinder:
    """Sparse learning fits a cell's wraps and counts its targets. Any other method is told that count."""

    def __init__(self, focus: Focus, chirp: Chirp, settings: Settings) -> None:
        self.focus, self.chirp, self.settings = focus, chirp, settings
        self.task = Task.of(focus.array, **estimator_options(settings))  # checks the settings
        whole, self.window = self.task.whole, self.task.window
        self._is_cropped = (
            whole.azimuth[:2] + whole.elevation[:2] != self.window.azimuth[:2] + self.window.elevation[:2]
        )
        self._size = int(focus.array.in_use.sum())
        self._clearly = max(_CLEARLY, _DEVIATIONS * math.sqrt(self._size))
        self._tapered_share = tapered_share(focus.array, chirp)
        self._freedom_each = 1 + (whole.azimuth.is_free + whole.elevation.is_free) / 2  # that a target takes away
        # A target outside the window is fitted too, or it would be pushed inside.
        self._deciding: dict[str, Any] = {
            "method": settings.method if settings.method in ENGINE_METHODS else "sbl",
            "azimuth": whole.azimuth[:2],
            "elevation": searched_elevation(focus.array, whole.elevation),
        }
        self._final = self._deciding | {"method": settings.method}
        if settings.grid is not None or not settings.refine:
            self._final |= {"grid": settings.grid, "refine": settings.refine}
        asked = {"azimuth": settings.azimuth, "elevation": settings.elevation}
        self._asked = {name: limits for name, limits in asked.items() if limits is not None}
        self._windowed = self._final | self._asked
        focus.solver(0, **self._final, n_sources=1)  # an unknown method is refused even if nothing is detected

    def glance(self, turns: NDArray[np.complex128], bands: Indices, offsets: Reals, noise: Reals) -> Glance:
        """Scan C cells, with each of the snapshots (T, C, M) that their Doppler wraps give.

        On a long array, the strongest target's taper is taken out.
        """
        raw = turns.reshape(-1, turns.shape[2])
        each = np.arange(len(raw)) % max(len(bands), 1)
        tries = Cells.new(raw.copy(), bands[each], offsets[each], noise[each])
        for which, lines in self.focus.lines(tries.bands) if self._tapered_share > _LONG else ():
            waves = lines.waves(lines.scan(raw[which])[1])
            tries.snapshots[which] -= tapered_part(tries[which], *waves, self.focus.array, self.chirp)
        return Glance(tries, raw, self.scan(tries).reshape(turns.shape[:2]))

    def scan(self, cells: Cells) -> Reals:
        """(C,) the least share of each cell that one target leaves."""
        bound = np.zeros(len(cells.counts))
        for which, lines in self.focus.lines(cells.bands):
            bound[which] = lines.scan(cells.snapshots[which])[0]
        return bound

    def fit_roughly(self, cells: Cells, workers: int | None) -> Cells:
        """These new cells, with one target at the top of each one's beam. Their scale and their errors are rough."""
        cells.snapshots /= np.sqrt(np.mean(np.abs(cells.snapshots) ** 2, axis=1, keepdims=True))
        # In this much noise the engine spends no time on the array's errors.
        self._fit(cells, np.arange(len(cells.counts)), workers, self._deciding | {"noise_variance": 1.0})
        return cells

    def try_turns(self, glance: Glance, false_alarm: float, workers: int | None) -> Reals:
        """Fit the tries that may be right, and return (T, C) their costs.

        `false_alarm` is the chance that any cell gets a target too many.
        """
        tries, raw, bound = glance
        shape, count = bound.shape, bound.shape[1]
        each = np.arange(count)

        # Fit one target, since detection has shown that there is one: at the best turn, and at any that could rival it.
        first = bound.argmin(axis=0) * count + each
        self._fit_first(tries, first, workers)
        energy = np.vecdot(raw[:count], raw[:count]).real
        rise = np.concatenate([self._error_rise(tries, first, energy)] * len(bound))
        tries.floor, tries.misfit = tries.floor * rise, tries.misfit / rise
        energy = energy / tries.floor[first]
        is_fitted = ~np.isnan(tries.rows[:, 0, AZIMUTH])
        tries.misfit = np.where(is_fitted, tries.misfit, (bound * energy).ravel())
        is_rival = self._cost(tries.misfit).reshape(shape) < self._cost(tries.misfit[first]) + _DECISIVE
        self._fit_first(tries, np.flatnonzero(is_rival.ravel() & ~is_fitted), workers)

        # Where that leaves too much, count the targets at the best turn, and at the next if those might do as well.
        step = 2 if self._size <= _QUICKLY_BUILT else 8  # in steps, to reuse estimators
        share = false_alarm / step ** math.ceil(math.log(max(count, 1), step))
        is_explained = (is_rival & self._is_explained(tries, share).reshape(shape)).any(axis=0)
        ranked = (np.argsort(tries.misfit.reshape(shape), axis=0)[:_MOST_COUNTED] * count + each)[:, ~is_explained]
        if ranked.size:
            self._resolve(tries, ranked[0], raw, share, workers)
            self._prefer_exact(tries, ranked[0], share, workers)
            is_few = tries.counts[ranked[0]] <= max(self._size / (_AMPLE * self._freedom_each), 1)
            is_settled = is_few & ~self._is_poor(tries.misfit[ranked[0]], energy[~is_explained])
            self._resolve(tries, ranked[1:, ~is_settled].ravel(), raw, share, workers)

        is_fitted = ~np.isnan(tries.rows[:, 0, AZIMUTH]).reshape(shape)
        cost = np.where(is_fitted, (self._cost(tries.misfit) + _TARGET_COST * tries.counts).reshape(shape), np.inf)
        best = cost.argmin(axis=0) * count + each
        cost -= cost.min(axis=0)
        # In a crowded cell no wrap fits, or any does, and then the best proves little.
        is_crowded = tries.counts[best] > max(self._size / (2 * self._freedom_each), 1)
        is_crowded |= self._is_poor(tries.misfit[best], energy)
        return np.where(is_crowded & is_fitted, np.minimum(cost, _HINT), cost)

    def are_detours(self, tries: Cells, cost: Reals) -> NDArray[np.bool_]:
        """(C,) True for the cells that a detour explains, and clearly better than two targets do at any turn."""
        turns, count = cost.shape
        is_detour = np.zeros(count, bool)
        is_lone = (tries.counts == 1) & (tries.misfit < self._size + self._clearly)
        doubtful = np.flatnonzero(~(is_lone.reshape(cost.shape) & (cost < np.inf)).any(axis=0))
        if len(doubtful):
            some = tries[(np.arange(turns)[:, None] * count + doubtful).ravel()]
            direct = (self._cost(some.misfit) + _TARGET_COST * np.maximum(some.counts - 2, 0)).reshape(turns, -1)
            energy = np.sum(np.abs(some.snapshots) ** 2, axis=1) / some.floor
            misfit = (left_by_detour(some.snapshots, self.focus.array) * energy).reshape(turns, -1).min(axis=0)
            is_better = self._cost(misfit) + _DETOUR_COST < direct.min(
                axis=0, where=cost[:, doubtful] < np.inf, initial=np.inf
            )
            is_detour[doubtful] = is_better & ~self._is_poor(misfit, energy[: len(doubtful)])
        return is_detour

    def finish(self, cells: Cells, workers: int | None) -> None:
        """Fit the cells, each at its chosen wrap, with the method, count and field of view that were asked for."""
        everything = np.arange(len(cells.counts))
        if self.settings.n_sources is not None:
            cells.counts[:], cells.in_window[:] = self.settings.n_sources, True
            self._fit(cells, everything, workers, self._windowed)
            return
        if self._is_cropped:
            self._prefer_window(cells, workers)
        if self._final != self._deciding:
            self._fit(cells, np.flatnonzero(~cells.in_window), workers, self._final)
            self._fit(cells, np.flatnonzero(cells.in_window), workers, self._windowed)

    def estimate(self, snapshot: NDArray[np.complex128], band: int, count: int, in_window: bool) -> Estimate:
        """One cell's fit again, in full."""
        options = self._windowed if in_window else self._final
        return self.focus.estimator(band, **options, n_sources=count).estimate(snapshot)

    def are_shown(self, cells: Cells) -> NDArray[np.bool_]:
        """(C, most targets) True for the targets within the field of view and the cell's dynamic range."""
        shown, cut = self.are_in_view(cells), self.settings.cell_dynamic_range
        if cut is None or self.settings.n_sources is not None:
            return shown
        power = np.nan_to_num(cells.rows[..., POWER])
        return shown & (power >= power.max(axis=1, keepdims=True) * 10 ** (-cut / 10))

    def are_in_view(self, cells: Cells) -> NDArray[np.bool_]:
        """(C, most targets) True for the rows that are targets within the field of view."""
        if not self._is_cropped:
            return ~np.isnan(cells.rows[..., AZIMUTH])
        return self.window.contains(cells.rows.reshape(-1, ROW)[:, :2]).reshape(cells.rows.shape[:2])

    def _error_rise(self, cells: Cells, fitted: Indices, energy: Reals) -> Reals:
        """(C,) the floor over the noise. All cells share the board's errors, which the cleaner strong ones show."""
        power = energy / (self._size * cells.noise[fitted])
        strong = np.argsort(-power)[: len(power) // 2]
        if len(strong) < _FEWEST_TO_LEARN:
            return np.ones(len(power))
        shares = np.sort((cells.misfit[fitted[strong]] / (self._size - self._freedom_each) - 1) / power[strong])
        share = max(shares[len(shares) // 4], 0)
        if share > _MOST_LEFT and cells[fitted[strong]].are_spread:  # so their gains were learned, and this is targets
            share = _MOST_LEFT
        return 1 + share * power

    def _is_poor(self, misfit: Reals, energy: Reals) -> NDArray[np.bool_]:
        return misfit > self._size + self._clearly + _POOR_FIT * energy

    def _is_explained(self, cells: Cells, false_alarm: float) -> NDArray[np.bool_]:
        """Whether one target leaves so little that a second could not be significant."""
        return cells.misfit < self._size - self._freedom_each + max(self._clearly, -math.log(false_alarm))

    def _cost(self, misfit: Reals) -> Reals:
        """The negative log likelihood, at a noise level that is free but no lower than the floor."""
        level = np.maximum(misfit / self._size, 1)
        return misfit / level + self._size * np.log(level)

    def _resolve(
        self, cells: Cells, which: Indices, raw: NDArray[np.complex128], false_alarm: float, workers: int | None
    ) -> None:
        """Count and place the targets of these cells, whose snapshots are `raw` before any taper is taken out.

        A taper that shows would split a target. So such a cell gains one at a time, and each fit's taper is taken out.
        """
        if not len(which):
            return
        self._fit(cells, which[np.isnan(cells.rows[which, 0, AZIMUTH])], workers, self._deciding)
        is_tapered = self._tapered_share * np.sum(np.abs(raw[which]) ** 2, axis=1) > cells.floor[which]
        alone = cells[which]  # with one target each
        while len(which):
            some = cells[which]
            if is_tapered.any():
                some.snapshots = raw[which]
                taper = tapered_part(some, self.focus.atoms(some), some.toward, self.focus.array, self.chirp)
                some.snapshots -= is_tapered[:, None] * taper
            most = np.where(is_tapered, some.counts + 1, len(self.focus.array))
            counts = self._count(some, false_alarm, workers)
            if (counts > 2).any():
                counts[(counts > 2) & self._is_one_on_uneven_chains(alone)] = 1
            some.counts = np.clip(counts, 1, most)
            self._fit(some, np.flatnonzero(is_tapered | (some.counts > 1)), workers, self._deciding)
            cells[which] = some
            more = np.flatnonzero(some.counts == most)
            which, is_tapered, alone = which[more], is_tapered[more], alone[more]

    def _prefer_exact(self, cells: Cells, which: Indices, false_alarm: float, workers: int | None) -> None:
        """A close pair can pass for drifting gains. On many elements, errors would not fit one more target exactly."""
        is_ample = (cells.counts[which] + 1) * self._freedom_each * _AMPLE <= self._size
        which = which[is_ample & ~self._is_explained(cells, false_alarm)[which]]
        more = cells[which]
        more.counts += 1
        self._fit(more, np.arange(len(which)), workers, self._deciding)
        energy = np.sum(np.abs(more.snapshots) ** 2, axis=1) / more.floor
        is_exact = cells.misfit[which] > np.maximum(_EXACT * more.misfit, 4 * PHASE_ERROR**2 * energy)
        cells[which[is_exact]] = more[np.flatnonzero(is_exact)]

    def _is_one_on_uneven_chains(self, cells: Cells) -> NDArray[np.bool_]:
        """Whether the one fitted target, with a gain for each TX and each RX, would leave only noise.

        Receivers' errors repeat along the array, so two or more weak atoms can fit them just as well.
        """
        senders, receivers = len(self.chirp.transmitters), len(self.chirp.receivers)
        table = cells.snapshots.reshape(-1, senders, receivers) / np.sqrt(cells.floor[:, None, None])
        values = np.linalg.svd(table, compute_uv=False) ** 2
        freedom = (senders - 1) * (receivers - 1)
        is_product = values[:, 1:].sum(axis=1) < 2 * freedom + _CLEARLY
        return is_product & (cells.misfit < _POOR_FIT * values.sum(axis=1)) & (freedom > 0)

    def _count(self, cells: Cells, false_alarm: float, workers: int | None) -> Indices:
        """(C,) the engine's count, which allows for the errors that a strong target makes on a real array."""
        scaled, counts = cells.snapshots / np.sqrt(cells.floor[:, None]), np.zeros_like(cells.counts)
        options = self._deciding | {"noise_variance": 1.0, "false_alarm": false_alarm}
        for group, found in self.focus.estimate(scaled, cells.bands, workers, **options):
            is_clear = found.power * self._size > _ABOVE_MISFIT * (found.misfit[found.frame] - 1)
            counts[group] = np.bincount(found.frame[is_clear], minlength=len(group))
            # Two atoms that all but cancel are one target, on gains that slope along the array.
            power = np.bincount(found.frame, found.power, len(group))
            counts[group] -= power > _CANCELLING * np.mean(np.abs(scaled[group]) ** 2, axis=1)
        return counts

    def _prefer_window(self, cells: Cells, workers: int | None) -> None:
        """Of directions that look alike to a sparse array, take the one in the field of view."""
        outside = np.flatnonzero(self.are_in_view(cells).sum(axis=1) < cells.counts)
        tries = cells[outside]
        tries.in_window[:] = True
        self._fit(tries, np.arange(len(outside)), workers, self._deciding | self._asked)
        is_as_good = np.flatnonzero(tries.misfit < 1.05 * cells.misfit[outside] + _HINT)
        cells[outside[is_as_good]] = tries[is_as_good]

    def _fit_first(self, cells: Cells, which: Indices, workers: int | None) -> None:
        """Place one target in each of these cells.

        The engine is told of ample noise, so that it need not look for the cause of each small misfit. That moves no
        direction, and the errors and the power are brought back to the noise that the fit leaves.
        """
        if not len(which):
            return
        some = cells[which]
        told = 2 * some.floor + _TOLD_ERRORS * np.vecdot(some.snapshots, some.snapshots).real / self._size
        some.snapshots, some.floor = some.snapshots / np.sqrt(told[:, None]), some.floor / told
        self._fit(some, np.arange(len(which)), workers, self._deciding | {"noise_variance": 1.0})
        left = np.clip(some.misfit * some.floor / (self._size - self._freedom_each), some.noise / told, 1)
        some.rows[:, 0, AZIMUTH_STD:POWER] *= np.sqrt(left)[:, None]
        some.rows[:, 0, POWER] = (some.rows[:, 0, POWER] + (1 - left) / self._size) * told
        cells.rows[which, 0], cells.misfit[which] = some.rows[:, 0], some.misfit

    def _fit(self, cells: Cells, which: Indices, workers: int | None, options: dict[str, Any]) -> None:
        """Place as many targets as `cells.counts` says in each of these cells."""
        if not len(which):
            return
        cells.rows[which] = np.nan
        for count in distinct(cells.counts[which]):
            cells.widen(count)
            alike = which[cells.counts[which] == count]
            fits = self.focus.estimate(cells.snapshots[alike], cells.bands[alike], workers, **options, n_sources=count)
            for group, found in fits:
                rank = np.arange(len(found.frame)) - np.searchsorted(found.frame, found.frame)
                values = found.azimuth, found.elevation, found.azimuth_std, found.elevation_std, found.power
                cells.rows[alike[group][found.frame], rank] = np.stack(values, axis=1)
                cells.misfit[alike[group]] = found.misfit * self._size / cells.floor[alike[group]]
