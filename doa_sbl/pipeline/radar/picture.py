"""One radar frame's result: its range-Doppler map and its points."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from arrays.angles import unit_vectors
from arrays.kinds import Reals
from doa_sbl.estimation import remarks
from doa_sbl.estimation.estimate import Estimate
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError
from doa_sbl.model.results import decibels
from doa_sbl.model.settings import Settings
from doa_sbl.model.taper import noise_gain
from doa_sbl.pipeline.radar.angles import MODEL_ERROR, AngleFinder
from doa_sbl.pipeline.radar.cells import AZIMUTH, AZIMUTH_STD, ELEVATION, ELEVATION_STD, POWER, Cells
from doa_sbl.pipeline.radar.detection import MAX_CELLS, detect, noise_floor
from doa_sbl.pipeline.radar.range_doppler import RangeDoppler, signed
from doa_sbl.pipeline.radar.walk import Walk
from doa_sbl.sources.radar.mounting import corrections, in_time_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POINT_COLUMNS = (
    *("azimuth_deg", "elevation_deg", "power_db", "snr_db", "azimuth_std_deg", "elevation_std_deg"),
    *("range_m", "velocity_mps", "x_m", "y_m", "z_m"),
)
_SILENT = 0.01  # of the typical channel's noise power
_MIRRORED = 0.9  # share of the power in the far half of the ranges that hints at swapped I and Q
_CLICK_BINS = 1.5


class RadarPicture:
    """The points of one frame, by rising range, and the map that they were found in. It prints as a table.

    Attributes:
        points: an array (K,) for each of `POINT_COLUMNS`. `range_m` holds in the middle of the frame, and
            `velocity_mps` is positive away from the radar.
        notes: what the user should know of this frame.
    """

    @classmethod
    def of(
        cls, frame: NDArray[Any], chirp: Chirp, finder: AngleFinder, settings: Settings, workers: int | None
    ) -> "RadarPicture | None":
        """The picture of a frame (loops, channels, samples), or None if that is not finite."""
        weights = in_time_order(chirp, finder.focus.array.channel_weights)
        spectrum = RangeDoppler(frame, chirp, settings.remove_clutter, weights)
        return cls(spectrum, finder, settings, workers) if np.isfinite(spectrum.power.max()) else None

    def __init__(self, spectrum: RangeDoppler, finder: AngleFinder, settings: Settings, workers: int | None) -> None:
        chirp, array = spectrum.chirp, finder.focus.array
        self.chirp, self._spectrum, self._finder = chirp, spectrum, finder
        levels = spectrum.channel_levels[chirp.channel_order]
        silent = array.in_use & (levels < _SILENT * np.sort(levels[array.in_use])[array.in_use.sum() // 2])
        self._gains = corrections(chirp, array) * ~silent
        noise = np.maximum(noise_floor(spectrum), (settings.noise_variance or 0) * noise_gain(chirp))

        # Half of the false-alarm rate goes to cells of noise, and half to a target too many in a true cell.
        self._found = found = detect(spectrum, noise, settings.false_alarm / 2, settings.min_range)
        offsets = spectrum.offsets(found.doppler, found.ranges)
        bins = signed(found.doppler + offsets[0], chirp.loops)
        walk = Walk(spectrum, found, bins, offsets) if settings.unwrap_velocity else None
        wraps = walk.choose() if walk else 0
        ranges = (found.ranges + offsets[1]) * chirp.range_step - chirp.range_bias
        snapshots = spectrum.snapshots(found.doppler, found.ranges, bins + wraps * chirp.loops) * self._gains
        noise = found.noise * np.mean(np.abs(self._gains[~silent]) ** 2)
        floor = noise * (1 + MODEL_ERROR**2 * spectrum.power[found.doppler, found.ranges] / found.noise)
        self._cells = Cells.new(snapshots, finder.focus.bands(ranges), offsets[1], floor)
        wraps = wraps + finder.solve(self._cells, settings.false_alarm / 2, workers)

        velocities = (bins + chirp.loops * (walk.choose(wraps) if walk else 0)) * chirp.velocity_step
        ranges -= velocities * chirp.centre_frequency / chirp.slope  # the Doppler shift adds to the beat
        self.points = self._list_points(ranges, velocities, noise)
        self.notes = self._remarks(np.flatnonzero(silent))

    def __len__(self) -> int:
        return len(self.points["range_m"])

    def __repr__(self) -> str:
        names = ("range_m", "velocity_mps", "azimuth_deg", "elevation_deg", "power_db", "snr_db")
        rows = ["  ".join(f"{self.points[name][k]:z{len(name)}.2f}" for name in names) for k in range(len(self))]
        return "\n".join([*(["  ".join(names), *rows] if rows else ["No points."]), *self.notes])

    @cached_property
    def power(self) -> Reals:
        """(velocities, ranges) power per channel, in the data's units squared, over `velocities` and `ranges`."""
        return np.fft.fftshift(self._spectrum.power[:, : self.chirp.range_bins], axes=0)

    @property
    def ranges(self) -> Reals:
        """The map's range axis, in m."""
        return np.arange(self.chirp.range_bins, dtype=float) * self.chirp.range_step - self.chirp.range_bias

    @property
    def velocities(self) -> Reals:
        """The map's velocity axis, in m/s."""
        return (np.arange(self.chirp.loops, dtype=float) - self.chirp.loops // 2) * self.chirp.velocity_step

    def on_map(self, velocity_mps: Any) -> Any:
        """Where these velocities show on the map, whose axis wraps."""
        step, lowest = self.chirp.velocity_step, self.velocities[0]
        return (velocity_mps - lowest + step / 2) % (self.chirp.loops * step) + lowest - step / 2

    def cell(self, range_m: float, velocity_mps: float) -> Estimate:
        """The angle spectrum of the detected cell within a bin or so of this place, or else of the cell at it.

        The result's `beam` is what an FFT over the elements shows. A cell that was not detected has no sources.
        """
        chirp, found, cells = self.chirp, self._found, self._cells
        if not np.isfinite([range_m, velocity_mps]).all():
            raise InputError("A cell needs a finite range and velocity.")
        doppler, along = velocity_mps / chirp.velocity_step, (range_m + chirp.range_bias) / chirp.range_step
        apart = np.maximum(np.abs(signed(found.doppler - doppler, chirp.loops)), np.abs(found.ranges - along))
        if len(apart) and apart[k := apart.argmin()] <= _CLICK_BINS:
            return self._finder.estimate(
                cells.snapshots[k], int(cells.bands[k]), int(cells.counts[k]), cells.in_window[k]
            )
        row, column = np.array([[round(doppler) % chirp.loops], [min(max(round(along), 0), chirp.range_bins - 1)]])
        snapshot = self._spectrum.snapshots(row, column, np.array([doppler]))[0] * self._gains
        return self._finder.estimate(snapshot, int(self._finder.focus.bands(np.array(range_m))), 0, True)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the map and the points from above, and save the figure if `path` is given."""
        from doa_sbl.files.atomic import save_figure
        from doa_sbl.plots.radar import radar_figure

        marks = self.on_map(self.points["velocity_mps"])
        figure = radar_figure(self.power, self.ranges, self.velocities, self.points, marks, managed=path is None)
        if path is not None:
            save_figure(figure, path)
        return figure

    def _list_points(self, ranges: Reals, velocities: Reals, noise: Reals) -> dict[str, Reals]:
        cell, rank = np.nonzero(self._finder.are_shown(self._cells))
        rows = self._cells.rows[cell, rank]
        power_db = decibels(rows[:, POWER])
        places = ranges[cell] * unit_vectors(rows[:, [AZIMUTH, ELEVATION]]).T
        columns = (
            *(rows[:, AZIMUTH], rows[:, ELEVATION], power_db, power_db - decibels(noise[cell])),
            *(rows[:, AZIMUTH_STD], rows[:, ELEVATION_STD], ranges[cell], velocities[cell], *places),
        )
        return dict(zip(POINT_COLUMNS, columns, strict=True))

    def _remarks(self, silent: NDArray[np.intp]) -> list[str]:
        directions = np.stack([self.points["azimuth_deg"], self.points["elevation_deg"]], axis=1)
        notes = remarks.notes(self._finder.task, directions, silent, unsettled=False)
        if len(self._found.ranges) == MAX_CELLS:
            notes.append(f"Only the strongest {MAX_CELLS} cells of a frame are kept.")
        profile = self._spectrum.power.sum(axis=0)[2:]
        if profile[len(profile) // 2 :].sum() > _MIRRORED * profile.sum():
            notes.append(
                "Nearly all the power lies in the far half of the ranges. If the targets were not there, "
                "I and Q are swapped: set --iq-order to the other order."
            )
        return notes
