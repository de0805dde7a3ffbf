"""Y Y^H of a long frame, which is most of what such a frame costs."""

from typing import Any

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import DOUBLES, load, splat, store, total
from arrays.jit.structs import Complex2, Real1, Real2, Real3, zeros

_BLOCK = 256 + DOUBLES  # snapshots that stay in the cache; with a power of two, all rows would fight for one set of it


def new_block(size: int) -> Real3:
    """Work space: the real and imaginary parts of an even number of rows."""
    return zeros(size + size % 2, 2, _BLOCK)


@routine
def add_products(frame: Complex2, weights: Real1, unit: float, block: Real3, out: Complex2) -> None:
    """Add Y Y^H to the lower triangle of `out`, where Y is `frame` (M, L) with its rows times `weights` / `unit`."""
    size, length = frame.shape
    for start in range(0, length, _BLOCK):
        count = min(_BLOCK, length - start)
        for m in range(size):
            row, factor = frame[m, start : start + count], weights[m] / unit
            for n in range(0, count, DOUBLES):
                real, imag = load(row, n)
                store(block[m, 0], n, real * factor)
                store(block[m, 1], n, imag * factor)
        for i in range(0, size, 2):  # two rows by two, so that each load serves two products
            for j in range(0, i + 1, 2):
                first = second = third = fourth = (splat(0.0), splat(0.0))
                for n in range(0, count, DOUBLES):
                    a, b, c, d = _at(block[i], n), _at(block[i + 1], n), _at(block[j], n), _at(block[j + 1], n)
                    first, second = _add(first, a, c), _add(second, a, d)
                    third, fourth = _add(third, b, c), _add(fourth, b, d)
                out[i, j] += _sum(first)
                if j < i:
                    out[i, j + 1] += _sum(second)
                if i + 1 < size:
                    out[i + 1, j] += _sum(third)
                    out[i + 1, j + 1] += _sum(fourth)


@inlined
def _at(row: Real2, n: int) -> tuple[Any, Any]:
    return load(row[0], n), load(row[1], n)


@inlined
def _add(sums: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """sums + a conj(b)."""
    return sums[0] + a[0] * b[0] + a[1] * b[1], sums[1] + a[1] * b[0] - a[0] * b[1]


@inlined
def _sum(lanes: Any) -> complex:
    return complex(total(lanes[0]), total(lanes[1]))
