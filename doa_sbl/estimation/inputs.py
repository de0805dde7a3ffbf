"""Checks the data that users pass, and turns covariances into columns."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doa_sbl.model.errors import InputError

NOT_FINITE = "The data hold NaN or infinity, or their size is outside 1e-145 to 1e150. Remove or repair those samples."


def as_numbers(data: ArrayLike) -> NDArray[Any]:
    try:
        numbers = np.asarray(data)
    except ValueError:
        raise InputError("The data are ragged. Give every element and frame the same number of snapshots.") from None
    if numbers.dtype.kind not in "iufc":
        raise InputError(f"The data must be an array of numbers, not {type(data).__name__} of {numbers.dtype}.")
    return numbers


def shape_error(shape: tuple[int, ...], size: int, *, many: bool) -> InputError:
    """Says why data of this shape do not fit `size` elements."""
    wanted = f"(frames, {size}) or (frames, {size}, snapshots)" if many else f"({size},) or ({size}, snapshots)"
    if 0 in shape:
        advice = "They are empty."
    elif len(shape) == 3 and not many:
        advice = "Use estimate_many for several frames."
    elif len(shape) == 1 and many:
        advice = "Use estimate for one frame."
    elif size in shape:
        advice = "Transpose them?"
    else:
        advice = "Check that the array is the one that recorded them."
    return InputError(f"The array has {size} elements, so the data must be {wanted}, but they are {shape}. {advice}")


def refuse_covariance(square: NDArray[np.complex128]) -> None:
    """Taken as snapshots, a covariance would give a wrong SNR and errors. No real snapshots are Hermitian."""
    with np.errstate(invalid="ignore"):
        if square.imag.any() and np.abs(square - square.conj().T).max() < 1e-6 * np.abs(square).max():
            raise InputError("The data are a covariance matrix. Pass them to Estimator.estimate_covariance.")


def covariance_columns(covariances: NDArray[Any], size: int, n_snapshots: int) -> NDArray[np.complex128]:
    """Columns Y (F, M, C) with Y Y^H = `n_snapshots` R for covariances R (F, M, M). NaN where R is not finite."""
    if covariances.shape[1:] != (size, size):
        raise InputError(f"The covariance must be ({size}, {size}) for this array, but is {covariances.shape[1:]}.")
    if not isinstance(n_snapshots, int | np.integer) or n_snapshots < 1:
        raise InputError(f"Give the number of snapshots behind the covariance, from 1, not {n_snapshots!r}.")
    is_finite = np.isfinite(covariances).all(axis=(1, 2), keepdims=True)
    matrices = np.where(is_finite, covariances, 0).astype(complex)
    values, vectors = np.linalg.eigh(matrices)
    slack = 1e-3 * np.abs(values).max(axis=1)
    asymmetry = np.abs(matrices - matrices.conj().swapaxes(1, 2)).max(axis=(1, 2))
    if (asymmetry > slack).any() or (values[:, 0] < -slack).any():
        raise InputError("A covariance must be Hermitian with no negative eigenvalue. Form it as Y @ Y.conj().T / L.")
    columns = vectors * np.sqrt(np.maximum(values, 0) * n_snapshots)[:, None]
    return np.where(is_finite, columns[..., -min(size, n_snapshots) :], np.nan)
