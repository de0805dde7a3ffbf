"""The picture over range and azimuth that a plain FFT chain gives, to hold the points against."""

import functools

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.pipeline.radar.lines import lines_of
from doa_sbl.pipeline.radar.range_doppler import Indices, RangeDoppler, signed

_STRONGEST = 6  # Doppler cells of each range that are looked at in angle
_FEWEST_STEPS, _STEPS_A_WAVELENGTH = 90, 8


def azimuth_axis(array: SensorArray) -> Reals:
    """Degrees, in steps of a fraction of the beam."""
    steps = max(_FEWEST_STEPS, int(_STEPS_A_WAVELENGTH * np.ptp(array.positions[:, 1])))
    return np.linspace(-90, 90, steps + 1)


def range_angle(
    spectrum: RangeDoppler, array: SensorArray, gains: NDArray[np.complex128], points: dict[str, Reals]
) -> Reals:
    """(ranges, azimuths) the tallest beam over Doppler. Each cell takes the wrap of the point nearest to it."""
    chirp, power = spectrum.chirp, spectrum.power[:, : spectrum.range_bins]
    doppler = np.argsort(-power, axis=0)[:_STRONGEST].ravel()
    ranges, bins = np.arange(len(doppler)) % power.shape[1], signed(doppler, chirp.loops)
    if len(shifts := points["velocity_mps"] / chirp.velocity_step):
        along = (points["range_m"] + chirp.range_bias) / chirp.range_step
        apart = np.abs(signed(bins[:, None] - shifts, chirp.loops)) + np.abs(ranges[:, None] - along)
        bins += chirp.loops * np.rint((shifts[apart.argmin(axis=1)] - bins) / chirp.loops)
    snapshots = spectrum.snapshots(doppler, ranges, bins) * gains
    beams = sum(np.abs(snapshots[:, members] @ weights) ** 2 for members, weights in _beams(array))
    return np.reshape(beams, (-1, power.shape[1], len(azimuth_axis(array)))).max(axis=0) / array.in_use.sum()


@functools.lru_cache(maxsize=8)
def _beams(array: SensorArray) -> list[tuple[Indices, NDArray[np.complex128]]]:
    """Each horizontal line's elements and weights. Their powers add, so that a target shows at any elevation."""
    atoms = array.steering(azimuth_axis(array))
    lines = lines_of(array).members if array.patterns is None else [np.flatnonzero(array.in_use)]
    return [(members, atoms[members].conj() / np.linalg.norm(atoms[members], axis=0)) for members in lines]
