"""Sources in clutter: echoes, a blotchy sky or an unsteady receiver, which no term of the noise model describes.

Such a residual does not average out as snapshots are added. Its unevenness tells how many independent snapshots it is
worth, and each atom is tested as if the frame had only those. The strongest source is then the beamformer's peak.
"""

import math

from arrays.jit.compiled import inlined, routine
from doa_sbl.solvers.algebra import dot, energy, erase, power, subtract
from doa_sbl.solvers.engine.fit import Fit, evaluate, unshrink
from doa_sbl.solvers.engine.growth import TOLERANCE, Search
from doa_sbl.solvers.engine.newton import refine
from doa_sbl.solvers.engine.problem import FAVOUR, Problem, Sources, assign, clear, look, total_misfit
from doa_sbl.solvers.engine.scan import Scan, append_uncorrelated, begin, rate
from doa_sbl.solvers.engine.search import simplify
from doa_sbl.solvers.engine.significance import log_chance_in_view
from doa_sbl.solvers.engine.subspace import Subspace, rescale, use_columns

_EXPLAINED = 0.1  # of a column's energy: sources that leave less have left only the array's errors
_PATTERNS = 8.0  # of clutter, at most, that are loud enough to give an atom a chance each
_MAP_POINTS = 500  # with which the beam map is a better guide to the clutter than the residual as a whole
_WEAK = (
    0.2  # of the strongest source: clutter is lumpier than noise, so a weaker atom must be as rare as the rate squared
)
_PASSES = 3
_PATIENCE = 3  # atoms past the last significant one, since sources that are still missing pass for clutter


@routine
def search_clutter(problem: Problem, subspace: Subspace, work: Search, sources: Sources, fewest: int) -> None:
    """Find the sources that stand out of the clutter, and leave the data weighed for them."""
    scan, fit, path = work.scan, work.fit, work.path
    use_columns(problem, subspace)
    look(problem, len(problem.plan.views) - 1)
    clear(path)
    evaluate(problem, fit, path)
    assign(sources, path, -1)
    begin(problem, scan, path)
    index, kept_worth, strongest = rate(problem, scan), subspace.snapshots, 0.0
    while path.count < min(problem.most, max(sources.count, fewest) + _PATIENCE):
        append_uncorrelated(problem, scan, path, index)
        if path.count == 1:
            _count_as(problem, 1.0)
        _weigh(problem, subspace, fit, path, subspace.snapshots)
        if math.isnan(path.cost):
            break
        removed = _removed(fit, path)
        begin(problem, scan, path)
        index = rate(problem, scan)
        room, (level, worth, points) = problem.size - path.count, _survey_beam(problem, scan)
        if points < _MAP_POINTS:
            level, worth = total_misfit(problem, path) / room, min(worth, _residual_worth(problem, fit, path))
        worth = min(worth, subspace.snapshots)
        chance = log_chance_in_view(problem, worth, worth * room, removed / (removed + level * room), 1)
        chance = max(chance, _log_chance_alone(problem, fit, path) + math.log(min(2 * worth, _PATTERNS)))
        excess = (removed - level) / problem.snapshots
        strongest = max(strongest, excess)
        if path.count <= fewest or chance < math.log(problem.false_alarm / 2) * (1 + (excess < _WEAK * strongest)):
            assign(sources, path, -1)
            kept_worth = worth
    _weigh(problem, subspace, fit, sources, kept_worth)
    simplify(problem, work, sources)


@routine
def _weigh(problem: Problem, subspace: Subspace, fit: Fit, sources: Sources, most_worth: float) -> None:
    """Refine the sources at the snapshots that their residual is worth.

    A column that they explain is turned down until the array's error in it is no louder than the clutter.
    """
    clutter, scales, quietest = (
        subspace.values[subspace.count - 1],
        problem.scales,
        problem.snapshots / subspace.snapshots,
    )
    for r in range(problem.columns):
        rescale(problem, r, math.sqrt(quietest) / scales[r])
    refine(problem, fit, sources, TOLERANCE)
    for r in range(problem.columns):
        if sources.misfit[r] > _EXPLAINED * energy(problem.data[r]):
            clutter = max(clutter, sources.misfit[r] / scales[r] ** 2)
    for r in range(problem.columns):
        rescale(problem, r, math.sqrt(min(quietest * clutter / (sources.misfit[r] + 1e-300), 1.0)))
    evaluate(problem, fit, sources)
    _project(problem, fit, sources)
    _count_as(problem, min(_residual_worth(problem, fit, sources), most_worth))
    refine(problem, fit, sources, TOLERANCE)
    _project(problem, fit, sources)


@inlined
def _project(problem: Problem, fit: Fit, sources: Sources) -> None:
    """Faint sources are shrunk so much that one pass leaves some of them in the residual."""
    for _ in range(_PASSES):
        unshrink(problem, fit, sources)


@inlined
def _removed(fit: Fit, sources: Sources) -> float:
    """The energy that least squares gives the last atom."""
    k = sources.count - 1
    return sources.strength[k] * sources.noise / (1 - sources.ridge[k] * fit.posterior.inverse[k, k].real)


@inlined
def _log_chance_alone(problem: Problem, fit: Fit, sources: Sources) -> float:
    """The last atom's test on its own waveform, as one snapshot. One that fits part of a clutter pattern fails it."""
    waveform, left = fit.posterior.mean[sources.count - 1, : problem.columns], problem.spare
    erase(left)
    for r in range(problem.columns):
        subtract(left, waveform[r].conjugate(), fit.residual[r])
    removed = _removed(fit, sources)
    share = removed / (removed + energy(left) / (energy(waveform) + 1e-300))
    return log_chance_in_view(problem, 1.0, problem.size - sources.count, share, 1)


@inlined
def _count_as(problem: Problem, snapshots: float) -> None:
    """Let the columns stand for this many snapshots, with the same covariance."""
    for r in range(problem.columns):
        rescale(problem, r, math.sqrt(snapshots / problem.snapshots))
    problem.snapshots = snapshots


@inlined
def _residual_worth(problem: Problem, fit: Fit, sources: Sources) -> float:
    """Satterthwaite's degrees of freedom: white noise of so many snapshots has eigenvalues as uneven as these."""
    residual, squares, room = fit.residual, 0.0, problem.size - sources.count
    for r in range(problem.columns):
        for other in range(r + 1):
            squares += power(dot(residual[r], residual[other])) * (1 + (other < r))
    evenness = squares / (total_misfit(problem, sources) ** 2 + 1e-300)
    worth = (room - evenness) / max(room * evenness - 1, 1e-12)
    return worth if worth > 1 and room > 1 else 1.0


@inlined
def _survey_beam(problem: Problem, scan: Scan) -> tuple[float, float, float]:
    """The mean of the residual's beam map, the snapshots that its unevenness implies, and the points that tell so."""
    count = total = squares = 0.0
    for n in range(scan.points):
        favour = problem.plan.grid[FAVOUR, n]
        if favour > 0 and 2 * scan.s[n] > scan.norms[n]:  # not in the beam of a source
            gain = scan.gain[n] / favour
            count, total, squares = count + 1, total + gain, squares + gain * gain
    return total / max(count, 1.0) / scan.scale**2, max(total**2 / max(count * squares - total**2, 1e-300), 1.0), count
