"""The stages of a frame, and the signs that call for each.

DECOMPOSE   finds the eigenvalues that stand above the noise
LEADING     searches their columns; REWEIGHED does so again, if gain errors make the columns' noise unequal
BACKGROUND  learns unequal or diffuse noise, if the columns are more than the sources explain
CROWD       fits more sources than elements, if most eigenvalues are raised
CLUTTER     keeps to what stands out, if some columns remain unexplained
SURVEY      looks over the whole of a long frame, and ends it if that promises no further source
WHOLE       searches all columns: those of one snapshot, or for sources too weak to raise an eigenvalue
"""

import math

from arrays.jit.compiled import inlined
from doa_sbl.solvers.algebra import energy
from doa_sbl.solvers.engine.noise_terms import has_ambient
from doa_sbl.solvers.engine.problem import clear
from doa_sbl.solvers.engine.significance import is_noise
from doa_sbl.solvers.engine.state import Engine
from doa_sbl.solvers.engine.subspace import Subspace, has_cliff

DECOMPOSE, LEADING, REWEIGHED, BACKGROUND, CROWD, CLUTTER, SURVEY, WHOLE, DONE = range(9)
_CLEAR = 2.5  # times the eigenvalue that noise reaches: a signal that must get a bearing
_PEER = 0.2  # of the first eigenvalue: no error of the array raises another this high
_MOSTLY, _MANY = 0.8, 8  # with this share of so many eigenvalues raised, they say nothing of the count
_UNEXPLAINED = 0.3  # of a column's energy: more than the errors of an ordinary array leave of a source
_VAGUE = 30.0  # a column's energy per element, in units of its sampling error
_SURVEYED = 8  # snapshots
_ROUGH = 4.0  # standard deviations by which a column's misfit exceeds its noise


@inlined
def choose_first_stage(engine: Engine) -> int:
    problem, subspace = engine.problem, engine.subspace
    plan, rank, size = problem.plan, subspace.rank, problem.size
    clear(engine.sources)
    engine.leading.count, problem.in_view = -1, 0
    problem.false_alarm = plan.false_alarm / 2 if rank else plan.false_alarm  # half for each of the two searches
    engine.fewest = min(plan.n_sources, size - 1) if plan.n_sources >= 0 else _count_clear_signals(subspace, size)
    engine.is_cluttered = size > _MANY and rank > _MOSTLY * size and not has_cliff(subspace)
    if plan.n_sources >= size and _has_room_for_crowd(engine):
        return CROWD
    if not rank:
        return SURVEY
    return BACKGROUND if engine.is_cluttered or _is_flat(engine) else LEADING


@inlined
def _count_clear_signals(subspace: Subspace, size: int) -> int:
    """Signals that get a bearing however badly it fits. That there is one is a question about the noise alone."""
    values, rank, count = subspace.values, subspace.rank, 1
    edge = (1 + math.sqrt(size / subspace.snapshots)) ** 2 if rank else 0.0  # of noise's eigenvalues, over their mean
    if not rank or values[0] < _CLEAR * edge * values[subspace.count // 2]:
        return 0
    while count < rank <= size // 2 and has_cliff(subspace) and values[count] > _PEER * values[0]:
        count += 1
    return count


@inlined
def _is_flat(engine: Engine) -> bool:
    """Whether all eigenvalues are raised and none dominates, which makes a crowd likely enough to be tried first."""
    size, subspace = engine.problem.size, engine.subspace
    return subspace.rank == size - 1 > 3 and subspace.values[0] < size * subspace.snapshots / 2


@inlined
def _has_room_for_crowd(engine: Engine) -> bool:
    problem = engine.problem
    return problem.plan.capacity >= len(problem.live) and engine.subspace.count == problem.size


@inlined
def may_be_crowd(engine: Engine, is_searched: bool) -> bool:
    told, size = engine.problem.plan.n_sources, engine.problem.size
    is_likely = not engine.is_cluttered or (size <= 2 * _MANY and _is_flat(engine)) or is_searched
    return _has_room_for_crowd(engine) and (
        told >= size or (told < 0 and is_likely and 2 * engine.subspace.rank >= size)
    )


@inlined
def may_survey(engine: Engine) -> bool:
    """With few snapshots, sources that are missing would raise the noise that the survey judges each of them by."""
    return engine.subspace.snapshots >= _SURVEYED and engine.sources.count >= engine.fewest


@inlined
def is_in_doubt(engine: Engine, is_searched: bool) -> bool:
    """Whether the leading columns call for another model of the noise, or of the sources. Notes any clutter."""
    problem, subspace, sources = engine.problem, engine.subspace, engine.sources
    is_unexplained = is_rough = False
    for r in range(problem.columns):
        floor = subspace.noise * problem.scales[r] ** 2
        excess = sources.misfit[r] - _UNEXPLAINED * energy(problem.data[r])
        is_unexplained |= not is_noise(excess / floor, problem.size, _ROUGH)
        is_rough |= not is_noise(sources.misfit[r] / floor, problem.size, _ROUGH)
    engine.is_cluttered = is_unexplained
    if is_searched:
        return engine.is_cluttered != 0
    is_full = 2 * subspace.rank >= problem.size and (is_rough or sources.count >= problem.size - 2)
    # Several atoms, or a vague column, can fit a diffuse field as closely as sampling allows.
    is_vague = sources.count > 2 or energy(problem.data[problem.columns - 1]) < _VAGUE * problem.size * sources.noise
    may_be_diffuse = is_vague and has_ambient(problem.plan.terms)
    return is_unexplained or is_full or ((is_rough or may_be_diffuse) and not has_cliff(subspace))
