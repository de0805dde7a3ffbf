"""One line for each track."""

import numpy as np

from doa_sbl.tracking.points import Columns

_COUNTS = ("track", "first_frame", "last_frame", "measured_frames")
_LATEST = (
    *("frequency_hz", "azimuth_deg", "elevation_deg", "bearing_deg", "azimuth_std_deg", "elevation_std_deg"),
    *("azimuth_rate_dps", "elevation_rate_dps", "power_db", "snr_db"),
    *("range_m", "velocity_mps", "x_m", "y_m", "z_m", "vx_mps", "vy_mps", "length_m", "width_m", "moving"),
)


class Summary:
    """Keeps, of each track, when it was first and last measured, how often, and its row at that last time."""

    def __init__(self) -> None:
        self._lines: dict[int, dict[str, float]] = {}

    def add(self, rows: Columns) -> None:
        measured = np.flatnonzero(rows["measured"])
        order = measured[rows["track"][measured].argsort(kind="stable")]
        numbers, starts, counts = np.unique(rows["track"][order], return_index=True, return_counts=True)
        ends = order[starts], order[starts + counts - 1]
        for number, count, first, last in zip(numbers.tolist(), counts, *ends, strict=True):
            new = {"track": number, "first_frame": rows["frame"][first], "first_s": rows["time_s"][first]}
            line = self._lines.setdefault(number, new)
            line |= {"last_frame": rows["frame"][last], "last_s": rows["time_s"][last]}
            line["measured_frames"] = line.get("measured_frames", 0) + count
            line |= {name: rows[name][last] for name in _LATEST if name in rows}

    @property
    def columns(self) -> Columns:
        lines = [line for _, line in sorted(self._lines.items())]
        names = lines[0] if lines else _COUNTS
        return {name: np.array([line[name] for line in lines], int if name in _COUNTS else float) for name in names}
