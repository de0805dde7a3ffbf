"""Sources that cross come as one detection for a while. It tells where their centre is, and nothing of each."""

import math

from arrays.jit.compiled import inlined, routine
from doa_sbl.tracking.kernels.assignment import distance, miss_of
from doa_sbl.tracking.kernels.motion import normal, shift
from doa_sbl.tracking.kernels.state import NONE, SENDING, Detections, Tracks

_CLEARLY_ALONE = 2.0  # log odds
_MOST_GAIN = 0.05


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
    """If a detection is a blend, take it from its owner, and move all its tracks alike so that they keep their courses.

    As far as it fits the owner alone better, it counts as a miss for the others, which may have stopped sending.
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
        doubt = tracks.variance[owner * len(tracks.periods) + axis]
        gain = min(doubt / (doubt + spread + found.variances[index, axis]), _MOST_GAIN)
        for track in range(tracks.used):
            if tracks.blend[track] == index:
                shift(tracks, track * len(tracks.periods) + axis, gain * miss)
    for track in range(tracks.used):
        if tracks.blend[track] == index:
            tracks.misses[track] = 0.0 if track == owner else max(tracks.misses[track] + alone, 0.0)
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
