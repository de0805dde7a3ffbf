"""Reviews what the search found in white noise, since an error of the array or a near source also shows as atoms.

Where that is possible, a rival starts from the strong sources alone. They may come near, the noise model learns from
what they leave, and further atoms must beat that noise. The explanation with the better evidence is kept.
"""

import math

from arrays.jit.compiled import inlined, routine, source_inlined
from arrays.jit.structs import Indices, Real1
from doa_sbl.solvers.algebra import copy
from doa_sbl.solvers.engine.array_errors import learn_errors, rescale_columns
from doa_sbl.solvers.engine.clusters import find_centre, find_powers, label_clusters, phase_variance, separation, toward
from doa_sbl.solvers.engine.fit import Fit, evaluate
from doa_sbl.solvers.engine.growth import TOLERANCE, Search, prune
from doa_sbl.solvers.engine.newton import advance, refine
from doa_sbl.solvers.engine.noise import Noise, factor, restore, unwhiten, whiten
from doa_sbl.solvers.engine.problem import CURVATURE, HIGH, Plan, Problem, Sources, assign, is_free
from doa_sbl.solvers.engine.search import search, simplify
from doa_sbl.solvers.engine.significance import score
from doa_sbl.solvers.engine.subspace import Subspace
from doa_sbl.solvers.engine.suspects import WEAK, Review, find_suspects, is_any_curved, is_misfit_smooth

# The verdicts: the fit is still that of the sources; it is not; nor are the data, which are whitened for learned terms.
UNTOUCHED, REVIEWED, LEARNED = range(3)
_ERROR_TOLL, _TERM_TOLL = 2.0, 0.5  # log evidence that an imperfect array must earn, and each term of its errors
_TAPER = 0.5  # of a pair's second moment, the imaginary part over the real: with less it is a taper, not a curvature
_SURE = 50.0  # noise variances in a snapshot: several times the strength of an atom that is just significant
_SEED = 1e-4  # of the greatest curvature: enough to set it free


@source_inlined
def review(
    problem: Problem, subspace: Subspace, work: Search, noise: Noise, state: Review, sources: Sources, fewest: int
) -> int:
    """Replace the evaluated `sources` by any better explanation. Returns one of the verdicts above."""
    fit = work.fit
    find_powers(problem, fit, sources, state.powers)
    is_suspect = not state.is_cluttered and (
        find_suspects(problem, fit, noise, state, sources) or is_misfit_smooth(problem, fit, noise, sources)
    )
    is_due = is_suspect or is_any_curved(problem, fit, sources)
    if not _gather_leaders(problem, fit, state, sources, is_due, is_suspect):
        return UNTOUCHED
    if is_suspect:
        for r in range(problem.columns):
            unwhiten(problem, noise, problem.data[r], noise.columns[r])
        restore(problem, noise)
    is_learned = _contest(problem, subspace, work, noise, state, sources, fewest, is_suspect)
    if is_suspect:
        rescale_columns(problem, noise, problem.scales, state.scales)
        restore(problem, noise)
        if is_learned:
            factor(problem, state.best)
            problem.is_plain = False
        whiten(problem, noise)
    return LEARNED if is_learned else REVIEWED


@source_inlined
def _contest(
    problem: Problem,
    subspace: Subspace,
    work: Search,
    noise: Noise,
    state: Review,
    sources: Sources,
    fewest: int,
    is_suspect: bool,
) -> bool:
    """Grow the rival while its cost falls, and keep the cheapest explanation. True if that one has learned terms."""
    fit, rival, found = work.fit, state.rival, sources.count
    best, last, is_learned = _cost(problem, sources, 0), math.inf, False
    _remember(problem, noise, state, False)
    while True:
        _set_curvatures_free(problem.plan, rival)
        refine(problem, fit, rival, TOLERANCE)
        count = rival.count
        if not is_suspect and count + 1 >= found and _cost(problem, rival, 0) > best:
            break
        terms = learn_errors(problem, subspace, fit, noise, state, rival) if is_suspect else 0
        prune(problem, work, rival, -1, max(fewest, 1), problem.most)
        simplify(problem, work, rival)
        # A rival that learned nothing is the search's own model, for which that search's tests stand.
        is_new, cost = terms > 0 or _is_any_near(rival), _cost(problem, rival, terms)
        if is_new and rival.count >= fewest and cost < best:
            best, is_learned = cost, terms > 0
            assign(sources, rival, -1)
            _remember(problem, noise, state, is_learned)

        is_past_its_best = rival.count < count or (count >= fewest and not cost < last)
        if is_past_its_best or count >= min(found + is_learned, problem.most) or not (is_suspect or is_new):
            break
        last = cost if count >= fewest else math.inf
        search(problem, work, rival, count + 1)
        _keep_strongest_new(problem, fit, state, count)
        if rival.count <= count:
            break
    return is_learned


@inlined
def _cost(problem: Problem, sources: Sources, terms: int) -> float:
    """`score`, with the tolls of learned terms, and what the weights of the columns took out of it."""
    total = score(problem, sources) + _TERM_TOLL * terms + _ERROR_TOLL * (terms > 0)
    for r in range(problem.columns if problem.columns > 1 else 0):
        total -= 2 * problem.size * math.log(problem.scales[r])
    return total


@inlined
def _remember(problem: Problem, noise: Noise, state: Review, is_learned: bool) -> None:
    """Keep the noise model of the best explanation so far."""
    for r in range(problem.columns):
        state.scales[r] = problem.scales[r]
    for m in range(len(state.best) if is_learned else 0):
        copy(noise.covariance[m], state.best[m])


@source_inlined
def _gather_leaders(
    problem: Problem, fit: Fit, state: Review, sources: Sources, is_due: bool, is_suspect: bool
) -> bool:
    """Start the rival with one atom for each cluster of trusted ones. False if it would be the same as `sources`."""
    plan, rival, labels, weights = problem.plan, state.rival, state.labels, state.weights
    may_focus = plan.spans[CURVATURE, HIGH] > 0
    if not is_due and (sources.count < 2 or not may_focus):
        return False
    clusters = label_clusters(plan, sources, state.powers, labels)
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
def _merge(plan: Plan, sources: Sources, weights: Real1, leader: int, place: Real1) -> None:
    """Fill `place` with the centre of the weighted atoms, so near that it would look as wide as they do."""
    total, own = find_centre(sources, weights, place), sources.places[leader]
    for axis in range(2):
        turn = (place[axis] - own[axis] + math.pi) % (2 * math.pi) - math.pi
        place[axis] = advance(plan.spans, axis, own[axis], turn) if is_free(plan, sources, leader, axis) else own[axis]
    width = 0.0
    for k in range(sources.count):
        if weights[k] and weights[k] < total:
            width += weights[k] / total * separation(plan, sources.places[k], place)
    across = plan.moments[0, 0] + plan.moments[1, 1] + plan.moments[2, 2] - phase_variance(plan, toward(place))
    place[CURVATURE] = own[CURVATURE] or min(math.pi * math.sqrt(width) / across, plan.spans[CURVATURE, HIGH] / 2)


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
def _keep_strongest_new(problem: Problem, fit: Fit, state: Review, known: int) -> None:
    """Keep the rival's best new atom and its sure peers, since the noise does not yet hold their errors."""
    rival, powers, best = state.rival, state.powers, known
    evaluate(problem, fit, rival)
    find_powers(problem, fit, rival, powers)
    for k in range(known, rival.count):
        best = k if rival.strength[k] > rival.strength[best] else best
    for k in range(rival.count - 1, known - 1, -1):
        if k != best and (powers[k] < WEAK * powers[best] or rival.strength[k] < _SURE * problem.snapshots):
            assign(rival, rival, k)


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
