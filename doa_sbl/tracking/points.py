"""Follows points in any coordinates: angles, a frequency, or x and y."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.tracking.kernels import follow as loop
from doa_sbl.tracking.kernels.motion import AGILITY
from doa_sbl.tracking.kernels.state import NONE, Detections, Tracks

MOST_TRACKS = 256  # at one time, candidates included
_ROWS_AT_ONCE = 1 << 14
_PER_TRACK = ("stage", "number", "score", "hits", "looks", "misses", "seen", "power", "latest", "taken", "blend")
_PER_COORDINATE = ("updated", "scatter", "surprise", "place", "rate", "variance")

Columns = dict[str, NDArray[Any]]


class Coordinate(NamedTuple):
    extent: float  # over which false detections spread
    period: float = 0.0  # 0 if it does not wrap
    unit: float = 1.0  # an ordinary source moves by a few of these in a second


class Points(NamedTuple):
    """K detections in D coordinates, in the order of their frames."""

    frame: NDArray[np.intp]  # (K,) counted from 0
    places: Reals  # (K, D); NaN is allowed in a coordinate that does not tell sources apart
    errors: Reals  # (K, D) standard errors
    widths: Reals  # (K, D) sources closer than this in every coordinate may come as one detection
    powers: Reals  # (K,)
    labels: Columns  # (K,) each; a track carries those of its last detection
    rates: Reals | None = None  # (K, D) a second, that a new track starts with; 0 by default


class Followed(NamedTuple):
    """R rows, one for each confirmed track in each frame, by frame and number."""

    frame: NDArray[np.intp]
    number: NDArray[np.int64]
    is_measured: NDArray[np.bool_]
    age: Reals  # seconds since its last detection
    places: Reals  # (R, D), not wrapped
    rates: Reals  # (R, D) a second
    errors: Reals  # (R, D)
    labels: Columns


def powers_of(detections: Columns) -> Reals:
    return 10 ** (np.nan_to_num(detections["power_db"]).clip(-1000, 1000) / 10)


class PointTracker:
    """The result does not depend on how the frames are cut into calls.

    Args:
        coordinates: the first `telling` of them tell sources apart, and the others are only smoothed.
        clutter: false detections in a frame, at least. More are learned.
        hold: seconds for which a silent track gives rows.
    """

    def __init__(self, coordinates: Sequence[Coordinate], telling: int, clutter: float, hold: float) -> None:
        extents, periods, self._units = np.array(coordinates, float).T
        states = MOST_TRACKS * len(coordinates)
        arrays: dict[str, Any] = {name: np.zeros(MOST_TRACKS) for name in _PER_TRACK}
        arrays |= {name: np.zeros(states) for name in _PER_COORDINATE}
        self._tracks = Tracks(
            periods=periods / self._units,
            telling=telling,
            volume=math.prod((extents / self._units)[:telling]),
            least_clutter=clutter,
            hold=hold,
            filters=np.zeros((states, len(AGILITY), 6)),
            mixed=np.zeros((len(AGILITY), 6)),
            **arrays,
        )
        self._buffer = np.empty((_ROWS_AT_ONCE, loop.STATE + 3 * len(coordinates)))
        self._labels: Columns = {}  # of each track's last detection

    def follow(self, times: Reals, points: Points) -> Followed:
        """Take the next frames, which are at `times` (F,) in seconds."""
        found = Detections(
            times=times,
            starts=np.searchsorted(points.frame, np.arange(len(times) + 1)),
            places=points.places / self._units,
            variances=(points.errors / self._units) ** 2,
            widths=points.widths / self._units,
            rates=np.zeros_like(points.places) if points.rates is None else points.rates / self._units,
            powers=points.powers,
            owners=np.full(len(points.frame), NONE),
        )
        self._tracks.latest[:] = np.arange(-MOST_TRACKS, 0)
        frame, pieces = 0, [self._buffer[:0]]
        while frame < len(times):
            frame, count = loop.follow(self._tracks, found, frame, self._buffer)
            pieces.append(self._buffer[:count].copy())
        rows = np.concatenate(pieces)
        rows = rows[np.lexsort((rows[:, loop.NUMBER], rows[:, loop.FRAME]))]
        places, rates, variances = (rows[:, loop.STATE + part :: 3] for part in range(3))
        return Followed(
            rows[:, loop.FRAME].astype(np.intp),
            rows[:, loop.NUMBER].astype(np.int64),
            rows[:, loop.IS_MEASURED] > 0,
            rows[:, loop.AGE],
            places * self._units,
            rates * self._units,
            np.sqrt(variances) * self._units,
            self._carry(points.labels, rows[:, loop.LATEST].astype(np.intp)),
        )

    def _carry(self, labels: Columns, latest: NDArray[np.intp]) -> Columns:
        """The labels of these detections. Those of earlier calls come last, where a negative index finds them."""
        carried = {}
        for name, values in labels.items():
            earlier = self._labels[name] if name in self._labels else np.zeros(MOST_TRACKS, values.dtype)
            known = np.concatenate([values, earlier])
            carried[name], self._labels[name] = known[latest], known[self._tracks.latest]
        return carried
