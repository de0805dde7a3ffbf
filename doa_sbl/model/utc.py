"""UTC as rows and blocks carry it: seconds since 1970, without leap seconds."""

from datetime import UTC, datetime

_EARLIEST, _LATEST = 946_684_800, 7_258_118_400  # the years 2000 and 2200


def from_clock(seconds: float) -> float | None:
    """A receiver's time stamp, or None if its clock was never set and counts from its start."""
    return seconds if _EARLIEST <= seconds < _LATEST else None


def from_text(text: object) -> float | None:
    """An ISO 8601 time, in UTC unless it names a zone; None for anything else."""
    try:
        moment = datetime.fromisoformat(str(text))
    except ValueError:
        return None
    return from_clock(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def as_text(seconds: float) -> str:
    """ISO 8601, to the microsecond."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
