"""Fits C in v_n = alpha_n C a_n to signatures v and ideal responses a. Each capture has its own unknown alpha."""

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Complexes, Reals
from arrays.sensor_array import SensorArray

_NEIGHBOURS = 24  # elements that may couple into one, itself included
_OWN_VARIANCE = 1e3  # an element's own gain is all but free


def fit_gains(signatures: Complexes, ideal: Complexes) -> tuple[Complexes, Complexes]:
    """A diagonal C (M,), and alpha (N,), by least squares over whitened signatures (N, M) and responses (N, M)."""
    products = signatures * ideal.conj()
    alphas = np.linalg.svd(products, full_matrices=False)[0][:, 0]
    for _ in range(20):
        gains = alphas.conj() @ products / np.maximum(np.abs(alphas) ** 2 @ np.abs(ideal) ** 2, 1e-300)
        alphas = products @ gains.conj() / np.maximum(np.abs(ideal) ** 2 @ np.abs(gains) ** 2, 1e-300)
    return gains, alphas


def neighbourhood(array: SensorArray) -> tuple[NDArray[np.intp], Reals]:
    """Each element's nearest (M, K), and the prior variance (M, K) of their coupling into it; 1 for neighbours."""
    antennas = array.positions[None] if array.legs is None else array.legs
    squares = np.sum(antennas**2, axis=2)
    gaps = squares[:, :, None] + squares[:, None] - 2 * antennas @ antennas.swapaxes(1, 2)
    distances = np.sqrt(np.maximum(gaps, 0)).sum(axis=0)
    np.fill_diagonal(distances, -1)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :_NEIGHBOURS]
    distances = np.take_along_axis(distances, nearest, axis=1)
    spacing = np.median(distances[:, 1]) + 1e-9
    variances = (spacing / np.maximum(distances, spacing)) ** 3
    variances[:, 0] = _OWN_VARIANCE
    return nearest, variances


def fit_coupling(
    signatures: Complexes, ideal: Complexes, neighbours: tuple[NDArray[np.intp], Reals], stiffness: float
) -> Complexes:
    """A full C (M, M), whose coupling is held back by `stiffness`. A channel whose signatures are 0 gets a row of 0.

    With beta = 1 / alpha, each row of C is a ridge regression of beta v on a. Putting those solutions back leaves a
    quadratic form in beta, which is minimised for a fixed sum.
    """
    nearest, variances = neighbours
    gains, alphas = fit_gains(signatures, ideal)
    scale = np.sqrt(np.mean(np.abs(gains) ** 2))
    heard = (signatures / (alphas[:, None] * scale)).T  # (M, N), with beta near 1
    design = ideal.T[nearest]  # (M, K, N)
    # Coupling comes before the channel's gain, so its prior scales with that gain.
    ridge = stiffness / (variances * np.maximum(np.abs(gains[:, None] / scale) ** 2, 1e-6))
    factor = np.linalg.cholesky(design.conj() @ design.swapaxes(1, 2) + ridge[..., None] * np.eye(ridge.shape[1]))
    explained = np.linalg.solve(factor, design.conj() * heard[:, None])
    flat = explained.reshape(-1, len(signatures))
    form = np.diag(np.sum(np.abs(heard) ** 2, axis=0) * (1 + 1e-12)) - flat.conj().T @ flat
    betas = np.linalg.solve(form, np.ones(len(form)))
    rows = np.linalg.solve(factor.conj().swapaxes(1, 2), (explained @ (betas / betas.mean()))[..., None])
    matrix = np.zeros((len(nearest), len(nearest)), complex)
    np.put_along_axis(matrix, nearest, rows[..., 0], axis=1)
    return matrix
