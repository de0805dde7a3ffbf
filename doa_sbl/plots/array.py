"""An array at a glance."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arrays.beam import Beam, co_array
from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.model.results import decibels
from doa_sbl.plots.figures import BEAM, SOURCE, new_figure

_NAMES = ("azimuth", "elevation")
_FLOOR_DB = -40
_MOST_LABELS, _MOST_PAIRED = 32, 512  # elements


def array_figure(beam: Beam, bounds: dict[int, tuple[Reals, Reals]], condition: str, *, managed: bool) -> Figure:
    """`bounds` holds, by axis, angles and the least error at each in degrees, under the `condition` in words."""
    figure = new_figure(11, 7.5, managed=managed)
    (layout, pattern), (lags, bound) = figure.subplots(2, 2)
    sides = np.ptp(beam.array.positions, axis=0)
    shown = sorted(np.argsort(-sides, kind="stable")[:2].tolist())
    if np.sort(sides)[1] < 0.01 * sides.max():
        shown = [int(sides.argmax()), 0 if sides.argmax() else 1]
    _draw_layout(layout, beam.array, shown)
    _draw_pattern(pattern, beam)
    _draw_co_array(lags, beam.array, shown, is_line=bool(np.sort(sides)[1] < 0.01 * sides.max()))
    for axis, (angles, errors) in bounds.items():
        bound.semilogy(angles, errors, ("-", "--")[axis], color=(BEAM, SOURCE)[axis], label=_NAMES[axis])
    low, high = bound.get_ylim()
    if high < 2 * low:  # a ring's bound is level, and its rounding errors must not fill the axis
        bound.set_ylim(low / 2, 2 * high)
    bound.set(title=f"Cramer-Rao bound, {condition}", ylabel="least rms error (degrees)")
    bound.set_xlabel(" or ".join(_NAMES[axis] for axis in bounds) + " (degrees)")
    bound.legend()
    for axes in (layout, lags, bound):
        axes.grid(alpha=0.25, which="both")
    return figure


def _draw_layout(axes: Axes, array: SensorArray, shown: list[int]) -> None:
    points = array.coordinates[:, shown]
    axes.plot(*points[array.in_use].T, "o", color=BEAM, ms=6 if len(array) <= _MOST_LABELS else 3)
    axes.plot(*points[~array.in_use].T, "x", color=SOURCE)
    for channel, point in enumerate(points if len(array) <= _MOST_LABELS else []):
        axes.annotate(str(channel), point, xytext=(0, 6), textcoords="offset points", ha="center", fontsize=8)
    across, up = (f"{'xyz'[axis]} ({array.unit or 'wavelengths'})" for axis in shown)
    axes.set(title="Layout" if array.patterns is None else "Fitted phase centres", xlabel=across, ylabel=up)
    axes.set_aspect("equal", "datalim")
    axes.margins(0.1)


def _draw_pattern(axes: Axes, beam: Beam) -> None:
    *angles, gains = beam.pattern
    levels = np.maximum(decibels(gains), _FLOOR_DB)
    axes.set_title("Beam pattern")
    if len(beam.free) == 2:
        image = axes.pcolormesh(*angles, levels, vmin=_FLOOR_DB, vmax=0, rasterized=True)
        axes.figure.colorbar(image, label="gain (dB)")
        axes.set(xlabel="azimuth (degrees)", ylabel="elevation (degrees)")
        return
    axis = beam.free[0]
    axes.plot(angles[axis], levels.ravel(), color=BEAM)
    if beam.sidelobe is not None:
        axes.axhline(
            beam.sidelobe[0], color=SOURCE, ls="--", lw=1, label=f"highest sidelobe, {beam.sidelobe[0]:z.1f} dB"
        )
    axes.axvspan(*beam.unambiguous(axis), color=BEAM, alpha=0.08, label="unambiguous")
    axes.set(xlabel=f"{_NAMES[axis]} (degrees)", ylabel="gain (dB)", ylim=(_FLOOR_DB, 8), xlim=beam.spans[axis][:2])
    axes.legend(loc="upper center", ncols=2, fontsize=9)
    axes.grid(alpha=0.25)


def _draw_co_array(axes: Axes, array: SensorArray, shown: list[int], *, is_line: bool) -> None:
    if len(array) > _MOST_PAIRED:
        axes.set_title(f"Co-array: not drawn for over {_MOST_PAIRED} elements")
        return
    lags, pairs = co_array(array)
    across, up = (f"lag in {'xyz'[axis]} (wavelengths)" for axis in shown)
    axes.set(title=f"Co-array: {len(lags)} distinct lags", xlabel=across)
    if is_line:
        axes.vlines(lags[:, shown[0]], 0, pairs, color=BEAM)
        axes.set(ylabel="pairs of elements", ylim=(0, None))
        return
    size = np.clip(6000 / len(lags), 1, 30)
    points = axes.scatter(lags[:, shown[0]], lags[:, shown[1]], s=size, c=pairs, rasterized=True)
    axes.figure.colorbar(points, label="pairs of elements")
    axes.set_ylabel(up)
    axes.set_aspect("equal", "datalim")
