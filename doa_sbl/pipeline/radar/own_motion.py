"""The radar's own velocity, fitted to the still world.

A still thing in the direction u closes at u . v. Pairs of cells propose velocities, at each wrap that they may have.
The one that the most cells bear out is refined by least squares.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, kernel
from arrays.kinds import Reals
from doa_sbl.model.chirp import Chirp
from doa_sbl.pipeline.radar.cells import AZIMUTH_STD

_JURY = 64  # cells that propose and judge
_PROPOSALS, _SHORTLIST = 256, 24
_UNLIKELY = 4.0  # cost of a wrap that proposes nothing
_FASTEST = 80.0  # m/s
_PER_SPEED = 0.05  # cost of each m/s, which settles ties between aliases
_CONVINCING = 14.0  # log odds against velocities at random: 6 for the search, and 8 to spare
_NARROWEST = math.radians(15)  # that the still things must span, or they could be one vehicle
_UNEXPLAINED = 0.25  # share of the variance of their velocities that a fast radar's motion may leave
_BIN_ERROR = 0.25  # Doppler bins
_SPEED_ERROR = 0.015  # share of the speed, for things above and below the radar
_BOARD_BLUR, _MOST_BLUR = 1.0, 10.0  # degrees: what no misfit shows of a board's errors; a limit near endfire
_MOVING = 3.5  # standard errors
_ROUNDS = 4


class Candidates(NamedTuple):
    """What each of C cells would be at each of W wraps, which rise in steps of one."""

    velocity: Reals  # (C, W) m/s
    toward: Reals  # (C, W, 3) unit vectors
    blur: Reals  # (C, W) radians, the error of the azimuth
    cost: Reals  # (C, W) negative log likelihood, 0 at a cell's best


def fit_velocity(seen: Candidates, chirp: Chirp) -> Reals | None:
    """(2,) forward and left in m/s, or None if the frame shows no still world."""
    if len(seen.cost) < 2:
        return None
    size = min(len(seen.cost), _JURY)
    jury = np.arange(size) * (len(seen.cost) - 1) // (size - 1)
    judges = Candidates(*(values[jury] for values in seen))
    proposals = _propose(judges)
    odds, scales = -_PER_SPEED * np.hypot(*proposals.T), (_BIN_ERROR * chirp.velocity_step, 2 * chirp.max_velocity)
    if len(jury) > _JURY / 2:  # a third of the judges sift out most proposals
        sifted = odds.copy()
        _add_odds(proposals, *Candidates(*(values[jury[1::3]] for values in seen)), *scales, sifted)
        best = np.argsort(-sifted)[:_SHORTLIST]
        proposals, odds = proposals[best], odds[best]
    _add_odds(proposals, *judges, *scales, odds)
    if odds.max() < _CONVINCING / 2:
        return None
    own, rows = proposals[odds.argmax()], np.arange(len(seen.cost))
    for _ in range(_ROUNDS):
        gain, error = stillness(own, seen.velocity, seen.toward, seen.blur, chirp)
        wraps = np.argmax(gain - seen.cost, axis=1)
        is_still, toward = (gain - seen.cost)[rows, wraps] > 0, seen.toward[rows, wraps, :2]
        weights = is_still / error[rows, wraps]
        own = np.linalg.lstsq(toward * weights[:, None], -seen.velocity[rows, wraps] * weights, rcond=1e-3)[0]
    final = np.zeros(1)
    _add_odds(own[None], *judges, *scales, final)
    azimuths = np.sort(np.arctan2(toward[is_still, 1], toward[is_still, 0]))
    is_wide = len(azimuths) > 3 and azimuths[-2] - azimuths[1] > _NARROWEST
    if final[0] <= _CONVINCING or not is_wide:
        return None
    # At a high speed the errors are wide, and any bunch of velocities fits. It must also vary as a still world does.
    velocity, weights = seen.velocity[rows, wraps], weights**2
    left, spread = velocity + toward @ own, velocity - np.average(velocity, weights=weights)
    is_shaped = weights @ left**2 < _UNEXPLAINED * (weights @ spread**2)
    return own if is_shaped or np.hypot(*own) < chirp.max_velocity else None


def stillness(own: Reals, velocity: Reals, toward: Reals, blur: Reals, chirp: Chirp) -> tuple[Reals, Reals]:
    """The log odds that things of these velocities and directions (..., 3) stand still, and the error in m/s."""
    x, y = toward[..., 0], toward[..., 1]
    error = np.sqrt(_variance(own[0], own[1], x, y, blur, _BIN_ERROR * chirp.velocity_step))
    left = (velocity + x * own[0] + y * own[1]) / error
    return np.log(2 * chirp.max_velocity / (math.sqrt(2 * math.pi) * error)) - left**2 / 2, error


def are_moving(own: Reals, velocity: Reals, toward: Reals, blur: Reals, chirp: Chirp) -> NDArray[np.bool_]:
    """(K,) True for the points whose velocity is not that of a still thing in their direction."""
    return np.abs(velocity + toward[:, :2] @ own) > _MOVING * stillness(own, velocity, toward, blur, chirp)[1]


def blur(rows: Reals) -> Reals:
    """(K,) the error in radians of the azimuths in `Cells`' rows (K, ROW)."""
    return np.radians(np.sqrt(np.fmin(rows[:, AZIMUTH_STD], _MOST_BLUR) ** 2 + _BOARD_BLUR**2))


def _propose(seen: Candidates) -> Reals:
    """(H, 2) rest, and the velocities at which two cells far apart in azimuth would both be still."""
    order = np.argsort(seen.toward[np.arange(len(seen.cost)), seen.cost.argmin(axis=1), 1])
    proposals = np.empty((len(order) // 2 * seen.cost.shape[1] ** 2, 3))
    proposals = proposals[: _pair_up(order, seen.velocity, seen.toward, seen.cost, proposals)]
    return np.concatenate([np.zeros((1, 2)), proposals[proposals[:, 2].argsort()[:_PROPOSALS], :2]])


@kernel
def _pair_up(order: NDArray[np.intp], velocity: Reals, toward: Reals, cost: Reals, proposals: Reals) -> int:
    """Fill in each velocity and its cost, and return their number. A cell's partner is half of `order` further on."""
    count, half = 0, len(order) // 2
    for pair in range(half):
        first, second = order[pair], order[len(order) - half + pair]
        for i in range(cost.shape[1]):
            for j in range(cost.shape[1]):
                both = cost[first, i] + cost[second, j]
                if both < _UNLIKELY:
                    a, b, c, d = toward[first, i, 0], toward[first, i, 1], toward[second, j, 0], toward[second, j, 1]
                    one, other = velocity[first, i] / (a * d - b * c), velocity[second, j] / (a * d - b * c)
                    forward, left = b * other - d * one, c * one - a * other
                    speed = math.hypot(forward, left)
                    if speed < _FASTEST:
                        proposals[count, 0], proposals[count, 1] = forward, left
                        proposals[count, 2] = both + _PER_SPEED * speed
                        count += 1
    return count


@inlined
def _variance(forward: float, left: float, x: Reals, y: Reals, blur: Reals, least: float) -> Reals:
    sideways = (forward * y - left * x) * blur
    return least * least + _SPEED_ERROR * _SPEED_ERROR * (forward * forward + left * left) + sideways * sideways


@kernel
def _add_odds(
    proposals: Reals, velocity: Reals, toward: Reals, blur: Reals, cost: Reals, least: float, span: float, odds: Reals
) -> None:
    """The log odds of each proposal, if half of all things stand still, against velocities even over `span`."""
    for c in range(len(cost)):
        for h in range(len(proposals)):
            odds[h] -= math.log(2)
        for w in range(cost.shape[1]):
            if cost[c, w] < 2 * _UNLIKELY:
                x, y = toward[c, w, 0], toward[c, w, 1]
                for h in range(len(proposals)):
                    variance = _variance(proposals[h, 0], proposals[h, 1], x, y, blur[c, w], least)
                    miss = velocity[c, w] + x * proposals[h, 0] + y * proposals[h, 1]
                    square = miss * miss
                    if square < 12 * variance:
                        density = math.exp(-square / (2 * variance) - cost[c, w]) / math.sqrt(2 * math.pi * variance)
                        odds[h] += math.log1p(span * density)
