"""What the search for directions works on: the fixed plan, one frame's data, and a set of sources."""

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Complex2, Real1, Real2, Single2, Single3, Struct, zeros
from arrays.response import Manifold

# How the noise of the data's columns is modelled.
POOLED = 0  # one level for all
PER_COLUMN = 1  # each column is one snapshot with its own level
COVARIANCE = 2  # one level, and sources so surely uncorrelated that they may outnumber the elements

# Columns of `Plan.spans`, in radians.
LOW, HIGH, BROADSIDE, WRAPS = range(4)
# Rows of `Plan.grid`.
AZIMUTH, ELEVATION, NORM, FAVOUR = range(4)


class Plan(Struct):
    """All that is the same for every frame."""

    manifold: Manifold
    dictionary: Single3  # (N / 16, M, 32) the grid's atoms by sixteens: their real parts, then their imaginary parts
    grid: Single2  # (4, N)
    spans: Real2  # (2, 4) for azimuth and elevation
    angles: int = 0  # free angles of a source, 1 or 2
    length: float = 0.0  # of the field of view, for Rice's formula
    area: float = 0.0
    is_even: int = 0  # whether all elements hear any source about equally well
    rule: int = 0
    n_sources: int = 0  # -1 to count them
    capacity: int = 0  # the most sources that a frame can have
    starts: int = 0  # first atoms to try when the fit is in doubt
    false_alarm: float = 0.0
    noise_variance: float = 0.0  # 0 to estimate it


class Problem(Struct):
    """One frame, scaled to unit power."""

    plan: Plan
    false_alarm: float = 0.0  # this search's part of the plan's rate
    live: Real1  # (M,) weights that even out the channels' noise; 0 for a dead channel
    levels: Real1  # (M,) work space
    is_weighted: int = 0  # whether any of them is not 1
    size: int = 0  # working channels
    data: Complex2  # (R, M)
    columns: int = 0  # R
    snapshots: float = 0.0  # L
    model: int = 0
    floor: float = 0.0  # the noise variance is at least this
    floor_dof: float = 0.0  # the degrees of freedom with which the floor is known
    least_cost: float = 0.0  # that of a model which matches the covariance exactly
    told: int = 0  # the plan's count, or as many as the working channels allow
    most: int = 0  # sources that these data can show


class Sources(Struct):
    count: int = 0
    directions: Real2  # (K, 2) radians
    ridge: Real1  # (K,) noise variance over each source's variance
    strength: Real1  # (K,) how much worse the fit is without each, in noise variances
    misfit: Real1  # (R,) residual energy of each column
    crowding: float = 0.0  # the largest squared coherence of two of them
    cost: float = 0.0  # negative log evidence, at the best noise level
    noise: float = 0.0  # that level, in the first column
    converged: int = 0


def new_problem(plan: Plan, columns: int) -> Problem:
    size = plan.dictionary.shape[1]
    return Problem(plan=plan, live=zeros(size), levels=zeros(size), data=zeros(columns, size, dtype=complex))


def new_sources(capacity: int, columns: int) -> Sources:
    return Sources(
        directions=zeros(capacity, 2), ridge=zeros(capacity), strength=zeros(capacity), misfit=zeros(columns)
    )


@routine
def assign(target: Sources, source: Sources, without: int) -> None:
    """Copy `source` into `target`, less the source at index `without`; -1 leaves none out."""
    kept = 0
    for k in range(source.count):
        if k != without:
            target.directions[kept, 0], target.directions[kept, 1] = source.directions[k, 0], source.directions[k, 1]
            target.ridge[kept], target.strength[kept] = source.ridge[k], source.strength[k]
            kept += 1
    for r in range(len(source.misfit)):
        target.misfit[r] = source.misfit[r]
    target.crowding = source.crowding
    target.count, target.cost, target.noise, target.converged = kept, source.cost, source.noise, source.converged


@inlined
def freedom(problem: Problem, count: int) -> float:
    """Complex degrees of freedom left to the residual by `count` sources; an angle is half of one."""
    return problem.snapshots * (problem.size - count) - count * problem.plan.angles / 2


@inlined
def total_misfit(problem: Problem, sources: Sources) -> float:
    misfit = sources.misfit
    total = 0.0
    for r in range(problem.columns):
        total += misfit[r]
    return total
