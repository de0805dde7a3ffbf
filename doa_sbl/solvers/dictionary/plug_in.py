"""`mse-x-mean` and `mse-x-moment`: the input error, with the posterior standing in for the truth.

Each update minimises tr(W Y Y^H W^H) - 2 Re tr(W A Rx) + tr(Rx), with Rx = X X^H of the present posterior mean, plus
for the moment L times its covariance. Rx moves with the variances, so the updates together lower no one objective.
"""

from arrays.jit.compiled import inlined, kernel
from doa_sbl.solvers.algebra import energy
from doa_sbl.solvers.dictionary.descent import CoordinateRule, descend, three_cases, unconcerned
from doa_sbl.solvers.dictionary.model import Model
from doa_sbl.solvers.dictionary.mse_terms import correlate, through_inverse
from doa_sbl.solvers.posterior import match


class MseXMean(CoordinateRule):
    start = "sbl"  # with all atoms pruned, Rx is 0 and nothing can enter
    max_iter = 1  # each further iteration raises the true error: see docs/study.md
    allows_infinity = True
    moment = 0.0  # the weight of the posterior covariance in Rx

    def advance(self, tolerance: float) -> float:
        return _advance(self.roomy_model(), self.moment, tolerance)

    def objective(self) -> float:
        return self.problem.unit * _risk(self.model, self.moment)


class MseXMoment(MseXMean):
    moment = 1.0


@inlined
def step(model: Model, moment: float) -> tuple[float, float]:
    posterior, overlap = model.posterior, model.overlap
    count, coupling, mean = posterior.count, posterior.coupling, posterior.mean
    correlate(posterior, overlap)
    b1 = moment * posterior.snapshots * through_inverse(posterior, coupling, overlap) if moment else 0.0
    for r in range(posterior.columns):
        along, left = 0j, posterior.q[r]  # c^H mean, and u^H (Y - A mean)
        for k in range(count):
            along += coupling[k].conjugate() * mean[k, r]
            left -= overlap[k].conjugate() * mean[k, r]
        b1 -= (along * left.conjugate()).real
    b2 = energy(coupling[:count]) * match(posterior)
    return three_cases(b1 + posterior.t * b2, b2, posterior.s)


@kernel
def _advance(model: Model, moment: float, tolerance: float) -> float:
    return descend(model, moment, step, unconcerned, 1, tolerance)


@kernel
def _risk(model: Model, moment: float) -> float:
    """The risk above at the present variances, where W A = I - inverse ridge."""
    posterior, total = model.posterior, 0.0
    count, inverse, mean = posterior.count, posterior.inverse, posterior.mean
    for k in range(count):
        spread = 2 * posterior.ridge[k] * energy(inverse[k, :count]) - inverse[k, k].real
        total += moment * posterior.snapshots * spread
        for j in range(count):
            for r in range(posterior.columns):
                total += 2 * posterior.ridge[j] * (mean[k, r].conjugate() * inverse[k, j] * mean[j, r]).real
    return total
