"""The fit of given sources to a frame: posterior, residual and evidence."""

import math

import numpy as np

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import DOUBLES, load, store
from arrays.jit.structs import Complex1, Complex2, Complex3, Indices, Real1, Real2, Struct, zeros
from arrays.response import curve, respond
from doa_sbl.solvers.algebra import copy, dot, energy, erase, invert, power, subtract
from doa_sbl.solvers.engine.problem import AZIMUTH, CURVATURE, ELEVATION, Problem, Sources
from doa_sbl.solvers.posterior import Posterior, new_posterior


class Fit(Struct):
    """Work space. It describes the sources that `evaluate` saw last."""

    posterior: Posterior
    atoms: Complex3  # (K, 4, M) responses, and their derivatives by the angles and the curvature
    coherence: Real2  # (K, K) |a_i^H a_k|^2
    residual: Complex2  # (R, M)

    # For the step of `newton.py`, over P parameters.
    parameters: int = 0
    owner: Indices  # (P,) the source that each belongs to
    kind: Indices  # (P,) the row of its derivative in `atoms`; 0 for a log amplitude
    overlap: Complex2  # (P, K) A^H d
    leak: Complex2  # (P, K) inverse A^H d
    gradient: Real1  # (P,)
    covariance: Real2  # (P, P) the inverse of the cost's curvature
    step: Real1  # (P,)
    origin: Real1  # (P,) where the step starts
    spare: Real1  # (K,)


def new_fit(capacity: int, columns: int, size: int) -> Fit:
    most = 4 * capacity
    return Fit(
        posterior=new_posterior(capacity, columns),
        atoms=zeros(capacity, 4, size, dtype=complex),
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
        spare=zeros(capacity),
    )


@inlined
def respond_white(problem: Problem, azimuth: float, elevation: float, curvature: float, out: Complex2) -> None:
    """The array's response (4, M), whitened as the data are."""
    respond_bare(problem, azimuth, elevation, curvature, out)
    if problem.is_weighted or problem.is_coloured:
        _whiten(problem, out[: 4 if curvature else 3])


@inlined
def respond_bare(problem: Problem, azimuth: float, elevation: float, curvature: float, out: Complex2) -> None:
    respond(problem.plan.manifold, azimuth, elevation, out)
    if curvature:
        curve(problem.plan.legs, curvature, 1.0, azimuth, elevation, out)


@routine
def _whiten(problem: Problem, vectors: Complex2) -> None:
    for vector in vectors:
        apply_weights(problem, vector)
        if problem.is_coloured:
            apply_filters(problem, vector)


@inlined
def apply_weights(problem: Problem, vector: Complex1) -> None:
    for m in range(0, len(vector), DOUBLES):
        (real, imag), weight = load(vector, m), load(problem.live, m)
        store(vector, m, (real * weight, imag * weight))


@inlined
def reach(row: int) -> int:
    """Past this entry a row of the filters is 0. It ends on whole lanes, since a part of one is slow to store."""
    return (row // DOUBLES + 1) * DOUBLES


@routine
def apply_filters(problem: Problem, vector: Complex1) -> None:
    copy(vector, problem.spare)
    for m in range(len(vector)):
        vector[m] = dot(problem.filters[m, : reach(m)], problem.spare)


@routine
def apply_adjoint(problem: Problem, vector: Complex1) -> None:
    """Leave in `problem.spare` the sum of the filters, each times its entry of `vector`."""
    erase(problem.spare)
    for m in range(len(vector)):
        subtract(problem.spare, -vector[m], problem.filters[m, : reach(m)])


@routine
def evaluate(problem: Problem, fit: Fit, sources: Sources) -> None:
    """Fill `fit`, and the strength, misfit and cost of `sources`. The cost is NaN if the atoms are dependent."""
    posterior, atoms, residual, data = fit.posterior, fit.atoms, fit.residual, problem.data
    inverse, mean, weight, q = posterior.inverse, posterior.mean, posterior.weight, posterior.coupling
    places, ridge, misfit, strength = sources.places, sources.ridge, sources.misfit, sources.strength
    count, columns, coherence = sources.count, problem.columns, fit.coherence
    posterior.count, posterior.columns, posterior.snapshots = count, columns, problem.snapshots

    log_ridges, ridges, crowding = 0.0, 1.0, 0.0
    for i in range(count):
        respond_white(problem, places[i, AZIMUTH], places[i, ELEVATION], places[i, CURVATURE], atoms[i])
        for k in range(i + 1):
            inverse[k, i] = dot(atoms[k, 0], atoms[i, 0])
            inverse[i, k] = inverse[k, i].conjugate()
            coherence[i, k] = coherence[k, i] = power(inverse[k, i])
        for k in range(i):
            crowding = max(crowding, coherence[i, k] ** 2 / (coherence[i, i] * coherence[k, k]))
        inverse[i, i] += ridge[i]
        posterior.ridge[i] = ridge[i]
        ridges *= max(ridge[i], 1e-100)
        if not 1e-100 < ridges < 1e100:
            log_ridges, ridges = log_ridges + math.log(ridges), 1.0
    cost = problem.snapshots * (invert(inverse, count) - log_ridges - math.log(ridges) + problem.log_volume)

    unexplained = 0.0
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
        unexplained += misfit[r] + shrinkage

    samples = problem.size * problem.snapshots
    noise = sources.noise = max(unexplained / samples, problem.floor)
    sources.cost, sources.crowding = cost + samples * math.log(noise) + unexplained / noise, math.sqrt(crowding)
    for r in range(columns):
        weight[r] = 1 / noise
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
