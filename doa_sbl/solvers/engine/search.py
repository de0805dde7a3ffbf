"""Finds the best set of sources, from several starts when the first leaves doubt."""

import math

import numpy as np

from arrays.jit.compiled import inlined, routine, source_inlined
from arrays.jit.lanes import SINGLES
from arrays.jit.structs import Single1
from doa_sbl.solvers.algebra import dot, energy, power
from doa_sbl.solvers.engine.fit import evaluate, respond_live, unshrink
from doa_sbl.solvers.engine.growth import TOLERANCE, Search, grow, is_explained, prune
from doa_sbl.solvers.engine.newton import refine
from doa_sbl.solvers.engine.problem import (
    AZIMUTH,
    COVARIANCE,
    ELEVATION,
    NORM,
    Problem,
    Sources,
    assign,
    freedom,
    total_misfit,
)
from doa_sbl.solvers.engine.scan import Scan, append, begin, best_of, correlate, rate
from doa_sbl.solvers.engine.significance import is_noise, margin

_RIVAL = 0.3  # a first atom with this part of the best one's gain is worth a start of its own
_CONVINCING = 0.02  # a fit that leaves less of the data than this needs no rival


@routine
def search(problem: Problem, work: Search, sources: Sources, told: int) -> None:
    """Extend `sources` to the best set: exactly `told` sources, or the significant ones if `told` is -1."""
    start, rival, first_gain = work.start, work.rival, work.first_gain
    evaluate(problem, work.fit, sources)
    if problem.model != COVARIANCE:
        unshrink(problem, work.fit, sources)
    assign(start, sources, -1)
    first, strongest = -1, 0.0
    for attempt in range(problem.plan.starts):
        assign(rival, start, -1)
        grow(problem, work, rival, first, told)
        if attempt == 0 or _is_better(problem, rival, sources):
            assign(sources, rival, -1)
        if (
            start.count
            or problem.model == COVARIANCE
            or total_misfit(problem, sources) < _CONVINCING * total_misfit(problem, start)
        ):
            return
        if is_explained(problem, sources):
            return
        if attempt == 0:
            strongest = _keep_peaks(first_gain)
        first = _next_start(problem, work, sources, _RIVAL * strongest)
        if first < 0:
            return


@source_inlined
def fill(problem: Problem, work: Search, sources: Sources, spare: Sources, count: int) -> None:
    """Take `count` sources on trust, and keep those that prove significant if they beat `sources` together."""
    _take_peaks(problem, work, spare, count)
    is_exact = count == problem.size - 1  # the peaks are then the zeros of the one column that is left
    if not (is_exact or is_noise(total_misfit(problem, spare), freedom(problem, count), 4.0)):
        assign(spare, sources, -1)
        search(problem, work, spare, count)
    if spare.count > sources.count and margin(problem, sources, spare) > 0:
        prune(problem, work, spare, -1, -1, problem.most)
        assign(sources, spare, -1)


@source_inlined
def _take_peaks(problem: Problem, work: Search, sources: Sources, count: int) -> None:
    """Refine the highest peaks of one scan together. On the leading columns, these are MUSIC's."""
    scan, gain = work.scan, work.scan.gain
    sources.count = 0
    evaluate(problem, work.fit, sources)
    begin(problem, scan, sources)
    rate(problem, scan)
    _keep_peaks(gain)
    while sources.count < count and gain[best_of(gain)] > 0:
        append(problem, scan, sources, best_of(gain))
        _clear_peak(problem, scan, gain, best_of(gain))
    refine(problem, work.fit, sources, TOLERANCE)


@source_inlined
def _is_better(problem: Problem, rival: Sources, holder: Sources) -> bool:
    if rival.count == holder.count:
        return rival.cost < holder.cost - 5 * TOLERANCE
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


@source_inlined
def _next_start(problem: Problem, work: Search, sources: Sources, least: float) -> int:
    """The best peak of the first scan that is neither tried nor near one of `sources`; -1 if below `least`."""
    gain, grid, response, fit = work.first_gain, problem.plan.grid, work.scan.response, work.fit
    assign(work.path, sources, -1)  # a copy, since `evaluate` would put shrinkage back into the misfit
    evaluate(problem, fit, work.path)
    while True:
        _clear_peak(problem, work.scan, gain, best_of(gain))
        index = best_of(gain)
        if not gain[index] > least:
            return -1
        respond_live(problem, np.float64(grid[AZIMUTH, index]), np.float64(grid[ELEVATION, index]), response)
        is_new = True
        for k in range(sources.count):
            atom = fit.atoms[k, 0]
            is_new &= power(dot(atom, response[0])) < 0.85 * energy(atom) * energy(response[0])
        if is_new:
            return index


@source_inlined
def _clear_peak(problem: Problem, scan: Scan, gain: Single1, index: int) -> None:
    """Zero the gain of the atoms in the beam of atom `index`."""
    dictionary, along, vector = problem.plan.dictionary, scan.along, scan.response[0]
    block, lane = divmod(index, SINGLES)
    for m in range(len(vector)):
        vector[m] = complex(dictionary[block, m, lane], dictionary[block, m, SINGLES + lane])
    correlate(problem, scan, vector, 1 / math.sqrt(problem.plan.grid[NORM, index]), along)
    for n in range(len(gain)):
        if (
            along[0, n] ** 2 + along[1, n] ** 2
            > (0.8 if problem.plan.angles == 1 else _RIVAL) * problem.plan.grid[NORM, n]
        ):
            gain[n] = 0
    gain[index] = 0
