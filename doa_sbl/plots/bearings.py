"""Bearings over time."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from doa_sbl.model.results import with_bearings
from doa_sbl.plots.figures import new_figure
from doa_sbl.plots.radar import scene_figure


def rows_figure(columns: dict[str, NDArray[Any]], *, managed: bool = False, captures: int = 1) -> Figure:
    """A table's bearings against time, or the frame's number where a time is not known. A radar's, from above."""
    if len(x := columns.get("x_m", np.empty(0))) and np.isfinite(x).all():
        return scene_figure(columns, has_paths=captures == 1, managed=managed)
    columns = with_bearings(columns)
    times = columns.get("time_s", np.empty(0))
    when, label = (times, "time (s)") if len(times) and np.isfinite(times).all() else (columns["frame"], "frame")
    if captures > 1:
        label += f", {captures} captures end to end"
    return bearing_figure(when, columns["azimuth_deg"], columns["power_db"], label, managed=managed)


def bearing_figure(
    when: NDArray[Any], azimuth: NDArray[Any], power_db: NDArray[Any], label: str, *, managed: bool = False
) -> Figure:
    """One point a source, coloured by power. `label` names `when`, such as "time (s)"."""
    figure = new_figure(managed=managed)
    axes = figure.subplots()
    axes.set(xlabel=label, ylabel="azimuth (degrees)")
    if not len(when):
        axes.set(xticks=[], yticks=[])
        axes.text(0.5, 0.5, "No sources", ha="center", va="center")
        return figure
    order = np.argsort(power_db, kind="stable")  # the strongest lie on top
    size = np.clip(4000 / len(when), 2, 20)
    points = axes.scatter(when[order], azimuth[order], s=size, c=power_db[order], linewidths=0, rasterized=True)
    figure.colorbar(points, label="power (dB)")
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(alpha=0.25)
    return figure
