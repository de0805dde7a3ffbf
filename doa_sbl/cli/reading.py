"""Runs one capture or stream for `estimate`, and tells the user how it went."""

import contextlib
import os
import signal
from collections.abc import Iterator, Sequence

import click

from doa_sbl.cli.outputs import Output
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.notes import as_note, worded
from doa_sbl.model.results import Tally
from doa_sbl.model.settings import Settings, as_flag
from doa_sbl.pipeline.isolate import process_around_faults
from doa_sbl.sources.opening import open_source
from doa_sbl.sources.source import Source
from doa_sbl.tracking import tracker_for


def run_capture(capture: str, settings: Settings, outputs: Sequence[Output], limit: int | None) -> Tally:
    """Process a capture, and report on it to stderr. If it cannot be read, the tally holds the cause."""
    tally, told, tracker = Tally(), set(), tracker_for(settings)

    def tell(*notes: str) -> None:
        for note in map(as_note, notes):
            if note.topic not in told:
                told.add(note.topic)
                click.echo(f"{capture}: {worded(note, as_flag)}", err=True)

    try:
        with open_source(capture, settings) as source, _watching(source, tally):
            try:
                for block in source.blocks(0, limit):
                    for results in process_around_faults(block, settings):
                        rows = tracker.follow(results) if tracker else results
                        for output in outputs:
                            output.add(source, rows)
                        tally.add(results)
                    if source.n_frames is None:  # a stream may have no end at which to tell
                        tell(*source.notes, *tally.notes)
            finally:
                for output in outputs:
                    output.end_capture(source)
                tell(*source.notes, *tally.notes)
                if tally.frames:
                    tell(f"{tally}; lost on the way {source.lost}" if source.n_frames is None else str(tally))
                if tally.frames and tracker:
                    from doa_sbl.cli.tables import print_tracks

                    print_tracks(capture, tracker.summary)
    except CaptureError as error:
        tally.first_failure = str(error)
    if tally.first_failure:
        click.echo(f"Error: {capture}: {tally.first_failure}", err=True)
    return tally


@contextlib.contextmanager
def _watching(source: Source, tally: Tally) -> Iterator[None]:
    """For a stream, show the state of its connection, and let Ctrl-C end it between two blocks.

    So no row is cut short and the outputs are kept. A second Ctrl-C stops at once.
    """
    if source.n_frames is not None:
        yield
        return
    from doa_sbl.sources.live import LiveSource
    from doa_sbl.sources.live.link import RECEIVING
    from doa_sbl.sources.live.stopping import HANG_UP, stop_signals

    def end(number: int, _: object) -> None:
        if number == HANG_UP:  # it may come twice: from the terminal, and from the shell
            _mute(terminal)
        else:
            signal.signal(number, previous[number])
        is_compiling = not tally.frames and getattr(source, "state", "") == RECEIVING
        source.close()
        if is_compiling:
            raise KeyboardInterrupt

    if isinstance(source, LiveSource):
        source.on_state = lambda state: click.echo(f"{source.name}: {state}", err=True)
    terminal = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]
    previous = {number: signal.signal(number, end) for number in stop_signals()}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _mute(descriptors: list[int]) -> None:
    """Writing to a terminal that has closed is an error, which would cost the plot."""
    for descriptor in descriptors:
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
