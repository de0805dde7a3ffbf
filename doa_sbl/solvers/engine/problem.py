"""What the search for directions works on: the fixed plan, one frame's data, and a set of sources."""

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Complex1, Complex2, Real1, Real2, Single2, Struct, zeros
from arrays.response import Manifold
from doa_sbl.solvers.engine.dictionary import Dictionary
from doa_sbl.solvers.engine.noise_terms import NoiseTerms

# Columns of `Plan.spans`.
LOW, HIGH, BROADSIDE, WRAPS = range(4)
# Columns of `Sources.places`, and rows of `Plan.spans`: radians, and one over the distance in wavelengths.
AZIMUTH, ELEVATION, CURVATURE = range(3)
# Rows of `Plan.grid`, after the two angles.
NORM, FAVOUR = 2, 3
# Columns of `Plan.views`: the grid's first points, a source's free angles, the size of the view for Rice's formula,
# and its share of the false-alarm rate.
POINTS, ANGLES, LENGTH, AREA, SHARE = range(5)


class Plan(Struct):
    """All that is the same for every frame."""

    manifold: Manifold
    legs: Real2  # the antennas as `curve` takes them
    moments: Real2  # (3, 3) the covariance of the positions, in radians of phase squared
    terms: NoiseTerms
    dictionary: Dictionary  # of the first view
    sky: Dictionary  # of what a second view adds, if there is one
    grid: Single2  # (4, N)
    spans: Real2  # (3, 4)
    views: Real2  # (1, 5); or (2, 5) for a level array, whose horizon is searched first and then its sky
    size: int = 0  # M
    is_even: int = 0  # whether all elements hear any source about equally well
    rule: int = 0
    n_sources: int = 0  # -1 to count them
    capacity: int = 0  # the most sources that a frame can have
    starts: int = 0  # first atoms to try when the fit is in doubt
    false_alarm: float = 0.0
    noise_variance: float = 0.0  # 0 to estimate it


class Problem(Struct):
    """Columns of one frame, whitened by the noise model, so that the search meets white noise only."""

    plan: Plan
    in_view: int = 0  # the row of `Plan.views` in hand
    false_alarm: float = 0.0  # this stage's part of the plan's rate

    # The whitening, of the data and of every response alike.
    live: Real1  # (M,) weights that even out the channels' noise; 0 for a dead channel
    is_weighted: int = 0  # whether any of them is not 1
    filters: Complex2  # (M, M) after the weights, entry m becomes filters[m]^H y; lower triangular
    is_coloured: int = 0  # whether the filters apply
    log_volume: float = 0.0  # log determinant of the covariance that they undo
    is_stale: int = 0  # whether the whitening has changed since the scan measured its atoms
    spare: Complex1  # (M,) work space

    levels: Real1  # (M,) each channel's mean amplitude
    size: int = 0  # working channels
    data: Complex2  # (R, M)
    scales: Real1  # (R,) the factor on each of the subspace's columns, which evens out their noise
    columns: int = 0  # R
    snapshots: float = 0.0  # L, the independent ones that the columns stand for
    is_plain: int = 0  # whether they are the whole frame as it came
    floor: float = 0.0  # the noise variance is at least this
    floor_dof: float = 0.0  # the degrees of freedom with which the floor is known
    most: int = 0  # sources that these data can show


class Sources(Struct):
    """A curvature of exactly 0 is held there, and so is a level array's elevation of exactly 0."""

    count: int = 0
    places: Real2  # (K, 3)
    errors: Real2  # (K, 2) standard errors of the angles, once the search has settled
    ridge: Real1  # (K,) noise variance over each source's variance
    strength: Real1  # (K,) how much worse the fit is without each, in noise variances
    cloud: Real1  # (K,) from 1, the spread source that each atom is part of; or 0
    misfit: Real1  # (R,) residual energy of each column
    is_crowd: int = 0  # whether they are so surely uncorrelated that they may outnumber the elements
    crowding: float = 0.0  # the largest squared coherence of two of them
    cost: float = 0.0  # negative log evidence, at the best noise level
    noise: float = 0.0  # that level
    converged: int = 0


def new_problem(plan: Plan, columns: int) -> Problem:
    size, modelled = plan.size, plan.terms.size
    return Problem(
        plan=plan,
        live=zeros(size),
        filters=zeros(modelled, modelled, dtype=complex),
        spare=zeros(size, dtype=complex),
        levels=zeros(size),
        data=zeros(columns, size, dtype=complex),
        scales=zeros(columns),
    )


def new_sources(capacity: int, columns: int) -> Sources:
    return Sources(
        places=zeros(capacity, 3),
        errors=zeros(capacity, 2),
        ridge=zeros(capacity),
        strength=zeros(capacity),
        cloud=zeros(capacity),
        misfit=zeros(columns),
    )


@routine
def assign(target: Sources, source: Sources, without: int) -> None:
    """Copy `source` into `target`, less the source at index `without`; -1 leaves none out."""
    kept = 0
    for k in range(source.count):
        if k != without:
            for axis in range(3):
                target.places[kept, axis] = source.places[k, axis]
            target.errors[kept, 0], target.errors[kept, 1] = source.errors[k, 0], source.errors[k, 1]
            target.ridge[kept], target.strength[kept] = source.ridge[k], source.strength[k]
            target.cloud[kept] = source.cloud[k]
            kept += 1
    for r in range(len(source.misfit)):
        target.misfit[r] = source.misfit[r]
    target.crowding, target.is_crowd = source.crowding, source.is_crowd
    target.count, target.cost, target.noise, target.converged = kept, source.cost, source.noise, source.converged


@inlined
def clear(sources: Sources) -> None:
    sources.count = sources.is_crowd = 0


@inlined
def is_optional(plan: Plan, axis: int) -> bool:
    """Whether a source has this parameter only where the data call for it."""
    return axis == CURVATURE or (axis == ELEVATION and len(plan.views) > 1)


@inlined
def is_free(plan: Plan, sources: Sources, k: int, axis: int) -> bool:
    """Whether this parameter of source k is fitted."""
    return sources.places[k, axis] != 0 if is_optional(plan, axis) else plan.spans[axis, LOW] < plan.spans[axis, HIGH]


@inlined
def angles(problem: Problem) -> float:
    """The free angles of a source in the view in hand."""
    return problem.plan.views[problem.in_view, ANGLES]


@inlined
def freedom(problem: Problem, count: int) -> float:
    """Complex degrees of freedom left to the residual by `count` sources; an angle is half of one."""
    return problem.snapshots * (problem.size - count) - count * angles(problem) / 2


@inlined
def total_misfit(problem: Problem, sources: Sources) -> float:
    misfit = sources.misfit
    total = 0.0
    for r in range(problem.columns):
        total += misfit[r]
    return total


@inlined
def look(problem: Problem, view: int) -> None:
    """Take a view in hand. Counting needs some of the residual left over to judge by, which limits the sources."""
    plan, problem.in_view = problem.plan, view
    countable = int((problem.snapshots * problem.size - 0.5) / (problem.snapshots + angles(problem) / 2))
    problem.most = min(max(countable, plan.n_sources), problem.size - 1, plan.capacity)
