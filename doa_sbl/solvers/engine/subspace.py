"""Turns a frame into the columns that the search fits.

Real arrays have gain errors, which repeat in every snapshot and so would pass for sources. They stay within the
leading eigenvectors of the covariance, so those are fitted first, each with its own misfit as its noise. The whole
frame is then searched for sources too weak to raise an eigenvalue.
"""

import math

import numpy as np

from arrays.jit.compiled import allocating, inlined, routine
from arrays.jit.structs import Complex2, Real1, Real3, Struct, zeros
from doa_sbl.solvers.algebra import copy, dot, energy, subtract
from doa_sbl.solvers.engine.problem import PER_COLUMN, POOLED, Problem, Sources, freedom
from doa_sbl.solvers.engine.products import add_products, new_block
from doa_sbl.solvers.engine.significance import KNOWN

QUIETEST = 1e-12  # noise variance over the frame's power; below it, rounding decides


class Subspace(Struct):
    """A frame as orthogonal columns with the same Y Y^H, strongest first, at unit power."""

    columns: Complex2  # (R, M)
    block: Real3  # work space of `add_products`
    values: Real1  # (R,) their energies
    count: int = 0  # R
    snapshots: float = 0.0
    unit: float = 0.0  # the amplitude in the frame's units that became 1
    known_noise: float = 0.0  # 0 if unknown
    rank: int = 0  # columns that stand above the noise
    noise: float = 0.0  # the variance of the rest


def new_subspace(columns: int, size: int) -> Subspace:
    return Subspace(
        columns=zeros(columns, size, dtype=complex),
        values=zeros(columns),
        block=new_block(size),
    )


@routine
def decompose(problem: Problem, subspace: Subspace, frame: Complex2, unit: float, noise_variance: float) -> None:
    """Fill `subspace` from the working channels of `frame` (M, L), whose values are about `unit` in size."""
    size, length = frame.shape
    columns, values, live = subspace.columns, subspace.values, problem.live
    count = subspace.count = min(len(values), problem.size, int(subspace.snapshots))
    if length < size:
        for r in range(length):
            for m in range(size):
                problem.data[r, m] = frame[m, r] * (live[m] / unit)
    if length == 1:
        copy(problem.data[0], columns[0])
    else:
        _rotate(problem, subspace, frame, unit)

    total = 0.0
    for r in range(count):
        values[r] = energy(columns[r])
        total += values[r]
    level = total / (problem.size * subspace.snapshots)
    for r in range(count):
        copy(columns[r], columns[r], 1 / math.sqrt(level))
        values[r] /= level
    subspace.unit = unit * math.sqrt(level)
    subspace.known_noise = max(noise_variance / subspace.unit**2, QUIETEST) if noise_variance else 0.0
    _find_rank(subspace, problem.size)


@allocating
def _rotate(problem: Problem, subspace: Subspace, frame: Complex2, unit: float) -> None:
    """The frame's singular vectors times its singular values, through the smaller of its two Gram matrices."""
    size, length = frame.shape
    order = min(size, length)
    gram = np.zeros((order, order), np.complex128)
    if length < size:
        for i in range(length):
            for j in range(i + 1):
                gram[i, j] = dot(problem.data[j], problem.data[i])
    else:
        add_products(frame, problem.live, unit, subspace.block, gram)
    for i in range(order):
        for j in range(i):
            gram[j, i] = gram[i, j].conjugate()
    values, vectors = np.linalg.eigh(gram)
    for r in range(subspace.count):
        column, source = subspace.columns[r], order - 1 - r
        for m in range(size):
            column[m] = 0 if length < size else vectors[m, source] * math.sqrt(max(values[source], 0.0))
        if length < size:
            for j in range(length):
                subtract(column, vectors[j, source].conjugate(), problem.data[j])


@inlined
def _find_rank(subspace: Subspace, size: int) -> None:
    """The last eigenvalue that stands above the Tracy-Widom edge of those below it."""
    subspace.rank, subspace.noise = 0, 1.0
    rest = 0.0
    for r in range(subspace.count - 1, 0, -1):
        rest += subspace.values[r]
        dof = (size - r) * (subspace.snapshots - r)
        noise = max(rest / dof, QUIETEST)
        rows, snapshots = math.sqrt(size - r + 1), math.sqrt(subspace.snapshots - r + 1)
        edge = (rows + snapshots) ** 2 + (rows + snapshots) * (1 / rows + 1 / snapshots) ** (1 / 3)
        understated = max(1 - 1 / (9 * dof) - 1 / math.sqrt(dof), 0.05) ** 3  # three sigma, by Wilson and Hilferty
        if subspace.values[r - 1] * understated > edge * noise:
            subspace.rank, subspace.noise = r, noise
            return


@routine
def use_all(problem: Problem, subspace: Subspace) -> None:
    """Make the whole frame the data to fit."""
    for r in range(subspace.count):
        copy(subspace.columns[r], problem.data[r])
    problem.model, problem.columns, problem.snapshots = POOLED, subspace.count, subspace.snapshots
    problem.floor, problem.floor_dof = max(subspace.known_noise, QUIETEST), KNOWN


@routine
def use_leading(problem: Problem, subspace: Subspace) -> None:
    """Make the leading eigenvectors the data, each scaled so that sampling leaves it an error of unit variance."""
    rank, snapshots = subspace.rank, subspace.snapshots
    noise = subspace.known_noise or subspace.noise
    aspect = (problem.size - rank) / snapshots
    for r in range(rank):
        # Noise lifts a sample eigenvalue to (1 + snr) (1 + aspect / snr).
        excess = max(subspace.values[r] / (snapshots * noise) - 1 - aspect, 1e-6)
        snr = (excess + math.sqrt(max(excess**2 - 4 * aspect, 0.0))) / 2
        precision = snapshots * snr * (snr + aspect) / (1 + snr)
        copy(subspace.columns[r], problem.data[r], math.sqrt(precision / subspace.values[r]))
    problem.model, problem.columns, problem.snapshots = PER_COLUMN, rank, rank
    problem.floor = 1.0
    problem.floor_dof = KNOWN if subspace.known_noise else (problem.size - rank) * (snapshots - rank)


@routine
def use_all_after_leading(problem: Problem, subspace: Subspace, sources: Sources) -> None:
    """`use_all`, with each leading column turned down until what `sources` left of it is no louder than noise."""
    each = max(freedom(problem, sources.count) / subspace.rank, 0.5)
    use_all(problem, subspace)
    plain = subspace.noise * max(subspace.snapshots, problem.size)
    for r in range(subspace.rank):
        value = subspace.values[r]
        kept = min(plain, value) + max(value - plain, 0.0) / max(sources.misfit[r] / each, 1.0)
        copy(problem.data[r], problem.data[r], math.sqrt(kept / value))
