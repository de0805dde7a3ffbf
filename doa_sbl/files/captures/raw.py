"""Bare samples with no header, as GNU Radio's File Sink writes them: interleaved, or a file to a channel."""

import re
from pathlib import Path

import numpy as np

from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures import text
from doa_sbl.files.captures.contents import Contents, Facts, Segment, bare_channel_count
from doa_sbl.files.captures.region import Region, whole_file
from doa_sbl.files.captures.sample_types import OTHER_NAMES, SampleType
from doa_sbl.files.captures.stored import side_by_side
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.frames import Block
from doa_sbl.model.notes import NoteKind
from doa_sbl.model.settings import Settings

_FORMAT = "raw samples"
_KRAKEN_APP = re.compile(r"IQ_[\d.]+MHz.*\.iq$", re.IGNORECASE)
_ONE_ANTENNA = (
    "The KrakenSDR app's .iq recordings hold one antenna only, from which no direction can be found. "
    "Record all channels from kraken://HOST:5000, or as .iqf with Heimdall's iq_recorder.py."
)
_GLANCE_BYTES = 1 << 14
_TEXT = re.compile(rb"(\xef\xbb\xbf)?[\t\n\r -~]*[\d.,;]{3}[\t\n\r -~]*")


def read(path: Path, settings: Settings, size: int | None) -> Contents:
    region = whole_file(path)
    if _KRAKEN_APP.search(path.name):
        raise CaptureError(_ONE_ANTENNA)
    if not (settings.sample_type or _type_of_ending(path)) and _TEXT.fullmatch(region.head(256)):
        return text.read(path, settings, size)
    notes: list[str] = []
    kind = _sample_type(path, region, settings, notes)
    channels, run = bare_channel_count(settings, size or 1), settings.interleave
    count, spare = divmod(region.size, kind.size * channels * run)
    if not count:
        raise CaptureError(
            f"The file's {region.size} bytes are less than one snapshot of {channels} channels. "
            "Check --array, --sample-type and --interleave."
        )
    samples = kind.stored(region, (count, channels) if run == 1 else (count, channels, run))
    if size:
        notes.append(
            f"Read as {channels} interleaved channels. For a file to a channel, name them as rx{{ch}}{path.suffix}."
        )
    facts = Facts("lm" if run == 1 else "bml", is_receiver=True, full_scale=kind.full_scale)
    details = [] if size else [("Channels", "a raw file does not say; give --array")]
    return Contents(_FORMAT, [Segment(samples, facts)], {}, notes, details, kind.size * channels, spare)


def read_channels(pattern: Path, paths: list[Path], settings: Settings) -> Contents:
    """One file to a channel, in this order."""
    if not paths:
        raise CaptureError(f"No file is named as {pattern.name}, with a number in place of the braces. Check the name.")
    regions = [whole_file(path) for path in paths]
    notes = [f"Read {len(paths)} files as channels, and assumed that they start at the same sample."]
    kind = _sample_type(paths[0], regions[0], settings, notes)
    samples = side_by_side([kind.stored(region, (region.size // kind.size, 1)) for region in regions])
    if len({region.size for region in regions}) > 1:
        notes.append(f"The files differ in length, so all were cut to the shortest: {samples.shape[0]} samples.")
    facts = Facts("lm", is_receiver=True, full_scale=kind.full_scale)
    return Contents(
        _FORMAT, [Segment(samples, facts)], notes=notes, details=[("Files", ", ".join(p.name for p in paths))]
    )


def save(path: Path, block: Block) -> None:
    """Interleaved, with the frames end to end. Integers are scaled to half of full scale."""
    kind = SampleType.named(_type_of_ending(path) or "cf32")
    words = np.ascontiguousarray(block.data.swapaxes(1, 2), complex).view(float)
    if kind.word.kind != "f":
        if not np.isfinite(words).all():
            raise InputError("Integers cannot hold NaN or infinity. End the name with .cf32.")
        half = 2 ** (8 * kind.word.itemsize - 1)
        words = np.round(words * (half / 2 / (np.abs(words).max() or 1))) + half * (kind.word.kind == "u")
    with replacing(path) as file:
        file.write(words.astype(kind.word).data)


def _type_of_ending(path: Path) -> str | None:
    return OTHER_NAMES.get(path.suffix[1:].lower())


def _sample_type(path: Path, region: Region, settings: Settings, notes: list[str]) -> SampleType:
    """The type that is named, or else GNU Radio's usual one, if the first values look like it."""
    if name := settings.sample_type or _type_of_ending(path):
        return SampleType.named(name)
    head = region.head(_GLANCE_BYTES)
    exponents = np.frombuffer(head, "<u4", len(head) // 4) << 1
    exponents = exponents[exponents > 0] >> 24
    if np.count_nonzero((exponents < 127 - 70) | (exponents > 127 + 40)) > 0.05 * len(exponents):
        raise OpenQuestionError(
            "The file has no header, and does not hold 32-bit floats. Give --sample-type: ri16 for real 16-bit "
            "samples such as sound, with --sample-rate; ci16 for 16-bit I and Q; or ri32, ci8, cu8 or cf64. "
            + (_ONE_ANTENNA if path.suffix.lower() == ".iq" else "A TI radar capture needs --radar-config."),
            "sample_type",
            ["ci16", "ri16", "ri32", "ci8", "cu8", "cf64", "rf64", "cf32"],
        )
    if settings.speed and not settings.frequency:  # sound, which is seldom I and Q
        raise OpenQuestionError(
            "The file has no header, and holds 32-bit floats. Give --sample-type: rf32 for real samples such as "
            "sound, with --sample-rate; or cf32 for I and Q.",
            "sample_type",
            ["rf32", "cf32"],
        )
    notes.append(NoteKind("Read as 32-bit floats, I then Q. For another type, give `sample_type`.")())
    return SampleType.named("cf32")
