"""A radar's maps over range, and its points from above."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from arrays.kinds import Reals
from doa_sbl.model.results import decibels
from doa_sbl.plots.figures import SOURCE, new_figure

_RANGE_DB = 80
_VELOCITIES = LinearSegmentedColormap.from_list("velocity", ["#1450c8", "#4fa3d9", "#8c8c8c", "#eb9540", "#c81e1e"])
_MOST_NAMED = 20  # tracks; of more, those that went furthest


def radar_figure(frame: Any, *, managed: bool = False) -> Figure:
    """`frame` is a `RadarPicture`."""
    figure, points = new_figure(13, 6.4, managed=managed), frame.points
    panels = figure.subplot_mosaic([["doppler", "top"], ["angle", "top"]], width_ratios=[1, 1.15])
    for axes, power, up, marks in (
        (panels["doppler"], frame.power, frame.velocities, frame.on_map(points["velocity_mps"])),
        (panels["angle"], frame.range_angle.T, frame.azimuths, points["azimuth_deg"]),
    ):
        level = decibels(power)
        lowest = max(float(np.median(level)), level.max() - _RANGE_DB)
        image = axes.pcolormesh(frame.ranges, up, level, vmin=lowest, cmap="Blues", rasterized=True)
        figure.colorbar(image, label="power (dB)")
        axes.plot(points["range_m"], marks, "o", ms=8 if len(marks) < 30 else 4, mfc="none", color=SOURCE)
    panels["doppler"].set(xlabel="range (m)", ylabel="velocity (m/s)", title="Range and Doppler")
    panels["angle"].set(xlabel="range (m)", ylabel="azimuth (degrees)", title="The points over the FFT's beams")
    _draw_from_above(figure, panels["top"], points, float(frame.ranges[-1]))
    panels["top"].set_title("From above")
    return figure


def scene_figure(rows: dict[str, Any], *, has_paths: bool = True, managed: bool = False) -> Figure:
    """The points or tracks of many frames. With `has_paths`, each track has a line, and its number where it ends."""
    figure = new_figure(8, 6.4, managed=managed)
    axes = figure.subplots()
    _draw_from_above(figure, axes, rows, 1.0)
    axes.set_title(f"From above, frames {rows['frame'].min():.0f} to {rows['frame'].max():.0f}")
    numbers = rows.get("track", np.empty(0))
    paths = {}
    for number in np.unique(numbers[np.isfinite(numbers)]) if has_paths else ():
        own = np.flatnonzero(numbers == number)
        own = own[rows["frame"][own].argsort()]
        paths[number] = rows["y_m"][own], rows["x_m"][own]
    for number, (y, x) in sorted(paths.items(), key=lambda item: -np.ptp(item[1], axis=1).sum())[:_MOST_NAMED]:
        axes.plot(y, x, color="0.3", linewidth=0.6, zorder=0.5)
        axes.annotate(f"{number:.0f}", (y[-1], x[-1]), (5, 3), textcoords="offset points", weight="bold")
    return figure


def _draw_from_above(figure: Figure, axes: Axes, points: dict[str, Reals], reach_if_empty: float) -> None:
    """What moves is larger, and lies on top."""
    order = np.argsort(points["moving"], kind="stable")
    x, y, velocity, is_moving = (points[name][order] for name in ("x_m", "y_m", "velocity_mps", "moving"))
    fastest = max(np.quantile(np.abs(velocity), 0.99, method="higher") if len(x) else 0, 0.5)
    sizes = np.clip(12_000 / max(len(x), 1), 4, 36) * (0.4 + 0.6 * is_moving)
    dots = axes.scatter(y, x, sizes, velocity, cmap=_VELOCITIES, vmin=-fastest, vmax=fastest, lw=0, rasterized=True)
    figure.colorbar(dots, label="velocity (m/s), positive away from the radar")
    axes.plot(0, 0, "k^")
    reach = np.hypot(x, y).max(initial=0) or reach_if_empty
    axes.update_datalim([(-0.3 * reach, 0), (0.3 * reach, reach)])
    axes.invert_xaxis()
    axes.set_aspect("equal", "datalim")
    axes.set(xlabel="y (m), positive to the left", ylabel="x (m)")
    axes.grid(alpha=0.25)
