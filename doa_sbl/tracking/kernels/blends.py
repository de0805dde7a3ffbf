"""Sources that cross come as one detection for a while. It tells where their centre is, and nothing of each."""

import math

from arrays.jit.compiled import inlined, routine
from doa_sbl.tracking.kernels.assignment import distance, miss_of
from doa_sbl.tracking.kernels.motion import measure, normal
from doa_sbl.tracking.kernels.state import NONE, SENDING, Detections, Tracks

_CLEARLY_ALONE = 5.0  # log odds
_MISSES_BY_ODDS = 0.3
_BLEND_DOUBT = 2.0  # on its variance, since every track in it uses it


@routine
def find_blends(tracks: Tracks, found: Detections, first: int, stop: int) -> None:
    """Mark each track that has no detection with the nearest one of another track, if that is within a width."""
    for track in range(tracks.used):
        if tracks.stage[track] == SENDING and tracks.taken[track] == NONE:
            least = 1.0
            for index in range(first, stop):
                apart = distance(tracks, track, found, index)
                if found.owners[index] != NONE and apart < least:
                    tracks.blend[track], least = index, apart


@routine
def share(tracks: Tracks, found: Detections, index: int) -> None:
    """If a detection is a blend, take it from its owner, and give each of its tracks the centre's innovation.

    So they turn together, and are not drawn to each other. As far as it fits the owner alone better, it counts as a
    miss for the others, which may have stopped sending.
    """
    owner, members = found.owners[index], 0
    for track in range(tracks.used):
        members += tracks.blend[track] == index
    if not members:
        return
    tracks.blend[owner], alone = index, 0.0
    for axis in range(tracks.telling):
        row = owner * len(tracks.periods) + axis
        miss, spread = _centre(tracks, found, index, axis)
        variance = found.variances[index, axis] * tracks.scatter[row] + tracks.variance[row]
        own_miss = miss_of(tracks, owner, found, index, axis)
        alone += math.log((normal(own_miss, variance) + 1e-200) / (normal(miss, variance + spread) + 1e-200))
    if not alone < _CLEARLY_ALONE:
        for track in range(tracks.used):
            if tracks.blend[track] == index:
                tracks.blend[track] = NONE
        return
    for axis in range(tracks.telling):
        miss, spread = _centre(tracks, found, index, axis)
        variance = _BLEND_DOUBT * (spread + found.variances[index, axis])
        for track in range(tracks.used):
            if tracks.blend[track] == index:
                row = track * len(tracks.periods) + axis
                measure(tracks, row, tracks.place[row] + miss, variance, found.widths[index, axis])
    for track in range(tracks.used):
        if tracks.blend[track] == index:
            tracks.misses[track] = 0.0 if track == owner else max(tracks.misses[track] + _MISSES_BY_ODDS * alone, 0.0)
    tracks.taken[owner] = NONE


@inlined
def _centre(tracks: Tracks, found: Detections, index: int, axis: int) -> tuple[float, float]:
    """The detection's offset from its tracks' centre of power, and their variance about that centre."""
    total = mean = square = 0.0
    for track in range(tracks.used):
        if tracks.blend[track] == index:
            miss, power = miss_of(tracks, track, found, index, axis), tracks.power[track]
            total, mean, square = total + power, mean + power * miss, square + power * miss * miss
    return mean / total, max(square / total - (mean / total) ** 2, 0.0)
