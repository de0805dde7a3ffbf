"""Greedy selection on the grid: cheap enough to look many sources ahead.

The scan keeps SBL's q and s for every atom of the grid, in float32 with real and imaginary parts apart, so that its
loops vectorise. An atom's gain is |q|^2 / s.
"""

import math
from typing import Any

import numpy as np

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import SINGLES, load, splat, store
from arrays.jit.structs import Complex1, Complex2, Real2, Single1, Single2, Single3, Struct, zeros
from doa_sbl.solvers.algebra import copy, dot, energy, erase, power, subtract
from doa_sbl.solvers.engine.dictionary import multiply, weigh
from doa_sbl.solvers.engine.fit import apply_adjoint, respond_white
from doa_sbl.solvers.engine.newton import advance
from doa_sbl.solvers.engine.problem import (
    AZIMUTH,
    CURVATURE,
    ELEVATION,
    FAVOUR,
    NORM,
    POINTS,
    Plan,
    Problem,
    Sources,
    assign,
    is_free,
    total_misfit,
)

_BATCH = 8  # B, the vectors that share one pass over the dictionary
_HALF_SPLIT = 0.4  # rms radians of phase: the halves start a little under half a beam apart
_ROUNDING, _CROWD_ROUNDING = 2e-3, 1e-5  # floors of s, which keep rounding from favouring the atoms next to a source
LIFT = 0.1  # radians above the horizon, where an atom of the sky starts if the scan finds it on the horizon
_LEAST_EXCESS = 0.05  # of the noise in its beam: the variance at which an atom starts, however little it promises
_FAINTEST = 1e-3  # the least share of the residual that a new atom's first variance stands for


class Scan(Struct):
    basis: Complex2  # (K, M) such that v C^-1 = I - sum of b b^H
    residual: Complex2  # (R, M)
    first_residual: Complex2  # (R, M) as `begin` left it
    rates: Real2  # (K, 2) rms phase per radian of each angle
    halves: Complex2  # (B, M) work space
    halved: int = 0  # the source that `split` took, and along which angle by what step
    axis: int = 0
    step: float = 0.0
    scale: float = 0.0  # brings the residual to a size that float32 can square
    floor: float = 0.0  # of s, over an atom's energy
    points: int = 0  # of the grid, in the view in hand
    norms: Single1  # (N,) the energies of the whitened atoms
    response: Complex2  # (4, M)
    singles: Single3  # (B, M, 2) a batch of vectors in float32
    sums: Single2  # (M, 32) work space of `multiply`
    q: Single3  # (R, 2, N)
    s: Single1  # (N,)
    gain: Single1  # (N,)
    along: Single3  # (B, 2, N) the grid's overlaps with vectors of the basis


def new_scan(plan: Plan, capacity: int, columns: int) -> Scan:
    size, points = plan.size, plan.grid.shape[1]
    return Scan(
        basis=zeros(capacity, size, dtype=complex),
        residual=zeros(columns, size, dtype=complex),
        first_residual=zeros(columns, size, dtype=complex),
        rates=zeros(capacity, 2),
        halves=zeros(_BATCH, size, dtype=complex),
        norms=plan.grid[NORM].copy(),
        response=zeros(4, size, dtype=complex),
        singles=zeros(_BATCH, size, 2, dtype=np.float32),
        sums=zeros(size, 2 * SINGLES, dtype=np.float32),
        q=zeros(columns, 2, points, dtype=np.float32),
        s=zeros(points, dtype=np.float32),
        gain=zeros(points, dtype=np.float32),
        along=zeros(_BATCH, 2, points, dtype=np.float32),
    )


@routine
def begin(problem: Problem, scan: Scan, sources: Sources) -> None:
    """Start from `sources`, whose misfit is current."""
    largest = problem.floor
    _project_out(problem, scan, sources)
    for r in range(problem.columns):
        copy(scan.residual[r], scan.first_residual[r])
        largest = max(largest, sources.misfit[r])
    scan.scale = 1 / math.sqrt(largest)
    correlate(problem, scan, scan.residual[: problem.columns], scan.scale, scan.q)


@routine
def survey(problem: Problem, scan: Scan, sources: Sources, gain: Single1) -> None:
    """Fill the misfit of `sources`, and `gain` with each atom's share of it. Unlike `begin` it keeps no q."""
    _project_out(problem, scan, sources)
    for r in range(problem.columns):
        sources.misfit[r] = energy(scan.residual[r])
    scale = 1 / math.sqrt(total_misfit(problem, sources) + problem.floor)
    for first in range(0, problem.columns, _BATCH):
        batch = scan.residual[first : min(first + _BATCH, problem.columns)]
        correlate(problem, scan, batch, scale, scan.q)
        _fill_gain(problem, scan, len(batch))
        for n in range(0, scan.points, SINGLES):
            store(gain, n, load(scan.gain, n) + load(gain, n) if first else load(scan.gain, n))


@routine
def _project_out(problem: Problem, scan: Scan, sources: Sources) -> None:
    """Fill the basis, s and the residual for `sources`."""
    residual, basis, count = scan.residual, scan.basis, sources.count
    if problem.is_stale:
        _measure_atoms(problem, scan)
    scan.points = int(problem.plan.views[problem.in_view, POINTS])
    scan.floor = _CROWD_ROUNDING if sources.is_crowd else _ROUNDING
    for n in range(0, scan.points, SINGLES):
        store(scan.s, n, load(scan.norms, n))
    for k in range(count):
        # Sources that are missing inflate the noise and with it the ridges, which would then hide those sources.
        _extend_basis(problem, scan, sources, k, sources.ridge[k] if sources.is_crowd else 0.0)
        for axis in range(2):
            if is_free(problem.plan, sources, k, axis):
                scan.rates[k, axis] = math.sqrt(energy(scan.response[1 + axis]) / energy(scan.response[0]))
    _add_overlaps(problem, scan, basis[:count], -1.0, scan.s)
    for r in range(problem.columns):
        copy(problem.data[r], residual[r])
        for k in range(count):
            subtract(residual[r], dot(basis[k], problem.data[r]), basis[k])


@routine
def _add_overlaps(problem: Problem, scan: Scan, vectors: Complex2, sign: float, out: Single1) -> None:
    """Add `sign` times each atom's squared overlaps with the vectors to `out`. `scan.along` keeps the last batch's."""
    along = scan.along
    for first in range(0, len(vectors), _BATCH):
        batch = vectors[first : first + _BATCH]
        correlate(problem, scan, batch, 1.0, along)
        for n in range(0, scan.points, SINGLES):
            store(out, n, load(out, n) + sign * _squares(along, len(batch), n))


@inlined
def _squares(values: Single3, count: int, n: int) -> Any:
    total = splat(np.float32(0))
    for r in range(count):
        real, imag = load(values[r, 0], n), load(values[r, 1], n)
        total += real * real + imag * imag
    return total


@routine
def _measure_atoms(problem: Problem, scan: Scan) -> None:
    """Fill `scan.norms` for the problem's whitening."""
    norms, axes, plan = scan.norms, scan.halves, problem.plan
    scan.points, problem.is_stale = len(norms), False
    if problem.is_coloured:
        for n in range(0, len(norms), SINGLES):
            store(norms, n, splat(np.float32(1e-20)))
        for first in range(0, plan.size, len(axes)):
            count = min(plan.size - first, len(axes))
            for r in range(count):
                erase(axes[r])
                axes[r, first + r] = 1
            _add_overlaps(problem, scan, axes[:count], 1.0, norms)
    else:
        for view in range(len(plan.views)):
            weigh(plan.sky if view else plan.dictionary, problem.live, norms)


@inlined
def rate(problem: Problem, scan: Scan) -> int:
    """Fill `scan.gain`, and return the index of the best atom."""
    _fill_gain(problem, scan, problem.columns)
    return best_of(scan.gain[: scan.points])


@routine
def _fill_gain(problem: Problem, scan: Scan, columns: int) -> None:
    q, s, gain, favour = scan.q, scan.s, scan.gain, problem.plan.grid[FAVOUR]
    for n in range(0, scan.points, SINGLES):
        store(gain, n, _squares(q, columns, n) * load(favour, n) / (load(s, n) + scan.floor * load(scan.norms, n)))


@inlined
def best_of(gain: Single1) -> int:
    """argmax of gains that are not negative. Their bits order like integers, whose maximum vectorises."""
    bits = gain.view(np.int32)
    best = np.int64(0xFFFFFFFF)  # index 0, should rounding have left no valid gain
    for n in range(len(bits)):
        best = max(best, (np.int64(bits[n]) << 32) - n + 0xFFFFFFFF)
    return int(0xFFFFFFFF - (best & 0xFFFFFFFF))


@routine
def append(problem: Problem, scan: Scan, sources: Sources, index: int) -> float:
    """Add the grid's atom `index` to `sources`, with the misfit that it leaves and a first ridge. Returns its s."""
    k, residual, q, along, basis, grid = (
        sources.count,
        scan.residual,
        scan.q,
        scan.along[0],
        scan.basis,
        problem.plan.grid,
    )
    place = sources.places[k]
    place[AZIMUTH] = _on_span(problem, AZIMUTH, grid[AZIMUTH, index])
    place[ELEVATION] = _on_span(problem, ELEVATION, grid[ELEVATION, index])
    if problem.in_view and place[ELEVATION] == 0:
        place[ELEVATION] = LIFT
    place[CURVATURE] = sources.cloud[k] = 0.0
    room = _extend_basis(problem, scan, sources, k, 0.0)
    _add_overlaps(problem, scan, basis[k : k + 1], -1.0, scan.s)
    before = after = 1e-30 / scan.scale**2
    for r in range(problem.columns):
        part = dot(basis[k], residual[r])
        subtract(residual[r], part, basis[k])
        before += sources.misfit[r]
        sources.misfit[r] = energy(residual[r])
        after += sources.misfit[r]
        part *= scan.scale
        for n in range(0, scan.points, SINGLES):
            real, imag = load(along[0], n), load(along[1], n)
            store(q[r, 0], n, load(q[r, 0], n) - real * part.real + imag * part.imag)
            store(q[r, 1], n, load(q[r, 1], n) - real * part.imag - imag * part.real)
    for i in range(0 if sources.is_crowd else k):
        sources.ridge[i] *= after / before
    sources.ridge[k] = max(after / max(before - after, _FAINTEST * before), 1e-10)
    sources.count = k + 1
    return room


@inlined
def append_uncorrelated(problem: Problem, scan: Scan, sources: Sources, index: int) -> None:
    """`append` with the variance of SBL's rule, which also suits a source that is faint in each of many snapshots."""
    excess = scan.gain[index] / (scan.scale**2 * problem.snapshots * sources.noise) - 1
    room = append(problem, scan, sources, index)
    sources.ridge[sources.count - 1] = room / max(excess, _LEAST_EXCESS)


@inlined
def _on_span(problem: Problem, axis: int, angle: float) -> float:
    """A grid angle without its float32 rounding, where the angle is fixed."""
    return min(max(float(angle), problem.plan.spans[axis, 0]), problem.plan.spans[axis, 1])


@routine
def split(problem: Problem, scan: Scan, sources: Sources, out: Sources) -> float:
    """Put `sources` in `out`, with the one that looks most like a close pair in two halves.

    Returns the share of the residual that this may remove. No single atom of the grid shows it, because the first
    source has to move aside for the second.
    """
    spans, response, halves, residual = problem.plan.spans, scan.response, scan.halves, scan.first_residual
    best, best_k, best_axis, best_step = 0.0, 0, 0, 0.0
    for k in range(sources.count):
        for axis in range(2):
            if not is_free(problem.plan, sources, k, axis):
                continue
            step = _HALF_SPLIT / max(scan.rates[k, axis], 1e-9)
            gain = 0.0
            for side in range(2):
                angle = advance(spans, axis, sources.places[k, axis], step * (2 * side - 1))
                azimuth, elevation = sources.places[k, 0], sources.places[k, 1]
                respond_white(problem, azimuth if axis else angle, angle if axis else elevation, 0.0, response)
                _orthogonalise(response[0], scan.basis, sources.count, halves[side])
                if side:
                    subtract(halves[1], dot(halves[0], response[0]), halves[0])
                copy(halves[side], halves[side], 1 / math.sqrt(abs(dot(response[0], halves[side]).real) + 1e-6))
                for r in range(problem.columns):
                    gain += power(dot(halves[side], residual[r]))
            if gain > best:
                best, best_k, best_axis, best_step = gain, k, axis, step

    assign(out, sources, -1)
    out.count += 1
    out.places[best_k, CURVATURE] = out.places[sources.count, CURVATURE] = 0.0
    out.cloud[sources.count] = sources.cloud[best_k]
    whole = 1e-300
    for r in range(problem.columns):
        whole += energy(residual[r])
    for k, step in ((sources.count, best_step), (best_k, -best_step)):
        out.places[k, 1 - best_axis] = sources.places[best_k, 1 - best_axis]
        out.places[k, best_axis] = advance(spans, best_axis, sources.places[best_k, best_axis], step)
        out.ridge[k] = sources.ridge[best_k] * max(1 - best / whole, 1e-4)
    scan.halved, scan.axis, scan.step = best_k, best_axis, best_step
    return best / whole


@inlined
def slide(problem: Problem, scan: Scan, halved: Sources, shift: float) -> None:
    """Move both halves that `split` made, by this many times their separation."""
    for k in (scan.halved, halved.count - 1):
        if shift:
            place = halved.places[k]
            place[scan.axis] = advance(problem.plan.spans, scan.axis, place[scan.axis], shift * scan.step * 2)


@inlined
def _orthogonalise(atom: Complex1, basis: Complex2, count: int, out: Complex1) -> None:
    """out = v C^-1 atom."""
    copy(atom, out)
    for i in range(count):
        subtract(out, dot(basis[i], atom), basis[i])


@routine
def _extend_basis(problem: Problem, scan: Scan, sources: Sources, k: int, ridge: float) -> float:
    """Make source k vector k of the basis. Returns its s."""
    basis, response = scan.basis, scan.response
    place = sources.places[k]
    respond_white(problem, place[AZIMUTH], place[ELEVATION], place[CURVATURE], response)
    _orthogonalise(response[0], basis, k, basis[k])
    room = max(dot(response[0], basis[k]).real, 1e-12)
    copy(basis[k], basis[k], 1 / math.sqrt(room + ridge))
    return room


@routine
def correlate(problem: Problem, scan: Scan, vectors: Complex2, scale: float, out: Single3) -> None:
    """out (R, 2, N) = scale A^H vectors (R, M), for the whitened atoms A of the view in hand."""
    plan, singles, live = problem.plan, scan.singles, problem.live
    for first in range(0, len(vectors), _BATCH):
        count = min(len(vectors) - first, _BATCH)
        for view in range(1 + (scan.points > plan.views[0, POINTS])):
            dictionary = plan.sky if view else plan.dictionary
            for r in range(count):
                vector = vectors[first + r]
                if problem.is_coloured:
                    apply_adjoint(problem, vector)
                    vector = problem.spare
                for i in range(len(live)):
                    m = np.uint64(dictionary.order[i])
                    singles[r, i, 0] = vector[m].real * (scale * live[m])
                    singles[r, i, 1] = vector[m].imag * (scale * live[m])
            multiply(dictionary, singles[:count], scan.sums, out[first:])
