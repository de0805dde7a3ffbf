"""Finds which of a file's arrays holds the samples, and what its axes mean."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.captures.contents import Contents, Segment
from doa_sbl.files.captures.stored import Stored
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.notes import NoteKind
from doa_sbl.model.settings import Settings
from doa_sbl.sources.picking import check_picked, mismatch
from doa_sbl.sources.series import Series

_WORDS = {"f": "frames", "m": "elements", "l": "snapshots", "q": "I and Q", "1": "1"}
_IQ_ORDERS = ("pairs", "halves")
_PAIRED = NoteKind("Read {width} real columns as I Q I Q, which fits the data better than `iq=halves`.")
_LONG_SERIES = 65  # an axis this long, and far longer than another, holds snapshots
_GLANCE = 256  # snapshots that are read to settle a question


def choose_segments(contents: Contents, settings: Settings, size: int | None, notes: list[str]) -> list[Segment]:
    """The file's segments, or the variable that `settings` name, or the only one that fits `size` elements."""
    variables = contents.variables
    if contents.segments:
        return contents.segments
    listed = ", ".join(f"{name} {item.samples.shape}" for name, item in list(variables.items())[:12]) or "no numbers"
    if settings.variable:
        if (name := settings.variable.lstrip("/")) not in variables:
            raise OpenQuestionError(f"There is no --variable {name}. The file has {listed}.", "variable", [*variables])
        return [variables[name]]
    if len(variables) == 1:
        return list(variables.values())
    fitting = [name for name, item in variables.items() if size is None or _fits(item.samples, size, settings)]
    fitting = [name for name in fitting if variables[name].samples.dtype.kind == "c"] or fitting
    if not fitting:
        axis = f" with an axis of {size} elements" if size and variables else ""
        raise CaptureError(f"The file has {listed}, and so no array{axis}. Check the file and --array.")
    if len(fitting) > 1:
        names = ", ".join(fitting[:12])
        raise OpenQuestionError(f"Several variables fit: {names}. Choose one with --variable.", "variable", fitting)
    notes.append(f"Read the variable {fitting[0]}.")
    return [variables[fitting[0]]]


def find_series(segment: Segment, settings: Settings, size: int, notes: list[str]) -> Series:
    """A segment's samples for an array of `size` elements. What is assumed is added to `notes`."""
    stored = segment.samples
    if 0 in stored.shape:
        raise CaptureError(f"The capture has shape {stored.shape}, so it holds no samples. Record it again.")
    if settings.channels:
        return _picked(segment, settings, notes)
    is_doubled = stored.dtype.kind != "c" and 2 * size in stored.shape and (settings.iq or size not in stored.shape)
    iq = (settings.iq or "pairs") if is_doubled else None
    width = 2 * size if iq else size
    if given := segment.facts.axes or settings.axes:
        series = Series(stored, _spread(given, stored), iq)
        if any(length != width for length, axis in zip(stored.shape, series.axes, strict=True) if axis == "m"):
            raise mismatch(size, series.extent("m"), "--array" if segment.facts.axes else "--axes and --array")
    else:
        series = Series(stored, _guess(stored, width, may_be_iq=not iq, is_matlab=segment.facts.is_matlab), iq)
        if series.is_covariance:
            notes.append(f"Read shape {stored.shape} as covariances, since they are Hermitian.")
        elif series.axes.replace("1", "") not in ("m", "ml") and series.axes != "fml":
            notes.append(f"Read shape {stored.shape} as ({', '.join(_WORDS[axis] for axis in series.axes)}).")
    if iq and not settings.iq:
        _check_pairs(series, is_audio=segment.facts.kind == "wideband")
        notes.append(_PAIRED(width=width))
    return series


def check_axes(axes: str | None) -> None:
    """Refuse --axes that fit no capture."""
    if axes is not None and "".join(sorted(_letters(axes))).removesuffix("q") not in (
        "m",
        "lm",
        "fm",
        "flm",
        "mm",
        "fmm",
    ):
        raise InputError(
            f"--axes {axes} is no order of axes. Give a letter for each: m for elements, l for snapshots, f for frames "
            "and q for I and Q, as in lm or fml; mm or fmm for covariances."
        )


def _picked(segment: Segment, settings: Settings, notes: list[str]) -> Series:
    """The channels that the settings pick, of a capture that may have more."""
    stored, given = segment.samples, segment.facts.axes or settings.axes
    if given:
        length = stored.shape[_spread(given, stored).index("m")]
    else:
        length = _channel_axis_length(stored, settings, segment.facts.is_matlab)
    is_doubled = settings.iq and stored.dtype.kind != "c"
    series = find_series(segment, replace(settings, channels=()), length // 2 if is_doubled else length, notes)
    check_picked(settings.channels, length // 2 if series.iq else length)
    return replace(series, channels=tuple(settings.channels))


def _channel_axis_length(stored: Stored, settings: Settings, is_matlab: bool) -> int:
    """The array's size no longer shows which axis holds the channels, so the shape must."""
    shape, doubling = stored.shape, 2 if settings.iq and stored.dtype.kind != "c" else 1
    if settings.channel_count:
        return settings.channel_count * doubling
    shape = shape[:-1] if len(shape) > 2 and shape[-1] == 2 and stored.dtype.kind != "c" else shape  # I and Q
    lengths = sorted({length for length in shape if length > doubling * max(settings.channels)}) or [max(shape)]
    if len(shape) == 3 and shape[1] in lengths and shape[1] < _LONG_SERIES and shape[1] <= shape[2] and not is_matlab:
        return shape[1]  # the project's own order
    if len(lengths) > 1 and lengths[1] < max(4 * lengths[0], _LONG_SERIES):
        raise OpenQuestionError(
            f"Shape {shape} does not show which axis holds the channels. Give --axes: m for them, l for snapshots "
            "and f for frames.",
            "axes",
            ["ml", "lm"] if len(shape) == 2 else [],
        )
    return lengths[0]


def _letters(axes: str) -> str:
    return axes.lower().replace(",", "").replace(" ", "")


def _fits(stored: Stored, size: int, settings: Settings) -> bool:
    if settings.channels:
        return max(stored.shape) > max(settings.channels)
    return size in stored.shape or (stored.dtype.kind != "c" and 2 * size in stored.shape)


def _spread(axes: str, stored: Stored) -> str:
    """Letters for all axes, from letters for all of them or for those longer than 1."""
    axes = _letters(axes)
    if len(axes) == sum(length > 1 for length in stored.shape):
        letters = iter(axes)
        axes = "".join(next(letters) if length > 1 else "1" for length in stored.shape)
    if len(axes) != len(stored.shape):
        raise OpenQuestionError(f"The capture has shape {stored.shape}. Give --axes a letter for each axis.", "axes")
    if "q" in axes and (stored.shape[axes.index("q")] != 2 or stored.dtype.kind == "c"):
        raise OpenQuestionError(f"The axis q of --axes must hold 2 real numbers; the shape is {stored.shape}.", "axes")
    return axes


def _guess(stored: Stored, size: int, *, may_be_iq: bool, is_matlab: bool) -> str:
    shape = stored.shape
    if size not in shape:
        raise CaptureError(
            f"The array has {size} elements, but no axis of the capture's shape {shape} has that length. "
            "Check --array, or pick the array's channels with --channels."
        )
    pairs = "q" if may_be_iq and stored.dtype.kind != "c" and shape[-1] == 2 and size in shape[:-1] else ""
    shape = shape[:-1] if pairs else shape
    long = tuple(length for length in shape if length > 1)
    orders = {1: ["m"], 2: ["ml", "lm"], 3: ["fml", "flm", "mlf", "mfl"]}.get(len(long), [])
    readings = [_spread(order + pairs, stored) for order in orders if long[order.index("m")] == size]
    if len(shape) == 3 and shape[1] == size and not (is_matlab and shape[0] == size):
        readings = ["fml" + pairs]  # the project's own order; MATLAB's users often put the frames last
    for order in {2: ["mm"], 3: ["fmm", "mmf"]}.get(len(long), []):
        if all(length == size for length, axis in zip(long, order, strict=True) if axis == "m"):
            covariance = Series(stored, _spread(order + pairs, stored))
            if _is_hermitian(covariance.read(0, size)):
                return covariance.axes
    if not readings:
        or_chirps = ", or give --radar-config if it holds a radar's cubes" * (len(long) > 3)
        raise CaptureError(
            f"The capture has shape {stored.shape}. Save it as (frames, elements, snapshots){or_chirps}."
        )
    if len(readings) > 1:
        choices = [reading.replace("1", "") for reading in readings]
        raise OpenQuestionError(
            f"Shape {stored.shape} can be read in several ways. Give --axes {' or '.join(choices)}: "
            "m for elements, l for snapshots, f for frames.",
            "axes",
            choices,
        )
    return readings[0]


def _is_hermitian(matrix: NDArray[Any]) -> bool:
    """Within the rounding of a table, and with the positive diagonal of a covariance."""
    matrix = matrix.astype(complex)
    if not np.isfinite(matrix).all() or matrix.diagonal().real.min() < 0 or not matrix.diagonal().any():
        return False
    with np.errstate(over="ignore"):
        return bool(np.abs(matrix - matrix.conj().T).max() <= 1e-3 * np.abs(matrix).max())


def _check_pairs(series: Series, *, is_audio: bool) -> None:
    """Stop unless the data show that the columns are I Q I Q. One snapshot, or noise, cannot."""
    size, count = series.extent("m") // 2, min(series.count, _GLANCE)
    is_open = True
    if not is_audio and size <= _GLANCE:
        # The likelihood of circular Gaussian snapshots, which I and Q that belong together make largest.
        pairs, halves = (_log_volume(Series(series.stored, series.axes, iq).read(0, count)) for iq in _IQ_ORDERS)
        is_open = not count * (halves - pairs) > 10 + 6 * size
    if is_open:
        raise OpenQuestionError(
            f"The capture has {2 * size} real channels, twice the array's elements. "
            "If they hold I and Q, give --iq pairs (I Q I Q) or halves (I I Q Q).",
            "iq",
            _IQ_ORDERS,
        )


def _log_volume(snapshots: NDArray[Any]) -> float:
    """The log determinant of their covariance, with a floor under its eigenvalues."""
    with np.errstate(all="ignore"):
        covariance = snapshots.astype(complex) @ snapshots.conj().T
        floor = np.trace(covariance) / len(covariance) * 1e-4
        return float(np.linalg.slogdet(covariance + floor * np.eye(len(covariance)))[1])
