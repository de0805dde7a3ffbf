"""Recordings of TI's four-chip cascade: for each chip and each part, a file of samples and an index of its frames."""

import struct
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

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


class _Frames(NamedTuple):
    """Of one chip, over all parts."""

    words: Words
    offsets: NDArray[np.int64]  # bytes
    times: NDArray[np.float64]  # in ticks of the recorder's clock
    announced: int  # by the indexes, of which a file that was cut short holds fewer


class CascadeCapture:
    """The frames that all chips recorded. `lost` counts the others."""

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
            self._frames = [self._index(path, name) for name in self._chips]
        except OSError as error:
            name = Path(error.filename or path).name
            raise CaptureError(f"Cannot read {name}: {error.strerror}. Keep all the chips' files together.") from None
        self._shared = _shared_frames([frames.times for frames in self._frames])
        self.n_frames = self._shared.shape[1]
        self.numbers = self._shared[np.argmax([len(frames.times) for frames in self._frames])]  # as they were sent
        self.lost = max(frames.announced for frames in self._frames) - self.n_frames
        if not self.n_frames:
            raise CaptureError("It holds no frame that all chips recorded whole. Copy or record it again.")

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Frames (F, loops, channels, samples) in ADC counts."""
        by_chip = []
        for chirp, frames, shared in zip(self._chips.values(), self._frames, self._shared, strict=True):
            size, places = frame_bytes(chirp, self._adc) // 2, word_places(chirp, self._adc)
            words = np.concatenate([frames.words.read(offset, size) for offset in frames.offsets[shared[start:stop]]])
            by_chip.append(to_samples(words.reshape(-1, len(places)), places, self._adc))
        return np.concatenate(by_chip, axis=1).reshape(-1, *self._chirp.shape)

    def _index(self, path: Path, chip: str) -> _Frames:
        size, files = frame_bytes(self._chips[chip], self._adc), []
        offsets, times, before, announced = [], [], 0, 0
        for number in self.parts:
            files.append(path.with_name(f"{chip}_{number}_data.bin"))
            stored = files[-1].stat().st_size  # the recorder may have made room for more than it wrote
            listed = _frame_times(path.with_name(f"{chip}_{number}_idx.bin"), size)
            times.append(listed[: stored // size])
            offsets.append(before + size * np.arange(len(times[-1])))
            before, announced = before + stored, announced + len(listed)
        return _Frames(Words(files), np.concatenate(offsets), np.concatenate(times), announced)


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
    most = max(times, key=len)
    if len({len(each) for each in times}) == 1 or not all(map(len, times)):
        return np.tile(np.arange(min(map(len, times))), (len(times), 1))
    slack = np.median(np.diff(most)) / 2
    found = np.array([np.minimum(np.searchsorted(each, most - slack), len(each) - 1) for each in times])
    is_near = [np.abs(each[own] - most) < slack for each, own in zip(times, found, strict=True)]
    return found[:, np.all(is_near, axis=0)]
