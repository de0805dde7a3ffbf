"""Takes the fast phase out of a measured table, so that what is left can be interpolated.

Two things turn quickly from row to row: the plane wave across the aperture, and whatever phase the instrument gave
each direction. Neighbouring rows reveal both.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, spatial
from scipy.sparse.linalg import splu

from arrays.angles import unit_vectors

Table = NDArray[np.complex128]

_SHIFTS = np.linspace(-8, 8, 1601)  # wavelengths by which neighbours may lie farther apart than they seem
_MOST_ROWS, _MOST_PAIRS = 400, 64
_VISIBLE = 0.01  # a misfit of the plane wave
_BETTER_EVEN, _BETTER_EACH = 2.0, 15.0  # times by which one spacing for all must lower it, or one for each pair


def unwind(
    directions: NDArray[np.float64], table: Table, limits: tuple[tuple[float, float], ...]
) -> tuple[NDArray[np.float64], Table]:
    """Phase centres (M, 3) in wavelengths, and the smooth rest (N, M) of responses (N, M) at directions (N, 2)."""
    vectors = unit_vectors(directions)
    start, end = _neighbours(directions, vectors, limits)
    steps = vectors[end] - vectors[start]
    turns = table[end] * table[start].conj()
    # From one channel to the next the phase seldom wraps, even where it does across the whole aperture.
    positions = np.cumsum(np.r_[np.zeros((1, 3)), _offsets(steps, turns[:, 1:] * turns[:, :-1].conj())], axis=0)
    turns *= np.exp(-2j * np.pi * steps @ positions.T)
    positions += _offsets(steps, turns * turns.sum(axis=1, keepdims=True).conj())
    positions -= positions.mean(axis=0)
    rest = table * np.exp(-2j * np.pi * vectors @ positions.T)
    return positions, rest * _aligning_phases(rest, start, end, np.linalg.norm(steps, axis=1))[:, None]


def hidden_spacing(directions: NDArray[np.float64], table: Table, positions: NDArray[np.float64]) -> float | None:
    """A spacing in wavelengths that fits neighbouring channels far better than `positions` do, if there is one.

    Across such a spacing the phase turns by over half a cycle from row to row. The rows then look like those of a
    small array with odd patterns, and what is interpolated between them is wrong.
    """
    rows, pairs = slice(None, None, 1 + len(table) // _MOST_ROWS), slice(None, None, 1 + len(positions) // _MOST_PAIRS)
    vectors, offsets = unit_vectors(directions[rows]), np.diff(positions, axis=0)[pairs]
    products = (table[rows, 1:] * table[rows, :-1].conj())[:, pairs]
    products /= np.maximum(np.abs(products).sum(axis=0), 1e-300)
    axis = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)[2][0]
    waves = np.exp(-2j * np.pi * np.outer(_SHIFTS, vectors @ axis))
    shifted = 1 - np.abs(waves @ (products * np.exp(-2j * np.pi * vectors @ offsets.T))) ** 2
    near = shifted[np.abs(_SHIFTS) < 0.25].min(axis=0).mean()
    even = np.mean(1 - np.abs(waves @ products) ** 2, axis=1)  # for a line with one spacing
    is_wide = np.abs(_SHIFTS - np.median(offsets @ axis)) > 0.25
    if near > max(_VISIBLE, _BETTER_EVEN * even[is_wide].min()):
        return float(abs(_SHIFTS[is_wide][even[is_wide].argmin()]))
    if near > max(_VISIBLE, _BETTER_EACH * shifted.min(axis=0).mean()):
        return float(np.linalg.norm(offsets + np.outer(_SHIFTS[shifted.argmin(axis=0)], axis), axis=1).max())
    return None


def _neighbours(
    directions: NDArray[np.float64], vectors: NDArray[np.float64], limits: tuple[tuple[float, float], ...]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The two ends of each link between neighbouring rows."""
    widths = [high - low for low, high in limits]
    if not all(widths):
        order = np.argsort(directions[:, np.argmax(widths)], kind="stable")
        return (order, np.roll(order, -1)) if widths[0] == 360 else (order[:-1], order[1:])
    _, first, group = np.unique(vectors.round(6) + 0.0, axis=0, return_index=True, return_inverse=True)
    triangles = first[spatial.ConvexHull(vectors[first], qhull_options="QJ").simplices]
    start, end = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0).T
    lengths = np.linalg.norm(vectors[end] - vectors[start], axis=1)
    is_short = lengths <= 1.5 * np.quantile(lengths, 0.7)  # the hull also spans what was not measured
    repeats = np.setdiff1d(np.arange(len(vectors)), first)
    return np.r_[start[is_short], repeats], np.r_[end[is_short], first[group.ravel()[repeats]]]


def _offsets(steps: NDArray[np.float64], turns: Table) -> NDArray[np.float64]:
    """(K, 3) offsets p that best explain the phases of `turns` (E, K) as 2 pi p.step, for steps (E, 3)."""
    weights = np.abs(turns)
    normal = np.einsum("ek,ei,ej->kij", weights, steps, steps, optimize=True)
    normal += (1e-4 * np.trace(normal, axis1=1, axis2=2)[:, None, None] + 1e-30) * np.eye(3)
    return np.linalg.solve(normal, ((weights * np.angle(turns)).T @ steps)[..., None])[..., 0] / (2 * np.pi)


def _aligning_phases(
    rest: Table, start: NDArray[np.intp], end: NDArray[np.intp], lengths: NDArray[np.float64]
) -> Table:
    """(N,) phasors that make each row most like its neighbours.

    They are the lowest mode of the links' Laplacian, which spreads evenly whatever fails to close around a loop.
    """
    count = len(rest)
    overlaps = np.sum(rest[start].conj() * rest[end], axis=1) / (lengths + 0.1 * lengths.mean())
    links = sparse.coo_array((overlaps, (start, end)), (count, count))
    links = links + links.conj().T
    degrees = abs(links).sum(axis=1)
    solver = splu(sparse.csc_array(sparse.diags_array(degrees + 1e-9 * degrees.mean()) - links))
    phasors = (rest @ np.linalg.eigh(rest.conj().T @ rest)[1][:, -1]).conj()
    for _ in range(8):
        phasors = solver.solve(np.exp(1j * np.angle(phasors)))
    return np.exp(1j * np.angle(phasors))
