"""Frames from a recorded capture."""

import bisect
import copy
import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.files.captures import read_capture
from doa_sbl.files.captures.contents import Contents, Facts, Segment, clipping_note, reading
from doa_sbl.files.captures.sample_types import SampleType
from doa_sbl.model.errors import CaptureError, OpenQuestionError
from doa_sbl.model.frames import Block
from doa_sbl.model.notes import NoteKind
from doa_sbl.model.settings import Settings
from doa_sbl.sources.alignment import without_lags
from doa_sbl.sources.dc import DC_LEAST, DC_NOTE, DC_SAMPLES
from doa_sbl.sources.frame_plan import MAX_FRAME_VALUES, check_framing
from doa_sbl.sources.framing import Framer
from doa_sbl.sources.geometry import resolve_array
from doa_sbl.sources.layout import check_axes, choose_segments, find_series
from doa_sbl.sources.picking import check_channels, picked_array
from doa_sbl.sources.series import Series
from doa_sbl.sources.source import Source

_ROLLED = NoteKind("The file says that the array was rolled by {roll:g}°. The angles are those of an upright array.")
_rolled = functools.lru_cache(maxsize=8)(SensorArray.rolled)  # the same object each time, which keeps its estimator


@dataclass(frozen=True)
class Stretch:
    """One segment of a capture, and how it is cut."""

    series: Series
    framer: Framer  # never used itself: each reading takes a copy
    frames: int
    start_s: float
    n_snapshots: int | None  # behind each covariance
    full_scale: float | None
    epoch_s: float | None


class CaptureSource(Source):
    """A file of any format. Several threads may read ranges of it at once."""

    n_frames: int

    def __init__(self, name: str, contents: Contents, settings: Settings, size: int | None) -> None:
        super().__init__(name)
        self._contents = contents
        self._reading: Framer | None = None
        self.notes += contents.notes
        self.stretches: list[Stretch] = []
        self._left_out, self._end_s = 0, 0.0
        if settings.channels and contents.segments and contents.segments[0].facts.picked == tuple(settings.channels):
            settings = replace(settings, channels=())
            self.notes.append("These channels were picked when the recording was made, and so not again.")
        for segment in choose_segments(contents, settings, size, self.notes):
            self._add(segment, settings)
        self._firsts = [0, *itertools.accumulate(stretch.frames for stretch in self.stretches)]
        self.n_frames, self.frame_seconds = self._firsts[-1], self.stretches[0].framer.frame_seconds
        self._report_tail()
        self.notes = list(dict.fromkeys(self.notes))

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        stop = self.n_frames if stop is None else min(stop, self.n_frames)
        for index in range(bisect.bisect_right(self._firsts, max(start, 0)) - 1, len(self.stretches)):
            first = self._firsts[index]
            if max(start, first) >= stop:
                return
            for block in self._read(self.stretches[index], first, max(start - first, 0)):
                if block.first < start or block.first + len(block) > stop:
                    block = block.part(max(start - block.first, 0), stop - block.first)
                if len(block):
                    yield block
                    if block.first + len(block) >= stop:
                        return

    @property
    def band_power(self) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
        """Offsets from the carrier in Hz and the power at each, in the latest unfiltered samples; or None."""
        return self._reading.band_power if self._reading else None

    @property
    def carrier(self) -> float | None:
        """Of `band_power`, in Hz, if it is known."""
        return self._reading.carrier if self._reading else None

    def close(self) -> None:
        self._contents.close()

    def _read(self, stretch: Stretch, first: int, frame: int) -> Iterator[Block]:
        framer = copy.copy(stretch.framer)
        framer.restart(stretch.start_s, first)
        self._reading = None if stretch.n_snapshots else framer
        notes: dict[str, None] = {}  # that wait for a block
        read = stretch.series.reader()
        for start, stop in framer.seek(frame, stretch.series.count):
            with reading():
                samples = read(start, stop)
            if stretch.full_scale:
                numbers = stretch.series.channels or range(len(samples))
                notes |= dict.fromkeys(clipping_note(numbers[row]) for row in _clipped(samples, stretch.full_scale))
            blocks = framer.push(samples) + (framer.finish() if stop == stretch.series.count else [])
            for block in blocks:
                yield replace(
                    block, n_snapshots=stretch.n_snapshots, notes=(*notes, *block.notes), epoch_s=stretch.epoch_s
                )
            notes = {} if blocks else notes

    def _add(self, segment: Segment, settings: Settings) -> None:
        facts = segment.facts
        with reading():  # the settings alone have been checked, so what fails now fails with this file's carrier
            array = resolve_array(settings, picked_array(facts.array, settings), facts.carrier)
            if facts.roll is not None:
                self.notes += [_ROLLED(roll=facts.roll)] * bool(facts.roll)
                array = _rolled(array, facts.roll)
            series = find_series(segment, settings, len(array), self.notes)
            series, array = without_lags(series, array, facts.array)
        if series.extent("f") > 1 and (series.frame_length or 1) * len(array) > MAX_FRAME_VALUES:
            raise CaptureError(f"The file's frames have over {MAX_FRAME_VALUES} values. Save it as a 2-D time series.")
        if facts.is_conjugated and settings.conjugate:
            settings = replace(settings, conjugate=False)
            self.notes.append("The recording was conjugated when it was made, so it was not conjugated again.")
        if settings.sample_rate and facts.sample_rate and settings.sample_rate != facts.sample_rate:
            if facts.frame_length:  # a recording's rate is that after the channel filter
                settings = replace(settings, sample_rate=None)
            self.notes.append(
                f"The file gives its sample rate as {facts.sample_rate:g} Hz; "
                f"used {settings.sample_rate or facts.sample_rate:g} Hz."
            )
        length, kind, n_snapshots = facts.frame_length or series.frame_length, facts.kind, None
        if series.is_covariance or kind == "covariance":
            n_snapshots, kind = _snapshots_behind(facts, settings), "covariance"
            settings = Settings(conjugate=settings.conjugate)
        elif kind == "wideband" and not series.is_real and not facts.frame_length:
            kind = None  # a sound file of I and Q
            facts = replace(facts, is_receiver=True)
        elif series.is_real and kind is None and series.count > 1 and not (settings.sample_rate or facts.sample_rate):
            raise OpenQuestionError(
                "The samples are real, so each direction would have a mirror image. For sound or another real "
                "waveform, give --sample-rate. If they hold I and Q, give --iq or --axes, or save them as complex.",
                "sample_rate",
            )
        rate = None if n_snapshots else facts.sample_rate
        plan = functools.partial(Framer, settings, array, rate, is_real=series.is_real, kind=kind, length=length)
        framer = plan(is_receiver=facts.is_receiver)
        offsets = self.stretches[0].framer.offsets if self.stretches else framer.offsets
        if not self.stretches and settings.dc == "auto" and kind is None and not series.is_real:
            has_offsets = offsets.examine(_first_samples(series, settings), is_receiver=framer.removes_dc)
            framer = framer if has_offsets == framer.removes_dc else plan(is_receiver=has_offsets)
        framer.offsets = replace(framer.offsets, known=offsets.known, learns=False)
        if framer.length == length and not framer.channel:
            framer.frame_seconds = facts.frame_seconds or framer.frame_seconds
        frames, left_out = framer.count(series.count)
        start_s = self._end_s if facts.start_s is None else facts.start_s
        before = self.stretches[-1].epoch_s if self.stretches else None
        epoch_s = before if facts.utc_s is None else facts.utc_s - start_s
        self.stretches.append(Stretch(series, framer, frames, start_s, n_snapshots, facts.full_scale, epoch_s))
        self._left_out += left_out
        self._end_s = start_s + (series.count / framer.sample_rate if framer.sample_rate else 0)
        self.notes += framer.notes + _remarks(series, framer, length)

    def _report_tail(self) -> None:
        last = self.stretches[-1]
        if not self.n_frames and last.framer.channel and not self._left_out:
            raise CaptureError("The capture is too short for so narrow a channel. Widen --channel-bandwidth.")
        if not self.n_frames:
            raise CaptureError(
                f"The capture's {self._left_out} snapshots do not fill a frame of {last.framer.length}. "
                "Give a shorter frame, or no length."
            )
        spare = self._contents.spare_bytes
        if self._contents.snapshot_bytes and not last.framer.channel:
            spare += self._left_out * self._contents.snapshot_bytes
        if self._left_out:
            size = f" ({spare} bytes left over)" if spare else ""
            self.notes.append(f"Left out {self._left_out} snapshots that do not fill a frame{size}.")
        elif spare:
            self.notes.append(f"The file ends within a snapshot: {spare} bytes left over.")


def open_capture(name: str | Path, settings: Settings) -> CaptureSource:
    """Open a file of any format. Its faults are `CaptureError`, and those of the settings `InputError`."""
    contents, size = open_contents(name, settings)
    try:
        return CaptureSource(str(name), contents, settings, size)
    except BaseException:
        contents.close()
        raise


def open_contents(name: str | Path, settings: Settings) -> tuple[Contents, int | None]:
    """What a file holds, and the element count that the settings give, if any."""
    check_framing(settings)
    check_axes(settings.axes)
    SampleType.named(settings.sample_type or "cf32")
    size = len(resolve_array(settings)) if settings.array else None
    check_channels(settings, size)
    return read_capture(name, settings, size), size


def _first_samples(series: Series, settings: Settings) -> NDArray[Any]:
    with reading():  # one frame at most, since each of a file's own frames may show another scene
        samples = series.read(0, min(series.frame_length or series.count, DC_SAMPLES))
    return samples.conj() if settings.conjugate else samples


def _snapshots_behind(facts: Facts, settings: Settings) -> int:
    if settings.band or settings.channel_bandwidth or settings.is_scanning:
        raise CaptureError("A covariance has no band or channel to choose from. Leave those options out.")
    count = settings.snapshots or facts.n_snapshots
    if not count:
        raise OpenQuestionError(
            "The capture holds covariances. Give the number of snapshots behind each with --snapshots.", "snapshots"
        )
    return count


def _clipped(samples: NDArray[Any], full_scale: float) -> list[int]:
    """The channels of samples (M, n) that reach full scale more than once; a normalised file reaches it once."""
    parts = (samples.real, samples.imag) if samples.dtype.kind == "c" else (samples,)
    at_limit = [np.abs(part) >= full_scale for part in parts]
    return np.flatnonzero(sum(part.sum(axis=1) for part in at_limit if part.any()) > 1).tolist()


def _remarks(series: Series, framer: Framer, recorded: int | None) -> list[str]:
    notes: list[str] = []
    if framer.removes_dc and series.count >= DC_LEAST:
        notes.append(DC_NOTE)
    if framer.channel:
        notes.append(f"The channel is {framer.rate:g} Hz wide, and has that many snapshots a second.")
    elif recorded and recorded % framer.length and series.count > recorded:
        notes.append(f"Joined the file's frames of {recorded} snapshots, and cut them anew at {framer.length}.")
    return notes
