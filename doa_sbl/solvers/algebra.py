"""Linear algebra on small matrices, where a call into BLAS would cost more than the work."""

import math
from typing import Any

from numpy.typing import NDArray

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import DOUBLES, load_part, paired, splat, store_part, swapped, total, total_pairs
from arrays.jit.structs import Complex1, Complex2

_PAIRS = DOUBLES // 2  # complex numbers in one vector


@inlined
def power(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inlined
def dot(a: Complex1, b: Complex1) -> complex:
    """a^H b. Here and below, two vectors count as far as the shorter one goes."""
    size = min(len(a), len(b))
    straight = crossed = splat(0.0)
    for m in range(0, size, _PAIRS):
        left, right = load_part(a, m, size - m), load_part(b, m, size - m)
        straight += left * right
        crossed += swapped(left) * right
    return total_pairs(paired(straight + swapped(straight), crossed - swapped(crossed)))


@inlined
def energy(a: Complex1) -> float:
    squares = splat(0.0)
    for m in range(0, len(a), _PAIRS):
        values = load_part(a, m, len(a) - m)
        squares += values * values
    return total(squares)


@inlined
def subtract(target: Complex1, factor: complex, a: Complex1) -> None:
    """target -= factor a."""
    size, across = min(len(target), len(a)), paired(splat(factor.imag), splat(-factor.imag))
    for m in range(0, size, _PAIRS):
        values, old = load_part(a, m, size - m), load_part(target, m, size - m)
        store_part(target, m, size - m, old - values * factor.real + swapped(values) * across)


@inlined
def copy(source: Complex1, target: Complex1, factor: float = 1.0) -> None:
    """target = factor source."""
    size = min(len(source), len(target))
    for m in range(0, size, _PAIRS):
        store_part(target, m, size - m, load_part(source, m, size - m) * factor)


@inlined
def erase(target: Complex1) -> None:
    for m in range(0, len(target), _PAIRS):
        store_part(target, m, len(target) - m, splat(0.0))


@routine
def invert(matrix: NDArray[Any], size: int) -> float:
    """Invert the leading block of a positive definite matrix in place. Returns its log determinant, or NaN."""
    log_determinant, product = 0.0, 1.0
    for k in range(size):
        pivot = matrix[k, k].real
        if not pivot > 0:
            return math.nan
        product *= pivot
        if not 1e-100 < product < 1e100:
            log_determinant, product = log_determinant + math.log(product), 1.0
        matrix[k, k] = 1.0
        for j in range(size):
            matrix[k, j] *= 1 / pivot
        for i in range(size):
            if i != k:
                factor = matrix[i, k]
                matrix[i, k] = 0.0
                for j in range(size):
                    matrix[i, j] -= factor * matrix[k, j]
    return log_determinant + math.log(product)


@routine
def invert_by_rows(matrix: Complex2) -> None:
    """`invert` for a whole matrix, whose rows are long enough for explicit vectors."""
    for k in range(len(matrix)):
        pivot, matrix[k, k] = matrix[k, k].real, 1.0
        copy(matrix[k], matrix[k], 1 / pivot)
        for i in range(len(matrix)):
            if i != k:
                factor = matrix[i, k]
                subtract(matrix[i], factor, matrix[k])
                matrix[i, k] = -factor * (1 / pivot)
