"""Descent along one variance at a time, which all coordinate rules share.

A rule gives `step(model, own)`, which returns the best t for the atom in hand and what that would gain. `own` is
the rule's own record. Pruned atoms enter one at a time, the most promising first: taken in turn, nearly all atoms
of a fine grid would enter in the first sweep, and the result would depend on their order.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, routine
from doa_sbl.solvers.dictionary.interface import Regression, Rule
from doa_sbl.solvers.dictionary.model import Model, border, new_model, rebuild, release, take, variances_of
from doa_sbl.solvers.posterior import set_gain
from doa_sbl.solvers.rules import best_gain

SWEEPS = 40  # of the active atoms in one iteration: about the cost of trying the pruned ones
_WIDE = 1e4  # a posterior variance this large makes rounding errors grow within a few sweeps
_SPANNED = 1e-10  # an atom with less of its energy outside the active ones' span is lost in rounding
_LEAST_SHARE = 1e-9  # t s of an active atom, below which its s is lost in rounding


class CoordinateRule(Rule):
    """A rule that works on a `Model`."""

    def __init__(self, problem: Regression, variances: NDArray[np.float64]) -> None:
        super().__init__(problem, variances)
        self.model = new_model(problem.atoms, self.fitted_data(), problem.snapshots, variances)

    def fitted_data(self) -> NDArray[Any]:
        """The data (M, R) that the posterior is of."""
        return self.problem.data

    def roomy_model(self) -> Model:
        """The model, with places for one atom to enter and another to be tried."""
        if self.model.posterior.count + 2 > len(self.model.members):
            self.restart(self.variances())
        return self.model

    def restart(self, variances: NDArray[np.float64]) -> None:
        problem = self.problem
        self.model = new_model(problem.atoms, self.fitted_data(), problem.snapshots, variances, self.updates())

    def variances(self) -> NDArray[np.float64]:
        return variances_of(self.model)

    def updates(self) -> int:
        return self.model.updates


@inlined
def three_cases(b1: float, b2: float, s: float) -> tuple[float, float]:
    """The step of a rule whose risk changes as -2 t b1 + t^2 b2."""
    t = best_gain(b1, b2, s)
    return t, t * (2 * b1 - t * b2)


@inlined
def unconcerned(model: Model, own: Any, t: float) -> None:
    """The `notify` of a rule that keeps nothing which depends on the variances."""


@routine
def descend(model: Model, own: Any, step: Any, notify: Any, sweeps: int, tolerance: float) -> float:
    """Let the most promising pruned atom enter, then sweep the active ones. Returns the largest change.

    `notify(model, own, t)` is called just before the atom in hand takes a new t.
    """
    posterior = model.posterior
    atom = _most_promising(model, own, step, False, tolerance)
    if atom < 0:
        atom = _most_promising(model, own, step, True, tolerance)
    largest = 0.0
    if atom >= 0:
        border(model, atom)
        largest = _update(model, own, step, notify)
    for _ in range(sweeps):
        change = widest = 0.0
        for place in range(posterior.count - 1, -1, -1):  # backwards, since the last atom fills a freed place
            take(model, model.members[place])
            widest = max(widest, posterior.t)
            change = max(change, _update(model, own, step, notify))
        largest = max(largest, change)
        if change < max(tolerance, 0.01 * largest if atom >= 0 else 0.0):
            break
        if widest > _WIDE:
            rebuild(model)
    rebuild(model)
    return largest


@routine
def _most_promising(model: Model, own: Any, step: Any, try_all: bool, tolerance: float) -> int:
    """The pruned atom that gains most, of all or of those that showed promise last time. -1 if none gains."""
    posterior, promise = model.posterior, model.promise
    best, most = -1, 0.0
    for atom in range(len(promise)):
        if model.places[atom] < 0 and (try_all or promise[atom] > 0):
            border(model, atom)
            promise[atom] = 0.0
            if posterior.s > _SPANNED * model.energies[atom]:
                t, gain = step(model, own)
                model.updates += 1
                if t * posterior.s > 2 * max(tolerance, _LEAST_SHARE):
                    promise[atom] = gain
            release(model, posterior.atom)
            if promise[atom] > most:
                best, most = atom, promise[atom]
    return best


@routine
def _update(model: Model, own: Any, step: Any, notify: Any) -> float:
    """Apply the rule to the atom in hand. Returns the relative change of 1 + p s, damped where p s is large."""
    posterior = model.posterior
    t = step(model, own)[0]
    model.updates += 1
    if not t * posterior.s > _LEAST_SHARE:
        t = 0.0
    change = abs(t - posterior.t) * posterior.s / (1.01 - min(t, posterior.t) * posterior.s)
    notify(model, own, t)
    set_gain(posterior, t)
    if t == 0:
        release(model, posterior.atom)
    return change
