"""From radar frames to point clouds."""

from doa_sbl.pipeline.radar.picture import RadarPicture
from doa_sbl.pipeline.radar.run import estimate_radar, process_radar

__all__ = ["RadarPicture", "estimate_radar", "process_radar"]
