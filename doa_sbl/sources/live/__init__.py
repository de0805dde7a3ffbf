"""Live streams by URL: KrakenSDR's Heimdall server and GNU Radio's ZeroMQ sinks."""

from doa_sbl.sources.live.source import LiveSource, open_stream

__all__ = ["LiveSource", "open_stream"]
