"""What the tracker keeps between frames, and the detections that it is given."""

from arrays.jit.structs import Indices, Real1, Real2, Real3, Struct

# A track's stages. One that is SENDING takes detections. One that is PAUSED or ENDED waits for a CANDIDATE to prove
# that its source is back, so that noise can neither move it nor keep it alive. Only SENDING and PAUSED give rows.
FREE, CANDIDATE, SENDING, PAUSED, ENDED = range(5)
NONE = -1


class Detections(Struct):
    """K detections in D coordinates, in the order of their F frames."""

    times: Real1  # (F,) seconds
    starts: Indices  # (F + 1,) each frame's first detection
    places: Real2  # (K, D); NaN for a coordinate that was not measured
    variances: Real2  # (K, D)
    widths: Real2  # (K, D) sources closer than this in every coordinate may come as one detection
    rates: Real2  # (K, D) that a new track starts with
    powers: Real1  # (K,)
    owners: Indices  # (K,) the track that has taken it, or NONE


class Tracks(Struct):
    """Room for T tracks. Arrays of T * D rows have one for each coordinate of each track."""

    periods: Real1  # (D,) 0 for a coordinate that does not wrap
    telling: int  # this many coordinates, the first, tell sources apart; the others are only smoothed
    volume: float  # over which false detections spread, in the telling coordinates
    least_clutter: float  # false detections in a frame
    hold: float  # seconds

    now: float = 0.0
    frames: int = 0
    clutter: float = 0.0  # as learned
    numbered: int = 0
    used: int = 0  # all tracks from this one on are FREE

    stage: Indices
    number: Indices
    score: Real1  # of a candidate: the log odds of a source against noise
    hits: Real1  # recent frames with a detection
    looks: Real1  # recent frames, up to the last detection
    misses: Real1  # frames since then
    seen: Real1  # the time of the last detection
    power: Real1
    latest: Indices  # the last detection; for one of an earlier call, the track less T
    taken: Indices  # the detection of this frame, or NONE
    blend: Indices  # the detection of this frame in which it may be hidden, or NONE

    filters: Real3  # (T * D, models, 6): see motion.py
    mixed: Real2  # (models, 6) work space
    updated: Real1  # (T * D,) the time for which the filters stand; NaN before the first measurement
    scatter: Real1  # (T * D,) the measurements' real variance over the one that they state
    surprise: Real1  # (T * D,) the last innovation, in stated standard errors
    place: Real1  # (T * D,) now, over all models
    rate: Real1
    variance: Real1
