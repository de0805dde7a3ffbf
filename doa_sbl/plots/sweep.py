"""Methods compared over a sweep."""

import itertools
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import NDArray

from doa_sbl.plots.figures import new_figure

_SWEPT = {"snr_db": "SNR (dB)", "separation_deg": "separation (degrees)", "separation": "separation (columns)"}
_MARKERS = "os^vD<>"


def sweep_figure(columns: dict[str, NDArray[Any]], swept: str, *, managed: bool = False) -> Figure:
    """Four panels over the column `swept`, with a line for each method. The columns are those of `Evaluation`."""
    is_array = "rmse_deg" in columns
    error, bound = ("rmse_deg", "bound_deg") if is_array else ("rmse", "bound")
    told, blind = (", count given", ", count not given") if is_array else ("", "")
    labels = {
        error: ("RMSE (degrees)" if is_array else "RMSE over the true amplitude") + told,
        "resolution": "share resolved" + told,
        "false_alarms": "share with a false source" + blind,
        "time_ms": "median time (ms)" + told,
    }
    figure = new_figure(10, 7.5, managed=managed)
    panels = dict(zip(labels, figure.subplots(2, 2, sharex=True).flat, strict=True))
    for method, marker in zip(dict.fromkeys(columns["method"]), itertools.cycle(_MARKERS)):
        rows = columns["method"] == method
        for name, axes in panels.items():
            label = method if name == error else None
            axes.plot(columns[swept][rows], columns[name][rows], marker=marker, ms=4, lw=1.3, label=label)
    points = columns[swept][rows]
    label = "Cramer-Rao bound" if is_array else "least squares on the true support"
    panels[error].plot(points, columns[bound][rows], "k--", marker="_", lw=1.2, label=label)

    for name, axes in panels.items():
        axes.set_ylabel(labels[name])
        axes.grid(alpha=0.25)
    panels[error].set_yscale("log")
    panels["time_ms"].set_yscale("log")
    panels["resolution"].set_ylim(-0.03, 1.03)
    highest = max(np.nan_to_num(columns["false_alarms"]).max(), 0.05)
    panels["false_alarms"].set_ylim(-0.03 * highest, 1.05 * highest)
    for axes in (panels["false_alarms"], panels["time_ms"]):
        axes.set_xlabel(_SWEPT.get(swept, swept))
    if swept != "snr_db" and points.max() >= 8 * points.min():
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    if swept != "snr_db":
        ticks = points[:: 1 + len(points) // 11]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return figure
