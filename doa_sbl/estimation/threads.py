"""The threads that share out many frames."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from doa_sbl.estimation.finder import Finder, Found
from doa_sbl.model.errors import InputError

Solved = TypeVar("Solved")

_CHUNK_VALUES = 1 << 15  # in one call of a kernel: enough to hide the call, few enough to share out and interrupt


def locate_many(finder: Finder, locate: Callable[[NDArray[Any]], Found], frames: NDArray[Any], workers: int) -> Found:
    """Join what `locate` finds in chunks of the frames (F, M, C)."""
    step = min(_CHUNK_VALUES // max(frames[:1].size, 1), max(len(frames) // (4 * workers), 32), finder.chunk_frames)
    step, found, first = max(step, 1), [], 0
    if not finder.has_run or not len(frames):
        found.append(locate(frames[:1]))  # on this thread, where Ctrl-C can stop a first compile
        finder.has_run, first = len(frames) > 0, 1
    found += share_out(locate, [frames[start : start + step] for start in range(first, len(frames), step)], workers)
    summary, rows = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return summary, rows


def share_out(solve: Callable[[Any], Solved], jobs: Sequence[Any], workers: int) -> Iterator[Solved]:
    """`map`, on threads where there is work for several."""
    return map(solve, jobs) if workers == 1 or len(jobs) < 2 else _pool(workers, os.getpid()).map(solve, jobs)


def count_workers(workers: int | None) -> int:
    """The threads that were asked for, or one a core."""
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be at least 1, not {workers}.")
    return workers or count_cores()


def count_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """Lasting threads keep their work space. A forked process needs its own."""
    return ThreadPoolExecutor(workers, thread_name_prefix="doa-sbl")
