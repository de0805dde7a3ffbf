"""Whether more sources fit a frame better than chance would."""

import math

from arrays.jit.compiled import inlined, routine
from doa_sbl.solvers.engine.problem import COVARIANCE, PER_COLUMN, Problem, Sources, freedom, total_misfit

KNOWN = 1e7  # degrees of freedom that stand for a noise level known exactly
_SINGLE_SHARE = 0.8  # of the false-alarm rate goes to one more source, and the rest to several at once


@routine
def log_chance(a: float, b: float, share: float, added: int, length: float, area: float) -> float:
    """Log of the chance that the best `added` atoms of a field of view remove this share of pure noise.

    For fixed atoms the share follows Beta(a, b), whose tail is bounded by its density over its log slope (exact for
    a = 1). Rice's formula then counts the independent looks in a field of view of that length and area.
    """
    share = min(share, 1 - 1e-16)
    slope = b * share - (a - 1) * (1 - share)
    if not (share * (a + b) > a and slope > 0):
        return 0.0
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    tail = a * math.log(share) + b * math.log1p(-share) - log_beta - math.log(slope)
    height = max(slope**2 / ((a + b) * share * (1 - share) * added), 1.0) / math.pi
    looks = 1 + length * math.sqrt(height) + area * height
    return tail + max(added * math.log(looks) - math.lgamma(added + 1), 0.0)


@inlined
def log_allowance(false_alarm: float, added: int) -> float:
    """Log of the part of the false-alarm rate that is spent on adding this many sources at once."""
    return math.log(false_alarm * (_SINGLE_SHARE if added == 1 else (1 - _SINGLE_SHARE) / (added * (added - 1))))


@inlined
def is_noise(misfit: float, dof: float, deviations: float) -> bool:
    """Whether a misfit, in noise variances, is within that many standard deviations of what noise leaves."""
    return misfit <= dof + deviations * math.sqrt(max(dof, 0.0)) + deviations**2 / 3


@inlined
def fits_covariance(problem: Problem, sources: Sources, deviations: float) -> bool:
    """The likelihood-ratio test of these uncorrelated sources against any covariance at all."""
    dof = (problem.size**2 - 1 - sources.count * (1 + problem.plan.angles)) / 2
    return is_noise(sources.cost - problem.least_cost, dof, deviations)


@inlined
def margin(problem: Problem, fewer: Sources, more: Sources) -> float:
    """By how much, in log chance, `more` beats `fewer` beyond what the false-alarm rate asks. Positive accepts it."""
    return log_allowance(problem.false_alarm, more.count - fewer.count) - log_chance_of(problem, fewer, more)


@routine
def log_chance_of(problem: Problem, fewer: Sources, more: Sources) -> float:
    """Log of the chance that noise alone lets the added sources improve the fit this much."""
    added = more.count - fewer.count
    a = added * problem.snapshots
    left = freedom(problem, more.count)
    b = left + added * problem.plan.angles / 2  # Rice's formula itself allows for the new angles
    before, after = total_misfit(problem, fewer), total_misfit(problem, more)

    if problem.model != COVARIANCE and left <= 0:
        return 0.0
    if problem.model == COVARIANCE:
        a, b = added / 2, KNOWN
        gain = (fewer.cost - more.cost) / b
    elif is_noise(after / problem.floor, left, 2.5):  # the floor is borne out, and brings its degrees of freedom
        b += problem.floor_dof
        gain = math.log1p(max(before - after, 0.0) / (b * max(problem.floor, after / max(left, 1.0))))
    elif problem.model == PER_COLUMN:  # each column's own log ratio is exponential, so their sum is Gamma
        b, each, gain = KNOWN, left / problem.columns, 0.0
        for r in range(problem.columns):
            gain += _floored_log(fewer.misfit[r], each * problem.floor) * each / b
            gain -= _floored_log(more.misfit[r], each * problem.floor) * each / b
    else:
        gain = math.log(before / after)
    return log_chance(a, b, -math.expm1(-gain), added, problem.plan.length, problem.plan.area)


@inlined
def _floored_log(misfit: float, floor: float) -> float:
    """The log of a misfit, which turns linear where noise at the floor explains it."""
    return 1 + math.log(misfit / floor) if misfit > floor else misfit / floor
