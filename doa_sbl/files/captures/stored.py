"""Arrays that stay in their file until a slice of them is read."""

import bisect
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.captures.region import Region
from doa_sbl.model.errors import CaptureError

IQ_NAMES = (("i", "q"), ("real", "imag"), ("re", "im"), ("r", "i"))


class Stored(ABC):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @abstractmethod
    def read(self, axis: int, start: int, stop: int) -> NDArray[Any]:
        """Indices `start` to `stop` of one axis, which must exist, and the whole of the others."""

    def runs(self, axis: int) -> int:
        """How many separate runs of the file a slice of this axis lies in, roughly."""
        return math.prod(self.shape[:axis])


class Sliced(Stored):
    """Anything that NumPy's slices work on."""

    def __init__(self, values: Any) -> None:
        self._values, self.shape, self.dtype = values, values.shape, values.dtype

    def read(self, axis: int, start: int, stop: int) -> NDArray[Any]:
        return self._values[(slice(None),) * axis + (slice(start, stop),)]

    def runs(self, axis: int) -> int:
        return 1 if isinstance(self._values, np.ndarray) else super().runs(axis)


class Packed(Stored):
    """Bare values in C order. They are read rather than mapped, since mapped pages stay resident."""

    def __init__(self, region: Region, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._region, self.shape, self.dtype = region, shape, dtype
        needed = math.prod(shape) * dtype.itemsize
        if min(shape, default=0) < 0:
            raise CaptureError(f"The file is damaged: it claims shape {shape}. Copy or record it again.")
        if needed > region.size:
            raise CaptureError(
                f"The file is cut off or damaged: shape {shape} needs {needed} bytes, but it has {region.size}. "
                "Copy or record it again."
            )

    def read(self, axis: int, start: int, stop: int) -> NDArray[Any]:
        before, after = self.shape[:axis], self.shape[axis + 1 :]
        values = np.empty((*before, stop - start, *after), self.dtype)
        step = math.prod(after) * self.dtype.itemsize
        runs = values.reshape(1 if stop - start == self.shape[axis] else math.prod(before), -1).view(np.uint8)
        self._region.fill(runs, start * step, self.shape[axis] * step)
        return values


class Reversed(Stored):
    """The axes in the opposite order, for Fortran's and MATLAB's layout."""

    def __init__(self, inner: Stored) -> None:
        self._inner, self.shape, self.dtype = inner, inner.shape[::-1], inner.dtype

    def read(self, axis: int, start: int, stop: int) -> NDArray[Any]:
        return self._inner.read(len(self.shape) - 1 - axis, start, stop).T

    def runs(self, axis: int) -> int:
        return self._inner.runs(len(self.shape) - 1 - axis)


class Converted(Stored):
    """A function of the same slice of several arrays. `shape` is the result's, if that differs in another axis."""

    def __init__(
        self, convert: Callable[..., NDArray[Any]], *parts: Stored, dtype: Any, shape: tuple[int, ...] | None = None
    ) -> None:
        self._convert, self._parts = convert, parts
        self.shape, self.dtype = parts[0].shape if shape is None else shape, np.dtype(dtype)

    def read(self, axis: int, start: int, stop: int) -> NDArray[Any]:
        with np.errstate(invalid="ignore", over="ignore"):
            return self._convert(*(part.read(axis, start, stop) for part in self._parts))

    def runs(self, axis: int) -> int:
        return self._parts[0].runs(axis)


class Joined(Stored):
    """Arrays that follow each other along the one axis that is read."""

    def __init__(self, parts: Sequence[Stored], axis: int) -> None:
        self._parts, self.dtype = parts, parts[0].dtype
        self._starts = [0, *itertools.accumulate(part.shape[axis] for part in parts)]
        self.shape = (*parts[0].shape[:axis], self._starts[-1], *parts[0].shape[axis + 1 :])

    def read(self, axis: int, start: int, stop: int) -> NDArray[Any]:
        pieces = []
        for index in range(bisect.bisect_right(self._starts, start) - 1, bisect.bisect_left(self._starts, stop)):
            first, last = self._starts[index : index + 2]
            pieces.append(self._parts[index].read(axis, max(start, first) - first, min(stop, last) - first))
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis)


def side_by_side(parts: Sequence[Stored]) -> Stored:
    """Channels (samples, m) from several files as one (samples, M), cut to the shortest."""
    if len(parts) == 1:
        return parts[0]
    shape = min(part.shape[0] for part in parts), sum(part.shape[1] for part in parts)
    dtype = np.result_type(*(part.dtype for part in parts))
    return Converted(lambda *each: np.concatenate([part.T for part in each]).T, *parts, dtype=dtype, shape=shape)


def complex_type(real: np.dtype[Any]) -> np.dtype[Any]:
    """The smallest complex type that holds two such numbers."""
    return np.result_type(real, np.complex64)


def to_complex(real: NDArray[Any], imaginary: NDArray[Any]) -> NDArray[Any]:
    """I and Q of any type as complex numbers, with no arithmetic in their own type."""
    values = np.empty(real.shape, complex_type(real.dtype))
    values.real, values.imag = real, imaginary
    return values


def as_numbers(stored: Stored) -> Stored | None:
    """Numbers as they are, records of I and Q as complex numbers, and None for anything else."""
    if stored.dtype.kind in "iufc":
        return stored
    names = {name.lower(): name for name in stored.dtype.names or () if stored.dtype[name].kind in "iuf"}
    for pair in IQ_NAMES:
        if set(names) == set(pair):
            real, imaginary = names[pair[0]], names[pair[1]]
            dtype = complex_type(stored.dtype[real])
            return Converted(lambda both: to_complex(both[real], both[imaginary]), stored, dtype=dtype)  # noqa: B023
    return None
