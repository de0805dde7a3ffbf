"""The engine's work space."""

from typing import Any

from arrays.jit.structs import Complex2, Struct, zeros
from doa_sbl.solvers.engine.growth import Search, new_search
from doa_sbl.solvers.engine.noise import Noise, new_noise
from doa_sbl.solvers.engine.problem import Plan, Problem, Sources, new_problem, new_sources
from doa_sbl.solvers.engine.signals import PROBE
from doa_sbl.solvers.engine.subspace import Subspace, new_subspace
from doa_sbl.solvers.engine.suspects import Review, new_review


class Engine(Struct):
    """A plan with the work space of one thread, for frames of up to `columns` snapshots, or of any if that is M."""

    problem: Problem
    subspace: Subspace
    noise: Noise
    work: Search
    review: Review
    signals: Complex2
    sources: Sources
    leading: Sources  # what the leading columns gave
    start: Sources
    rival: Sources
    spare: Sources
    fewest: int = 0  # sources that the frame must have
    deaf: int = 0  # channels that it has lost
    knows_background: int = 0
    is_cluttered: int = 0


def new_engine(plan: Plan, columns: int) -> Engine:
    sets: dict[str, Any] = {
        name: new_sources(plan.capacity, columns) for name in ("sources", "leading", "start", "rival", "spare")
    }
    return Engine(
        problem=new_problem(plan, columns),
        subspace=new_subspace(columns, plan.size),
        noise=new_noise(plan, columns),
        work=new_search(plan, columns),
        review=new_review(plan, columns),
        signals=zeros(2, PROBE, dtype=complex),
        **sets,
    )
