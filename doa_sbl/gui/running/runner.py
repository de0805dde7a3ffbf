"""The thread that solves."""

import math
import threading
import time
from collections.abc import Callable

from doa_sbl.gui.running.feed import PATIENCE_SECONDS, Delivery, Ledger
from doa_sbl.gui.running.following import Following
from doa_sbl.gui.running.job import Job
from doa_sbl.gui.running.picture import Picture, PictureMaker, Solve, Viewing
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results
from doa_sbl.model.settings import Settings

_CALL_SECONDS = 0.015  # one call of the solver works about this long at most, unless one frame takes longer
_MOST_FRAMES = 1 << 14
_WAITING_WEIGHT = 0.2
_STALE_SECONDS = 0.015  # while frames wait, pictures come no more often, and get a third of the time at most


class Runner:
    """Solves whatever `job` feeds it, and leaves the newest picture for the window to collect."""

    def __init__(
        self, solve: Solve, on_error: Callable[[Job, Exception], None], on_rows: Callable[[Job, Results], None]
    ) -> None:
        self.job: Job | None = None
        self.viewing = Viewing()
        self.pictured: tuple[Ledger | None, Picture | None] = (None, None)  # with the ledger of its capture
        self.solve_seconds = math.nan  # a frame, smoothed
        self._solve, self._on_error, self._on_rows = solve, on_error, on_rows
        self._maker = PictureMaker(solve)
        self._latest: tuple[Job, Delivery, Results, Results | None] | None = None
        self._following = Following(Settings())
        self._made: tuple[object, Viewing] = (None, self.viewing)
        self._picture_due = 0.0
        self._most = 1
        self._is_stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="doa-sbl solver", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._is_stopped.set()
        self._thread.join()

    def _run(self) -> None:
        before = None
        while not self._is_stopped.is_set():
            if (job := self.job) is None:
                self._is_stopped.wait(PATIENCE_SECONDS)
                continue
            if job is not before:
                if before is None or before.ledger is not job.ledger:
                    self._maker, self._latest = PictureMaker(self._solve), None
                before, self._most, self.solve_seconds = job, 1, math.nan
                self._following = Following(job.settings)
            try:
                self._step(job)
            except Exception as error:
                self._on_error(job, error)

    def _step(self, job: Job) -> None:
        delivery = job.feed.take(self._most)
        if delivery is None:
            self._make_picture()
            return
        results = self._timed_solve(job, delivery.block)
        job.recent.add(delivery)
        if len(results.failed) == results.frames:  # no picture will carry the cause
            self._on_error(job, CaptureError(f"A frame failed. {next(iter(results.failed.values()))}"))
        if drift := job.watch.add(delivery, results):
            self._on_error(job, CaptureError(drift))
        rows, tracks = self._following.follow(delivery.block, results)
        job.detections.add(delivery.block, rows)
        self._on_rows(job, rows)
        self._latest = job, delivery, results, tracks
        job.waterfall.advance(delivery.block, results, delivery.seconds, tracks)
        if not job.feed.is_behind or time.monotonic() > self._picture_due:
            self._make_picture()

    def _timed_solve(self, job: Job, block: Block) -> Results:
        failed, start, cpu_start = len(block), time.perf_counter(), time.thread_time()
        try:
            results = self._solve(block, job.settings, 1)  # one worker, so that a core is left for the window
            failed = len(results.failed)
        finally:
            job.ledger.add(solved=len(block) - failed, failed=failed)
        each = (time.perf_counter() - start) / len(block)
        self.solve_seconds = each if math.isnan(self.solve_seconds) else 0.9 * self.solve_seconds + 0.1 * each
        # Waiting for a core counts little. Shorter calls would wait as long, and solve ever fewer frames.
        work = max((time.thread_time() - cpu_start) / len(block), _WAITING_WEIGHT * each)
        self._most = max(min(int(_CALL_SECONDS / work), 4 * self._most, _MOST_FRAMES), 1)
        return results

    def _make_picture(self) -> None:
        latest, viewing = self._latest, self.viewing
        if latest is not None and (latest is not self._made[0] or viewing is not self._made[1]):
            self._made, start = (latest, viewing), time.monotonic()
            if picture := self._maker.make(*latest[:3], viewing, latest[3]):
                self.pictured = latest[0].ledger, picture
            self._picture_due = start + max(_STALE_SECONDS, 3 * (time.monotonic() - start))
