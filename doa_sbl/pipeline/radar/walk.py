"""Tells Doppler wraps apart by how far a target moves in range during the frame.

The phase between a loop's n chirps repeats every n wraps, and on some boards a wrap looks just like another
elevation. The walk through the range bins does not repeat. It skews the target's peak in the range-Doppler spectrum,
so each wrap's peak is compared with the 3 x 3 cells around the detection.
"""

import cmath
import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import kernel
from arrays.kinds import Complexes, Reals
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.taper import window
from doa_sbl.pipeline.radar.detection import Detections
from doa_sbl.pipeline.radar.doppler import Cube
from doa_sbl.pipeline.radar.range_doppler import Indices, RangeDoppler
from doa_sbl.solvers.algebra import power

MOST_WRAPS = 4  # to each side, or the number of chirps in a loop if that is more
_SHAPE_ERROR = 1e-3  # share of a point target's power that its modelled peak may miss
_CLEARLY = 12.0  # noise variances by which a wrap must fit better
_GOOD_FIT = 20.0  # noise variances that a point target leaves at most
_MIN_LOOPS = 8
_STEPS = np.arange(-1, 2)
_NODES = 10  # moments that stand for the loops in the model of a peak
_TIME = np.arange(1, _NODES) / _NODES - 0.5  # in frames, from the middle


class Walk:
    """Weighs each cell's Doppler shift against its aliases.

    Attributes:
        wraps: (W,) the wraps that are looked at.
        cost: (C, W) their negative log likelihood; 0 throughout where the peak tells nothing.
    """

    def __init__(
        self, spectrum: RangeDoppler, cells: Detections, bins: Reals, offsets: tuple[Reals, Reals], unwrap: bool
    ) -> None:
        """`bins` (C,) are the signed Doppler shifts as measured, and `offsets` those of `RangeDoppler.offsets`."""
        chirp = spectrum.chirp
        most = max(MOST_WRAPS, chirp.loop_chirps) if unwrap else chirp.has_empty_bands * (chirp.loop_chirps // 2)
        self.wraps = np.arange(-most, most + 1)
        self._shifts = bins[:, None] + chirp.loops * self.wraps
        self._misfit = np.zeros(self._shifts.shape)  # in noise variances
        if unwrap and chirp.loops >= _MIN_LOOPS and len(bins):
            self._compare(spectrum, cells, *offsets)
        # Halved and eased, since a target that is not quite a point skews its peak too.
        least = self._misfit.min(axis=1, keepdims=True)
        self.cost = np.maximum(self._misfit / 2 - least, 0) * (least < _GOOD_FIT)

    @property
    def likeliest(self) -> NDArray[np.intp]:
        """(C,) no wrap, unless another clearly fits better."""
        return self.wraps[np.argmin(self.cost + _CLEARLY / 2 * (self.wraps != 0), axis=1)]

    def _compare(self, spectrum: RangeDoppler, cells: Detections, across: Reals, along: Reals) -> None:
        chirp = spectrum.chirp
        around = np.empty((len(across), 9), complex)
        _look_around(spectrum.cells, cells.doppler, cells.ranges, spectrum.weights, around)
        peaks = around @ _whitener()
        energy = np.vecdot(peaks, peaks).real
        floor = cells.noise + _SHAPE_ERROR * energy / 2

        def misfit(which: Indices, shifts: Reals) -> Reals:
            models = _model_peaks(chirp, shifts, across[which], along[which])
            fitted = np.abs(np.vecdot(models, peaks[which, None])) ** 2 / np.vecdot(models, models).real
            return (energy[which, None] - fitted) / floor[which, None]

        # Most targets are slow, and no other wrap can do clearly better than one that fits.
        unwrapped = misfit(np.arange(len(peaks)), self._shifts[:, self.wraps == 0])[:, 0]
        doubtful = np.flatnonzero(unwrapped > _CLEARLY)
        if spectrum.is_notched:
            doubtful = doubtful[np.minimum(cells.doppler, chirp.loops - cells.doppler)[doubtful] > 2]
        if len(doubtful):
            self._misfit[doubtful] = misfit(doubtful, self._shifts[doubtful])


def _model_peaks(chirp: Chirp, shifts: Reals, across: Reals, along: Reals) -> NDArray[Any]:
    """(C, W, 9) the whitened cells around point targets with Doppler `shifts` (C, W), (C,) bins off their cell."""
    walk = shifts * (chirp.velocity_step * chirp.loops * chirp.loop_seconds / chirp.range_step)  # in range bins
    turned = np.empty((*shifts.shape, len(_TIME), 3), complex)
    _draw_walks(np.ascontiguousarray(walk), across, along, turned)
    return (turned.reshape(shifts.size, -1) @ _analysis()).reshape(*shifts.shape, 9)


@kernel
def _look_around(cells: Cube, doppler: Indices, ranges: Indices, weights: Reals, around: Complexes) -> None:
    """The 3 x 3 cells about each. A cell's own snapshot is the beam toward its targets, whatever the array."""
    loops, channels, samples = cells.shape
    for c in range(len(doppler)):
        d, r, energy = doppler[c], ranges[c], 0.0
        rows, columns = (d - 1, d, (d + 1) % loops), (r - 1, r, (r + 1) % samples)
        for k in range(9):
            around[c, k] = 0
        for m in range(channels):
            beam = np.complex128(cells[d, m, r]).conjugate() * weights[m]
            energy += power(beam)
            for i in range(3):
                for j in range(3):
                    around[c, 3 * i + j] += beam * weights[m] * cells[rows[i], m, columns[j]]
        for k in range(9):
            around[c, k] *= 1 / math.sqrt(energy)


@kernel
def _draw_walks(walk: Reals, across: Reals, along: Reals, turned: Complexes) -> None:
    """At each moment of the frame, a Hann window's spectrum in three range bins, times the Doppler phase."""
    for c in range(len(walk)):
        step = cmath.rect(1.0, 2 * math.pi * across[c] / _NODES)
        for w in range(walk.shape[1]):
            phasor = 1 + 0j
            for n in range(len(_TIME)):
                place, phasor = along[c] + walk[c, w] * _TIME[n] + 1e-9, phasor * step
                sine = math.sin(math.pi * place)
                for k in range(3):
                    apart = place - (k - 1)
                    turned[c, w, n, k] = phasor * (sine / (apart * (1 - apart * apart)))


@functools.cache
def _analysis() -> NDArray[Any]:
    """The Doppler FFT's three bins for each of three range bins, whitened."""
    bins = window(_NODES)[1:, None] * np.exp(-2j * np.pi * np.outer(_TIME + 0.5, _STEPS))
    return np.kron(bins, np.eye(3)) @ _whitener()


@functools.cache
def _whitener() -> NDArray[Any]:
    """(9, 9) makes the noise of 3 x 3 windowed cells independent, at the same variance."""
    correlation = np.array([1, -2 / 3, 1 / 6])[np.abs(_STEPS[:, None] - _STEPS)]
    one_axis = np.linalg.inv(np.linalg.cholesky(correlation)).T
    return np.kron(one_axis, one_axis)
