"""The public names of `arrays`, here because lazy loading reaches only this package's own modules."""

from arrays import (
    Calibration,
    MeasuredArray,
    SensorArray,
    board,
    compass_bearing,
    coprime,
    kraken,
    mimo,
    nested,
    uca,
    ula,
    ura,
)

__all__ = [
    "Calibration",
    "MeasuredArray",
    "SensorArray",
    "board",
    "compass_bearing",
    "coprime",
    "kraken",
    "mimo",
    "nested",
    "uca",
    "ula",
    "ura",
]
