"""Describes a capture in words."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from doa_sbl.files.captures.contents import Contents, Segment
from doa_sbl.model.errors import CaptureError, OpenQuestionError
from doa_sbl.model.settings import Settings
from doa_sbl.sources.capture import CaptureSource, open_contents
from doa_sbl.sources.series import Series

_MOST_LISTED = 12
_KINDS = {"snapshots": "snapshots", "covariance": "covariances", "wideband": "wideband samples"}


def describe_capture(name: str | Path, settings: Settings) -> list[tuple[str, str]]:
    """Labels and texts that describe a capture. It needs no array; with one, they also say how it is cut."""
    contents, size = open_contents(name, settings)
    with contextlib.closing(contents):
        lines = [("Format", contents.format), *_stored(contents), *contents.details]
        try:
            source = CaptureSource(str(name), contents, settings, size)
        except CaptureError as error:
            label = "To read it" if isinstance(error, OpenQuestionError) else "Problem"
            return [*lines, *(("Note", note) for note in contents.notes), (label, str(error))]
        return [*lines, *_framed(source), *(("Note", note) for note in source.notes)]


def _stored(contents: Contents) -> list[tuple[str, str]]:
    """What the file itself says."""
    variables = list(contents.variables.items())
    lines = [("Variable", f"{name}: {_shape(item)}") for name, item in variables[:_MOST_LISTED]]
    lines += [("Variable", f"and {len(variables) - _MOST_LISTED} more")] * (len(variables) > _MOST_LISTED)
    segments = contents.segments or [item for _, item in variables[:1]]
    if not segments:
        return lines
    facts = segments[0].facts
    if facts.axes and contents.segments:
        series = [Series(segment.samples, facts.axes) for segment in segments]
        count = sum(each.count for each in series)
        lines += [("Samples", f"{count} of {segments[0].samples.dtype.name} in each channel")]
        lines += [("Channels", str(series[0].extent("m")))] * ("Channels" not in dict(contents.details))
        lines += [("Segments", str(len(segments)))] * (len(segments) > 1)
        if facts.sample_rate:
            lines.append(("Duration", f"{count / facts.sample_rate:g} s"))
    elif contents.segments:
        lines.append(("Shape", _shape(segments[0])))
    for label, fact in (("Sample rate", "sample_rate"), ("Carrier", "carrier")):
        if text := _hertz(getattr(segment.facts, fact) for segment in segments):
            lines.append((label, text))
    if facts.array:
        lines.append(("Own array", f"{len(facts.array)} elements, in {facts.array.unit or 'wavelengths'}"))
    return lines


def _framed(source: CaptureSource) -> list[tuple[str, str]]:
    """How the settings cut it."""
    first = source.stretches[0]
    length = first.n_snapshots or min(first.framer.length, first.series.count)
    text = f"{source.n_frames}, of {len(first.framer.array)} elements and {length} snapshots"
    lines = [("Read as", _KINDS[first.framer.kind]), ("Frames", text)]
    return lines + ([("Frame period", f"{source.frame_seconds:g} s")] if source.frame_seconds else [])


def _shape(segment: Segment) -> str:
    return f"{segment.samples.shape} {segment.samples.dtype.name}"


def _hertz(values: Iterable[float | None]) -> str:
    known = sorted({value for value in values if value})
    return f"{known[0]:.12g} to {known[-1]:.12g} Hz" if known[1:] else "".join(f"{value:.12g} Hz" for value in known)
