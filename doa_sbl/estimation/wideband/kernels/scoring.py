"""Moves directions, variances and noises together to where the evidence is greatest, by Fisher's scoring.

Noises belong to a bin, variances to a group and angles to the whole band, so the system is solved by elimination in
that order, at a cost that is linear in the bins. The last axis of the tables runs over these owners: the
F bins, then the groups, then the band, each padded to whole lanes.
"""

import math

from arrays.jit.compiled import inlined, kernel, routine
from arrays.jit.lane_arrays import real_lanes
from arrays.jit.lanes import DOUBLES, load, splat, total
from arrays.jit.structs import Real1, Real2, Real3
from doa_sbl.estimation.wideband.kernels.model import NOISES, WHITE, Bins, evaluate
from doa_sbl.solvers.engine.newton import LONGEST_STEP, MAX_STEPS, advance

_ROUNDS = 4  # of holding at their limits the parameters that would pass them
_DAMPING = 1e-3  # for parameters that the data cannot tell apart, such as the two noises at a wide spacing
_ANGLES_FIRST = 20.0  # they must settle to a part of their standard errors, while the variances may stay rough
_STEEPEST_FALL = 0.1  # of the white noise in one step

# Planes of `steps`: the step, 1 where no limit has set it, and where it starts.
STEP, FREE, ORIGIN, PLANES = range(4)
_BAND = -DOUBLES


@inlined
def padded(count: int) -> int:
    return count + -count % DOUBLES


@kernel
def refine(
    bins: Bins, directions: Real2, variances: Real2, cost: Real1, rates: Real1, tables: Real3, tolerance: float
) -> bool:
    """Step until less than `tolerance` of log evidence is left to gain. False if the steps ran out first.

    The tolerance grows where the misfit is above chance. `tables` (2 (P + 1) + 3, P + 1, owners) hold the `system`,
    which like `cost` and `rates` ends as `evaluate` leaves it; then `reduced`, each owner's system less its own
    parameters and those below it; and then `steps`.
    """
    rows = tables.shape[1]
    system, reduced, steps = tables[:rows], tables[rows : 2 * rows], tables[2 * rows :]
    best, scale, axes, angles, size = math.inf, 1.0, bins.work.axes, len(variances), 0.0
    for m in range(len(bins.live)):
        size += bins.live[m]
    for attempt in range(MAX_STEPS):
        whole = evaluate(bins, directions, variances, cost, system, rates)
        if scale == 0 or attempt == MAX_STEPS - 1:
            break
        if whole < best:
            expected, misfit = _plan_step(bins, variances, system, rates, reduced, steps), 0.0
            for f in range(len(cost)):
                misfit += system[-1, -1, f]
            if min(expected, (best - whole) / scale) < tolerance * max(misfit / (len(cost) * size**2), 1.0):
                return True
            is_new, best, scale = True, whole, min(2 * scale, 1.0)
        elif best == math.inf:
            return False
        else:  # if no step along this line helps, go back to its start
            is_new, scale = False, 0.4 * scale if scale > 0.05 else 0.0
        for i in range(angles):
            for f in range(len(cost)):
                variances[i, f] = steps[ORIGIN, i, f] + scale * steps[STEP, i, f]
        for i in range(angles, len(rates)):
            k, axis = (i - angles) // len(axes), axes[(i - angles) % len(axes)]
            if is_new:
                steps[ORIGIN, i, _BAND] = directions[k, axis]
            directions[k, axis] = advance(bins.work.spans, axis, steps[ORIGIN, i, _BAND], scale * steps[STEP, i, _BAND])
    return scale == 0


@inlined
def _plan_step(bins: Bins, variances: Real2, system: Real3, rates: Real1, reduced: Real3, steps: Real3) -> float:
    """Fill `steps`. Returns about the gain that the step promises, with the angles' part weighed up."""
    angles, count = variances.shape
    for i in range(len(rates)):
        for n in range(steps.shape[2]):
            steps[STEP, i, n], steps[FREE, i, n] = 0.0, 1.0
        for f in range(count if i < angles else 0):
            steps[ORIGIN, i, f] = variances[i, f]
    for _ in range(_ROUNDS):
        _reduce(bins, angles, system, rates, reduced, steps)
        if _substitute(bins, variances, rates, reduced, steps):
            break
    expected = 0.0
    for i in range(len(rates)):
        for f in range(count):
            expected += system[i, -1, f] * steps[STEP, i, f] / 2
    expected = abs(expected)
    for i in range(angles, len(rates)):
        expected += _ANGLES_FIRST * reduced[i, i, _BAND] * steps[STEP, i, _BAND] ** 2 / 2
    return expected


@inlined
def _reduce(bins: Bins, angles: int, system: Real3, rates: Real1, reduced: Real3, steps: Real3) -> None:
    edges, last, groups, band = bins.edges, len(rates), padded(len(bins.scale)), reduced.shape[2] + _BAND
    for i in range(last):
        for j in range(i, last + 1):
            source, target = real_lanes(system)[i, j], real_lanes(reduced)[i, j]
            for n in range(groups // DOUBLES):
                target[n] = source[n] * (1 + _DAMPING * (i == j < angles))
    _eliminate(reduced, steps, 0, NOISES, 0, groups)
    for g in range(len(edges) - 1):
        _add_up(reduced, NOISES, edges[g], edges[g + 1], groups + g)
    _eliminate(reduced, steps, NOISES, angles, groups, band)
    _add_up(reduced, angles, groups, groups + len(edges) - 1, band)
    for i in range(angles, last):
        reduced[i, i, band] += rates[i] ** 2 + 1e-30  # a prior that a source stays within its beam
    _eliminate(reduced, steps, angles, last, band, band + DOUBLES)


@routine
def _add_up(reduced: Real3, first: int, start: int, stop: int, owner: int) -> None:
    """Make an owner's system, from parameter `first` on, the sum of those from `start` to `stop`."""
    for n in range(start, stop, DOUBLES):
        for i in range(first, len(reduced) - 1):
            for j in range(i, len(reduced)):
                row = reduced[i, j]
                row[owner] = total(load(row[:stop], n)) + (row[owner] if n > start else 0.0)


@routine
def _eliminate(reduced: Real3, steps: Real3, first: int, stop: int, owner: int, end: int) -> None:
    """Gauss's elimination of some owners' parameters from the later ones. One that is held just makes its step."""
    last = len(reduced) - 1
    for n in range(owner // DOUBLES, end // DOUBLES):
        system, plan = real_lanes(reduced)[:, :, n], real_lanes(steps)[:, :, n]
        for i in range(first, stop):
            scale, held = plan[FREE, i] / system[i, i], (1.0 - plan[FREE, i]) * plan[STEP, i]
            for j in range(i + 1, last):
                factor = scale * system[i, j]
                system[j, last] -= held * system[i, j]
                for k in range(j, last + 1):
                    system[j, k] -= factor * system[i, k]


@inlined
def _substitute(bins: Bins, variances: Real2, rates: Real1, reduced: Real3, steps: Real3) -> bool:
    """Solve for the steps, from the band down to the bins. False if one had to be held at its limit."""
    (angles, count), edges, is_inside = variances.shape, bins.edges, True
    groups, band = padded(count), reduced.shape[2] + _BAND
    for i in range(len(rates) - 1, NOISES - 1, -1):
        if i >= angles:
            _solve(reduced, steps, i, band, band + DOUBLES)
            is_inside &= _limit(steps, i, band, -LONGEST_STEP / rates[i], LONGEST_STEP / rates[i])
            for n in range(band // DOUBLES):
                real_lanes(steps)[STEP, i, n] = splat(steps[STEP, i, band])
            continue
        _solve(reduced, steps, i, groups, band)
        for g in range(len(edges) - 1):
            is_inside &= _limit(steps, i, groups + g, -variances[i, edges[g]], math.inf)
        for f in range(count):
            steps[STEP, i, f] = steps[STEP, i, groups + bins.groups[f]]
    for i in range(NOISES - 1, -1, -1):
        _solve(reduced, steps, i, 0, groups)
        for f in range(count):
            least = max(_STEEPEST_FALL * variances[i, f], bins.floor[f]) if i == WHITE else 0.0
            is_inside &= _limit(steps, i, f, least - variances[i, f], math.inf)
    return is_inside


@routine
def _solve(reduced: Real3, steps: Real3, i: int, owner: int, end: int) -> None:
    """Some owners' steps of parameter i, where it is free, from those of the later ones."""
    for n in range(owner // DOUBLES, end // DOUBLES):
        row, plan = real_lanes(reduced)[i, :, n], real_lanes(steps)[:, :, n]
        wanted = row[-1]
        for j in range(i + 1, len(row) - 1):
            wanted -= row[j] * plan[STEP, j]
        plan[STEP, i] += plan[FREE, i] * (wanted / row[i] - plan[STEP, i])


@inlined
def _limit(steps: Real3, i: int, owner: int, lowest: float, highest: float) -> bool:
    """Hold a step that passes a limit there, and then return False."""
    wanted = steps[STEP, i, owner]
    is_inside = lowest <= wanted <= highest
    if not is_inside:
        steps[STEP, i, owner], steps[FREE, i, owner] = highest if wanted > highest else lowest, 0.0
    return is_inside
