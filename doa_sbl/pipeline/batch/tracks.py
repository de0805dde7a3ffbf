"""Tracks are made from the stored detections, in order, so they depend on neither the workers nor a restart."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from numpy.typing import NDArray

from doa_sbl.files import results_csv
from doa_sbl.files.atomic import replacing
from doa_sbl.files.batch.parts import Part, unpack
from doa_sbl.model.results import Results, Timeline
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.bearing_history import points_of
from doa_sbl.tracking import tracker_for


class BatchTracks:
    """Without `tracks` in the settings, it does nothing."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._summaries: dict[str, dict[str, NDArray[Any]]] = {}

    def follow(self, capture: str, parts: Iterable[Part]) -> Iterator[Part]:
        """One capture's parts, with the rows of its tracks filled in."""
        tracker = tracker_for(self._settings)
        for part in parts:
            if tracker and part.untracked:
                pieces = [
                    tracker.rows(unpack(found), Timeline(unpack(frames), scope))
                    for found, frames, scope in part.untracked
                ]
                part = msgspec.structs.replace(
                    part,
                    columns=tuple(pieces[0]),
                    rows=b"".join(results_csv.rows(capture, piece) for piece in pieces),
                    points=b"".join(points_of(Results(piece, 0)).tobytes() for piece in pieces),
                )
            yield part
        if tracker and len((summary := tracker.summary)["track"]):
            self._summaries[capture] = summary

    def save(self, path: Path) -> None:
        """Write one line for each track."""
        if self._settings.tracks:
            with replacing(path) as file:
                table = results_csv.Writer(file)
                for capture, summary in self._summaries.items():
                    table.add(capture, summary)
                table.write(("track",), b"")
