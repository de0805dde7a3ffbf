"""What is the same for every frame of one array and band, and one frame as the kernels take it."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from arrays.grids import search_grid, view_size
from arrays.kinds import Complexes, Reals
from arrays.sensor_array import SensorArray
from doa_sbl.estimation.task import SKY, Task
from doa_sbl.estimation.wideband.band import Band
from doa_sbl.estimation.wideband.kernels.model import MAX_ATOMS, Bins, Work, new_work
from doa_sbl.estimation.wideband.spectra import TINY, Spectra
from doa_sbl.model.errors import InputError
from doa_sbl.solvers.engine.noise_terms import diffuse_coherence
from doa_sbl.solvers.posterior import Posterior, new_posterior

MAX_CHANNELS = 128
_OVERLAP = 1.12  # cells to each independent one, since neighbours in time and in frequency correlate by 1 / 6
_MAX_COVARIANCES = 1 << 22  # bins times channels squared
_MAX_SCAN = 3e10  # that times directions
_QUIETEST = 3e-3  # noise of a bin, over its power: what channels that match within 3 degrees or 0.5 dB leave
_RANGE = 1e-6  # and over the power of the loudest bin, whose leakage an empty bin holds
_ZENITH = 89.0  # degrees; at 90 an atom could not turn
_RINGS = {10: 1, 50: 2, 70: 4}  # elevations from which an atom reaches any other, and each one's stride in azimuth


class _ThreadState(threading.local):
    def __init__(self, plan: "WidebandPlan") -> None:
        self.work: Work = new_work(plan.manifold, plan.spans, plan.axes, plan.diffuse)
        self.posterior: Posterior = new_posterior(MAX_ATOMS, len(plan.diffuse))


class WidebandPlan:
    """`task.array` is at the band's highest frequency, or above it. Threads may share a plan.

    A level array's sky is always fitted, since an atom on the horizon leaves enough of a raised source for false ones.
    """

    def __init__(self, task: Task, band: Band) -> None:
        self.band, self.adds_sky = band, task.assumes_horizon
        self._top, array = float(task.array.frequency or 1), task.seen
        # A band below the task's needs only the grid of a smaller array.
        scale = float(band.frequencies[-1]) / self._top
        shrunk = array if scale > 0.99 else array.changed(coordinates=array.coordinates * scale)
        # A source outside the window is fitted too, or its sidelobes would pass for sources inside.
        searched = task.whole if task.n_sources is None else task.window
        grid = search_grid(shrunk, searched)
        is_inside = task.window.contains(grid)
        if self.adds_sky:
            grid = np.vstack([grid[::stride] + np.array([0, elevation]) for elevation, stride in _RINGS.items()])
            grid = np.vstack([grid, [searched.azimuth.low, _ZENITH]])
            is_inside = np.concatenate([*(is_inside[::stride] for stride in _RINGS.values()), [False]])
        self.favour = 1 + 1e-3 * is_inside  # of two directions that look alike, the one that was asked for
        self.window = replace(task.window, elevation=SKY) if self.adds_sky else task.window
        _check_size(len(array), len(band), len(grid))
        spans = [searched.azimuth, SKY if self.adds_sky else searched.elevation]
        self.manifold, self.grid = array.manifold, np.radians(grid)
        self.spans = np.array([[*np.radians(span), span.high - span.low == 360] for span in spans])
        self.axes = np.flatnonzero([span.is_free for span in spans])
        self.length, self.area = view_size(shrunk, searched)

        gaps, in_use = np.linalg.norm(array.positions[:, None] - array.positions, axis=2), task.array.in_use
        nearest = np.where(gaps > 0, gaps, gaps.max())[np.ix_(in_use, in_use)].min(axis=1)
        self.spacing = float(np.median(nearest)) * band.sample_rate / self._top  # samples that a wave takes
        self.sensitivity = np.sqrt(np.mean(np.abs(array.steering(*grid.T)) ** 2, axis=1)) * in_use
        # Behind a coupling, a channel's level depends on the direction, so it tells nothing of the channel's gain.
        self.levels = None if array.calibration and array.calibration.has_coupling else self.sensitivity
        self.diffuse = _diffuse_field(array, gaps * (band.frequencies / self._top)[:, None, None])
        self.local = _ThreadState(self)

    def bins(self, spectra: Spectra, covariances: Complexes) -> Bins:
        """With either set of covariances (M, M, F) of `spectra`."""
        live, edges = np.sign(spectra.gains), spectra.edges
        return Bins(
            work=self.local.work,
            live=live,
            edges=edges,
            groups=np.arange(len(edges) - 1).repeat(edges[1:] - edges[:-1]),
            ratio=spectra.frequencies / self._top,
            spread=spectra.spread / self._top,
            snapshots=spectra.snapshots / _OVERLAP,
            **self._scaled(covariances, live),
        )

    def refill(self, bins: Bins, covariances: Complexes) -> None:
        """Give `bins` other covariances of the same frame."""
        for name, values in self._scaled(covariances, bins.live).items():
            setattr(bins, name, values)

    def _scaled(self, covariances: Complexes, live: Reals) -> dict[str, Any]:
        """The floor is white noise that drowns what the model lacks."""
        power = covariances.real.trace() / (self.sensitivity**2 @ live)
        scale = power + (_RANGE * power.max() + TINY)
        return {"covariance": covariances, "scale": scale, "floor": (_QUIETEST + 1) - power / scale}


def _diffuse_field(array: SensorArray, gaps: Reals) -> Complexes:
    """Its coherence (M, M, F), transposed, for `gaps` (F, M, M)."""
    mixing = np.eye(len(array)) if array.calibration is None else array.calibration.matrix
    return np.ascontiguousarray((mixing @ diffuse_coherence(gaps) @ mixing.conj().T).T, complex)


def _check_size(size: int, bins: int, directions: int) -> None:
    if size > MAX_CHANNELS:
        raise InputError(f"Wideband estimation takes at most {MAX_CHANNELS} channels, not {size}. Use some of them.")
    if bins * size**2 > _MAX_COVARIANCES or bins * size**2 * directions > _MAX_SCAN:
        raise InputError(
            f"{size} channels, {bins} frequency bins and {directions} directions are past the limit of wideband "
            "estimation. Check the array's unit and speed, lower the top of the band, or fix one angle."
        )
