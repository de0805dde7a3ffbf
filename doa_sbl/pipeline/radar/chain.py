"""The steps from one radar frame to its points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.angles import unit_vectors
from arrays.kinds import Complexes, Reals
from arrays.sensor_array import SensorArray
from doa_sbl.estimation import remarks
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.notes import NoteKind
from doa_sbl.model.results import decibels
from doa_sbl.model.settings import Settings
from doa_sbl.model.taper import noise_gain
from doa_sbl.pipeline.radar.angles import AngleFinder, Glance
from doa_sbl.pipeline.radar.board_errors import learn_gains
from doa_sbl.pipeline.radar.bursts import mend
from doa_sbl.pipeline.radar.cells import AZIMUTH, AZIMUTH_STD, ELEVATION, ELEVATION_STD, Cells
from doa_sbl.pipeline.radar.detection import MAX_CELLS, Beams, Detections, detect, noise_floor
from doa_sbl.pipeline.radar.lines import lines_of
from doa_sbl.pipeline.radar.own_motion import are_moving, blur, fit_velocity
from doa_sbl.pipeline.radar.picture import POINT_COLUMNS, RadarPicture
from doa_sbl.pipeline.radar.range_doppler import Indices, RangeDoppler, signed
from doa_sbl.pipeline.radar.squint import squint
from doa_sbl.pipeline.radar.targets import Targets, as_fitted, place
from doa_sbl.pipeline.radar.turns import all_turns, turn_count
from doa_sbl.pipeline.radar.wraps import Wraps, are_off_beam, choose
from doa_sbl.sources.radar.mounting import corrections, in_time_order

_SILENT = 0.01  # of the typical channel's noise power
_MIRRORED = 0.9  # share of the power in the far half of the ranges that hints at swapped I and Q
_MENDED = NoteKind("Bursts, as from another radar, hit {share:.2%} of a frame's samples. They were mended.")
_UNEVEN = 0.15  # rms error of the gains, from which the directions may squint by a degree or more
_LEARNED = NoteKind(
    "The channels' gains differ by {error:.0%} rms. They were learned from the frame, but all directions may be off "
    "by some degrees alike. Calibrate on a reflector to remove that."
)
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

    # Mend other radars' bursts, and transform over range and Doppler.
    weights = in_time_order(chirp, array.channel_weights)
    with np.errstate(over="ignore", invalid="ignore"):  # such a frame shows in the spectrum, and is marked as failed
        frame = np.ascontiguousarray(frame, np.complex64)
    frame, mended = mend(frame, chirp, np.ones(chirp.channels) if weights is None else weights)
    spectrum = RangeDoppler(frame, chirp, settings.remove_clutter, weights, settings.max_range)
    if not np.isfinite(spectrum.top):
        return None
    silent = _silent_channels(spectrum, array)
    gains = corrections(chirp, array) * ~silent

    # Detect cells, and place each between the bins.
    found = _detect(spectrum, finder, gains, settings, false_alarm)
    offsets = spectrum.offsets(found.doppler, found.ranges)
    bins = signed(found.doppler + offsets[0], chirp.loops)
    ranges = (found.ranges + offsets[1]) * chirp.range_step - chirp.range_bias

    # Take each cell's snapshots at its Doppler wraps, and correct the errors that all cells share.
    wraps, bands = Wraps(spectrum, found, bins, offsets, finder, settings.unwrap_velocity), finder.focus.bands(ranges)

    def glance_with(gains: Complexes) -> Glance:
        noise = found.noise * np.mean(np.abs(gains[~silent]) ** 2)
        return finder.glance(wraps.snapshots * gains, bands, offsets[1], noise)

    glance = glance_with(gains)
    if (errors := learn_gains(finder, glance, wraps, workers)) is not None:
        glance = glance_with(gains := gains / errors)

    # Find the directions at each wrap, then the radar's own velocity, and choose the wraps from all of that.
    cost = finder.try_turns(glance, false_alarm, workers)
    seen = wraps.candidates(glance.tries, cost)
    own = None if settings.remove_clutter else fit_velocity(seen, chirp)
    column, is_sure = choose(seen, ranges, own, chirp)
    each = np.arange(len(bins))
    cells, shifts = glance.tries[wraps.turns[each, column] * len(bins) + each], wraps.shifts[each, column]
    finder.finish(cells, workers)

    # Give each target its own range and velocity, and list the points.
    targets = as_fitted(cells, offsets[0])
    if settings.n_sources is None:
        place(targets, cells, found, spectrum, shifts, gains, finder.focus)
        targets.is_own[finder.are_detours(glance.tries, cost)] = False
        if settings.elevation is None:
            targets.is_own[are_off_beam(cells, array)] = False
    points = _list_points(finder, cells, targets, (shifts - offsets[0], found.ranges), is_sure, own, chirp)
    if settings.max_range is not None:
        points = {name: values[points["range_m"] <= settings.max_range] for name, values in points.items()}
    notes = _notes(finder, spectrum, found, points, np.flatnonzero(silent))
    if mended:
        notes.append(_MENDED(share=mended))
    if errors is not None and (error := float(np.std(errors))) > _UNEVEN:
        notes.append(_LEARNED(error=error))
    return RadarPicture(points, notes, own, spectrum, found, cells, gains, finder)


def _silent_channels(spectrum: RangeDoppler, array: SensorArray) -> NDArray[np.bool_]:
    """(M,) True for the elements in use that hear next to nothing."""
    levels = spectrum.channel_levels[spectrum.chirp.channel_order]
    used = np.sort(levels[in_use := array.in_use])
    return in_use & (levels < _SILENT * used[len(used) // 2])


def _detect(
    spectrum: RangeDoppler, finder: AngleFinder, gains: NDArray[np.complex128], settings: Settings, false_alarm: float
) -> Detections:
    chirp, array, unwrap = finder.chirp, finder.focus.array, settings.unwrap_velocity
    lines = lines_of(array)

    def share(doppler: Indices, ranges: Indices) -> Reals:
        snapshots, kept = all_turns(spectrum, doppler, ranges, signed(doppler, chirp.loops), unwrap)
        left = lines.scan((snapshots * gains).reshape(-1, len(array)))[0]
        return np.max(kept * (1 - left.reshape(kept.shape)), axis=0)

    noise = np.maximum(noise_floor(spectrum), (settings.noise_variance or 0) * noise_gain(chirp))
    beams = Beams(squint(array, chirp), lines.looks * turn_count(chirp, unwrap), lines.count, share)
    return detect(spectrum, noise, false_alarm, settings.min_range, beams)


def _list_points(
    finder: AngleFinder,
    cells: Cells,
    targets: Targets,
    bins: tuple[Reals, Indices],
    is_sure: NDArray[np.bool_],
    own: Reals | None,
    chirp: Chirp,
) -> dict[str, Reals]:
    """`bins` are the cells' unwrapped Doppler bins and their range bins."""
    cell, rank = np.nonzero(finder.are_shown(cells) & targets.is_own)
    velocities = (bins[0][cell] + targets.across[cell, rank]) * chirp.velocity_step
    ranges = (bins[1][cell] + targets.along[cell, rank]) * chirp.range_step - chirp.range_bias
    ranges -= velocities * chirp.centre_frequency / chirp.slope  # the Doppler shift adds to the beat
    rows, power_db = cells.rows[cell, rank], decibels(targets.power[cell, rank])
    toward = unit_vectors(rows[:, [AZIMUTH, ELEVATION]])
    is_moving = are_moving(np.zeros(2) if own is None else own, velocities, toward, blur(rows), chirp)
    radar = np.full((len(cell), 2), np.nan if own is None else own)
    columns = (
        *(rows[:, AZIMUTH], rows[:, ELEVATION], power_db, power_db - decibels(cells.noise[cell])),
        *(rows[:, AZIMUTH_STD], rows[:, ELEVATION_STD], ranges, velocities, *(ranges * toward.T)),
        *(is_moving.astype(float), is_sure[cell].astype(float), *radar.T),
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
    if (
        spectrum.chirp.samples == finder.chirp.samples
        and profile[(len(profile) + 1) // 2 :].sum() > _MIRRORED * profile.sum()
    ):
        notes.append(_SWAPPED())
    return notes
