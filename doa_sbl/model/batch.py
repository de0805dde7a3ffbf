"""What a batch run reports."""

from dataclasses import dataclass, field
from pathlib import Path

from doa_sbl.model.results import Tally


@dataclass
class InputReport:
    """What became of one input."""

    capture: str  # the path as given
    tally: Tally = field(default_factory=Tally)
    error: str = ""  # why it could not be read, or not to its end
    spectra: str = ""  # the file of its spectra, from the batch's folder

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


@dataclass(frozen=True)
class BatchReport:
    """A finished run."""

    results: Path  # of results.csv
    inputs: list[InputReport]  # in the order of the rows
    resumed_frames: int  # that earlier runs had estimated already
    skipped: list[str]  # files in the given folders that are not captures

    @property
    def ok(self) -> bool:
        """Whether every frame of every input was estimated."""
        return not any(report.cause for report in self.inputs)

    def __str__(self) -> str:
        statuses = [report.status for report in self.inputs]
        inputs = ", ".join(f"{status} {statuses.count(status)}" for status in ("done", "partial", "failed"))
        total = Tally()
        for report in self.inputs:
            add_tally(total, report.tally)
        return f"inputs {inputs}; {total}"


def add_tally(total: Tally, later: Tally) -> None:
    """Add to `total` the totals of frames that follow it."""
    total.frames += later.frames
    total.empty += later.empty
    total.failed += later.failed
    total.sources += later.sources
    total.first_failure = total.first_failure or later.first_failure
    total.notes |= later.notes
