"""The posterior of the active atoms' amplitudes, and the change of one atom's variance.

With noise variance v and variances p, each atom has the ridge v / p, so that an infinite variance is a ridge of 0.
All is held in K x K form. For atom i, with C_i the covariance without it:

    u = v C_i^-1 a = A coupling    s = a^H u    q = u^H Y    t = 1 / (ridge + s)

Changing t by dt adds dt c c^H to `inverse` and dt c q to `mean`, with c the coupling.
"""

from arrays.jit.compiled import inlined
from arrays.jit.structs import Complex1, Complex2, Real1, Struct, zeros
from doa_sbl.solvers.algebra import power


class Posterior(Struct):
    count: int = 0  # K
    columns: int = 0  # R, the columns that hold the data
    snapshots: float = 0.0  # L, the snapshots that they stand for
    weight: Real1  # (R,) one over each column's noise variance
    ridge: Real1  # (K,)
    inverse: Complex2  # (K, K) (A^H A + diag(ridge))^-1, the posterior covariance over v
    mean: Complex2  # (K, R)

    # The atom in hand.
    atom: int = 0
    coupling: Complex1  # (K,), 1 at the atom itself
    q: Complex1  # (R,)
    s: float = 0.0
    t: float = 0.0


def new_posterior(capacity: int, columns: int) -> Posterior:
    return Posterior(
        columns=columns,
        weight=zeros(columns),
        ridge=zeros(capacity),
        inverse=zeros(capacity, capacity, dtype=complex),
        mean=zeros(capacity, columns, dtype=complex),
        coupling=zeros(capacity, dtype=complex),
        q=zeros(columns, dtype=complex),
    )


@inlined
def take_active(posterior: Posterior, i: int) -> None:
    """Take active atom i in hand."""
    inverse, mean, coupling, q = posterior.inverse, posterior.mean, posterior.coupling, posterior.q
    t = inverse[i, i].real
    for k in range(posterior.count):
        coupling[k] = inverse[k, i] * (1 / t)
    for r in range(posterior.columns):
        q[r] = mean[i, r] * (1 / t)
    posterior.atom, posterior.t = i, t
    posterior.s = max(1 / t - posterior.ridge[i], 1e-14 / t)


@inlined
def set_gain(posterior: Posterior, t: float) -> None:
    """Give the atom in hand a new t, from 0 (pruned) to 1 / s (not shrunk)."""
    inverse, mean, coupling, q = posterior.inverse, posterior.mean, posterior.coupling, posterior.q
    for k in range(posterior.count):
        scaled = coupling[k] * (t - posterior.t)
        for j in range(posterior.count):
            inverse[k, j] += scaled * coupling[j].conjugate()
        for r in range(posterior.columns):
            mean[k, r] += scaled * q[r]
    i = posterior.atom
    # The atom's own row is written outright, since a small t reached by subtraction has too few digits to divide by.
    for k in range(posterior.count):
        inverse[k, i] = t * coupling[k]
        inverse[i, k] = inverse[k, i].conjugate()
    for r in range(posterior.columns):
        mean[i, r] = t * q[r]
    posterior.ridge[i] = 0.0 if t * posterior.s > 1 - 1e-15 else 1 / t - posterior.s
    posterior.t = t


@inlined
def match(posterior: Posterior) -> float:
    """|q|^2 of the atom in hand, over the noise variance."""
    weight, q = posterior.weight, posterior.q
    total = 0.0
    for r in range(posterior.columns):
        total += weight[r] * power(q[r])
    return total
