"""`sbl-l1`: SBL as a series of weighted group lassos.

log det C lies below its tangent, sum z p with z = a^H C^-1 a. The least of tr(Y^H C^-1 Y) + L sum z p over p is that of
|Y - A X|^2 + 2 sum sqrt(L z) |x| over X, at p = |x| / sqrt(L z). The lasso is solved in p, where one coordinate has a
closed form, and where neighbouring atoms slow the descent far less than in X.
"""

import math

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, kernel
from arrays.jit.structs import Real1
from doa_sbl.solvers.dictionary.descent import SWEEPS, CoordinateRule, descend, three_cases, unconcerned
from doa_sbl.solvers.dictionary.interface import Regression
from doa_sbl.solvers.dictionary.model import Model, kept_share, release, sbl_cost, take
from doa_sbl.solvers.posterior import match

_MOST_ROUNDS = 200  # of one lasso. Each lowers the bound, so stopping early is safe.


class SblL1(CoordinateRule):
    max_iter = 1000

    def __init__(self, problem: Regression, variances: NDArray[np.float64]) -> None:
        super().__init__(problem, variances)
        self.weights = np.zeros(len(variances))  # sqrt(L z)
        reweigh(self.model, self.weights)

    def advance(self, tolerance: float) -> float:
        for _ in range(_MOST_ROUNDS):
            if self.lasso_round(tolerance) < tolerance:
                break
        return reweigh(self.roomy_model(), self.weights)

    def lasso_round(self, tolerance: float) -> float:
        """Move toward the lasso's solution. Returns the largest relative change."""
        return _lasso_round(self.roomy_model(), self.weights, tolerance)

    def objective(self) -> float:
        return self.problem.cost_in_units(sbl_cost(self.model))


@kernel
def reweigh(model: Model, weights: Real1) -> float:
    """Set the weights to sqrt(L z) at the present variances. Returns their largest relative change."""
    posterior, largest = model.posterior, 0.0
    for atom in range(len(weights)):
        take(model, atom)
        weight = math.sqrt(posterior.snapshots * kept_share(posterior) * posterior.s)
        if posterior.t == 0:
            release(model, posterior.atom)
        if weight > 0:
            largest = max(largest, abs(1 - weights[atom] / weight))
        weights[atom] = weight
    return largest


@inlined
def step(model: Model, weights: Real1) -> tuple[float, float]:
    """1 + p s = |q| / weight."""
    posterior = model.posterior
    matched = match(posterior)
    b1 = matched - math.sqrt(matched) * weights[model.members[posterior.atom]]
    return three_cases(b1, posterior.s * matched, posterior.s)


@kernel
def _lasso_round(model: Model, weights: Real1, tolerance: float) -> float:
    return descend(model, weights, step, unconcerned, SWEEPS, tolerance)
