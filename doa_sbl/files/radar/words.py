"""The int16 words of a raw radar capture: reading them, and which sample each one is."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.radar.config import Adc
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import CaptureError, InputError

PACKET_BYTES = 1456  # of samples, in each of the recorder's network packets
GROUP = 8  # words after which the four lanes' pattern repeats, reordered or not

_HEAD_WORDS = 1 << 15
_IDLE, _BUSY = 0.7, 0.5  # shares of 0 and 0xFFFF from which a lane is filler, and up to which it holds samples


class Words:
    """Files that are read as one stream."""

    def __init__(self, parts: Sequence[Path]) -> None:
        self.parts = list(parts)
        try:
            if not all(part.is_file() for part in self.parts):
                raise CaptureError("There is no such file. Check the path.")
            self._sizes = [part.stat().st_size for part in self.parts]
        except OSError as error:
            raise CaptureError(f"Cannot read the capture: {error.strerror}. Check the path.") from None
        self.size = sum(self._sizes)  # bytes

    def head(self) -> NDArray[np.int16]:
        """The first words, as (N, GROUP)."""
        return self.read(0, min(_HEAD_WORDS, self.size // (2 * GROUP) * GROUP)).reshape(-1, GROUP)

    def read(self, offset: int, count: int) -> NDArray[np.int16]:
        """`count` words from a byte offset."""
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


class SubframeWords(Words):
    """One subframe of each frame, as if nothing lay between them. All three sizes are in bytes."""

    def __init__(self, parts: Sequence[Path], before: int, own: int, period: int) -> None:
        super().__init__(parts)
        self._before, self._own, self._period = before, own, period
        self.size = (self.size + period - before - own) // period * own

    def read(self, offset: int, count: int) -> NDArray[np.int16]:
        pieces, end = [np.empty(0, np.int16)], offset + 2 * count
        while offset < end:
            frame, inside = divmod(offset, self._own)
            size = min(self._own - inside, end - offset)
            pieces.append(super().read(frame * self._period + self._before + inside, size // 2))
            offset += size
        return np.concatenate(pieces)


def as_recorded(adc: Adc, chirp: Chirp, head: NDArray[np.int16]) -> Adc:
    """The format with what single words show of the recorder's settings: filler lanes, and a toggled top bit."""
    head = head[head.any(axis=1)]  # lost packets are filled with zeros
    if not len(head):
        return adc
    is_ones = head == -1
    idle = (is_ones | (head == 0)).mean(axis=0)
    kept, receivers = np.flatnonzero(idle < _IDLE), len(chirp.receivers)
    # Four interleaved receivers of which two give zeros are dead ones, and keep their place.
    has_two_lanes = len(kept) == GROUP // 2 and (adc.lanes == 2 or is_ones.mean() > _IDLE / 2)
    if (has_two_lanes or len(kept) == 2 * receivers < GROUP) and idle[kept].max() < _BUSY:
        adc, head = adc._replace(kept=tuple(kept.tolist())), head[:, kept]
    # Toggled words lie near the ends of their range. So do clipped ones, but at the very ends.
    sizes = np.abs(head + 0.5)
    return adc._replace(is_toggled=bool(np.mean(sizes > 3 << 13) > 0.95 and np.mean(sizes > 32767) < 0.5))


def chirp_words(chirp: Chirp, adc: Adc) -> int:
    """How many words the recorder writes for one chirp, filler included."""
    return _words(chirp.samples, chirp, adc)


def frame_bytes(chirp: Chirp, adc: Adc) -> int:
    return 2 * chirp_words(chirp, adc) * chirp.loop_chirps * chirp.loops


def other_bytes(chirp: Chirp, adc: Adc) -> tuple[int, int]:
    """Of the subframes before this one, and of those after it."""
    return 2 * _words(adc.others[0], chirp, adc), 2 * _words(adc.others[1], chirp, adc)


def _words(samples: int, chirp: Chirp, adc: Adc) -> int:
    return len(chirp.receivers) * samples * (1 if adc.is_real else 2) * GROUP // len(adc.kept)


@functools.lru_cache(maxsize=16)
def word_places(chirp: Chirp, adc: Adc) -> NDArray[np.uint32]:
    """Where in one chirp's words each value of (RX, sample, I and Q) lies."""
    receivers, parts = len(chirp.receivers), 1 if adc.is_real else 2
    words = np.arange(receivers * chirp.samples * parts)
    words = words // len(adc.kept) * GROUP + np.take(adc.kept, words % len(adc.kept))
    run = 2 if adc.lanes == 2 else receivers  # words that are sent at once: all I, and then all Q
    if len(words) % (2 * run if adc.reordered or not adc.is_real else 1) or words[-1] >= chirp_words(chirp, adc):
        raise InputError("The lanes carry samples in pairs, but a chirp has an odd number. Check the configuration.")
    if adc.reordered:  # the recorder dealt each two runs into pairs, whatever they held
        words = words.reshape(-1, run, 2).swapaxes(1, 2)
    values = words.reshape(-1, 1) if adc.is_real else words.reshape(-1, 2, run).swapaxes(1, 2)
    values = values[..., :: -1 if adc.q_first else 1]
    if adc.lanes == 4:
        values = values.reshape(chirp.samples, receivers, parts).swapaxes(0, 1)
    return values.flatten().astype(np.uint32)


def to_counts(values: NDArray[np.float32], adc: Adc) -> NDArray[np.float32]:
    """Words as signed ADC counts, in place."""
    if adc.is_toggled:
        values -= np.copysign(np.float32(1 << 15), values)
    if adc.bits < 16:
        values -= np.float32(1 << adc.bits) * (values >= 1 << (adc.bits - 1))
    return values


def encode(frames: NDArray[Any], chirp: Chirp, adc: Adc) -> bytes:
    """Frames (..., channels, samples) in ADC counts as the recorder writes them. They clip as in the ADC."""
    places = word_places(chirp, adc)
    values = frames.real if adc.is_real else np.ascontiguousarray(frames, np.complex64).view(np.float32)
    limit = 1 << (adc.bits - 1)
    words = np.empty((values.size // len(places), len(places)), "<i2")
    words[:, places] = np.clip(np.rint(values), -limit, limit - 1).reshape(words.shape)
    return words.tobytes()
