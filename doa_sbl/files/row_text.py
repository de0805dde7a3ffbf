"""Prints rows of numbers, for CSV and JSON. A library takes much longer, and stops other threads meanwhile."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, kernel
from arrays.kinds import Reals
from doa_sbl.files.result_columns import decimals

Bytes = NDArray[np.uint8]

_ROWS_AT_ONCE = 1 << 12  # so that the work stays in the cache
_LEAST_PLAIN, _MOST_UNITS = 1e-5, 1e15  # below lie numbers with an exponent, and above those with too many digits
_WIDEST = 24  # characters of a number
_ZERO, _POINT, _MINUS, _COMMA = b"0.-,"
_NULL, _POWERS = np.frombuffer(b"null", np.uint8), 10 ** np.arange(16, dtype=np.uint64)


def print_rows(columns: dict[str, NDArray[Any]], around: Sequence[bytes], *, is_json: bool) -> Iterator[bytes]:
    """Whole rows, some at a time. `around` has the text before each of a row's numbers, and that after the last.

    Each number is rounded, and has the fewest digits that give it back. JSON has null for one that is not finite, and
    ends a whole one with .0 unless its column counts things. CSV has neither.
    """
    places = np.array([decimals(name) for name in columns])
    scales, has_point = 10.0 ** places[:, None], (places > 0) & is_json
    texts, ends = np.frombuffer(b"".join(around), np.uint8), np.cumsum([0, *map(len, around)])
    for start in range(0, len(next(iter(columns.values()))), _ROWS_AT_ONCE):
        units = np.rint(scales * [values[start : start + _ROWS_AT_ONCE] for values in columns.values()])
        out = np.empty(units.shape[1] * (len(texts) + _WIDEST * len(units)), np.uint8)
        yield out[: _print(units, places, *_odd_ones(units, scales), has_point, is_json, texts, ends, out)].tobytes()


def _odd_ones(units: Reals, scales: Reals) -> tuple[NDArray[np.bool_], Bytes]:
    """Which numbers need more than a point among their digits, and their text row by row, each with a comma."""
    sizes = np.abs(units)
    is_odd = ((sizes > 0) & (sizes < np.rint(_LEAST_PLAIN * scales))) | ((sizes >= _MOST_UNITS) & (sizes < np.inf))
    numbers = (units / scales).T[is_odd.T] if is_odd.any() else np.empty(0)
    return is_odd, np.frombuffer(orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b",", np.uint8)


@kernel
def _print(
    units: Reals,
    places: NDArray[np.intp],
    is_odd: NDArray[np.bool_],
    odd: Bytes,
    has_point: NDArray[np.bool_],
    has_null: bool,
    texts: Bytes,
    ends: NDArray[np.intp],
    out: Bytes,
) -> int:
    """Print `units` (C, R), the numbers as multiples of their last decimal, into `out`. Return the text's length."""
    at = taken = 0
    for row in range(units.shape[1]):
        for column in range(len(units) + 1):
            for k in range(ends[column], ends[column + 1]):
                out[at] = texts[k]
                at += 1
            if column == len(units):
                break
            value = units[column, row]
            if is_odd[column, row]:
                while odd[taken] != _COMMA:
                    out[at] = odd[taken]
                    at, taken = at + 1, taken + 1
                taken += 1
            elif abs(value) < np.inf:
                at = _put_plain(value, places[column], out, at)
            else:
                for k in range(len(_NULL) * has_null):
                    out[at] = _NULL[k]
                    at += 1
                continue
            if not has_point[column] and out[at - 1] == _ZERO and out[at - 2] == _POINT:
                at -= 2
    return at


@inlined
def _put_plain(units: float, places: int, out: Bytes, at: int) -> int:
    """Write at least one digit on either side of the point, and return where the number ends."""
    out[at] = _MINUS
    at += units < 0
    rest, ten = np.uint64(abs(units)), np.uint64(10)
    digits = places + 1
    while rest >= _POWERS[digits]:
        digits += 1
    point, end = at + digits - places, at + digits + 1
    for k in range(end - 1, at - 1, -1):
        if k == point:
            out[k] = _POINT
        else:
            out[k] = _ZERO + np.uint8(rest % ten)
            rest //= ten
    while out[end - 1] == _ZERO:
        end -= 1
    out[end] = _ZERO
    return max(end, point + 2)
