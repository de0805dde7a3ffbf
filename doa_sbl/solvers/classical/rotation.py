"""ESPRIT's small matrix problem, where NumPy's calls would cost more than the work."""

import numpy as np

from arrays.jit.compiled import allocating, kernel
from arrays.jit.structs import Complex1, Complex2, Indices
from doa_sbl.solvers.algebra import dot, invert


@kernel
def rotate(signal: Complex2, first: Indices, second: Indices, rotation: Complex2, turns: Complex1) -> None:
    """Fill `rotation` (K, K), and `turns` (K,) with its eigenvalues, from a subspace whose rows are `signal` (K, M).

    It takes the subspace at the channels `first` to that at `second` with the least change to both.
    """
    _rotate(signal, first, second, rotation, turns)


@allocating
def _rotate(signal: Complex2, first: Indices, second: Indices, rotation: Complex2, turns: Complex1) -> None:
    count = len(signal)
    both, gram = np.empty((2 * count, len(first)), np.complex128), np.empty((2 * count, 2 * count), np.complex128)
    for k in range(count):
        for p in range(len(first)):
            both[k, p], both[count + k, p] = signal[k, first[p]], signal[k, second[p]]
    for i in range(2 * count):
        for j in range(2 * count):
            gram[i, j] = dot(both[i], both[j])
    vectors = np.linalg.eigh(gram)[1]

    # With U and V the halves of the weakest K eigenvectors, the rotation is -U V^-1 = -U V^H (V V^H)^-1.
    crossed, square = np.zeros((count, count), np.complex128), np.zeros((count, count), np.complex128)
    for i in range(count):
        square[i, i] = 1e-13  # V is singular if the subspace has no shift structure at all
        for j in range(count):
            for k in range(count):
                crossed[i, j] += vectors[i, k] * vectors[count + j, k].conjugate()
                square[i, j] += vectors[count + i, k] * vectors[count + j, k].conjugate()
    invert(square, count)
    for i in range(count):
        for j in range(count):
            rotation[i, j] = 0
            for k in range(count):
                rotation[i, j] -= crossed[i, k] * square[k, j]
    values = np.linalg.eigvals(rotation)
    for k in range(count):
        turns[k] = values[k]
