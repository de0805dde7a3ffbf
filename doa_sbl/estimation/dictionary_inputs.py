"""Checks a dictionary, data and variances as users pass them to `solve` and to the risks."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doa_sbl.estimation.inputs import as_numbers, covariance_columns
from doa_sbl.model.errors import InputError


def as_dictionary(values: ArrayLike) -> NDArray[Any]:
    """(M, N), in double precision."""
    atoms = _finite(values, "dictionary")
    if atoms.ndim != 2 or not atoms.any():
        raise InputError(f"The dictionary must be a matrix (M, N), one column an atom, not all 0. It is {atoms.shape}.")
    return atoms


def as_columns(values: ArrayLike, rows: int, name: str) -> NDArray[Any]:
    """(rows,) or (rows, L) as (rows, L), in double precision."""
    columns = _finite(values, name)
    if not (0 < columns.ndim < 3 and len(columns) == rows and columns.size):
        advice = " Transpose?" if columns.shape[1:] == (rows,) else ""
        raise InputError(
            f"For this dictionary the {name} must be ({rows},) or ({rows}, snapshots), not {columns.shape}.{advice}"
        )
    return columns.reshape(rows, -1)


def as_data(values: ArrayLike, size: int, n_snapshots: int | None) -> tuple[NDArray[Any], int]:
    """Columns (M, C) and the snapshots that they stand for, from snapshots or, with `n_snapshots`, a covariance."""
    if n_snapshots is None:
        data = as_columns(values, size, "data")
        return data, data.shape[1]
    covariance = _finite(values, "covariance")
    columns = covariance_columns(covariance[None], size, n_snapshots)[0]
    if not np.iscomplexobj(covariance):  # stay real, since the noise estimate counts degrees of freedom
        columns = np.hstack([columns.real, columns.imag])
    return columns, int(n_snapshots)


def as_variances(values: ArrayLike, count: int) -> NDArray[np.float64]:
    """(N,) from N numbers or from one for all. They may be infinite."""
    variances = as_numbers(values)
    if variances.shape not in ((), (count,)) or np.iscomplexobj(variances) or not (variances >= 0).all():
        raise InputError(f"The variances must be real and at least 0: one number, or one for each of {count} atoms.")
    return np.broadcast_to(variances, count).astype(float)


def as_positive(value: Any, name: str) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"The {name} must be a positive number, not {value!r}.")
    return float(value)


def _finite(values: ArrayLike, name: str) -> NDArray[Any]:
    numbers = as_numbers(values)
    if not np.isfinite(numbers).all():
        raise InputError(f"There is NaN or infinity in the {name}. Remove or repair those entries.")
    return numbers.astype(complex if np.iscomplexobj(numbers) else float, copy=False)
