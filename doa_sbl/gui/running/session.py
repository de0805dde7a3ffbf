"""Everything that the window can ask for, done off its thread. What fails leaves the last good state running."""

import dataclasses
import functools
import threading
import traceback
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from arrays.boards import BOARDS
from doa_sbl.gui.running.feed import Counts, Feed, Ledger
from doa_sbl.gui.running.following import Following
from doa_sbl.gui.running.job import Job
from doa_sbl.gui.running.live_feed import LiveFeed
from doa_sbl.gui.running.picture import Picture, Solve
from doa_sbl.gui.running.playback import Playback
from doa_sbl.gui.running.recent_rows import RecentRows
from doa_sbl.gui.running.recorder import Recorder
from doa_sbl.gui.running.runner import Runner
from doa_sbl.gui.running.sending import Sending
from doa_sbl.gui.running.separating import Separating
from doa_sbl.gui.running.waiting import Waiting
from doa_sbl.gui.running.waterfall import Waterfall
from doa_sbl.model.destinations import Destinations
from doa_sbl.model.errors import CaptureError, InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.process import process
from doa_sbl.sources import radar
from doa_sbl.sources.opening import open_source
from doa_sbl.sources.simulator import Simulator, Stage
from doa_sbl.sources.source import Source

# Settings that no source reads, so that changing them need not open it again.
_SOLVER_ONLY = {"method", "n_sources", "false_alarm", "noise_variance", "grid", "refine", "heading", "twins"}
_SOLVER_ONLY |= {"tracks", "track_hold", "track_rate", "object_gap"}
_VIEW = {"azimuth", "elevation"}  # read by the simulator alone


Attempt = tuple[str | None, Settings]  # a capture, or None for the simulator, and the settings that it was tried with


class Notice(NamedTuple):
    """Something to tell the user. With an `attempt`, other settings may mend it."""

    text: str
    error: Exception | None = None
    attempt: Attempt | None = None


class Session:
    """Requests return at once and are carried out in order. Their outcome appears in `job` and `notices`.

    `patience` is how many seconds `close` waits for threads that write nothing, by default as long as they take.
    """

    def __init__(self, stage: Stage | None = None, solve: Solve = process, patience: float | None = None) -> None:
        self._patience = patience
        self._ending = threading.Thread(target=self._end_threads, name="doa-sbl closing", daemon=True)
        self._last_save: list[Future[None]] = []
        self.stage = stage or Stage()
        self._radar_stage: Stage | None = None
        self.notices: deque[Notice] = deque(maxlen=20)
        self.recorder = Recorder(self._report)
        self.sending, self.waiting = Sending(self._report), Waiting()
        self.separating = Separating(self._report)
        self.runner = Runner(solve, self._on_failure, self._hand_on)
        self._solve = solve
        self._requests = ThreadPoolExecutor(1, "doa-sbl requests")
        self._last_request: Future[None] | None = None
        self._idle_settings = Settings()
        self._fallback: Job | None = None  # what ran before a stream that could not be tried first
        self._last_failure: tuple[Job, str] | None = None
        self._is_closed = False

    @property
    def job(self) -> Job | None:
        return self.runner.job

    @property
    def settings(self) -> Settings:
        return self.job.settings if self.job else self._idle_settings

    @property
    def counts(self) -> Counts:
        return self.job.ledger.counts if self.job else Counts()

    @property
    def is_busy(self) -> bool:
        return self._last_request is not None and not self._last_request.done()

    @property
    def picture(self) -> Picture | None:
        """The newest of the capture that runs."""
        job, (owner, picture) = self.job, self.runner.pictured
        return picture if job and owner is job.ledger else None

    @property
    def activity(self) -> str:
        """What is going on, in a few words."""
        if self.is_busy:
            return "Working… (the first run compiles)"
        if self.job is None:
            return "Open a recording, connect or simulate."
        recording = f"Recording: {self.recorder.frames} frames. " if self.recorder.path else ""
        sending = f"Sending: {self.sending.rows} rows. " if self.sending.to else ""
        saving = "Saving the signals. " if self.separating.folder else ""
        return recording + sending + saving + self.stream_state

    @property
    def stream_state(self) -> str:
        """The state of the connection, or "" for a source that has none."""
        return getattr(self.job.feed.source, "state", "") if self.job else ""

    @property
    def is_stuck(self) -> bool:
        """Whether `close` gave up on a thread, as it does on one that compiles."""
        return self._ending.is_alive()

    def open(self, capture: str | None, settings: Settings) -> None:
        """Start on a file, a URL, or for None the simulator."""
        self.request(functools.partial(self._start, capture, settings, is_new=True), (capture, settings))

    def change(self, **values: Any) -> None:
        """Change settings, and go on with the same capture."""
        attempt = (self.job.capture, replace(self.settings, **self.waiting.values | values)) if self.job else None
        self.request(lambda: self.waiting.change(self.settings, values, self.apply), attempt)

    def drop_waiting(self) -> None:
        """Forget the settings that were typed and did not fit."""
        self.request(self.waiting.clear)

    def send(self, to: Destinations, capture: str | None, settings: Settings) -> None:
        """Hand on the rows of this capture, which need not be open yet."""
        self.save(lambda: self.sending.start(to, capture, [settings.array, settings.radar_config]))

    def save_signals(self, folder: str, capture: str | None) -> None:
        """Save each source's signal of this capture, which need not be open yet. A recording plays from its start."""

        def start() -> None:
            feed = self.job.feed if self.job and self.job.capture == capture else None
            playback = feed if isinstance(feed, Playback) else None
            self.separating.start(folder, capture, from_start=playback is not None)
            if playback:
                playback.seek(0)
                playback.play(True)

        self.save(start)

    def view(self, **values: Any) -> None:
        """Change fields of `Viewing`."""
        self.runner.viewing = replace(self.runner.viewing, **values)

    def compare(self, method: str | None) -> None:
        """Draw a second method's sources too."""

        def start() -> None:
            if method and self.job and (blocks := self.job.recent.blocks):
                self._try(blocks[-1], replace(self.settings, method=method))
            self.view(compare=method)

        self.request(start)

    def request(self, work: Callable[[], str | None], attempt: Attempt | None = None) -> None:
        """Do `work` after earlier requests, and pass on its message or its error."""
        if not self._is_closed:
            self._last_request = self._requests.submit(self._carry_out, work, attempt)

    def save(self, work: Callable[[], str | None]) -> None:
        """A request that writes a file, so that `close` always waits for it."""
        self.request(work)
        self._last_save = [self._last_request] if self._last_request else []

    def apply(self, settings: Settings, *, reopen: bool = False) -> None:
        """Within a request: switch to these settings, or raise and leave all as it is."""
        if (job := self.job) is None:
            self._idle_settings = settings
            return
        changed = {name for name, value in dataclasses.asdict(settings).items() if value != getattr(job.settings, name)}
        blocks = job.recent.blocks
        if reopen or not blocks or changed - _SOLVER_ONLY - (_VIEW if job.capture else set()):
            self._start(job.capture, settings, is_new=False)
        elif changed:
            self._try(blocks[-1], settings)
            self.runner.job = replace(job, settings=settings, detections=RecentRows(job.feed.source.name))
            if isinstance(job.feed, Playback) and not job.feed.is_playing:
                job.feed.step(0)

    def close(self) -> None:
        """Finish the files that are being written, and end every thread."""
        if self._is_closed:
            return
        self._is_closed = True
        wait(self._last_save)
        self._ending.start()
        self._ending.join(self._patience)
        for stop in (self.recorder.stop, self.sending.stop, self.separating.stop):
            self._carry_out(stop)

    def _carry_out(self, work: Callable[[], str | None], attempt: Attempt | None = None) -> None:
        try:
            if message := work():
                self.notices.append(Notice(message))
        except Exception as error:
            self._report(error, attempt)

    def _end_threads(self) -> None:
        self._requests.shutdown()
        if self.job:
            self.job.feed.close()
        self.runner.stop()

    def _start(self, capture: str | None, settings: Settings, *, is_new: bool) -> None:
        source = self._simulate(settings) if capture is None else open_source(capture, settings)
        is_stream = capture is not None and source.n_frames is None
        try:
            if not is_stream:
                self._try(next(source.blocks(0, 1), None), settings)
        except Exception:
            source.close()
            raise
        old = self.job
        if old:
            old.feed.close()
        if message := self.recorder.stop():
            self.notices.append(Notice(message))
        if is_new:
            self.waiting.clear()
            self._carry_out(lambda: self.sending.stop_unless_for(capture))
            self._carry_out(lambda: self.separating.stop_unless_for(capture))
        ledger, waterfall = (Ledger(), Waterfall()) if is_new or not old else (old.ledger, old.waterfall)
        feed = self._feed(source, ledger, None if is_new or not old else old.feed)
        if not is_stream or not old or old.recent.blocks:
            self._fallback = old if is_stream else None
        self.runner.job = Job(capture, settings, feed, ledger, RecentRows(source.name), waterfall)

    def _simulate(self, settings: Settings) -> Simulator:
        """A radar for a board, for a radar's configuration, and for the file that its calibration was saved in."""
        name = (settings.array or "").strip()
        source = self.job and self.job.feed.source
        was_radar = isinstance(source, Simulator) and source.stage is self._radar_stage
        if not (settings.radar_config or name.lower() in BOARDS or (was_radar and Path(name).is_file())):
            return Simulator(settings, self.stage)
        self._radar_stage = self._radar_stage or Stage(radar.RADAR_SCRIPT)
        return radar.RadarSimulator(settings, self._radar_stage)

    def _feed(self, source: Source, ledger: Ledger, before: Feed | None) -> Feed:
        if source.n_frames is None:
            return LiveFeed(source, ledger, self.recorder.write)
        playback = Playback(source, ledger, self.recorder.write)
        if isinstance(before, Playback):
            playback.follow(before)
        return playback

    def _try(self, block: Block | None, settings: Settings) -> None:
        """Solve one frame. This finds what is wrong with the settings, and compiles while the old ones still run."""
        if block is None:
            raise CaptureError("The capture holds no whole frame. Choose a shorter frame, or another file.")
        Following(settings).follow(first := block.part(0, 1), self._solve(first, settings, 1))

    def _hand_on(self, job: Job, results: Results) -> None:
        self.sending.add(job, results)
        self.separating.add(job, results)

    def _on_failure(self, job: Job, error: Exception) -> None:
        """A stream shows what is wrong only with its first frames. Then go back to what ran before."""
        if self._last_failure == (job, str(error)):
            return  # said once; the counts show that it goes on
        self._last_failure = job, str(error)
        fallback, self._fallback = self._fallback, None
        if fallback and job.capture and not job.recent.blocks:
            self._report(error, (job.capture, job.settings))
            is_new = fallback.capture != job.capture
            self.request(functools.partial(self._start, fallback.capture, fallback.settings, is_new=is_new))
        else:
            self._report(error)

    def _report(self, error: Exception, attempt: Attempt | None = None) -> None:
        text = str(error)
        if not isinstance(error, InputError | OSError):
            text = f"Unexpected {type(error).__name__}: {error}"
            traceback.print_exception(error)
        self.notices.append(Notice(f"{attempt[0]}: {text}" if attempt and attempt[0] else text, error, attempt))
