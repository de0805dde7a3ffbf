"""Moves directions, variances and noises together to where the evidence is greatest, by Fisher's scoring.

Noises belong to a bin, variances to a group and angles to all, so the system is solved by elimination in that order,
at a cost that is linear in the bins.
"""

import math

import numpy as np

from arrays.jit.compiled import inlined, kernel, routine
from arrays.jit.structs import Real1, Real2, Real3, Struct
from doa_sbl.estimation.wideband.kernels.model import NOISES, WHITE, Bins, Support, evaluate
from doa_sbl.solvers.engine.newton import advance

_MAX_STEPS = 40
_ROUNDS = 4  # of holding at their limits the parameters that would pass them
_DAMPING = 1e-3  # for parameters that the data cannot tell apart, such as the two noises at a wide spacing
_LONGEST_TURN = 0.9  # rms radians of phase in the highest bin, half a beamwidth
_ANGLES_FIRST = 20.0  # they must settle to a part of their standard errors, while the variances may stay rough
_STEEPEST_FALL = 0.1  # of the white noise in one step


class Steps(Struct):
    """Work space. A parameter that bins share has its step in each of them."""

    step: Real2  # (F, P)
    held: Real2  # (F, P) 1 where the step is set by a limit
    directions: Real2  # where the step starts
    variances: Real2
    bins: Real3  # (F, P, P + 1) the systems with the noises eliminated
    groups: Real3  # (G, P, P + 1) and the variances too, which leaves each group's information on the angles
    whole: Real2  # (P, P + 1)


def new_steps(bins: Bins, support: Support) -> Steps:
    count, parameters = len(bins.ratio), len(support.rates)
    return Steps(
        step=np.zeros((count, parameters)),
        held=np.zeros((count, parameters)),
        directions=np.zeros_like(support.directions),
        variances=np.zeros_like(support.variances),
        bins=np.zeros_like(support.system),
        groups=np.zeros((len(bins.edges) - 1, parameters, parameters + 1)),
        whole=np.zeros((parameters, parameters + 1)),
    )


@kernel
def refine(bins: Bins, support: Support, steps: Steps, tolerance: float, may_turn: bool) -> bool:
    """Step until less than `tolerance` of log evidence is left to gain. False if the steps ran out first.

    The tolerance grows where the misfit is above chance. `support` ends evaluated at its final state.
    """
    best, scale = math.inf, 1.0
    for attempt in range(_MAX_STEPS):
        cost = evaluate(bins, support)
        if scale == 0 or attempt == _MAX_STEPS - 1:
            break
        if cost < best:
            expected = _plan_step(bins, support, steps, may_turn)
            dispersion = max(support.misfit.sum() / (len(bins.ratio) * len(bins.live) ** 2), 1.0)
            if min(expected, (best - cost) / scale) < tolerance * dispersion:
                return True
            best, scale = cost, min(2 * scale, 1.0)
        elif best == math.inf:
            return False
        else:  # if no step along this line helps, go back to its start
            scale = 0.4 * scale if scale > 0.05 else 0.0
        _move(bins, support, steps, scale)
    return scale == 0


@routine
def _plan_step(bins: Bins, support: Support, steps: Steps, may_turn: bool) -> float:
    """Fill `steps`. Returns about the gain that the step promises, with the angles' part weighed up."""
    count, parameters = steps.step.shape
    angles = support.variances.shape[1]
    for k in range(len(support.directions)):
        steps.directions[k, 0], steps.directions[k, 1] = support.directions[k, 0], support.directions[k, 1]
    for f in range(count):
        for i in range(parameters):
            steps.step[f, i], steps.held[f, i] = 0.0, i >= angles and not may_turn
            if i < angles:
                steps.variances[f, i] = support.variances[f, i]
    for _ in range(_ROUNDS):
        _reduce(bins, support, steps)
        if _substitute(bins, support, steps):
            break
    expected = 0.0
    for f in range(count):
        for i in range(parameters):
            expected += support.system[f, i, parameters] * steps.step[f, i] / 2
    expected = abs(expected)
    for i in range(angles, parameters):
        expected += _ANGLES_FIRST * steps.whole[i, i] * steps.step[0, i] ** 2 / 2
    return expected


@inlined
def _reduce(bins: Bins, support: Support, steps: Steps) -> None:
    parameters, angles = len(steps.whole), support.variances.shape[1]
    _add(steps.whole, steps.whole, NOISES, 0.0, 0.0)
    for g in range(len(bins.edges) - 1):
        group = steps.groups[g]
        _add(group, group, NOISES, 0.0, 0.0)
        for f in range(bins.edges[g], bins.edges[g + 1]):
            system = steps.bins[f]
            _add(support.system[f], system, 0, 1.0, 0.0)
            for i in range(angles):
                system[i, i] *= 1 + _DAMPING
            _eliminate(system, 0, NOISES, steps.held[f], steps.step[f])
            _add(system, group, NOISES, 1.0, 1.0)
        _eliminate(group, NOISES, angles, steps.held[bins.edges[g]], steps.step[bins.edges[g]])
        _add(group, steps.whole, angles, 1.0, 1.0)
    for i in range(angles, parameters):  # a prior that a source stays within its beam
        steps.whole[i, i] += support.rates[i] ** 2 + 1e-30
    _eliminate(steps.whole, angles, parameters, steps.held[0], steps.step[0])


@routine
def _add(source: Real2, target: Real2, first: int, factor: float, kept: float) -> None:
    """target = kept target + factor source, from parameter `first` on."""
    for i in range(first, len(source)):
        for j in range(i, source.shape[1]):
            target[i, j] = kept * target[i, j] + factor * source[i, j]


@routine
def _eliminate(system: Real2, first: int, stop: int, held: Real1, step: Real1) -> None:
    """Gauss's elimination of these parameters from the later ones. One that is held just makes its step."""
    for i in range(first, stop):
        for j in range(i + 1, len(system)):
            if held[i]:
                system[j, -1] -= system[i, j] * step[i]
            else:
                factor = system[i, j] / system[i, i]
                for k in range(j, system.shape[1]):
                    system[j, k] -= factor * system[i, k]


@inlined
def _substitute(bins: Bins, support: Support, steps: Steps) -> bool:
    """Solve for the steps, last parameter first. False if one had to be held at its limit."""
    parameters, angles, is_inside = len(steps.whole), support.variances.shape[1], True
    for g in range(len(bins.edges) - 1):
        for f in range(bins.edges[g], bins.edges[g + 1]):
            step, held, variances = steps.step[f], steps.held[f], support.variances[f]
            for i in range(parameters - 1, -1, -1):
                if i >= NOISES and f > (0 if i >= angles else bins.edges[g]):
                    step[i], held[i] = steps.step[f - 1, i], steps.held[f - 1, i]
                    continue
                if held[i]:
                    continue
                if i >= angles:
                    row, highest = steps.whole[i], _LONGEST_TURN / support.rates[i]
                    lowest = -highest
                else:
                    row = steps.bins[f, i] if i < NOISES else steps.groups[g, i]
                    least = max(_STEEPEST_FALL * variances[i], bins.floor[f]) if i == WHITE else 0.0
                    lowest, highest = least - variances[i], math.inf
                wanted = row[parameters]
                for j in range(i + 1, parameters):
                    wanted -= row[j] * step[j]
                wanted /= row[i]
                step[i] = min(max(wanted, lowest), highest)
                if step[i] != wanted:
                    held[i], is_inside = 1.0, False
    return is_inside


@inlined
def _move(bins: Bins, support: Support, steps: Steps, scale: float) -> None:
    count, angles = support.variances.shape
    for f in range(count):
        for i in range(angles):
            support.variances[f, i] = steps.variances[f, i] + scale * steps.step[f, i]
    for i in range(angles, steps.step.shape[1]):
        k, axis = (i - angles) // len(bins.axes), bins.axes[(i - angles) % len(bins.axes)]
        support.directions[k, axis] = advance(bins.spans, axis, steps.directions[k, axis], scale * steps.step[0, i])
