"""Hands the rows of every solved frame on, for as long as the user asks."""

import contextlib
import threading
from collections.abc import Callable

from doa_sbl.files.overwriting import is_input
from doa_sbl.files.result_columns import OtherColumnsError
from doa_sbl.gui.running.job import Job
from doa_sbl.model.destinations import Destinations
from doa_sbl.model.errors import InputError
from doa_sbl.model.results import Results
from doa_sbl.pipeline.outputs import Outputs, open_outputs


class Sending:
    """Serves one capture, so that a simulation never reaches the map of a receiver. For any thread."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self.to = Destinations()  # empty while nothing is sent
        self.rows = 0
        self._on_error, self._lock = on_error, threading.RLock()
        self._stack = contextlib.ExitStack()
        self._outputs: Outputs | None = None
        self._capture: str | None = None

    def start(self, to: Destinations, capture: str | None, inputs: list[str | None]) -> None:
        """`inputs` are the files in use, which must not be written."""
        if to.out and is_input(to.out, [capture, *inputs]):
            raise InputError(f"{to.out} is being read. Give the output another name.")
        with self._lock:
            self._open(to)
            self.to, self.rows, self._capture = to, 0, capture

    def add(self, job: Job, results: Results) -> None:
        """A failure ends the sending, keeps what was written, and lets the source run on."""
        with self._lock:
            if not self._outputs or job.capture != self._capture:
                return
            try:
                try:
                    self._outputs.add(job.feed.source.name, results)
                except OtherColumnsError:
                    self._open(self.to)
                    self._outputs.add(job.feed.source.name, results)
                    kept = f"The columns changed, so {self.to.out} began anew. The rows before are in its .old file."
                    job.feed.source.notes.append(kept)
                self.rows += len(results.columns["frame"])
            except (InputError, OSError) as error:
                with contextlib.suppress(OSError):
                    self.stop()
                self._warn(f"Sending stopped after {self.rows} rows: {getattr(error, 'strerror', None) or error}")

    def stop(self) -> str | None:
        """Complete the file, and say what went where."""
        with self._lock:
            to, self.to, self._outputs = self.to, Destinations(), None
            self._stack.close()
        return f"Sent {self.rows} rows to {to}." if to else None

    def stop_unless_for(self, capture: str | None) -> str | None:
        return None if capture == self._capture else self.stop()

    def _open(self, to: Destinations) -> None:
        self._stack.close()
        self._outputs = self._stack.enter_context(open_outputs(warn=self._warn, **vars(to)))

    def _warn(self, text: str) -> None:
        self._on_error(InputError(text))
