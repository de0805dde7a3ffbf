"""Recordings of TI's four-chip cascade: for each chip and each part, a file of samples and an index of its frames."""

import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.radar.config import Adc
from doa_sbl.files.radar.dca1000 import to_samples
from doa_sbl.files.radar.recordings import CHIPS, cascade_parts
from doa_sbl.files.radar.words import Words, frame_bytes, word_places
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import CaptureError

_RECEIVERS = 4  # on a chip
_HEADER = struct.Struct("<12xIQ")  # the count of frames, and of their bytes
_RECORD = np.dtype({"names": ["time"], "formats": ["<u8"], "offsets": [32], "itemsize": 48})
_MAX_FRAMES = 1 << 22  # in one index


class CascadeCapture:
    """The frames that all chips recorded.

    Attributes:
        numbers: (F,) each frame's place among those that were recorded.
        lost: how many others the indexes list.
    """

    def __init__(self, path: Path, chirp: Chirp, adc: Adc) -> None:
        if (
            any(adc.others)
            or max(chirp.receivers) >= _RECEIVERS * len(CHIPS)
            or sorted(chirp.receivers) != [*chirp.receivers]
        ):
            raise CaptureError(
                "A cascade records plain frames of up to 16 receivers, in order. Check the configuration."
            )
        self._chirp, self._adc = chirp, adc._replace(lanes=4, reordered=not adc.is_real)
        self._chips = {
            name: replace(chirp, receivers=own, gains=None)
            for number, name in enumerate(CHIPS)
            if (own := tuple(rx for rx in chirp.receivers if rx // _RECEIVERS == number))
        }
        try:
            self.parts = cascade_parts(path)
            files = [[path.with_name(f"{chip}_{part}_data.bin") for part in self.parts] for chip in self._chips]
            self._offsets, self.numbers, listed = self._index(files)
        except OSError as error:
            name = Path(error.filename or path).name
            raise CaptureError(f"Cannot read {name}: {error.strerror}. Keep all the chips' files together.") from None
        self._words = [Words(own) for own in files]
        self.n_frames, self.lost = len(self.numbers), listed - len(self.numbers)
        if not self.n_frames:
            raise CaptureError("It holds no frame that all chips recorded whole. Copy or record it again.")

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Frames (F, loops, channels, samples) in ADC counts."""
        by_chip = []
        for chirp, words, offsets in zip(self._chips.values(), self._words, self._offsets, strict=True):
            size, places = frame_bytes(chirp, self._adc) // 2, word_places(chirp, self._adc)
            frames = np.concatenate([words.read(offset, size) for offset in offsets[start:stop]])
            by_chip.append(to_samples(frames.reshape(-1, len(places)), places, self._adc))
        return np.concatenate(by_chip, axis=1).reshape(-1, *self._chirp.shape)

    def _index(self, files: list[list[Path]]) -> tuple[NDArray[np.intp], NDArray[np.intp], int]:
        """(chips, F) the frames' offsets in bytes, their numbers, and how many frames the indexes list."""
        sizes = np.array([frame_bytes(chirp, self._adc) for chirp in self._chips.values()])
        offsets, numbers, before, listed = [], [], np.zeros_like(sizes), 0
        for part in zip(*files, strict=True):
            # The recorder may have made room for more than it wrote, and a copy may hold less.
            stored = np.array([file.stat().st_size for file in part])
            indexes = [file.with_name(file.name.replace("_data", "_idx")) for file in part]
            times = list(map(_frame_times, indexes, sizes.tolist()))
            fullest = np.argmax([len(each) for each in times])
            shared = _shared_frames(times)
            shared = shared[:, (shared < (stored // sizes)[:, None]).all(axis=0)]
            offsets.append(before[:, None] + shared * sizes[:, None])
            numbers.append(listed + shared[fullest])
            before, listed = before + stored, listed + len(times[fullest])
        return np.hstack(offsets), np.concatenate(numbers), listed


def _frame_times(path: Path, frame_size: int) -> NDArray[np.float64]:
    with path.open("rb") as file:
        head = file.read(_HEADER.size)
        count, size = _HEADER.unpack(head) if len(head) == _HEADER.size else (_MAX_FRAMES, 0)
        records = file.read(count * _RECORD.itemsize) if count < _MAX_FRAMES else b""
    if len(records) < count * _RECORD.itemsize:
        raise CaptureError(f"{path.name} is cut short, or is no index of frames. Copy it from the recorder again.")
    if size != count * frame_size:
        raise CaptureError(
            f"{path.name} lists {count} frames in {size} bytes, but the configuration makes frames of {frame_size}. "
            "Check that it is the one that made the recording."
        )
    return np.frombuffer(records, _RECORD)["time"].astype(float)


def _shared_frames(times: list[NDArray[np.float64]]) -> NDArray[np.intp]:
    """(chips, F) each chip's own number for the frames that all have. After a lost frame only the times pair them."""
    most, fewest = max(times, key=len), min(map(len, times))
    in_order = np.tile(np.arange(fewest), (len(times), 1))
    if not fewest or len(most) < 2:
        return in_order
    slack = np.median(np.diff(most)) / 2
    found = np.array([np.minimum(np.searchsorted(each, most - slack), len(each) - 1) for each in times])
    is_paired = np.all([np.abs(each[own] - most) < slack for each, own in zip(times, found, strict=True)], axis=0)
    # Times that pair next to nothing are not of one clock.
    return in_order if fewest == len(most) and is_paired.mean() < 0.5 else found[:, is_paired]
