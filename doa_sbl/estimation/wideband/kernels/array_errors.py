"""What a fit leaves of each source at each element, which tells how exact the array is."""

from arrays.jit.compiled import kernel
from arrays.jit.structs import Real2
from doa_sbl.estimation.wideband.kernels.model import NOISES, Bins, Support, apply, place_atoms
from doa_sbl.solvers.algebra import dot, power


@kernel
def score_delays(bins: Bins, support: Support, slope: Real2, information: Real2) -> None:
    """Add up the evidence's slope and information (K, M) in a delay of each source at each element.

    The delay is in radians at the manifold's frequency. It changes C by x a^H + a x^H, with x = j p a_m at element m.
    """
    inverse, excess = bins.matrices[0, 0], bins.matrices[1, 0]
    for f in range(len(bins.ratio)):
        place_atoms(bins, support, f)
        for k in range(len(slope)):
            atom, size = support.vectors[NOISES + k, 0], support.variances[f, NOISES + k] * bins.ratio[f]
            apply(support.inverse[f], atom, inverse)
            apply(support.excess[f], atom, excess)
            whole, scale = dot(atom, inverse).real, 2 * bins.snapshots[f] * size
            for m in range(slope.shape[1]):
                own, crossed = power(atom[m]) * support.inverse[f, m, m].real, atom[m].conjugate() * inverse[m]
                slope[k, m] += scale * (atom[m].conjugate() * excess[m]).imag
                information[k, m] += scale * size * (whole * own - (crossed * crossed).real)
