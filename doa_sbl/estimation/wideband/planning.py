"""What is the same for every frame of one array and band, and one frame as the kernels take it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from arrays.grids import search_grid, view_size
from arrays.jit.lanes import DOUBLES
from arrays.jit.structs import zeros
from arrays.view import Span, extent
from doa_sbl.estimation.task import Task
from doa_sbl.estimation.wideband.band import Band
from doa_sbl.estimation.wideband.kernels.model import Bins
from doa_sbl.estimation.wideband.kernels.scan import add_coherence
from doa_sbl.estimation.wideband.spectra import Spectra
from doa_sbl.model.errors import InputError

MAX_CHANNELS = 128
_OVERLAP = 1.12  # cells to each independent one, since neighbours in time and in frequency correlate by 1 / 6
_MAX_COVARIANCES = 1 << 22  # bins times channels squared
_MAX_SCAN = 3e10  # that times directions
_QUIETEST = 3e-3  # noise of a bin, over its power: what channels that match within 3 degrees or 0.5 dB leave
_RANGE = 1e-6  # and over the power of the loudest bin, whose leakage an empty bin holds
_SKY = Span(0, 90, 90)
_ZENITH = 89.0  # degrees; at 90 an atom could not turn
_RINGS = {10: 1, 50: 2, 70: 4}  # elevations from which an atom reaches any other, and each one's stride in azimuth


class WidebandPlan:
    """`task.array` is at the band's highest frequency, or above it. Threads may share a plan."""

    def __init__(self, task: Task, band: Band) -> None:
        self._top, size = float(task.array.frequency or 1), len(task.array)
        self.band, array = band, task.seen
        # A band below the task's needs only the grid of a smaller array.
        scale = float(band.frequencies[-1]) / self._top
        shrunk = array if scale > 0.99 else array.changed(coordinates=array.coordinates * scale)
        # A source outside the window is fitted too, or its sidelobes would pass for sources inside.
        searched = task.whole if task.n_sources is None else task.window
        grid = search_grid(shrunk, searched)
        self.is_inside, self.adds_sky = task.window.contains(grid), _assumes_horizon(task)
        if self.adds_sky:
            grid = np.vstack([grid[::stride] + np.array([0, elevation]) for elevation, stride in _RINGS.items()])
            grid = np.vstack([grid, [searched.azimuth.low, _ZENITH]])
            self.is_inside = np.concatenate([*(self.is_inside[::stride] for stride in _RINGS.values()), [False]])
        self.window = replace(task.window, elevation=_SKY) if self.adds_sky else task.window
        _check_size(size, len(band), len(grid))
        spans = [searched.azimuth, _SKY if self.adds_sky else searched.elevation]
        self.manifold, self.grid = array.manifold, np.radians(grid)
        self.spans = np.array([[*np.radians(span), span.high - span.low == 360] for span in spans])
        self.axes = np.flatnonzero([span.is_free for span in spans])
        self.length, self.area = view_size(shrunk, searched)

        offsets = array.positions[task.array.in_use]
        gaps = np.linalg.norm(offsets[:, None] - offsets, axis=2)
        nearest = np.where(gaps > 0, gaps, gaps.max()).min(axis=1)
        self.spacing = float(np.median(nearest)) * band.sample_rate / self._top  # samples that a wave takes
        self.diffuse = np.zeros((len(band), size, size), complex)
        everywhere = _sphere(scale * np.linalg.norm(offsets, axis=1).max())
        add_coherence(
            self.manifold, self.ratio(band.frequencies), everywhere, np.empty((3, size), complex), self.diffuse
        )
        self.sensitivity = np.sqrt(np.mean(np.abs(array.steering(*grid.T)) ** 2, axis=1)) * task.array.in_use

    def ratio(self, frequencies: NDArray[np.float64]) -> NDArray[np.float64]:
        """Frequencies in Hz, over that of the manifold."""
        return frequencies / self._top

    def bins(
        self, spectra: Spectra, covariances: NDArray[np.complex128], edges: NDArray[np.int64] | None = None
    ) -> Bins:
        """Either set of covariances (F, M, M) of `spectra`, with white noise added to drown what the model lacks."""
        live, count, size = spectra.live, len(covariances), len(spectra.live)
        power = np.einsum("fmm->f", covariances).real / np.sum(self.sensitivity[live] ** 2)
        scale = power + _RANGE * power.max() + 1e-200
        floor = _QUIETEST + (1 - power / scale)
        covariance, diffuse = zeros(2, count, size, size + -size % DOUBLES, dtype=complex)
        covariance[..., :size] = covariances * (1 / scale)[:, None, None]
        covariance[:, range(size), range(size)] += floor[:, None]
        diffuse[..., :size] = self.diffuse if size == len(self.sensitivity) else self.diffuse[:, live[:, None], live]
        return Bins(
            manifold=self.manifold,
            spans=self.spans,
            axes=self.axes,
            live=live,
            edges=spectra.edges if edges is None else edges,
            ratio=self.ratio(spectra.frequencies),
            spread=self.ratio(np.sqrt(spectra.spread)),
            snapshots=spectra.snapshots / _OVERLAP,
            floor=floor,
            scale=scale,
            covariance=covariance,
            diffuse=diffuse,
            response=np.zeros((3, len(self.sensitivity)), complex),
            matrices=zeros(3, *covariance.shape[1:], dtype=complex),
        )


def _assumes_horizon(task: Task) -> bool:
    """Whether the elevation is 0 only as the default of an array in the xy-plane.

    It is then fitted too, since an atom on the horizon leaves enough of a raised source for false ones.
    """
    is_default = task.elevation is None and not task.whole.elevation.is_free
    return is_default and task.array.patterns is None and len(extent(task.array)) == 2


def _sphere(radius: float) -> NDArray[np.float64]:
    """Directions (N, 2) in radians, evenly spread along Fibonacci's spiral, for an array of `radius` wavelengths."""
    count = int(np.clip((4 * math.pi * radius) ** 2, 500, 3000))
    index = np.arange(count) + 0.5
    azimuth = index * math.pi * (3 - math.sqrt(5)) % (2 * math.pi) - math.pi
    return np.stack([azimuth, np.arcsin(2 * index / count - 1)], axis=1)


def _check_size(size: int, bins: int, directions: int) -> None:
    if size > MAX_CHANNELS:
        raise InputError(f"Wideband estimation takes at most {MAX_CHANNELS} channels, not {size}. Use some of them.")
    if bins * size**2 > _MAX_COVARIANCES or bins * size**2 * directions > _MAX_SCAN:
        raise InputError(
            f"{size} channels, {bins} frequency bins and {directions} directions are past the limit of wideband "
            "estimation. Check the array's unit and speed, lower the top of the band, or fix one angle."
        )
