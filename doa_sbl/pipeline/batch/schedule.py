"""Hands out the parts that are still missing, and stores them as they come back."""

import heapq
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import replace

from doa_sbl.files.batch.parts import Part, PartStore
from doa_sbl.files.provenance import file_state, named_files
from doa_sbl.model.errors import InputError
from doa_sbl.pipeline.batch.inputs import Input
from doa_sbl.pipeline.batch.task import BatchTask, describe
from doa_sbl.pipeline.batch.workers import Workers

Progress = Callable[[float], None]

_REPORT_SECONDS = 0.25


class Schedule:
    """The work that is left on the captures whose first tasks are given. It goes on while `parts` is being read.

    `progress` is told the share of the inputs' bytes that is done.
    """

    def __init__(self, firsts: list[BatchTask], store: PartStore, workers: Workers, progress: Progress) -> None:
        self._firsts, self._store, self._workers, self._progress = firsts, store, workers, progress
        self._places = {task.capture: index for index, task in enumerate(firsts)}
        self._waiting: list[tuple[int, int, int]] = []  # a heap of (input, start, step), so work goes in input order
        self._running: dict[Future[Part], tuple[int, int, int]] = {}
        self._missing: set[tuple[int, int]] = set()  # (input, start) of all that waits or runs
        self._bytes, self._done = sum(task.capture.size for task in firsts), 0.0
        self._setting_files = {path: file_state(path) for path in named_files(firsts[0].settings).values()}
        self.resumed_frames, self._has_failed = 0, False
        for index in range(len(firsts)):
            self._want(index, 0, 0)

    def parts(self, capture: Input) -> Iterator[Part]:
        """An input's parts in order, each as soon as it is stored."""
        first = self._await(capture, 0)
        yield first
        yield from (self._await(capture, start) for start in first.later_starts)

    def finish(self) -> None:
        """Store the parts that nobody has asked for, unless making or storing one has failed."""
        while self._missing and not self._has_failed:
            self._advance(_REPORT_SECONDS)

    def _await(self, capture: Input, start: int) -> Part:
        if self._missing:
            self._advance(0)  # or the workers would run dry while stored parts are read
        while (self._places[capture], start) in self._missing:
            self._advance(_REPORT_SECONDS)
        part = self._store.load(capture.key, start)
        if part is None:
            raise OSError(f"A part of the results of {capture.name} was damaged during the run")
        return part

    def _advance(self, patience: float) -> None:
        """Hand out tasks, and store the parts that come back within `patience` seconds."""
        self._has_failed = True  # until the end is reached
        self._progress(min(self._done / self._bytes, 1.0))
        while self._waiting and len(self._running) < self._workers.capacity():
            index, start, step = place = heapq.heappop(self._waiting)
            self._running[self._workers.submit(replace(self._firsts[index], start=start, step=step))] = place
        for future in wait(self._running, timeout=patience, return_when=FIRST_COMPLETED).done:
            index, start, step = self._running.pop(future)
            try:
                part = future.result()
            except self._workers.losses as error:
                part = Part(start, step, error=describe(error))
            except CancelledError:
                raise ConnectionError("The scheduler is gone, or has cancelled the work") from None
            self._check_setting_files()
            self._store.save(self._firsts[index].capture.key, part)
            self._missing.remove((index, start))
            self._count(index, part)
        self._has_failed = False

    def _check_setting_files(self) -> None:
        """Each task reads them anew, so one that is edited during the run would mix results."""
        for path, state in self._setting_files.items():
            if file_state(path) != state:
                raise InputError(f"{path} changed during the run. Put it back and resume, or give another folder.")

    def _want(self, index: int, start: int, step: int) -> None:
        part = self._store.load(self._firsts[index].capture.key, start)
        if part is None or part.error:
            heapq.heappush(self._waiting, (index, start, step))
            self._missing.add((index, start))
        else:
            self.resumed_frames += part.tally.frames
            self._count(index, part)

    def _count(self, index: int, part: Part) -> None:
        share = min(part.step, part.total - part.start) / part.total if part.step and part.total else part.start == 0
        self._done += share * self._firsts[index].capture.size
        if part.start == 0:
            for start in part.later_starts:
                self._want(index, start, part.step)
