"""Raw ADC captures of TI's DCA1000 recorder: bare int16 words, perhaps cut into numbered parts."""

import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import kernel
from doa_sbl.files.radar.ti_config import Adc
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import CaptureError, InputError

_PART = re.compile(r"(.*_raw_)(\d+)(\.bin)", re.IGNORECASE)
_PACKET_BYTES = 1462  # the most that one packet carries
_PROBE_WORDS = 4096


def is_later_part(path: str | Path) -> bool:
    """Whether a file continues another, and so is read with that one and not alone."""
    match = _PART.fullmatch(Path(path).name)
    return match is not None and int(match[2]) > 0


def find_parts(path: str | Path) -> list[Path]:
    """The files that make up the capture which starts at `path`, in order."""
    path = Path(path)
    match = _PART.fullmatch(path.name)
    if match is None or not path.is_file():
        return [path]
    if is_later_part(path):
        raise CaptureError(f"This part starts within a frame. Open {match[1]}0{match[3]}, which reads all the parts.")
    others = (_PART.fullmatch(file.name) for file in path.parent.iterdir())
    parts = {int(other[2]): path.with_name(other[0]) for other in others if other and other[1] == match[1]}
    if missing := [number for number in range(len(parts)) if number not in parts]:
        raise CaptureError(
            f"Part {match[1]}{missing[0]}{match[3]} is missing. Put it back, or move the later parts elsewhere."
        )
    return [parts[number] for number in range(len(parts))]


class RawCapture:
    """The frames of a capture. `spare_bytes` follow the last whole one."""

    def __init__(self, path: str | Path, chirp: Chirp, adc: Adc) -> None:
        self._chirp, self._adc = chirp, adc
        try:
            self.parts = find_parts(path)
            if not all(part.is_file() for part in self.parts):
                raise CaptureError("There is no such file. Check the path.")
            self._sizes = [part.stat().st_size for part in self.parts]
        except OSError as error:
            raise CaptureError(f"Cannot read the capture: {error.strerror}. Check the path.") from None
        head = self._words(0, min(_PROBE_WORDS, sum(self._sizes) // 8 * 4))
        _refuse_packets(head.tobytes())
        self._places, self._chirp_words = word_places(chirp, adc, _filled_lanes(head, chirp, adc))
        self.frame_bytes = 2 * self._chirp_words * chirp.loops * len(chirp.transmitters)
        self.n_frames, self.spare_bytes = divmod(sum(self._sizes), self.frame_bytes)
        if not self.n_frames:
            raise CaptureError(
                f"It holds {sum(self._sizes)} bytes, but one frame has {self.frame_bytes}. "
                "Check that the .cfg is the one that made it."
            )

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Frames (F, loops, channels, samples) in ADC counts: complex64, or float32 from a real ADC."""
        words = self._words(start * self.frame_bytes, (stop - start) * self.frame_bytes // 2)
        words = words.reshape(-1, self._chirp_words)
        values = np.empty((len(words), len(self._places)), np.float32)
        _gather(words, self._places, values)
        if self._adc.bits < 16:
            values -= np.float32(1 << self._adc.bits) * (values >= 1 << (self._adc.bits - 1))
        return (values if self._adc.is_real else values.view(np.complex64)).reshape(-1, *self._chirp.shape)

    def _words(self, offset: int, count: int) -> NDArray[np.int16]:
        """Words from a byte offset in the joined parts."""
        words = np.empty(count, "<i2")
        rest = words.view(np.uint8).data
        try:
            for part, size in zip(self.parts, self._sizes, strict=True):
                if offset < size and len(rest):
                    with part.open("rb") as file:
                        file.seek(offset)
                        rest = rest[file.readinto(rest[: size - offset]) :]
                offset = max(offset - size, 0)
        except OSError as error:
            raise CaptureError(f"Cannot read the capture: {error.strerror}. Check the file.") from None
        if len(rest):
            raise CaptureError("The capture became shorter while it was read. Open it again.")
        return words


def word_places(chirp: Chirp, adc: Adc, lanes: list[int] | None = None) -> tuple[NDArray[np.uint32], int]:
    """Where in one chirp's words each value of (RX, sample, I and Q) lies, and how many words a chirp has.

    `lanes` lists the lanes that hold a receiver, if four are recorded and the others are filled with zeros.
    """
    receivers, parts = 4 if lanes else len(chirp.receivers), 1 if adc.is_real else 2
    words = np.arange(receivers * chirp.samples * parts, dtype=np.uint32)
    run = 1 if adc.is_real or adc.reordered else 2 if adc.lanes == 2 else receivers  # I words before their Q words
    if len(words) % (parts * run):
        raise InputError("Two lanes carry samples in pairs, but a chirp has an odd number. Check the .cfg.")
    pairs = words.reshape(-1, parts, run).swapaxes(1, 2)[..., :: -1 if adc.q_first else 1]
    if adc.lanes == 2:
        return pairs.flatten(), len(words)
    return pairs.reshape(chirp.samples, receivers, parts).swapaxes(0, 1)[lanes or slice(None)].flatten(), len(words)


def encode(frames: NDArray[Any], chirp: Chirp, adc: Adc) -> bytes:
    """Frames (..., channels, samples) in ADC counts as the recorder writes them. They clip as in the ADC."""
    places, count = word_places(chirp, adc)
    values = frames.real if adc.is_real else np.ascontiguousarray(frames, np.complex64).view(np.float32)
    limit = 1 << (adc.bits - 1)
    words = np.empty((values.size // count, count), "<i2")
    words[:, places] = np.clip(np.rint(values), -limit, limit - 1).reshape(words.shape)
    return words.tobytes()


def _filled_lanes(head: NDArray[np.int16], chirp: Chirp, adc: Adc) -> list[int] | None:
    """TI's tools disagree on whether unused lanes are recorded as zeros, so the capture itself has to tell."""
    if adc.lanes == 2 or len(chirp.receivers) == 4:
        return None
    width = 2 if adc.reordered and not adc.is_real else 1
    used = np.flatnonzero(head[: len(head) // 8 * 8].reshape(-1, 4, width).any(axis=(0, 2))).tolist()
    return used if len(used) == len(chirp.receivers) else None


def _refuse_packets(head: bytes) -> None:
    if len(head) >= 14:
        sequence, length, sent = struct.unpack_from("<II6s", head)
        if sequence == 1 and 0 < length <= _PACKET_BYTES and not any(sent):
            raise CaptureError(
                "It still has the packet headers of mmWave Studio before 2.1. Pass it through TI's reorder tool first."
            )


@kernel
def _gather(words: NDArray[np.int16], places: NDArray[np.uint32], values: NDArray[np.float32]) -> None:
    for c in range(len(words)):
        source, target = words[c], values[c]
        for k in range(len(places)):
            target[k] = source[places[k]]
