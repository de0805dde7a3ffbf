"""Saves each source's signal from the frames that are solved, for as long as the user asks."""

import contextlib
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from doa_sbl.gui.running.feed import Feed
from doa_sbl.gui.running.job import Job
from doa_sbl.gui.running.playback import Playback
from doa_sbl.model.errors import InputError
from doa_sbl.model.results import Results

if TYPE_CHECKING:
    from doa_sbl.pipeline.signals.saver import SignalSaver

_TOLD = 4  # files that a message names


class Separating:
    """Serves one capture. For any thread."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self.folder: str | None = None
        self._on_error, self._lock = on_error, threading.RLock()
        self._saver: SignalSaver | None = None
        self._capture: str | None = None
        self._feed: Feed | None = None
        self._notes: list[str] = []
        self._waits = False

    def start(self, folder: str, capture: str | None, *, from_start: bool) -> None:
        """`from_start` passes over the frames that are under way, until the first one comes."""
        from doa_sbl.pipeline.signals.saver import SignalSaver  # its filters are slow to import

        with self._lock:
            if self._saver is None:
                self._saver = SignalSaver(folder, [capture])
                self.folder, self._capture, self._waits = folder, capture, from_start

    def add(self, job: Job, results: Results) -> None:
        """A failure ends the saving, keeps what was written, and lets the source run on."""
        with self._lock:
            self._waits &= results.block is None or results.block.first > 0
            if not self._saver or job.capture != self._capture or self._waits:
                return
            try:
                if job.feed is not self._feed:  # the frames are cut or numbered anew
                    self._feed, self._notes = job.feed, self._notes + self._saver.end_capture()
                self._saver.add(job.feed.source.name, results, may_repeat=isinstance(job.feed, Playback))
            except (InputError, OSError) as error:
                with contextlib.suppress(OSError):
                    self.stop()
                self._on_error(InputError(f"Saving the signals stopped: {getattr(error, 'strerror', None) or error}"))

    def stop(self) -> str | None:
        """Complete the files, and say what they hold."""
        with self._lock:
            saver, folder, notes = self._saver, self.folder, self._notes
            self._saver, self.folder, self._feed, self._notes = None, None, None, []
            if saver is None:
                return None
            notes = notes + saver.end_capture() or ["No frame was solved, so no signal was saved."]
        return "\n".join(notes[:_TOLD] + [f"{len(notes) - _TOLD} more are in {folder}."] * (len(notes) > _TOLD))

    def stop_unless_for(self, capture: str | None) -> str | None:
        return None if capture == self._capture else self.stop()
