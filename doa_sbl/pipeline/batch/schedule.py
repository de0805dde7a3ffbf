"""Hands out the parts that are still missing, and stores them as they come back."""

import heapq
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import replace

from doa_sbl.files.batch.parts import Part, PartStore
from doa_sbl.files.provenance import file_state, named_files
from doa_sbl.model.errors import InputError
from doa_sbl.pipeline.batch.task import BatchTask, describe
from doa_sbl.pipeline.batch.workers import Workers

Progress = Callable[[float], None]


class Schedule:
    """The work that is left on the captures whose first tasks are given."""

    def __init__(self, firsts: list[BatchTask], store: PartStore) -> None:
        self._firsts, self._store = firsts, store
        self._waiting: list[tuple[int, int, int]] = []  # a heap of (input, start, step), so work goes in input order
        self._bytes, self._done = sum(task.capture.size for task in firsts), 0.0
        self._setting_files = {path: file_state(path) for path in named_files(firsts[0].settings).values()}
        self.resumed_frames = 0
        for index in range(len(firsts)):
            self._want(index, 0, 0)

    def run(self, workers: Workers, progress: Progress) -> None:
        """Do it all. `progress` is told the share of the inputs' bytes that is done."""
        running: dict[Future[Part], tuple[int, int, int]] = {}
        while self._waiting or running:
            progress(min(self._done / self._bytes, 1.0))
            while self._waiting and len(running) < workers.capacity():
                index, start, step = place = heapq.heappop(self._waiting)
                running[workers.submit(replace(self._firsts[index], start=start, step=step))] = place
            for future in wait(running, timeout=0.25, return_when=FIRST_COMPLETED).done:
                index, start, step = running.pop(future)
                try:
                    part = future.result()
                except workers.losses as error:
                    part = Part(start, step, error=describe(error))
                except CancelledError:
                    raise ConnectionError("The scheduler is gone, or has cancelled the work") from None
                self._check_setting_files()
                self._store.save(self._firsts[index].capture.key, part)
                self._count(index, part)
        progress(1.0)

    def _check_setting_files(self) -> None:
        """Each task reads them anew, so one that is edited during the run would mix results."""
        for path, state in self._setting_files.items():
            if file_state(path) != state:
                raise InputError(f"{path} changed during the run. Put it back and resume, or give another folder.")

    def _want(self, index: int, start: int, step: int) -> None:
        part = self._store.load(self._firsts[index].capture.key, start)
        if part is None or part.error:
            heapq.heappush(self._waiting, (index, start, step))
        else:
            self.resumed_frames += part.tally.frames
            self._count(index, part)

    def _count(self, index: int, part: Part) -> None:
        share = min(part.step, part.total - part.start) / part.total if part.step and part.total else part.start == 0
        self._done += share * self._firsts[index].capture.size
        if part.start == 0:
            for start in part.later_starts:
                self._want(index, start, part.step)
