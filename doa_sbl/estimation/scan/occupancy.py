"""Which parts of the band, and of the frame's time, hold more power than the noise."""

import functools
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, special

from arrays.kinds import Reals
from doa_sbl.estimation.scan.cells import Cells, covariances, energy

Run = tuple[int, int]  # the first bin, and the one after the last

BRIDGED = 2  # bins; a gap of no more lies within one signal
_GROUP = 16  # bins that share a reading of the floor, and that make one row of the search for bursts
_MARGIN = 0.05  # of the floor, which is known no better
_QUIET_SHARE = 0.2  # of the band, which is taken to be empty
_MOST_COLOUR = 2.0  # noise that the channels share raises their power over the weak eigenvalues by this at most
_SHORTEST = 4  # snapshots of a burst
_MOST_BURSTS = 32
_UNLIKE = 0.7  # the cosine between two covariances, below which they are of different emitters
_CLEAR = 6.0  # times the square of what chance puts in a covariance


class Occupancy:
    """Of the channels that carry anything, each scaled to the same noise. Data without any get `least_noise`.

    Attributes:
        floor: (B,) the noise in one cell of each bin.
        excess: (B,) each bin's power over that, less 1.
        noise: the whole band's, per element and sample, in the cells' own units.
    """

    def __init__(self, cells: Cells, least_noise: float = 0.0) -> None:
        power = energy(cells.bins).astype(float) / cells.width
        levels = np.median(power, axis=1)
        self._least = least_noise / max(levels.max(), 1e-300)
        is_live = levels > 1e-12 * levels.max()
        self._cells, self.size = cells, max(int(is_live.sum()), 1)
        weights = np.where(is_live, 1 / np.maximum(levels, 1e-300), 0)
        self._gains = np.sqrt(weights).astype(np.float32)
        power = weights @ power / self.size
        self.floor = self._find_floor(power)
        self.excess = power / self.floor - 1
        self.noise = float(self.floor.mean() * levels.sum() / self.size)

    def channels(self, false_alarm: float) -> list[Run]:
        """The occupied runs of bins, cut where one emitter gives way to another. Noise shows one at this rate."""
        is_occupied = self._steady(false_alarm / 2)
        is_occupied |= self._bursts(is_occupied, false_alarm / 2)
        return [piece for run in self._joined(_runs(is_occupied)) for piece in self._cut(*run)]

    def active_time(self, snapshots: NDArray[Any], start: int, stop: int) -> slice:
        """The snapshots (M, n) of these cells in which a lone burst lies, or else all."""
        ends = np.clip((np.array([start, stop - 1]) - self._cells.first) // self._cells.width, 0, len(self.floor) - 1)
        noise = self.floor[ends[0] : ends[1] + 1].mean() * self.size
        excess = self._gains**2 @ np.abs(snapshots) ** 2 / noise - 1
        total, count = _running_sum(excess), len(excess)
        lengths = _doublings(_SHORTEST, count // 2)
        peaks = np.array([np.max(total[length:] - total[:-length]) for length in lengths])
        if not len(peaks) or (scores := peaks / np.sqrt(lengths)).max() < max(
            total[-1] / count**0.5, 5 / self.size**0.5
        ):
            return slice(0, count)
        level = min(peaks[scores.argmax()] / lengths[scores.argmax()] / 2, 1)
        first, last = _richest_run(excess - level)
        others = count - (last - first)
        is_alone = total[-1] - total[last] + total[first] < _MARGIN * others + 4 * (others / self.size) ** 0.5
        return slice(first, last) if is_alone and last - first >= _SHORTEST else slice(0, count)

    def _find_floor(self, power: Reals) -> Reals:
        """From the weak eigenvalues, which a signal does not raise however wide it is. So the floor may slope."""
        groups = self._grouped(self._cells.bins)
        matrices = covariances(groups) * np.outer(self._gains, self._gains)
        weak = np.linalg.eigvalsh(matrices.astype(complex))[:, -self.size :][:, : max(self.size // 2, 1)].mean(axis=1)
        weak = np.maximum(weak / groups.shape[2], 1e-9 * power.mean() + self._least + 1e-30)
        step = groups.shape[2] // self._cells.width
        smooth = np.log(ndimage.median_filter(weak, 5, mode="nearest"))
        shape = np.exp(np.interp(np.arange(len(power)), step * (np.arange(len(weak)) + 0.5) - 0.5, smooth))
        ratio = power / shape
        deviation = (self.size * self._cells.width) ** -0.5
        quiet = ratio[ratio <= np.quantile(ratio, _QUIET_SHARE) * (1 + 4 * deviation)]
        return shape * float(np.clip(np.median(quiet), 1, _MOST_COLOUR))

    def _steady(self, false_alarm: float) -> NDArray[np.bool_]:
        """(B,) by windows of rising width. What one width has found is hidden from the next, or it would spread."""
        count = len(self.excess)
        is_occupied, widths = np.zeros(count, bool), _doublings(1, count // 4)
        for width in widths:
            free = np.flatnonzero(~is_occupied)
            total = _running_sum(self.excess[free])
            limit = _limit(self.size * self._cells.width * width, false_alarm / len(widths) / count)
            for first in np.flatnonzero(total[width:] - total[:-width] > width * limit):
                is_occupied[free[first : first + width]] = True
        return is_occupied

    def _bursts(self, is_occupied: NDArray[np.bool_], false_alarm: float) -> NDArray[np.bool_]:
        """(B,) the bins of signals too short to show in a frame's mean, by time-frequency tiles of all shapes."""
        scales = (~is_occupied / np.sqrt(self.floor * self.size)).astype(np.float32)
        squares: Any = 0
        for channel, gain in zip(self._cells.bins, self._gains, strict=True):
            rows = self._grouped(channel * (gain * scales)[:, None])
            parts = fft.ifft(rows, norm="ortho", overwrite_x=True).view(np.float32)
            squares += np.square(parts, out=parts)
        step, is_burst = rows.shape[1] // self._cells.width, np.zeros_like(is_occupied)
        slots = (squares.reshape(-1, 2 * _SHORTEST) @ np.ones(2 * _SHORTEST, np.float32)).reshape(len(rows), -1)
        searched = (~is_occupied[: step * len(slots)]).reshape(-1, step).mean(axis=1)  # the part of each row
        for _ in range(_MOST_BURSTS):
            if (tile := _best_tile(slots, self.size, false_alarm)) is None:
                break
            # A tile's height is a power of 2, and a burst's is not.
            excess = slots[:, tile[1]].mean(axis=1) / _SHORTEST - searched
            first, last = _richest_run(excess - searched * min(excess[tile[0]].mean() / 2, 1) - 1e-6)
            slots[first:last] = slots[tile[0]] = 0
            is_burst[step * first : step * last] = True
        return is_burst

    def _grouped(self, bins: NDArray[Any]) -> NDArray[Any]:
        """Cells (..., bins, width) as (..., groups, cells)."""
        *others, count, width = bins.shape
        step = min(_GROUP, count)
        return bins[..., : count // step * step, :].reshape(*others, -1, step * width)

    def _joined(self, runs: list[Run]) -> list[Run]:
        """A weak signal is found in patches, with much the same power between them."""
        joined = runs[:1]
        for start, stop in runs[1:]:
            gap = self.excess[joined[-1][1] : start]
            weaker = min(self.excess[slice(*joined[-1])].mean(), self.excess[start:stop].mean())
            chance = 2 / np.sqrt(self.size * self._cells.width * len(gap))
            if len(gap) <= BRIDGED or gap.mean() > max(weaker / 5, chance, _MARGIN):
                joined[-1] = joined[-1][0], stop
            else:
                joined.append((start, stop))
        return joined

    def _cut(self, start: int, stop: int) -> list[Run]:
        """Neighbours that touch differ in their covariance. Apart, neither uses up the other's elements or range."""
        reach = BRIDGED + 1
        if stop - start < 2 * reach:
            return [(start, stop)]
        matrices = covariances(self._cells.bins[:, start:stop]) * np.outer(self._gains, self._gains)
        matrices /= np.maximum(np.trace(matrices, axis1=1, axis2=2).real, 1e-30)[:, None, None]
        shapes = (matrices - np.diag(self._gains > 0) / self.size).reshape(stop - start, -1)
        sums = np.lib.stride_tricks.sliding_window_view(shapes, reach, axis=0).sum(axis=2)
        below, above = sums[:-reach], sums[reach:]
        is_clear = np.minimum(energy(below), energy(above)) > _CLEAR * reach / self._cells.width
        cosine = np.vecdot(below, above).real / np.sqrt(energy(below) * energy(above) + 1e-30)
        changes = _runs(is_clear & (cosine < _UNLIKE))
        cuts = [start + reach + first + int(cosine[first:last].argmin()) for first, last in changes]
        return list(itertools.pairwise([start, *cuts, stop]))


def _best_tile(slots: NDArray[Any], size: int, false_alarm: float) -> tuple[slice, slice] | None:
    """The clearest tile in `slots` (rows, time), if any is clear. Tiles of one shape overlap by half."""
    heights, lengths = _doublings(1, max(len(slots) // 2, 1)), _doublings(2, slots.shape[1] // 4)
    best, found, rows = 1.0, None, slots
    for height in heights:
        stride = max(height // 2, 1)
        tall = halves = rows if height == 1 else rows[:-1] + rows[1:]
        for length in lengths:
            tiles = halves[:, :-1] + halves[:, 1:]
            halves, count = tiles[:, ::2], height * length * _SHORTEST
            limit = _limit(size * count, false_alarm / (len(heights) * len(lengths) * tiles.size))
            if (score := (tiles.max() / count - 1) / limit) > best:
                row, time = np.multiply(divmod(int(tiles.argmax()), tiles.shape[1]), (stride, length // 2))
                best, found = score, (slice(row, row + height), slice(time, time + length))
        rows = rows if height == 1 else tall[::2]
    return found


@functools.lru_cache(maxsize=1024)
def _limit(count: int, chance: float) -> float:
    """The excess that the mean power of this many values of noise passes with this chance."""
    return float(special.gammainccinv(count, chance)) / count * (1 + _MARGIN) - 1


def _richest_run(values: Reals) -> Run:
    """The consecutive values with the greatest sum."""
    total = _running_sum(values)
    last = int(np.argmax(total - np.minimum.accumulate(total)))
    return int(total[: last + 1].argmin()), last


def _running_sum(values: Reals) -> Reals:
    """From 0, so that the sum of a run is a difference."""
    return np.concatenate([[0.0], values.cumsum(dtype=float)])


def _doublings(first: int, most: int) -> list[int]:
    return [first << power for power in range((most // first).bit_length())]


def _runs(mask: NDArray[np.bool_]) -> list[Run]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
