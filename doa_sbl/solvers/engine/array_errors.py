"""Learns the array's errors from what a set of sources leaves."""

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Real1
from doa_sbl.solvers.algebra import copy, power
from doa_sbl.solvers.engine.fit import Fit, apply_weights, respond_bare
from doa_sbl.solvers.engine.growth import TOLERANCE
from doa_sbl.solvers.engine.newton import refine
from doa_sbl.solvers.engine.noise import (
    Noise,
    combine,
    explain,
    factor,
    fill_parents,
    has_room,
    learn,
    prepare,
    restore,
    whiten,
)
from doa_sbl.solvers.engine.noise_terms import MIRRORED
from doa_sbl.solvers.engine.problem import AZIMUTH, CURVATURE, ELEVATION, Problem, Sources, is_free
from doa_sbl.solvers.engine.subspace import Subspace, level_columns
from doa_sbl.solvers.engine.suspects import Review

_ROUNDS, _STEPS = 2, 16  # of levels and places in turn; of the levels in one round
_LEARNED = 0.15  # log evidence that a step of the levels must gain


@inlined
def _explain_moves(problem: Problem, noise: Noise, sources: Sources) -> None:
    """An error that looks like a move of the sources leaves no misfit, so its absence is no evidence against a term."""
    response = noise.shapes[:4]
    for k in range(sources.count if has_room(problem, sources.count) else 0):
        place = sources.places[k]
        respond_bare(problem, place[AZIMUTH], place[ELEVATION], place[CURVATURE], response)
        for axis in range(2):
            if is_free(problem.plan, sources, k, axis):
                apply_weights(problem, response[1 + axis])
                explain(noise, response[1 + axis])


@routine
def rescale_columns(problem: Problem, noise: Noise, old: Real1, new: Real1) -> None:
    for r in range(problem.columns):
        copy(noise.columns[r], noise.columns[r], new[r] / old[r])
        problem.scales[r] = new[r]


@routine
def level_noise_columns(problem: Problem, subspace: Subspace, noise: Noise, state: Review, sources: Sources) -> bool:
    """`level_columns`, for the columns before their whitening too."""
    for r in range(problem.columns):
        state.before[r] = problem.scales[r]
    is_changed = level_columns(problem, subspace, sources, True)
    rescale_columns(problem, noise, state.before, problem.scales)
    return is_changed


@routine
def learn_errors(problem: Problem, subspace: Subspace, fit: Fit, noise: Noise, state: Review, sources: Sources) -> int:
    """Learn the noise that `sources` leave, whiten the data for it, and refine them. Returns the terms in use."""
    terms, used = problem.plan.terms, 0
    for k in range(sources.count):
        state.is_doubted[k] = False
    for turn in range(_ROUNDS):
        if turn and state.is_leading and level_noise_columns(problem, subspace, noise, state, sources):
            refine(problem, fit, sources, TOLERANCE)
        parents, signal = fill_parents(problem, fit, noise, sources, state.is_doubted), 0.0
        _explain_moves(problem, noise, sources)
        loudest = 0.0
        for r in range(problem.columns):
            for k in range(sources.count):
                signal += problem.size * power(fit.posterior.mean[k, r]) / problem.scales[r] ** 2
            loudest = max(loudest, problem.scales[r] ** 2)
        prepare(problem, noise, parents, signal * loudest)
        for j in range(len(terms.forms)):
            noise.limits[j] *= terms.forms[j] != MIRRORED or state.may_mirror != 0
        learn(problem, noise, False, _STEPS, _LEARNED)
        used = 0
        for j in range(len(terms.forms)):
            used += noise.levels[j] > noise.background[j]
        if used:
            combine(problem, noise, True)
            factor(problem, noise.covariance)
        else:
            restore(problem, noise)
        whiten(problem, noise)
        refine(problem, fit, sources, TOLERANCE)
        if not (used or state.is_leading):
            break
    return used
