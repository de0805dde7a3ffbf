"""Settings of the FMCW radar front end."""

from dataclasses import dataclass

from doa_sbl.model.settings.option import option


@dataclass(frozen=True, kw_only=True)
class RadarSettings:
    radar_config: str | None = option(None, "The TI .cfg file of a raw radar capture.", metavar="FILE")
