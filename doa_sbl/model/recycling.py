"""Arrays whose memory is used again once they are dropped.

The allocator hands large blocks back to the system, and a fresh block's pages then cost more than an FFT over them.
"""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_MOST_BYTES = 1 << 25  # of a block that is kept


class Recycler:
    """Keeps one spare block. Threads may share it."""

    def __init__(self) -> None:
        self._spare: deque[NDArray[np.uint8]] = deque(maxlen=1)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """As `np.empty`."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if not 0 < size <= _MOST_BYTES:
            return np.empty(shape, dtype)
        try:
            block = self._spare.pop()
        except IndexError:
            block = np.empty(size, np.uint8)
        block = block if len(block) == size else np.empty(size, np.uint8)
        values = np.frombuffer(block.data, dtype)  # every view refers to this array, and not to the block
        weakref.finalize(values, self._spare.append, block)
        return values.reshape(shape)
