"""Which directions an array can tell apart, and the part of them that a user asks for."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.angles import directions_of, unit_vectors
from arrays.errors import InputError
from arrays.scale import check_scale
from arrays.sensor_array import SensorArray

Limits = float | tuple[float, float] | None

# Elements this close to a line or plane (rms, wavelengths) cannot tell its two sides apart in practice.
_FLAT = 0.02


class Span(NamedTuple):
    """The range of one angle, in degrees.

    Where the array cannot tell an angle from its mirror image, the response depends on the sine of the angle from
    `broadside` alone, and the span lies within 90 degrees of it. Elsewhere `broadside` is NaN.
    """

    low: float
    high: float
    broadside: float = math.nan

    @property
    def is_free(self) -> bool:
        return self.high > self.low


@dataclass(frozen=True)
class View:
    """A field of view."""

    azimuth: Span
    elevation: Span
    normal: NDArray[np.float64] | None = None  # toward the front of a tilted panel, whose two sides look alike

    def contains(self, directions: NDArray[np.float64]) -> NDArray[np.bool_]:
        """For directions (N, 2) in degrees, whether each is inside."""
        azimuth, elevation = directions.T
        slack = 1e-9
        inside = (azimuth - self.azimuth.low + slack) % 360 <= self.azimuth.high - self.azimuth.low + 2 * slack
        return inside & (self.elevation.low - slack <= elevation) & (elevation <= self.elevation.high + slack)

    def in_front(self, directions: NDArray[np.float64]) -> NDArray[np.float64]:
        """Directions (N, 2) in degrees, with those behind a tilted panel mirrored, if the image is inside."""
        if self.normal is None:
            return directions
        vectors = unit_vectors(directions)
        depth = vectors @ self.normal
        images = directions_of(vectors - 2 * np.outer(depth, self.normal))
        return np.where(((depth < 0) & self.contains(images))[:, None], images, directions)


def field_of_view(array: SensorArray, azimuth: Limits = None, elevation: Limits = None) -> tuple[View, View]:
    """All that the array can tell apart, and the part of it within the limits.

    A limit is (low, high) in degrees, a number that fixes the angle, or None for the geometry's own.
    Both views share any fixed angle, and lie on the side of a line or panel that the limits ask for.
    """
    asked_azimuth, asked_elevation = _span("azimuth", azimuth, 360), _span("elevation", elevation, 90)
    if array.patterns is None:
        check_scale(array)
        own = _geometric_view(array, asked_azimuth, asked_elevation)
    else:
        own = View(Span(*array.patterns.limits[0]), Span(*array.patterns.limits[1]))
        _check_covered("azimuth", own.azimuth, asked_azimuth)
        _check_covered("elevation", own.elevation, asked_elevation)
    whole = View(_fixed(own.azimuth, asked_azimuth), _fixed(own.elevation, asked_elevation), own.normal)
    if not (whole.azimuth.is_free or whole.elevation.is_free):
        raise InputError("No angle that this array sees is left free. Give a range (low, high) for at least one.")
    if array.patterns is None:
        _check_observable(array, whole)
    window = replace(
        whole, azimuth=_overlap(whole.azimuth, asked_azimuth), elevation=_overlap(whole.elevation, asked_elevation)
    )
    return whole, window


def asked_view(array: SensorArray, azimuth: Limits = None, elevation: Limits = None) -> View:
    """The window of `field_of_view`, with any mirror images that the limits take in as well."""
    window = field_of_view(array, azimuth, elevation)[1]
    if array.patterns is not None:
        return window
    azimuths, elevations = _span("azimuth", azimuth, 360), _span("elevation", elevation, 90)
    return replace(
        window,
        azimuth=azimuths if azimuths and window.azimuth.is_free else window.azimuth,
        elevation=elevations if elevations and window.elevation.is_free else window.elevation,
    )


def extent(array: SensorArray, keep: tuple[int, int, int] = (1, 1, 1)) -> NDArray[np.float64]:
    """Unit vectors (0 to 3, 3) along which the elements in use spread, once projected on the coordinates to `keep`."""
    positions = array.positions[array.in_use]
    offsets = (positions - positions.mean(axis=0)) / math.sqrt(len(positions))
    _, spread, axes = np.linalg.svd(offsets * keep, full_matrices=False)
    return axes[spread > min(_FLAT, 0.05 * np.linalg.norm(offsets))]


def _geometric_view(array: SensorArray, asked_azimuth: Span | None, asked_elevation: Span | None) -> View:
    axes = extent(array)
    azimuths, elevations, normal = Span(-180, 180), Span(-90, 90), None
    horizontal = extent(array, keep=(1, 1, 0))
    is_level = np.abs(axes[:, 2]).max() < 0.02

    if len(horizontal) == 0:
        azimuths, elevations = Span(0, 0), Span(-90, 90, 0)
    elif len(horizontal) == 1:
        along_x, along_y, _ = horizontal[0]
        broadside = 90 - (90 - round(math.degrees(math.atan2(along_y, along_x)) - 90, 9)) % 180
        azimuths = _facing(asked_azimuth, broadside, broadside - math.copysign(180, broadside))
    elif len(axes) == 2 and not is_level:
        normal = np.cross(*axes)
        normal *= np.sign(normal[np.abs(normal) > 1e-9][0])
    if is_level:
        is_below = asked_elevation is not None and asked_elevation.low + asked_elevation.high < 0
        elevations = Span(-90, 0, -90) if is_below else Span(0, 90, 90)
    if asked_elevation is None and len(horizontal) and (is_level or len(axes) == 1):
        elevations = Span(0, 0)
    return View(azimuths, elevations, normal)


def _check_covered(name: str, measured: Span, asked: Span | None) -> None:
    if asked is None:
        return
    shared = max(min(measured.high, asked.high + turn) - max(measured.low, asked.low + turn) for turn in (0, -360, 360))
    if shared < 0 or (shared == 0 and measured.is_free and asked.is_free):
        raise InputError(
            f"The responses were measured at {name} {measured.low:g} to {measured.high:g} degrees, which leaves "
            f"nothing of {asked.low:g} to {asked.high:g}. Ask for a part of that range."
        )


def _check_observable(array: SensorArray, view: View) -> None:
    """Refuse a view in which a free angle leaves the response as it is."""
    axes = extent(array)
    if view.azimuth.is_free and view.elevation.is_free:
        if len(axes) == 1:
            raise InputError(
                "A line of elements sees one angle only. Fix the elevation with a single number, such as 0."
            )
        return
    path = np.linspace((view.azimuth.low, view.elevation.low), (view.azimuth.high, view.elevation.high), 7)
    if np.ptp(unit_vectors(path) @ axes.T, axis=0).max() < 1e-6:
        free, fixed = ("azimuth", "elevation") if view.azimuth.is_free else ("elevation", "azimuth")
        raise InputError(f"At this {fixed}, every {free} looks the same to the array. Free the {fixed}, or change it.")


def _span(name: str, limits: Limits, bound: float) -> Span | None:
    if limits is None:
        return None
    try:
        low, high = np.broadcast_to(np.asarray(limits, float), 2)
    except (TypeError, ValueError):
        raise InputError(f"The {name} must be one number or a pair (low, high) in degrees, not {limits!r}.") from None
    if not -bound <= low <= high <= bound or high - low > 360:
        across = " Write a range across the back as 150 to 210." if name == "azimuth" else ""
        raise InputError(
            f"The {name} must run from low to high within -{bound} to {bound} degrees and at most one turn, "
            f"but is {low:g} to {high:g}.{across}"
        )
    return Span(float(low), float(high))


def _fixed(span: Span, asked: Span | None) -> Span:
    return asked if asked is not None and not asked.is_free else span


def _facing(asked: Span | None, front: float, back: float) -> Span:
    """The half turn of azimuth that holds most of what was asked, and so the mirror image of the rest."""
    if asked is not None:
        back += 360 * round(((asked.low + asked.high) / 2 - back) / 360)
    halves = [Span(side - 90, side + 90, side) for side in (front, back)]
    return max(halves, key=lambda half: round(_width(_overlap(half, asked)), 6))


def _overlap(span: Span, asked: Span | None) -> Span:
    if asked is None or not span.is_free or _width(asked) == 360:
        return span
    if _width(span) == 360:
        return asked
    pieces = [
        Span(max(span.low, asked.low + turn), min(span.high, asked.high + turn), span.broadside)
        for turn in (0, -360, 360)
    ]
    inside = [piece for piece in pieces if piece.is_free] or [max(pieces, key=_width)]
    return Span(min(piece.low for piece in inside), max(piece.high for piece in inside), span.broadside)


def _width(span: Span) -> float:
    return span.high - span.low
