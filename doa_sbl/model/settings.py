"""The one settings type of the command line, the window and batch runs. It imports nothing heavy."""

import os
from dataclasses import Field, dataclass, field, replace
from typing import Any, Literal

from doa_sbl.model.errors import InputError

Range = tuple[float, float]


def option(default: Any, text: str, *, flag: str | None = None, metavar: str | None = None) -> Any:
    """A field of `Settings` with its help text. Its flag is its name with dashes, unless `flag` gives another."""
    return field(default=default, metadata={"help": text, "flag": flag, "metavar": metavar})


@dataclass(frozen=True, kw_only=True)
class ArraySettings:
    """Settings that name the array."""

    array: str | None = option(None, "ula:16, ula:8:0.4, uca:5:0.4, ura:8x8, a radar board, or an array file.")
    unit: str | None = option(None, "Unit of the array's lengths: m, cm or mm. Wavelengths by default.")
    frequency: float | None = option(None, "Carrier, as 433.92M, where the capture does not give it.", metavar="HZ")
    speed: float | None = option(
        None, "Speed of the wave; 343 for sound in air. That of light by default.", metavar="M/S"
    )
    leave_out: tuple[int, ...] = option((), "Channels to ignore, counted from 0, as 3,7.")
    distance: float | None = option(None, "Of near sources from the array's centre, in its unit. Far by default.")


@dataclass(frozen=True, kw_only=True, eq=False)
class EstimatorOptions:
    """The estimator's options and their defaults. `Estimator`, its `Task` and `Settings` all inherit them."""

    method: str = option("sbl", "The estimator.")
    n_sources: int | None = option(None, "Return exactly this many sources. Counted by default.", flag="sources")
    false_alarm: float = option(0.01, "Chance that a frame reports a source that is not there.")
    noise_variance: float | None = option(None, "Noise per element and snapshot. Estimated by default.")
    azimuth: Range | None = option(None, "Field of view in degrees, as -60:60. One number fixes the angle.")
    elevation: Range | None = option(None, "Field of view in degrees, as 0:90. One number fixes the angle.")
    refine: bool = option(True, "Let directions leave the grid.")


@dataclass(frozen=True, kw_only=True)
class EstimationSettings(EstimatorOptions):
    """Settings of the estimator."""

    grid: float | None = option(None, "Step of the spectrum's grid.", metavar="DEGREES")
    band: Range | None = option(None, "Estimate over this band in Hz, as 500:7000. Real audio is always wideband.")
    scan: bool = option(False, "Find every emitter in a receiver's band; adds frequency_hz and bandwidth_hz.")
    scan_channels: str | None = option(
        None, "Scan only these channels, as 433.1M:25k,433.5M:12.5k.", metavar="CENTRE:WIDTH,..."
    )

    @property
    def is_scanning(self) -> bool:
        return self.scan or bool(self.scan_channels)


@dataclass(frozen=True, kw_only=True)
class ReportSettings:
    """Settings that add columns to the results."""

    heading: float | None = option(
        None, "Compass bearing of the array's +x axis; adds the column bearing_deg.", metavar="DEGREES"
    )
    twins: bool = option(False, "Add columns with the nearest direction that looks the same as each source.")
    tracks: bool = option(False, "Follow the sources, or a radar's objects: lasting numbers, smoothed places, rates.")
    track_hold: float = option(3.0, "Seconds for which a silent source's track goes on giving rows.", metavar="S")
    track_rate: float | None = option(None, "Thin each track's rows to this many a second.", metavar="HZ")


@dataclass(frozen=True, kw_only=True)
class CaptureSettings:
    """Settings that say how a capture is read and cut into frames."""

    snapshots: int | None = option(
        None, "Snapshots in a frame, or behind a covariance. A time series is cut at 1024 by default."
    )
    frame_seconds: float | None = option(None, "Length of a frame in seconds.")
    sample_rate: float | None = option(None, "Snapshots a second, where the capture does not say.", metavar="HZ")
    conjugate: bool = option(False, "For snapshots saved with the opposite phase sign.")
    channels: tuple[int, ...] = option(
        (), "The capture's channels that are the array's elements, in order and counted from 0, as 1,2,3,4 or 1-4."
    )
    channel_count: int | None = option(None, "All the channels of a raw file or a stream, where some are picked.")
    variable: str | None = option(None, "Which array of the file to read.")
    axes: str | None = option(
        None, "Order of the axes: m for elements, l for snapshots, f for frames, q for I and Q; as lm. mm: covariance."
    )
    iq: Literal["pairs", "halves"] | None = option(None, "Real columns hold I and Q: as I Q I Q, or as I I Q Q.")
    sample_type: str | None = option(None, "Of a raw file: cf32, cf64, ci16, ci8, cu8, rf32, ci16_be and so on.")
    interleave: int = option(1, "Samples of one channel that lie together in a raw file.")
    dc: Literal["auto", "remove", "keep"] = option(
        "auto", "The DC offset; auto removes it, and keeps a tone at the carrier."
    )
    channel_offset: float | None = option(None, "Centre of the signal's channel, from the carrier.", metavar="HZ")
    channel_bandwidth: float | None = option(None, "Width of the signal's channel.", metavar="HZ")


@dataclass(frozen=True, kw_only=True)
class RadarSettings:
    """Settings of the FMCW radar front end."""

    radar_config: str | None = option(
        None, "The chirps of a radar capture: a TI .cfg or .mmwave.json, or a chirp file.", metavar="FILE"
    )
    subframe: int | None = option(None, "Which subframe of a TI radar's advanced frames to read, counted from 0.")
    lanes: int | None = option(None, "LVDS lanes of a raw radar capture, 2 or 4. Found by default.")
    iq_order: Literal["cfg", "iq", "qi"] = option("cfg", "Whether I or Q comes first in a raw radar capture.")
    reordered: bool = option(
        False, "The DCA1000 recorder had reorderEnable on, and wrote plain I Q pairs. Found by default."
    )
    check_layout: bool = option(True, "Check a raw radar capture's lanes, order and start against its samples.")
    remove_clutter: bool = option(False, "Leave out all that stands still before the radar.")
    min_range: float | None = option(None, "Leave out nearer radar cells as leakage. 0.2 by default.", metavar="M")
    max_range: float | None = option(None, "Leave out farther radar points, and the work on them.", metavar="M")
    cell_dynamic_range: float | None = option(
        None, "Leave out a radar point this far below the strongest of its cell. Off by default.", metavar="DB"
    )
    object_gap: float | None = option(
        None, "With tracks, points this close are one object. 0.5 to 2.5 by default, by the chirp's range.", metavar="M"
    )
    unwrap_velocity: bool = option(True, "Look for radar targets beyond the Doppler limit.")


@dataclass(frozen=True, kw_only=True)
class StreamSettings:
    """Settings of live streams."""

    zmq_tags: bool = option(False, "The GNU Radio sink has Pass Tags on.")
    tune: float | None = option(None, "Tune a KrakenSDR to this frequency, as 433.92M.", metavar="HZ")
    gain: float | None = option(None, "Set a KrakenSDR's gain to the nearest of its steps, 0 to 49.6.", metavar="DB")


@dataclass(frozen=True, kw_only=True)
class Settings(StreamSettings, RadarSettings, CaptureSettings, ReportSettings, EstimationSettings, ArraySettings):
    """All that decides the numbers which a capture gives. Each field is also an option of the command line."""


def flag_of(setting: Field[Any]) -> str:
    """The command line's flag for a field that `option` made."""
    return "--" + str(setting.metadata["flag"] or setting.name.replace("_", "-"))


def as_flag(name: str, value: str = "") -> str:
    """A setting, with any value, as it is typed on the command line."""
    return f"{flag_of(Settings.__dataclass_fields__[name])} {value}".strip()


def estimator_options(holder: Any) -> dict[str, Any]:
    """The keywords of `Estimator`, as `Settings` or an `Estimator` hold them."""
    return {name: getattr(holder, name) for name in (*EstimatorOptions.__dataclass_fields__, "grid")}


def with_options(settings: Settings, options: dict[str, Any]) -> Settings:
    """The settings changed by a Python call's keywords, which may hold paths, lists and NumPy arrays."""
    if unknown := options.keys() - Settings.__dataclass_fields__.keys():
        raise InputError(f"There is no option {min(unknown)!r}. The options are the fields of Settings.")
    return replace(settings, **{name: _hashable(value) for name, value in options.items()})


def _hashable(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
