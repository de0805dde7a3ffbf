"""Opens all that `Destinations` name."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from typing import Any

from doa_sbl.files.overwriting import RESULTS, check_output
from doa_sbl.files.result_files import writing_rows
from doa_sbl.model.destinations import Destinations
from doa_sbl.model.results import Results

_LOG = logging.getLogger("doa_sbl")


class Outputs:
    """What `open_outputs` gives. A failing file raises its error; a failing sender is told once, and tried again."""

    def __init__(
        self, stack: contextlib.ExitStack, to: Destinations, is_live: bool, warn: Callable[[str], None]
    ) -> None:
        self._warn, self._senders = warn, []
        self._failed: set[str] = set()
        if to.udp:
            from doa_sbl.pipeline.outputs.udp import UdpSender

            self._senders.append((to.udp, stack.enter_context(contextlib.closing(UdpSender(to))).add))
        if to.kraken_app:
            from doa_sbl.pipeline.outputs.mapping import MapFiles

            files = MapFiles(to)
            stack.callback(self._try, to.kraken_app, files.write)
            self._senders.append((to.kraken_app, files.add))
        if to.out:
            check_output(to.out, RESULTS)
        self._table = stack.enter_context(writing_rows(to.out, is_live=is_live)) if to.out else None

    def add(self, capture: str, results: Results) -> None:
        """Hand on the rows that `process` gave for a block of the capture or stream with this name."""
        if self._table:
            self._table.add(capture, results.columns)
        for place, send in self._senders:
            self._try(place, send, capture, results)

    def _try(self, place: str, send: Callable[..., None], *arguments: object) -> None:
        try:
            send(*arguments)
        except OSError as error:
            if place not in self._failed:
                self._failed.add(place)
                self._warn(f"Some rows did not reach {place} ({error.strerror or error}). Later ones are still tried.")


@contextlib.contextmanager
def open_outputs(
    *, is_live: bool = True, warn: Callable[[str], None] = _LOG.warning, **destinations: Any
) -> Iterator[Outputs]:
    """Hand rows on within a `with` block, by `add(name, results)`.

    Args:
        is_live: whether the file grows as rows come. If not, it appears whole once the block ends well.
        warn: is told when a sender first fails.
        destinations: `out` (a file), `udp` ("HOST:PORT"), `kraken_app` (a folder), `position` and `station`.
    """
    with contextlib.ExitStack() as stack:
        yield Outputs(stack, Destinations(**destinations), is_live, warn)
