"""What a result tells the user in words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.estimation.task import Task
from doa_sbl.model.results import decibels


def twins(task: Task, directions: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """For each of the directions (K, 2), the others (T, 2) in the field of view that look the same."""
    from arrays.ambiguity import find_twins

    return find_twins(task.array, directions, task.azimuth, task.elevation)


def notes(task: Task, directions: NDArray[np.float64], dead: NDArray[np.intp], unsettled: bool) -> list[str]:
    """Notes on the sources (K, 2) of one frame or of many."""
    found = [f"Channel {channel} (counted from 0) carries no signal, and was left out." for channel in dead]
    if unsettled:
        found.append("The search stopped before it settled, so a direction may be less exact than its error says.")
    return found


def table(estimate: Any) -> str:
    """An `Estimate` as text."""
    columns = {"azimuth (deg)": _with_errors(estimate.azimuth, estimate.azimuth_std)}
    if estimate.elevation.any():
        columns["elevation (deg)"] = _with_errors(estimate.elevation, estimate.elevation_std)
    columns["power (dB)"] = [f"{value:z.1f}" for value in decibels(estimate.power)]
    columns["SNR (dB)"] = [f"{value:z.1f}" for value in estimate.snr_db]
    cells = [[title, *values] for title, values in columns.items()]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
    lines = ["   ".join(row) for row in zip(*padded, strict=True)] if len(estimate) else ["No sources."]
    return "\n".join([*lines, *estimate.notes])


def _with_errors(angles: NDArray[np.float64], errors: NDArray[np.float64]) -> list[str]:
    return [f"{angle:z.2f} +/- {error:.2f}" for angle, error in zip(angles, errors, strict=True)]
