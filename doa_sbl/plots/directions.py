"""One frame's sources over the beamformer's power."""

from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from doa_sbl.model.results import decibels
from doa_sbl.plots.figures import BEAM, SOURCE, TRUTH, new_figure

_RANGE_DB = 35
_AXES = ("azimuth (degrees)", "elevation (degrees)")


class Plottable(Protocol):
    """The arrays of an estimate that are drawn."""

    grid: Any
    beam: Any
    directions: Any
    azimuth_std: Any
    elevation_std: Any
    power: Any


def spectrum_figure(picture: Any, method: str, truth: ArrayLike | None = None, *, managed: bool = False) -> Figure:
    """Stems over a curve for one angle, and points on a map for two. `truth` is (K,) or (K, 2), in degrees."""
    figure = new_figure(managed=managed)
    axes = figure.subplots()
    true = np.empty((0, 2)) if truth is None else np.atleast_1d(np.asarray(truth, float))
    true = true if true.ndim == 2 else np.outer(true, [1, 0])
    is_free = np.ptp(picture.grid, axis=0) > 0
    if is_free.all():
        _draw_map(axes, picture, method, true)
    else:
        _draw_curve(axes, picture, method, true, int(is_free[1]))
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def _draw_curve(axes: Axes, picture: Plottable, method: str, truth: NDArray[np.float64], axis: int) -> None:
    order = np.argsort(picture.grid[:, axis])
    beam, power = decibels(picture.beam), decibels(picture.power)
    top = max(beam.max(), power.max(initial=-np.inf))
    floor = min(top - _RANGE_DB, power.min(initial=np.inf) - 5)
    axes.plot(picture.grid[order, axis], np.maximum(beam[order], floor), color=BEAM, lw=1.2, label="beamformer")
    if len(truth):
        axes.vlines(truth[:, axis], floor, top + 4, color=TRUTH, ls=":", label="truth")
    angles, errors = picture.directions[:, axis], (picture.azimuth_std, picture.elevation_std)[axis]
    axes.vlines(angles, floor, power, color=SOURCE)
    axes.errorbar(
        angles, power, xerr=1.96 * errors, fmt="o", ms=4, color=SOURCE, capsize=3, label=f"{method}, 95% bars"
    )
    axes.set(xlabel=_AXES[axis], ylabel="power (dB)", ylim=(floor, top + 4))
    axes.margins(x=0)
    axes.grid(alpha=0.25)


def _draw_map(axes: Axes, picture: Plottable, method: str, truth: NDArray[np.float64]) -> None:
    beam = decibels(picture.beam)
    levels = np.linspace(beam.max() - _RANGE_DB, beam.max(), 36)
    image = axes.tricontourf(picture.grid[:, 0], picture.grid[:, 1], np.maximum(beam, levels[0]), levels, cmap="Blues")
    axes.figure.colorbar(image, label="beamformer power (dB)", format="{x:z.0f}")
    if len(truth):
        axes.plot(*truth.T, "o", ms=12, mfc="none", mew=1.5, color=TRUTH, label="truth")
    (x, y), x_error, y_error = picture.directions.T, 1.96 * picture.azimuth_std, 1.96 * picture.elevation_std
    axes.errorbar(x, y, y_error, x_error, fmt="o", ms=4, color=SOURCE, label=f"{method}, 95% bars")
    axes.set(xlabel=_AXES[0], ylabel=_AXES[1])
