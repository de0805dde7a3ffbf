"""Multichannel sound files, through libsndfile."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures.contents import Contents, Facts, Segment
from doa_sbl.files.captures.region import ENDS_EARLY
from doa_sbl.files.captures.stored import Stored
from doa_sbl.model.errors import CaptureError, InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings

_BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}


class _Sound(Stored):
    """(samples, channels) with a full scale of 1, read along the samples."""

    def __init__(self, path: Path, info: Any) -> None:
        self._path, self.shape = path.absolute(), (info.frames, info.channels)
        self.dtype = np.dtype("float64" if info.subtype in ("DOUBLE", "PCM_32") else "float32")

    def read(self, axis: int, start: int, stop: int) -> NDArray[Any]:
        samples, _ = soundfile.read(_name(self._path), start=start, stop=stop, dtype=self.dtype.name, always_2d=True)
        if len(samples) != stop - start:
            raise CaptureError(ENDS_EARLY)
        return samples


def read(path: Path, settings: Settings, size: int | None) -> Contents:
    info = soundfile.info(_name(path))
    full_scale = 1 - 2.0 ** (1 - _BITS[info.subtype]) if info.subtype in _BITS else None
    segment = Segment(_Sound(path, info), Facts("lm", info.samplerate, kind="wideband", full_scale=full_scale))
    is_cut = any(line.startswith("data") and "should be" in line for line in info.extra_info.splitlines())
    notes = ["The file is shorter than its header says, so only the samples that it has were read."] if is_cut else []
    return Contents(f"{info.format} sound, {info.subtype_info}", [segment], notes=notes)


def _name(path: Path) -> str | bytes:
    """libsndfile takes bytes on Windows to be in the local code page. Elsewhere, only bytes can hold every name."""
    return str(path) if sys.platform == "win32" else bytes(path)


def save(path: Path, block: Block) -> None:
    """As 32-bit floats, with the frames end to end."""
    if block.kind != "wideband" or not block.sample_rate or path.suffix.lower() == ".flac":
        raise InputError(f"Cannot write {path}: only real samples with a rate are saved, as .wav. Use .sigmf-meta.")
    samples = block.data.swapaxes(1, 2).reshape(-1, block.data.shape[1]).astype(np.float32)
    with replacing(path) as file:
        soundfile.write(file, samples, round(block.sample_rate), "FLOAT", format=path.suffix[1:])
