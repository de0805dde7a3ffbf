"""Which settings mean nothing for the source in hand."""

from doa_sbl.gui.running.job import Job
from doa_sbl.model.settings import CaptureSettings, RadarSettings, Settings
from doa_sbl.sources.live.address import KRAKEN

_RADAR = {*RadarSettings.__dataclass_fields__}
_CAPTURE = {*CaptureSettings.__dataclass_fields__}
_BAND = {"band", "scan", "scan_channels"}
_KRAKEN = {"tune", "gain"}
_STREAM = _KRAKEN | {"zmq_tags"}
_FILE = {"variable", "axes", "iq", "sample_type", "interleave"}


def for_stream(url: str) -> set[str]:
    """Those that a stream has no use for. A Kraken says what it is tuned to, and how it samples."""
    is_kraken = url.strip().lower().startswith(KRAKEN)
    return _RADAR | _FILE | ({"zmq_tags", "frequency", "sample_rate", "channel_count"} if is_kraken else _KRAKEN)


def hidden_settings(job: Job | None, settings: Settings) -> set[str]:
    """A setting that is not at its default is never hidden, so that it can be undone."""
    if job is None:
        idle = set()
    elif job.is_radar:
        idle = _STREAM | _BAND
        idle |= _CAPTURE - ({"variable", "axes", "conjugate"} if job.capture else set())
    elif job.capture is None:
        idle = _STREAM | _BAND | _RADAR | (_CAPTURE - {"snapshots"})
    else:
        idle = for_stream(job.capture) if "://" in job.capture else _STREAM | _RADAR
    return {name for name in idle if getattr(settings, name, None) == getattr(Settings, name, None)}
