"""What the formats that can be appended to have in common."""

import contextlib
import logging
import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.files.slot import Slot, write_at
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings


class CaptureWriter(ABC):
    """Appends blocks in flat memory. After each, the file is a whole capture under its own name, whatever follows.

    The file appears with the first block, and an earlier one of that name is kept as NAME.old1.
    """

    _file: IO[bytes]
    _start = 0  # where the samples begin in the file

    def __init__(self, path: Path, array: SensorArray | None, sample_rate: float | None, settings: Settings) -> None:
        self.slot, self.frames = Slot(path, self._endings(path)), 0
        self._array, self._sample_rate, self._settings = array, sample_rate, settings
        self._size = 0  # bytes of the samples of those frames
        self._open_files = contextlib.ExitStack()
        self._is_begun = self._is_closed = False

    @property
    def path(self) -> Path:
        return self.slot.path

    def write(self, block: Block | NDArray[Any]) -> None:
        """Append a block, or bare frames (F, M, L).

        One that does not suit the file raises `InputError`. An `OSError`, as from a full disk, ends the recording.
        """
        if self._is_closed:
            raise InputError(f"The recording {self.path} has ended. Start a new one.")
        if not isinstance(block, Block):
            if self._array is None or np.ndim(block) != 3 or np.shape(block)[1] != len(self._array):
                raise InputError("Bare frames must be (frames, elements, snapshots), and need the writer's array.")
            block = Block(np.asarray(block), self._array, self.frames, sample_rate=self._sample_rate)
        if block.kind == "radar":
            raise InputError("Radar frames cannot be recorded, since they need their .cfg. Keep the raw capture.")
        if not block.data.size:
            return
        try:
            self._append(block)
        except OSError as error:
            with contextlib.suppress(OSError):
                self.close()
            if self.frames:
                error.strerror = f"{error.strerror or error}. {self.path} holds the {self.frames} frames before that."
            raise

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        with self._open_files:
            if self.frames and not self._file.closed:
                self._flush()
        (self.slot.drop_repeat if self.frames else self.slot.give_back)()
        if self.slot.remark:
            logging.getLogger("doa_sbl").warning(self.slot.remark)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _append(self, block: Block) -> None:
        if not self._is_begun:
            self._is_begun = True
            self.slot.take()
            self._file = self._open_files.enter_context(self.slot.create())
            self._begin(block)
        samples = self._prepare(block)
        write_at(self._file, self._start + self._size, samples.reshape(-1).view(np.uint8).data)
        frames, size = self.frames + len(block), self._size + samples.nbytes
        self._declare(frames, size)
        self.frames, self._size = frames, size

    def _flush(self) -> None:
        """Take off a block that was cut short, and wait for the disk."""
        self._file.truncate(self._declare(self.frames, self._size))
        os.fsync(self._file.fileno())

    def _endings(self, path: Path) -> list[str]:
        """Of the recording's files, that of the samples first."""
        return [path.suffix]

    @abstractmethod
    def _begin(self, block: Block) -> None:
        """Lay the file out for blocks like this first one."""

    @abstractmethod
    def _prepare(self, block: Block) -> NDArray[Any]:
        """Check a block, store what describes it, and return its samples as they lie in the file."""

    @abstractmethod
    def _declare(self, frames: int, size: int) -> int:
        """Make the file valid with these frames, which take `size` bytes. Returns its length."""
