"""The tracker's loop over frames."""

from arrays.jit.compiled import inlined, kernel
from arrays.jit.structs import Real2
from doa_sbl.tracking.kernels.assignment import assign
from doa_sbl.tracking.kernels.blends import find_blends, share
from doa_sbl.tracking.kernels.life import confirm, hit, miss, start
from doa_sbl.tracking.kernels.motion import predict
from doa_sbl.tracking.kernels.state import CANDIDATE, FREE, NONE, PAUSED, SENDING, Detections, Tracks

# The columns of a row. From STATE on, each coordinate has its place, rate and variance.
FRAME, NUMBER, LATEST, IS_MEASURED, AGE, STATE = range(6)
_FIRST_FRAMES, _CLUTTER_FRAMES = 20, 500  # over which the clutter is averaged, at first and in the end


@kernel
def follow(tracks: Tracks, found: Detections, frame: int, rows: Real2) -> tuple[int, int]:
    """Go on from `frame` while `rows` has room. Returns the next frame, and the count of rows."""
    count = 0
    while frame < len(found.times) and count + len(tracks.stage) <= len(rows):
        _advance(tracks, found.times[frame])
        _use(tracks, found, found.starts[frame], found.starts[frame + 1])
        for track in range(tracks.used):
            if SENDING <= tracks.stage[track] <= PAUSED:
                _report(tracks, track, frame, rows, count)
                count += 1
        frame += 1
    return frame, count


@inlined
def _advance(tracks: Tracks, now: float) -> None:
    if now < tracks.now:  # a clock that steps back leaves nothing to predict from
        for track in range(tracks.used):
            tracks.stage[track] = FREE
    tracks.now = now
    tracks.frames += 1
    while tracks.used and tracks.stage[tracks.used - 1] == FREE:
        tracks.used -= 1
    for track in range(tracks.used):
        tracks.taken[track] = tracks.blend[track] = NONE
        if tracks.stage[track] != FREE:
            for axis in range(len(tracks.periods)):
                predict(tracks, track * len(tracks.periods) + axis)


@inlined
def _use(tracks: Tracks, found: Detections, first: int, stop: int) -> None:
    """One frame's detections. Confirmed tracks choose first."""
    for stage in range(SENDING, CANDIDATE - 1, -1):
        assign(tracks, stage, found, first, stop)
        if stage == SENDING:
            find_blends(tracks, found, first, stop)
    for index in range(first, stop):
        share(tracks, found, index)
    for track in range(tracks.used):
        if tracks.taken[track] != NONE:
            hit(tracks, track, found)
        elif tracks.stage[track] != FREE:
            miss(tracks, track)
    strays = 0
    for track in range(tracks.used):
        if tracks.stage[track] == CANDIDATE:
            confirm(tracks, track, found)
            # Candidates that have missed frames are mostly clutter, and would hide its rate.
            strays += tracks.taken[track] != NONE and tracks.looks[track] > tracks.hits[track]
    for index in range(first, stop):
        if found.owners[index] == NONE:
            start(tracks, found, index)
            strays += 1
    tracks.clutter += (strays - tracks.clutter) / min(tracks.frames + _FIRST_FRAMES, _CLUTTER_FRAMES)


@inlined
def _report(tracks: Tracks, track: int, frame: int, rows: Real2, count: int) -> None:
    row = rows[count]
    row[FRAME], row[NUMBER], row[LATEST] = frame, tracks.number[track], tracks.latest[track]
    row[IS_MEASURED], row[AGE] = tracks.taken[track] != NONE, tracks.now - tracks.seen[track]
    for axis in range(len(tracks.periods)):
        at, state = track * len(tracks.periods) + axis, STATE + 3 * axis
        row[state], row[state + 1], row[state + 2] = tracks.place[at], tracks.rate[at], tracks.variance[at]
