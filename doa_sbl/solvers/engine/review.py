"""Reviews what the search found in white noise, since an error of the array or a near source also shows as atoms.

Where that is possible, a rival starts from the strong sources alone. They may come near, the noise model learns from
what they leave, and further atoms must beat that noise. The explanation with the better evidence is kept.
"""

import math

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Indices, Real1
from doa_sbl.solvers.algebra import copy, energy, power
from doa_sbl.solvers.engine.array_errors import learn_errors, level_noise_columns, rescale_columns
from doa_sbl.solvers.engine.clusters import (
    find_centre,
    find_heard_powers,
    find_powers,
    label_clusters,
    phase_variance,
    separation,
    toward,
)
from doa_sbl.solvers.engine.fit import Fit, evaluate, unshrink
from doa_sbl.solvers.engine.growth import TOLERANCE, Search, prune
from doa_sbl.solvers.engine.newton import advance, refine
from doa_sbl.solvers.engine.noise import Noise, factor, restore, unwhiten, whiten
from doa_sbl.solvers.engine.noise_terms import has_ambient
from doa_sbl.solvers.engine.problem import CURVATURE, HIGH, Plan, Problem, Sources, assign, is_free
from doa_sbl.solvers.engine.scan import append, begin, rate
from doa_sbl.solvers.engine.search import search, simplify
from doa_sbl.solvers.engine.significance import score
from doa_sbl.solvers.engine.subspace import Subspace, has_cliff
from doa_sbl.solvers.engine.suspects import WEAK, Review, find_suspects, is_any_curved, is_misfit_smooth

# The verdicts: the fit is still that of the sources; it is not; nor are the data, which are whitened for learned terms.
UNTOUCHED, REVIEWED, LEARNED = range(3)
_ERROR_TOLL, _TERM_TOLL = 2.0, 0.5  # log evidence that an imperfect array must earn, and each term of its errors
_MARGINAL = 15.0  # log evidence of an atom that is only just significant
_TAPER = 0.5  # of a pair's second moment, the imaginary part over the real: with less it is a taper, not a curvature
_BEATING = 0.15  # the variance of the elements' powers over their mean squared; two equal sources give a half
_NEARER = (0.5, 0.7, 1.4)  # curvatures to try, over the one that a cluster's width suggests
_HIDING = 1.6  # rms radians of phase: a wave spread this widely gives a far atom only half of its energy
_SHORT_OF_LIMIT = 0.9  # of the greatest curvature, where a step can still go either way
_HELD = 0.4  # of the fitted power; the powers of a pair in phase add up to half of it
_SEED = 1e-4  # of the greatest curvature: enough to set it free


@routine
def review(
    problem: Problem, subspace: Subspace, work: Search, noise: Noise, state: Review, sources: Sources, fewest: int
) -> int:
    """Replace the evaluated `sources` by any better explanation. Returns one of the verdicts above."""
    fit = work.fit
    find_heard_powers(problem, fit, sources, state.powers)
    state.fitted = 0.0
    for r in range(problem.columns if sources.count else 0):
        state.fitted += (energy(problem.data[r]) - sources.misfit[r]) / problem.scales[r] ** 2 / energy(fit.atoms[0, 0])
    is_suspect = not state.is_cluttered and (
        find_suspects(problem, fit, noise, state, sources) or is_misfit_smooth(problem, fit, noise, sources)
    )
    is_due = is_suspect or is_any_curved(problem, fit, sources)
    if not sources.count and problem.plan.spans[CURVATURE, HIGH] > 0 and problem.most and _is_one_wave(problem):
        _guess_near_source(problem, work, sources, state.rival)
    elif not _gather_leaders(problem, fit, state, sources, is_due, is_suspect):
        return UNTOUCHED
    if is_suspect:
        for r in range(problem.columns):
            unwhiten(problem, noise, problem.data[r], noise.columns[r])
        restore(problem, noise)
    _contest(problem, subspace, work, noise, state, sources, fewest, is_suspect)
    if is_suspect:
        rescale_columns(problem, noise, problem.scales, state.scales)
        restore(problem, noise)
        if state.is_learned:
            factor(problem, state.best)
            problem.is_plain = False
        whiten(problem, noise)
    return LEARNED if state.is_learned else REVIEWED


@routine
def _contest(
    problem: Problem,
    subspace: Subspace,
    work: Search,
    noise: Noise,
    state: Review,
    sources: Sources,
    fewest: int,
    is_suspect: bool,
) -> None:
    """Grow the rival while its cost falls, and keep the cheapest explanation in `sources`."""
    fit, rival, found = work.fit, state.rival, sources.count
    state.best_cost, state.is_learned, state.previous.count = _cost(problem, sources, 0), False, 0
    _remember(problem, noise, state)
    if found > rival.count + 1:
        _tune_curvatures(problem, fit, rival)
    last, is_second_pick = math.inf, False
    while True:
        _set_curvatures_free(problem.plan, rival)
        refine(problem, fit, rival, TOLERANCE)
        count, untaught = rival.count, rival.cost
        if not is_suspect and count + 1 >= found and _cost(problem, rival, 0) > state.best_cost:
            return
        terms = learn_errors(problem, subspace, fit, noise, state, rival) if is_suspect else 0
        is_idle = rival.cost > untaught - _ERROR_TOLL and not state.is_leading
        is_marginal = fewest <= count == found - 1 == sources.count - 1 and untaught < sources.cost + _MARGINAL
        cost = _judge_rival(problem, subspace, work, noise, state, sources, fewest, terms)
        if is_idle and is_marginal and not (state.previous.count or _is_any_near(rival)):
            return  # the terms found nothing, and the one atom that is left out is too faint to have hidden it
        if count >= fewest and not (rival.count == count and cost < last):  # the last atom did not help
            if is_second_pick or not (is_suspect and state.is_leading and 0 < state.previous.count < subspace.rank):
                return
            _unhide(problem, subspace, fit, noise, state)
            is_second_pick = True
        elif count >= min(found + state.is_learned, problem.most) or not (is_suspect or _is_any_near(rival)):
            return
        else:
            last, is_second_pick = cost if count >= fewest else math.inf, False
            assign(state.previous, rival, -1)
        if not _extend_rival(problem, work, state, terms == 0 and not is_second_pick):
            return


@inlined
def _judge_rival(
    problem: Problem,
    subspace: Subspace,
    work: Search,
    noise: Noise,
    state: Review,
    sources: Sources,
    fewest: int,
    terms: int,
) -> float:
    """Trim the rival, and let it replace `sources` if it is the best explanation so far. Returns its cost."""
    rival = state.rival
    prune(problem, work, rival, -1, max(fewest, 1), problem.most)
    simplify(problem, work, rival)
    # A rival that learned nothing is the search's own model, for which that search's tests stand.
    is_new, cost = terms > 0 or _is_any_near(rival), _cost(problem, rival, terms)
    is_better = is_new and rival.count >= fewest and cost < state.best_cost
    if is_better and _holds_signal(problem, subspace, work.fit, noise, state):
        state.best_cost, state.is_learned = cost, terms > 0
        assign(sources, rival, -1)
        _remember(problem, noise, state)
    return cost


@inlined
def _extend_rival(problem: Problem, work: Search, state: Review, with_peers: bool) -> bool:
    """Add an atom, significant or not, since a term may have taken some of it. False if there is none to try."""
    rival, count = state.rival, state.rival.count
    search(problem, work, rival, count + 1)
    _keep_strongest_new(problem, work.fit, state, count, with_peers)
    return rival.count > count


@inlined
def _unhide(problem: Problem, subspace: Subspace, fit: Fit, noise: Noise, state: Review) -> None:
    """Go back one atom, and to the background. A term may have taken a weak source that has a column of its own."""
    assign(state.rival, state.previous, -1)
    restore(problem, noise)
    whiten(problem, noise)
    evaluate(problem, fit, state.rival)
    level_noise_columns(problem, subspace, noise, state, state.rival)


@inlined
def _cost(problem: Problem, sources: Sources, terms: int) -> float:
    """`score`, with the tolls of learned terms, and what the weights of the columns took out of it."""
    total = score(problem, sources) + _TERM_TOLL * terms + _ERROR_TOLL * (terms > 0)
    for r in range(problem.columns if problem.columns > 1 else 0):
        total -= 2 * problem.size * math.log(problem.scales[r])
    return total


@inlined
def _holds_signal(problem: Problem, subspace: Subspace, fit: Fit, noise: Noise, state: Review) -> bool:
    """The evidence cannot tell nearly M sources from loud noise, so a rival must also keep their power."""
    if has_ambient(problem.plan.terms) and noise.levels[0] > 0 and not (subspace.rank and has_cliff(subspace)):
        return True  # a diffuse field may take it
    evaluate(problem, fit, state.rival)
    unshrink(problem, fit, state.rival)
    find_powers(problem, fit, state.rival, state.powers)
    total = 0.0
    for k in range(state.rival.count):
        total += state.powers[k]
    return total > _HELD * state.fitted


@inlined
def _remember(problem: Problem, noise: Noise, state: Review) -> None:
    """Keep the noise model of the best explanation so far."""
    for r in range(problem.columns):
        state.scales[r] = problem.scales[r]
    for m in range(len(state.best) if state.is_learned else 0):
        copy(noise.covariance[m], state.best[m])


@routine
def _gather_leaders(
    problem: Problem, fit: Fit, state: Review, sources: Sources, is_due: bool, is_suspect: bool
) -> bool:
    """Start the rival with one atom for each cluster of trusted ones. False if it would be the same as `sources`."""
    plan, rival, labels, weights = problem.plan, state.rival, state.labels, state.weights
    may_focus = plan.spans[CURVATURE, HIGH] > 0
    if not is_due and (sources.count < 2 or not may_focus):
        return False
    clusters = label_clusters(plan, sources, state.powers, labels)
    if sources.count > 2 and may_focus and _is_one_wave(problem) and _join_strong_atoms(state, sources):
        clusters = 0
    if not is_suspect:
        clusters += _part_true_pairs(fit, sources, labels)
    if clusters == sources.count and not is_due:
        return False
    assign(rival, sources, -1)
    rival.count = 0
    for first in range(sources.count):
        leader = -1
        for k in range(sources.count):
            is_member = k == first if sources.cloud[k] else labels[k] == first
            weights[k] = state.powers[k] * (is_member and not (is_suspect and state.is_doubted[k] != 0))
            leader = k if weights[k] > (weights[leader] if leader >= 0 else 0.0) else leader
        if leader >= 0:
            _merge(plan, sources, weights, leader, rival.places[rival.count])
            rival.ridge[rival.count], rival.cloud[rival.count] = sources.ridge[leader], sources.cloud[leader]
            rival.count += 1
    return is_due or rival.count < sources.count


@routine
def _guess_near_source(problem: Problem, work: Search, nothing: Sources, rival: Sources) -> None:
    """A wave can be so curved that no far atom is significant. Start from the best one, curved that much."""
    plan = problem.plan
    assign(rival, nothing, -1)
    begin(problem, work.scan, rival)
    append(problem, work.scan, rival, rate(problem, work.scan))
    rival.places[0, CURVATURE] = _curvature_of(plan, rival.places[0], _HIDING**2)


@inlined
def _curvature_of(plan: Plan, place: Real1, width: float) -> float:
    """That which spreads a wave from this place over `width`, in squared rms radians of phase."""
    across = plan.moments[0, 0] + plan.moments[1, 1] + plan.moments[2, 2] - phase_variance(plan, toward(place))
    return min(2 * math.pi * math.sqrt(width) / across, _SHORT_OF_LIMIT * plan.spans[CURVATURE, HIGH])


@routine
def _merge(plan: Plan, sources: Sources, weights: Real1, leader: int, place: Real1) -> None:
    """Fill `place` with the centre of the weighted atoms, so near that it would look as wide as they do."""
    total, own = find_centre(sources, weights, place), sources.places[leader]
    for axis in range(2):
        turn = (place[axis] - own[axis] + math.pi) % (2 * math.pi) - math.pi
        place[axis] = advance(plan.spans, axis, own[axis], turn) if is_free(plan, sources, leader, axis) else own[axis]
    width, atoms = 0.0, 0
    for k in range(sources.count):
        if weights[k] and weights[k] < total:
            width += weights[k] / total * separation(plan, sources.places[k], place)
            atoms += 1
    width /= 4 if atoms == 2 else 1  # a pair is wider than the wave that it stands for
    place[CURVATURE] = own[CURVATURE] or _curvature_of(plan, place, width)


@inlined
def _is_one_wave(problem: Problem) -> bool:
    """Whether the signal is about as strong on all elements. Several sources would beat; a very near one does not."""
    total = squares = 0.0
    for value in problem.data[0]:
        total, squares = total + power(value), squares + power(value) ** 2
    return problem.columns == 1 and problem.size * squares < (1 + _BEATING) * total**2


@inlined
def _join_strong_atoms(state: Review, sources: Sources) -> bool:
    """If several atoms are strong, make them one cluster of equals, since they may cancel at any powers."""
    powers, strong, first = state.powers, 0, 0
    for k in range(sources.count):
        strong += powers[k] > WEAK * state.fitted / 2
        first = k if powers[k] > powers[first] else first
    for k in range(sources.count if strong > 2 else 0):
        if powers[k] > WEAK**2 * state.fitted:
            state.labels[k], state.is_doubted[k], powers[k] = first, False, state.fitted
        elif state.labels[k] == first:
            state.labels[k] = k
    return strong > 2


@inlined
def _part_true_pairs(fit: Fit, sources: Sources, labels: Indices) -> int:
    """Part each cluster of two atoms that no near source would have made. Returns how many.

    Their signal's second moment is x1 x2 / (x1 + x2)^2 times their squared gap, and a curvature makes it imaginary.
    """
    parted = 0
    for k in range(sources.count):
        members, first, second = 0, fit.posterior.mean[labels[k], 0], fit.posterior.mean[k, 0]
        for i in range(sources.count):
            members += labels[i] == labels[k]
        moment = first * second * ((first + second) * (first + second)).conjugate()
        if labels[k] != k and members == 2 and abs(moment.imag) < _TAPER * abs(moment.real):
            labels[k], parted = k, parted + 1
    return parted


@inlined
def _keep_strongest_new(problem: Problem, fit: Fit, state: Review, known: int, with_peers: bool) -> None:
    """Keep the rival's best new atom, whose errors the noise does not yet hold, and on an exact array its peers."""
    rival, powers, best = state.rival, state.powers, known
    evaluate(problem, fit, rival)
    find_powers(problem, fit, rival, powers)
    for k in range(known, rival.count):
        best = k if rival.strength[k] > rival.strength[best] else best
    for k in range(rival.count - 1, known - 1, -1):
        if k != best and not (with_peers and powers[k] > WEAK * powers[best]):
            assign(rival, rival, k)


@inlined
def _tune_curvatures(problem: Problem, fit: Fit, sources: Sources) -> None:
    """A very near source's fit has many minima, and its cluster gives only a rough distance."""
    for k in range(sources.count):
        first = best = sources.places[k, CURVATURE]
        if first:
            evaluate(problem, fit, sources)
            least = sources.cost
            for ratio in _NEARER:
                sources.places[k, CURVATURE] = min(first * ratio, problem.plan.spans[CURVATURE, HIGH])
                evaluate(problem, fit, sources)
                if sources.cost < least:
                    least, best = sources.cost, sources.places[k, CURVATURE]
            sources.places[k, CURVATURE] = best


@inlined
def _set_curvatures_free(plan: Plan, sources: Sources) -> None:
    for k in range(sources.count):
        if not sources.places[k, CURVATURE] and not sources.cloud[k]:
            sources.places[k, CURVATURE] = _SEED * plan.spans[CURVATURE, HIGH]


@inlined
def _is_any_near(sources: Sources) -> bool:
    is_near = False
    for k in range(sources.count):
        is_near |= sources.places[k, CURVATURE] != 0
    return is_near
