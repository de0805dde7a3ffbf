"""SigMF recordings, collections and archives.

The `sigmf` package is used to write them. Its reader keeps mapped pages resident, yields one recording of an archive
of several, and fails on older collections, so the samples are read here.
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
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.settings import Settings

__all__ = ["files", "read"]

FRAMES = f"{frame_metadata.NAME}:frames"  # a capture's field that holds this program's description
MAX_SEGMENTS = 200_000  # over all recordings
_LASTING = ("core:frequency", sigmf_spatial.GEOMETRY)  # hold until a later capture gives them anew


@dataclass(frozen=True)
class _Track:
    """A recording, with its captures placed in its data."""

    kind: SampleType
    channels: int
    starts: list[int]  # in samples
    captures: list[dict[str, Any]]
    regions: list[Region]  # from each capture's first sample to the end
    count: int
    spare_bytes: int

    def capture_at(self, sample: int) -> dict[str, Any]:
        return self.captures[bisect.bisect_right(self.starts, sample) - 1]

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
    tracks = [_place(recording) for recording in recordings]
    fields, channels = recordings[0].fields, sum(track.channels for track in tracks)
    if channels == 1 and (size or "spatial:num_elements" in fields):
        name = f"{fields.get('core:collection', '')}{COLLECTION}"
        raise CaptureError(f"The recording has one channel. Give the {name} file that lists all of the array's.")
    if (elements := fields.get("spatial:num_elements", channels)) != channels:
        notes.append(f"The capture holds {channels} of the array's {elements} channels.")
    count = min(track.count for track in tracks)
    if count < max(track.count for track in tracks):
        notes.append(f"The recordings differ in length, so all were cut to the shortest: {count} samples.")
    edges = sorted({count, *(start for track in tracks for start in track.starts if start < count)})
    if len(edges) * len(tracks) > MAX_SEGMENTS:
        raise CaptureError(f"The recordings have over {MAX_SEGMENTS} capture segments. Split them.")
    segments, array = [], None
    for start, stop in itertools.pairwise(edges):
        captures = [track.capture_at(start) for track in tracks]
        if any(capture.get("spatial:calibration") for capture in captures):
            notes.append("Skipped the segments that hold a calibration signal.")
            continue
        facts = _facts(recordings, captures, tracks[0], start)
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


def _place(recording: Recording) -> _Track:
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
        starts, given = [0, *starts], [{key: given[0][key] for key in _LASTING if key in given[0]}, *given]
    headers = list(itertools.accumulate(_whole(capture, "core:header_bytes") for capture in given))
    regions = [data.part(skip + start * kind.size * channels) for skip, start in zip(headers, starts, strict=True)]
    last = max((index for index, region in enumerate(regions) if region.size), default=0)
    count, spare = divmod(regions[last].size, kind.size * channels)
    captures = itertools.accumulate(given, lambda old, new: {key: old[key] for key in _LASTING if key in old} | new)
    return _Track(kind, channels, starts, list(captures), regions, starts[last] + count, spare)


def _facts(recordings: list[Recording], captures: list[dict[str, Any]], track: _Track, start: int) -> Facts:
    rate = _agreed([recording.fields for recording in recordings], "core:sample_rate")
    carrier = _agreed([capture for capture in captures if capture.get("core:frequency") != 0], "core:frequency")
    if FRAMES in captures[0]:
        facts = frame_metadata.facts_of(captures[0][FRAMES])
        return replace(facts, sample_rate=facts.sample_rate or rate, carrier=carrier)
    start_s = start / rate if rate else None
    if rate and start and captures[0] is not track.capture_at(start - 1):
        start_s = _seconds_between(track.captures[0], captures[0]) or start_s
    return Facts("lm", rate, carrier, start_s=start_s, is_receiver=True, full_scale=track.kind.full_scale)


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
