"""`oracle-x` and `oracle-z`: the variances with the least true mean squared error, in X or in A X.

The posterior is that of the noise-free data A X, so its mean is the estimate's expectation.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, kernel
from arrays.jit.structs import Complex2
from doa_sbl.solvers.algebra import energy, power
from doa_sbl.solvers.dictionary.descent import SWEEPS, CoordinateRule, descend, three_cases, unconcerned
from doa_sbl.solvers.dictionary.interface import Regression
from doa_sbl.solvers.dictionary.model import Model, misfit
from doa_sbl.solvers.dictionary.mse_terms import correlate, through_inverse
from doa_sbl.solvers.posterior import match
from doa_sbl.solvers.rules import SURE_Z, coefficients


class _Oracle(CoordinateRule):
    allows_infinity = needs_truth = True

    def __init__(self, problem: Regression, variances: NDArray[np.float64]) -> None:
        assert problem.truth is not None
        left, values, _ = np.linalg.svd(problem.truth, full_matrices=False)  # only X X^H matters
        rank = max(np.count_nonzero(values > 1e-14 * values[0]), 1)
        self.truth = np.ascontiguousarray(left[:, :rank] * values[:rank], complex)
        super().__init__(problem, variances)

    def fitted_data(self) -> NDArray[Any]:
        return self.problem.atoms @ self.truth


class OracleX(_Oracle):
    def advance(self, tolerance: float) -> float:
        return _advance_x(self.roomy_model(), self.truth, tolerance)

    def objective(self) -> float:
        return self.problem.unit * _mse_x(self.model, self.truth)


class OracleZ(_Oracle):
    def advance(self, tolerance: float) -> float:
        return _advance_z(self.roomy_model(), tolerance)

    def objective(self) -> float:
        return self.problem.noise * _mse_z(self.model)


@inlined
def step_x(model: Model, truth: Complex2) -> tuple[float, float]:
    posterior, overlap = model.posterior, model.overlap
    count, coupling, t = posterior.count, posterior.coupling, posterior.t
    h, length = correlate(posterior, overlap), energy(coupling[:count])
    # Slope and curvature at the present t, of the squared bias and then of the variance.
    b1 = 0.0
    for k in range(count):
        for r in range(posterior.columns):
            error = truth[model.members[k], r] - posterior.mean[k, r]
            b1 += (error * (coupling[k] * posterior.q[r]).conjugate()).real
    b1 -= posterior.snapshots * through_inverse(posterior, coupling, overlap)
    b2 = length * (match(posterior) + posterior.snapshots * h)
    return three_cases(b1 + t * b2, b2, posterior.s)


@inlined
def step_z(model: Model, _: int) -> tuple[float, float]:
    posterior, overlap = model.posterior, model.overlap
    h, snapshots = correlate(posterior, overlap), posterior.snapshots
    # On noise-free data SURE_z is the squared bias plus 2 L tr(A W). The variance takes the place of that term.
    b1, b2 = coefficients(SURE_Z, posterior)
    b1 += snapshots * (h - through_inverse(posterior, overlap, overlap) + posterior.t * h * h)
    return three_cases(b1, b2 + snapshots * h * h, posterior.s)


@kernel
def _advance_x(model: Model, truth: Complex2, tolerance: float) -> float:
    return descend(model, truth, step_x, unconcerned, SWEEPS, tolerance)


@kernel
def _advance_z(model: Model, tolerance: float) -> float:
    return descend(model, 0, step_z, unconcerned, SWEEPS, tolerance)


@kernel
def _mse_x(model: Model, truth: Complex2) -> float:
    posterior, total = model.posterior, 0.0
    for atom in range(len(truth)):
        place = model.places[atom]
        for r in range(posterior.columns):
            total += power(truth[atom, r] - (posterior.mean[place, r] if place >= 0 else 0j))
    for k in range(posterior.count):  # tr(W W^H)
        row = posterior.inverse[k, : posterior.count]
        total += posterior.snapshots * (row[k].real - posterior.ridge[k] * energy(row))
    return total


@kernel
def _mse_z(model: Model) -> float:
    posterior, ridge, trace = model.posterior, model.posterior.ridge, 0.0
    for k in range(posterior.count):  # of (I - inverse ridge)^2
        trace += 1 - 2 * ridge[k] * posterior.inverse[k, k].real
        for j in range(posterior.count):
            trace += ridge[k] * ridge[j] * power(posterior.inverse[k, j])
    return misfit(model) + posterior.snapshots * trace
