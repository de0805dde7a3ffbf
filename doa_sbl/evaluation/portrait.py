"""Know your array: what it can resolve and where it is ambiguous, in words and as a figure."""

import math
from typing import TYPE_CHECKING

import numpy as np

from arrays.beam import Beam
from arrays.sensor_array import SensorArray
from arrays.view import Limits, extent
from doa_sbl.evaluation.bounds import cramer_rao
from doa_sbl.model.results import decibels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMES = ("azimuth", "elevation")
_SNR_DB = 20


def describe_array(array: SensorArray, azimuth: Limits = None, elevation: Limits = None) -> list[tuple[str, str]]:
    """Labels and texts. The beam is the one toward the middle of the field of view that the limits set."""
    unused = ", ".join(map(str, np.flatnonzero(~array.in_use)))
    rows = [("Elements", f"{len(array)}" + f", without channel {unused} (from 0)" * bool(unused))]
    if array.unit:
        rows.append(("Size (x, y, z)", _sides(array.coordinates) + f" {array.unit}"))
    if array.carrier:
        rows.append(("Carrier", f"{array.carrier / 1e6:g} MHz" if array.carrier >= 1e6 else f"{array.carrier:g} Hz"))
    if patterns := array.patterns:
        rows.append(("Responses", f"measured; interpolation misses {decibels(patterns.misfit):.0f} dB of their power"))
    if calibration := array.calibration:
        made = f", made at {calibration.frequency / 1e6:g} MHz" if calibration.frequency else ""
        rows.append(("Calibration", f"{calibration.id}: gains{' and coupling' * calibration.has_coupling}{made}"))
    if array.unit and array.frequency is None:
        return [*rows, ("Beam", "depends on the carrier; give the frequency")]

    beam = Beam(array, azimuth, elevation)
    view = [f"{name} {_range(span.low, span.high)}" for name, span in zip(_NAMES, beam.spans, strict=True)]
    widths = [_width(beam.width(axis), _NAMES[axis]) for axis in beam.free]
    sidelobe = "none"
    if beam.sidelobe is not None:
        level, direction = beam.sidelobe
        sidelobe = f"{level:z.1f} dB, at " + ", ".join(f"{_NAMES[axis]} {direction[axis]:z.1f}" for axis in beam.free)
    bounds = _bounds(beam, beam.look)
    return [
        *rows,
        ("Aperture (x, y, z)", _sides(array.positions[array.in_use]) + " wavelengths"),
        ("Field of view", ", ".join(view) + " degrees"),
        ("Beamwidth (-3 dB)", ", ".join(widths)),
        ("Highest sidelobe", sidelobe),
        ("Unambiguous", ", ".join(f"{_NAMES[n]} {_range(*beam.unambiguous(n))}" for n in beam.free) + " degrees"),
        *_mirrors(array),
        (
            "Cramer-Rao bound",
            ", ".join(f"{bounds[axis]:.2g} degrees in {_NAMES[axis]}" for axis in beam.free)
            + f" (one source in the middle, one snapshot, {_SNR_DB} dB)",
        ),
    ]


def plot_array(
    array: SensorArray, azimuth: Limits = None, elevation: Limits = None, *, managed: bool = True
) -> "Figure":
    """The layout, the beam pattern, the co-array and the Cramer-Rao bound over direction."""
    from doa_sbl.plots.array import array_figure

    beam = Beam(array, azimuth, elevation)
    cuts = {axis: beam.cut(axis, 121)[1:-1] for axis in beam.free}
    bounds = {axis: (cut[:, axis], np.array([_bounds(beam, at)[axis] for at in cut])) for axis, cut in cuts.items()}
    return array_figure(beam, bounds, f"one snapshot at {_SNR_DB} dB", managed=managed)


def _bounds(beam: Beam, direction: np.ndarray) -> list[float]:
    angles = "both" if len(beam.free) == 2 else ("azimuth" if beam.free == [0] else "elevation")
    return [float(bound[0]) for bound in cramer_rao(beam.array, *direction, snr_db=_SNR_DB, angles=angles)]  # type: ignore[arg-type]


def _mirrors(array: SensorArray) -> list[tuple[str, str]]:
    axes = extent(array)
    if array.patterns is not None or len(axes) == 3:
        return []
    if len(axes) == 1:
        return [("Look alike", "all directions on a cone around the line, so front and back too")]
    return [("Look alike", "above and below" if np.abs(axes[:, 2]).max() < 0.1 else "front and back")]


def _sides(points: np.ndarray) -> str:
    return " x ".join(f"{side:.4g}" for side in np.ptp(points, axis=0).round(9))


def _range(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(f"{round(angle, 1):zg}" for angle in (low, high)))


def _width(degrees: float, name: str) -> str:
    return f"{degrees:.3g} degrees in {name}" if degrees < math.inf else f"wider than the field of view in {name}"
