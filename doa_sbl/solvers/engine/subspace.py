"""Turns a frame into the columns that the search fits.

Real arrays have gain errors, which repeat in every snapshot and so would pass for sources. They stay within the
leading eigenvectors of the covariance, so those are fitted first, as if each were one snapshot. The whole frame is
then searched for sources too weak to raise an eigenvalue.
"""

import math

import numpy as np

from arrays.jit.compiled import allocating, inlined, routine
from arrays.jit.structs import Complex2, Real1, Real3, Struct, zeros
from doa_sbl.solvers.algebra import copy, dot, energy, subtract
from doa_sbl.solvers.engine.problem import Problem, Sources, freedom, total_misfit
from doa_sbl.solvers.engine.products import add_products, new_block
from doa_sbl.solvers.engine.significance import KNOWN

QUIETEST = 1e-12  # noise variance over the frame's power; below it, rounding decides
_CLIFF = 30.0  # of an eigenvalue over the next: far more than those of diffuse noise or clutter fall by
_EVEN_ENOUGH = 0.3  # of two columns' weights


class Subspace(Struct):
    """A frame as orthogonal columns with the same Y Y^H, strongest first, at unit power."""

    columns: Complex2  # (R, M)
    block: Real3  # work space of `add_products`
    values: Real1  # (R,) their energies
    count: int = 0  # R
    snapshots: float = 0.0  # the independent ones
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
def decompose(problem: Problem, subspace: Subspace, frame: Complex2, unit: float, known: float) -> None:
    """Fill `subspace` from the working channels of `frame` (M, L), whose values are about `unit` in size.

    `known` is the noise variance, or 0.
    """
    size, length = frame.shape
    columns, values, live = subspace.columns, subspace.values, problem.live
    count = subspace.count = min(len(values), problem.size, int(subspace.snapshots))
    if length < size:
        for r in range(length):
            for m in range(size):
                problem.data[r, m] = frame[m, r] * (live[m] / unit)
    if length == 1:
        copy(problem.data[0], columns[0])
        values[0] = energy(columns[0])
    else:
        rotate(problem, subspace, frame, unit, length if length < size else 0)

    total = 0.0
    for r in range(count):
        total += values[r]
    level = total / (problem.size * subspace.snapshots)
    subspace.unit = unit * math.sqrt(level)
    subspace.known_noise = max(known / subspace.unit**2, QUIETEST) if known else 0.0
    divide(subspace, level, problem.size)


@routine
def divide(subspace: Subspace, factor: float, size: int) -> None:
    """Divide the columns' energy by `factor`, and find their rank."""
    for r in range(subspace.count):
        copy(subspace.columns[r], subspace.columns[r], 1 / math.sqrt(factor))
        subspace.values[r] /= factor
    _find_rank(subspace, size)


@allocating
def rotate(problem: Problem, subspace: Subspace, frame: Complex2, unit: float, rows: int) -> None:
    """Singular vectors times singular values: of the first `rows` of the problem's data, or if that is 0 of `frame`."""
    order = rows or len(frame)
    gram = np.zeros((order, order), np.complex128)
    for i in range(rows):
        for j in range(i + 1):
            gram[i, j] = dot(problem.data[j], problem.data[i])
    if not rows:
        add_products(frame, problem.live, unit, subspace.block, gram)
    for i in range(order):
        for j in range(i):
            gram[j, i] = gram[i, j].conjugate()
    values, vectors = np.linalg.eigh(gram)
    for r in range(subspace.count):
        column, source = subspace.columns[r], order - 1 - r
        for m in range(len(column)):
            column[m] = 0 if rows else vectors[m, source] * math.sqrt(max(values[source], 0.0))
        for j in range(rows):
            subtract(column, vectors[j, source].conjugate(), problem.data[j])
        subspace.values[r] = energy(column)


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


@inlined
def has_cliff(subspace: Subspace) -> bool:
    """Whether the raised eigenvalues end abruptly, as those of a few strong sources do."""
    return subspace.values[subspace.rank - 1] > _CLIFF * subspace.values[subspace.rank]


@routine
def use_all(problem: Problem, subspace: Subspace) -> None:
    """Make the whole frame the data to fit."""
    for r in range(subspace.count):
        copy(subspace.columns[r], problem.data[r])
        problem.scales[r] = 1.0
    problem.columns, problem.snapshots, problem.is_plain = subspace.count, subspace.snapshots, True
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
        problem.scales[r] = math.sqrt(precision / subspace.values[r])
        copy(subspace.columns[r], problem.data[r], problem.scales[r])
    problem.columns, problem.snapshots, problem.is_plain = rank, rank, False
    problem.floor = 1.0
    problem.floor_dof = KNOWN if subspace.known_noise else (problem.size - rank) * (snapshots - rank)


@routine
def rescale(problem: Problem, r: int, factor: float) -> None:
    """Scale column r of the data. The floor of the noise is then no longer known."""
    copy(problem.data[r], problem.data[r], factor)
    problem.scales[r] *= factor
    problem.floor, problem.floor_dof, problem.is_plain = QUIETEST * min(problem.snapshots, 1.0), 0.0, False


@routine
def level_columns(problem: Problem, subspace: Subspace, sources: Sources, is_final: bool) -> bool:
    """Weigh the leading columns by the white noise that `sources` leave in each, which gain errors raise.

    Until the search is final a column may hold a source that a louder one's errors masked, so none is taken to err
    more, for its energy, than all do together. False if the weights would stay much as they are.
    """
    each, total = max(freedom(problem, sources.count) / problem.columns, 0.5), 0.0
    for r in range(problem.columns):
        total += energy(problem.data[r])
    error, lowest, highest = total_misfit(problem, sources) / (each * total), math.inf, 0.0
    for is_applied in (False, True):
        for r in range(problem.columns):
            level = min(sources.misfit[r] / each, math.inf if is_final else error * energy(problem.data[r]))
            level = max(level, (subspace.known_noise or subspace.noise) * problem.scales[r] ** 2)
            lowest, highest = min(lowest, level), max(highest, level)
            if is_applied:
                rescale(problem, r, 1 / math.sqrt(level))
        if lowest > _EVEN_ENOUGH * highest:
            return False
    return True


@routine
def use_all_after_leading(problem: Problem, subspace: Subspace, sources: Sources) -> None:
    """`use_all`, with each leading column turned down until what `sources` left of it is no louder than noise."""
    each = max(freedom(problem, sources.count) / subspace.rank, 0.5)
    plain = subspace.noise * max(subspace.snapshots, problem.size)
    for r in range(subspace.rank):
        sources.misfit[r] /= problem.scales[r] ** 2 * subspace.noise * each
    use_all(problem, subspace)
    for r in range(subspace.rank):
        value = subspace.values[r]
        rescale(
            problem, r, math.sqrt((min(plain, value) + max(value - plain, 0.0) / max(sources.misfit[r], 1.0)) / value)
        )
