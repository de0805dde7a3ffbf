"""The signs that what the search found may be an error of the array, or a near source. Each is cheap to read."""

import math

import numpy as np

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Complex2, Indices, Real1, Struct, zeros
from arrays.response import curve
from doa_sbl.solvers.algebra import dot, energy, erase, power, subtract
from doa_sbl.solvers.engine.fit import Fit
from doa_sbl.solvers.engine.noise import Noise, fill_parents, has_room, shape
from doa_sbl.solvers.engine.noise_terms import AMBIENT, MIRRORED, apply_term
from doa_sbl.solvers.engine.problem import (
    AZIMUTH,
    CURVATURE,
    ELEVATION,
    HIGH,
    Plan,
    Problem,
    Sources,
    new_sources,
    total_misfit,
)
from doa_sbl.solvers.hermitian import Hermitian, new_hermitian

WEAK = 0.2  # of the strongest source's power. An atom above it is never blamed on the array, which spares close pairs
_CREDIBLE = 25.0  # times the energy that a term could give an atom, judged by what the term would also leave over
_OUTSTANDING = 6.0  # times the residual: no term that is spread over the channels leaves so little beside one atom
_MEMORY = 0.6  # from one neighbour to the next, since two sources can cancel on every other element
_FITTED = 1.5 * _MEMORY / (1 - _MEMORY)  # what the fit of an amplitude and an angle takes out of that correlation
_SMOOTH = 3.0  # standard deviations of the misfit's correlation between neighbours: one exact frame in a thousand
_CURVED = 4.0  # log evidence that a source's curvature must promise, to be worth fitting


class Review(Struct):
    """Work space."""

    rival: Sources
    previous: Sources  # the rival before its last atom
    labels: Indices  # (K,)
    powers: Real1  # (K,)
    weights: Real1  # (K,)
    is_doubted: Indices  # (K,)
    best: Complex2  # (M, M) the noise of the best explanation
    scales: Real1  # (R,) and its weights of the columns
    before: Real1  # (R,)
    eigen: Hermitian  # (R, R)
    best_cost: float = 0.0
    is_learned: int = 0  # whether the best explanation has terms
    is_leading: int = 0  # whether the columns are eigenvectors, each with a noise level of its own
    is_inexact: int = 0  # whether they show that the array or the sources are not ideal
    is_cluttered: int = 0  # whether they hold clutter, which the terms would only fit by chance
    fitted: float = 0.0  # the energy of all that the search fitted, as `powers` counts it
    may_mirror: int = 0  # whether the waveforms allow an IQ image


def new_review(plan: Plan, columns: int) -> Review:
    return Review(
        rival=new_sources(plan.capacity, columns),
        previous=new_sources(plan.capacity, columns),
        labels=zeros(plan.capacity, dtype=np.int64),
        powers=zeros(plan.capacity),
        weights=zeros(plan.capacity),
        is_doubted=zeros(plan.capacity, dtype=np.int64),
        scales=zeros(columns),
        before=zeros(columns),
        eigen=new_hermitian(columns),
        best=zeros(plan.terms.size, plan.terms.size, dtype=complex),
    )


@routine
def find_suspects(problem: Problem, fit: Fit, noise: Noise, state: Review, sources: Sources) -> bool:
    """Whether a term of the noise model could have made one of the atoms. Marks those that the rival leaves out."""
    terms, powers, is_doubted, count = problem.plan.terms, state.powers, state.is_doubted, sources.count
    strongest = 0.0
    for k in range(count):
        strongest = max(strongest, min(powers[k], state.fitted))  # atoms that cancel are weaker than their amplitudes
    has_doubts = False
    for k in range(count):
        is_doubted[k] = powers[k] < WEAK * strongest and not sources.cloud[k]
        has_doubts |= is_doubted[k] != 0

    if state.is_inexact and (has_doubts or problem.is_coloured or has_room(problem, count)) and len(terms.forms):
        return True
    misfit, parents, is_suspect = total_misfit(problem, sources), -1, False
    has_doubts = has_doubts and not (problem.snapshots == 1 and _trust_outstanding(sources, is_doubted, misfit))
    for j in range(len(terms.forms) if has_doubts else min(len(terms.forms), 1)):  # only the first can be ambient
        is_ambient, is_tested = terms.forms[j] == AMBIENT, False
        is_broad = terms.forms[j] < MIRRORED or (problem.is_plain != 0 and problem.snapshots == 1)
        for k in range(count):
            is_in_reach = is_ambient or (is_doubted[k] != 0 and powers[k] < terms.ceilings[j] * strongest)
            is_outstanding = is_broad and sources.strength[k] > _OUTSTANDING * misfit / sources.noise
            state.weights[k] = is_in_reach and not is_outstanding
            is_tested |= state.weights[k] > 0
        if not is_tested or (terms.forms[j] == MIRRORED and not state.may_mirror):
            continue
        if problem.is_coloured:  # the test below knows only the channels' weights
            is_suspect |= not is_ambient
            continue
        if parents < 0:
            parents = fill_parents(problem, fit, noise, sources, is_doubted)
        if _could_make(problem, fit, noise, j, parents, sources, state.weights):
            for k in range(count if is_ambient else 0):
                is_doubted[k] |= state.weights[k] > 0
            return True
    return is_suspect


@inlined
def _trust_outstanding(sources: Sources, is_doubted: Indices, misfit: float) -> bool:
    """An error's atoms trail off into the noise. So trust a lone marginal one beside several weak that stand out."""
    doubted = outstanding = 0
    for k in range(sources.count):
        doubted += is_doubted[k]
        outstanding += is_doubted[k] * (sources.strength[k] * sources.noise > _OUTSTANDING * misfit)
    is_trusted = doubted - 1 == outstanding > 2
    for k in range(sources.count if is_trusted else 0):
        is_doubted[k] = False
    return is_trusted


@inlined
def is_misfit_smooth(problem: Problem, fit: Fit, noise: Noise, sources: Sources) -> bool:
    """Whether neighbours' gains seem to err alike. That moves a direction even where it makes no atom."""
    neighbours, errors, together, spread = problem.plan.terms.neighbours, problem.spare, 0.0, 0.0
    if problem.is_coloured or not sources.count or not len(neighbours):
        return False
    sums, variances = noise.vectors[0], noise.vectors[1]  # over the chain of neighbours that starts at each element
    for m in range(len(errors) - 1, -1, -1):
        error = 0j
        for r in range(problem.columns):
            error += fit.residual[r, m] * (problem.data[r, m] - fit.residual[r, m]).conjugate()
        others = _MEMORY * sums[neighbours[m]] if m < len(neighbours) else 0j
        variance = _MEMORY**2 * variances[neighbours[m]].real if m < len(neighbours) else 0.0
        together, spread = together + (error * others.conjugate()).real, spread + power(error) * variance / 2
        sums[m], variances[m] = error + others, power(error) + variance
        together += _FITTED * power(error) / len(errors)
    return together > _SMOOTH * math.sqrt(spread)


@inlined
def is_any_curved(problem: Problem, fit: Fit, sources: Sources) -> bool:
    """The score test of each source's curvature, which shows even where it makes no further atom."""
    for k in range(0 if problem.is_coloured or not problem.plan.spans[CURVATURE, HIGH] else sources.count):
        place, atom, bend = sources.places[k], fit.atoms[k], fit.atoms[k, 3]
        if place[CURVATURE]:
            continue
        curve(problem.plan.legs, 0.0, 1.0, place[AZIMUTH], place[ELEVATION], atom)
        slope = signal = 0.0
        for r in range(problem.columns):
            slope += (dot(bend, fit.residual[r]) * fit.posterior.mean[k, r].conjugate()).real
            signal += power(fit.posterior.mean[k, r])
        room = energy(bend) - power(dot(atom[0], bend)) / energy(atom[0])
        if slope**2 > _CURVED * sources.noise * signal * room:
            return True
    return False


@routine
def _could_make(
    problem: Problem, fit: Fit, noise: Noise, j: int, parents: int, sources: Sources, tested: Real1
) -> bool:
    """Whether term j, at the highest level that the residual allows, could give a `tested` atom its energy.

    Only those for which it could stay marked in `tested`.
    """
    terms, inverse, dual, image = problem.plan.terms, fit.posterior.inverse, noise.vectors[0], noise.vectors[1]
    shapes = noise.shapes[: shape(problem, noise, j, parents)]
    trace = captured = 0.0
    for s in shapes:
        trace += energy(s)
    for k in range(sources.count):
        erase(dual)
        for i in range(sources.count):
            subtract(dual, -inverse[i, k], fit.atoms[i, 0])
        apply_term(terms, j, shapes, dual, problem.spare, image)
        captured += dot(image, fit.atoms[k, 0]).real
        tested[k] *= dot(image, dual).real / inverse[k, k].real
    level, is_possible = total_misfit(problem, sources) / (max(trace - captured, 0.0) + 1e-4 * trace + 1e-300), False
    for k in range(sources.count):
        tested[k] = sources.strength[k] * sources.noise < _CREDIBLE * level * tested[k]
        is_possible |= tested[k] > 0
    return is_possible
