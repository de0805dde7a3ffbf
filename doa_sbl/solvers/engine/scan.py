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
)

_HALF_SPLIT = 0.4  # rms radians of phase: the halves start a little under half a beam apart
_ROUNDING, _CROWD_ROUNDING = 2e-3, 1e-5  # floors of s, which keep rounding from favouring the atoms next to a source
_LIFT = 0.1  # radians above the horizon, where an atom of the sky starts if the scan finds it on the horizon
_LEAST_EXCESS = 0.05  # of the noise in its beam: the variance at which an atom starts, however little it promises
_FAINTEST = 1e-3  # the least share of the residual that a new atom's first variance stands for


class Scan(Struct):
    basis: Complex2  # (K, M) such that v C^-1 = I - sum of b b^H
    residual: Complex2  # (R, M)
    first_residual: Complex2  # (R, M) as `begin` left it
    rates: Real2  # (K, 2) rms phase per radian of each angle
    halves: Complex2  # (2, M) work space of `split`
    halved: int = 0  # the source that `split` took, and along which angle by what step
    axis: int = 0
    step: float = 0.0
    scale: float = 0.0  # brings the residual to a size that float32 can square
    floor: float = 0.0  # of s, over an atom's energy
    points: int = 0  # of the grid, in the view in hand
    norms: Single1  # (N,) the energies of the whitened atoms
    response: Complex2  # (4, M)
    single: Single2  # (M, 2) a vector in float32
    q: Single3  # (R, 2, N)
    s: Single1  # (N,)
    gain: Single1  # (N,)
    along: Single2  # (2, N) the grid's overlap with one vector of the basis


def new_scan(plan: Plan, capacity: int, columns: int) -> Scan:
    size, points = plan.dictionary.shape[1], plan.grid.shape[1]
    return Scan(
        basis=zeros(capacity, size, dtype=complex),
        residual=zeros(columns, size, dtype=complex),
        first_residual=zeros(columns, size, dtype=complex),
        rates=zeros(capacity, 2),
        halves=zeros(2, size, dtype=complex),
        norms=plan.grid[NORM].copy(),
        response=zeros(4, size, dtype=complex),
        single=zeros(size, 2, dtype=np.float32),
        q=zeros(columns, 2, points, dtype=np.float32),
        s=zeros(points, dtype=np.float32),
        gain=zeros(points, dtype=np.float32),
        along=zeros(2, points, dtype=np.float32),
    )


@routine
def begin(problem: Problem, scan: Scan, sources: Sources) -> None:
    """Start from `sources`, whose misfit is current."""
    residual = scan.residual
    if problem.is_stale:
        _measure_atoms(problem, scan)
    scan.points = int(problem.plan.views[problem.in_view, POINTS])
    scan.floor = _CROWD_ROUNDING if sources.is_crowd else _ROUNDING
    for n in range(0, scan.points, SINGLES):
        store(scan.s, n, load(scan.norms, n))
    largest = problem.floor
    for r in range(problem.columns):
        copy(problem.data[r], residual[r])
        largest = max(largest, sources.misfit[r])
    for k in range(sources.count):
        # Sources that are missing inflate the noise and with it the ridges, which would then hide those sources.
        _extend_basis(problem, scan, sources, k, sources.ridge[k] if sources.is_crowd else 0.0)
        for axis in range(2):
            if is_free(problem.plan, sources, k, axis):
                scan.rates[k, axis] = math.sqrt(energy(scan.response[1 + axis]) / energy(scan.response[0]))
        for r in range(problem.columns):
            subtract(residual[r], dot(scan.basis[k], problem.data[r]), scan.basis[k])
    scan.scale = 1 / math.sqrt(largest)
    for r in range(problem.columns):
        copy(residual[r], scan.first_residual[r])
        correlate(problem, scan, residual[r], scan.scale, scan.q[r])


@routine
def _measure_atoms(problem: Problem, scan: Scan) -> None:
    """Fill `scan.norms` for the problem's whitening."""
    norms, along, axis, dictionary = scan.norms, scan.along, scan.halves[0], problem.plan.dictionary
    scan.points, problem.is_stale = len(norms), False
    for n in range(len(norms)):
        norms[n] = 1e-20 if problem.is_weighted or problem.is_coloured else problem.plan.grid[NORM, n]
    for m in range(len(axis) if problem.is_weighted or problem.is_coloured else 0):
        if problem.is_coloured:
            erase(axis)
            axis[m] = 1
            correlate(problem, scan, axis, 1.0, along)
        for n in range(0, len(norms), SINGLES):
            if problem.is_coloured:
                real, imag = load(along[0], n), load(along[1], n)
            else:
                row = dictionary[n // SINGLES, m]
                real, imag = load(row, 0) * problem.live[m], load(row, SINGLES) * problem.live[m]
            store(norms, n, load(norms, n) + real * real + imag * imag)


@routine
def rate(problem: Problem, scan: Scan) -> int:
    """Fill `scan.gain`, and return the index of the best atom."""
    q, s, gain, favour = scan.q, scan.s, scan.gain[: scan.points], problem.plan.grid[FAVOUR]
    for n in range(0, len(gain), SINGLES):
        matched = splat(np.float32(0))
        for r in range(problem.columns):
            real, imag = load(q[r, 0], n), load(q[r, 1], n)
            matched += real * real + imag * imag
        store(gain, n, matched * load(favour, n) / (load(s, n) + scan.floor * load(scan.norms, n)))
    return best_of(gain)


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
    k, residual, q, along, basis, grid = sources.count, scan.residual, scan.q, scan.along, scan.basis, problem.plan.grid
    place = sources.places[k]
    place[AZIMUTH] = _on_span(problem, AZIMUTH, grid[AZIMUTH, index])
    place[ELEVATION] = _on_span(problem, ELEVATION, grid[ELEVATION, index])
    if problem.in_view and place[ELEVATION] == 0:
        place[ELEVATION] = _LIFT
    place[CURVATURE] = sources.cloud[k] = 0.0
    room = _extend_basis(problem, scan, sources, k, 0.0)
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
    basis, along, s, response = scan.basis, scan.along, scan.s, scan.response
    place = sources.places[k]
    respond_white(problem, place[AZIMUTH], place[ELEVATION], place[CURVATURE], response)
    _orthogonalise(response[0], basis, k, basis[k])
    room = max(dot(response[0], basis[k]).real, 1e-12)
    copy(basis[k], basis[k], 1 / math.sqrt(room + ridge))
    correlate(problem, scan, basis[k], 1.0, along)
    for n in range(0, scan.points, SINGLES):
        real, imag = load(along[0], n), load(along[1], n)
        store(s, n, load(s, n) - real * real - imag * imag)
    return room


@routine
def correlate(problem: Problem, scan: Scan, vector: Complex1, scale: float, out: Single2) -> None:
    """out (2, N) = scale A^H vector, for the whitened atoms A of the view in hand."""
    dictionary, single, live = problem.plan.dictionary, scan.single, problem.live
    if problem.is_coloured:
        apply_adjoint(problem, vector)
        vector = problem.spare
    for m in range(len(vector)):
        single[m, 0], single[m, 1] = vector[m].real * scale * live[m], vector[m].imag * scale * live[m]
    size, nothing = len(vector), splat(np.float32(0))
    for block in range(scan.points // SINGLES):
        even = odd = (nothing, nothing, nothing, nothing)  # eight sums, so that none waits for the one before
        for m in range(0, size - 1, 2):
            even = _add_product(even, dictionary[block, m], single[m])
            odd = _add_product(odd, dictionary[block, m + 1], single[m + 1])
        if size % 2:
            even = _add_product(even, dictionary[block, size - 1], single[size - 1])
        store(out[0], block * SINGLES, even[0] + even[1] + odd[0] + odd[1])
        store(out[1], block * SINGLES, even[2] - even[3] + odd[2] - odd[3])


@inlined
def _add_product(sums: Any, atoms: Single1, value: Single1) -> tuple[Any, Any, Any, Any]:
    real, imag = load(atoms, 0), load(atoms, SINGLES)
    return sums[0] + real * value[0], sums[1] + imag * value[1], sums[2] + real * value[1], sums[3] + imag * value[0]
