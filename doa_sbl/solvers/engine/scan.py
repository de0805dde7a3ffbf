"""Greedy selection on the grid: cheap enough to look many sources ahead.

The scan keeps SBL's q and s for every atom of the grid, in float32 with real and imaginary parts apart, so that its
loops vectorise. An atom's gain is |q|^2 / s.
"""

import math

import numpy as np

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import SINGLES, load, splat, store
from arrays.jit.structs import Complex1, Complex2, Real1, Real2, Single1, Single2, Single3, Struct, zeros
from doa_sbl.solvers.algebra import copy, dot, energy, power, subtract
from doa_sbl.solvers.engine.fit import respond_live
from doa_sbl.solvers.engine.newton import advance
from doa_sbl.solvers.engine.problem import (
    AZIMUTH,
    COVARIANCE,
    ELEVATION,
    FAVOUR,
    HIGH,
    LOW,
    NORM,
    PER_COLUMN,
    Plan,
    Problem,
    Sources,
    assign,
)

_HALF_SPLIT = 0.4  # rms radians of phase: the halves start a little under half a beam apart


class Scan(Struct):
    basis: Complex2  # (K, M) such that v C^-1 = I - sum of b b^H
    residual: Complex2  # (R, M)
    first_residual: Complex2  # (R, M) as `begin` left it
    rates: Real2  # (K, 2) rms phase per radian of each angle
    halves: Complex2  # (2, M) work space of `split`
    scale: Real1  # (R,) brings each column of the residual to the size of its noise
    response: Complex2  # (3, M)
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
        scale=zeros(columns),
        response=zeros(3, size, dtype=complex),
        single=zeros(size, 2, dtype=np.float32),
        q=zeros(columns, 2, points, dtype=np.float32),
        s=zeros(points, dtype=np.float32),
        gain=zeros(points, dtype=np.float32),
        along=zeros(2, points, dtype=np.float32),
    )


@routine
def begin(problem: Problem, scan: Scan, sources: Sources) -> None:
    """Start from `sources`, whose misfit is current."""
    dictionary, s, residual, grid = problem.plan.dictionary, scan.s, scan.residual, problem.plan.grid
    for n in range(0, len(s), SINGLES):
        store(s, n, load(grid[NORM], n))
    if problem.is_weighted:
        for m in range(len(problem.live)):
            change = problem.live[m] ** 2 - 1
            if change != 0:
                for block in range(len(dictionary)):
                    real, imag = load(dictionary[block, m], 0), load(dictionary[block, m], SINGLES)
                    store(s, block * SINGLES, load(s, block * SINGLES) + (real * real + imag * imag) * change)
    largest = problem.floor
    for r in range(problem.columns):
        copy(problem.data[r], residual[r])
        largest = max(largest, sources.misfit[r])
    for k in range(sources.count):
        # Sources that are missing inflate the noise and with it the ridges, which would then hide those sources.
        ridge = sources.ridge[k] if problem.model == COVARIANCE else 0.0
        _extend_basis(problem, scan, k, sources.directions[k, 0], sources.directions[k, 1], ridge)
        for r in range(problem.columns):
            subtract(residual[r], dot(scan.basis[k], problem.data[r]), scan.basis[k])
    for r in range(problem.columns):
        level = max(sources.misfit[r], problem.floor * problem.size) if problem.model == PER_COLUMN else largest
        scan.scale[r] = 1 / math.sqrt(level)
        copy(residual[r], scan.first_residual[r])
        correlate(problem, scan, residual[r], scan.scale[r], scan.q[r])


@routine
def rate(problem: Problem, scan: Scan) -> int:
    """Fill `scan.gain`, and return the index of the best atom."""
    q, s, gain, grid = scan.q, scan.s, scan.gain, problem.plan.grid
    floor = 1e-5 if problem.model == COVARIANCE else 2e-3  # keeps rounding from favouring the atoms next to a source
    for n in range(0, len(gain), SINGLES):
        matched = splat(np.float32(0))
        for r in range(problem.columns):
            real, imag = load(q[r, 0], n), load(q[r, 1], n)
            matched += real * real + imag * imag
        store(gain, n, matched * load(grid[FAVOUR], n) / (load(s, n) + floor * load(grid[NORM], n)))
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
def append(problem: Problem, scan: Scan, sources: Sources, index: int) -> None:
    """Add the grid's atom `index` to `sources`, with the misfit that it leaves and a first guess of its ridge."""
    k, residual, q, along, basis = sources.count, scan.residual, scan.q, scan.along, scan.basis
    azimuth, elevation = (
        _on_span(problem, 0, problem.plan.grid[AZIMUTH, index]),
        _on_span(problem, 1, problem.plan.grid[ELEVATION, index]),
    )
    room = _extend_basis(problem, scan, k, azimuth, elevation, 0.0)
    before = after = 1e-30
    for r in range(problem.columns):
        part = dot(basis[k], residual[r])
        subtract(residual[r], part, basis[k])
        before += sources.misfit[r] * scan.scale[r] ** 2
        sources.misfit[r] = energy(residual[r])
        after += sources.misfit[r] * scan.scale[r] ** 2
        part *= scan.scale[r]
        for n in range(0, along.shape[1], SINGLES):
            real, imag = load(along[0], n), load(along[1], n)
            store(q[r, 0], n, load(q[r, 0], n) - real * part.real + imag * part.imag)
            store(q[r, 1], n, load(q[r, 1], n) - real * part.imag - imag * part.real)
    sources.directions[k, 0], sources.directions[k, 1] = azimuth, elevation
    if problem.model == COVARIANCE:  # the SBL rule
        excess = scan.gain[index] / (scan.scale[0] ** 2 * problem.snapshots * sources.noise) - 1
        sources.ridge[k] = room / max(excess, 0.05)
    else:
        for i in range(k):
            sources.ridge[i] *= after / before
        sources.ridge[k] = max(after / max(before - after, 1e-3 * before), 1e-10)
    sources.count = k + 1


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
            if spans[axis, LOW] == spans[axis, HIGH]:
                continue
            step = _HALF_SPLIT / max(scan.rates[k, axis], 1e-9)
            gain = 0.0
            for side in range(2):
                angle = advance(spans, axis, sources.directions[k, axis], step * (2 * side - 1))
                azimuth, elevation = sources.directions[k, 0], sources.directions[k, 1]
                respond_live(problem, azimuth if axis else angle, angle if axis else elevation, response)
                _orthogonalise(response[0], scan.basis, sources.count, halves[side])
                if side:
                    subtract(halves[1], dot(halves[0], response[0]), halves[0])
                copy(halves[side], halves[side], 1 / math.sqrt(abs(dot(response[0], halves[side]).real) + 1e-6))
                for r in range(problem.columns):
                    gain += power(dot(halves[side], residual[r])) * scan.scale[r] ** 2
            if gain > best:
                best, best_k, best_axis, best_step = gain, k, axis, step

    assign(out, sources, -1)
    out.count += 1
    whole = 1e-300
    for r in range(problem.columns):
        whole += energy(residual[r]) * scan.scale[r] ** 2
    for k, step in ((sources.count, best_step), (best_k, -best_step)):
        out.directions[k, 1 - best_axis] = sources.directions[best_k, 1 - best_axis]
        out.directions[k, best_axis] = advance(spans, best_axis, sources.directions[best_k, best_axis], step)
        out.ridge[k] = sources.ridge[best_k] * max(1 - best / whole, 1e-4)
    return best / whole


@inlined
def _orthogonalise(atom: Complex1, basis: Complex2, count: int, out: Complex1) -> None:
    """out = v C^-1 atom."""
    copy(atom, out)
    for i in range(count):
        subtract(out, dot(basis[i], atom), basis[i])


@routine
def _extend_basis(problem: Problem, scan: Scan, k: int, azimuth: float, elevation: float, ridge: float) -> float:
    """Make this atom vector k of the basis. Returns its s."""
    basis, along, s, response = scan.basis, scan.along, scan.s, scan.response
    respond_live(problem, azimuth, elevation, response)
    for axis in range(2):
        scan.rates[k, axis] = math.sqrt(energy(response[1 + axis]) / problem.size)
    _orthogonalise(response[0], basis, k, basis[k])
    room = max(dot(response[0], basis[k]).real, 1e-12)
    copy(basis[k], basis[k], 1 / math.sqrt(room + ridge))
    correlate(problem, scan, basis[k], 1.0, along)
    for n in range(0, len(s), SINGLES):
        real, imag = load(along[0], n), load(along[1], n)
        store(s, n, load(s, n) - real * real - imag * imag)
    return room


@routine
def correlate(problem: Problem, scan: Scan, vector: Complex1, scale: float, out: Single2) -> None:
    """out (2, N) = scale A^H vector."""
    dictionary, single, live = problem.plan.dictionary, scan.single, problem.live
    for m in range(len(vector)):
        single[m, 0], single[m, 1] = vector[m].real * scale * live[m], vector[m].imag * scale * live[m]
    for block in range(len(dictionary)):
        rr = ii = ri = ir = splat(np.float32(0))
        for m in range(dictionary.shape[1]):
            real, imag = load(dictionary[block, m], 0), load(dictionary[block, m], SINGLES)
            rr += real * single[m, 0]
            ii += imag * single[m, 1]
            ri += real * single[m, 1]
            ir += imag * single[m, 0]
        store(out[0], block * SINGLES, rr + ii)
        store(out[1], block * SINGLES, ri - ir)
