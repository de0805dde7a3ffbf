"""Grids of directions, and the size of a field of view as the array sees it.

Distances here are rms radians of phase change across the elements. A uniform line has its first null at 1.81.
"""

import contextlib
import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.angles import unit_vectors, wrap
from arrays.errors import InputError
from arrays.sensor_array import SensorArray
from arrays.view import Span, View

MAX_DICTIONARY = 50_000_000  # directions times elements

STEP_ONE_ANGLE, STEP_TWO_ANGLES = 0.45, 0.6
_WIDEST_STEP = math.radians(20)
_WIDEST_ROWS = 4.0  # degrees


def search_grid(array: SensorArray, view: View) -> NDArray[np.float64]:
    """Directions (N, 2) in degrees, three to four to a beamwidth wherever the array looks."""
    step = STEP_TWO_ANGLES if view.azimuth.is_free and view.elevation.is_free else STEP_ONE_ANGLE
    azimuths, elevations, metric = _survey(array, view)
    rates = np.sqrt(np.maximum(metric[[0, 1], [0, 1]], 0)) / step
    rows = _spread(view.elevation, elevations, rates[1].max(axis=0))
    along_rows = np.array([np.interp(rows, elevations, rate) for rate in rates[0]]).T
    check_size(array, along_rows.mean(axis=1).sum() * math.radians(view.azimuth.high - view.azimuth.low) + len(rows))
    return np.concatenate(
        [_mesh(_spread(view.azimuth, azimuths, rate), row) for row, rate in zip(rows, along_rows, strict=True)]
    )


def regular_grid(array: SensorArray, view: View, step: float | None = None) -> NDArray[np.float64]:
    """Directions (N, 2), `step` degrees apart with azimuth running fastest. The default step suits the aperture."""
    if step is None:
        fastest = math.degrees(1 / math.sqrt(_survey(array, view)[2][[0, 1], [0, 1]].max()))
        wanted = fastest * (STEP_TWO_ANGLES if view.azimuth.is_free and view.elevation.is_free else 0.27)
        step = min(2.0 ** math.floor(math.log2(wanted)), 2.0 if view.elevation.is_free else 1.0)
    if not 0 < step < math.inf:
        raise InputError(f"The grid step must be a positive number of degrees, not {step}.")
    counts = [math.floor((span.high - span.low) / step + 1e-9) + 1 for span in (view.azimuth, view.elevation)]
    check_size(array, counts[0] * counts[1])
    azimuths = view.azimuth.low + step * np.arange(counts[0])
    if math.isclose(azimuths[-1] - azimuths[0], 360):
        azimuths = azimuths[1:]
    return _mesh(wrap(azimuths), view.elevation.low + step * np.arange(counts[1]))


def listed_grid(array: SensorArray, view: View, directions: ArrayLike) -> NDArray[np.float64]:
    """A user's directions in degrees as (N, 2). A list (N,) gives the angle that is free, azimuth if both are."""
    grid = np.array(directions)
    if grid.dtype.kind not in "iuf" or grid.shape[1:] not in ((), (2,)) or not grid.size or not np.isfinite(grid).all():
        raise InputError("The grid must be a step in degrees, or finite directions of shape (N,) or (N, 2).")
    check_size(array, len(grid))
    if grid.ndim < 2:
        fixed = np.array([view.elevation.low if not view.elevation.is_free else 0.0])
        grid = _mesh(grid, fixed) if view.azimuth.is_free else _mesh(np.array([view.azimuth.low]), grid)
    return grid.astype(float)


def default_grid(array: SensorArray, view: View) -> NDArray[np.float64]:
    """As `regular_grid`. Where that is too large, as for a very long array, each angle gets its own, wider step."""
    with contextlib.suppress(InputError):
        return regular_grid(array, view)
    azimuths, elevations, metric = _survey(array, view)
    in_the_middle = np.diagonal(metric[..., len(azimuths) // 2, len(elevations) // 2])
    steps = np.minimum(2.0 ** np.floor(np.log2(np.degrees(np.maximum(in_the_middle, 1e-9) ** -0.5))), _WIDEST_ROWS)
    row = regular_grid(array, replace(view, elevation=view.elevation._replace(high=view.elevation.low)), steps[0])
    column = regular_grid(array, replace(view, azimuth=view.azimuth._replace(high=view.azimuth.low)), steps[1])
    return listed_grid(array, view, _mesh(row[:, 0], column[:, 1]))


def nearest_points(grid: NDArray[np.float64], directions: NDArray[np.float64]) -> NDArray[np.intp]:
    """For directions (K, 2), the index of the nearest in `grid` (N, 2); all in degrees."""
    points, vectors = unit_vectors(grid).T, unit_vectors(directions)
    pieces = np.array_split(vectors, 1 + len(vectors) * len(grid) // 1_000_000)
    return np.concatenate([(piece @ points).argmax(axis=1) for piece in pieces])


def view_size(array: SensorArray, view: View) -> tuple[float, float]:
    """The length and area that Rice's formula takes. With two angles the length is half the perimeter."""
    _, _, metric = _survey(array, view)
    widths = [math.radians(span.high - span.low) for span in (view.azimuth, view.elevation)]
    if all(widths):
        density = np.sqrt(np.maximum(metric[0, 0] * metric[1, 1] - metric[0, 1] ** 2, 0))
        sides = [np.sqrt(np.maximum(metric[i, i], 0)).mean() * widths[i] for i in range(2)]
        return float(sum(sides)), float(density.mean() * widths[0] * widths[1])
    free = int(widths[1] > 0)
    return float(np.sqrt(np.maximum(metric[free, free], 0)).mean() * widths[free]), 0.0


def _survey(array: SensorArray, view: View) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Sample azimuths (A,) and elevations (E,), and the metric (2, 2, A, E): squared distance per squared radian."""
    azimuths, elevations = (
        np.linspace(span.low, span.high, count if span.is_free else 1)
        for span, count in ((view.azimuth, 91), (view.elevation, 31))
    )
    metric = np.empty((2, 2, len(azimuths), len(elevations)))
    for row, elevation in enumerate(elevations):
        response = array.response(azimuths, elevation)
        gram = np.einsum("imn,jmn->ijn", response.conj(), response)
        gram /= gram[0, 0].real
        metric[..., row] = (gram[1:, 1:] - gram[1:, :1] * gram[:1, 1:]).real
    return azimuths, elevations, metric


def _spread(span: Span, angles: NDArray[np.float64], rate: NDArray[np.float64]) -> NDArray[np.float64]:
    """The centres of cells across `span`, with `rate` cells per radian at each of the `angles`."""
    if not span.is_free:
        return angles
    rate = np.maximum(rate, 1 / _WIDEST_STEP)
    cells = np.r_[0, np.cumsum((rate[1:] + rate[:-1]) / 2 * np.radians(np.diff(angles)))]
    count = min(math.ceil(cells[-1]), MAX_DICTIONARY // 100)
    return np.interp((np.arange(count) + 0.5) * cells[-1] / count, cells, angles)


def _mesh(azimuths: NDArray[np.float64], elevations: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.stack(np.meshgrid(azimuths, elevations), axis=-1).reshape(-1, 2)


def check_size(array: SensorArray, directions: float) -> None:
    most = MAX_DICTIONARY // max(len(array), 100)
    if directions > most:
        raise InputError(
            f"The grid would hold {directions:.3g} directions for {len(array)} elements, past the limit of {most}. "
            f"The array is {np.ptp(array.positions, axis=0).max():.4g} wavelengths across: check its unit and "
            "frequency, fix one angle, or use fewer elements. If you gave a step, choose a coarser grid."
        )
