"""Chooses each cell's Doppler wrap from all the evidence. Costs are negative log likelihoods, and add up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import kernel
from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.model.chirp import Chirp
from doa_sbl.pipeline.radar.cells import AZIMUTH, ELEVATION, POWER, Cells
from doa_sbl.pipeline.radar.own_motion import Candidates, stillness
from doa_sbl.pipeline.radar.range_doppler import Indices

_SURE = 3.0  # cost of the next best wrap: odds of 20 to 1
_WIDE_BEAM, _FAN_BEAM = 45.0, 15.0  # degrees: the rms angle of what an antenna sees, and of one made for a flat scene
_FLAT = 3.0  # an array that is this many times as wide as high has such a fan
_OFF_BEAM = 6.0  # the most that a direction costs, since a strong target shows through a sidelobe too
_OUT_OF_VIEW = 3.0  # the cost of a direction outside the field of view that was asked for
# The costs of a speed past the Doppler limit. A radar at rest was set up for its scene; one that moves meets traffic.
_FAST, _FAST_IN_TRAFFIC, _KEEPING_PACE = 6.0, 3.0, 1.0
_PER_WRAP = 0.1  # which settles ties
_SAME_OBJECT_M, _SAME_OBJECT_MPS = 2.5, 1.0
_PER_NEIGHBOUR, _NEIGHBOURS = 1.5, 4.5  # the most that one gives, and all: they share the board's errors


class Choice(NamedTuple):
    """Each is (C,)."""

    column: Indices  # of the candidates
    is_sure: NDArray[np.bool_]


def direction_cost(cells: Cells, array: SensorArray, is_in_view: NDArray[np.bool_]) -> Reals:
    """(C,) how unlikely it is that the antennas saw targets in these directions."""
    _, width, height = np.ptp(array.positions, axis=0)
    beams = np.array(
        [_FAN_BEAM if one * _FLAT < other else _WIDE_BEAM for one, other in [(width, height), (height, width)]]
    )
    rows = np.nan_to_num(cells.rows)
    cost = np.minimum(np.sum((rows[..., [AZIMUTH, ELEVATION]] / beams) ** 2, axis=2) / 2, _OFF_BEAM)
    cost += _OUT_OF_VIEW * ~is_in_view
    return np.sum(cost * rows[..., POWER], axis=1) / (rows[..., POWER].sum(axis=1) + 1e-300)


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
    """(C, W) things are more often slow than fast: over the ground, or else as seen from a radar among them."""
    relative = np.abs(seen.velocity) / chirp.max_velocity
    if own is None or np.hypot(*own) < chirp.max_velocity / 2:
        return _FAST * (relative > 1) + _PER_WRAP * relative / 2
    ground = np.abs(seen.velocity + seen.toward[..., :2] @ own) / chirp.max_velocity
    cost = np.where(ground <= 1, 0, np.where(relative <= 1, _KEEPING_PACE, _FAST_IN_TRAFFIC))
    return cost + _PER_WRAP * np.minimum(ground, relative) / 2


def _best(evidence: Reals, speed_cost: Reals, slots: int) -> tuple[Indices, Reals]:
    """The cheapest wraps and their margins. Being slower counts toward one only over wraps that look alike in phase."""
    total, rows = evidence + speed_cost, np.arange(len(evidence))
    column = total.argmin(axis=1)
    apart = np.abs(np.arange(total.shape[1]) - column[:, None])
    margins = total - total[rows, column, None]
    margins = np.where(apart < max(slots, 2), np.minimum(margins, evidence - evidence[rows, column, None]), margins)
    return column, np.where(apart > 0, margins, np.inf).min(axis=1)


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
