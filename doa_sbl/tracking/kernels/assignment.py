"""Which of a frame's detections belongs to which track."""

import math

from arrays.jit.compiled import inlined, routine
from doa_sbl.tracking.kernels.motion import density, offset
from doa_sbl.tracking.kernels.state import CANDIDATE, NONE, SENDING, Detections, Tracks

_GATE = 36.0  # squared standard errors; it only saves time
_SPLITS = 0.1  # the share of frames in which a source may have a false neighbour within its width


@inlined
def miss_of(tracks: Tracks, track: int, found: Detections, index: int, axis: int) -> float:
    return offset(tracks, axis, found.places[index, axis] - tracks.place[track * len(tracks.periods) + axis])


@routine
def distance(tracks: Tracks, track: int, found: Detections, index: int) -> float:
    """In widths, along the coordinate in which it is greatest."""
    most = 0.0
    for axis in range(tracks.telling):
        most = max(most, abs(miss_of(tracks, track, found, index, axis)) / found.widths[index, axis])
    return most


@inlined
def hit_chance(tracks: Tracks, track: int) -> float:
    """That this frame holds a detection of it, by Laplace's rule of succession."""
    return (tracks.hits[track] + 1) / (tracks.looks[track] + tracks.misses[track] + 2)


@routine
def odds(tracks: Tracks, track: int, found: Detections, index: int) -> float:
    """That a detection is this track's, against its being false."""
    likelihood = hit_chance(tracks, track)
    for axis in range(tracks.telling):
        row, miss = track * len(tracks.periods) + axis, miss_of(tracks, track, found, index, axis)
        variance, width = found.variances[index, axis], found.widths[index, axis]
        if miss * miss > _GATE * (tracks.variance[row] + tracks.scatter[row] * variance) + width * width:
            return 0.0
        if not math.isnan(miss):
            likelihood *= density(tracks, row, miss, variance, width)
    clutter = max(tracks.clutter, tracks.least_clutter) / tracks.volume
    if tracks.stage[track] == CANDIDATE:
        clutter += _split_density(tracks, found, index)
    return likelihood / clutter


@inlined
def _split_density(tracks: Tracks, found: Detections, index: int) -> float:
    """False detections gather beside true ones, and most of all beside two that are hard to tell apart."""
    near = 0
    for other in range(tracks.used):
        near += tracks.stage[other] == SENDING and distance(tracks, other, found, index) < 1
    crowding = 1.0 if near > 1 else near * _SPLITS
    for axis in range(tracks.telling):
        crowding /= found.widths[index, axis]
    return crowding


@routine
def assign(tracks: Tracks, stage: int, found: Detections, first: int, stop: int) -> None:
    """Give the free detections from `first` to `stop` to tracks of one stage.

    Each detection bids for the track that gains most by it, and one that is outbid bids again. Every change raises
    the product of the odds, so the bidding ends. Exchanges then mend what the order of the bids got wrong.
    """
    for start in range(first, stop):
        index = start if found.owners[start] == NONE else NONE
        while index != NONE:
            best, most = NONE, 1.0
            for track in range(tracks.used):
                if tracks.stage[track] == stage:
                    gain = odds(tracks, track, found, index)
                    if gain > most and tracks.taken[track] != NONE:
                        gain /= odds(tracks, track, found, tracks.taken[track])
                    if gain > most:
                        best, most = track, gain
            found.owners[index] = best
            if best == NONE:
                break
            tracks.taken[best], index = index, tracks.taken[best]
    for one in range(first, stop):
        for other in range(first, one):
            _exchange(tracks, stage, found, one, other)


@inlined
def _exchange(tracks: Tracks, stage: int, found: Detections, one: int, other: int) -> None:
    a, b = found.owners[one], found.owners[other]
    if a == NONE or b == NONE or tracks.stage[a] != stage or tracks.stage[b] != stage:
        return
    crossed = odds(tracks, a, found, other)
    if crossed and crossed * odds(tracks, b, found, one) > odds(tracks, a, found, one) * odds(tracks, b, found, other):
        found.owners[one], found.owners[other], tracks.taken[a], tracks.taken[b] = b, a, other, one
