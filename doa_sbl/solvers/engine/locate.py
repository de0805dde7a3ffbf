"""From frames to sources: the engine's entry point, and the order in which it tries its strategies."""

from arrays.jit.compiled import kernel, routine
from arrays.jit.structs import Complex2, Complex3, Real2
from doa_sbl.solvers.algebra import copy
from doa_sbl.solvers.engine.background import learn_background
from doa_sbl.solvers.engine.channels import mute_deaf, open_frame
from doa_sbl.solvers.engine.clusters import mark_clouds
from doa_sbl.solvers.engine.clutter import search_clutter
from doa_sbl.solvers.engine.crowd import find_crowd
from doa_sbl.solvers.engine.finish import report
from doa_sbl.solvers.engine.fit import evaluate, unshrink
from doa_sbl.solvers.engine.growth import TOLERANCE, is_exhausted
from doa_sbl.solvers.engine.newton import refine
from doa_sbl.solvers.engine.noise import forget, restore, whiten
from doa_sbl.solvers.engine.output import COUNT, LIVE
from doa_sbl.solvers.engine.problem import assign, clear
from doa_sbl.solvers.engine.review import LEARNED, UNTOUCHED, review
from doa_sbl.solvers.engine.search import search_views
from doa_sbl.solvers.engine.settle import refine_finally, settle
from doa_sbl.solvers.engine.signals import is_spike, may_hold_images, redundancy
from doa_sbl.solvers.engine.significance import is_puzzling
from doa_sbl.solvers.engine.stages import (
    BACKGROUND,
    CLUTTER,
    CROWD,
    DECOMPOSE,
    DONE,
    LEADING,
    REWEIGHED,
    SURVEY,
    WHOLE,
    choose_first_stage,
    is_in_doubt,
    may_be_crowd,
    may_survey,
)
from doa_sbl.solvers.engine.state import Engine
from doa_sbl.solvers.engine.subspace import (
    decompose,
    divide,
    level_columns,
    rotate,
    use_all,
    use_all_after_leading,
    use_columns,
    use_leading,
)

_FEWEST_COLUMNS = 4  # that even the narrowest filter is taken to leave independent
_MOST_DEAF = 4  # channels that a frame may lose
_PLENTY = 16  # snapshots, with which the eigenvalues miss few sources


@kernel
def locate(engine: Engine, frames: Complex3, snapshots: int, summary: Real2, rows: Real2) -> int:
    """Find the sources in frames (F, M, L), whose columns stand for `snapshots` snapshots.

    Fills a row of `summary` for each frame and a row of `rows` for each source, as `output.py` lays them out.
    Returns the number of sources.
    """
    problem, subspace, written = engine.problem, engine.subspace, 0
    for f in range(len(frames)):
        unit = open_frame(problem, subspace, frames[f], snapshots, summary[f])
        if unit:
            _find(engine, frames[f], unit, frames.shape[2] == snapshots)
            report(engine, summary[f], rows[written:])
            written += int(summary[f, COUNT])
        for m in range(frames.shape[1]):
            summary[f, LIVE + m] = problem.live[m]
    return written


@routine
def _find(engine: Engine, frame: Complex2, unit: float, has_waveforms: bool) -> None:
    """Go through the stages of `stages.py`, and leave the frame's settled sources in `engine.sources`."""
    problem, subspace, work, sources = engine.problem, engine.subspace, engine.work, engine.sources
    snapshots, stage, is_searched = subspace.snapshots, DECOMPOSE, False  # whether the leading columns have been
    engine.deaf = engine.knows_background = 0
    forget(engine.noise)
    while stage != DONE:
        if stage == DECOMPOSE:
            subspace.snapshots, is_searched = snapshots, False
            _decompose(engine, frame, unit, has_waveforms)
            stage = choose_first_stage(engine)
        elif stage == BACKGROUND:
            is_coloured = not engine.knows_background and learn_background(problem, subspace, engine.noise, frame)
            engine.knows_background = True
            stage = DECOMPOSE if is_coloured else CROWD
        elif stage == CROWD:
            if may_be_crowd(engine, is_searched) and _is_crowd(engine, is_searched):
                settle(engine, False, False)
                return
            stage, is_searched = CLUTTER if engine.is_cluttered else LEADING, True
        elif stage == SURVEY:
            stage = _survey(engine)
        else:
            if stage == CLUTTER and has_waveforms and problem.plan.n_sources < 0:
                engine.fewest *= not is_spike(problem, subspace, frame, engine.signals)
            _search(engine, stage)
            if engine.deaf < _MOST_DEAF and not problem.is_coloured and mute_deaf(problem, work.fit, sources):
                stage, engine.deaf = DECOMPOSE, engine.deaf + 1
            elif (
                stage == LEADING and is_puzzling(problem, sources) and level_columns(problem, subspace, sources, False)
            ):
                stage = REWEIGHED
            elif stage in (LEADING, REWEIGHED) and is_in_doubt(engine, is_searched):
                stage, is_searched = CLUTTER if is_searched else BACKGROUND, True
            elif stage == WHOLE and sources.count <= engine.leading.count and subspace.snapshots >= 2 * problem.size:
                _return_to_leading(engine)
                return
            else:
                stage = _conclude(engine, stage, frame, has_waveforms)


@routine
def _decompose(engine: Engine, frame: Complex2, unit: float, has_waveforms: bool) -> None:
    """Fill the subspace for the channels, independent snapshots and background that are known by now."""
    problem, subspace, noise = engine.problem, engine.subspace, engine.noise
    decompose(problem, subspace, frame, unit, problem.plan.noise_variance)
    repeats = redundancy(problem, subspace, frame, subspace.unit, engine.signals) if has_waveforms else 1.0
    repeats = min(repeats, subspace.snapshots / min(subspace.count, _FEWEST_COLUMNS))
    restore(problem, noise)
    if problem.is_coloured:
        use_all(problem, subspace)
        for r in range(subspace.count):
            copy(problem.data[r], noise.columns[r])
        whiten(problem, noise)
        rotate(problem, subspace, frame, 1.0, subspace.count)
    if problem.is_coloured or repeats > 1:
        subspace.snapshots /= repeats
        subspace.count = min(subspace.count, round(subspace.snapshots))  # the rest hold what the filter stopped
        divide(subspace, repeats, problem.size)


@routine
def _is_crowd(engine: Engine, is_searched: bool) -> bool:
    """Take a crowd that explains the covariance, if it has more sources than the eigenvectors could give."""
    problem, crowd, told = engine.problem, engine.spare, engine.problem.plan.n_sources
    if not find_crowd(problem, engine.subspace, engine.work, crowd, told):
        return False
    if told < 0 and crowd.count < max(problem.size - 1 if is_searched else problem.size, engine.sources.count + 1):
        return False
    assign(engine.sources, crowd, -1)
    return True


@routine
def _search(engine: Engine, stage: int) -> None:
    """Search the stage's data as if their noise were white, and leave the result evaluated."""
    problem, subspace, work, sources = engine.problem, engine.subspace, engine.work, engine.sources
    if stage == CLUTTER:
        problem.false_alarm = problem.plan.false_alarm
        search_clutter(problem, subspace, work, sources, engine.fewest)
    else:
        if stage == LEADING:
            use_leading(problem, subspace)
        if stage != WHOLE:
            clear(sources)
        elif sources.count:  # or what the leading columns left unsettled would pass for a further source
            refine(problem, work.fit, sources, TOLERANCE)
        rank = 0 if stage == WHOLE else subspace.rank
        fewest = engine.fewest if stage == WHOLE else min(engine.fewest, max(subspace.rank, 1))
        search_views(problem, work, sources, (engine.start, engine.rival, engine.spare), fewest, rank)
    refine_finally(problem, work.fit, sources)


@routine
def _conclude(engine: Engine, stage: int, frame: Complex2, has_waveforms: bool) -> int:
    """Review and settle what the stage has found. Returns the next stage."""
    problem, subspace, work, sources, state = (
        engine.problem,
        engine.subspace,
        engine.work,
        engine.sources,
        engine.review,
    )
    is_leading = stage in (LEADING, REWEIGHED)
    is_exact = not (stage == REWEIGHED or (is_leading and is_puzzling(problem, sources)))
    if not is_exact and level_columns(problem, subspace, sources, True):
        refine_finally(problem, work.fit, sources)
    is_spread = stage != WHOLE and mark_clouds(
        problem, subspace, work.fit, sources, state.powers, state.labels, state.eigen
    )

    state.is_leading, state.is_cluttered = is_leading, stage == CLUTTER
    state.is_inexact = is_leading and (not is_exact or sources.count > subspace.rank)
    state.may_mirror = sources.count > 1 and (
        not has_waveforms or may_hold_images(problem, subspace, frame, engine.signals)
    )
    verdict = review(problem, subspace, work, engine.noise, state, sources, min(engine.fewest, sources.count))
    is_imperfect = (
        verdict == LEARNED
        or (stage == CLUTTER and subspace.rank == 1)
        or (not is_exact and is_puzzling(problem, sources))
    )
    settle(engine, verdict == UNTOUCHED, is_imperfect)

    # The whole frame would only show the errors or the spread again.
    is_complete = (verdict == LEARNED or is_spread) and subspace.snapshots >= _PLENTY and sources.count >= engine.fewest
    if not is_leading or is_complete:
        return DONE
    assign(engine.leading, sources, -1)
    if verdict == LEARNED:
        restore(problem, engine.noise)
        use_leading(problem, subspace)
        evaluate(problem, work.fit, sources)
    if is_imperfect:
        use_all_after_leading(problem, subspace, sources)
    else:
        use_all(problem, subspace)
    return SURVEY


@routine
def _survey(engine: Engine) -> int:
    """Look over the whole frame, which is in hand unless no eigenvalue is raised. Returns the next stage."""
    problem, subspace, sources = engine.problem, engine.subspace, engine.sources
    if not subspace.rank:
        use_all(problem, subspace)
    is_long = subspace.snapshots >= 2 * problem.size
    if not (may_survey(engine) and (is_long or problem.is_plain) and is_exhausted(problem, engine.work, sources)):
        if problem.is_plain and subspace.count > 1:
            use_columns(problem, subspace)
        return WHOLE
    if is_long and subspace.rank:
        _return_to_leading(engine)
    else:
        for k in range(sources.count):  # a source's energy is now spread over all snapshots
            sources.ridge[k] *= subspace.snapshots / subspace.rank
        settle(engine, False, False)
    return DONE


@routine
def _return_to_leading(engine: Engine) -> None:
    """With many snapshots the leading columns give the better directions, since sources may be coherent."""
    problem, subspace, fit, sources = engine.problem, engine.subspace, engine.work.fit, engine.sources
    assign(sources, engine.leading, -1)
    if not problem.is_plain:
        use_leading(problem, subspace)
        evaluate(problem, fit, sources)
        level_columns(problem, subspace, sources, True)
    evaluate(problem, fit, sources)
    unshrink(problem, fit, sources)
