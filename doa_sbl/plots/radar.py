"""A radar frame: its range-Doppler map, and its points from above."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from arrays.kinds import Reals
from doa_sbl.model.results import decibels
from doa_sbl.plots.figures import SOURCE, new_figure

_RANGE_DB = 80


def radar_figure(
    power: Reals, ranges: Reals, velocities: Reals, points: dict[str, Any], marks: Reals, *, managed: bool = False
) -> Figure:
    """`power` lies over (`velocities`, `ranges`), and `marks` are the points' velocities as that axis wraps them."""
    figure = new_figure(11, 4.4, managed=managed)
    left, right = figure.subplots(1, 2)
    level = decibels(power)
    lowest = max(float(np.median(level)), level.max() - _RANGE_DB)
    image = left.pcolormesh(ranges, velocities, level, vmin=lowest, cmap="Blues", rasterized=True)
    figure.colorbar(image, label="power (dB)")
    left.plot(points["range_m"], marks, "o", ms=8, mfc="none", color=SOURCE)
    left.set(xlabel="range (m)", ylabel="velocity (m/s)", title="Range and Doppler")

    fastest = np.abs(points["velocity_mps"]).max(initial=0.5)
    colours = {"c": points["velocity_mps"], "cmap": "coolwarm", "vmin": -fastest, "vmax": fastest}
    dots = right.scatter(points["y_m"], points["x_m"], s=28, edgecolors="0.2", linewidths=0.5, **colours)
    figure.colorbar(dots, label="velocity (m/s)")
    reach = 1.1 * (points["range_m"].max(initial=0) or ranges[-1])
    behind = min(1.1 * points["x_m"].min(initial=0), -0.04 * reach)
    right.plot(0, 0, "k^")
    right.set(xlabel="y (m), positive to the left", ylabel="x (m)", xlim=(reach, -reach), ylim=(behind, reach))
    right.set(title="From above", aspect="equal")
    right.grid(alpha=0.25)
    return figure
