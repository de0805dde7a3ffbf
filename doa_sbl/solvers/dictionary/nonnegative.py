"""`sbl-nonneg`: `sbl-l1` with real amplitudes of at least 0.

The constraint has no form in the variances, so this lasso is solved in X: steps along one row find the atoms, and
Newton steps along one column settle those that are nearly equal. Its cost is L log det C plus the least of
|Y - A X|^2 + sum |x|^2 / p over X >= 0, which for one snapshot is the SBL cost at every iterate.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, kernel, routine
from arrays.jit.structs import Complex2, Real1, Real2, Struct, zeros
from doa_sbl.solvers.algebra import copy, dot, energy, invert, subtract
from doa_sbl.solvers.dictionary.interface import Regression
from doa_sbl.solvers.dictionary.model import Model, log_volume, rebuild, release
from doa_sbl.solvers.dictionary.reweighted_l1 import SblL1

_DAMPING = 1e-12  # of an atom's energy: where atoms are dependent, Newton's step runs on until one reaches 0


class Lasso(Struct):
    x: Real2  # (N, L)
    residual: Complex2  # (L, M), though real
    weights: Real1  # (N,)
    pull: Real1  # (L,) work space


class SblNonneg(SblL1):
    needs_snapshots = True

    def __init__(self, problem: Regression, variances: NDArray[np.float64]) -> None:
        if np.iscomplexobj(problem.atoms) or np.iscomplexobj(problem.data):  # twice the rows, with half the noise
            atoms, data = (math.sqrt(2) * np.vstack([part.real, part.imag]) for part in (problem.atoms, problem.data))
            problem = replace(problem, atoms=atoms, data=data)
        super().__init__(problem, variances)
        snapshots, count = problem.snapshots, self.model.posterior.count
        x = zeros(len(variances), snapshots)
        x[self.model.members[:count]] = np.maximum(self.model.posterior.mean[:count].real, 0)
        residual = (problem.data - problem.atoms @ x).T
        self.lasso = Lasso(x=x, residual=residual, weights=self.weights, pull=zeros(snapshots))

    def lasso_round(self, tolerance: float) -> float:
        return _lasso_round(self.roomy_model(), self.lasso, tolerance)

    def objective(self) -> float:
        return self.problem.cost_in_units(_cost(self.model, self.lasso))

    def mean(self) -> NDArray[np.float64]:
        return self.lasso.x


@inlined
def _length(row: Real1) -> float:
    total = 0.0
    for value in row:
        total += value * value
    return math.sqrt(total)


@routine
def _pull(model: Model, lasso: Lasso, atom: int) -> float:
    """The positive part of the atom's match with what the others leave, in `lasso.pull`. Returns its length."""
    for r in range(len(lasso.pull)):
        own = model.energies[atom] * lasso.x[atom, r]
        lasso.pull[r] = max(dot(model.atoms[atom], lasso.residual[r]).real + own, 0.0)
    return _length(lasso.pull)


@routine
def _move(model: Model, lasso: Lasso, atom: int, r: int, value: float) -> None:
    subtract(lasso.residual[r], complex(value - lasso.x[atom, r]), model.atoms[atom])
    lasso.x[atom, r] = value


@kernel
def _lasso_round(model: Model, lasso: Lasso, tolerance: float) -> float:
    """Let one atom enter, then step along each row and each column. Returns the largest violation of optimality."""
    posterior, members, weights = model.posterior, model.members, lasso.weights
    best, most, largest = -1, 0.0, 0.0
    for atom in range(len(weights)):
        if model.places[atom] < 0:
            excess = _pull(model, lasso, atom) - weights[atom]
            if excess > tolerance * weights[atom] and excess**2 > most * model.energies[atom]:
                best, most = atom, excess**2 / model.energies[atom]
    if best >= 0:
        members[posterior.count], model.places[best] = best, posterior.count
        posterior.count += 1
    model.updates += len(weights)

    for place in range(posterior.count - 1, -1, -1):
        atom = members[place]
        pull = _pull(model, lasso, atom)
        factor = (1 - weights[atom] / pull) / model.energies[atom] if pull > weights[atom] else 0.0
        for r in range(len(lasso.pull)):
            value = factor * lasso.pull[r]
            largest = max(largest, abs(value - lasso.x[atom, r]) * model.energies[atom] / weights[atom])
            _move(model, lasso, atom, r, value)
    for r in range(len(lasso.pull)):
        for _ in range(posterior.count):
            if _newton(model, lasso, r):
                break

    for place in range(posterior.count - 1, -1, -1):
        length = _length(lasso.x[members[place]])
        posterior.ridge[place] = weights[members[place]] / length
        if length == 0:
            release(model, place)
    rebuild(model)
    return largest


@routine
def _newton(model: Model, lasso: Lasso, r: int) -> bool:
    """One step on the positive entries of column r, in the posterior's space. False if an entry stopped it at 0."""
    count, members, atoms, x = model.posterior.count, model.members, model.atoms, lasso.x
    curvature, slope, step = model.posterior.inverse, model.posterior.coupling, model.overlap
    for k in range(count):
        atom = members[k]
        curvature[k, k], slope[k] = 1.0, 0.0
        for j in range(k):
            is_free = x[atom, r] > 0 and x[members[j], r] > 0
            curvature[k, j] = curvature[j, k] = dot(atoms[atom], atoms[members[j]]) if is_free else 0j
        if x[atom, r] > 0:
            length = _length(x[atom])
            bend = lasso.weights[atom] * max(1 - (x[atom, r] / length) ** 2, 0.0) / length
            curvature[k, k] = model.energies[atom] * (1 + _DAMPING) + bend
            slope[k] = dot(atoms[atom], lasso.residual[r]) - lasso.weights[atom] * x[atom, r] / length
    if math.isnan(invert(curvature, count)):
        return True

    share, stopper = 1.0, -1
    copy(model.u, model.u, 0.0)
    for k in range(count):
        step[k] = dot(curvature[k, :count], slope[:count])
        subtract(model.u, -step[k], atoms[members[k]])
        if x[members[k], r] + share * step[k].real < 0:
            share, stopper = -x[members[k], r] / step[k].real, k
    for _ in range(20):
        if _rise(model, lasso, r, share) < 0:
            for k in range(count):
                value = 0.0 if k == stopper else max(x[members[k], r] + share * step[k].real, 0.0)
                _move(model, lasso, members[k], r, value)
            return stopper < 0
        share, stopper = share / 2, -1
    return True


@inlined
def _rise(model: Model, lasso: Lasso, r: int, share: float) -> float:
    """The change of the lasso's objective over this share of Newton's step."""
    rise = share * (share * energy(model.u) - 2 * dot(model.u, lasso.residual[r]).real)
    for k in range(model.posterior.count):
        atom, change = model.members[k], share * model.overlap[k].real
        if change:
            length, growth = _length(lasso.x[atom]), change * (2 * lasso.x[atom, r] + change)
            rise += 2 * lasso.weights[atom] * growth / (math.sqrt(max(length**2 + growth, 0.0)) + length)
    return rise


@kernel
def _cost(model: Model, lasso: Lasso) -> float:
    total = log_volume(model)
    for r in range(len(lasso.residual)):
        total += energy(lasso.residual[r])
    for k in range(model.posterior.count):
        total += model.posterior.ridge[k] * _length(lasso.x[model.members[k]]) ** 2
    return total
