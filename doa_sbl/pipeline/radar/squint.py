"""Each element sees a target at a range of its own, so the range window weighs the elements unequally.

That taper looks just like a close pair of targets. It follows from the geometry, and is taken out of the snapshot.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.model.chirp import Chirp
from doa_sbl.pipeline.radar.amplitudes import separate
from doa_sbl.pipeline.radar.cells import Cells

_STEP = 0.01  # range bins, of a difference quotient
_EDGE_SLOPE = 0.67  # of the log of the window's spectrum, half a bin from its peak
_MOST_SHIFT = 0.5  # range bins from a cell's peak, within which the taper may place a target


@functools.lru_cache(maxsize=8)
def squint(array: SensorArray, chirp: Chirp) -> float:
    """The most range bins that lie between two elements' views of one target."""
    return 2 * float(np.linalg.norm(_in_range_bins(array, chirp), axis=1).max())


def tapered_share(array: SensorArray, chirp: Chirp) -> float:
    """The share of its power that the taper takes from a target at the edge of its bin, 45 degrees off broadside."""
    return (squint(array, chirp) * 0.7 * _EDGE_SLOPE) ** 2 / 12


def tapered_part(
    cells: Cells, atoms: NDArray[np.complex128], toward: Reals, array: SensorArray, chirp: Chirp
) -> NDArray[np.complex128]:
    """(C, M) by how much the snapshots depart from the responses (C, K, M) of targets in the directions (C, K, 3)."""
    apart, in_use = cells.offsets[:, None, None] - toward @ _in_range_bins(array, chirp).T + 1e-9, array.in_use
    taper, shifted = (np.sinc(bins) / (1 - bins**2) for bins in (apart, apart + _STEP))  # a Hann window's spectrum
    taper, shifted = (one / one[..., in_use].mean(axis=2, keepdims=True) for one in (taper, shifted))
    waves = atoms * separate(atoms * taper, cells.snapshots[..., None])

    # The taper's slope tells each target's range better than the cell's peak did.
    slope, left = (shifted - taper) / _STEP, cells.snapshots - np.sum(waves * taper, axis=1)
    pull = np.sum((waves * slope).conj() * left[:, None], axis=2).real
    shift = np.clip(pull / (np.sum(np.abs(waves * slope) ** 2, axis=2) + 1e-300), -_MOST_SHIFT, _MOST_SHIFT)
    return np.sum(waves * (taper + shift[..., None] * slope - 1), axis=1)


@functools.lru_cache(maxsize=8)
def _in_range_bins(array: SensorArray, chirp: Chirp) -> Reals:
    """(M, 3) the elements' places. Halved, since a range is half of the way there and back."""
    return (array.positions - array.positions[array.in_use].mean(axis=0)) * chirp.wavelength / (2 * chirp.range_step)
