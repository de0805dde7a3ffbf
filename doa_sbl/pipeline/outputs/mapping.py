"""Keeps the latest bearings in a folder, as the KrakenSDR app does for mapping programs."""

import math
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.files import kraken_app
from doa_sbl.files.atomic import writable
from doa_sbl.model.destinations import Destinations
from doa_sbl.model.notes import CLIPPING, as_note
from doa_sbl.model.results import Results, with_bearings

_PERIOD_SECONDS = 0.1  # the programs ask about once a second


class MapFiles:
    """Between bursts the files stay as they are, and their time tells how old they are."""

    def __init__(self, to: Destinations) -> None:
        self._to, self._folder = to, Path(str(to.kraken_app))
        with writable(self._folder / kraken_app.XML):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._draft.touch()
            self._draft.unlink()
        self._latest: tuple[Results, float] | None = None  # with the time at which they came
        self._due = -math.inf

    def add(self, capture: str, results: Results) -> None:
        if "bearing_deg" not in results.columns:
            self._to.check_heading(None)
        results = replace(results, columns=with_bearings(results.columns))
        if _is_heard(results).any():
            self._latest = results, time.time()
        if time.monotonic() >= self._due:
            self.write()

    def write(self) -> None:
        """Each file is replaced in one step, so a reader never meets half of one."""
        if self._latest is None:
            return
        (results, came), self._latest, self._due = self._latest, None, time.monotonic() + _PERIOD_SECONDS
        station, readings = self._station(results), _readings(results, came)
        for name, content in (
            (kraken_app.XML, kraken_app.as_xml(station, readings[0])),
            (kraken_app.CSV, kraken_app.as_csv(station, readings)),
        ):
            self._draft.write_bytes(content)
            self._draft.replace(self._folder / name)

    @property
    def _draft(self) -> Path:
        return self._folder / ".doa-sbl.partial"

    def _station(self, results: Results) -> kraken_app.Station:
        heading = round(float(results.columns["bearing_deg"][0] + results.columns["azimuth_deg"][0]), 6) % 360
        layout = _layout(results.block.array) if results.block else "Custom"
        latitude, longitude = self._to.coordinates or (0.0, 0.0)
        return kraken_app.Station(self._to.station or "doa-sbl", latitude, longitude, heading, layout)


def _is_heard(results: Results) -> NDArray[np.bool_]:
    """A row that only holds a track is no new bearing, and a map would count it as one."""
    return np.isfinite(results.columns["power_db"]) & (results.columns.get("measured", 1) == 1)


def _readings(results: Results, came: float) -> list[kraken_app.Reading]:
    """Of the last frame with a source: one for each frequency, that of the strongest source first."""
    columns, block, is_heard = results.columns, results.block, _is_heard(results)
    rows = np.flatnonzero(is_heard & (columns["frame"] == columns["frame"][is_heard][-1]))
    rows = rows[np.argsort(-columns["power_db"][rows], kind="stable")]
    carrier = (block and block.array.carrier) or 0.0
    frequencies = columns["frequency_hz"][rows] if "frequency_hz" in columns else np.full(len(rows), carrier)
    seconds = block.data.shape[-1] / block.sample_rate if block and block.sample_rate else 0.0
    end = float(np.nan_to_num(columns["utc_s"][rows[0]] + seconds, nan=came))  # the app's stamp is a frame's end
    is_clipping = any(as_note(note).kind == CLIPPING for note in results.notes)
    readings = []
    for frequency in dict.fromkeys(frequencies.tolist()):
        own = rows[frequencies == frequency]
        azimuth, error, power_db = (columns[name][own] for name in ("azimuth_deg", "azimuth_std_deg", "power_db"))
        snr_db = float(np.nan_to_num(columns["snr_db"][own[0]]))
        readings.append(kraken_app.Reading(end, seconds, frequency, azimuth, error, power_db, snr_db, is_clipping))
    return readings


def _layout(array: SensorArray) -> str:
    offsets = array.coordinates - array.coordinates.mean(axis=0)
    radii = np.linalg.norm(offsets, axis=1)
    if np.linalg.matrix_rank(offsets, 1e-3 * radii.max()) < 2:
        return "ULA"
    return "UCA" if np.ptp(radii) < 1e-2 * radii.max() else "Custom"
