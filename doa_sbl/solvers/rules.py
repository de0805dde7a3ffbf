"""The rules that choose one atom's variance, in the symbols of `posterior.py`.

Each risk changes with t as -2 t b1 + t^2 b2, so a rule is its pair (b1, b2) and all share one three-case step.
"""

from arrays.jit.compiled import inlined, routine
from doa_sbl.solvers.algebra import power
from doa_sbl.solvers.posterior import Posterior, match, set_gain, take_active

SBL, SURE_Z = range(2)

# t s of an atom that a rule prunes but that keeps its place: small enough to ignore, large enough to come back from.
DORMANT = 1e-7


@inlined
def best_gain(b1: float, b2: float, s: float) -> float:
    """The t in [0, 1 / s] that minimises the risk: pruned, shrunk, or not shrunk."""
    if b1 <= 0:
        return 0.0
    return b1 / b2 if b1 * s < b2 else 1 / s


@inlined
def coefficients(rule: int, posterior: Posterior) -> tuple[float, float]:
    """(b1, b2) for the atom in hand, over the noise variance."""
    matched, s = match(posterior), posterior.s
    if rule == SBL:  # Tipping and Faul's update, which is also component-wise SURE_x
        return matched - posterior.snapshots * s, s * matched

    # SURE_z takes h = |u|^2 and g = v u^H C_i^-1 Y. The normal equations give both without the atoms themselves.
    coupling, ridge, mean, q, weight = (
        posterior.coupling,
        posterior.ridge,
        posterior.mean,
        posterior.q,
        posterior.weight,
    )
    h, g_q = s, matched
    for k in range(posterior.count):
        if k != posterior.atom:
            h -= ridge[k] * power(coupling[k])
            for r in range(posterior.columns):
                without = mean[k, r] - coupling[k] * q[r] * posterior.t
                g_q += weight[r] * ridge[k] * (without * (coupling[k] * q[r]).conjugate()).real
    h = max(h, 0.0)
    return g_q - posterior.snapshots * h, h * matched


@routine
def sweep(rule: int, posterior: Posterior) -> float:
    """Update each active atom's variance in turn. Returns the largest change of t s, an atom's share of a full fit."""
    largest = 0.0
    for i in range(posterior.count):
        take_active(posterior, i)
        b1, b2 = coefficients(rule, posterior)
        t = max(best_gain(b1, b2, posterior.s), DORMANT / posterior.s)
        largest = max(largest, abs(t - posterior.t) * posterior.s)
        set_gain(posterior, t)
    return largest
