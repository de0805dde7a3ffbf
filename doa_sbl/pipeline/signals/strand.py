"""One source's signal on its way to a file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.files.signal_files import SignalFile
from doa_sbl.pipeline.signals.separation import Part, Tuning


class Strand:
    """Joins the frames' waveforms. It holds back the samples to which the next frame's tail may still add."""

    def __init__(self, file: SignalFile, tuning: Tuning, direction: Reals) -> None:
        self.file, self.tuning, self.direction = file, tuning, direction
        self.heard_until = -1  # the capture's sample at which its latest frame ended
        self._ready: list[NDArray[Any]] = []
        self._ready_at = self._skip = 0  # their place in the file, and the tail before a first frame
        self._held: NDArray[Any] = np.empty(0)  # a tail's length before the latest frame's end, and one after it

    def add(self, part: Part, start: int, stop: int) -> None:
        """Its share of the frame that spans these samples of the capture."""
        samples, tail = part.render(self.tuning, start)
        if start == self.heard_until:
            samples = np.r_[samples[: 2 * tail] + self._held, samples[2 * tail :]]
        else:
            self.finish()
            self._ready_at, self._skip = start // self.tuning.decimation, tail
        self._ready.append(samples[: len(samples) - 2 * tail])
        self._held = samples[len(samples) - 2 * tail :]
        self.direction, self.heard_until = part.direction, stop

    def write(self) -> None:
        """Put what is settled on the disk."""
        if not self._ready:
            return
        samples, self._ready = np.concatenate(self._ready), []
        samples, self._skip = samples[self._skip :], max(self._skip - len(samples), 0)
        if len(samples):
            self.file.write(self._ready_at, samples)
            self._ready_at += len(samples)

    def finish(self) -> None:
        """No frame follows the latest directly."""
        held, self._held = self._held, self._held[:0]
        self._ready += [held[: len(held) // 2]] * bool(len(held))
        self.write()
