"""A whole capture to its rows, in one call from Python."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.estimation.estimate import plot_rows
from doa_sbl.files.overwriting import RESULTS, check_output
from doa_sbl.files.result_files import writing_rows
from doa_sbl.model.errors import CaptureError, InputError
from doa_sbl.model.notes import distinct
from doa_sbl.model.results import COLUMNS, Tally
from doa_sbl.model.settings import Settings, with_options
from doa_sbl.model.tabular import Tabular
from doa_sbl.pipeline.isolate import process_around_faults
from doa_sbl.sources.opening import open_source
from doa_sbl.sources.source import Source
from doa_sbl.tracking import tracker_for

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from doa_sbl.pipeline.signals.saver import SignalSaver


@dataclass(eq=False, repr=False)
class CaptureRows(Tabular):
    """The sources in all frames of a capture, as `estimate_capture` returns them.

    Attributes:
        columns: an array for each column of the command line's CSV but `capture`, with one entry a source.
        frames: how many frames were read.
        failed: the cause for each frame that could not be estimated, by its number.
        notes: what was assumed, and what else the user should know.
        capture: the path or URL as given.
        tracks: with `tracks=True`, columns with one entry for each track.
    """

    columns: dict[str, NDArray[Any]]
    frames: int
    failed: dict[int, str]
    notes: list[str]
    capture: str = ""
    tracks: dict[str, NDArray[Any]] | None = None

    def __len__(self) -> int:
        return len(self.columns["frame"])

    def __repr__(self) -> str:
        rows = self.to_dataframe().to_string(max_rows=20, float_format="{:z.6g}".format, na_rep="", index=False)
        return "\n".join([*([rows] if len(self) else []), *self._footer()])

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw each source's azimuth over time, or a radar's points from above. With `path`, save the figure."""
        return plot_rows(self.columns, path)

    def save(self, path: str | Path) -> None:
        """Write the rows as the ending says: .csv, .jsonl, .parquet or .mat, and a radar's also .ply or .pcd.

        Only earlier rows are replaced.
        """
        check_output(path, RESULTS)
        with writing_rows(path) as table:
            table.add(self.capture, self.columns)

    def _footer(self) -> list[str]:
        found = f"{len(self)} sources" if self.tracks is None else f"{len(self.tracks['track'])} tracks"
        return [f"{self.frames} frames, {found}, {len(self.failed)} frames failed", *self.notes]


def estimate_capture(
    capture: str | Path,
    array: SensorArray | str | Path | None = None,
    *,
    settings: Settings | None = None,
    frames: int | None = None,
    workers: int | None = None,
    signals: str | Path | None = None,
    **options: Any,
) -> CaptureRows:
    """The rows that `doa-sbl estimate` prints for a capture. It fails only if no frame can be estimated.

    Args:
        capture: a file, or a live stream's URL.
        array: an array, or what the command line takes, such as "ula:8". By default the settings' or the capture's.
        settings: to start from.
        frames: stop after this many. A stream needs it.
        workers: threads, by default one a core.
        signals: a folder in which to save each source's signal. The notes name the files.
        options: fields of `Settings`, such as `snapshots`, `method` and `radar_config`.
    """
    settings = with_options(settings or Settings(), options if array is None else options | {"array": array})
    if frames is not None and frames < 1:
        raise InputError(f"Ask for at least 1 frame, not {frames}.")
    tally, pieces, tracker = Tally(), [], tracker_for(settings)
    failed: dict[int, str] = {}
    with open_source(capture, settings) as source, _saving(signals, source) as saver:
        if source.n_frames is None and frames is None:
            raise InputError("A stream has no end. Say how many frames to take, as frames=100.")
        for block in source.blocks(0, frames):
            for results in process_around_faults(block, settings, workers):
                tally.add(results)
                pieces.append((tracker.follow(results) if tracker else results).columns)
                failed |= results.failed
                if saver:
                    saver.add(source.name, results)
    if failed and len(failed) == tally.frames:
        raise CaptureError(tally.first_failure)
    pieces = pieces or [dict.fromkeys(COLUMNS, np.empty(0))]
    columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    notes: list[str] = list(distinct([*source.notes, *tally.notes]))
    return CaptureRows(columns, tally.frames, failed, notes, source.name, tracker.summary if tracker else None)


@contextlib.contextmanager
def _saving(folder: str | Path | None, source: Source) -> Iterator["SignalSaver | None"]:
    if folder is None:
        yield None
        return
    from doa_sbl.pipeline.signals.saver import SignalSaver  # its filters are slow to import

    saver = SignalSaver(folder, [source.name])
    try:
        yield saver
    finally:
        source.notes += saver.end_capture()
