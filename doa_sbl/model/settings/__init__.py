"""The one settings type of the command line, the window and batch runs. It imports nothing heavy."""

from dataclasses import dataclass

from doa_sbl.model.settings.array import ArraySettings
from doa_sbl.model.settings.capture import CaptureSettings
from doa_sbl.model.settings.estimation import EstimationSettings
from doa_sbl.model.settings.radar import RadarSettings
from doa_sbl.model.settings.report import ReportSettings
from doa_sbl.model.settings.stream import StreamSettings


@dataclass(frozen=True, kw_only=True)
class Settings(StreamSettings, RadarSettings, CaptureSettings, ReportSettings, EstimationSettings, ArraySettings):
    """All that decides the numbers which a capture gives. Each field is also an option of the command line."""
