"""SigMF recordings, collections and archives.

The `sigmf` package keeps mapped pages resident, yields one recording of an archive of several, and fails on older
collections, so they are read here.
"""

import bisect
import cmath
import itertools
import math
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from doa_sbl.files.captures import frame_metadata, sigmf_spatial
from doa_sbl.files.captures.contents import Contents, Facts, Segment
from doa_sbl.files.captures.region import Region
from doa_sbl.files.captures.sample_types import SampleType
from doa_sbl.files.captures.sigmf_files import COLLECTION, Recording, files, load
from doa_sbl.files.captures.stored import Converted, Stored, side_by_side
from doa_sbl.model import utc
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.settings import Settings

__all__ = ["files", "read"]

FRAMES = f"{frame_metadata.NAME}:frames"  # a capture's field that holds this program's description
MAX_SEGMENTS = 200_000  # over all recordings
_LASTING = ("core:frequency", sigmf_spatial.GEOMETRY, sigmf_spatial.ROLL)  # until a capture gives them anew
_GLOBAL = "core:global_index"


@dataclass(frozen=True)
class _Track:
    """A recording, with its captures placed in its data and in the stream that it was taken from."""

    kind: SampleType
    channels: int
    starts: list[int]  # in samples of the stream
    stops: list[int]  # short of the next start where samples were lost
    captures: list[dict[str, Any]]
    regions: list[Region]  # from each capture's first sample to the end
    spare_bytes: int

    def holds(self, sample: int) -> bool:
        return sample >= self.starts[0] and sample < self.stops[bisect.bisect_right(self.starts, sample) - 1]

    def capture_at(self, sample: int) -> dict[str, Any]:
        return self.captures[bisect.bisect_right(self.starts, sample) - 1]

    def utc_at(self, sample: int, rate: float | None) -> float | None:
        """If the sample's capture gives its own time."""
        index = bisect.bisect_right(self.starts, sample) - 1
        began, later = utc.from_text(self.captures[index].get("core:datetime")), sample - self.starts[index]
        return None if began is None or (later and not rate) else began + later / (rate or 1)

    def samples(self, start: int, stop: int) -> Stored:
        """(samples, channels) within one capture, aligned in phase."""
        index = bisect.bisect_right(self.starts, start) - 1
        region = self.regions[index].part((start - self.starts[index]) * self.kind.size * self.channels)
        stored = self.kind.stored(region, (stop - start, self.channels))
        degrees = self.captures[index].get("spatial:phase_offset")
        if not (degrees and self.kind.is_complex):
            return stored
        turn = cmath.exp(-1j * math.radians(degrees))
        return Converted(lambda values: values * turn, stored, dtype=stored.dtype)


def read(path: Path, settings: Settings, size: int | None) -> Contents:
    notes: list[str] = []
    recordings, collection = load(path, settings.variable, notes)
    if all("spatial:channel_index" in recording.fields for recording in recordings):
        recordings.sort(key=lambda recording: recording.fields["spatial:channel_index"])
    tracks = [_place(recording, may_restart=len(recordings) == 1) for recording in recordings]
    fields, channels = recordings[0].fields, sum(track.channels for track in tracks)
    if channels == 1 and (size or "spatial:num_elements" in fields):
        name = f"{fields.get('core:collection', '')}{COLLECTION}"
        raise CaptureError(f"The recording has one channel. Give the {name} file that lists all of the array's.")
    if (elements := fields.get("spatial:num_elements", channels)) != channels:
        notes.append(f"The capture holds {channels} of the array's {elements} channels.")
    edges = sorted({edge for track in tracks for edge in track.starts + track.stops})
    if len(edges) * len(tracks) > MAX_SEGMENTS:
        raise CaptureError(f"The recordings have over {MAX_SEGMENTS} capture segments. Split them.")
    held = {span: [track.holds(span[0]) for track in tracks] for span in itertools.pairwise(edges)}
    shared = [span for span, each in held.items() if all(each)]
    if sum(map(any, held.values())) > len(shared):
        count = sum(stop - start for start, stop in shared)
        notes.append(f"The recordings differ in length or in {_GLOBAL}, so were cut to the {count} samples they share.")
    if held and not shared:
        raise CaptureError(f"The recordings share no samples, by their lengths and {_GLOBAL}. Check the metadata.")
    segments, array = [], None
    for start, stop in shared:
        captures = [track.capture_at(start) for track in tracks]
        if any(capture.get("spatial:calibration") for capture in captures):
            notes.append("Skipped the segments that hold a calibration signal.")
            continue
        facts = _facts(recordings, captures, tracks[0], start, shared[0][0])
        if FRAMES not in captures[0] and not settings.array:
            facts = replace(facts, array=sigmf_spatial.array_of(recordings, captures, collection))
        array = facts.array or (array if FRAMES in captures[0] else None)
        samples = side_by_side([track.samples(start, stop) for track in tracks])
        segments.append(Segment(samples, replace(facts, array=array)))
    if not segments:
        raise CaptureError("The recording holds no samples, or only those of a calibration. Record it again.")
    details = [("Sample type", fields["core:datatype"]), *sigmf_spatial.bearings(recordings[0])]
    details += [("Description", str(fields["core:description"])[:200])] if fields.get("core:description") else []
    snapshot_bytes = sum(track.kind.size * track.channels for track in tracks)
    spare_bytes = sum(track.spare_bytes for track in tracks)
    return Contents("SigMF", segments, {}, notes, details, snapshot_bytes, spare_bytes)


def _place(recording: Recording, *, may_restart: bool) -> _Track:
    fields = recording.fields
    if "core:datatype" not in fields:
        raise CaptureError(f"{recording.name} has no core:datatype. Add it, as cf32_le for example.")
    kind, channels = SampleType.named(str(fields["core:datatype"])), sigmf_spatial.channel_count(recording)
    given = sorted(recording.captures or [{}], key=lambda capture: _whole(capture, "core:sample_start"))
    starts = [_whole(capture, "core:sample_start") for capture in given]
    zero = min(_whole(fields, "core:offset"), starts[0])
    starts = [start - zero for start in starts]
    data = recording.data.part(0, max(recording.data.size - _whole(fields, "core:trailing_bytes"), 0))
    if starts[0]:  # samples before the first capture
        early = {key: given[0][key] for key in _LASTING if key in given[0]}
        starts, given = [0, *starts], [early | {_GLOBAL: max(_whole(given[0], _GLOBAL) - starts[0], 0)}, *given]
    headers = list(itertools.accumulate(_whole(capture, "core:header_bytes") for capture in given))
    regions = [data.part(skip + start * kind.size * channels) for skip, start in zip(headers, starts, strict=True)]
    last = max((index for index, region in enumerate(regions) if region.size), default=0)
    count, spare = divmod(regions[last].size, kind.size * channels)
    captures = itertools.accumulate(given, lambda old, new: {key: old[key] for key in _LASTING if key in old} | new)
    lengths = [stop - start for start, stop in itertools.pairwise([*starts[: last + 1], starts[last] + count])]
    places = _in_stream(given[: last + 1], lengths, may_restart)
    stops = [place + length for place, length in zip(places, lengths, strict=True)]
    return _Track(kind, channels, places, stops, list(captures)[: last + 1], regions, spare)


def _in_stream(captures: list[dict[str, Any]], lengths: list[int], may_restart: bool) -> list[int]:
    """Each capture's first sample in the stream. One that does not say follows the capture before it."""
    places, end, shift = [], 0, 0
    for capture, length in zip(captures, lengths, strict=True):
        place = _whole(capture, _GLOBAL) + shift if _GLOBAL in capture else end
        if place < end and not may_restart:
            raise CaptureError(f"{_GLOBAL} runs backward, so the channels cannot be aligned. Correct the metadata.")
        shift += max(end - place, 0)
        places.append(max(place, end))
        end = places[-1] + length
    return places


def _facts(recordings: list[Recording], captures: list[dict[str, Any]], track: _Track, start: int, first: int) -> Facts:
    rate = _agreed([recording.fields for recording in recordings], "core:sample_rate")
    carrier = _agreed([capture for capture in captures if capture.get("core:frequency") != 0], "core:frequency")
    utc_s = track.utc_at(start, rate)
    if FRAMES in captures[0]:
        facts = frame_metadata.facts_of(captures[0][FRAMES])
        return replace(facts, sample_rate=facts.sample_rate or rate, carrier=carrier, utc_s=utc_s)
    start_s = (start - first) / rate if rate else None
    before = track.capture_at(start - 1)
    if rate and start > first and captures[0] is not before and not _is_counted(captures[0], before):
        start_s = _seconds_between(track.captures[0], captures[0]) or start_s
    roll, full_scale = sigmf_spatial.roll_of(captures), track.kind.full_scale
    return Facts("lm", rate, carrier, roll=roll, start_s=start_s, utc_s=utc_s, is_receiver=True, full_scale=full_scale)


def _is_counted(capture: dict[str, Any], before: dict[str, Any]) -> bool:
    """Whether the stream's own count gives a capture's time, which is finer than a clock's."""
    return _whole(capture, _GLOBAL) > _whole(before, _GLOBAL)


def _seconds_between(first: dict[str, Any], later: dict[str, Any]) -> float | None:
    try:
        return (
            datetime.fromisoformat(later["core:datetime"]) - datetime.fromisoformat(first["core:datetime"])
        ).total_seconds()
    except (KeyError, TypeError, ValueError):
        return None


def _agreed(each: list[dict[str, Any]], name: str) -> float | None:
    values = {value for fields in each if (value := frame_metadata.positive(fields, name))}
    if len(values) > 1:
        raise CaptureError(f"The recordings differ in {name}, so they are not one array's channels. Check them.")
    return min(values, default=None)


def _whole(fields: dict[str, Any], name: str) -> int:
    value = fields.get(name) or 0
    if not isinstance(value, int | float) or value < 0 or value % 1:
        raise CaptureError(f"{name} must be a whole number, not {str(value)[:40]!r}. Correct the metadata.")
    return int(value)
