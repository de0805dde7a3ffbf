"""Runs one capture for `estimate`, and sends its rows to a table, a file or a plot."""

from collections.abc import Sequence
from typing import IO

import click
import numpy as np

from doa_sbl.files import results_csv
from doa_sbl.files.atomic import save_figure
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.results import Results, Tally
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.process import process
from doa_sbl.sources.opening import open_source

_TABLE_ROWS = 200  # in one table; a terminal cannot show more to any purpose
_PLOT_POINTS = 200_000


class Output:
    def add(self, capture: str, results: Results) -> None:
        """Take the rows of one block."""

    def finish(self) -> None:
        """All captures have been read."""


class CsvOutput(Output):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._is_started = file, False

    def add(self, capture: str, results: Results) -> None:
        if not self._is_started:
            self._file.write(results_csv.header(results.columns))
            self._is_started = True
        self._file.write(results_csv.rows(capture, results.columns))
        self._file.flush()


class TableOutput(Output):
    _capture: str | None = None

    def add(self, capture: str, results: Results) -> None:
        from doa_sbl.cli.tables import print_table

        count = len(results.columns["frame"])
        if count:
            shown = {name: values[:_TABLE_ROWS] for name, values in results.columns.items()}
            print_table(capture, shown, with_header=capture != self._capture)
            self._capture = capture
        if count > _TABLE_ROWS:
            click.echo(f"... and {count - _TABLE_ROWS} more rows. Add --out FILE.csv to keep them all.")


class PlotOutput(Output):
    """The spectrum if there is one frame, and otherwise the bearings frame by frame."""

    def __init__(self, path: str) -> None:
        self._path, self._frames = path, 0
        self._points, self._stride = np.empty((0, 3)), 1

    def add(self, capture: str, results: Results) -> None:
        columns = results.columns
        if capture != getattr(self, "_capture", None):
            self._capture, self._offset = capture, self._frames
        new = np.stack([columns["frame"] + self._offset, columns["azimuth_deg"], columns["power_db"]], axis=1)
        self._points = np.concatenate([self._points, new[new[:, 0] % self._stride == 0]])
        if len(self._points) > _PLOT_POINTS:
            self._stride *= 2
            self._points = self._points[self._points[:, 0] % self._stride == 0]
        self._frames, self._last = self._frames + results.frames, results

    def finish(self) -> None:
        from doa_sbl.plots.bearings import bearing_figure

        if self._frames == 1 and not self._last.failed:
            self._last.estimates[0].plot(self._path)
        else:
            frame, azimuth, power_db = self._points.T
            save_figure(bearing_figure(frame, azimuth, power_db, "frame"), self._path)


def run_capture(capture: str, settings: Settings, outputs: Sequence[Output], limit: int | None) -> Tally:
    """Process a capture, and report on it to stderr. If it cannot be read, the tally holds the cause."""
    tally, source = Tally(), None
    try:
        with open_source(capture, settings) as source:
            for block in source.blocks(0, limit):
                results = process(block, settings)
                tally.add(results)
                for output in outputs:
                    output.add(capture, results)
    except CaptureError as error:
        tally.first_failure = str(error)
    except KeyboardInterrupt:
        if source is None or source.n_frames is not None:
            raise  # only for a stream is Ctrl-C the way to end
    lost = [f"{source.lost} frames were lost on the way."] if source and source.lost else []
    for note in [*(source.notes if source else []), *tally.notes, *lost, *([str(tally)] if tally.frames else [])]:
        click.echo(f"{capture}: {note}", err=True)
    if tally.first_failure:
        click.echo(f"Error: {capture}: {tally.first_failure}", err=True)
    return tally
