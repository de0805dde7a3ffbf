"""Estimators that are steered at a cell's range."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.estimation.estimate import Estimates
from doa_sbl.estimation.estimator import Estimator
from doa_sbl.pipeline.radar.cells import AZIMUTH, Cells, distinct
from doa_sbl.pipeline.radar.lines import Lines, lines_of
from doa_sbl.pipeline.radar.long_line import Fits, LongLine, is_long_line
from doa_sbl.pipeline.radar.range_doppler import Indices

ENGINE_METHODS = ("sbl", "sure-z")
PHASE_ERROR = 0.02  # radians at the worst element, from steering a cell at its band's range instead of its own


class Focus:
    """Cuts 1 / range, in which a wavefront's curvature is linear, into bands. Band 0 has plane waves."""

    def __init__(self, array: SensorArray, unit_m: float, wavelength: float) -> None:
        """`unit_m` is the length of the array's unit in m, as `wavelength` is."""
        self.array, self._unit_m = array, unit_m
        self._is_long_line = is_long_line(array)
        antennas = (array.coordinates[None] if array.legs is None else array.legs) * unit_m
        squares = np.sum((antennas - antennas.mean(axis=(0, 1))) ** 2, axis=2)
        bend = np.pi * np.ptp(squares.sum(axis=0)) / wavelength / 2  # radians from the mean, at 1 m
        self._step = 2 * PHASE_ERROR / max(bend, 1e-9)  # per m
        self._last = int(1 / (2 * np.sqrt(squares.max()) * self._step + 1e-9))  # stays well outside the array

    def bands(self, ranges: NDArray[np.float64]) -> Indices:
        """The band of each range in m."""
        return np.minimum(np.rint(1 / (np.maximum(ranges, 1e-6) * self._step)), self._last).astype(np.intp)

    def estimator(self, band: int, **options: Any) -> Estimator:
        return _estimator(self.array, self._distance(band), **options)

    def lines(self, bands: Indices) -> Iterator[tuple[Indices, Lines]]:
        """For each band, which of these cells lie in it, and the array's lines as they are steered there."""
        for band in distinct(bands):
            yield np.flatnonzero(bands == band), lines_of(_focused(self.array, self._distance(band)))

    def atoms(self, cells: Cells) -> NDArray[np.complex128]:
        """(C, most targets, M) the responses to the cells' targets; 0 past a cell's count, and on unused elements."""
        atoms = np.zeros((*cells.rows.shape[:2], len(self.array)), complex)
        for band in distinct(cells.bands):
            which = (cells.bands == band)[:, None] & ~np.isnan(cells.rows[..., AZIMUTH])
            if which.any():
                atoms[which] = _focused(self.array, self._distance(band)).steering(*cells.rows[which][:, :2].T).T
        return atoms * self.array.in_use

    def estimate(
        self, snapshots: NDArray[np.complex128], bands: Indices, workers: int | None, **options: Any
    ) -> Iterator[tuple[Indices, Estimates | Fits]]:
        """For each band, which of the snapshots (C, M) lie in it, and their sources."""
        for band in distinct(bands):
            which = np.flatnonzero(bands == band)
            yield which, self.solver(band, **options).estimate_many(snapshots[which], workers)

    def solver(self, band: int, **options: Any) -> Estimator | LongLine:
        """As `estimator`, or what finds the same directions faster. Both angles must be among the options."""
        is_split = self._is_long_line and options["method"] in ENGINE_METHODS and "grid" not in options
        is_split = is_split and np.ptp(options["azimuth"]) and np.ptp(options["elevation"])
        return (_long_line if is_split else _estimator)(self.array, self._distance(band), **options)

    def _distance(self, band: int) -> float | None:
        return 1 / (band * self._step * self._unit_m) if band else None


@functools.lru_cache(maxsize=512)
def _focused(array: SensorArray, distance: float | None) -> SensorArray:
    return array.focused(distance)


@functools.lru_cache(maxsize=512)
def _estimator(array: SensorArray, distance: float | None, **options: Any) -> Estimator:
    return Estimator(_focused(array, distance), **options)


@functools.lru_cache(maxsize=40)  # each holds about 8 MB
def _long_line(array: SensorArray, distance: float | None, **options: Any) -> LongLine:
    return LongLine(_focused(array, distance), **options)
