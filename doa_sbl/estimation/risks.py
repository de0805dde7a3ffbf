"""The risks of the estimate X = P A^H C^-1 Y at given variances, with C = v I + A P A^H.

All take a dictionary A (M, N), `variances` (N,) that may be 0 or infinite, and the noise variance v. Data Y are (M,)
or (M, L), or with `n_snapshots` a covariance (M, M). The true X is (N,) or (N, L). Results are sums over snapshots.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doa_sbl.estimation.dictionary_inputs import as_columns, as_data, as_dictionary, as_positive, as_variances
from doa_sbl.solvers.dictionary.linear import Linear, linear_estimator


class SquaredError(NamedTuple):
    """A mean squared error over the noise, in its two parts."""

    bias: float  # squared
    variance: float

    @property
    def total(self) -> float:
        return self.bias + self.variance


def sure_z(
    A: ArrayLike, Y: ArrayLike, variances: ArrayLike, noise_variance: float, *, n_snapshots: int | None = None
) -> float:
    """Stein's estimate of the squared error in A X. It is unbiased only for variances that were not fitted to Y."""
    atoms, linear = _estimator(A, variances, noise_variance)
    data, snapshots = as_data(Y, len(atoms), n_snapshots)
    active = atoms[:, linear.active]
    freedom = np.einsum("mk,km->", active, linear.gain).real
    return _energy(data - active @ (linear.gain @ data)) + float(
        snapshots * noise_variance * (2 * freedom - len(atoms))
    )


def sbl_cost(
    A: ArrayLike, Y: ArrayLike, variances: ArrayLike, noise_variance: float, *, n_snapshots: int | None = None
) -> float:
    """L log det C + tr(Y^H C^-1 Y), which `sbl` and its reweighted forms lower."""
    atoms, linear = _estimator(A, variances, noise_variance)
    data, snapshots = as_data(Y, len(atoms), n_snapshots)
    mean = linear.gain @ data
    prior = _energy(mean / np.sqrt(as_variances(variances, atoms.shape[1])[linear.active, None]))
    volume = snapshots * (linear.log_determinant + len(atoms) * math.log(noise_variance))
    return volume + _energy(data - atoms[:, linear.active] @ mean) / noise_variance + prior


def log_evidence(
    A: ArrayLike, Y: ArrayLike, variances: ArrayLike, noise_variance: float, *, n_snapshots: int | None = None
) -> float:
    """The log of the Gaussian density of Y: real if A and Y both are, else circular complex."""
    cost = sbl_cost(A, Y, variances, noise_variance, n_snapshots=n_snapshots)
    values = np.size(Y) if n_snapshots is None else np.shape(Y)[0] * n_snapshots
    if np.iscomplexobj(A) or np.iscomplexobj(Y):
        return -cost - values * math.log(math.pi)
    return -(cost + values * math.log(2 * math.pi)) / 2


def mse_x(A: ArrayLike, truth: ArrayLike, variances: ArrayLike, noise_variance: float) -> SquaredError:
    """The mean squared error of the estimate of X."""
    atoms, linear = _estimator(A, variances, noise_variance)
    bias = _bias(atoms, linear, truth)
    return SquaredError(_energy(bias), bias.shape[1] * noise_variance * _energy(linear.gain))


def mse_z(A: ArrayLike, truth: ArrayLike, variances: ArrayLike, noise_variance: float) -> SquaredError:
    """The mean squared error of the estimate of A X."""
    atoms, linear = _estimator(A, variances, noise_variance)
    bias = _bias(atoms, linear, truth)
    spread = _energy(atoms[:, linear.active] @ linear.gain)
    return SquaredError(_energy(atoms @ bias), bias.shape[1] * noise_variance * spread)


def orthogonality(A: ArrayLike, truth: ArrayLike, variances: ArrayLike, noise_variance: float) -> NDArray[np.float64]:
    """(N,) how far each atom is from the statistical orthogonality condition, which holds at 0.

    It is the size of the mean, over the noise, of a^H times the error that the other atoms leave in A X. Its unit
    is the standard deviation of a^H times the noise.
    """
    atoms, linear = _estimator(A, variances, noise_variance)
    bias, lengths = _bias(atoms, linear, truth), np.linalg.norm(atoms, axis=0)
    leak = atoms.conj().T @ (atoms @ bias) - lengths[:, None] ** 2 * bias
    return np.linalg.norm(leak, axis=1) / np.where(lengths > 0, lengths, 1) / math.sqrt(bias.shape[1] * noise_variance)


def _estimator(A: ArrayLike, variances: ArrayLike, noise_variance: float) -> tuple[NDArray[Any], Linear]:
    atoms, noise = as_dictionary(A), as_positive(noise_variance, "noise variance")
    return atoms, linear_estimator(atoms, as_variances(variances, atoms.shape[1]) / noise)


def _bias(atoms: NDArray[Any], linear: Linear, truth: ArrayLike) -> NDArray[Any]:
    """(N, L) the estimate's expectation less the truth."""
    signal = as_columns(truth, atoms.shape[1], "truth")
    bias = -signal.astype(np.result_type(atoms, signal))
    bias[linear.active] += linear.gain @ (atoms @ signal)
    return bias


def _energy(values: NDArray[Any]) -> float:
    return float(np.linalg.norm(values) ** 2)
