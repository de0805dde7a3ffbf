"""Capture files, a module to a format. Each module is imported when a file with its ending comes.

A module has `read(path, settings, size) -> Contents`, where `size` is the array's element count if that is known. It
may have `save(path, block)`, and a class `Writer`.
"""

import importlib
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from arrays.sensor_array import SensorArray
from doa_sbl.files.atomic import replacing_by_name
from doa_sbl.files.captures.contents import Contents, reading
from doa_sbl.files.captures.writer import CaptureWriter
from doa_sbl.files.radar.recordings import why_no_recording
from doa_sbl.model.errors import CaptureError, InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings

_ENDINGS = {
    "npy": ".npy",
    "npz": ".npz",
    "matlab": ".mat",
    "hdf5": ".h5 .hdf5 .hdf",
    "text": ".csv .tsv .txt",
    "sigmf": ".sigmf-meta .sigmf-data .sigmf-collection .sigmf .sigmf.gz .sigmf.xz .sigmf.zip",
    "iqf": ".iqf",
    "wav": ".wav .w64 .rf64 .flac",
    "raw": ".cf32 .fc32 .cfile .cf64 .fc64 .ci16 .cs16 .sc16 .ci8 .cs8 .sc8 .cu8 .bin .dat .raw .iq",
}
_MODULES = {ending: module for module, endings in _ENDINGS.items() for ending in endings.split()}
# The endings by which to find captures in a folder. A SigMF data file is found through its metadata.
CAPTURE_SUFFIXES = tuple(ending for ending in _MODULES if ending != ".sigmf-data")
_NO_CAPTURES = {
    ".cfg": "It is a configuration, not a capture. Give a radar's .bin file, and this one as --radar-config.",
    ".json": "It is JSON, not a capture. Give it as --array, --settings or --radar-config, whichever it is.",
}
CHANNEL_MARK = "{ch}"  # stands for the channel's number in the names of raw files with one channel each


def read_capture(name: str | Path, settings: Settings, size: int | None = None) -> Contents:
    """Open a capture, and read no more than its headers where the format allows. Its faults are `CaptureError`."""
    path = Path(name)
    with reading():
        if CHANNEL_MARK in path.name:
            paths = _channel_files(path)
            if any(map(_sink_files, paths)):
                return _module("file_meta").read_channels(paths)
            return _module("raw").read_channels(path, paths, settings)
        if path.is_dir():
            raise CaptureError(why_no_recording(path))
        if not path.is_file():
            raise CaptureError("There is no such file. Check its name.")
        if not path.stat().st_size:
            raise CaptureError("The file is empty. Copy or record it again.")
        module = "file_meta" if _sink_files(path) else _module_name(path)
        module = module or ("raw" if settings.sample_type or not path.suffix else None)
        if module is None:
            raise CaptureError(
                _NO_CAPTURES.get(path.suffix.lower())
                or f"No format ends in {path.suffix}. Use one of {' '.join(CAPTURE_SUFFIXES)}. For bare samples, "
                "give --sample-type: ri16 for 16-bit sound, ci16 for 16-bit I and Q, and so on."
            )
        return _module(module).read(path, settings, size)


def capture_files(name: str | Path) -> list[Path]:
    """All the files that make up a capture: its channels in order, or SigMF's metadata and data."""
    path = Path(name)
    with reading():
        if CHANNEL_MARK in path.name:
            return [file for channel in _channel_files(path) for file in _sink_files(channel) or [channel]]
        return _module("sigmf").files(path) if _module_name(path) == "sigmf" else _sink_files(path) or [path]


def save_capture(path: str | Path, data: ArrayLike, array: SensorArray, sample_rate: float | None = None) -> None:
    """Write frames (F, M, L) in the format that the ending gives, with the array and the rate in Hz if it has room."""
    frames = np.asarray(data)
    if frames.ndim != 3 or frames.shape[1] != len(array) or not frames.size or frames.dtype.kind not in "iufc":
        raise InputError(f"A capture is numbers of shape (frames, {len(array)}, snapshots), not {frames.shape}.")
    if sample_rate is not None and not 0 < sample_rate < np.inf:
        raise InputError(f"The sample rate must be a positive number, not {sample_rate}.")
    is_audio = frames.dtype.kind != "c" and sample_rate is not None
    block = Block(frames, array, kind="wideband" if is_audio else "snapshots", sample_rate=sample_rate)
    name = _module_name(Path(path))
    if name is None:
        raise InputError(f"Cannot write {path}. End the name with .npy, .npz, .mat, .h5, .csv, .sigmf-meta or .cf32.")
    if hasattr(_module(name), "save"):
        _module(name).save(Path(path), block)
    else:
        with replacing_by_name(Path(path)) as draft, capture_writer(draft, array) as writer:
            writer.write(block)


def capture_writer(
    path: str | Path,
    array: SensorArray | None = None,
    sample_rate: float | None = None,
    *,
    settings: Settings | None = None,
) -> CaptureWriter:
    """A context manager whose `write(block)` appends to a SigMF or .npy file, which is whole after each block.

    An earlier file of that name is kept as NAME.old1, or under the next free number.

    `array` and `sample_rate` serve blocks that are bare frames (F, M, L). `settings` are those that the blocks were
    read with, so that a replay does not apply them again.
    """
    name = _module_name(Path(path))
    if name not in ("npy", "sigmf"):
        raise InputError(f"Cannot record to {path}. End the name with .sigmf-meta, .sigmf or .npy.")
    writer = _module("sigmf_writer").writer_for(Path(path)) if name == "sigmf" else _module(name).Writer
    return writer(Path(path), array, sample_rate, settings or Settings())


def _channel_files(path: Path) -> list[Path]:
    pattern = re.compile(r"(\d+)".join(map(re.escape, path.name.split(CHANNEL_MARK, 1))))
    matches = [(int(match[1]), file) for file in path.parent.iterdir() if (match := pattern.fullmatch(file.name))]
    return [file for _, file in sorted(matches)]


def _sink_files(path: Path) -> list[Path]:
    """GNU Radio's File Meta Sink has no ending of its own, so its headers are looked for."""
    return _module("file_meta").files(path) if _module_name(path) in ("raw", None) and path.name else []


def _module_name(path: Path) -> str | None:
    return _MODULES.get("".join(path.suffixes[-2:]).lower()) or _MODULES.get(path.suffix.lower())


def _module(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name}")
