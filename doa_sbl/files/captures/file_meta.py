"""GNU Radio's File Meta Sink: runs of samples, each with a header before it or in the file NAME.hdr."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from doa_sbl.files.captures.contents import Contents, Facts, Segment
from doa_sbl.files.captures.region import Region, whole_file
from doa_sbl.files.captures.sample_types import SampleType
from doa_sbl.files.captures.stored import Joined, Stored, side_by_side
from doa_sbl.files.pmt import read_dictionary
from doa_sbl.model import utc
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.settings import Settings

DETACHED = ".hdr"
MAX_HEADERS = 200_000
_FORMAT = "GNU Radio File Meta Sink"
_FIXED_BYTES, _MAX_HEADER_BYTES = 149, 1 << 20
_WORDS = {0: "i8", 1: "i16", 2: "i32", 3: "i32", 5: "f32", 6: "f64"}


@dataclass(frozen=True)
class _Run:
    """One header's samples."""

    samples: Stored  # (samples, channels)
    kind: SampleType
    rate: float
    carrier: float | None
    time: tuple[int, float]  # seconds and their fraction, apart so that no sample is lost in rounding

    def seconds_after(self, other: "_Run") -> float:
        return (self.time[0] - other.time[0]) + (self.time[1] - other.time[1])

    def follows(self, before: "_Run") -> bool:
        """Whether no samples were lost between. A header that a tag began repeats the time of the one before it."""
        elapsed = self.seconds_after(before) * before.rate
        return elapsed == 0 or abs(elapsed - before.samples.shape[0]) < 0.5

    @property
    def form(self) -> tuple[object, ...]:
        return self.kind, self.samples.shape[1], self.rate, self.carrier


def files(path: Path) -> list[Path]:
    """The file of samples, and then any detached header; none if the sink did not write `path`."""
    data = path.with_suffix("") if path.suffix.lower() == DETACHED else path
    detached = data.with_name(data.name + DETACHED)
    if data.is_file() and _starts_with_header(whole_file(data)):
        return [data]
    return [data, detached] if detached.is_file() and _starts_with_header(whole_file(detached)) else []


def read(path: Path, settings: Settings, size: int | None) -> Contents:
    notes: list[str] = []
    stretches = _stretches(path, notes)
    first = stretches[0][0]
    if first.samples.shape[1] == 1 and size:
        raise CaptureError(
            "The File Meta Sink recorded one channel. Set its Vec Length to the number of channels, "
            f"or name a file to a channel as rx{{ch}}{path.suffix}."
        )
    segments = [Segment(Joined([run.samples for run in runs], 0), _facts(runs[0], first)) for runs in stretches]
    return Contents(_FORMAT, segments, notes=notes, details=_details(first))


def read_channels(paths: list[Path]) -> Contents:
    """One file to a channel, in this order."""
    notes = [f"Read {len(paths)} files as channels."]
    channels = [_stretches(path, notes) for path in paths]
    segments, first = [], channels[0][0][0]
    for each in zip(*channels, strict=False):
        lead = each[0][0]
        if len(set(map(len, channels))) > 1 or any(
            (runs[0].rate, runs[0].carrier) != (lead.rate, lead.carrier)
            or abs(runs[0].seconds_after(lead) * lead.rate) >= 0.5
            for runs in each
        ):
            raise CaptureError("The files differ in rate, carrier or rx_time, so their samples do not line up.")
        samples = side_by_side([Joined([run.samples for run in runs], 0) for runs in each])
        segments.append(Segment(samples, _facts(lead, first)))
    return Contents(_FORMAT, segments, notes=notes, details=_details(first))


def _starts_with_header(region: Region) -> bool:
    head = region.head(_FIXED_BYTES)
    return head[:3] in (b"\x09\x07\x02", b"\x07\x07\x02") and b"rx_rate" in head


def _facts(run: _Run, first: _Run) -> Facts:
    start_s = run.seconds_after(first)
    return Facts(
        "lm",
        run.rate,
        run.carrier,
        start_s=start_s if start_s > 0 else None,
        utc_s=utc.from_clock(sum(run.time)),
        is_receiver=True,
        full_scale=run.kind.full_scale,
    )


def _details(first: _Run) -> list[tuple[str, str]]:
    return [("Start (rx_time)", f"{sum(first.time):.6f} s")]


def _stretches(path: Path, notes: list[str]) -> list[list[_Run]]:
    """The runs that have samples, in groups with no gap or retuning."""
    if not files(path):
        raise CaptureError(f"{path.name} has no File Meta Sink header, while another channel's file has. Check it.")
    stretches: list[list[_Run]] = []
    stated = None  # the run before, with its header's own time
    for run in _runs(*map(whole_file, files(path)), notes=notes):
        follows, stated = stated is not None and run.follows(stated), run
        if follows:
            last = stretches[-1][-1]
            run = replace(run, time=(last.time[0], last.time[1] + last.samples.shape[0] / last.rate))
        if not (follows and run.form == stretches[-1][-1].form):
            stretches.append([])
        stretches[-1].append(run)
    if not stretches:
        raise CaptureError("The File Meta Sink wrote headers but no samples. Record again.")
    return stretches


def _runs(data: Region, detached: Region | None = None, *, notes: list[str]) -> Iterator[_Run]:
    for _ in range(MAX_HEADERS):
        headers = detached or data
        if headers.size < _FIXED_BYTES:
            return
        fields = {key: value[-1] for key, value in read_dictionary(headers.head(_FIXED_BYTES)).items()}
        if not (_starts_with_header(headers) and _FIXED_BYTES <= fields["strt"] <= _MAX_HEADER_BYTES):
            raise CaptureError("A File Meta Sink header in it is damaged. Copy or record the file again.")
        if headers.size < fields["strt"]:
            return
        head, after = headers.head(fields["strt"]), headers.part(fields["strt"])
        detached, data = (after, data) if detached else (None, after)
        # The count is filled in when a run ends, so a flowgraph that was killed leaves 0 in its last header.
        length = fields["bytes"] or (0 if after.size and _starts_with_header(after) else data.size)
        if length > data.size:
            notes.append("The file is shorter than its headers say, so only the samples that it has were read.")
        if data.part(0, length).size >= fields["size"]:
            yield _run(head, fields, data.part(0, length))
        data = data.part(length)
    raise CaptureError(f"The file has over {MAX_HEADERS} headers. Record with a larger Max Seg. Size, or fewer tags.")


def _run(head: bytes, fields: dict[str, float], region: Region) -> _Run:
    if fields["type"] not in _WORDS or not 0 < fields["rx_rate"] < math.inf:
        raise CaptureError("Its File Meta Sink header has an unknown type or no sample rate. Record complex floats.")
    kind = SampleType.named(("c" if fields["cplx"] else "r") + _WORDS[int(fields["type"])])
    channels, spare = divmod(int(fields["size"]), kind.size)
    if spare or channels < 1:
        raise CaptureError("The size of an item in its header does not fit the type. Check the File Meta Sink's type.")
    *_, seconds, fraction = read_dictionary(head)["rx_time"]
    carrier = read_dictionary(head, _FIXED_BYTES).get("rx_freq", [None])[-1]
    return _Run(
        kind.stored(region, (region.size // (kind.size * channels), channels)),
        kind,
        fields["rx_rate"],
        float(carrier) if isinstance(carrier, int | float) and 0 < carrier < math.inf else None,
        (seconds, fraction),
    )
