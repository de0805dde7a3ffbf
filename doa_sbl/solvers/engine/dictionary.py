"""The grid's atoms in float32, and their correlation with vectors. That is most of what a large array costs.

Real and imaginary parts lie apart, sixteen directions at a time. Only one sector is stored: see `arrays/sectors.py`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import SINGLES, load, load_part, splat, store, store_part
from arrays.jit.structs import Indices, Real1, Single1, Single2, Single3, Struct, zeros
from arrays.response import plus
from arrays.sectors import Sectors


class Dictionary(Struct):
    """The atoms of one view."""

    atoms: Single3  # (B / 16, M, 32) of the first sector, with the elements in the order of their groups
    order: Indices  # (M,) those elements
    ends: Indices  # (G,) of the groups in that order
    shifts: Single3  # (K, G, 2) conjugated
    starts: Indices  # (B / 16 * K,) where on the grid each sixteen of each sector lie; -1 if none is in view


def new_dictionary(sectors: Sectors, first: int) -> tuple[Dictionary, NDArray[np.bool_]]:
    """For a grid from point `first` on. Also returns which of the sectors' directions (K, B) are on that grid."""
    order, count = np.argsort(sectors.groups, kind="stable"), len(sectors.shifts)
    blocks = sectors.atoms[order].reshape(len(order), -1, SINGLES).swapaxes(0, 1)
    atoms = zeros(len(blocks), len(order), 2 * SINGLES, dtype=np.float32)
    atoms[..., :SINGLES], atoms[..., SINGLES:] = blocks.real, blocks.imag
    is_used = sectors.is_inside.reshape(count, -1, SINGLES).any(axis=2)
    starts = np.where(is_used, first + SINGLES * (np.cumsum(is_used).reshape(is_used.shape) - 1), -1)
    dictionary = Dictionary(
        atoms=atoms,
        order=order,
        ends=np.cumsum(np.bincount(sectors.groups)),
        shifts=np.stack([sectors.shifts.real, -sectors.shifts.imag], axis=2),
        starts=starts.T.ravel(),
    )
    return dictionary, np.repeat(is_used, SINGLES, axis=1)


@routine
def multiply(dictionary: Dictionary, vectors: Single3, sums: Single2, out: Single3) -> None:
    """out (R, 2, N) = A^H vectors (R, M, 2), whose elements are in `dictionary.order`. `sums` (M, 32) is work space."""
    atoms, ends, shifts, sectors = dictionary.atoms, dictionary.ends, dictionary.shifts, len(dictionary.shifts)
    for block in range(len(atoms)):
        starts = dictionary.starts[block * sectors :]
        for r in range(len(vectors)):
            if sectors == 1:
                _put(out[r], starts[0], _correlate(atoms[block], vectors[r], 0, vectors.shape[1]))
                continue
            first = 0
            for g in range(len(ends)):
                real, imag = _correlate(atoms[block], vectors[r], first, ends[g])
                store_part(sums[g], 0, SINGLES, real)
                store_part(sums[g], SINGLES, SINGLES, 0.0 - imag)
                first = ends[g]
            for k in range(0, sectors, 2):  # two at a time, which share the loads
                other = min(k + 1, sectors - 1)
                if max(starts[k], starts[other]) >= 0:
                    one = two = _nothing()
                    for g in range(len(ends)):
                        one = _add_product(one, sums[g], shifts[k, g])
                        two = _add_product(two, sums[g], shifts[other, g])
                    _put(out[r], starts[k], _joined(one))
                    _put(out[r], starts[other], _joined(two))


@routine
def weigh(dictionary: Dictionary, weights: Real1, out: Single1) -> None:
    """Fill `out` (N,) with the energies of the atoms, when their elements have these weights."""
    sectors = len(dictionary.shifts)
    for block in range(len(dictionary.atoms)):
        total = splat(np.float32(1e-20))
        for m in range(len(weights)):
            row, weight = dictionary.atoms[block, m], weights[dictionary.order[m]]
            real, imag = load(row, 0) * weight, load(row, SINGLES) * weight
            total += real * real + imag * imag
        for start in dictionary.starts[block * sectors : (block + 1) * sectors]:
            if start >= 0:
                store(out, start, total)


@inlined
def _correlate(rows: Single2, values: Single2, start: int, stop: int) -> tuple[Any, Any]:
    """The sum of conj(rows[m]) values[m] from `start` to `stop`, for rows (M, 32) and values (M, 2)."""
    even = odd = _nothing()  # eight sums, so that none waits for the one before
    for m in range(np.uint64(start), np.uint64(stop - 1), np.uint64(2)):
        even = _add_product(even, rows[m], values[m])
        odd = _add_product(odd, rows[m + np.uint64(1)], values[m + np.uint64(1)])
    if (stop - start) % 2:
        even = _add_product(even, rows[stop - 1], values[stop - 1])
    return plus(_joined(even), 1.0, _joined(odd))


@inlined
def _nothing() -> tuple[Any, Any, Any, Any]:
    zero = splat(np.float32(0))
    return zero, zero, zero, zero


@inlined
def _joined(sums: Any) -> tuple[Any, Any]:
    """The real and imaginary parts of what `_add_product` has summed."""
    return sums[0] + sums[1], sums[2] - sums[3]


@inlined
def _put(out: Single2, start: int, values: Any) -> None:
    if start >= 0:
        store_part(out[0], start, SINGLES, values[0])
        store_part(out[1], start, SINGLES, values[1])


@inlined
def _add_product(sums: Any, atoms: Single1, value: Single1) -> tuple[Any, Any, Any, Any]:
    real, imag = load_part(atoms, 0, SINGLES), load_part(atoms, SINGLES, SINGLES)
    return sums[0] + real * value[0], sums[1] + imag * value[1], sums[2] + real * value[1], sums[3] + imag * value[0]
