"""`sbl` and `sure-z` on a dictionary, by the engine's own coefficients."""

from arrays.jit.compiled import inlined, kernel
from doa_sbl.solvers.dictionary.descent import SWEEPS, CoordinateRule, descend, three_cases, unconcerned
from doa_sbl.solvers.dictionary.model import Model, misfit, sbl_cost
from doa_sbl.solvers.rules import SBL, SURE_Z, coefficients


class Sbl(CoordinateRule):
    def advance(self, tolerance: float) -> float:
        return _advance(self.roomy_model(), SBL, tolerance)

    def objective(self) -> float:
        return self.problem.cost_in_units(sbl_cost(self.model))


class SureZ(CoordinateRule):
    start = "sbl"
    allows_infinity = True

    def advance(self, tolerance: float) -> float:
        return _advance(self.roomy_model(), SURE_Z, tolerance)

    def objective(self) -> float:
        return self.problem.noise * _sure_z(self.model)


@inlined
def step(model: Model, rule: int) -> tuple[float, float]:
    b1, b2 = coefficients(rule, model.posterior)
    return three_cases(b1, b2, model.posterior.s)


@kernel
def _advance(model: Model, rule: int, tolerance: float) -> float:
    return descend(model, rule, step, unconcerned, SWEEPS, tolerance)


@kernel
def _sure_z(model: Model) -> float:
    posterior, freedom = model.posterior, 0.0
    for k in range(posterior.count):
        freedom += 1 - posterior.ridge[k] * posterior.inverse[k, k].real
    return misfit(model) + posterior.snapshots * (2 * freedom - len(model.u))
