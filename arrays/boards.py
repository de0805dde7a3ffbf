"""The antennas of TI's mmWave evaluation boards."""

from typing import NamedTuple

import numpy as np

from arrays.errors import InputError
from arrays.layouts import mimo
from arrays.sensor_array import SensorArray

Places = tuple[tuple[int, int], ...]


class Board(NamedTuple):
    """Antennas as (column, row) in steps of the pitch. Seen from the scene, columns run right and rows run down."""

    tx: Places
    rx: Places
    pitch_mm: float | None = None  # None where it is not published; half a wavelength is taken
    polarity: tuple[int, ...] = (1, 1, 1, 1)  # of each receiver's feed
    doubt: str = ""  # what is not confirmed of this board


_ROW = ((0, 0), (1, 0), (2, 0), (3, 0))
_RAISED_MIDDLE = ((0, 1), (2, 0), (4, 1))

BOARDS = {
    "awr1642boost": Board(((0, 0), (4, 0)), _ROW),
    "awr1843boost": Board(_RAISED_MIDDLE, _ROW),
    "awr1843aop": Board(
        ((0, 0), (0, 1), (0, 2)),
        _ROW[::-1],
        doubt="The AWR1843AOP's polarities and the sign of its elevation are unconfirmed. Check them on a reflector.",
    ),
    "iwr6843isk": Board(_RAISED_MIDDLE, _ROW, 2.5),
    "iwr6843isk-ods": Board(((0, 0), (2, 0), (2, 2)), ((0, 0), (0, 1), (1, 1), (1, 0)), 2.426, (1, -1, -1, 1)),
    "iwr6843aop": Board(((0, 0), (2, 2), (0, 2)), ((1, 1), (1, 0), (0, 1), (0, 0)), 2.5, (1, -1, 1, -1)),
}


def board(name: str) -> SensorArray:
    """A board's virtual array, facing +x: TX1 with RX1 to RX4, then TX2 and TX3 likewise.

    It is in millimetres where the pitch is known, and then needs its carrier from `at`. It is geometry only: the
    radar front end applies the polarities.
    """
    layout = BOARDS.get(name.strip().lower())
    if layout is None:
        raise InputError(f"Unknown board {name!r}. Choose one of: {', '.join(BOARDS)}.")
    to_space = (layout.pitch_mm or 0.5) * np.array([[0, 1, 0], [0, 0, -1]])
    return mimo(layout.tx @ to_space, layout.rx @ to_space, unit="mm" if layout.pitch_mm else None)
