"""The antennas of radar evaluation boards."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from arrays.errors import InputError
from arrays.layouts import mimo
from arrays.sensor_array import SensorArray

Places = tuple[tuple[float, float], ...]


class Board(NamedTuple):
    """Antennas as (column, row) in steps of the pitch. Seen from the scene, columns run right and rows run down."""

    tx: Places
    rx: Places
    pitch_mm: float | None = None  # None where it is not published; half a wavelength is taken
    polarity: tuple[int, ...] = ()  # of each receiver's feed, where they differ
    doubt: str = ""  # what is not confirmed of this board


_ROW = ((0, 0), (1, 0), (2, 0), (3, 0))
_RAISED_MIDDLE = ((0, 1), (2, 0), (4, 1))
CASCADE = "mmwcas"
# TI counts the cascade's antennas toward the radar's right and upward, in half wavelengths at 76.8 GHz.
_CASCADE_TX = ((-11, -6), (-10, -4), (-9, -1), *((-across, 0) for across in range(32, -1, -4)))
_CASCADE_RX = tuple((-first - n, 0) for first in (11, 50, 46, 0) for n in range(4))

BOARDS = {
    "awr1642boost": Board(((0, 0), (4, 0)), _ROW),
    "awr1843boost": Board(_RAISED_MIDDLE, _ROW),
    "awr1843aop": Board(
        ((0, 0), (0, 1), (0, 2)),
        _ROW[::-1],
        doubt="The AWR1843AOP's polarities and the sign of its elevation are unconfirmed. Check them on a reflector.",
    ),
    "awr2944evm": Board(((0, 1.6), (2, 0), (4, 1.6), (8, 1.6)), _ROW),
    "iwr6843isk": Board(_RAISED_MIDDLE, _ROW, 2.5),
    "iwr6843isk-ods": Board(((0, 0), (2, 0), (2, 2)), ((0, 0), (0, 1), (1, 1), (1, 0)), 2.426, (1, -1, -1, 1)),
    "iwr6843aop": Board(((0, 0), (2, 2), (0, 2)), ((1, 1), (1, 0), (0, 1), (0, 0)), 2.5, (1, -1, 1, -1)),
    CASCADE: Board(
        _CASCADE_TX,
        _CASCADE_RX,
        1.9518,
        doubt="The signs of the cascade's angles are unconfirmed, and without a calibration its chips differ in phase. "
        "Calibrate and check it on a reflector.",
    ),
    "bgt60tr13c": Board(
        ((0, 0),),
        ((0, 1), (1, 0), (1, 1)),
        2.5,
        doubt="The signs of the BGT60TR13C's angles are unconfirmed. Check them on a reflector.",
    ),
}


def board(name: str) -> SensorArray:
    """A board's virtual array, facing +x: TX1 with each RX, then TX2 and the others likewise.

    It is in millimetres where the pitch is known, and then needs its carrier from `at`. It is geometry only: the
    radar front end applies the polarities.
    """
    layout = BOARDS.get(name.strip().lower())
    if layout is None:
        raise InputError(f"Unknown board {name!r}. Choose one of: {', '.join(BOARDS)}.")
    return _on_grid(layout.tx, layout.rx, layout.pitch_mm or 0.5, "mm" if layout.pitch_mm else None)


@functools.lru_cache(maxsize=8)
def listed_geometry(numbers: tuple[float, ...]) -> SensorArray:
    """The array of TI's antGeometryCfg: a row and a column for each TX with RX1 to RX4, then the two pitches.

    The pitches are in wavelengths, that of the columns first.
    """
    if len(numbers) % 8 != 2 or len(numbers) == 2 or min(numbers[-2:]) <= 0:
        raise InputError(
            "antGeometryCfg needs a row and a column for each transmitter with each of four receivers, and then two "
            "positive pitches. Correct it, or give --array."
        )
    places = np.reshape(numbers[:-2], (-1, 4, 2))[..., ::-1]
    tx, rx = places[:, 0], places[0] - places[0, 0]
    if (tx[:, None] + rx != places).any():
        raise InputError("In antGeometryCfg the receivers lie otherwise for each TX. Correct it, or give --array.")
    return _on_grid(tx, rx, numbers[-2:], None)


def _on_grid(tx: ArrayLike, rx: ArrayLike, pitch: ArrayLike, unit: str | None) -> SensorArray:
    to_space = np.reshape(pitch, (-1, 1)) * np.array([[0, 1, 0], [0, 0, -1]])
    return mimo(tx @ to_space, rx @ to_space, unit=unit)
