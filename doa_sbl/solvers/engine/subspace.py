"""Turns a frame into the columns that the search fits.

Real arrays have gain errors, which repeat in every snapshot and so would pass for sources. They stay within the
leading eigenvectors of the covariance, so those are fitted first, as if each were one snapshot. The whole frame is
then searched for sources too weak to raise an eigenvalue.
"""

import math

import numpy as np

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import DOUBLES
from arrays.jit.structs import Complex1, Complex2, Real1, Real3, Struct, zeros
from doa_sbl.solvers.algebra import copy, energy, erase, subtract
from doa_sbl.solvers.engine.problem import Problem, Sources, freedom, total_misfit
from doa_sbl.solvers.engine.products import add_products, new_block
from doa_sbl.solvers.engine.significance import KNOWN
from doa_sbl.solvers.hermitian import Hermitian, diagonalise, eigenvalue, entry_of, find_vectors, new_hermitian

QUIETEST = 1e-12  # noise variance over the frame's power; below it, rounding decides
_JITTER = 1e-13  # of the covariance's diagonal: more than rounding takes off, so that it has a root
_CLIFF = 30.0  # of an eigenvalue over the next: far more than those of diffuse noise or clutter fall by
_EVEN_ENOUGH = 0.3  # of two columns' weights


class Subspace(Struct):
    """A frame at unit power, as a few rows with its Y Y^H, and as orthogonal columns with the same, strongest first.

    Most frames need only the leading columns. `reveal` works out as many as are asked for.
    """

    root: Complex2  # (R, M) those rows
    columns: Complex2  # (R, M)
    revealed: int = 0  # the columns that are filled
    values: Real1  # (R,) the energies of all
    eigen: Hermitian  # Y Y^H itself, or else the products of the root's rows
    is_of_rows: int = 0  # whether it is the latter
    block: Real3  # work space of `add_products`
    ones: Real1  # (R,)
    count: int = 0  # R
    snapshots: float = 0.0  # the independent ones
    unit: float = 0.0  # the amplitude in the frame's units that became 1
    known_noise: float = 0.0  # 0 if unknown
    rank: int = 0  # columns that stand above the noise
    noise: float = 0.0  # the variance of the rest


def new_subspace(columns: int, size: int) -> Subspace:
    return Subspace(
        root=zeros(columns, size, dtype=complex),
        columns=zeros(columns, size, dtype=complex),
        eigen=new_hermitian(columns),
        ones=np.ones(columns),
        values=zeros(columns),
        block=new_block(columns),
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
        values[0], subspace.revealed, subspace.eigen.order = energy(columns[0]), 1, 0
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
        subspace.values[r] /= factor
    for rows in (subspace.columns[: subspace.revealed], subspace.root[: subspace.eigen.order]):
        for r in range(len(rows)):
            copy(rows[r], rows[r], 1 / math.sqrt(factor))
    _find_rank(subspace, size)
    reveal(subspace, max(subspace.rank, 1))


@routine
def rotate(problem: Problem, subspace: Subspace, frame: Complex2, unit: float, rows: int) -> None:
    """Find the root and the eigenvalues: of the first `rows` of the problem's data, or if that is 0 of `frame`."""
    eigen = subspace.eigen
    eigen.order, subspace.is_of_rows, subspace.revealed = rows or len(frame), rows > 0, 0
    for r in range(eigen.order):
        erase(eigen.matrix[r, : r + 1])
    if rows:
        add_products(problem.data[:rows], subspace.ones, 1.0, subspace.block, eigen.matrix)
        for r in range(rows):
            copy(problem.data[r], subspace.root[r])
    else:
        add_products(frame, problem.live, unit, subspace.block, eigen.matrix)
        _take_root(eigen.matrix, subspace.root)
    diagonalise(eigen)
    for r in range(subspace.count):
        subspace.values[r] = max(eigenvalue(eigen, r), 0.0)


@routine
def _take_root(matrix: Complex2, root: Complex2) -> None:
    """Cholesky's factor, from the last row up, so that row i of the root ends at entry i."""
    for i in range(len(matrix) - 1, -1, -1):
        row = root[i]
        for m in range(len(row)):
            row[m] = matrix[i, m].conjugate() if m <= i else 0
        jitter = _JITTER * row[i].real + 1e-300
        for j in range(i + 1, len(matrix)):
            subtract(row, root[j, i].conjugate(), root[j, : i + 1])
        row[i] = max(row[i].real, 0.0) + jitter
        copy(row, row, 1 / math.sqrt(row[i].real))


@routine
def reveal(subspace: Subspace, count: int) -> None:
    """Fill at least the first `count` columns: singular vectors times singular values."""
    eigen = subspace.eigen
    for first in range(subspace.revealed, count, DOUBLES):
        subspace.revealed = min(first + DOUBLES, count)
        find_vectors(eigen, first, subspace.revealed, False)
        for r in range(first, subspace.revealed):
            _fill_column(subspace, r - first, math.sqrt(subspace.values[r]), subspace.columns[r])


@routine
def sum_weakest(subspace: Subspace, first: int, out: Complex1) -> None:
    """`out` is the sum of the unit eigenvectors from `first` on."""
    if subspace.is_of_rows:
        reveal(subspace, subspace.count)
        erase(out)
        for r in range(first, subspace.count):
            subtract(out, 1 / math.sqrt(subspace.values[r] + 1e-300) + 0j, subspace.columns[r])
    else:
        find_vectors(subspace.eigen, first, subspace.count, True)
        _fill_column(subspace, 0, 1.0, out)


@inlined
def _fill_column(subspace: Subspace, lane: int, length: float, out: Complex1) -> None:
    for m in range(len(out)):
        out[m] = 0 if subspace.is_of_rows else entry_of(subspace.eigen, lane, m) * length
    for j in range(subspace.eigen.order if subspace.is_of_rows else 0):
        subtract(out, entry_of(subspace.eigen, lane, j).conjugate(), subspace.root[j])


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


@inlined
def use_columns(problem: Problem, subspace: Subspace) -> None:
    """Make the whole frame the data to fit, as its orthogonal columns."""
    reveal(subspace, subspace.count)
    use_all(problem, subspace)


@routine
def use_all(problem: Problem, subspace: Subspace) -> None:
    """Make the whole frame the data to fit, in whichever form is at hand."""
    if subspace.eigen.order > subspace.count:  # the root has more rows than count
        reveal(subspace, subspace.count)
    rows = subspace.columns if subspace.revealed >= subspace.count else subspace.root
    for r in range(subspace.count):
        copy(rows[r], problem.data[r])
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
    """`use_columns`, with each leading column turned down until what `sources` left of it is no louder than noise."""
    each = max(freedom(problem, sources.count) / subspace.rank, 0.5)
    plain = subspace.noise * max(subspace.snapshots, problem.size)
    for r in range(subspace.rank):
        sources.misfit[r] /= problem.scales[r] ** 2 * subspace.noise * each
    use_columns(problem, subspace)
    for r in range(subspace.rank):
        value = subspace.values[r]
        rescale(
            problem, r, math.sqrt((min(plain, value) + max(value - plain, 0.0) / max(sources.misfit[r], 1.0)) / value)
        )
