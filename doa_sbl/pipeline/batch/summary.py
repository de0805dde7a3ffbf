"""What a batch run reports."""

from dataclasses import dataclass
from pathlib import Path

from doa_sbl.files.batch.status import InputReport
from doa_sbl.model.results import Tally, add_tally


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
