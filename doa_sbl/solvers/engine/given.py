"""The engine's first and last stages, for a method that finds the directions by itself in between."""

import math

from arrays.jit.compiled import kernel
from arrays.jit.structs import Complex2, Real1, Real2, Struct
from doa_sbl.solvers.engine.channels import mute_silent
from doa_sbl.solvers.engine.fit import Fit, evaluate, new_fit
from doa_sbl.solvers.engine.newton import refine
from doa_sbl.solvers.engine.problem import COVARIANCE, Plan, Problem, Sources, new_problem, new_sources
from doa_sbl.solvers.engine.report import (
    AZIMUTH,
    CONVERGED,
    COUNT,
    ELEVATION,
    FAILED,
    LIVE,
    NOISE,
    write_errors,
    write_powers,
)
from doa_sbl.solvers.engine.subspace import Subspace, decompose, new_subspace, use_all
from doa_sbl.solvers.rules import SBL, sweep

_PASSES, _CROWD_PASSES = 3, 50  # that settle the variances, with fewer sources than elements and with more


class Given(Struct):
    """The work space of one thread."""

    problem: Problem
    subspace: Subspace
    fit: Fit
    sources: Sources


def new_given(plan: Plan, size: int, columns: int) -> Given:
    return Given(
        problem=new_problem(plan, columns),
        subspace=new_subspace(columns, size),
        fit=new_fit(plan.capacity, columns, size),
        sources=new_sources(plan.capacity, columns),
    )


@kernel
def load_frame(given: Given, frame: Complex2, snapshots: int, noise: float, summary: Real1) -> tuple[int, int, float]:
    """Decompose a frame (M, L) into `given.subspace`, and fill its `summary` as if it had no sources.

    `noise` is the variance, or 0 if unknown. Returns the subspace's count, rank and unit; the count is 0 for a frame
    that is all zeros or not finite.
    """
    problem, subspace = given.problem, given.subspace
    subspace.snapshots = snapshots
    unit = mute_silent(problem, frame, snapshots)
    summary[COUNT], summary[NOISE], summary[CONVERGED] = 0, noise, 1 if unit < math.inf else FAILED
    for m in range(len(frame)):
        summary[LIVE + m] = problem.live[m]
    if not 0 < unit < math.inf:
        return 0, 0, 0.0
    decompose(problem, subspace, frame, unit, noise)
    return subspace.count, subspace.rank, subspace.unit


@kernel
def describe(given: Given, directions: Real2, summary: Real1, rows: Real2) -> None:
    """Powers, noise and standard errors of the loaded frame at directions (K, 2) in degrees, which stay put."""
    problem, fit, sources = given.problem, given.fit, given.sources
    count = sources.count = len(directions)
    use_all(problem, given.subspace)
    is_crowd = count >= problem.size
    for k in range(count):
        sources.directions[k, 0] = math.radians(directions[k, 0])
        sources.directions[k, 1] = math.radians(directions[k, 1])
        sources.ridge[k] = 1.0 if is_crowd else 1e-6
    if is_crowd:
        problem.model = COVARIANCE
        for _ in range(_CROWD_PASSES):
            evaluate(problem, fit, sources)
            sweep(SBL, fit.posterior)
            for k in range(count):
                sources.ridge[k] = max(fit.posterior.ridge[k], 1e-6)
    for _ in range(_PASSES):
        refine(problem, fit, sources, math.inf)  # no gain is worth a step, so only the variances move
    write_errors(problem, fit, sources, rows)
    for k in range(count):  # a grid point must not pick up the rounding of a trip through radians
        rows[k, AZIMUTH] = directions[k, 0] + 360 * round((rows[k, AZIMUTH] - directions[k, 0]) / 360)
        rows[k, ELEVATION] = directions[k, 1]
    summary[COUNT], summary[NOISE] = count, write_powers(SBL, problem, given.subspace, fit, sources, rows)
