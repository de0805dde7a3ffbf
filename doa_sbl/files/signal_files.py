"""One source's signal: WAV for sound, SigMF for radio. A file is whole after each write, and keeps an earlier one."""

import json
import struct
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures.sigmf_files import DATA, META
from doa_sbl.files.captures.sigmf_writer import SPECIFICATION
from doa_sbl.files.slot import Slot
from doa_sbl.model import utc

_LONGEST_SILENCE = 10.0  # seconds that a sound file spends on keeping time with the capture
_MOST_WAV_SAMPLES = 1_000_000_000  # a frame more still fits the format's 4 GiB
_IEEE_FLOAT = 3
_MOST_SEGMENTS = 1000  # the metadata are rewritten for each


class Origin(NamedTuple):
    capture: str
    azimuth: float  # degrees, when it was first heard
    elevation: float
    sample_rate: float | None
    frequency: float | None  # Hz at the centre of a radio signal's file; 0 or None if unknown
    epoch_s: float | None  # the UTC at position 0

    def __str__(self) -> str:
        elevation = f", elevation {self.elevation:z.1f}" * bool(self.elevation)
        frequency = f", at {self.frequency:.0f} Hz" if self.frequency else ""
        return f"the signal from azimuth {self.azimuth:z.1f}{elevation}{frequency}"


class SignalFile(ABC):
    """Positions count the file's samples from the start of the capture."""

    _endings: tuple[str, ...]

    def __init__(self, stem: Path, origin: Origin) -> None:
        self._slot, self._origin = Slot(Path(f"{stem}{self._endings[-1]}"), self._endings), origin
        self._description = f"Separated by doa-sbl: {origin}, in {Path(origin.capture).name!a}"
        self._first = self._end = self._count = 0

    def __str__(self) -> str:
        rate = self._origin.sample_rate
        span = f"{self._first / rate:g} to {self._end / rate:g} s" if rate else f"samples {self._first} to {self._end}"
        return f"Saved {self._slot.path}: {self._origin}, {span}. {self._slot.remark}".strip()

    def write(self, position: int, samples: NDArray[Any]) -> None:
        if not self._count:
            self._slot.take()
            for ending in self._endings:
                self._slot.create(ending).close()
            self._first = position
        self._count += self._append(position, samples)
        self._end = position + len(samples)

    def close(self) -> None:
        (self._slot.drop_repeat if self._count else self._slot.give_back)()

    @abstractmethod
    def takes(self, position: int) -> bool:
        """Whether the signal can go on here. If not, it needs a new file."""

    @abstractmethod
    def _append(self, position: int, samples: NDArray[Any]) -> int:
        """Returns the number of samples that were added."""


class WavSignal(SignalFile):
    """32-bit floats, with silence where the source was not heard."""

    _endings = (".wav",)

    def takes(self, position: int) -> bool:
        return not self._count or (position - self._end <= self._longest_gap and self._count < _MOST_WAV_SAMPLES)

    @property
    def _longest_gap(self) -> float:
        return _LONGEST_SILENCE * (self._origin.sample_rate or 1)

    def _append(self, position: int, samples: NDArray[Any]) -> int:
        gap = max(position - self._end, 0)
        if not self._count:
            self._first = 0 if gap <= self._longest_gap else position
            gap = position - self._first
        with self._slot.path.open("r+b") as file:
            file.seek(len(self._header(0)) + 4 * self._count)
            file.write(np.pad(samples.astype("<f4"), (gap, 0)).data)
            file.seek(0)
            file.write(self._header(self._count + gap + len(samples)))
        return gap + len(samples)

    def _header(self, count: int) -> bytes:
        """libsndfile cannot add to a file that has a comment, and its time stamp would make every run differ."""
        rate = round(self._origin.sample_rate or 1)
        comment = f"{self._description}, from {self._first / rate:g} s".encode()
        chunks = [
            _chunk(b"fmt ", struct.pack("<HHIIHHH", _IEEE_FLOAT, 1, rate, 4 * rate, 4, 32, 0)),
            _chunk(b"fact", struct.pack("<I", count)),
            _chunk(b"LIST", b"INFO" + _chunk(b"ICMT", comment + bytes(2 - len(comment) % 2))),
        ]
        body = b"".join([b"WAVE", *chunks, b"data", struct.pack("<I", 4 * count)])
        return b"RIFF" + struct.pack("<I", len(body) + 4 * count) + body


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content


class SigmfSignal(SignalFile):
    """cf32. Each stretch in which the source was heard is a capture, and `core:global_index` gives its place."""

    _endings = (DATA, META)

    def __init__(self, stem: Path, origin: Origin) -> None:
        super().__init__(stem, origin)
        self._captures: list[dict[str, Any]] = []

    def takes(self, position: int) -> bool:
        return len(self._captures) < _MOST_SEGMENTS

    def _append(self, position: int, samples: NDArray[Any]) -> int:
        if not self._count or position != self._end:
            self._add_capture(position)
        with self._slot.path.with_suffix(DATA).open("ab") as file:
            file.write(samples.astype("<c8").data)
        return len(samples)

    def _add_capture(self, position: int) -> None:
        rate, frequency = self._origin.sample_rate, self._origin.frequency
        capture: dict[str, Any] = {"core:sample_start": self._count, "core:global_index": position}
        if rate and self._origin.epoch_s is not None:
            capture["core:datetime"] = utc.as_text(self._origin.epoch_s + position / rate)
        self._captures.append(capture | ({"core:frequency": float(frequency)} if frequency else {}))
        fields = {
            "core:version": SPECIFICATION,
            "core:datatype": "cf32_le",
            "core:recorder": "doa-sbl",
            "core:description": self._description,
        } | ({"core:sample_rate": float(rate)} if rate else {})
        with replacing(self._slot.path) as file:
            file.write(json.dumps({"global": fields, "captures": self._captures, "annotations": []}, indent=2).encode())
