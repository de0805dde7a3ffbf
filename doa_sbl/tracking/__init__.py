"""Tracks from detections. `points.py` follows any coordinates, and `tracker.py` gives it directions or objects."""

from typing import TYPE_CHECKING

from doa_sbl.model.settings import Settings

if TYPE_CHECKING:
    from doa_sbl.tracking.tracker import Tracker


def tracker_for(settings: Settings) -> "Tracker | None":
    """A tracker for one capture, if the settings ask for tracks. Other runs never load its code."""
    if not settings.tracks:
        return None
    from doa_sbl.tracking.tracker import Tracker

    return Tracker(settings)
