"""What a result tells the user in words."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.ambiguity import ABOVE_BELOW, FRONT_BACK, GRATING, find_twins, twin_finder
from arrays.sensor_array import SensorArray
from doa_sbl.estimation.task import Task
from doa_sbl.model.notes import NoteKind, as_note
from doa_sbl.model.results import decibels
from doa_sbl.solvers.engine import output

DEAD_CHANNEL = NoteKind(
    "Channel {channel} (counted from 0) carries no signal that fits the others, and was left out.", each="channel"
)
AMBIGUOUS = NoteKind(
    "Ambiguous: {cause}. Narrow the field of view to rule it out; `twins` gives its direction.", each="cause"
)
AMBIGUOUS_IN_BAND = NoteKind("Ambiguous: {cause}. Narrow the field of view to rule it out.", each="cause")
REPEATED = NoteKind(
    "Elements {pairs} (counted from 0) are at the same position. Unless they are a MIMO's virtual elements, "
    "the directions are wrong: correct the positions."
)
HORIZON = NoteKind(
    "Only the horizon was searched, where a source from above can be missed or show as several. "
    "`elevation=0:90` searches the sky, and `elevation=0` drops this note."
)
POOR_FIT = NoteKind(
    "The sources explain only {share:.0%} of the signal, so their errors are wide. Likely causes: an array that is not "
    "calibrated, a wrong unit or frequency, channels cabled in another order, or echoes."
)
CANDIDATE = NoteKind(
    "The best candidate is at {direction} degrees. Noise alone matches it in {chance:.0%} of frames, which is more "
    "often than `false_alarm` allows."
)
UNSETTLED = NoteKind("The search stopped before it settled, so a direction may be less exact than its error says.")

_AMBIGUITIES = {
    FRONT_BACK: "front and back look alike to this array, so a source has a twin at its mirror image",
    ABOVE_BELOW: "above and below look alike to this array, so a source has a twin at its mirror image",
    GRATING: "a source has a twin on a grating lobe, which looks the same to this array",
}
_LISTED = 4
POOR_SHARE = 0.9  # of the signal: phase errors of 20 degrees leave about this much to the sources
_WIDE = 2.0  # wavelengths; across these, 30 degrees of elevation shift the phase by a quarter of a turn


def twins(task: Task, directions: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """For each of the directions (K, 2), the others (T, 2) in the field of view that look the same."""
    return find_twins(task.array, directions, task.azimuth, task.elevation)


def notes(
    task: Task, directions: NDArray[np.float64], dead: NDArray[np.intp], unsettled: bool, is_wideband: bool = False
) -> list[str]:
    """Notes on the sources (K, 2) of one frame or of many."""
    found = dead_notes(dead.tolist()) + _repeat_notes(task.array)
    kinds = twin_finder(task.array, task.azimuth, task.elevation).kinds(directions) if len(directions) else set()
    if is_wideband:  # grating lobes move with the frequency
        kinds.discard(GRATING)
    ambiguous = AMBIGUOUS_IN_BAND if is_wideband else AMBIGUOUS
    found += [ambiguous(cause=cause) for kind, cause in _AMBIGUITIES.items() if kind in kinds]
    if _may_miss_the_sky(task, len(directions)):
        found.append(HORIZON())
    if unsettled:
        found.append(UNSETTLED())
    return found


def fit_notes(task: Task, summary: NDArray[np.float64]) -> list[str]:
    """How well the sources fit a typical frame, or for one snapshot without any, what came closest."""
    shares = summary[summary[:, output.COUNT] > 0, output.EXPLAINED]
    if len(shares):
        return [POOR_FIT(share=np.median(shares))] if 2 * np.count_nonzero(shares < POOR_SHARE) > len(shares) else []
    direction = task.window.in_front(summary[:, output.CANDIDATE_AZIMUTH : output.CANDIDATE_ELEVATION + 1])
    if len(summary) != 1 or summary[0, output.CHANCE] == 1 or not task.window.contains(direction).all():
        return []
    return [CANDIDATE(direction=listed_twins(direction), chance=max(summary[0, output.CHANCE], 0.01))]


def is_ambiguity(note: str) -> bool:
    """Whether a note says that a source has a twin."""
    return as_note(note).kind in (AMBIGUOUS, AMBIGUOUS_IN_BAND)


def _may_miss_the_sky(task: Task, count: int) -> bool:
    """Whether a level array looked at its horizon only by default, and is wide or found nothing."""
    azimuth, elevation = task.whole.azimuth, task.whole.elevation
    if task.elevation is not None or task.array.patterns is not None or elevation.is_free:
        return False
    if task.sky and task.method in ("sbl", "sure-z"):
        return False
    return azimuth.high - azimuth.low == 360 and (not count or np.ptp(task.array.positions, axis=0).max() > _WIDE)


@functools.lru_cache(maxsize=8)
def _repeat_notes(array: SensorArray) -> list[str]:
    pairs = [f"{earlier} and {later}" for earlier, later in array.repeated]
    return [REPEATED(pairs=", ".join(pairs[:_LISTED] + ["..."] * (len(pairs) > _LISTED)))] if pairs else []


def dead_notes(channels: list[int]) -> list[str]:
    return [DEAD_CHANNEL(channel=channel) for channel in channels]


def listed_twins(twins: NDArray[np.float64]) -> str:
    """Directions (T, 2) as text; the first few, if there are many."""
    has_elevation = twins[:, 1].any()
    texts = [f"({az:z.2f}, {el:z.2f})" if has_elevation else f"{az:z.2f}" for az, el in twins[:_LISTED]]
    return ", ".join(texts + ["..."] * (len(twins) > _LISTED))


def table(estimate: Any, unit: str | None) -> str:
    """An `Estimate` as text. `unit` is the array's."""
    columns = {"azimuth (deg)": _with_errors(estimate.azimuth, estimate.azimuth_std)}
    if estimate.elevation.any():
        columns["elevation (deg)"] = _with_errors(estimate.elevation, estimate.elevation_std)
    if np.isfinite(estimate.distance).any():
        texts = [f"{value:.3g}" if np.isfinite(value) else "far" for value in estimate.distance]
        columns[f"distance ({unit or 'wavelengths'})"] = texts
    if estimate.spread.any():
        columns["spread (deg)"] = [f"{value:.2f}" for value in estimate.spread]
    columns["power (dB)"] = [f"{value:z.1f}" for value in decibels(estimate.power)]
    columns["SNR (dB)"] = [f"{value:z.1f}" for value in estimate.snr_db]
    if any(map(is_ambiguity, estimate.notes)):
        columns["twins (deg)"] = [listed_twins(twins) for twins in estimate.twins]
    cells = [[title, *values] for title, values in columns.items()]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
    lines = ["   ".join(row) for row in zip(*padded, strict=True)] if len(estimate) else ["No sources."]
    return "\n".join([*lines, *estimate.notes])


def _with_errors(angles: NDArray[np.float64], errors: NDArray[np.float64]) -> list[str]:
    return [f"{angle:z.2f} +/- {error:.2f}" for angle, error in zip(angles, errors, strict=True)]
