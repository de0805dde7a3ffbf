"""One radar frame's result: its range-Doppler map and its points."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation.estimate import Estimate
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings
from doa_sbl.model.tabular import Tabular
from doa_sbl.pipeline.radar.angles import AngleFinder
from doa_sbl.pipeline.radar.cells import Cells
from doa_sbl.pipeline.radar.detection import Detections
from doa_sbl.pipeline.radar.range_angle import azimuth_axis, range_angle
from doa_sbl.pipeline.radar.range_doppler import RangeDoppler, signed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POINT_COLUMNS = (
    *("azimuth_deg", "elevation_deg", "power_db", "snr_db", "azimuth_std_deg", "elevation_std_deg"),
    *("range_m", "velocity_mps", "x_m", "y_m", "z_m"),
    *("moving", "wrap_sure", "radar_vx_mps", "radar_vy_mps"),
)
_CLICK_BINS = 1.5
_OWN_VELOCITY = "The radar moves at {:z.2f} m/s forward and {:z.2f} m/s to the left."


@dataclass(eq=False, repr=False)
class RadarPicture(Tabular):
    """The points of one frame, by rising range, and the map that they were found in. It prints as a table.

    Attributes:
        points: an array (K,) for each of `POINT_COLUMNS`. `range_m` holds in the middle of the frame, and
            `velocity_mps` is positive away from the radar.
        notes: what the user should know of this frame.
        radar_velocity: the radar's own, forward and left in m/s; None if the frame shows no still world.
    """

    points: dict[str, Reals]
    notes: list[str]
    radar_velocity: Reals | None
    _spectrum: RangeDoppler
    _found: Detections
    _cells: Cells
    _gains: NDArray[np.complex128]  # (M,) that correct a snapshot
    _finder: AngleFinder

    @property
    def chirp(self) -> Chirp:
        """The waveform of the frame."""
        return self._finder.chirp

    @property
    def settings(self) -> Settings:
        """Those with which the points were found."""
        return self._finder.settings

    @property
    def columns(self) -> dict[str, Reals]:
        """The same as `points`, under the name that other results use."""
        return self.points

    def __len__(self) -> int:
        return len(self.points["range_m"])

    def __repr__(self) -> str:
        names = ("range_m", "velocity_mps", "azimuth_deg", "elevation_deg", "power_db", "snr_db")
        rows = ["  ".join(f"{self.points[name][k]:z{len(name)}.2f}" for name in names) for k in range(len(self))]
        own = [] if self.radar_velocity is None else [_OWN_VELOCITY.format(*self.radar_velocity)]
        return "\n".join([*(["  ".join(names), *rows] if rows else ["No points."]), *own, *self.notes])

    @cached_property
    def power(self) -> Reals:
        """(velocities, ranges) power per channel, in the data's units squared, over `velocities` and `ranges`."""
        return np.fft.fftshift(self._spectrum.power[:, : self._spectrum.range_bins], axes=0)

    @property
    def ranges(self) -> Reals:
        """The map's range axis, in m."""
        return np.arange(self._spectrum.range_bins, dtype=float) * self.chirp.range_step - self.chirp.range_bias

    @property
    def velocities(self) -> Reals:
        """The map's velocity axis, in m/s."""
        return (np.arange(self.chirp.loops, dtype=float) - self.chirp.loops // 2) * self.chirp.velocity_step

    @property
    def azimuths(self) -> Reals:
        """The angle axis of `range_angle`, in degrees."""
        return azimuth_axis(self._finder.focus.array)

    @cached_property
    def range_angle(self) -> Reals:
        """(ranges, azimuths) the power per channel that an FFT over the elements shows, whatever the velocity."""
        return range_angle(self._spectrum, self._finder.focus.array, self._gains, self.points)

    @property
    def far_snapshots(self) -> NDArray[np.complex128]:
        """(C, M) the detected cells that see plane waves, at their Doppler wraps and with no gains corrected."""
        return self._cells.snapshots[self._cells.bands == 0] / np.where(self._gains, self._gains, 1)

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
        row, column = np.array([[round(doppler) % chirp.loops], [min(max(round(along), 0), len(self.ranges) - 1)]])
        snapshot = self._spectrum.snapshots(row, column, np.array([doppler]))[0] * self._gains
        return self._finder.estimate(snapshot, int(self._finder.focus.bands(np.array(range_m))), 0, True)

    def save(self, path: str | Path) -> None:
        """Write the points as frame 0, as the ending says: .ply, .pcd, .csv, .jsonl, .parquet or .mat."""
        from doa_sbl.files.overwriting import RESULTS, check_output
        from doa_sbl.files.result_files import writing_rows

        check_output(path, RESULTS)
        with writing_rows(path) as table:
            table.add("", {"frame": np.zeros(len(self), int), "time_s": np.full(len(self), np.nan)} | self.points)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw both maps and the points from above, and save the figure if `path` is given."""
        from doa_sbl.files.atomic import save_figure
        from doa_sbl.plots.radar import radar_figure

        figure = radar_figure(self, managed=path is None)
        if path is not None:
            save_figure(figure, path)
        return figure
