"""Linear algebra on small matrices, where a call into BLAS would cost more than the work."""

import math
from typing import Any

from numpy.typing import NDArray

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import DOUBLES, load, splat, store, total
from arrays.jit.structs import Complex1


@inlined
def power(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inlined
def dot(a: Complex1, b: Complex1) -> complex:
    """a^H b."""
    real = imag = splat(0.0)
    for m in range(0, len(a), DOUBLES):
        (a_real, a_imag), (b_real, b_imag) = load(a, m), load(b, m)
        real += a_real * b_real + a_imag * b_imag
        imag += a_real * b_imag - a_imag * b_real
    return complex(total(real), total(imag))


@inlined
def energy(a: Complex1) -> float:
    return dot(a, a).real


@inlined
def subtract(target: Complex1, factor: complex, a: Complex1) -> None:
    """target -= factor a."""
    for m in range(0, len(a), DOUBLES):
        (real, imag), (a_real, a_imag) = load(target, m), load(a, m)
        real -= factor.real * a_real - factor.imag * a_imag
        imag -= factor.real * a_imag + factor.imag * a_real
        store(target, m, (real, imag))


@inlined
def copy(source: Complex1, target: Complex1, factor: float = 1.0) -> None:
    """target = factor source."""
    for m in range(0, len(source), DOUBLES):
        real, imag = load(source, m)
        store(target, m, (real * factor, imag * factor))


@inlined
def erase(target: Complex1) -> None:
    for m in range(0, len(target), DOUBLES):
        store(target, m, (splat(0.0), splat(0.0)))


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
