"""Eigenvalues of a Hermitian matrix, and only those of its eigenvectors that are asked for.

Householder reflections make it tridiagonal, and QL rotations diagonal. Both are kept and applied later, to eight
vectors at a time. LAPACK takes several times as long on matrices of the size of an array.
"""

import math
from typing import Any

import numpy as np

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import DOUBLES, load, load_part, splat, store, store_part
from arrays.jit.structs import Complex1, Complex2, Indices, Real1, Real2, Real3, Struct, zeros
from doa_sbl.solvers.algebra import copy, dot, energy, erase, power, subtract

_ROUNDING = 2.0**-53
_SETTLED = 1e-8  # of an eigenvalue: so little beside it turns its vector by as much, which no frame can show
_SWEEPS = 6  # to an eigenvalue, at most; fewer than two are usual


class Hermitian(Struct):
    """A matrix of up to N x N, and its decomposition."""

    order: int = 0  # n
    matrix: Complex2  # (N, N) its lower triangle, which the reflections then replace
    values: Real1  # (N,) the diagonal, and in the end the eigenvalues
    places: Indices  # (N,) where in `values` the largest lies, then the next, and so on
    vectors: Real2  # (N, 16) eight of them: real parts, then imaginary parts

    panels: Real3  # (N / 8, N, 16) entry c of column r, as a lane of [c // 8, r]
    work: Complex2  # (4, N)
    beside: Real1  # (N,) the entries next to the diagonal
    phases: Complex1  # (N,) which make those real
    turns: Real2  # the cosine and sine of each rotation
    sweeps: Indices  # the first and last row of each run of rotations
    turned: int = 0  # rotations
    swept: int = 0  # entries of `sweeps`


def new_hermitian(size: int) -> Hermitian:
    return Hermitian(
        matrix=zeros(size, size, dtype=complex),
        values=zeros(size),
        places=zeros(size, dtype=np.int64),
        vectors=zeros(size, 2 * DOUBLES),
        panels=zeros(-(-size // DOUBLES), size, 2 * DOUBLES),
        work=zeros(4, size, dtype=complex),
        beside=zeros(size),
        phases=zeros(size, dtype=complex),
        turns=zeros(_SWEEPS * size * (size + 8) // 2, 2),
        sweeps=zeros(2 * _SWEEPS * (size + 8), dtype=np.int64),
    )


@routine
def diagonalise(eigen: Hermitian) -> None:
    """Find the eigenvalues of `eigen.matrix`, whose entries must be far from overflow and underflow."""
    _tridiagonalise(eigen)
    _rotate(eigen)
    values, places = eigen.values, eigen.places
    for i in range(eigen.order):
        j = i
        while j and values[places[j - 1]] < values[i]:
            places[j], j = places[j - 1], j - 1
        places[j] = i


@inlined
def eigenvalue(eigen: Hermitian, r: int) -> float:
    """From the largest, for r = 0, down."""
    return eigen.values[eigen.places[r]]


@routine
def find_vectors(eigen: Hermitian, first: int, stop: int, is_summed: bool) -> None:
    """Fill `eigen.vectors` with the unit eigenvectors from `first` to `stop`: up to eight, or the sum of any number."""
    vectors, size = eigen.vectors, eigen.order
    for i in range(size):
        store(vectors[i], 0, splat(0.0))
    for r in range(first, stop):
        vectors[eigen.places[r], 0 if is_summed else r - first] = 1.0
    turn = eigen.turned
    for sweep in range(eigen.swept - 2, -1, -2):
        top, bottom = eigen.sweeps[sweep], eigen.sweeps[sweep + 1]
        carried = load(vectors[top], 0)
        for i in range(top, bottom):
            turn -= 1
            cosine, sine, below = eigen.turns[turn, 0], eigen.turns[turn, 1], load(vectors[i + 1], 0)
            store(vectors[i], 0, carried * cosine + below * sine)
            carried = below * cosine - carried * sine
        store(vectors[bottom], 0, carried)
    for i in range(size):
        real = load(vectors[i], 0)
        _put(vectors[i], (real * eigen.phases[i].real, real * eigen.phases[i].imag))
    for i in range(1, size):
        mirror = eigen.matrix[i]
        by_real = by_imag = (splat(0.0), splat(0.0))
        for c in range(i):
            (real, imag), entry = _get(vectors[c]), mirror[c]
            by_real = by_real[0] + real * entry.real, by_real[1] + imag * entry.real
            by_imag = by_imag[0] + imag * entry.imag, by_imag[1] - real * entry.imag
        along = by_real[0] + by_imag[0], by_real[1] + by_imag[1]
        for c in range(i):
            _put(vectors[c], _less(_get(vectors[c]), along, mirror[c]))


@inlined
def entry_of(eigen: Hermitian, lane: int, i: int) -> complex:
    """Entry i of one of the vectors that were found last."""
    return complex(eigen.vectors[i, lane], eigen.vectors[i, DOUBLES + lane])


@routine
def _tridiagonalise(eigen: Hermitian) -> None:
    """From the last column to the first. One pass applies the last reflection, I - v v^H, and prepares the next."""
    matrix, panels, size = eigen.matrix, eigen.panels, eigen.order
    for r in range(size):
        for c in range(r):
            matrix[c, r] = matrix[r, c].conjugate()
    for r in range(size):
        for c in range(0, size, DOUBLES):
            real, imag = load(matrix[r, :size], c)
            _put(panels[c // DOUBLES, r], (real, 0.0 - imag))
    v, w, u, image = eigen.work[0], eigen.work[1], eigen.work[2], eigen.work[3]
    erase(v)
    erase(w)
    eigen.phases[size - 1] = 1
    for i in range(size - 1, -1, -1):
        for c in range(0, i + 1, DOUBLES):
            store(u, c, _reflected(_get(panels[c // DOUBLES, i]), load(v, c), load(w, c), v[i], w[i]))
        eigen.values[i] = u[i].real
        if not i:
            break
        length, last = math.sqrt(energy(u[:i]) + 1e-280), math.sqrt(power(u[i - 1]))
        phase = u[i - 1] * (1 / last) if last > 1e-140 else 1 + 0j
        eigen.beside[i - 1], eigen.phases[i - 1] = length, -phase * eigen.phases[i]
        u[i - 1] += phase * length
        copy(u[:i], u, math.sqrt(2 / energy(u[:i])))
        copy(u[:i], matrix[i])
        for c in range(0, i, DOUBLES):
            panel, own_v, own_w = panels[c // DOUBLES], load(v, c), load(w, c)
            by_real = by_imag = (splat(0.0), splat(0.0))
            for r in range(i):
                real, imag = _reflected(_get(panel[r]), own_v, own_w, v[r], w[r])
                _put(panel[r], (real, imag))
                by_real = by_real[0] + real * u[r].real, by_real[1] + imag * u[r].real
                by_imag = by_imag[0] - imag * u[r].imag, by_imag[1] + real * u[r].imag
            store(image, c, (by_real[0] + by_imag[0], by_real[1] + by_imag[1]))
        subtract(image, dot(u[:i], image).real / 2 + 0j, u[:i])
        v, w, u, image = u, image, v, w


@routine
def _rotate(eigen: Hermitian) -> None:
    """Implicit QL sweeps with Wilkinson's shift, until nothing is left beside the diagonal."""
    values, beside, turns, size = eigen.values, eigen.beside, eigen.turns, eigen.order
    beside[size - 1], negligible, turned, swept, top = 0.0, 0.0, 0, 0, 0
    for i in range(size):
        negligible = max(negligible, _ROUNDING * (abs(values[i]) + beside[i]))
    while top < size and turned + size <= len(turns) and swept < len(eigen.sweeps):
        bottom = top
        while abs(beside[bottom]) > negligible:
            bottom += 1
        if bottom == top or abs(beside[top]) < _SETTLED * abs(values[top]):
            top += 1
            continue
        half = (values[top + 1] - values[top]) / (2 * beside[top])
        lead = values[bottom] - values[top] + beside[top] / (half + math.copysign(math.sqrt(half * half + 1), half))
        sine, cosine, sine_squared, moved = 1.0, 1.0, 1.0, 0.0
        for i in range(bottom - 1, top - 1, -1):  # in squares where it can, so that the next turn waits for no root
            bulge, kept, bulge_squared = sine * beside[i], cosine * beside[i], sine_squared * beside[i] ** 2
            square = bulge_squared + lead * lead
            if not square > 0:
                lead, square = 1e-150, 1e-300
            inverse, beside[i + 1], below = 1 / square, math.sqrt(square), values[i + 1] - moved
            sine, cosine = bulge * inverse * beside[i + 1], lead * inverse * beside[i + 1]
            mixed = ((values[i] - below) * bulge + 2 * kept * lead) * inverse
            moved, lead, sine_squared = bulge * mixed, lead * mixed - kept, bulge_squared * inverse
            values[i + 1], turns[turned, 0], turns[turned, 1] = below + moved, cosine, sine
            turned += 1
        values[top] -= moved
        beside[top], beside[bottom] = lead, 0.0
        eigen.sweeps[swept], eigen.sweeps[swept + 1] = top, bottom
        swept += 2
    eigen.turned, eigen.swept = turned, swept


@inlined
def _reflected(column: Any, v: Any, w: Any, own_v: complex, own_w: complex) -> tuple[Any, Any]:
    """Lanes of a column of A - v w^H - w v^H."""
    return _less(_less(column, v, own_w.conjugate()), w, own_v.conjugate())


@inlined
def _less(lanes: Any, other: Any, factor: complex) -> tuple[Any, Any]:
    real = lanes[0] - other[0] * factor.real + other[1] * factor.imag
    return real, lanes[1] - other[0] * factor.imag - other[1] * factor.real


@inlined
def _get(row: Real1) -> tuple[Any, Any]:
    return load_part(row, 0, DOUBLES), load_part(row, DOUBLES, DOUBLES)


@inlined
def _put(row: Real1, lanes: Any) -> None:
    store_part(row, 0, DOUBLES, lanes[0])
    store_part(row, DOUBLES, DOUBLES, lanes[1])
