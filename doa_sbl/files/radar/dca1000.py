"""Raw ADC captures of TI's DCA1000 recorder: bare int16 words, perhaps cut into numbered parts."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import kernel
from doa_sbl.files.radar.layout import find_reading, is_mirrored
from doa_sbl.files.radar.parts import all_parts
from doa_sbl.files.radar.probe import Reading
from doa_sbl.files.radar.ti_config import Adc
from doa_sbl.files.radar.words import Words, as_recorded, chirp_words, frame_bytes, to_counts, word_places
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import CaptureError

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
        self.frame_bytes = frame_bytes(chirp, adc)
        if size < self.frame_bytes:
            raise CaptureError(
                f"It holds {size} bytes, but one frame has {self.frame_bytes}. "
                "Check that the .cfg is the one that made it."
            )
        self.adc, self.start = find_reading(self._words, chirp, adc) if check else Reading(adc)
        self._places = word_places(chirp, self.adc)
        self.n_frames, self.spare_bytes = divmod(size - self.start, self.frame_bytes)

    def is_mirrored(self) -> bool:
        """Whether the first frame looks as if I and Q were swapped."""
        return is_mirrored(self._words, self._chirp, Reading(self.adc, self.start))

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Frames (F, loops, channels, samples) in ADC counts: complex64, or float32 from a real ADC."""
        words = self._words.read(self.start + start * self.frame_bytes, (stop - start) * self.frame_bytes // 2)
        words = words.reshape(-1, chirp_words(self._chirp, self.adc))
        values = np.empty((len(words), len(self._places)), np.float32)
        _gather(words, self._places, values)
        values = to_counts(values, self.adc)
        return (values if self.adc.is_real else values.view(np.complex64)).reshape(-1, *self._chirp.shape)


def _refuse_packets(head: bytes) -> None:
    if len(head) >= 14:
        sequence, length, sent = struct.unpack_from("<II6s", head)
        if sequence == 1 and 0 < length <= _MOST_PACKET_BYTES and not any(sent):
            raise CaptureError(
                "It still has the packet headers of mmWave Studio before 2.1. Pass it through TI's reorder tool first."
            )


@kernel
def _gather(words: NDArray[np.int16], places: NDArray[np.uint32], values: NDArray[np.float32]) -> None:
    for c in range(len(words)):
        source, target = words[c], values[c]
        for k in range(len(places)):
            target[k] = source[places[k]]
