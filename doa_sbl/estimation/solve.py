"""The bare rules on any dictionary, with no counting stage."""

import math
import pkgutil
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doa_sbl.estimation.dictionary_inputs import as_columns, as_data, as_dictionary, as_positive, as_variances
from doa_sbl.estimation.methods import SOLVERS, look_up
from doa_sbl.model.errors import InputError
from doa_sbl.solvers.dictionary.interface import Regression, Rule, compress
from doa_sbl.solvers.dictionary.linear import linear_estimator
from doa_sbl.solvers.dictionary.noise import estimate_noise

_QUIETEST = 1e-8  # the least noise variance, over the data's mean square, that double precision can work with
_RANGE = 1e-70, 1e70  # of the largest magnitude in A and in Y, so that variances neither overflow nor vanish


@dataclass(frozen=True)
class Solution:
    """What `solve` found.

    Attributes:
        variances: (N,) the prior variance of each atom: 0 if pruned, infinite if not shrunk.
        mean: the posterior mean of X, (N,) for data (M,) and (N, L) for (M, L). None for a covariance.
        power: (N,) the posterior mean square of each atom's amplitude, per snapshot. Always finite.
        noise_variance: the one at which the variances were chosen.
        converged: whether the last iteration changed less than `tol`.
        history: the rule's objective at the start and after each iteration.
        updates: how often the rule was worked out for one atom, with those for the start.
    """

    variances: NDArray[np.float64]
    mean: Any
    power: NDArray[np.float64]
    noise_variance: float
    converged: bool
    history: NDArray[np.float64]
    updates: int

    def __repr__(self) -> str:
        return (
            f"Solution({np.count_nonzero(self.variances)} of {len(self.variances)} atoms, noise variance "
            f"{self.noise_variance:.3g}, {'' if self.converged else 'not '}converged in {len(self.history) - 1} "
            "iterations)"
        )


def solve(
    A: ArrayLike,
    Y: ArrayLike,
    *,
    method: str = "sbl",
    noise_variance: float | None = None,
    init: ArrayLike | str | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    truth: ArrayLike | None = None,
    n_snapshots: int | None = None,
    hyperprior: tuple[float, float] | None = None,
) -> Solution:
    """Choose a variance for each atom of Y = A X + noise, and estimate X.

    Args:
        A: the dictionary (M, N), real or complex.
        Y: the data, (M,) or (M, L). With `n_snapshots`, their covariance (M, M), the mean of y y^H.
        method: a rule from the table of methods.
        noise_variance: per element and snapshot. By default it is estimated first, by greedy least squares.
        init: the first variances: (N,), one number for all, "zero", "flat" (equal, and adding up to the data's
            power) or "sbl" (that method's solution). Each method has its own default, as for `max_iter` and `tol`.
        max_iter: the most iterations.
        tol: stop once an iteration's largest relative change is below this.
        truth: the true X, (N,) or (N, L), for the oracles. Other methods ignore it.
        hyperprior: for sbl-l2, the shape and scale of an inverse-gamma prior on each variance.
    """
    kind = _rule_of(method)
    atoms = as_dictionary(A)
    data, snapshots = as_data(Y, len(atoms), n_snapshots)
    if max_iter is not None and not (isinstance(max_iter, Integral) and max_iter >= 0):
        raise InputError(f"max_iter must be a whole number from 0, not {max_iter!r}.")
    tolerance = kind.tolerance if tol is None else as_positive(tol, "tolerance")
    if kind.needs_truth and truth is None:
        raise InputError(f"{method} needs the true signal. Pass it as truth=, or choose a method that is no oracle.")
    if kind.needs_snapshots and n_snapshots is not None:
        raise InputError(f"{method} needs the snapshots, since a covariance has lost their signs. Pass them as Y.")
    if hyperprior is not None and not kind.takes_hyperprior:
        raise InputError(f"{method} takes no hyperprior. Leave it out, or use sbl-l2.")

    columns = data if kind.needs_snapshots else compress(data)
    problem = _scaled(atoms, columns, snapshots, noise_variance, truth if kind.needs_truth else None, hyperprior)
    start, spent = _start(problem, kind.start if init is None else init)
    if not kind.allows_infinity and np.isinf(start).any():
        raise InputError(f"{method} cannot start from an infinite variance. Give finite ones as init.")
    rule = kind(problem, start)
    history, converged = _iterate(rule, kind.max_iter if max_iter is None else max_iter, tolerance)

    variances, mean, power = rule.variances(), rule.mean(), np.zeros(atoms.shape[1])
    linear = linear_estimator(rule.problem.atoms, variances)
    if mean is None:
        mean = np.zeros((atoms.shape[1], data.shape[1]), np.result_type(atoms, data))
        mean[linear.active] = linear.gain @ data / math.sqrt(problem.noise)
    power[linear.active] = np.linalg.norm(mean[linear.active], axis=1) ** 2 / snapshots + linear.spread
    mean *= math.sqrt(problem.unit)
    return Solution(
        variances=variances * problem.unit,
        mean=None if n_snapshots is not None else mean[:, 0] if np.ndim(Y) == 1 else mean,
        power=power * problem.unit,
        noise_variance=problem.noise,
        converged=converged,
        history=np.array(history),
        updates=spent + rule.updates(),
    )


def _rule_of(method: str) -> type[Rule]:
    path = look_up(method).rule
    if path is None:
        raise InputError(f"{method} chooses no variances. Use it through Estimator, or choose: {', '.join(SOLVERS)}.")
    return pkgutil.resolve_name(path)


def _scaled(
    atoms: NDArray[Any], data: NDArray[Any], snapshots: int, noise: Any, truth: ArrayLike | None, hyperprior: Any
) -> Regression:
    if any(matrix.any() and not _RANGE[0] < np.abs(matrix).max() < _RANGE[1] for matrix in (atoms, data)):
        raise InputError(f"The dictionary and the data must each peak within {_RANGE[0]} to {_RANGE[1]}. Rescale them.")
    energy = float(np.linalg.norm(atoms) ** 2) / atoms.shape[1]
    atoms = atoms / math.sqrt(energy)
    noise = estimate_noise(atoms, data, snapshots) if noise is None else as_positive(noise, "noise variance")
    noise = max(noise, _QUIETEST * float(np.linalg.norm(data) ** 2) / (snapshots * len(data)), _RANGE[0] ** 2)
    unit = noise / energy
    if truth is not None:
        truth = as_columns(truth, atoms.shape[1], "truth") / math.sqrt(unit)
        if truth.shape[1] != snapshots:
            raise InputError(f"The truth has {truth.shape[1]} snapshots, but the data have {snapshots}.")
    if hyperprior is not None:
        if np.shape(hyperprior) != (2,):
            raise InputError(f"The hyperprior must be a pair (shape, scale), not {hyperprior!r}.")
        shape, scale = (as_positive(value, "hyperprior's shape and scale each") for value in hyperprior)
        hyperprior = shape, scale / unit
    return Regression(atoms, data / math.sqrt(noise), snapshots, noise, unit, truth, hyperprior)


def _start(problem: Regression, init: ArrayLike | str) -> tuple[NDArray[np.float64], int]:
    """The first variances, scaled, and the updates that they took."""
    count = problem.atoms.shape[1]
    is_used = problem.atoms.any(axis=0)
    if not isinstance(init, str):
        return np.where(is_used, as_variances(init, count) / problem.unit, 0), 0
    if init == "zero":
        return np.zeros(count), 0
    if init == "flat":
        return is_used * np.linalg.norm(problem.data) ** 2 / (problem.snapshots * count), 0
    if init != "sbl":
        raise InputError(f"Unknown init {init!r}. Give variances, or one of 'zero', 'flat' and 'sbl'.")
    first = _rule_of("sbl")(problem, np.zeros(count))
    _iterate(first, first.max_iter, first.tolerance)
    return first.variances(), first.updates()


def _iterate(rule: Rule, max_iter: int, tolerance: float) -> tuple[list[float], bool]:
    history = [rule.objective()]
    for _ in range(max_iter):
        change = rule.advance(tolerance)
        history.append(rule.objective())
        if not change >= tolerance:
            return history, change < tolerance
    return history, False
