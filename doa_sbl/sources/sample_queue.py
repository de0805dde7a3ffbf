"""Samples that wait for their frame to fill."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray


class SampleQueue:
    """Pieces (M, n) in order of time. They are copied only where a request spans two of them."""

    def __init__(self) -> None:
        self._pieces: deque[NDArray[Any]] = deque()
        self.count = 0

    def add(self, samples: NDArray[Any]) -> None:
        if samples.shape[1]:
            self._pieces.append(samples)
            self.count += samples.shape[1]

    def peek(self, count: int) -> NDArray[Any]:
        """The first `count` samples, at least one, which stay in the queue."""
        parts = []
        for piece in self._pieces:
            parts.append(piece[:, :count])
            count -= piece.shape[1]
            if count <= 0:
                break
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def drop(self, count: int) -> int:
        """Forget up to `count` samples, and return how many that was."""
        left = dropped = min(count, self.count)
        self.count -= dropped
        while left:
            piece = self._pieces.popleft()
            if piece.shape[1] > left:
                self._pieces.appendleft(piece[:, left:])
            left -= min(left, piece.shape[1])
        return dropped
