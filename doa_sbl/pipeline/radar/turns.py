"""The snapshots that a cell gives at its Doppler wraps, and what a waveform's empty bands say of each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.model.chirp import Chirp
from doa_sbl.pipeline.radar.decoding import decode
from doa_sbl.pipeline.radar.detection import Detections
from doa_sbl.pipeline.radar.range_doppler import Indices, RangeDoppler

_CONTENDERS = 2  # turns whose directions are found, where empty bands rank them
_CROSSTALK = 0.01  # share of a band's power that a phase shifter's errors may put in another


class Turns(NamedTuple):
    snapshots: NDArray[np.complex128]  # (T, C, M) with no gains
    of_wrap: Indices  # (C, W) the turn behind each wrap
    cost: Reals  # (C, W) negative log likelihood


def turn_count(chirp: Chirp, unwrap: bool) -> int:
    """In how many ways a cell is decoded."""
    return chirp.loop_chirps if unwrap or chirp.has_empty_bands else 1


def all_turns(
    spectrum: RangeDoppler, doppler: Indices, ranges: Indices, bins: Reals, unwrap: bool
) -> tuple[NDArray[np.complex128], Reals]:
    """(T, C, M) these cells at the Doppler shifts `bins` and each further wrap, and (T, C) the share of power kept."""
    chirp, recorded = spectrum.chirp, spectrum.cells[doppler, :, ranges]
    snapshots = decode(recorded, bins + chirp.loops * np.arange(turn_count(chirp, unwrap))[:, None], chirp)
    if not chirp.has_empty_bands:
        return snapshots, np.ones(snapshots.shape[:2])
    kept = np.abs(snapshots) ** 2 @ spectrum.weights[chirp.channel_order] ** 2
    return snapshots, kept / (np.abs(recorded.astype(complex)) ** 2 @ spectrum.weights**2)


def likely_turns(spectrum: RangeDoppler, found: Detections, shifts: Reals, first: Indices, unwrap: bool) -> Turns:
    """The turns to try for the Doppler shifts (C, W), a wrap apart. `first` (C,) is the likeliest column so far."""
    chirp, each = spectrum.chirp, np.arange(len(shifts))
    snapshots, kept = all_turns(spectrum, found.doppler, found.ranges, shifts[each, first], unwrap)
    of_wrap = (np.arange(shifts.shape[1]) - first[:, None]) % len(snapshots)
    if not chirp.has_empty_bands:
        return Turns(snapshots, of_wrap, np.zeros(shifts.shape))

    # At a wrong wrap, the power of at least one transmitter would lie in a band that should be empty.
    power, channels = spectrum.power[found.doppler, found.ranges], np.count_nonzero(spectrum.weights)
    lost = (kept.max(axis=0) - kept) * channels * power / (found.noise + _CROSSTALK * power)
    order = np.argsort(lost, axis=0)
    rank = np.argsort(order, axis=0)[of_wrap, each[:, None]]
    half = chirp.loops * chirp.loop_chirps / 2
    is_open = (rank < _CONTENDERS) & (unwrap | ((-half <= shifts) & (shifts < half)))
    cost = np.where(is_open, lost[of_wrap, each[:, None]], np.inf)
    return Turns(snapshots[order[:_CONTENDERS], each], np.minimum(rank, _CONTENDERS - 1), cost)
