"""Bearings over time."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from doa_sbl.plots.figures import new_figure


def bearing_figure(when: NDArray[Any], azimuth: NDArray[Any], power_db: NDArray[Any], label: str) -> Figure:
    """One point a source, coloured by power. `label` names `when`, such as "time (s)"."""
    figure = new_figure()
    axes = figure.subplots()
    size = np.clip(4000 / max(len(when), 1), 2, 20)
    points = axes.scatter(when, azimuth, s=size, c=power_db, linewidths=0, rasterized=True)
    figure.colorbar(points, label="power (dB)")
    axes.set(xlabel=label, ylabel="azimuth (degrees)")
    axes.grid(alpha=0.25)
    return figure
