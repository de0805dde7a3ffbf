"""All that the window draws of one frame. It is made on the solver's thread, and never changes."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.estimation.clipping import clipped_channels
from doa_sbl.estimation.remarks import is_ambiguity
from doa_sbl.gui.running.feed import Delivery
from doa_sbl.gui.running.job import Job
from doa_sbl.gui.running.radar_map import Cell, RadarMap, RadarMapper
from doa_sbl.gui.running.spectrum import Ceiling, Spectrum
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results, decibels
from doa_sbl.model.settings import Settings

_MOST_VALUES = 1 << 16  # that the levels are read from, unless one block has more
_SILENT_DB = 60.0  # below the median channel
_SLOW_SECONDS = 0.12  # between readings of the channels and the band

Solve = Callable[[Block, Settings, int | None], Results]


@dataclass(frozen=True)
class Channels:
    level_db: NDArray[np.float64]  # (M,) mean power
    states: NDArray[np.str_]  # (M,) "", "clipping", "dead" or "left out"
    top_db: float

    @classmethod
    def of(cls, blocks: list[Block], dead: Any, ceiling: Ceiling) -> "Channels":
        """From the last of consecutive blocks. `dead` are the channels that the estimator found silent."""
        last = blocks[-1]
        alike = [block for block in blocks if block.data.shape[1:] == last.data.shape[1:]]
        frames = np.concatenate([_by_element(block) for block in alike[-max(_MOST_VALUES // last.data.size, 1) :]])
        frames = np.nan_to_num(frames[-max(_MOST_VALUES // frames[0].size, 1) :], nan=0, posinf=0, neginf=0)
        is_covariance = last.kind == "covariance"
        power = np.abs(frames.diagonal(0, 1, 2)[..., None]) if is_covariance else np.abs(frames, dtype=float) ** 2
        level_db = decibels(power.mean(axis=(0, 2)))
        states = np.full(len(level_db), "", "U8")
        states[[] if is_covariance else clipped_channels(frames)] = "clipping"
        states[dead] = states[level_db < np.median(level_db) - _SILENT_DB] = "dead"
        states[~last.array.in_use] = "left out"
        return cls(level_db, states, ceiling.follow(level_db.max()))

    def is_like(self, other: "Channels") -> bool:
        return np.array_equal(self.states, other.states)


def _by_element(block: Block) -> NDArray[Any]:
    """(F, M, L). Of radar frames, the first loop."""
    return block.data[:, 0, block.chirp.channel_order] if block.chirp else block.data


@dataclass(frozen=True)
class Viewing:
    """Choices that change the picture, and no result."""

    compare: str | None = None  # a second method
    history_seconds: float = 10.0
    cell: Cell | None = None  # that was clicked on a radar's map


class History(NamedTuple):
    image: NDArray[np.uint8]
    marks: NDArray[np.uint8]
    depth: float  # from its top to its bottom
    unit: str


class ReceiverBand(NamedTuple):
    offsets_hz: Reals
    power_db: Reals
    top_db: float
    median_db: float  # steadied, as the top is
    carrier: float  # Hz; 0 if unknown


@dataclass(frozen=True, eq=False)
class Picture:
    frame: int
    arrived: float  # on `time.monotonic`
    array: SensorArray
    spectrum: Spectrum
    compared: Spectrum | None
    top_db: float
    truth: Reals | None  # (K, 2)
    rows: dict[str, NDArray[Any]]  # the frame's result columns
    history: History
    channels: Channels
    band: ReceiverBand | None
    radar: RadarMap | None
    heading: float | None
    notes: tuple[str, ...]
    time_s: float
    tracks: dict[str, NDArray[Any]] | None  # the frame's rows, whole, if directions are tracked; `radar` has objects
    explained: float | None = None  # the sources' share of the signal; NaN without any, None where it is not measured

    @property
    def is_scan(self) -> bool:
        return "frequency_hz" in self.rows

    @property
    def compass(self) -> float | None:
        """The heading, if the plotted angle has a compass bearing."""
        return None if self.spectrum.axis or self.radar else self.heading


class PictureMaker:
    """Makes the pictures of one capture, and keeps their scales steady."""

    def __init__(self, solve: Solve) -> None:
        self._solve, self._mapper = solve, RadarMapper()
        self._ceiling, self._level_ceiling, self._band_ceiling, self._band_median = (Ceiling() for _ in range(4))
        self._slow: tuple[Channels, ReceiverBand | None] | None = None
        self._slow_job: Job | None = None
        self._slow_at = -math.inf

    def make(
        self, job: Job, delivery: Delivery, results: Results, viewing: Viewing, tracks: Results | None = None
    ) -> Picture | None:
        """Of the last frame that was solved, if any."""
        block = delivery.block
        index = next((i for i in reversed(range(len(block))) if block.first + i not in results.failed), None)
        if index is None:
            return None
        notes = [*results.notes, *dict.fromkeys(f"A frame failed. {cause}" for cause in results.failed.values())]
        estimate, radar = results.estimates[index], None
        frame, truth = block.first + index, block[index].truth
        followed = None if tracks is None else _in_frame(tracks, frame)
        if block.kind == "radar":
            radar, followed = self._mapper.map(estimate, viewing.cell, frame, followed), None
            estimate = estimate.cell(*radar.cell)
        has_twins = radar is not None or any(map(is_ambiguity, notes))
        spectrum, compared = Spectrum.of(estimate, job.settings.method, has_twins=has_twins), None
        if block.kind in ("snapshots", "covariance") and not any(
            map(len, spectrum.twins)
        ):  # the notes are of every frame in the block
            notes = [note for note in notes if not is_ambiguity(note)]
        if viewing.compare:
            try:
                other = self._solve(block.part(index, index + 1), replace(job.settings, method=viewing.compare), 1)
                found = other.estimates[0]
                compared = Spectrum.of(found.cell(*radar.cell) if radar else found, viewing.compare)
            except InputError as error:
                notes.append(f"Cannot compare with {viewing.compare}: {error}")
        top_db = self._ceiling.follow(spectrum.peak_db)
        scale, unit = job.feed.time_scale
        job.waterfall.set_beam(spectrum, top_db, viewing.history_seconds, scale)
        history = History(job.waterfall.image.copy(), job.waterfall.marks.copy(), viewing.history_seconds * scale, unit)
        rows = _rows(_in_frame(tracks or results, frame), spectrum, has_twins=radar is None and tracks is None)
        channels, band = self._read_slowly(job, estimate)
        return Picture(
            *(frame, delivery.arrived, block.array, spectrum, compared, top_db, truth, rows, history, channels, band),
            *(radar, job.settings.heading, tuple(notes), block[index].time_s, followed),
            explained=_explained(block, estimate),
        )

    def _read_slowly(self, job: Job, estimate: Any) -> tuple[Channels, ReceiverBand | None]:
        now = time.monotonic()
        if self._slow is None or job is not self._slow_job or now - self._slow_at > _SLOW_SECONDS or job.feed.is_paused:
            band = None
            if (measured := getattr(job.feed.source, "band_power", None)) is not None:
                power_db = decibels(measured[1])
                median_db = self._band_median.follow(float(np.median(power_db)))
                top_db, carrier = self._band_ceiling.follow(power_db.max()), getattr(job.feed.source, "carrier", None)
                band = ReceiverBand(measured[0], power_db, top_db, median_db, carrier or 0.0)
            self._slow = Channels.of(job.recent.blocks, estimate.dead_channels, self._level_ceiling), band
            self._slow_job, self._slow_at = job, now
        return self._slow


def _explained(block: Block, estimate: Any) -> float | None:
    share = None if block.kind == "wideband" else getattr(estimate, "explained", None)
    return share if share is None or len(estimate) else math.nan


def _in_frame(results: Results, frame: int) -> dict[str, NDArray[Any]]:
    chosen = results.columns["frame"] == frame
    return {name: column[chosen] for name, column in results.columns.items()}


def _rows(rows: dict[str, NDArray[Any]], spectrum: Spectrum, *, has_twins: bool) -> dict[str, NDArray[Any]]:
    """A frame's columns, less those that say nothing, and with each source's first twin if any has one."""
    if len(spectrum.elevations) == 1 and not (rows["elevation_deg"] != spectrum.elevations[0]).any():
        del rows["elevation_deg"]
    for name in ("distance_m", "distance_wavelengths", "spread_deg"):
        if name in rows and (np.isnan(rows[name]).all() or (name == "distance_wavelengths" and "distance_m" in rows)):
            del rows[name]
    if has_twins and any(map(len, spectrum.twins)):
        rows["twin"] = np.array([twins[0, spectrum.axis] if len(twins) else np.nan for twins in spectrum.twins])
    return rows
