"""Finds the best set of sources in white noise: in each view, and from several starts when the first leaves doubt."""

import math

import numpy as np

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Single1
from doa_sbl.solvers.algebra import dot, energy, power
from doa_sbl.solvers.engine.fit import evaluate, respond_white, unshrink
from doa_sbl.solvers.engine.growth import TOLERANCE, Search, grow, is_exhausted, is_plain, prune, weakest
from doa_sbl.solvers.engine.newton import refine
from doa_sbl.solvers.engine.problem import (
    AZIMUTH,
    ELEVATION,
    Problem,
    Sources,
    angles,
    assign,
    clear,
    is_free,
    is_optional,
    look,
    total_misfit,
)
from doa_sbl.solvers.engine.scan import LIFT, Scan, append, begin, best_of, correlate, rate
from doa_sbl.solvers.engine.significance import is_explained, is_puzzling, margin, score

_RIVAL = 0.3  # a first atom with this part of the best one's gain is worth a start of its own
_CONVINCING = 0.02  # a fit that leaves less of the data than this needs no rival
_CLEARLY_BETTER = 5 * TOLERANCE  # less may be the same fit, refined a little further
_IDLE = 2.5  # standard errors within which a curvature or an elevation cannot earn its toll
_SAME_START = 0.85  # squared coherence with a source: such a start would only find that source again
_SAME_PEAK, _SAME_PEAK_IN_TWO_ANGLES = 0.8, 0.3  # the grid's rows each have a peak of their own in one beam


@routine
def search_views(
    problem: Problem, work: Search, sources: Sources, spares: tuple[Sources, Sources, Sources], fewest: int, rank: int
) -> None:
    """Extend `sources` in the view that explains the data best. `rank` signals are known to be there."""
    start, rival, trusted = spares
    assign(start, sources, -1)
    chosen = 0
    for view in range(len(problem.plan.views)):
        look(problem, view)
        if view and _is_complete(problem, work, sources):
            assign(rival, sources, -1)
            for k in range(rival.count):
                rival.places[k, ELEVATION] = rival.places[k, ELEVATION] or LIFT
        else:
            assign(rival, start, -1)
            search(problem, work, rival, min(fewest, problem.most))
            if rival.count < min(rank, problem.most) and is_puzzling(problem, rival):
                _take_on_trust(problem, work, rival, trusted, min(rank, problem.most), fewest)
        if view:
            simplify(problem, work, rival)
        if not view or (rival.count and (not sources.count or score(problem, rival) < score(problem, sources))):
            assign(sources, rival, -1)
            chosen = view
        if sources.count <= rank and is_explained(problem, sources):
            break
    look(problem, chosen)


@inlined
def _is_complete(problem: Problem, work: Search, sources: Sources) -> bool:
    """Whether strong sources on the horizon leave no other in the sky, so that only their heights are open."""
    return sources.count > 0 and is_plain(problem, sources, weakest(sources)) and is_exhausted(problem, work, sources)


@routine
def simplify(problem: Problem, work: Search, sources: Sources) -> None:
    """Send each source to infinity, and onto a level array's horizon, unless the evidence is against it."""
    simpler, fit, plan = work.pruned, work.fit, problem.plan
    refine(problem, fit, sources, TOLERANCE)
    assign(simpler, sources, -1)
    held = 0
    for a in range(fit.parameters):  # first all at once that are plainly idle, which spares a refinement for each
        k, axis = fit.owner[a], fit.kind[a] - 1
        if is_optional(plan, axis) and sources.places[k, axis] ** 2 < _IDLE**2 * fit.covariance[a, a]:
            simpler.places[k, axis], held = 0.0, held + 1
    if held > 1:
        _take_if_better(problem, work, sources, simpler)
    for k in range(sources.count):
        for axis in range(3):
            if is_optional(plan, axis) and is_free(plan, sources, k, axis):
                assign(simpler, sources, -1)
                simpler.places[k, axis] = 0.0
                _take_if_better(problem, work, sources, simpler)


@inlined
def _take_if_better(problem: Problem, work: Search, sources: Sources, other: Sources) -> None:
    refine(problem, work.fit, other, TOLERANCE)
    if score(problem, other) < score(problem, sources):
        assign(sources, other, -1)


@routine
def search(problem: Problem, work: Search, sources: Sources, fewest: int) -> None:
    """Extend `sources` to all that are significant, and to `fewest` in any case."""
    start, rival, first_gain = work.start, work.rival, work.first_gain
    evaluate(problem, work.fit, sources)
    unshrink(problem, work.fit, sources)
    assign(start, sources, -1)
    first, strongest = -1, 0.0
    for attempt in range(problem.plan.starts):
        assign(rival, start, -1)
        grow(problem, work, rival, first, fewest)
        if attempt == 0 or _is_better(problem, rival, sources):
            assign(sources, rival, -1)
        is_convincing = total_misfit(problem, sources) < _CONVINCING * total_misfit(problem, start)
        if start.count or is_convincing or is_explained(problem, sources) or not problem.most:
            return
        if attempt == 0:
            strongest = _keep_peaks(first_gain[: work.scan.points])
        first = _next_start(problem, work, sources, _RIVAL * strongest)
        if first < 0:
            return


@routine
def _take_on_trust(problem: Problem, work: Search, sources: Sources, spare: Sources, count: int, fewest: int) -> None:
    """Take `count` sources at once, and keep those that prove significant if they beat `sources` together."""
    _take_peaks(problem, work, spare, count)
    is_exact = count == problem.size - 1  # the peaks are then the zeros of the one column that is left
    if not is_exact and is_puzzling(problem, spare):
        assign(spare, sources, -1)
        search(problem, work, spare, count)
    if spare.count > sources.count and margin(problem, sources, spare) > 0:
        prune(problem, work, spare, -1, fewest, problem.most)
        assign(sources, spare, -1)


@routine
def _take_peaks(problem: Problem, work: Search, sources: Sources, count: int) -> None:
    """Refine the highest peaks of one scan together."""
    scan = work.scan
    clear(sources)
    evaluate(problem, work.fit, sources)
    begin(problem, scan, sources)
    _rate_evenly(problem, scan)
    gain = scan.gain[: scan.points]
    _keep_peaks(gain)
    while sources.count < count and gain[best_of(gain)] > 0:
        append(problem, scan, sources, best_of(gain))
        _clear_peak(problem, scan, gain, best_of(gain))
    refine(problem, work.fit, sources, TOLERANCE)


@routine
def _rate_evenly(problem: Problem, scan: Scan) -> None:
    """`rate` with every column at unit energy, which for the leading columns is MUSIC's spectrum."""
    for r in range(problem.columns):
        correlate(problem, scan, problem.data[r : r + 1], 1 / math.sqrt(energy(problem.data[r])), scan.q[r:])
    rate(problem, scan)


@inlined
def _is_better(problem: Problem, rival: Sources, holder: Sources) -> bool:
    if rival.count == holder.count:
        return rival.cost < holder.cost - _CLEARLY_BETTER
    if rival.count > holder.count:
        return margin(problem, holder, rival) > 0
    return margin(problem, rival, holder) < 0


@inlined
def _keep_peaks(gain: Single1) -> float:
    """Zero all but the local maxima along the grid's rows. Returns the largest."""
    previous = np.float32(0)
    for n in range(len(gain)):
        value = gain[n]
        if value < previous or (n + 1 < len(gain) and value < gain[n + 1]):
            gain[n] = 0
        previous = value
    return gain[best_of(gain)]


@routine
def _next_start(problem: Problem, work: Search, sources: Sources, least: float) -> int:
    """The best peak of the first scan that is neither tried nor near one of `sources`; -1 if below `least`."""
    gain, response, fit = work.first_gain[: work.scan.points], work.scan.response, work.fit
    assign(work.path, sources, -1)  # a copy, since `evaluate` would put shrinkage back into the misfit
    evaluate(problem, fit, work.path)
    while True:
        _clear_peak(problem, work.scan, gain, best_of(gain))
        index = best_of(gain)
        if not gain[index] > least:
            return -1
        _respond_on_grid(problem, work.scan, index)
        is_new = True
        for k in range(sources.count):
            atom = fit.atoms[k, 0]
            is_new &= power(dot(atom, response[0])) < _SAME_START * energy(atom) * energy(response[0])
        if is_new:
            return index


@inlined
def _respond_on_grid(problem: Problem, scan: Scan, index: int) -> None:
    grid = problem.plan.grid
    respond_white(problem, np.float64(grid[AZIMUTH, index]), np.float64(grid[ELEVATION, index]), 0.0, scan.response)


@routine
def _clear_peak(problem: Problem, scan: Scan, gain: Single1, index: int) -> None:
    """Zero the gain of the atoms in the beam of atom `index`."""
    along, same = scan.along[0], _SAME_PEAK if angles(problem) == 1 else _SAME_PEAK_IN_TWO_ANGLES
    _respond_on_grid(problem, scan, index)
    correlate(problem, scan, scan.response[:1], 1 / math.sqrt(scan.norms[index]), scan.along)
    for n in range(len(gain)):
        if along[0, n] ** 2 + along[1, n] ** 2 > same * scan.norms[n]:
            gain[n] = 0
    gain[index] = 0
