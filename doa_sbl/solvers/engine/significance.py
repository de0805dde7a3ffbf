"""Whether more sources fit a frame better than chance would."""

import math

from arrays.jit.compiled import inlined, routine
from doa_sbl.solvers.engine.problem import (
    AREA,
    LENGTH,
    SHARE,
    Problem,
    Sources,
    angles,
    freedom,
    is_free,
    is_optional,
    total_misfit,
)

KNOWN = 1e7  # degrees of freedom that stand for a noise level known exactly
_SINGLE_SHARE = 0.8  # of the false-alarm rate goes to one more source, and the rest to several at once
_BORNE_OUT = 2.5  # standard deviations within which a misfit confirms the known noise floor
_PUZZLING = 4.0  # and beyond which it refutes it
_EXTRA_TOLL = 2.5  # log evidence for a distance or a level array's elevation: chance pays it in under 1% of frames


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
    if a == 1:
        tail = b * math.log1p(-share)
    else:
        log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
        tail = a * math.log(share) + b * math.log1p(-share) - log_beta - math.log(slope)
    height = max(slope**2 / ((a + b) * share * (1 - share) * added), 1.0) / math.pi
    looks = 1 + length * math.sqrt(height) + area * height
    return tail + max(added * math.log(looks) - (math.lgamma(added + 1) if added > 1 else 0.0), 0.0)


@inlined
def log_allowance(false_alarm: float, added: int) -> float:
    """Log of the part of the false-alarm rate that is spent on adding this many sources at once."""
    return math.log(false_alarm * (_SINGLE_SHARE if added == 1 else (1 - _SINGLE_SHARE) / (added * (added - 1))))


@inlined
def is_noise(misfit: float, dof: float, deviations: float) -> bool:
    """Whether a misfit, in noise variances, is within that many standard deviations of what noise leaves."""
    return misfit <= dof + deviations * math.sqrt(max(dof, 0.0)) + deviations**2 / 3


@inlined
def is_explained(problem: Problem, sources: Sources) -> bool:
    """Whether noise at the known floor accounts for all that is left."""
    return is_noise(total_misfit(problem, sources) / problem.floor, freedom(problem, sources.count), 0.0)


@inlined
def is_puzzling(problem: Problem, sources: Sources) -> bool:
    """Whether `sources` leave clearly more than noise at the known floor would."""
    return not is_noise(total_misfit(problem, sources) / problem.floor, freedom(problem, sources.count), _PUZZLING)


@inlined
def false_alarm(problem: Problem) -> float:
    """The rate that the search of the view in hand may spend."""
    return problem.false_alarm * problem.plan.views[problem.in_view, SHARE]


@inlined
def log_chance_in_view(problem: Problem, a: float, b: float, share: float, added: int) -> float:
    view = problem.plan.views[problem.in_view]
    return log_chance(a, b, share, added, view[LENGTH], view[AREA])


@inlined
def margin(problem: Problem, fewer: Sources, more: Sources) -> float:
    """By how much, in log chance, `more` beats `fewer` beyond what the false-alarm rate asks. Positive accepts it."""
    return log_allowance(false_alarm(problem), more.count - fewer.count) - log_chance_of(problem, fewer, more)


@routine
def log_chance_of(problem: Problem, fewer: Sources, more: Sources) -> float:
    """Log of the chance that noise alone lets the added sources improve the fit this much."""
    added, left = more.count - fewer.count, freedom(problem, more.count)
    if left <= 0:
        return 0.0
    b = left + added * angles(problem) / 2  # Rice's formula itself allows for the new angles
    before, after = total_misfit(problem, fewer), total_misfit(problem, more)
    if is_noise(after / problem.floor, left, _BORNE_OUT):  # the floor then brings its degrees of freedom
        b += problem.floor_dof
        gain = math.log1p(max(before - after, 0.0) / (b * max(problem.floor, after / max(left, 1.0))))
    else:
        gain = math.log(before / after)
    return log_chance_in_view(problem, added * problem.snapshots, b, -math.expm1(-gain), added)


@routine
def score(problem: Problem, sources: Sources) -> float:
    """The negative log evidence with the sources' places integrated out, by which unlike explanations are compared."""
    plan, total = problem.plan, sources.cost
    toll = math.log1p(plan.views[0, LENGTH] + plan.views[0, AREA]) - math.log(plan.false_alarm)
    for k in range(sources.count):
        total += toll
        for axis in range(3):
            if is_free(plan, sources, k, axis):
                total += math.log1p(sources.strength[k] / math.pi) / 2 + _EXTRA_TOLL * is_optional(plan, axis)
    return total if math.isfinite(total) else math.inf
