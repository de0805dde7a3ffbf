"""What a tracker must know of an array: where it looks, and how wide its beam is. It loads no compiled code."""

import functools
import math

import numpy as np

from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from arrays.view import Limits, field_of_view
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.results import RadarScope, Scope
from doa_sbl.model.settings import Settings

_WIDTH_BY_SPREAD = math.degrees(0.886 / math.sqrt(12))  # a line's half-power width times its rms length in wavelengths
_WIDEST = 60.0


def check_tracking(settings: Settings) -> None:
    if settings.track_rate is not None and not settings.tracks:
        raise InputError("--track-rate thins the rows of tracks. Add --tracks, or leave it out.")
    if settings.track_rate is not None and not 0 < settings.track_rate < math.inf:
        raise InputError(f"The track rate must be above 0 rows a second, not {settings.track_rate:g}.")
    if not 0 < settings.track_hold < math.inf:
        raise InputError(f"A track must be held for more than 0 seconds, not {settings.track_hold:g}.")
    if settings.object_gap is not None and not settings.tracks:
        raise InputError("--object-gap groups radar points for tracks. Add --tracks, or leave it out.")
    if settings.object_gap is not None and not 0 < settings.object_gap < math.inf:
        raise InputError(f"The gap within an object must be more than 0 m, not {settings.object_gap:g}.")


def scope_of_block(block: Block, settings: Settings) -> Scope:
    if block.chirp:
        if block.time_s is None:
            raise InputError("Objects cannot be followed without the frames' times. Give the chirp its frame_seconds.")
        return scope_of_radar(block.chirp, settings.max_range)
    if settings.track_rate and block.time_s is None:
        raise InputError("These frames have no times, so --track-rate cannot thin them. Add --sample-rate.")
    frequency = None
    if block.kind == "wideband":
        middle = sum(settings.band) / 2 if settings.band else (block.sample_rate or 0) / 4
        frequency = block.array.frequency if np.iscomplexobj(block.data) else middle
    return scope_of(block.array, settings.azimuth, settings.elevation, frequency, block.sample_rate)


def scope_of_radar(chirp: Chirp, max_range: float | None) -> Scope:
    sizes = min(chirp.max_range, max_range or math.inf), chirp.max_velocity, chirp.range_step, chirp.velocity_step
    return Scope((0.0, 0.0), (), 0.0, RadarScope(*map(float, sizes)))


@functools.lru_cache(maxsize=8)
def scope_of(
    array: SensorArray, azimuth: Limits, elevation: Limits, frequency: float | None, sample_rate: float | None
) -> Scope:
    """`frequency` in Hz is for an array that has none of its own."""
    array = array.changed(frequency=frequency) if frequency else array
    view = field_of_view(array, azimuth, elevation)[1]
    if array.patterns is None:
        spread = np.cov(array.positions[array.in_use].T, bias=True)
    else:
        from arrays.beam import Beam

        beam = Beam(array, azimuth, elevation)
        spread = np.eye(3) * (_WIDTH_BY_SPREAD / min(map(beam.width, beam.free))) ** 2
    spans = float(view.azimuth.high - view.azimuth.low), float(view.elevation.high - view.elevation.low)
    return Scope(spans, tuple(spread.ravel().tolist()), float(sample_rate or 0))


def beam_widths(scope: Scope, azimuth: Reals, elevation: Reals) -> Reals:
    """(2, K) degrees of azimuth and of elevation, from the elements' spread across each direction."""
    turn, tilt = np.radians(azimuth), np.radians(elevation)
    cos, sin, flat, rise = np.cos(turn), np.sin(turn), np.cos(tilt), np.sin(tilt)
    across = np.array([[-sin * flat, cos * flat, 0 * flat], [-cos * rise, -sin * rise, flat]])
    # Summed term by term, since a matrix product rounds by the length of the block.
    terms = (value * across[:, at // 3] * across[:, at % 3] for at, value in enumerate(scope.spread) if value)
    spread = sum(terms, np.zeros((2, len(turn))))
    return _WIDTH_BY_SPREAD / np.sqrt(np.maximum(spread, (_WIDTH_BY_SPREAD / _WIDEST) ** 2))
