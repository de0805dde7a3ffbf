"""What the formats of result rows share, so that all of them hold the same numbers."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.model.errors import CaptureError

WHOLE = ("frame", "track", "measured", "points", "calibration_id")


class OtherColumnsError(CaptureError):
    """Rows do not fit the table that they are added to."""


def decimals(name: str) -> int:
    """Times within a capture keep nanoseconds, counts have no decimals, and the rest six."""
    return 9 if name == "time_s" else 0 if name in WHOLE else 6


def as_stored(columns: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Numbers that count as int64, and the rest as float64 with NaN for what is unknown or infinite."""
    return {
        name: values.astype(np.int64)
        if name in WHOLE
        else np.where(np.isfinite(values), values, np.nan).round(decimals(name))
        for name, values in columns.items()
    }


def check_same(names: Iterable[str], earlier: Iterable[str]) -> None:
    """A table has one set of columns."""
    if tuple(names) != tuple(earlier):
        odd = ", ".join(sorted(set(names) ^ set(earlier)))
        raise OtherColumnsError(f"Its columns differ from those of the captures before it ({odd}). Run it on its own.")


def unicode_text(path: str) -> str:
    """A file's name may hold bytes that are no characters."""
    return path.encode(errors="backslashreplace").decode()
