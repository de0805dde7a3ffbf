"""The fit of given sources to a frame: posterior, residual and evidence."""

import math

import numpy as np

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import DOUBLES, load, store
from arrays.jit.structs import Complex2, Complex3, Indices, Real1, Real2, Struct, zeros
from arrays.response import respond
from doa_sbl.solvers.algebra import copy, dot, energy, invert, power, subtract
from doa_sbl.solvers.engine.problem import PER_COLUMN, Problem, Sources
from doa_sbl.solvers.posterior import Posterior, new_posterior


class Fit(Struct):
    """Work space. It describes the sources that `evaluate` saw last."""

    posterior: Posterior
    atoms: Complex3  # (K, 3, M) responses and their derivatives
    coherence: Real2  # (K, K) |a_i^H a_k|^2
    residual: Complex2  # (R, M)

    # For the step of `newton.py`, over P parameters.
    parameters: int = 0
    owner: Indices  # (P,) the source that each belongs to
    kind: Indices  # (P,) 0 for a log amplitude, 1 for an azimuth, 2 for an elevation
    overlap: Complex2  # (P, K) A^H d
    leak: Complex2  # (P, K) inverse A^H d
    gradient: Real1  # (P,)
    covariance: Real2  # (P, P) the inverse of the cost's curvature
    step: Real1  # (P,)
    origin: Real1  # (P,) where the step starts


def new_fit(capacity: int, columns: int, size: int) -> Fit:
    most = 3 * capacity
    return Fit(
        posterior=new_posterior(capacity, columns),
        atoms=zeros(capacity, 3, size, dtype=complex),
        coherence=zeros(capacity, capacity),
        residual=zeros(columns, size, dtype=complex),
        owner=zeros(most, dtype=np.int64),
        kind=zeros(most, dtype=np.int64),
        overlap=zeros(most, capacity, dtype=complex),
        leak=zeros(most, capacity, dtype=complex),
        gradient=zeros(most),
        covariance=zeros(most, most),
        step=zeros(most),
        origin=zeros(most),
    )


@inlined
def respond_live(problem: Problem, azimuth: float, elevation: float, out: Complex2) -> None:
    """The array's response (3, M), weighted as the data are."""
    respond(problem.plan.manifold, azimuth, elevation, out)
    if problem.is_weighted:
        _weigh(problem.live, out)


@routine
def _weigh(live: Real1, out: Complex2) -> None:
    for row in range(3):
        for m in range(0, len(live), DOUBLES):
            (real, imag), weight = load(out[row], m), load(live, m)
            store(out[row], m, (real * weight, imag * weight))


@routine
def evaluate(problem: Problem, fit: Fit, sources: Sources) -> None:
    """Fill `fit`, and the strength, misfit and cost of `sources`. The cost is NaN if the atoms are dependent."""
    posterior, atoms, residual, data = fit.posterior, fit.atoms, fit.residual, problem.data
    inverse, mean, weight, q = posterior.inverse, posterior.mean, posterior.weight, posterior.coupling
    directions, ridge, misfit, strength = sources.directions, sources.ridge, sources.misfit, sources.strength
    count, columns, coherence = sources.count, problem.columns, fit.coherence
    posterior.count, posterior.columns, posterior.snapshots = count, columns, problem.snapshots

    log_ridges = crowding = 0.0
    for i in range(count):
        respond_live(problem, directions[i, 0], directions[i, 1], atoms[i])
        for k in range(i + 1):
            inverse[k, i] = dot(atoms[k, 0], atoms[i, 0])
            inverse[i, k] = inverse[k, i].conjugate()
            coherence[i, k] = coherence[k, i] = power(inverse[k, i])
        for k in range(i):
            crowding = max(crowding, coherence[i, k] ** 2 / (coherence[i, i] * coherence[k, k]))
        inverse[i, i] += ridge[i]
        posterior.ridge[i] = ridge[i]
        log_ridges += math.log(max(ridge[i], 1e-300))
    cost = problem.snapshots * (invert(inverse, count) - log_ridges)

    pooled = 0.0
    for r in range(columns):
        copy(data[r], residual[r])
        for k in range(count):
            q[k] = dot(atoms[k, 0], data[r])
        shrinkage = 0.0
        for i in range(count):
            amplitude = 0j
            for k in range(count):
                amplitude += inverse[i, k] * q[k]
            mean[i, r] = amplitude
            shrinkage += ridge[i] * power(amplitude)
            subtract(residual[r], amplitude, atoms[i, 0])
        misfit[r] = energy(residual[r])
        pooled += misfit[r] + shrinkage
        if problem.model == PER_COLUMN:
            weight[r], term = _noise_term(misfit[r] + shrinkage, problem.size, problem.floor)
            cost += term
    if problem.model != PER_COLUMN:
        shared, term = _noise_term(pooled, problem.size * problem.snapshots, problem.floor)
        cost += term
        for r in range(columns):
            weight[r] = shared

    sources.cost, sources.noise, sources.crowding = cost, 1 / weight[0], math.sqrt(crowding)
    for i in range(count):
        total = 0.0
        for r in range(columns):
            total += weight[r] * power(mean[i, r])
        strength[i] = total / inverse[i, i].real


@routine
def unshrink(problem: Problem, fit: Fit, sources: Sources) -> None:
    """Take out of the residual what shrinkage left of the sources, since the counting tests assume least squares."""
    atoms, residual = fit.atoms, fit.residual
    for k in range(sources.count):
        norm = math.sqrt(fit.coherence[k, k])
        for r in range(problem.columns):
            subtract(residual[r], dot(atoms[k, 0], residual[r]) / norm, atoms[k, 0])
    for r in range(problem.columns):
        sources.misfit[r] = energy(residual[r])


@inlined
def _noise_term(unexplained: float, samples: float, floor: float) -> tuple[float, float]:
    """One over the likeliest noise variance above the floor, and its part of the cost."""
    noise = max(unexplained / samples, floor)
    return 1 / noise, samples * math.log(noise) + unexplained / noise
