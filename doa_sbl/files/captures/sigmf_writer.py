"""Records blocks as SigMF, with all that a replay needs."""

import tarfile
from pathlib import Path
from typing import Any

import numpy as np

from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures import frame_metadata, sigmf_spatial
from doa_sbl.files.captures.sigmf import FRAMES, MAX_SEGMENTS
from doa_sbl.files.captures.sigmf_files import DATA, META
from doa_sbl.files.captures.writer import CaptureWriter
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block

_TAR_HEAD = 3 * tarfile.BLOCKSIZE  # an extended header, which allows any size


class Writer(CaptureWriter):
    """A pair of files, or an archive. A gap, or a change of carrier, array or frame length, starts a new capture."""

    _captures: list[dict[str, Any]]
    _global: dict[str, Any]
    _dtype: np.dtype[Any]
    _last: Block
    _samples: int
    _in_capture: int  # frames

    def _data_path(self) -> Path:
        if self.path.suffix.lower() not in (META, DATA, ".sigmf"):
            raise InputError(f"Cannot write {self.path}. End the name with .sigmf-meta, or .sigmf for an archive.")
        return self.path if self._is_archive else self.path.with_suffix(DATA)

    @property
    def _is_archive(self) -> bool:
        return self.path.suffix.lower() == ".sigmf"

    def _append(self, block: Block) -> None:
        if not self.frames:
            self._begin(block)
        elements, length = block.data.shape[1:]
        if elements != self._global["core:num_channels"] or not np.can_cast(block.data.dtype, self._dtype, "same_kind"):
            raise InputError("The frames changed in their channels or type. Start a new recording.")
        capture = None if self._continues(block) else self._capture(block)
        self._file.write(np.ascontiguousarray(block.data.swapaxes(1, 2), self._dtype).data)
        self._captures += [capture] if capture else []
        self._samples += len(block) * length
        self._in_capture = len(block) + (0 if capture else self._in_capture)
        self._last = block

    def _begin(self, block: Block) -> None:
        is_complex = block.data.dtype.kind == "c"
        is_double = np.result_type(block.data.dtype, np.float32).itemsize > 4 * (1 + is_complex)
        self._dtype = np.dtype(f"<{'c' if is_complex else 'f'}{4 << is_complex << is_double}")
        self._captures, self._samples, self._in_capture = [], 0, 0
        extensions = {"spatial": "1.0.0", frame_metadata.NAME: f"{frame_metadata.VERSION}.0.0"}
        self._global = {
            "core:datatype": f"{'c' if is_complex else 'r'}f{32 << is_double}_le",
            "core:num_channels": block.data.shape[1],
            "core:recorder": "doa-sbl",
            "core:extensions": [{"name": name, "version": text, "optional": True} for name, text in extensions.items()],
            "spatial:num_elements": block.data.shape[1],
            "spatial:channel_index": 0,
        } | ({"core:sample_rate": float(block.sample_rate)} if block.sample_rate else {})
        self._file.seek(_TAR_HEAD * self._is_archive)

    def _continues(self, block: Block) -> bool:
        """Whether the latest capture describes this block too. Its step in time is learnt from its second frame."""
        if not self.frames or _form(block) != _form(self._last):
            return False
        description = self._captures[-1][FRAMES]
        if block.time_s is None:
            return True
        elapsed = block.time_s - description["start_s"]
        step = description["frame_seconds"] or max(float(elapsed[0]), 0)
        if not step or not np.allclose(elapsed, step * (self._in_capture + np.arange(len(block))), 1e-9, 1e-3 * step):
            return False
        description["frame_seconds"] = step
        return True

    def _capture(self, block: Block) -> dict[str, Any]:
        if len(self._captures) + 2 > MAX_SEGMENTS:
            raise InputError("The recording has as many gaps and changes as it can hold. Start a new one.")
        description = frame_metadata.describe(block) | {"conjugated": self._settings.conjugate}
        if self._settings.channels:
            description["picked"] = list(map(int, self._settings.channels))
        if block.time_s is not None:
            step = float(np.diff(block.time_s).mean()) if len(block) > 1 else 0
            description |= {"start_s": float(block.time_s[0]), "frame_seconds": step if step > 0 else None}
        capture = {"core:sample_start": self._samples, FRAMES: description}
        if carrier := description.pop("carrier"):
            capture["core:frequency"] = carrier
        if self.frames and block.array is self._last.array:
            del description["array"]
        else:
            capture[sigmf_spatial.GEOMETRY] = sigmf_spatial.geometry_of(block.array)
        return capture

    def _metadata(self) -> bytes:
        from sigmf import SigMFFile

        for description in (capture[FRAMES] for capture in self._captures):
            if "start_s" in description and not (description["frame_seconds"] or description["sample_rate"]):
                description["frame_seconds"] = 1.0  # a lone frame has no step, but a replay needs one to keep time
        return SigMFFile({"global": self._global, "captures": self._captures, "annotations": []}).dumps().encode()

    def _finish(self) -> None:
        if not self._is_archive:
            self._text = self._metadata()
            return
        stem = self.path.stem.encode(errors="replace")[:150].decode(errors="ignore")
        metadata = self._metadata()
        self._file.seek(0)
        self._file.write(_tar_header(f"{stem}/{stem}{DATA}", self._size - _TAR_HEAD))
        self._file.seek(self._size)
        self._file.write(bytes(-self._size % tarfile.BLOCKSIZE) + _tar_header(f"{stem}/{stem}{META}", len(metadata)))
        self._file.write(metadata + bytes(-len(metadata) % tarfile.BLOCKSIZE + 2 * tarfile.BLOCKSIZE))

    def _publish(self) -> None:
        if not self._is_archive:
            with replacing(self.path.with_suffix(META)) as file:
                file.write(self._text)


def _form(block: Block) -> tuple[Any, ...]:
    return block.array, block.kind, block.data.shape[2], block.sample_rate, block.n_snapshots, block.time_s is None


def _tar_header(name: str, size: int) -> bytes:
    """`_TAR_HEAD` bytes, whatever the size, so that the samples can be written before it is known."""
    entry = tarfile.TarInfo(name)
    entry.size, entry.pax_headers = size, {"size": str(size)}
    return entry.tobuf(tarfile.PAX_FORMAT)
