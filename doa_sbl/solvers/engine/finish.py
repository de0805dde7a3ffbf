"""From a frame's settled sources to its summary and rows."""

import math

from arrays.jit.compiled import routine
from arrays.jit.structs import Real1, Real2
from doa_sbl.solvers.engine.channels import revive_cancelled
from doa_sbl.solvers.engine.growth import TOLERANCE
from doa_sbl.solvers.engine.newton import refine
from doa_sbl.solvers.engine.noise import restore
from doa_sbl.solvers.engine.output import (
    CANDIDATE_AZIMUTH,
    CHANCE,
    CONVERGED,
    COUNT,
    fit_whole_frame,
    merge_clouds,
    noise_level,
    sort_rows,
    write,
    write_direction,
)
from doa_sbl.solvers.engine.problem import assign, look
from doa_sbl.solvers.engine.scan import append, begin, rate
from doa_sbl.solvers.engine.significance import log_chance_of
from doa_sbl.solvers.engine.state import Engine
from doa_sbl.solvers.engine.sure import minimise_risk
from doa_sbl.solvers.rules import SURE_Z


@routine
def report(engine: Engine, summary: Real1, rows: Real2) -> None:
    """Fill the frame's summary and rows from the settled sources."""
    problem, subspace, sources, fit = engine.problem, engine.subspace, engine.sources, engine.work.fit
    plan, is_plain = problem.plan, problem.is_plain
    noise = noise_level(problem, subspace, sources)
    if plan.rule == SURE_Z and sources.count:
        _follow_sure(engine, noise)
    if not is_plain:
        restore(problem, engine.noise)
        fit_whole_frame(problem, subspace, fit, sources)
        noise = noise_level(problem, subspace, sources) if subspace.rank or subspace.known_noise else noise
    write(plan.rule, problem, subspace, fit, sources, noise, summary, rows)
    summary[CONVERGED] = sources.converged
    merge_clouds(problem, sources, engine.is_cluttered != 0, engine.review.weights, rows, summary)
    sort_rows(rows[: sources.count])
    if plan.n_sources >= 0:
        summary[COUNT] = min(summary[COUNT], plan.n_sources)
    if problem.size < len(problem.live):
        revive_cancelled(problem, fit, sources, subspace.unit)
    if not sources.count and subspace.snapshots == 1:
        _name_candidate(engine, summary)


@routine
def _follow_sure(engine: Engine, noise: float) -> None:
    """The evidence's estimate is the more efficient, so a move away from it adds to the error."""
    sources, start = engine.sources, engine.start
    assign(start, sources, -1)
    minimise_risk(engine.problem, engine.work.fit, sources, noise)
    for k in range(sources.count):
        for axis in range(2):
            turn = (sources.places[k, axis] - start.places[k, axis] + math.pi) % (2 * math.pi) - math.pi
            sources.errors[k, axis] = min(math.hypot(start.errors[k, axis], turn), math.pi) * (
                start.errors[k, axis] > 0
            )


@routine
def _name_candidate(engine: Engine, summary: Real1) -> None:
    """The atom that fits best, and how likely noise was to match it."""
    problem, scan, sources, candidate = engine.problem, engine.work.scan, engine.sources, engine.spare
    look(problem, 0)
    assign(candidate, sources, -1)
    begin(problem, scan, candidate)
    append(problem, scan, candidate, rate(problem, scan))
    refine(problem, engine.work.fit, candidate, TOLERANCE)
    write_direction(candidate.places[0], summary[CANDIDATE_AZIMUTH:])
    summary[CHANCE] = -math.expm1(-math.exp(log_chance_of(problem, sources, candidate)))
