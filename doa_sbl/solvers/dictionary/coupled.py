"""`sure-x-coupled`: the sum over all atoms of Stein's estimate of each one's own error.

With S = a^H C^-1 a, Q = a^H C^-1 Y and w = 1 - p S, an atom's term is |Q|^2 (w / S)^2 + 2 L p w - L w / S. A change
dt of the atom in hand changes every S and Q by rank one, so the sum is no parabola in t and needs a search.
It falls without bound as the active atoms come to span the data, so variances stop at a ceiling.
"""

import math

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, kernel, routine
from arrays.jit.structs import Complex1, Complex2, Real1, Struct, zeros
from doa_sbl.solvers.algebra import copy, dot, energy, power
from doa_sbl.solvers.dictionary.descent import CoordinateRule, descend
from doa_sbl.solvers.dictionary.interface import Regression
from doa_sbl.solvers.dictionary.model import Model, kept_share, project, release, take

_POINTS = 12  # of the first search, evenly spaced in log(1 + p s)


class Terms(Struct):
    """Each atom's term, and how it changes with the atom in hand."""

    ceiling: float  # of p |a|^2: the power of the data, or the start's largest
    p: Real1  # (N,)
    S: Real1
    w: Real1  # kept apart, since 1 - p S loses its digits
    Q: Complex2  # (N, R)
    match: Real1  # |Q|^2
    kappa: Complex1  # a^H u
    reach: Real1  # |kappa|^2, and 0 for the atom in hand
    cross: Real1  # Re(kappa q Q^H)
    counted: Real1  # 1 for the atoms in the sum: not empty ones, nor that in hand


class SureXCoupled(CoordinateRule):
    start = "sbl"
    tolerance = 1e-4
    max_iter = 1  # each further iteration lowers this risk but raises the true error: see docs/study.md

    def __init__(self, problem: Regression, variances: NDArray[np.float64]) -> None:
        super().__init__(problem, variances)
        count = len(variances)
        reals = {name: zeros(count) for name in ("p", "S", "w", "match", "reach", "cross", "counted")}
        self.terms = Terms(
            ceiling=max(np.linalg.norm(problem.data) ** 2 / problem.snapshots, (variances * self.model.energies).max()),
            Q=zeros(count, problem.data.shape[1], dtype=complex),
            kappa=zeros(count, dtype=complex),
            **reals,
        )
        self._risk = refresh(self.model, self.terms)

    def advance(self, tolerance: float) -> float:
        before = self.variances()
        change = _advance(self.roomy_model(), self.terms, tolerance)
        risk = refresh(self.model, self.terms)
        if not risk <= self._risk + 1e-6 * abs(self._risk):  # some S have fallen below their rounding errors
            self.restart(before)
            return math.nan
        self._risk = risk
        return change

    def objective(self) -> float:
        return self.problem.unit * self._risk


@inlined
def _term(match: float, S: float, w: float, p: float, snapshots: float) -> float:
    noise = w / S  # of the scalar model that this atom's amplitude is seen through
    return (match * noise - snapshots) * noise + 2 * snapshots * p * w


@kernel
def refresh(model: Model, terms: Terms) -> float:
    """Work all terms out from the posterior. Returns their sum."""
    posterior, total = model.posterior, 0.0
    for atom in range(len(terms.S)):
        take(model, atom)
        terms.counted[atom] = posterior.s > 0
        _record(model, terms, posterior.t, kept_share(posterior))
        if posterior.t == 0:
            release(model, posterior.atom)
        total += terms.counted[atom] * _term(
            terms.match[atom], terms.S[atom], terms.w[atom], terms.p[atom], posterior.snapshots
        )
    return total


@routine
def _record(model: Model, terms: Terms, t: float, w: float) -> None:
    """Set the term of the atom in hand."""
    posterior = model.posterior
    atom = model.members[posterior.atom]
    terms.p[atom], terms.w[atom], terms.S[atom] = t / w, w, w * posterior.s if posterior.s > 0 else 1.0
    copy(posterior.q, terms.Q[atom], w)
    terms.match[atom] = energy(terms.Q[atom])


@routine
def _couple(model: Model, terms: Terms) -> None:
    """Find how the atom in hand acts on the others."""
    posterior, u = model.posterior, model.u
    project(model)
    for atom in range(len(terms.S)):
        place = model.places[atom]
        if place < 0:
            kappa = dot(model.atoms[atom], u)
        else:
            kappa = 0j if place == posterior.atom else -posterior.ridge[place] * posterior.coupling[place]
        along = 0j
        for r in range(posterior.columns):
            along += terms.Q[atom, r].conjugate() * posterior.q[r]
        terms.kappa[atom], terms.reach[atom], terms.cross[atom] = kappa, power(kappa), (kappa * along).real


@routine
def _risk(model: Model, terms: Terms, x: float) -> float:
    """The sum, but for a constant, if the atom in hand had log(1 + p s) = x."""
    posterior = model.posterior
    s, snapshots, matched, kept = posterior.s, posterior.snapshots, energy(posterior.q), math.exp(-x)
    t = (1 - kept) / s
    dt = t - posterior.t
    p, S, w, match, reach, cross, counted = (
        terms.p, terms.S, terms.w, terms.match, terms.reach, terms.cross, terms.counted,
    )  # fmt: skip
    total = matched * (kept / s) ** 2 + 2 * snapshots * t
    for j in range(len(S)):
        drop = dt * reach[j]
        moved = match[j] + dt * (drop * matched - 2 * cross[j])
        total += counted[j] * _term(moved, S[j] - drop, w[j] + p[j] * drop, p[j], snapshots)
    return total


@routine
def step(model: Model, terms: Terms) -> tuple[float, float]:
    """Search a coarse grid, then narrow down round its best point."""
    posterior = model.posterior
    _couple(model, terms)
    atom, s = model.members[posterior.atom], posterior.s
    terms.counted[atom] = 0.0
    now, highest = -math.log1p(-posterior.t * s), math.log1p(terms.ceiling * s / model.energies[atom])
    width = highest / _POINTS
    pruned = _risk(model, terms, 0.0)
    best, least = 0.0, pruned
    for point in range(1, _POINTS + 2):
        x = point * width if point <= _POINTS else min(now, highest)
        risk = _risk(model, terms, x)
        if risk < least:
            best, least = x, risk
    is_end = best == 0 or best == highest
    if not is_end or _risk(model, terms, abs(best - 1e-6 * width)) < least:
        best, least = _narrow(model, terms, max(best - width, 0.0), min(best + width, highest), best, least)
    terms.counted[atom] = 1.0
    return -math.expm1(-best) / s, pruned - least


@routine
def _narrow(model: Model, terms: Terms, low: float, high: float, best: float, least: float) -> tuple[float, float]:
    """Golden sections of an interval round its best point so far."""
    while high - low > 1e-6:
        farther = high if high - best > best - low else low
        x = best + 0.381966 * (farther - best)
        risk = _risk(model, terms, x)
        if risk < least:
            best, least, x = x, risk, best
        if x < best:
            low = x
        else:
            high = x
    return best, least


@routine
def _notify(model: Model, terms: Terms, t: float) -> None:
    posterior = model.posterior
    dt = t - posterior.t
    for j in range(len(terms.S)):
        terms.S[j] -= dt * terms.reach[j]
        terms.w[j] += dt * terms.reach[j] * terms.p[j]
        terms.match[j] = 0.0
        for r in range(posterior.columns):
            terms.Q[j, r] -= dt * terms.kappa[j] * posterior.q[r]
            terms.match[j] += power(terms.Q[j, r])
    _record(model, terms, t, 1 - t * posterior.s)


@kernel
def _advance(model: Model, terms: Terms, tolerance: float) -> float:
    return descend(model, terms, step, _notify, 1, tolerance)
