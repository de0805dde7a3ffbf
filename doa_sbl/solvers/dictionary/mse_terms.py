"""Sums that the rules for the mean squared error share, in the symbols of `solvers/posterior.py`.

With the estimate W Y, changing t adds dt c u^H to W. The normal equations give A^H u = -ridge c at the other atoms.
"""

from arrays.jit.compiled import inlined
from arrays.jit.structs import Complex1
from doa_sbl.solvers.algebra import power
from doa_sbl.solvers.posterior import Posterior


@inlined
def correlate(posterior: Posterior, overlap: Complex1) -> float:
    """Write A^H u for the atom in hand to `overlap`. Returns h = |u|^2."""
    h = posterior.s
    for k in range(posterior.count):
        if k != posterior.atom:
            overlap[k] = -posterior.ridge[k] * posterior.coupling[k]
            h -= posterior.ridge[k] * power(posterior.coupling[k])
    overlap[posterior.atom] = posterior.s
    return max(h, 0.0)


@inlined
def through_inverse(posterior: Posterior, left: Complex1, right: Complex1) -> float:
    """Re(left^H inverse right)."""
    total = 0.0
    for k in range(posterior.count):
        row = 0j
        for j in range(posterior.count):
            row += posterior.inverse[k, j] * right[j]
        total += (left[k].conjugate() * row).real
    return total
