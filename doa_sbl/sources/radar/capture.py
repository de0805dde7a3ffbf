"""Radar frames from a file."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.radar import infineon
from doa_sbl.files.radar.cascade import CascadeCapture
from doa_sbl.files.radar.config import Adc, RadarConfig
from doa_sbl.files.radar.config_files import load_config
from doa_sbl.files.radar.dca1000 import RawCapture
from doa_sbl.files.radar.parts import all_parts
from doa_sbl.files.radar.recordings import (
    is_cascade,
    is_infineon,
    main_file,
    own_files,
    why_no_recording,
    with_own_config,
)
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.frames import Block
from doa_sbl.model.notes import NoteKind
from doa_sbl.model.settings import Settings
from doa_sbl.sources.radar.mounting import mount_config
from doa_sbl.sources.source import BLOCK_VALUES, Source

CUBE_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5")

_OTHER_LANES = NoteKind("The samples show other lanes than the configuration sets. Check that it made them.")
_NOT_IN_ALL_CHIPS = NoteKind("Left out {count} of its frames, which a chip's files lack or hold only in part.")
_LATE_START = NoteKind(
    "The recording began within a frame, so its first {skipped} bytes were left out. Frame 0 is the first whole one."
)


def open_radar(name: str, settings: Settings) -> Source:
    """Open a raw capture or a file of cubes that was made with `settings.radar_config`, or a recording's folder."""
    return RadarCapture(name, settings)


def capture_parts(name: str, settings: Settings) -> list[Path]:
    """The files that are read when `name` is opened. A later part of a capture, or a faulty one, stands alone."""
    with contextlib.suppress(InputError, OSError):  # opening it will give the cause
        if is_cascade(path := main_file(name)) or is_infineon(path):
            return own_files(path)
        if settings.radar_config:
            config = load_config(settings.radar_config, settings.subframe)
            parts = all_parts(name, config.chirp, adc_format(config.adc, settings))
            if parts[0] == Path(name):
                return parts
    return [Path(name)]


def without_later_parts(names: Sequence[str], settings: Settings) -> tuple[str, ...]:
    """The captures among these files: a part that is read with another of them is left out."""
    later = {part.resolve() for name in names for part in capture_parts(name, settings)[1:]}
    return tuple(name for name in names if Path(name).resolve() not in later)


def adc_format(adc: Adc, settings: Settings) -> Adc:
    """The .cfg's format, with what the settings say instead."""
    if settings.lanes not in (None, 2, 4):
        raise InputError(f"A DCA1000 records 2 or 4 lanes, not {settings.lanes}. Leave --lanes out.")
    q_first = adc.q_first if settings.iq_order == "cfg" else settings.iq_order == "qi"
    reordered = settings.reordered and not adc.is_real  # the option speaks of I Q pairs
    return adc._replace(lanes=settings.lanes or adc.lanes, q_first=q_first, reordered=reordered)


class RadarCapture(Source):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name)
        path = main_file(name)
        if path.is_dir():
            raise CaptureError(why_no_recording(path))
        config = _config_for(path, settings)
        self.chirp, self.array, self.notes = mount_config(config, settings)
        self.frame_seconds, self._delay = self.chirp.frame_seconds, config.delay
        self._close = super().close
        self._numbers: NDArray[np.intp] | None = None  # of the frames as they were sent, where some are missing
        if path.suffix.lower() in CUBE_SUFFIXES:
            self._open_cubes(path, settings)
        elif is_cascade(path):
            self._open_cascade(path, adc_format(config.adc, settings))
        else:
            adc = adc_format(config.adc, settings)
            raw = RawCapture(name, self.chirp, adc, check=settings.check_layout)
            _refuse_contradictions(raw, adc, settings)
            self._read, self.n_frames = raw.read, raw.n_frames
            self.notes += _describe(raw, adc)

    def _open_cubes(self, path: Path, settings: Settings) -> None:
        from doa_sbl.sources.radar.cubes import CubeFile

        if settings.axes is None and is_infineon(path):
            settings = replace(settings, axes=infineon.AXES)
        cubes = CubeFile(str(path), self.chirp, settings)
        self._read, self._close, self.n_frames = cubes.read, cubes.close, cubes.n_frames
        self.chirp, self.notes = cubes.chirp, self.notes + cubes.notes

    def _open_cascade(self, path: Path, adc: Adc) -> None:
        cascade = CascadeCapture(path, self.chirp, adc)
        self._read, self.n_frames, self._numbers = cascade.read, cascade.n_frames, cascade.numbers
        if len(cascade.parts) > 1:
            self.notes.append(f"Read in {len(cascade.parts)} parts.")
        if cascade.lost:
            self.notes.append(_NOT_IN_ALL_CHIPS(count=cascade.lost))

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        frames = range(self.n_frames or 0)[start:stop]
        step = max(BLOCK_VALUES // int(np.prod(self.chirp.shape)), 1)
        for first in frames[::step]:
            data = self._read(first, min(first + step, frames.stop))
            numbers = np.arange(first, first + len(data))
            sent = numbers if self._numbers is None else self._numbers[numbers]
            times = None if self.frame_seconds is None else self._delay + self.frame_seconds * sent
            yield Block(data, self.array, first, "radar", times, self.chirp.sample_rate, chirp=self.chirp)

    def close(self) -> None:
        self._close()


def _config_for(path: Path, settings: Settings) -> RadarConfig:
    name = with_own_config(path, settings).radar_config
    if name is None:
        raise InputError("A radar capture does not say which chirps made it. Give --radar-config.")
    try:
        config = load_config(name, settings.subframe)
    except InputError as error:
        if settings.radar_config or isinstance(error, CaptureError):
            raise
        raise CaptureError(str(error)) from None  # a recording's own configuration is no fault of the settings
    if config.board and is_infineon(path) and infineon.is_other_sensor(path, config.board):
        return replace(config, board=None)
    return config


def _refuse_contradictions(raw: RawCapture, told: Adc, settings: Settings) -> None:
    """The samples overrule the .cfg, but not the user."""
    for option, is_wrong in (
        (f"--lanes {settings.lanes}", settings.lanes not in (None, raw.adc.lanes)),
        ("--reordered", told.reordered and not raw.adc.reordered),
    ):
        if is_wrong:
            raise CaptureError(
                f"Its samples lie as {_layout(raw.adc)}, so {option} would give false points. Leave it out, "
                "or insist with --no-check-layout."
            )
    if settings.check_layout and settings.iq_order == "cfg" and raw.is_mirrored():
        same, other = ("qi", "iq") if told.q_first else ("iq", "qi")
        raise OpenQuestionError(
            "Its strongest echo lies beyond the ranges that the radar can hear, so I and Q seem to be swapped. "
            f"Give --iq-order {other}, or {same} to keep the order of the configuration.",
            "iq_order",
            [other, same],
        )


def _layout(adc: Adc) -> str:
    samples = "real samples" if adc.is_real else "Q before I" if adc.q_first else "I before Q"
    extras = (
        ", reordered" * adc.reordered
        + ", with filler" * (adc.kept != Adc().kept)
        + ", top bit toggled" * adc.is_toggled
    )
    return f"{adc.lanes} lanes{extras}, {samples}"


def _describe(raw: RawCapture, told: Adc) -> list[str]:
    parts = f", in {len(raw.parts)} parts" if len(raw.parts) > 1 else ""
    notes = [f"Read as {_layout(raw.adc)}{parts}."]
    if raw.adc.lanes != told.lanes:
        notes.append(_OTHER_LANES())
    if raw.start:
        notes.append(_LATE_START(skipped=raw.start))
    if raw.spare_bytes:
        notes.append(
            f"The last {raw.spare_bytes} bytes are less than a frame of {raw.frame_bytes}, and were left out. "
            "If the recording was not cut short, check that the configuration is the one that made it."
        )
    return notes
