"""Methods and layouts compared over a sweep."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator
from numpy.typing import NDArray

from doa_sbl.plots.figures import new_figure

_SWEPT = {"snr_db": "SNR (dB)", "separation_deg": "separation (degrees)", "separation": "separation (columns)"}
_MARKERS = "os^vD<>"
_DASHES = ("-", ":", "-.")
_BOUND: dict[str, Any] = {"ls": "--", "marker": "_", "lw": 1.0}


def sweep_figure(columns: dict[str, NDArray[Any]], swept: str, *, managed: bool = False) -> Figure:
    """Four panels over the column `swept`, with a line for each method and layout. The columns are `Evaluation`'s."""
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
    owners = columns.get("layout", np.full(len(columns["method"]), ""))
    layouts, methods = list(dict.fromkeys(owners)), list(dict.fromkeys(columns["method"]))
    key = {}  # the legend's lines, by their text
    for place, layout in enumerate(layouts):
        for number, method in enumerate(methods):
            rows = (owners == layout) & (columns["method"] == method)
            # Among layouts the colour is the layout's, and the dashes are the method's.
            style = {"color": f"C{place}", "ls": _DASHES[number % len(_DASHES)]} if layout else {"color": f"C{number}"}
            style["marker"] = _MARKERS[number % len(_MARKERS)]
            for name, axes in panels.items():
                (line,) = axes.plot(columns[swept][rows], columns[name][rows], ms=4, lw=1.3, **style)
            key[f"{layout}, {method}" if layout else method] = line
        points, colour = columns[swept][rows], f"C{place}" if layout else "k"
        panels[error].plot(points, columns[bound][rows], color=colour, **_BOUND)
    key["Cramer-Rao bound" if is_array else "least squares on the true support"] = Line2D([], [], color="k", **_BOUND)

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
    across = int(np.clip(110 // (8 + max(map(len, key))), 1, 5))
    legend = figure.legend(key.values(), key, loc="outside upper center", ncols=across, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)  # a layout's name is the user's
    return figure
