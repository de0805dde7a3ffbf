"""What the formats that can be appended to have in common."""

import contextlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.files.atomic import replacing
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings


class CaptureWriter(ABC):
    """Appends blocks in flat memory. The file appears on `close`, unless nothing was written."""

    def __init__(self, path: Path, array: SensorArray | None, sample_rate: float | None, settings: Settings) -> None:
        self.path, self.frames = path, 0
        self._array, self._sample_rate, self._settings = array, sample_rate, settings
        self._stack = contextlib.ExitStack()
        self._file = self._stack.enter_context(replacing(self._data_path()))
        self._size = 0  # of the file, after the last block that was written whole

    def write(self, block: Block | NDArray[Any]) -> None:
        """Append a block, or bare frames (F, M, L). One that does not suit the file raises `InputError`."""
        if not isinstance(block, Block):
            if self._array is None or np.ndim(block) != 3 or np.shape(block)[1] != len(self._array):
                raise InputError("Bare frames must be (frames, elements, snapshots), and need the writer's array.")
            block = Block(np.asarray(block), self._array, self.frames, sample_rate=self._sample_rate)
        if block.kind == "radar":
            raise InputError("Radar frames cannot be recorded, since they need their .cfg. Keep the raw capture.")
        if len(block):
            self._append(block)
            self.frames, self._size = self.frames + len(block), self._file.tell()

    def close(self) -> None:
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        """What was recorded before an error or Ctrl-C is kept: it cannot be had again."""
        if self._file.closed:
            return
        with contextlib.suppress(_NothingToKeepError), self._stack:
            if not self.frames:
                raise _NothingToKeepError
            self._file.truncate(self._size)
            self._finish()
        if self.frames:
            self._publish()

    def _data_path(self) -> Path:
        return self.path

    @abstractmethod
    def _append(self, block: Block) -> None: ...

    @abstractmethod
    def _finish(self) -> None:
        """Complete the file before it takes its name."""

    def _publish(self) -> None:  # noqa: B027
        """Write whatever lies beside the file."""


class _NothingToKeepError(Exception):
    """Makes `replacing` drop its file."""
