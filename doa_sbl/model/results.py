"""What a block of frames gave."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doa_sbl.model.frames import Block
from doa_sbl.model.notes import Note, distinct
from doa_sbl.model.tabular import Tabular

# The columns that describe a source, each with how it is read from an `Estimate` or `Estimates`.
SOURCE_COLUMNS: dict[str, Callable[[Any], NDArray[np.float64]]] = {
    "azimuth_deg": lambda sources: sources.azimuth,
    "elevation_deg": lambda sources: sources.elevation,
    "power_db": lambda sources: decibels(sources.power),
    "snr_db": lambda sources: sources.snr_db,
    "azimuth_std_deg": lambda sources: sources.azimuth_std,
    "elevation_std_deg": lambda sources: sources.elevation_std,
    "distance_wavelengths": lambda sources: sources.distance_in(None),
    "distance_m": lambda sources: sources.distance_in("m"),
    "spread_deg": lambda sources: np.where(sources.spread > 0, sources.spread, np.nan),
}
COLUMNS = ("frame", "time_s", *SOURCE_COLUMNS)  # of a table, after `capture`


def decibels(power: ArrayLike) -> NDArray[np.float64]:
    """10 log10 of a power, with a finite floor for 0."""
    return 10 * np.log10(np.maximum(power, 1e-300))


def with_bearings(columns: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """The rows less those of sources that may be straight overhead, whose azimuth is chance. A radar's points stay."""
    if "x_m" in columns or not (is_overhead := np.asarray(columns.get("azimuth_std_deg", 0)) >= 180).any():
        return columns
    return {name: values[~is_overhead] for name, values in columns.items()}


class RadarScope(NamedTuple):
    """How far a radar sees in m and m/s, and the size of its bins."""

    max_range: float
    max_velocity: float
    range_step: float
    velocity_step: float


class Scope(NamedTuple):
    """Where an array looks, and how finely."""

    spans: tuple[float, float]  # degrees of azimuth and of elevation; 0 for a fixed angle
    spread: tuple[float, ...]  # the 3 x 3 covariance of the elements' positions, in wavelengths
    sample_rate: float  # Hz; 0 if not known
    radar: RadarScope | None = None


class Timeline(NamedTuple):
    """What tracks need beside the rows."""

    frames: dict[str, NDArray[Any]]  # the columns that describe a frame, for every frame, empty ones too
    scope: Scope


@dataclass(frozen=True)
class Results(Tabular):
    """One row a source, in the order of the frames."""

    columns: dict[str, NDArray[Any]]  # `COLUMNS`, then any that the kind of capture adds; NaN where unknown
    frames: int
    empty: int = 0  # frames with no source
    failed: dict[int, str] = field(default_factory=dict)  # the cause, by frame number
    notes: tuple[str, ...] = ()
    estimates: Any = None  # `[i]` gives the `Estimate` of the block's frame i; for radar, its range-Doppler picture
    block: Block | None = field(default=None, repr=False)  # that the rows came from
    timeline: Timeline | None = None  # with `tracks` only


@dataclass
class Tally:
    """Running totals over blocks."""

    frames: int = 0
    empty: int = 0
    failed: int = 0
    sources: int = 0
    first_failure: str = ""
    notes: dict[Note, None] = field(default_factory=dict)  # the first on each topic, in order

    def add(self, results: Results) -> None:
        self.frames += results.frames
        self.empty += results.empty
        self.failed += len(results.failed)
        self.sources += len(results.columns["frame"])
        self.notes = dict.fromkeys(distinct([*self.notes, *results.notes]))
        if results.failed and not self.first_failure:
            self.first_failure = "Frame {}: {}".format(*min(results.failed.items()))

    def __str__(self) -> str:
        return f"frames read {self.frames}, empty {self.empty}, failed {self.failed}; sources {self.sources}"


def add_tally(total: Tally, later: Tally) -> None:
    """Add to `total` the totals of frames that follow it."""
    total.frames += later.frames
    total.empty += later.empty
    total.failed += later.failed
    total.sources += later.sources
    total.first_failure = total.first_failure or later.first_failure
    total.notes = dict.fromkeys(distinct([*total.notes, *later.notes]))
