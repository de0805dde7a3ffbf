"""The engine's first and last stages, for a method that places the sources by itself in between."""

import math

from arrays.jit.compiled import kernel
from arrays.jit.structs import Complex2, Real1, Real2, Struct
from doa_sbl.solvers.engine.channels import mute, open_frame
from doa_sbl.solvers.engine.fit import Fit, evaluate, new_fit
from doa_sbl.solvers.engine.newton import refine
from doa_sbl.solvers.engine.output import AZIMUTH, ELEVATION, LIVE, NOISE, measure_errors, noise_level, sort_rows, write
from doa_sbl.solvers.engine.problem import CURVATURE, Plan, Problem, Sources, new_problem, new_sources
from doa_sbl.solvers.engine.subspace import Subspace, decompose, new_subspace, reveal, use_all
from doa_sbl.solvers.rules import SBL, sweep

_PASSES, _CROWD_PASSES = 3, 50  # that settle the variances, with fewer sources than elements and with more
_LEAST_RIDGE = 1e-6


class Placed(Struct):
    """The work space of one thread."""

    problem: Problem
    subspace: Subspace
    fit: Fit
    sources: Sources


def new_placed(plan: Plan, size: int, columns: int) -> Placed:
    return Placed(
        problem=new_problem(plan, columns),
        subspace=new_subspace(columns, size),
        fit=new_fit(plan.capacity, columns, size),
        sources=new_sources(plan.capacity, columns),
    )


@kernel
def load_frame(placed: Placed, frame: Complex2, snapshots: int, heard: Real1, noise: float, summary: Real1) -> int:
    """Decompose a frame (M, L) into `placed.subspace`, and fill its `summary` as if it had no sources.

    `heard` (M,) is 0 for the channels that the engine left out, and `noise` the variance or 0. Returns the subspace's
    count, which is 0 for a frame that is all zeros or not finite.
    """
    problem, subspace = placed.problem, placed.subspace
    unit = open_frame(problem, subspace, frame, snapshots, summary)
    for m in range(len(frame)):
        if problem.live[m] and not heard[m]:
            mute(problem, m)
        summary[LIVE + m] = heard[m] > 0
    summary[NOISE] = noise
    if not unit:
        return 0
    decompose(problem, subspace, frame, unit, noise)
    reveal(subspace, subspace.count)
    return subspace.count


@kernel
def describe(placed: Placed, directions: Real2, summary: Real1, rows: Real2) -> None:
    """Powers, noise and standard errors of the loaded frame at directions (K, 2) in degrees, which stay put."""
    problem, subspace, fit, sources = placed.problem, placed.subspace, placed.fit, placed.sources
    count = sources.count = len(directions)
    use_all(problem, subspace)
    sources.is_crowd = count >= problem.size
    for k in range(count):
        place = sources.places[k]
        place[0], place[1], place[CURVATURE] = math.radians(directions[k, 0]), math.radians(directions[k, 1]), 0.0
        sources.ridge[k] = 1.0 if sources.is_crowd else _LEAST_RIDGE
    for _ in range(_CROWD_PASSES if sources.is_crowd else 0):
        evaluate(problem, fit, sources)
        sweep(SBL, fit.posterior)
        for k in range(count):
            sources.ridge[k] = max(fit.posterior.ridge[k], _LEAST_RIDGE)
    for _ in range(_PASSES):
        refine(problem, fit, sources, math.inf)  # no gain is worth a step, so only the variances move
    measure_errors(problem, fit, sources, False)
    write(SBL, problem, subspace, fit, sources, noise_level(problem, subspace, sources), summary, rows)
    for k in range(count):  # a grid point must not pick up the rounding of a trip through radians
        rows[k, AZIMUTH] = directions[k, 0] + 360 * round((rows[k, AZIMUTH] - directions[k, 0]) / 360)
        rows[k, ELEVATION] = directions[k, 1]
    sort_rows(rows[:count])
