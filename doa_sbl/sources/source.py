"""The interface of everything that delivers frames."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from doa_sbl.model.frames import Block

BLOCK_VALUES = 1 << 18  # samples that a block should hold at most, unless one frame has more


class Source(ABC):
    """A capture, a simulation or a stream. Opening one reads no more than its headers."""

    n_frames: int | None = None  # None for a source without end, which cannot seek
    frame_seconds: float | None = None  # from one frame to the next, where known
    lost: int = 0  # frames that a stream dropped on the way

    def __init__(self, name: str) -> None:
        self.name = name  # the path or URL as given
        self.notes: list[str] = []  # what was assumed or left out

    @abstractmethod
    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        """Frames `start` to `stop`. A frame of a capture is the same whichever range it is read in."""

    def close(self) -> None:  # noqa: B027
        """Release files and sockets. For a stream, any thread may call it, and `blocks` then ends."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
