"""Chooses the source for a path or URL."""

from pathlib import Path

from doa_sbl.files.radar.recordings import is_radar
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings
from doa_sbl.sources.source import Source


def open_source(capture: str | Path, settings: Settings) -> Source:
    """Open a file or a live URL. Each kind is imported only when it is needed."""
    name = str(capture)
    if "://" in name:
        from doa_sbl.sources.live import open_stream

        return open_stream(name, settings)
    if is_radar(name, settings):
        if settings.channels:
            raise InputError("A radar's configuration gives its channels. Drop --channels; --leave-out ignores some.")
        from doa_sbl.sources.radar import open_radar

        return open_radar(name, settings)
    from doa_sbl.sources.capture import open_capture

    return open_capture(name, settings)
