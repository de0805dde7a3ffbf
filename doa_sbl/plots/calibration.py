"""A calibration, and the errors before and after it."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from arrays.calibration import Calibration
from doa_sbl.model.results import decibels
from doa_sbl.plots.figures import BEAM, SOURCE, new_figure

_ANGLES = ("azimuth", "elevation")


def calibration_figure(
    calibration: Calibration, directions: NDArray[np.float64], errors: NDArray[np.float64] | None, *, managed: bool
) -> Figure:
    """`errors` (2, N, 2) are those of azimuth and elevation before and after, at directions (N, 2); all in degrees."""
    if errors is None:
        return _channel_figure(calibration, [], managed)[0]
    titles = {"before": "Before", "after": "After, each angle from a calibration that did not fit it"}
    figure, panels = _channel_figure(calibration, list(titles), managed)
    axis = int(np.ptp(directions, axis=0).argmax())
    for (panel, title), error in zip(titles.items(), errors, strict=True):
        for angle in np.flatnonzero(np.ptp(directions, axis=0)):
            panels[panel].plot(
                directions[:, axis], error[:, angle], "o", ms=4, color=(SOURCE, BEAM)[angle], label=_ANGLES[angle]
            )
        panels[panel].axhline(0, color="0.4", lw=0.8)
        panels[panel].set(title=title, xlabel=f"source {_ANGLES[axis]} (degrees)", ylabel="bearing error (degrees)")
        panels[panel].legend()
    return figure


def blind_figure(
    calibration: Calibration, directions: NDArray[np.float64], misfits: NDArray[np.float64], *, managed: bool
) -> Figure:
    """`misfits` (2, N) are shares of a frame's power before and after, with its source at directions (N, 2)."""
    figure, panels = _channel_figure(calibration, ["misfit"], managed)
    axis, panel = int(np.ptp(directions, axis=0).argmax()), panels["misfit"]
    for label, misfit, colour in zip(("before", "after"), misfits, (SOURCE, BEAM), strict=True):
        panel.plot(directions[:, axis], decibels(misfit), "o", ms=3, color=colour, label=label)
    panel.set(title="Frames that were not fitted", ylabel="misfit (dB)")
    panel.set(xlabel=f"{_ANGLES[axis]} of the strongest source (degrees)")
    panel.legend(ncols=2)
    return figure


def _channel_figure(calibration: Calibration, above: list[str], managed: bool) -> tuple[Figure, dict[str, Any]]:
    """Gains, phases and coupling, below an empty panel for each name in `above`."""
    rows = [["gain", "phase", *["coupling"] * calibration.has_coupling]]
    rows = [[name] * len(rows[0]) for name in above] + rows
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
    for panel in panels.keys() - {"coupling"}:
        panels[panel].grid(alpha=0.25)
    if calibration.has_coupling:
        relative = decibels(np.abs(calibration.matrix) ** 2) - decibels(np.abs(calibration.gains[:, None]) ** 2)
        figure.colorbar(panels["coupling"].imshow(relative, vmin=-40, vmax=0, aspect="auto"), label="coupling (dB)")
        panels["coupling"].set(xlabel="from element", ylabel="into channel")
        panels["coupling"].yaxis.set_major_locator(MaxNLocator(integer=True, nbins=8))
    return figure, panels
