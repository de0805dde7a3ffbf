"""The tracks of what the window runs."""

from dataclasses import replace

from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results
from doa_sbl.model.settings import Settings
from doa_sbl.tracking import tracker_for


class Following:
    """Starts anew when a recording is wound back, so that playing it again gives the same numbers."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._tracker, self._next = settings, tracker_for(settings), 0

    def follow(self, block: Block, results: Results) -> tuple[Results, Results | None]:
        """The rows to hand on, and if tracks are on, theirs in every frame."""
        if block.first < self._next:
            self._tracker = tracker_for(self._settings)
        self._next = block.first + len(block)
        if self._tracker is None:
            return results, None
        rows = self._tracker.follow(results)
        return rows, replace(rows, columns=self._tracker.unthinned)
