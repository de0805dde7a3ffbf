"""Settings of the FMCW radar front end."""

from dataclasses import dataclass
from typing import Literal

from doa_sbl.model.settings.option import option


@dataclass(frozen=True, kw_only=True)
class RadarSettings:
    radar_config: str | None = option(None, "The TI .cfg file of a raw radar capture.", metavar="FILE")
    lanes: int | None = option(None, "LVDS lanes of a raw radar capture, 2 or 4. Taken from the .cfg by default.")
    iq_order: Literal["cfg", "iq", "qi"] = option("cfg", "Whether I or Q comes first in a raw radar capture.")
    reordered: bool = option(False, "The DCA1000 recorder had reorderEnable on, and wrote plain I Q pairs.")
    remove_clutter: bool = option(False, "Leave out all that stands still before the radar.")
    min_range: float | None = option(None, "Leave out nearer radar cells as leakage. 0.2 by default.", metavar="M")
    cell_dynamic_range: float = option(
        15.0, "Leave out a radar point this far below the strongest of its cell.", metavar="DB"
    )
    unwrap_velocity: bool = option(True, "Look for radar targets beyond the Doppler limit.")
