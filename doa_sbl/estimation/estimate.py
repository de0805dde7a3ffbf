"""Results: the sources of one frame, and of many."""

import operator
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from arrays.grids import nearest_points
from arrays.kinds import Reals
from arrays.sensor_array import METRES, SPEED_OF_LIGHT
from doa_sbl.estimation import remarks
from doa_sbl.estimation.finder import Finder, frame_of_rows
from doa_sbl.estimation.inputs import NOT_FINITE
from doa_sbl.estimation.task import Task
from doa_sbl.model.errors import InputError
from doa_sbl.model.results import SOURCE_COLUMNS, decibels
from doa_sbl.model.tabular import Tabular
from doa_sbl.solvers.engine import output

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _column(index: int, text: str) -> Any:
    return property(lambda self: self._rows[:, index], doc=text)


class _Sources(Tabular):
    """Arrays with one entry a source. `frame_axes` is 1 for frames given as (M,), 2 for (M, L), 0 for covariances."""

    def __init__(
        self, finder: Finder, frames: NDArray[Any], snapshots: int, frame_axes: int, summary: Reals, rows: Reals
    ) -> None:
        self._finder, self._frames, self._snapshots = finder, frames, snapshots
        self._frame_axes, self._summary, self._rows = frame_axes, summary, rows

    azimuth: Reals = _column(output.AZIMUTH, "Degrees from +x toward +y, in (-180, 180].")
    elevation: Reals = _column(output.ELEVATION, "Degrees above the xy-plane.")
    azimuth_std: Reals = _column(output.AZIMUTH_STD, "Standard error in degrees; 0 for a fixed angle.")
    elevation_std: Reals = _column(output.ELEVATION_STD, "Standard error in degrees; 0 for a fixed angle.")
    power: Reals = _column(output.POWER, "Per element and snapshot, in the data's units squared.")
    variances: Reals = _column(output.VARIANCE, "The prior variances that the rule chose; may be infinite.")
    spread: Reals = _column(output.SPREAD, "The rms angle of a spread source about its direction, in degrees; else 0.")

    @property
    def distance(self) -> Reals:
        """From the array's centroid, in the array's own unit. Infinite unless the wave's curvature shows it."""
        return np.nan_to_num(self.distance_in(self._finder.task.array.unit), nan=np.inf)

    def distance_in(self, unit: str | None) -> Reals:
        """`distance` in "m", "cm", "mm" or, for None, wavelengths. NaN for a far source, or an unknown wavelength."""
        array, nearness = self._finder.task.array, self._rows[:, output.NEARNESS]
        wavelength = 1 if unit is None else (array.speed or SPEED_OF_LIGHT) / (array.carrier or np.nan) / METRES[unit]
        return wavelength / np.where(nearness > 0, nearness, np.nan)

    @property
    def directions(self) -> Reals:
        """(K, 2) azimuth and elevation in degrees."""
        return self._rows[:, output.DIRECTION]

    @property
    def source_columns(self) -> dict[str, Reals]:
        """The columns that describe each source, under the names of the command line's CSV."""
        return {name: read(self) for name, read in SOURCE_COLUMNS.items()}

    @property
    def task(self) -> Task:
        """The array and options that these were estimated with."""
        return self._finder.task

    @property
    def grid(self) -> Reals:
        """(N, 2) directions of the spectrum, in degrees."""
        return self._finder.task.grid

    @property
    def dead_channels(self) -> NDArray[np.intp]:
        """Channels, from 0, left out for carrying no signal, in over a hundredth of the frames with sources."""
        live = self._summary[self._summary[:, output.COUNT] > 0, output.LIVE :]
        return np.flatnonzero(((live == 0).sum(axis=0) > 0.01 * len(live)) & self._finder.task.array.in_use)

    @cached_property
    def notes(self) -> list[str]:
        """What the user should know: a poor fit, dead channels, look-alike directions, a search that did not settle."""
        task = self._finder.task
        others = remarks.notes(task, self.directions, self.dead_channels, self._is_unsettled)
        return remarks.fit_notes(task, self._summary) + others

    @property
    def _is_unsettled(self) -> bool:
        return bool((self._summary[:, output.CONVERGED] == 0).any())


class Estimate(_Sources):
    """The sources of one frame, strongest first. It prints as a table."""

    _cause = NOT_FINITE  # if it failed

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        if self.failed:
            return f"This frame failed. {self._cause}"
        return remarks.table(self, self._finder.task.array.unit)

    def _footer(self) -> list[str]:
        return self.notes if len(self) else repr(self).splitlines()

    @property
    def columns(self) -> dict[str, Reals]:
        """An array for each column of `to_dataframe`."""
        return self.source_columns

    @property
    def noise_variance(self) -> float:
        """Per element and snapshot, in the data's units squared."""
        return float(self._summary[0, output.NOISE])

    @property
    def misfit(self) -> float:
        """The power that the sources leave, per element and snapshot: noise, clutter and the array's errors."""
        return float(self._summary[0, output.MISFIT])

    @property
    def explained(self) -> float:
        """The sources' share of the power that stands above the noise, from 0 to 1."""
        return float(self._summary[0, output.EXPLAINED])

    @property
    def converged(self) -> bool:
        """Whether the search settled."""
        return bool(self._summary[0, output.CONVERGED] > 0)

    @property
    def failed(self) -> bool:
        """True for a frame without usable data, which only a loop over `Estimates` gives. It has no sources."""
        return bool(self._summary[0, output.CONVERGED] == output.FAILED)

    @property
    def snr_db(self) -> Reals:
        """Each source's power over the noise, per element and snapshot."""
        return decibels(self.power) - decibels(self.noise_variance)

    @cached_property
    def amplitudes(self) -> NDArray[np.complex128]:
        """Posterior mean of each source's signal at the array's origin: (K,) for data (M,), and (K, L) for (M, L)."""
        if not self._frame_axes:
            raise InputError("A covariance holds no waveforms. Pass the snapshots to get amplitudes, or read power.")
        task, live = self._finder.task, self._summary[0, output.LIVE :, None]
        atoms = task.array.steering(self.azimuth, self.elevation)
        for k in np.flatnonzero(np.isfinite(self.distance)):
            atoms[:, k] = task.array.focused(self.distance[k]).steering(*self.directions[k])
        atoms = task.weigh(atoms) * live
        ridge = self.noise_variance / np.maximum(self.variances, 1e-30 * self.noise_variance)
        gram = atoms.conj().T @ atoms + np.diag(ridge + 1e-13)
        amplitudes: NDArray[Any] = np.linalg.solve(gram, atoms.conj().T @ (self._frame * live))
        return amplitudes[:, 0] if self._frame_axes == 1 else amplitudes

    @cached_property
    def spectrum(self) -> Reals:
        """(N,) power over `grid`. For sparse methods it is each source's power, at its nearest direction."""
        own = self._finder.spectrum(self._frame, self._snapshots, self.noise_variance)
        if own is not None:
            return own
        return np.bincount(nearest_points(self.grid, self.directions), self.power, len(self.grid)).astype(float)

    @cached_property
    def beam(self) -> Reals:
        """(N,) the plain beamformer's power over `grid`, to compare with."""
        task, frame = self._finder.task, self._frame
        if frame.shape[1] > len(frame):
            frame = np.asarray(np.linalg.qr(frame.T, mode="r")).T
        return task.beam(frame) / self._snapshots

    @cached_property
    def twins(self) -> list[Reals]:
        """For each source, the other directions (T, 2) in the field of view that look the same to the array."""
        return remarks.twins(self._finder.task, self.directions)

    def plot(self, path: str | Path | None = None, *, truth: Any = None) -> "Figure":
        """Draw the sources over the beamformer's curve, and save the figure if `path` is given.

        `truth` marks true azimuths (K,) or directions (K, 2) in degrees.
        """
        from doa_sbl.files.atomic import save_figure
        from doa_sbl.plots.directions import spectrum_figure

        figure = spectrum_figure(self, self._finder.task.method, truth, managed=path is None)
        if path is not None:
            save_figure(figure, path)
        return figure

    @property
    def _frame(self) -> NDArray[np.complex128]:
        return self._finder.task.weigh(self._frames[0].astype(complex, "C"))


class Estimates(_Sources):
    """The sources of many frames as columns, frame by frame. `[i]` gives frame i's `Estimate`.

    A loop gives an `Estimate` for every frame. That of a failed frame has no sources, while `[i]` raises the cause.
    """

    _one: type[Estimate] = Estimate

    def __len__(self) -> int:
        return len(self._summary)

    def __repr__(self) -> str:
        return f"Estimates({len(self)} frames, {len(self._rows)} sources, {self.failed.sum()} frames failed)"

    def __getitem__(self, index: int) -> Estimate:
        index = range(len(self))[operator.index(index)]
        if (one := self._estimate(index)).failed:
            raise InputError(f"Frame {index} failed. {one._cause}")
        return one

    def __iter__(self) -> Iterator[Estimate]:
        return map(self._estimate, range(len(self)))

    def _estimate(self, index: int) -> Estimate:
        one, rows = slice(index, index + 1), self._rows[self._starts[index] : self._starts[index + 1]]
        frames = self._frames[one]
        if self._summary[index, output.CONVERGED] == output.FAILED:
            frames = np.zeros_like(frames)  # so that its spectrum and plot are empty
        return self._one(self._finder, frames, self._snapshots, self._frame_axes, self._summary[one], rows)

    def _footer(self) -> list[str]:
        return [repr(self), *self.notes]

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        """An array for each column of `to_dataframe`."""
        return {"frame": self.frame, **self.source_columns}

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw each source's azimuth over the frames, and save the figure if `path` is given."""
        return plot_rows(self.columns, path)

    @property
    def counts(self) -> NDArray[np.intp]:
        """(F,) sources in each frame."""
        return self._summary[:, output.COUNT].astype(np.intp)

    @cached_property
    def frame(self) -> NDArray[np.intp]:
        """The frame that each source belongs to."""
        return frame_of_rows(self._summary)

    @property
    def noise_variance(self) -> Reals:
        """(F,) per element and snapshot, in the data's units squared."""
        return self._summary[:, output.NOISE]

    @property
    def misfit(self) -> Reals:
        """(F,) the power that the sources leave, per element and snapshot."""
        return self._summary[:, output.MISFIT]

    @property
    def explained(self) -> Reals:
        """(F,) the sources' share of the power that stands above the noise, from 0 to 1."""
        return self._summary[:, output.EXPLAINED]

    @property
    def converged(self) -> NDArray[np.bool_]:
        """(F,) whether each frame's search settled."""
        return self._summary[:, output.CONVERGED] > 0

    @property
    def failed(self) -> NDArray[np.bool_]:
        """(F,) True for a frame that held NaN or infinity. It has no sources."""
        return self._summary[:, output.CONVERGED] == output.FAILED

    @property
    def snr_db(self) -> Reals:
        """Each source's power over its frame's noise, per element and snapshot."""
        return decibels(self.power) - decibels(self.noise_variance[self.frame])

    @cached_property
    def _starts(self) -> NDArray[np.intp]:
        return np.r_[0, np.cumsum(self.counts)]


class JoinedEstimates(Estimates):
    """Of frames that were estimated one by one, each with its own channels and snapshots."""

    def __init__(self, finder: Finder, frames: NDArray[Any], each: list[Estimate]) -> None:
        summary, rows = np.concatenate([one._summary for one in each]), np.concatenate([one._rows for one in each])
        super().__init__(finder, frames, frames.shape[2], 2, summary, rows)
        self._each = each

    def _estimate(self, index: int) -> Estimate:
        return self._each[index]


def plot_rows(columns: dict[str, NDArray[Any]], path: str | Path | None) -> "Figure":
    """The figure of many frames' sources, saved if `path` is given."""
    from doa_sbl.files.atomic import save_figure
    from doa_sbl.plots.bearings import rows_figure

    figure = rows_figure(columns, managed=path is None)
    if path is not None:
        save_figure(figure, path)
    return figure
