"""What happens to a wave between a source and the receivers: curvature, scattering, and coupling of the antennas."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from arrays.angles import unit_vectors
from arrays.calibration import Calibration
from arrays.kinds import Complexes, Reals
from arrays.sensor_array import SensorArray
from doa_sbl.model.errors import InputError

MAX_SPREAD = 60.0  # degrees; the cloud then fills the circle

_TAIL = 4.5  # standard deviations of a cloud that are simulated, which leaves out 7e-6 of its power
_MOST_RAYS = 2000  # to each side; enough for a spread of 6 degrees on 4000 wavelengths
_VALUES_AT_ONCE = 1 << 22


def complex_normal(rng: np.random.Generator, *shape: int) -> NDArray[np.complex128]:
    """Circular Gaussian numbers of variance 1."""
    return rng.normal(scale=np.sqrt(0.5), size=(*shape, 2)).view(complex)[..., 0]


def coupling_matrix(array: SensorArray, level: float) -> Complexes:
    """(M, M) how much each channel hears of each element: 1 of its own, and `level` of the nearest pair's other.

    An antenna radiates a share of what it receives. That wave weakens as one over the distance, and is late by it.
    In a MIMO array the transmitters couple among themselves, and so do the receivers.
    """
    if not 0 <= level < 1:
        raise InputError(f"The coupling is an amplitude ratio from 0 to under 1, as 0.1 for -20 dB, not {level}.")
    centred = array.centred()
    legs = centred.positions[None] if centred.legs is None else centred.legs
    gaps = np.linalg.norm(legs[:, :, None] - legs[:, None], axis=3)
    is_apart = gaps > 1e-9
    nearest = gaps[is_apart].min(initial=1e9)
    leaks = level * nearest / np.where(is_apart, gaps, 1) * np.exp(-2j * np.pi * gaps)
    return np.where(is_apart, leaks, 1).prod(axis=0) * is_apart.any(axis=0) + np.eye(len(array))


@functools.lru_cache(maxsize=2)
def coupled(array: SensorArray, level: float) -> SensorArray:
    """The array with its antennas coupled, ahead of the receivers that any calibration describes."""
    if not level:
        return array
    matrix, known = coupling_matrix(array, level), array.calibration
    calibration = Calibration(matrix) if known is None else Calibration(known.matrix @ matrix, lags=known.lags)
    return array.changed(calibration=calibration)


def scattered(
    array: SensorArray,
    directions: Reals,
    spread: float,
    waveform: Complexes,
    amplitude: float,
    rng: np.random.Generator,
) -> Complexes:
    """(F, M, L) what the array hears of a cloud of scatterers about `directions`, (F, 2) or (1, 2) in degrees.

    The cloud's power is Gaussian over the azimuth, with the rms width `spread`. Its rays are uncorrelated and change
    with every snapshot. At the array's centre they add up to `waveform` (F, L), whose rms value is `amplitude`, so a
    spread of 0 is a point source, and an echo keeps its likeness to the source.
    """
    centre = array.positions.mean(axis=0)
    aperture = 2 * np.linalg.norm(array.positions - centre, axis=1).max()
    # Rays are closer than both the cloud's width and the array's resolution, so the array cannot tell them apart.
    count = min(math.ceil(_TAIL * (1 + aperture * math.radians(spread))), _MOST_RAYS)
    offsets = np.linspace(-_TAIL, _TAIL, 2 * count + 1)
    shares = np.exp(-(offsets**2) / 2) / np.exp(-(offsets**2) / 2).sum()
    frames, snapshots = waveform.shape
    heard = np.zeros((frames, len(array), snapshots), complex)
    mean_atom, missing = np.zeros((len(directions), len(array)), complex), waveform
    step = max(_VALUES_AT_ONCE // (frames * (len(array) + snapshots)), 1)
    for start in range(0, len(offsets), step):
        part = slice(start, start + step)
        rays = directions[:, None] + np.outer(spread * offsets[part], [1, 0])
        turn = (
            unit_vectors(directions)[:, None] - unit_vectors(rays.reshape(-1, 2)).reshape(len(rays), -1, 3)
        ) @ centre
        atoms = array.steering(rays[..., 0], rays[..., 1]).swapaxes(0, 1) * np.exp(2j * np.pi * turn)[:, None]
        signals = amplitude * np.sqrt(shares[part, None]) * complex_normal(rng, frames, rays.shape[1], snapshots)
        heard += atoms @ signals
        mean_atom, missing = mean_atom + atoms @ shares[part], missing - signals.sum(axis=1)
    # Each ray takes its share of what their sum lacks, which leaves them uncorrelated.
    return heard + mean_atom[..., None] * missing[:, None]
