"""Checks the data that users pass, and turns covariances into columns."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.model.errors import InputError

NOT_FINITE = "The data hold NaN or infinity, or their size is outside 1e-145 to 1e150. Remove or repair those samples."
_NEGLIGIBLE = 1e-6  # of the strongest source's power: only a given count brings such a source
_REAL_RESPONSE = 1 - 1e-4  # the least coherence of such a response with its conjugate


class UnusableFrameError(InputError):
    """A frame holds nothing to estimate from. Among many, it fails alone."""


def as_numbers(data: ArrayLike) -> NDArray[Any]:
    """For code that needs every value. NumPy alone would drop a mask, and use what lies under it."""
    numbers = as_maskable(data)
    if isinstance(numbers, np.ma.MaskedArray):
        raise InputError(
            "Some values are masked, and this call needs them all. Cut the masked part out, or fill it; "
            "to ignore a channel, use array.without([channel])."
        )
    return numbers


def as_maskable(data: ArrayLike) -> NDArray[Any]:
    """An array of numbers, which is a masked array only if some of them are masked."""
    try:
        numbers = _with_masks(data) if _has_mask(data) else np.asarray(data)
    except ValueError:
        raise InputError("The data are ragged. Give every element and frame the same number of snapshots.") from None
    if numbers.dtype.kind not in "iufc":
        raise InputError(f"The data must be an array of numbers, not {type(data).__name__} of {numbers.dtype}.")
    return numbers


def _has_mask(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return any(_has_mask(part) for part in data if not isinstance(part, int | float | complex))
    return isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data)


def _with_masks(data: Any) -> NDArray[Any]:
    return np.ma.stack([*map(_with_masks, data)]) if isinstance(data, list | tuple) else np.ma.asarray(data)


def unmasked_part(frame: NDArray[Any], in_use: NDArray[np.bool_]) -> tuple[tuple[int, ...], NDArray[Any]]:
    """The channels of a frame (M,) or (M, L) that are masked throughout, and the snapshots whole in all others."""
    mask = np.ma.getmaskarray(frame).reshape(len(frame), -1)
    is_gone = mask.all(axis=1)
    is_needed, values = in_use & ~is_gone, np.ma.filled(frame, 0)
    is_whole = ~mask[is_needed].any(axis=0)
    if is_needed.sum() < 2 or not is_whole.any():
        raise UnusableFrameError(
            "The mask leaves no whole snapshot of two or more channels. "
            "Mask whole snapshots or whole channels, and leave some of each."
        )
    return tuple(np.flatnonzero(is_gone & in_use).tolist()), values if frame.ndim == 1 else values[:, is_whole]


def join_pairs(samples: NDArray[Any], size: int, element_axis: int) -> NDArray[Any]:
    """Real samples whose last axis, after that of the elements, has two entries are I and Q, as in a capture file."""
    after = samples.shape[element_axis:]
    if samples.dtype.kind == "c" or len(after) not in (2, 3) or (after[0], after[-1]) != (size, 2):
        return samples
    with np.errstate(invalid="ignore"):
        return samples[..., 0] + 1j * samples[..., 1]


def lack_imaginary_part(frames: NDArray[Any]) -> bool:
    """Whether frames (F, M, L) are real, even if cast to complex.

    A noiseless scene with sources at mirrored directions has no imaginary part either. Its low rank tells it apart.
    """
    if frames.dtype.kind != "c":
        return True
    if frames[:, -1, -1].imag.any() or frames.imag.any():
        return False
    values = np.nan_to_num(frames.real, posinf=0, neginf=0)
    if frames.shape[2] == 1:
        return bool(len(frames) >= frames.shape[1] == np.linalg.matrix_rank(values[..., 0]))
    return bool((np.linalg.matrix_rank(values) > 1).any())


def refuse_mirrored(array: SensorArray, directions: Reals, power: Reals) -> None:
    """For sources found in real data, which fit a response and its conjugate alike.

    Only a source with a real response, as at broadside, is its own mirror image and so is known.
    """
    atoms = array.steering(*directions[power > _NEGLIGIBLE * power.max(initial=0)].T)[array.in_use]
    if (np.abs(np.sum(atoms**2, axis=0)) < _REAL_RESPONSE * np.sum(np.abs(atoms) ** 2, axis=0)).any():
        raise InputError(
            "The samples are real, so a direction cannot be told from its mirror image. Give complex samples, I + jQ. "
            "For a real tone, scipy.signal.hilbert(samples)[:, ::2] makes them. Sound needs wideband estimation, "
            "with its sample rate."
        )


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


def refuse_covariances(squares: NDArray[Any], remedy: str) -> None:
    """Taken as snapshots, covariances (F, M, M) would give a wrong SNR and errors. No noisy snapshots are Hermitian."""
    with np.errstate(invalid="ignore", over="ignore"):
        corners = squares[:, 0, 0]
        for index in (abs(corners.imag) <= 1e-6 * corners.real).nonzero()[0]:  # a covariance starts with a power
            square = squares[index].astype(complex)
            is_hermitian = np.abs(square - square.conj().T).max() < 1e-6 * np.abs(square).max()
            if is_hermitian and (square.imag.any() or np.linalg.matrix_rank(square) > 1):
                raise InputError(f"The data hold a covariance matrix, not snapshots. {remedy}")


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
