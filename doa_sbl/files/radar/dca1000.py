"""Raw ADC captures of TI's DCA1000 recorder: bare int16 words, perhaps cut into numbered parts."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import kernel
from doa_sbl.files.radar.config import Adc
from doa_sbl.files.radar.layout import find_reading, is_mirrored
from doa_sbl.files.radar.parts import all_parts
from doa_sbl.files.radar.probe import Reading
from doa_sbl.files.radar.words import (
    SubframeWords,
    Words,
    as_recorded,
    chirp_words,
    frame_bytes,
    other_bytes,
    to_counts,
    word_places,
)
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.recycling import Recycler

_SAMPLES = Recycler()
_MOST_PACKET_BYTES = 1462  # that a packet's header can announce


class RawCapture:
    """The frames of a capture, from byte `start` on. `spare_bytes` follow the last whole one.

    With `check`, the samples may overrule the lanes and the reordering of `adc`; the attribute says what is read.
    """

    def __init__(self, path: str | Path, chirp: Chirp, adc: Adc, *, check: bool = True) -> None:
        try:
            self.parts = all_parts(path, chirp, adc)
        except OSError as error:
            raise CaptureError(f"Cannot read the capture: {error.strerror}. Check the path.") from None
        if self.parts[0] != Path(path):
            raise CaptureError(
                f"This part starts within a frame. Open {self.parts[0].name}, which reads all the parts."
            )
        self._chirp, self._words = chirp, Words(self.parts)
        head, size = self._words.head(), self._words.size
        _refuse_packets(head.tobytes())
        adc = as_recorded(adc, chirp, head) if check else adc
        self._own_bytes, (before, after) = frame_bytes(chirp, adc), other_bytes(chirp, adc)
        self.frame_bytes = before + self._own_bytes + after
        if size < before + self._own_bytes:
            raise CaptureError(
                f"It holds {size} bytes, but one frame has {self.frame_bytes}. "
                "Check that the configuration is the one that made it."
            )
        if before or after:
            self._words = SubframeWords(self.parts, before, self._own_bytes, self.frame_bytes)
        self.adc, self.start = find_reading(self._words, chirp, adc) if check else Reading(adc)
        self._places = word_places(chirp, self.adc)
        self.n_frames = (self._words.size - self.start) // self._own_bytes
        self.spare_bytes = max(size - self.start - self.n_frames * self.frame_bytes, 0)

    def is_mirrored(self) -> bool:
        """Whether the first frame looks as if I and Q were swapped."""
        return is_mirrored(self._words, self._chirp, Reading(self.adc, self.start))

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Frames (F, loops, channels, samples) in ADC counts: complex64, or float32 from a real ADC."""
        words = self._words.read(self.start + start * self._own_bytes, (stop - start) * self._own_bytes // 2)
        words = words.reshape(-1, chirp_words(self._chirp, self.adc))
        return to_samples(words, self._places, self.adc).reshape(-1, *self._chirp.shape)


def to_samples(words: NDArray[np.int16], places: NDArray[np.uint32], adc: Adc) -> NDArray[Any]:
    """(chirps, RX x samples) in ADC counts, from the words (chirps, N) and their `word_places`."""
    values = _SAMPLES.empty((len(words), len(places)), np.float32)
    if adc.lanes == 2 and not (adc.is_real or adc.reordered) and len(places) == words.shape[1]:
        _deal_pairs(words, adc.q_first, values)
    else:
        _gather(words, places, values)
    values = to_counts(values, adc)
    return values if adc.is_real else values.view(np.complex64)


def _refuse_packets(head: bytes) -> None:
    if len(head) >= 14:
        sequence, length, sent = struct.unpack_from("<II6s", head)
        if sequence == 1 and 0 < length <= _MOST_PACKET_BYTES and not any(sent):
            raise CaptureError(
                "It still has the packet headers of mmWave Studio before 2.1. Pass it through TI's reorder tool first."
            )


@kernel
def _deal_pairs(words: NDArray[np.int16], q_first: bool, values: NDArray[np.float32]) -> None:
    """`_gather` for plain two lanes, which most boards have. Its fixed pattern is compiled to vectors."""
    for c in range(len(words)):
        source, target = words[c], values[c]
        for k in range(len(target) // 4):
            a, b, x, y = source[4 * k], source[4 * k + 1], source[4 * k + 2], source[4 * k + 3]
            target[4 * k], target[4 * k + 1] = (x, a) if q_first else (a, x)
            target[4 * k + 2], target[4 * k + 3] = (y, b) if q_first else (b, y)


@kernel
def _gather(words: NDArray[np.int16], places: NDArray[np.uint32], values: NDArray[np.float32]) -> None:
    for c in range(len(words)):
        source, target = words[c], values[c]
        for k in range(len(places)):
            target[k] = source[places[k]]
