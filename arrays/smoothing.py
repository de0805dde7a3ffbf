"""Fits penalised cubic B-splines to element patterns, as smooth as the table's own noise calls for."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.sparse.linalg import splu

from arrays.patterns import Patterns

_STIFFNESSES = np.geomspace(1e-5, 1e5, 9)
_MOST_CELLS_ONE_ANGLE, _MOST_CELLS_TWO_ANGLES = 360, 60


class _Axis(NamedTuple):
    columns: NDArray[np.intp]  # (N, 4) the unknowns that each row depends on; (N, 1) for a fixed angle
    weights: NDArray[np.float64]  # as `columns`
    roughness: Any  # sparse (U, U) over the unknowns
    unknowns: NDArray[np.intp]  # the unknown behind each coefficient; around a full turn the first three come again


def fit_patterns(
    directions: NDArray[np.float64],
    table: NDArray[np.complex128],
    levels: NDArray[np.float64],
    limits: tuple[tuple[float, float], ...],
) -> Patterns:
    """Splines through `table` (N, M) at directions (N, 2) in degrees. Rows with low `levels` (N,) count for less."""
    count = len(table)
    has_two_angles = all(high > low for low, high in limits)
    most = min(_MOST_CELLS_TWO_ANGLES, 2 * math.isqrt(count)) if has_two_angles else _MOST_CELLS_ONE_ANGLE
    across, up = (_axis(angles, *span, most) for angles, span in zip(directions.T, limits, strict=True))
    width, height = across.roughness.shape[0], up.roughness.shape[0]
    columns = (across.columns[:, :, None] * height + up.columns[:, None]).reshape(count, -1)
    values = (across.weights[:, :, None] * up.weights[:, None]).ravel()
    rows = np.repeat(np.arange(count), columns.shape[1])
    design = sparse.csr_array((values, (rows, columns.ravel())), (count, width * height))
    roughness = sparse.kronsum(up.roughness, across.roughness)

    def fit(weights: NDArray[np.float64], stiffness: float) -> NDArray[np.complex128]:
        weighted = design.T @ sparse.diags_array(weights)
        normal = weighted @ design + stiffness * roughness + 1e-10 * sparse.eye_array(width * height)
        solver = splu(sparse.csc_array(normal), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
        right = weighted @ table
        return solver.solve(right.real) + 1j * solver.solve(right.imag)

    trust = np.clip(levels / np.median(levels), 1e-3, 1)
    is_held = np.random.default_rng(0).permutation(count) % 5 == 0

    def misfit(stiffness: float) -> float:
        predicted, measured = design[is_held] @ fit(trust * ~is_held, stiffness), table[is_held]
        phases = np.exp(1j * np.angle(np.sum(predicted.conj() * measured, axis=1, keepdims=True)))
        return float(np.average(np.mean(np.abs(measured - phases * predicted) ** 2, axis=1), weights=trust[is_held]))

    least, stiffness = min((misfit(stiffness), stiffness) for stiffness in _STIFFNESSES)
    coefficients = fit(trust, stiffness)[(across.unknowns[:, None] * height + up.unknowns).ravel()]
    return Patterns(np.ascontiguousarray(coefficients), limits, (len(across.unknowns), len(up.unknowns)), misfit=least)


def _axis(angles: NDArray[np.float64], low: float, high: float, most: int) -> _Axis:
    count = len(angles)
    if high == low:
        return _Axis(np.zeros((count, 1), np.intp), np.ones((count, 1)), sparse.csr_array((1, 1)), np.zeros(1, np.intp))
    cells = min(len(np.unique(angles.round(3))) - 1, most)
    places = np.clip((angles - low) / (high - low), 0, 1) * cells
    basis = BSpline.design_matrix(places, np.arange(-3.0, cells + 4), 3)
    unknowns = np.arange(cells + 3) % (cells if high - low == 360 else cells + 3)
    picks = np.eye(unknowns.max() + 1)[unknowns]
    # Third differences leave a parabola alone; a little of the second keeps wide holes from bulging.
    roughness = sum(share * np.diff(picks, n, axis=0).T @ np.diff(picks, n, axis=0) for n, share in ((3, 1), (2, 1e-3)))
    return _Axis(
        unknowns[basis.indices].reshape(count, 4), basis.data.reshape(count, 4), sparse.csr_array(roughness), unknowns
    )
