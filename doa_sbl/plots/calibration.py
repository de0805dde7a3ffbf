"""A calibration, and the bearing errors over its sweep."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from arrays.calibration import Calibration
from doa_sbl.model.results import decibels
from doa_sbl.plots.figures import BEAM, SOURCE, new_figure


def calibration_figure(
    calibration: Calibration, directions: NDArray[np.float64], errors: NDArray[np.float64] | None, *, managed: bool
) -> Figure:
    """`errors` (2, N, 2) are those of azimuth and elevation before and after, at directions (N, 2); all in degrees."""
    rows = [["gain", "phase", *["coupling"] * calibration.has_coupling]]
    rows = [[name] * len(rows[0]) for name in ("before", "after") if errors is not None] + rows
    figure = new_figure(10, 0.8 + 2.6 * len(rows), managed=managed)
    panels = figure.subplot_mosaic(rows)  # type: ignore[arg-type]
    figure.suptitle(f"Calibration {calibration.id}")
    live = np.flatnonzero(np.isfinite(calibration.noise))
    gains = calibration.gains[live]
    panels["gain"].plot(live, decibels(np.abs(gains) ** 2), "o", color=BEAM, label="gain")
    panels["gain"].plot(live, decibels(calibration.noise[live]), "x", color=SOURCE, label="noise")
    panels["gain"].set(xlabel="channel", ylabel="level (dB)")
    panels["gain"].legend()
    panels["phase"].plot(live, np.angle(gains, deg=True), "o", color=BEAM)
    panels["phase"].set(xlabel="channel", ylabel="phase (degrees)", ylim=(-190, 190), yticks=range(-180, 181, 90))
    for name in rows[-1]:
        panels[name].xaxis.set_major_locator(MaxNLocator(integer=True, nbins=8))
    if errors is not None:
        names, axis = ("azimuth", "elevation"), int(np.ptp(directions, axis=0).argmax())
        titles = {"before": "Before", "after": "After, each angle from a calibration that did not fit it"}
        for (panel, title), error in zip(titles.items(), errors, strict=True):
            for angle in np.flatnonzero(np.ptp(directions, axis=0)):
                panels[panel].plot(
                    directions[:, axis], error[:, angle], "o", ms=4, color=(SOURCE, BEAM)[angle], label=names[angle]
                )
            panels[panel].axhline(0, color="0.4", lw=0.8)
            panels[panel].set(title=title, xlabel=f"source {names[axis]} (degrees)", ylabel="bearing error (degrees)")
            panels[panel].legend()
    for panel in panels.keys() - {"coupling"}:
        panels[panel].grid(alpha=0.25)
    if calibration.has_coupling:
        relative = decibels(np.abs(calibration.matrix) ** 2) - decibels(np.abs(calibration.gains[:, None]) ** 2)
        figure.colorbar(panels["coupling"].imshow(relative, vmin=-40, vmax=0, aspect="auto"), label="coupling (dB)")
        panels["coupling"].set(xlabel="from element", ylabel="into channel")
        panels["coupling"].yaxis.set_major_locator(MaxNLocator(integer=True, nbins=8))
    return figure
