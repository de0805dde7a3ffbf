"""What every format's reader gives."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from arrays.sensor_array import SensorArray
from doa_sbl.files.captures.stored import Stored
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.frames import Kind
from doa_sbl.model.notes import CLIPPING
from doa_sbl.model.settings import Settings


@dataclass(frozen=True)
class Facts:
    """What a file says about its samples."""

    axes: str | None = None  # as in `Settings`
    sample_rate: float | None = None  # Hz
    carrier: float | None = None  # Hz
    array: SensorArray | None = None
    roll: float | None = None  # of the array about its +x axis, in degrees
    kind: Kind | None = None
    frame_length: int | None = None  # of a series that was recorded in frames
    frame_seconds: float | None = None  # from one such frame to the next
    n_snapshots: int | None = None  # behind each covariance
    start_s: float | None = None  # None: where the segment before it ends
    utc_s: float | None = None  # at `start_s`, in seconds since 1970. None: the clock of the segment before runs on
    is_receiver: bool = False  # a radio's samples as they came, with its DC offset
    full_scale: float | None = None  # of integer samples, once scaled
    is_matlab: bool = False
    is_conjugated: bool = False  # before it was recorded
    picked: tuple[int, ...] = ()  # the source's channels that were recorded, if they were chosen


@dataclass(frozen=True)
class Segment:
    """Samples with no gap and no retuning. No frame spans two segments."""

    samples: Stored
    facts: Facts = Facts()


@dataclass
class Contents:
    """A capture has either `segments` in order of time, or `variables` of which one must be chosen."""

    format: str
    segments: list[Segment] = field(default_factory=list)
    variables: dict[str, Segment] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what was assumed or left out
    details: list[tuple[str, str]] = field(default_factory=list)  # for a description only
    snapshot_bytes: int = 0  # in a file of bare samples, whose remainder is reported in bytes
    spare_bytes: int = 0  # after its last whole snapshot
    singles: dict[str, Any] = field(default_factory=dict)  # variables that hold one number
    close: Callable[[], None] = lambda: None


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """Blame the capture for whatever goes wrong. The formats' libraries raise errors of any type on damaged files."""
    try:
        yield
    except CaptureError:
        raise
    except InputError as error:
        raise CaptureError(str(error)) from None
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise CaptureError(f"The file cannot be read: {error.strerror[:200]}. Check it and its name.") from error
        cause = str(error)[:200] or type(error).__name__
        raise CaptureError(
            f"The file is cut off, damaged, or not what its ending says ({cause}). Copy or save it again."
        ) from error


def bare_channel_count(settings: Settings, size: int) -> int:
    """The channels of samples that have no header, for an array of `size` elements."""
    is_reordering = sorted(settings.channels) == list(range(size)) != list(settings.channels)
    if settings.channels and not (settings.channel_count or is_reordering):
        raise OpenQuestionError(
            "Bare samples do not say how many channels there are to pick from. Give --channel-count.", "channel_count"
        )
    return settings.channel_count or size


def clipping_note(channel: int) -> str:
    return CLIPPING(channel=channel)
