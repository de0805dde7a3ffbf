"""The two files in which the KrakenSDR app gives its latest bearing to mapping programs."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

XML, CSV = "doa.xml", "DOA_value.html"
_LEAST_POWER_DB = -100.0
_LEAST_WIDTH = 1.0  # degrees, the step of the spectrum


class Station(NamedTuple):
    name: str
    latitude: float  # degrees north
    longitude: float  # degrees east
    heading: float  # compass bearing of the array's +x axis
    layout: str  # UCA, ULA or Custom


class Reading(NamedTuple):
    """The sources on one frequency in one frame, strongest first."""

    utc_s: float
    frame_seconds: float
    frequency: float  # Hz
    azimuth: NDArray[np.float64]  # degrees, which the app calls theta
    azimuth_std: NDArray[np.float64]
    power_db: NDArray[np.float64]
    snr_db: float  # of the strongest
    is_clipping: bool

    @property
    def spectrum(self) -> NDArray[np.float64]:
        """Power at each whole degree of azimuth: for each source a peak of MUSIC's shape, as wide as its error."""
        offsets = (np.arange(360)[:, None] - self.azimuth + 180) % 360 - 180
        widths = np.clip(np.nan_to_num(self.azimuth_std), _LEAST_WIDTH, 180)
        return (10 ** ((self.power_db - self.power_db[0]) / 10) / (1 + (offsets / widths) ** 2)).max(axis=1)

    @property
    def confidence(self) -> float:
        """The spectrum's peak over its mean, in dB."""
        spectrum = self.spectrum
        return float(10 * np.log10(spectrum.max() / spectrum.mean()))


def as_xml(station: Station, reading: Reading) -> bytes:
    place = {"LATITUDE": station.latitude, "LONGITUDE": station.longitude, "HEADING": station.heading, "SPEED": 0}
    fields = {
        "STATION_ID": station.name,
        "TIME": round(1000 * reading.utc_s),
        "GPS_TIME": 0,
        "FREQUENCY": reading.frequency / 1e6,
        "LOCATION": place,
        "DOA": round(reading.azimuth[0], 2) % 360,
        "PWR": max(reading.power_db[0] - _LEAST_POWER_DB, 0),
        "CONF": round(100 * reading.confidence),
        "LATENCY": round(1000 * reading.frame_seconds),
        "PROCESSING_TIME": 0,
        "ADC_OVERDRIVE": int(reading.is_clipping),
        "NUM_CORRELATED_SOURCES": len(reading.azimuth),
        "SNR_DB": reading.snr_db,
    }
    return ElementTree.tostring(_element("DATA", fields))


def as_csv(station: Station, readings: Sequence[Reading]) -> bytes:
    """A line a reading. Its bearing runs clockwise, but its spectrum does not."""
    lines = []
    for reading in readings:
        spectrum_db = 10 * np.log10(reading.spectrum)
        cells = [
            *(round(1000 * reading.utc_s), round(-reading.azimuth[0], 2) % 360, reading.confidence),
            *(max(reading.power_db[0], _LEAST_POWER_DB), round(reading.frequency), station.layout),
            *(round(1000 * reading.frame_seconds), station.name, station.latitude, station.longitude),
            *(station.heading, station.heading, "GPS", *"RRRR"),
            *(f"{value:.2f}" for value in spectrum_db - spectrum_db.min()),
        ]
        lines.append(", ".join(map(_text, cells)) + " \n")
    return "".join(lines).encode()


def _element(tag: str, content: object) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    if isinstance(content, dict):
        element.extend([_element(*field) for field in content.items()])
    else:
        element.text = _text(content)
    return element


def _text(value: object) -> str:
    return np.format_float_positional(value + 0.0, 6, trim="0") if isinstance(value, float) else str(value)
