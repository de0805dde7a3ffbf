"""The steps from one radar frame to its points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.angles import unit_vectors
from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.estimation import remarks
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.notes import NoteKind
from doa_sbl.model.results import decibels
from doa_sbl.model.settings import Settings
from doa_sbl.model.taper import noise_gain
from doa_sbl.pipeline.radar.angles import AngleFinder
from doa_sbl.pipeline.radar.cells import AZIMUTH, AZIMUTH_STD, ELEVATION, ELEVATION_STD, Cells
from doa_sbl.pipeline.radar.detection import MAX_CELLS, Detections, detect, noise_floor
from doa_sbl.pipeline.radar.picture import POINT_COLUMNS, RadarPicture
from doa_sbl.pipeline.radar.range_doppler import Indices, RangeDoppler, signed
from doa_sbl.pipeline.radar.squint import squint
from doa_sbl.pipeline.radar.targets import Targets, as_fitted, place
from doa_sbl.pipeline.radar.walk import Walk
from doa_sbl.sources.radar.mounting import corrections, in_time_order

_SILENT = 0.01  # of the typical channel's noise power
_MIRRORED = 0.9  # share of the power in the far half of the ranges that hints at swapped I and Q
_SWAPPED = NoteKind(
    "Nearly all the power lies in the far half of the ranges. If the targets were not there, "
    "I and Q are swapped: set `iq_order` to the other order."
)


def run_chain(
    frame: NDArray[Any], chirp: Chirp, finder: AngleFinder, settings: Settings, workers: int | None
) -> RadarPicture | None:
    """The picture of a frame (loops, channels, samples), or None if that is not finite."""
    array = finder.focus.array
    # Half of the false-alarm rate goes to cells of noise, and half to a target too many in a true cell.
    false_alarm = settings.false_alarm / 2

    # Transform over range and Doppler.
    spectrum = RangeDoppler(frame, chirp, settings.remove_clutter, in_time_order(chirp, array.channel_weights))
    if not np.isfinite(spectrum.power.max()):
        return None
    silent = _silent_channels(spectrum, array)
    gains = corrections(chirp, array) * ~silent

    # Detect cells, and place each between the bins.
    found = _detect(spectrum, array, settings, false_alarm)
    offsets = spectrum.offsets(found.doppler, found.ranges)
    bins = signed(found.doppler + offsets[0], chirp.loops)
    ranges = (found.ranges + offsets[1]) * chirp.range_step - chirp.range_bias

    # Take one snapshot a cell, at the Doppler wrap that its walk in range suggests.
    walk = Walk(spectrum, found, bins, offsets) if settings.unwrap_velocity else None
    wraps = walk.choose() if walk else 0
    snapshots = spectrum.snapshots(found.doppler, found.ranges, bins + wraps * chirp.loops) * gains
    noise = found.noise * np.mean(np.abs(gains[~silent]) ** 2)

    # Find the directions, which may call for another wrap.
    cells = Cells.new(snapshots, finder.focus.bands(ranges), offsets[1], noise)
    wraps = wraps + finder.solve(cells, false_alarm, workers)

    # Give each target its own range and velocity, and list the points.
    shifts = bins + chirp.loops * (walk.choose(wraps) if walk else 0)
    targets = as_fitted(cells, offsets[0])
    if settings.n_sources is None:
        place(targets, cells, found, spectrum, shifts, gains, finder.focus)
    points = _list_points(finder, cells, targets, shifts - offsets[0], found.ranges, chirp)
    notes = _notes(finder, spectrum, found, points, np.flatnonzero(silent))
    return RadarPicture(points, notes, spectrum, found, cells, gains, finder)


def _silent_channels(spectrum: RangeDoppler, array: SensorArray) -> NDArray[np.bool_]:
    """(M,) True for the elements in use that hear next to nothing."""
    levels = spectrum.channel_levels[spectrum.chirp.channel_order]
    return array.in_use & (levels < _SILENT * np.sort(levels[array.in_use])[array.in_use.sum() // 2])


def _detect(spectrum: RangeDoppler, array: SensorArray, settings: Settings, false_alarm: float) -> Detections:
    noise = np.maximum(noise_floor(spectrum), (settings.noise_variance or 0) * noise_gain(spectrum.chirp))
    return detect(spectrum, noise, false_alarm, settings.min_range, squint(array, spectrum.chirp))


def _list_points(
    finder: AngleFinder, cells: Cells, targets: Targets, doppler: Reals, bins: Indices, chirp: Chirp
) -> dict[str, Reals]:
    """`doppler` and `bins` (C,) are the cells' unwrapped Doppler bins and their range bins."""
    cell, rank = np.nonzero(finder.are_shown(cells) & targets.is_own)
    velocities = (doppler[cell] + targets.across[cell, rank]) * chirp.velocity_step
    ranges = (bins[cell] + targets.along[cell, rank]) * chirp.range_step - chirp.range_bias
    ranges -= velocities * chirp.centre_frequency / chirp.slope  # the Doppler shift adds to the beat
    rows, power_db = cells.rows[cell, rank], decibels(targets.power[cell, rank])
    places = ranges * unit_vectors(rows[:, [AZIMUTH, ELEVATION]]).T
    columns = (
        *(rows[:, AZIMUTH], rows[:, ELEVATION], power_db, power_db - decibels(cells.noise[cell])),
        *(rows[:, AZIMUTH_STD], rows[:, ELEVATION_STD], ranges, velocities, *places),
    )
    return dict(zip(POINT_COLUMNS, columns, strict=True))


def _notes(
    finder: AngleFinder, spectrum: RangeDoppler, found: Detections, points: dict[str, Reals], silent: NDArray[np.intp]
) -> list[str]:
    directions = np.stack([points["azimuth_deg"], points["elevation_deg"]], axis=1)
    notes = remarks.notes(finder.task, directions, silent, unsettled=False)
    if len(found.ranges) == MAX_CELLS:
        notes.append(f"Only the strongest {MAX_CELLS} cells of a frame are kept.")
    profile = spectrum.power.sum(axis=0)[2:-1]  # as much of each end, for real samples fill both alike
    if profile[(len(profile) + 1) // 2 :].sum() > _MIRRORED * profile.sum():
        notes.append(_SWAPPED())
    return notes
