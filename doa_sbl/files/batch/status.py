"""The tables that say what became of a batch's inputs."""

import contextlib
import csv
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from doa_sbl.files.atomic import replacing
from doa_sbl.files.results_csv import header, line, message_text, path_text
from doa_sbl.model.notes import worded
from doa_sbl.model.results import Tally
from doa_sbl.model.settings import as_flag

FAILURES_HEADER = header(["frame", "cause"])
_INPUTS_HEADER = header(["status", "frames", "empty", "failed", "sources", "cause", "notes", "spectra", "signals"])


@dataclass
class InputReport:
    """What became of one input."""

    capture: str  # the path as given
    tally: Tally = field(default_factory=Tally)
    error: str = ""  # why it could not be read, or not to its end
    spectra: str = ""  # the file of its spectra, from the batch's folder
    signals: str = ""  # the folder of its separated signals, likewise

    @property
    def cause(self) -> str:
        """The first thing that went wrong, or "" if nothing did."""
        return self.error or self.tally.first_failure

    @property
    def status(self) -> str:
        """One of "done", "partial" if only some frames were estimated, and "failed"."""
        if not self.cause:
            return "done"
        return "partial" if self.tally.frames > self.tally.failed else "failed"


def save_inputs(reports: Iterable[InputReport], skipped: set[str], path: Path) -> None:
    """One line an input. Those named in `skipped` proved to be no captures."""
    with replacing(path) as file:
        file.write(_INPUTS_HEADER)
        for report in reports:
            tally = report.tally
            notes = " ".join(worded(note, as_flag) for note in tally.notes)
            texts = map(message_text, [report.cause, notes, report.spectra, report.signals])
            counts = [tally.frames, tally.empty, tally.failed, tally.sources]
            status = "skipped" if report.capture in skipped else report.status
            file.write(line([path_text(report.capture), status, *counts, *texts]))


def captures_with_rows(path: Path) -> list[str]:
    """Those that gave a source, by the table that `save_inputs` wrote; none if there is no such table."""
    with contextlib.suppress(FileNotFoundError), path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        return [row.get("capture", "") for row in csv.DictReader(file) if row.get("sources") != "0"]
    return []


def failure_rows(capture: str, causes: dict[int, str]) -> bytes:
    """One line a failed frame."""
    return b"".join(line([path_text(capture), frame, message_text(cause)]) for frame, cause in sorted(causes.items()))
