"""Sums over many directions: what one more source would gain, and the coherence of a diffuse field."""

from arrays.jit.compiled import kernel
from arrays.jit.structs import Complex2, Complex3, Real1, Real2
from arrays.response import Manifold, respond_at
from doa_sbl.estimation.wideband.kernels.model import Bins, Support, apply, gather
from doa_sbl.solvers.algebra import dot, subtract


@kernel
def scan(bins: Bins, support: Support, grid: Real2, slope: Real2, information: Real2) -> None:
    """Add up the evidence's slope and information (G, N) in a new atom's variance, for `grid` (N, 2) in radians.

    In a single bin their quotient is Tipping and Faul's variance.
    """
    atom, out = bins.matrices[0, 0], bins.matrices[1, 0]
    for g in range(len(bins.edges) - 1):
        for f in range(bins.edges[g], bins.edges[g + 1]):
            for n in range(len(grid)):
                respond_at(bins.manifold, bins.ratio[f], grid[n, 0], grid[n, 1], bins.response)
                gather(bins, 0, atom)
                apply(support.excess[f], atom, out)
                slope[g, n] += bins.snapshots[f] * dot(atom, out).real
                apply(support.inverse[f], atom, out)
                information[g, n] += bins.snapshots[f] * dot(atom, out).real ** 2


@kernel
def add_coherence(manifold: Manifold, ratio: Real1, directions: Real2, response: Complex2, out: Complex3) -> None:
    """Add the mean of a a^H over `directions` (N, 2), transposed, to `out` (F, M, M). `response` is work space."""
    for f in range(len(ratio)):
        for n in range(len(directions)):
            respond_at(manifold, ratio[f], directions[n, 0], directions[n, 1], response)
            for j in range(response.shape[1]):
                subtract(out[f, j], -response[0, j].conjugate() / len(directions), response[0])
