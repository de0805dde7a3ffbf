"""How tracks start, are confirmed, pause, come back and end."""

import math

from arrays.jit.compiled import inlined, routine
from doa_sbl.tracking.kernels.assignment import hit_chance, odds
from doa_sbl.tracking.kernels.motion import measure, offset, set_rate
from doa_sbl.tracking.kernels.state import CANDIDATE, ENDED, FREE, NONE, PAUSED, SENDING, Detections, Tracks

# Log odds. Noise takes a candidate to the first with a chance of about exp(-15), as in Wald's sequential test.
_CONFIRMED, _REFUTED = 15.0, -6.0
_MEMORY = 30.0  # detections over which a track's power and share of frames are averaged
_PAUSE_GAPS = 8.0  # a silence this many times its usual gap is a pause
_HIDDEN_HOLDS, _REMEMBERED_HOLDS = 4.0, 10.0  # how long a track may hide in another, and its number is kept
_CROWDED_DOUBT, _CROWDED_WIDTHS = 8.0, 0.3
_RETURN_SIGMAS, _RETURN_WIDTHS = 3.0, 0.1


@routine
def start(tracks: Tracks, found: Detections, index: int) -> None:
    """Make a candidate of a detection. With no room left, it replaces the longest ended, or the least likely one."""
    track = ended = NONE
    for other in range(len(tracks.stage)):
        if tracks.stage[other] == FREE:
            track, ended = other, NONE
            break
        if tracks.stage[other] == ENDED and (ended == NONE or tracks.seen[other] < tracks.seen[ended]):
            ended = other
        if tracks.stage[other] == CANDIDATE and (track == NONE or tracks.score[other] < tracks.score[track]):
            track = other
    track = track if ended == NONE else ended
    if track == NONE:
        return
    tracks.used = max(tracks.used, track + 1)
    for axis in range(len(tracks.periods)):
        row = track * len(tracks.periods) + axis
        tracks.updated[row] = tracks.place[row] = tracks.rate[row] = tracks.variance[row] = math.nan
    tracks.stage[track], tracks.score[track], tracks.power[track] = CANDIDATE, 0.0, found.powers[index]
    tracks.hits[track] = tracks.looks[track] = 0.0
    _take(tracks, track, found, index)
    for axis in range(len(tracks.periods)):
        set_rate(tracks, track * len(tracks.periods) + axis, found.rates[index, axis])


@routine
def hit(tracks: Tracks, track: int, found: Detections) -> None:
    index = tracks.taken[track]
    if tracks.stage[track] == CANDIDATE:
        tracks.score[track] += math.log(odds(tracks, track, found, index))
    kept = 1 - 1 / _MEMORY
    tracks.hits[track] = kept * tracks.hits[track] + 1
    tracks.looks[track] = kept * tracks.looks[track] + tracks.misses[track] + 1
    tracks.power[track] += (found.powers[index] - tracks.power[track]) / (tracks.hits[track] + 1)
    _take(tracks, track, found, index)


@routine
def _take(tracks: Tracks, track: int, found: Detections, index: int) -> None:
    doubt = _crowding(tracks, track, found, index) if tracks.stage[track] == SENDING else 1.0
    for axis in range(len(tracks.periods)):
        value, row = found.places[index, axis], track * len(tracks.periods) + axis
        if not math.isnan(value):
            measure(tracks, row, value, doubt * found.variances[index, axis], found.widths[index, axis])
    tracks.taken[track] = tracks.latest[track] = index
    tracks.misses[track], tracks.seen[track] = 0.0, tracks.now


@inlined
def _crowding(tracks: Tracks, track: int, found: Detections, index: int) -> float:
    """A factor on a detection's variance. Close sources are resolved mostly when noise moves them apart."""
    nearest, size = math.inf, len(tracks.periods)
    for other in range(tracks.used):
        if other != track and tracks.stage[other] == SENDING:
            apart = 0.0
            for axis in range(tracks.telling):
                between = offset(tracks, axis, tracks.place[other * size + axis] - tracks.place[track * size + axis])
                apart = max(apart, abs(between) / found.widths[index, axis])
            nearest = min(nearest, apart)
    return 1 + _CROWDED_DOUBT * math.exp(-((nearest / _CROWDED_WIDTHS) ** 2))


@routine
def miss(tracks: Tracks, track: int) -> None:
    """A frame without a detection of its own."""
    stage, silence = tracks.stage[track], tracks.now - tracks.seen[track]
    if stage == CANDIDATE:
        tracks.score[track] += math.log(1 - hit_chance(tracks, track))
        if tracks.score[track] < _REFUTED:
            tracks.stage[track] = FREE
    tracks.misses[track] += tracks.blend[track] == NONE
    if stage == SENDING and tracks.misses[track] * tracks.hits[track] > _PAUSE_GAPS * tracks.looks[track]:
        tracks.stage[track] = stage = PAUSED
    if stage == PAUSED and silence > tracks.hold:
        tracks.stage[track] = ENDED
    if stage == ENDED and silence > _REMEMBERED_HOLDS * tracks.hold:
        tracks.stage[track] = FREE
    if stage == SENDING and tracks.blend[track] != NONE and silence > _HIDDEN_HOLDS * tracks.hold:
        for other in range(tracks.used):  # they are one source by now, and the oldest track keeps it
            if tracks.blend[other] == tracks.blend[track] and tracks.number[other] < tracks.number[track]:
                tracks.stage[track] = ENDED


@routine
def confirm(tracks: Tracks, track: int, found: Detections) -> None:
    """Let a candidate that has proved itself continue a silent track, or give it a new number."""
    if tracks.score[track] < _CONFIRMED:
        return
    index, earlier, least = tracks.taken[track], NONE, 1.0
    for other in range(tracks.used):
        if tracks.stage[other] >= SENDING and tracks.taken[other] == NONE:
            apart = _apart(tracks, other, track, found, index)
            if apart < least:
                earlier, least = other, apart
    tracks.stage[track] = SENDING
    if earlier == NONE:
        tracks.numbered += 1
        tracks.number[track] = tracks.numbered
    elif tracks.stage[earlier] == PAUSED and odds(tracks, earlier, found, index) > 1:
        tracks.stage[earlier], tracks.stage[track] = SENDING, FREE  # what it had learned of the motion still holds
        _take(tracks, earlier, found, index)
    else:
        tracks.number[track], tracks.stage[earlier] = tracks.number[earlier], FREE


@inlined
def _apart(tracks: Tracks, old: int, new: int, found: Detections, index: int) -> float:
    """Below 1 if the new track is where the old one was heading, or where it was last seen."""
    ahead = behind = 0.0
    for axis in range(tracks.telling):
        was, row, width = old * len(tracks.periods) + axis, new * len(tracks.periods) + axis, found.widths[index, axis]
        doubt = _RETURN_SIGMAS * math.sqrt(tracks.variance[was] + tracks.variance[row])
        reach, moved = _RETURN_WIDTHS * width + min(doubt, width), tracks.place[row] - tracks.place[was]
        ahead = max(ahead, abs(offset(tracks, axis, moved)) / reach)
        moved += tracks.rate[was] * (tracks.now - tracks.updated[was])
        behind = max(behind, abs(offset(tracks, axis, moved)) / reach)
    return min(ahead, 0.5 + 0.5 * behind)
