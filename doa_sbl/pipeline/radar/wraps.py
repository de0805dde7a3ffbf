"""Chooses each cell's Doppler wrap from all the evidence. Costs are negative log likelihoods, and add up."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import kernel
from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.model.chirp import Chirp
from doa_sbl.pipeline.radar.angles import AngleFinder
from doa_sbl.pipeline.radar.cells import AZIMUTH, ELEVATION, POWER, Cells
from doa_sbl.pipeline.radar.detection import Detections
from doa_sbl.pipeline.radar.own_motion import Candidates, blur, fit_velocity, stillness
from doa_sbl.pipeline.radar.range_doppler import Indices, RangeDoppler
from doa_sbl.pipeline.radar.turns import likely_turns
from doa_sbl.pipeline.radar.walk import Walk

_SURE = 3.0  # cost of the next best wrap: odds of 20 to 1
_WIDE_BEAM, FAN_BEAM = 45.0, 15.0  # degrees: the rms angle of what an antenna sees, and of one made for a flat scene
FLAT = 3.0  # an array that is this many times as wide as high has such a fan
_OFF_BEAM = 6.0  # the most that a direction costs, since a strong target shows through a sidelobe too
_FAR_OUTSIDE = 2.7  # beams
_OUT_OF_VIEW = 3.0  # the cost of a direction outside the field of view that was asked for
# The costs of a speed past the Doppler limit. A radar at rest was set up for its scene; one that moves meets traffic.
_FAST, _FAST_IN_TRAFFIC, _KEEPING_PACE, _ONCOMING = 6.0, 3.0, 1.0, 2.0
_STILL_FREEDOM = 8.0  # the independent cells that a still world counts as, on a board with errors
_AT_REST = 5.0  # log odds of a radar within a Doppler bin of rest, over one at any other velocity
_BUNCHED = 0.4
_PER_WRAP = 0.1  # which settles ties
_SAME_OBJECT_M, _SAME_OBJECT_MPS = 2.5, 1.0
_PER_NEIGHBOUR, _NEIGHBOURS = 1.5, 4.5  # the most that one gives, and all: they share the board's errors


class Choice(NamedTuple):
    """Each is (C,)."""

    column: Indices  # of the candidates
    is_sure: NDArray[np.bool_]


class Wraps:
    """The W wraps that each of C cells may have. Those n apart share one turn of the phase between n chirps.

    Attributes:
        shifts: (C, W) in Doppler bins.
        turns: (C, W) the turn behind each wrap.
        snapshots: (T, C, M) at each turn, with no gains.
    """

    def __init__(
        self,
        spectrum: RangeDoppler,
        found: Detections,
        bins: Reals,
        offsets: tuple[Reals, Reals],
        finder: AngleFinder,
        unwrap: bool,
    ) -> None:
        """`bins` (C,) are the signed Doppler shifts as measured, and `offsets` those of `RangeDoppler.offsets`."""
        self._finder, self._chirp = finder, finder.chirp
        walk = Walk(spectrum, found, bins, offsets, unwrap)
        self.shifts = bins[:, None] + walk.wraps * self._chirp.loops
        self.snapshots, self.turns, cost = likely_turns(
            spectrum, found, self.shifts, walk.likeliest - walk.wraps[0], unwrap
        )
        self._cost = walk.cost + cost  # what is known before any direction

    @property
    def steps(self) -> NDArray[np.complex128]:
        """(S, M) the gains that would pass for 0, 1 and more turns. For transmitters that send at once, only 0."""
        chirp = self._chirp
        count = len(self.snapshots) if chirp.phase_steps is None else 1
        return np.exp(2j * np.pi * np.outer(range(count), chirp.channel_order // len(chirp.receivers)) / count)

    def candidates(self, tries: Cells, cost: Reals) -> Candidates:
        """From the fits of the T x C tries, and (T, C) their costs."""
        tried = self.turns * len(self.turns) + np.arange(len(self.turns))[:, None]
        cost = (cost.ravel() + self._direction_cost(tries))[tried] + self._cost
        cost -= cost.min(axis=1, keepdims=True)
        velocities = self.shifts * self._chirp.velocity_step
        return Candidates(velocities, tries.toward[:, 0].take(tried, 0), blur(tries.rows[:, 0])[tried], cost)

    def scene_cost(self, fits: Cells, which: Indices, turns: Indices) -> float:
        """How unlikely it is that the cells `which` have these turns, and the directions in `fits`.

        The radar's tilt and the range of its speeds are common to all cells, so each of those counts as for one.
        """
        each = np.arange(len(which))[:, None].repeat(self.turns.shape[1], axis=1)
        cost = np.where(self.turns[which] == turns[:, None], self._cost[which], np.inf)
        walked, velocities = cost.min(axis=1, keepdims=True), self.shifts[which] * self._chirp.velocity_step
        toward = fits.toward[:, 0]
        toward[:, 2] -= np.median(toward[:, 2])
        toward[:, 0] = np.sqrt(np.maximum(1 - toward[:, 1] ** 2 - toward[:, 2] ** 2, 0))
        seen = Candidates(velocities, toward[each], blur(fits.rows[:, 0])[each], cost - walked)
        own = None if self._finder.settings.remove_clutter else fit_velocity(seen, self._chirp)
        speeds = (seen.cost + _speed_cost(seen, own, self._chirp)).min(axis=1)
        cost = np.mean(self._direction_cost(fits) + speeds) + np.minimum(walked, _SURE).sum()
        cost -= _AT_REST * (own is not None and np.hypot(*own) < self._chirp.velocity_step)
        return cost + _STILL_FREEDOM * math.log(_unrest(seen, own, self._chirp))

    def move_together(self, which: Indices) -> bool:
        """Whether these cells bunch in the Doppler spectrum, as those of a still world do."""
        return abs(np.mean(np.exp(2j * np.pi * self.shifts[which, 0] / self._chirp.loops))) > _BUNCHED

    def _direction_cost(self, cells: Cells) -> Reals:
        return direction_cost(cells, self._finder.focus.array, self._finder.are_in_view(cells))


def direction_cost(cells: Cells, array: SensorArray, is_in_view: NDArray[np.bool_]) -> Reals:
    """(C,) how unlikely it is that the antennas saw targets in these directions."""
    cost = np.empty(len(cells.rows))
    _weigh_directions(cells.rows, is_in_view, _beams(array), cost)
    return cost


def are_off_beam(cells: Cells, array: SensorArray) -> NDArray[np.bool_]:
    """(C, most targets) True for a lesser target far outside the antennas' fan.

    It stands for what the road's reflection did to the stronger one, which the rows of elements hear unequally.
    """
    is_lesser = cells.rows[..., POWER] < cells.rows[:, :1, POWER]
    return is_lesser & (np.abs(cells.rows[..., ELEVATION]) > _FAR_OUTSIDE * _beams(array)[1])


@functools.lru_cache(maxsize=8)
def _beams(array: SensorArray) -> Reals:
    """Degrees rms of azimuth and of elevation."""
    _, width, height = np.ptp(array.positions, axis=0)
    return np.where([width * FLAT < height, height * FLAT < width], FAN_BEAM, _WIDE_BEAM)


def choose(seen: Candidates, ranges: Reals, own: Reals | None, chirp: Chirp) -> Choice:
    """The best wrap of cells at `ranges` (C,) in m, given the radar's `own` velocity if that is known."""
    speed_cost, evidence = _speed_cost(seen, own, chirp), seen.cost.copy()
    if own is not None:
        evidence -= np.logaddexp(stillness(own, seen.velocity, seen.toward, seen.blur, chirp)[0], 0)
    rows, slots = np.arange(len(ranges)), chirp.loop_chirps
    column, margin = _best(evidence, speed_cost, slots)
    if (margin < _NEIGHBOURS).any():
        support, places = np.zeros_like(evidence), ranges[:, None, None] * seen.toward
        chosen = seen.velocity[rows, column], places[rows, column]
        _add_support(ranges, seen.velocity, places, *chosen, margin, support)
        column, margin = _best(evidence - np.minimum(support, _NEIGHBOURS), speed_cost, slots)
    return Choice(column, margin >= _SURE)


def _speed_cost(seen: Candidates, own: Reals | None, chirp: Chirp) -> Reals:
    """(C, W) things are more often slow than fast: over the ground, or else against the traffic of either side."""
    relative = np.abs(seen.velocity) / chirp.max_velocity
    if own is None or np.hypot(*own) < chirp.max_velocity / 2:
        return _FAST * (relative > 1) + _PER_WRAP * relative / 2
    closing = seen.toward[..., :2] @ own
    ground, oncoming = (np.abs(seen.velocity + times * closing) / chirp.max_velocity for times in (1, 2))
    cost = np.select([ground <= 1, relative <= 1, oncoming <= 1], [0, _KEEPING_PACE, _ONCOMING], _FAST_IN_TRAFFIC)
    return cost + _PER_WRAP * np.minimum(np.minimum(ground, relative), oncoming) / 2


def _unrest(seen: Candidates, own: Reals | None, chirp: Chirp) -> float:
    """m/s by which the better half of the cells miss a still world, or one common velocity if that fits better.

    Any bunch of velocities is roughly the still world of some wrap, which says nothing for that wrap.
    """
    velocity = np.where(seen.cost < np.inf, seen.velocity, np.nan)
    common = np.median(velocity[np.arange(len(velocity)), np.nanargmin(np.abs(velocity), axis=1)])
    expected = [common] if own is None else [common, -seen.toward[..., :2] @ own]
    misses = np.sort([np.nanmin(np.abs(velocity - each), axis=1) for each in expected])
    return misses[:, : len(velocity) // 2].mean(axis=1).min() + chirp.velocity_step / 10


def _best(evidence: Reals, speed_cost: Reals, slots: int) -> tuple[Indices, Reals]:
    """The cheapest wraps and their margins. Being slower counts toward one only over wraps that look alike in phase."""
    total, rows = evidence + speed_cost, np.arange(len(evidence))
    column = total.argmin(axis=1)
    apart = np.abs(np.arange(total.shape[1]) - column[:, None])
    margins = total - total[rows, column, None]
    margins = np.where(apart < max(slots, 2), np.minimum(margins, evidence - evidence[rows, column, None]), margins)
    return column, np.where(apart > 0, margins, np.inf).min(axis=1)


@kernel
def _weigh_directions(rows: Reals, is_in_view: NDArray[np.bool_], beams: Reals, cost: Reals) -> None:
    """Each cell's mean over its targets, by their power."""
    for c in range(len(rows)):
        total, power = 0.0, 1e-300
        for k in range(rows.shape[1]):
            row = rows[c, k]
            if not math.isnan(row[AZIMUTH]):
                off_axis = min(((row[AZIMUTH] / beams[0]) ** 2 + (row[ELEVATION] / beams[1]) ** 2) / 2, _OFF_BEAM)
                total += row[POWER] * (off_axis + _OUT_OF_VIEW * (not is_in_view[c, k]))
                power += row[POWER]
        cost[c] = total / power


@kernel
def _add_support(
    ranges: Reals, velocity: Reals, places: Reals, chosen: Reals, chosen_places: Reals, margin: Reals, support: Reals
) -> None:
    """A wrap gains from each neighbour with which it would make one object, by how sure that neighbour is."""
    for c in range(len(ranges)):
        for n in range(len(ranges) if margin[c] < _NEIGHBOURS else 0):
            if n != c and margin[n] > 0 and abs(ranges[n] - ranges[c]) < _SAME_OBJECT_M:
                for w in range(velocity.shape[1]):
                    if abs(velocity[c, w] - chosen[n]) < _SAME_OBJECT_MPS:
                        square = 0.0
                        for axis in range(3):
                            square += (places[c, w, axis] - chosen_places[n, axis]) ** 2
                        support[c, w] += (square < _SAME_OBJECT_M**2) * min(margin[n] / 2, _PER_NEIGHBOUR)
