"""The linear estimator that fixed variances define, in NumPy, for results and risks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_LEAST_RIDGE = 1e-20  # of an atom's energy: stands for an infinite variance


class Linear(NamedTuple):
    """Of the K atoms whose variance is above 0, in noise of variance 1."""

    active: NDArray[np.intp]  # (K,)
    gain: NDArray[Any]  # (K, M): the posterior mean is gain @ Y
    spread: NDArray[np.float64]  # (K,) posterior variances
    log_determinant: float  # of C


def linear_estimator(atoms: NDArray[Any], variances: NDArray[np.float64]) -> Linear:
    """For atoms (M, N) and variances (N,) over the noise variance, which may be infinite."""
    active = np.flatnonzero((variances > 0) & atoms.any(axis=0))
    a, p = atoms[:, active], variances[active]
    size, count = a.shape
    # Factors of stacked matrices, since forming A^H A or C would square the condition number.
    if count > size and np.isfinite(p).all():
        basis, factor = np.linalg.qr(np.vstack([(a * np.sqrt(p)).conj().T, np.eye(size)]))
        gain = np.sqrt(p)[:, None] * (basis[:count] @ basis[count:].conj().T)
        spread, log_prior = p * np.maximum(1 - np.linalg.norm(basis[:count], axis=1) ** 2, 0), 0.0
    else:
        ridge = np.maximum(1 / p, _LEAST_RIDGE * np.linalg.norm(a, axis=0) ** 2)
        basis, factor = np.linalg.qr(np.vstack([a, np.diag(np.sqrt(ridge))]))
        root = np.linalg.inv(factor)
        gain, spread, log_prior = root @ basis[:size].conj().T, np.linalg.norm(root, axis=1) ** 2, np.log(p).sum()
    return Linear(active, gain, spread, float(2 * np.log(np.abs(factor.diagonal())).sum() + log_prior))
