"""Where the rows of `estimate` go: a file, a pipe, a table on the terminal, a plot."""

import sys
import time
from collections.abc import Iterable

import click

from doa_sbl.files import results_csv
from doa_sbl.model.results import Results
from doa_sbl.pipeline.bearing_history import BearingHistory, points_of
from doa_sbl.pipeline.outputs import Outputs
from doa_sbl.sources.source import Source

_TABLE_ROWS = 200  # of one capture; a terminal cannot show more to any purpose
_LIVE_ROWS, _LIVE_SECONDS = 10, 0.25  # a stream shows this many rows so often


class Output:
    def add(self, source: Source, results: Results) -> None:
        """Take the rows of one block."""

    def end_capture(self, source: Source) -> None:
        """One capture has been read."""

    def finish(self) -> None:
        """All captures have been read."""


class RowsOutput(Output):
    """The file and the senders that the options name."""

    def __init__(self, outputs: Outputs) -> None:
        self._outputs = outputs

    def add(self, source: Source, results: Results) -> None:
        self._outputs.add(source.name, results)


class PipeOutput(Output):
    """CSV on standard output, each row as it comes."""

    def __init__(self) -> None:
        self._table = results_csv.Writer(sys.stdout.buffer)

    def add(self, source: Source, results: Results) -> None:
        self._table.add(source.name, results.columns)
        sys.stdout.buffer.flush()

    def finish(self) -> None:
        self._table.finish()


class TableOutput(Output):
    """The first rows of a file, and of a stream as many as can be followed."""

    def __init__(self) -> None:
        self._shown, self._hidden, self._due = 0, 0, 0.0
        self._names: list[str] = []

    def add(self, source: Source, results: Results) -> None:
        from doa_sbl.cli.tables import informative, print_table

        count, room = len(results.columns["frame"]), _TABLE_ROWS - self._shown
        if source.n_frames is None:
            room = _LIVE_ROWS if time.monotonic() >= self._due else 0
        shown = min(count, room)
        if shown:
            columns = {name: values[:shown] for name, values in results.columns.items()}
            names = [name for name in columns if name in self._names or name in informative(columns)]
            print_table(source.name, columns, names, with_header=names != self._names)
            self._names, self._due = names, time.monotonic() + _LIVE_SECONDS
        self._shown, self._hidden = self._shown + shown, self._hidden + count - shown

    def end_capture(self, source: Source) -> None:
        if self._hidden:
            click.echo(f"... and {self._hidden} more rows. Add --out FILE.csv to keep them all.")
        self._shown, self._hidden, self._names = 0, 0, []


class SignalsOutput(Output):
    """Each source's signal, in a folder."""

    def __init__(self, folder: str, inputs: Iterable[str | None]) -> None:
        from doa_sbl.pipeline.signals.saver import SignalSaver

        self._saver = SignalSaver(folder, inputs)

    def add(self, source: Source, results: Results) -> None:
        self._saver.add(source.name, results)

    def end_capture(self, source: Source) -> None:
        source.notes += self._saver.end_capture()


class PlotOutput(Output):
    """The spectrum if there is one frame, and otherwise the bearings over time or a radar's scene."""

    def __init__(self, path: str) -> None:
        self._path, self._history = path, BearingHistory()
        self._frames, self._earlier_frames = 0, 0
        self._last: Results | None = None

    def add(self, source: Source, results: Results) -> None:
        self._history.add(points_of(results))
        self._frames, self._last = self._frames + results.frames, results

    def end_capture(self, source: Source) -> None:
        self._history.end_capture(self._frames - self._earlier_frames, source.frame_seconds)
        self._earlier_frames = self._frames

    def finish(self) -> None:
        if self._frames == 1 and self._last and not self._last.failed:
            self._last.estimates[0].plot(self._path)
        else:
            self._history.save(self._path)
