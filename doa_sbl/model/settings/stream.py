"""Settings of live streams."""

from dataclasses import dataclass

from doa_sbl.model.settings.option import option


@dataclass(frozen=True, kw_only=True)
class StreamSettings:
    zmq_tags: bool = option(False, "The GNU Radio sink has Pass Tags on.")
