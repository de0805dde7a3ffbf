"""What a fitted model says of directions: of a grid, where one more source would gain, and of its own sources."""

from arrays.band_response import respond_across, take_aim
from arrays.jit.compiled import kernel
from arrays.jit.lane_arrays import complex_lanes
from arrays.jit.lanes import DOUBLES, load, splat, store
from arrays.jit.structs import Complex3, Real1, Real2, Real3
from arrays.response import times
from doa_sbl.estimation.wideband.kernels.model import RESIDUAL, WHITE, Bins, inner, overlaps, weigh


@kernel
def survey(
    bins: Bins, directions: Real2, variances: Real2, cost: Real1, grid: Real2, aims: Real2, out: Real3, beams: Complex3
) -> None:
    """With E = W D W, fill `beams` (4 K, M, F) with a, W a, E a and diag(W) a for each source.

    For `grid` (N, 2) in radians, add the evidence's slope and information in a new atom's variance to `out`
    (2, groups, N). In a single bin their quotient is Tipping and Faul's variance.
    """
    work, groups, count, size = bins.work, bins.groups, len(directions), len(bins.live)
    products, vectors, atom = complex_lanes(work.products), complex_lanes(work.vectors), complex_lanes(work.response)[0]
    inverse, excess = products[WHITE], complex_lanes(work.terms)[WHITE]
    take_aim(directions, work.aims)
    take_aim(grid, aims)
    for f in range(0, len(groups), DOUBLES):
        weigh(bins, variances, f, cost)
        for k in range(count):
            for m in range(size):
                store(beams[k, m], f, vectors[0, k, m])
                store(beams[count + k, m], f, vectors[1, k, m])
                store(beams[2 * count + k, m], f, inner(inverse[m], vectors[1 + RESIDUAL, k]))
                store(beams[3 * count + k, m], f, times(inverse[m, m], vectors[0, k, m]))
        overlaps(products[RESIDUAL], inverse, size if len(grid) else 0, excess)
        snapshots, ratios, response = load(bins.snapshots, f), bins.ratio[f:], work.response[:1]
        for n in range(len(grid)):
            respond_across(work.manifold, ratios, aims[n], work.spare, response)
            slope = weight = splat(0.0)
            for j in range(size):
                real, imag = atom[j]
                half = (real * real + imag * imag) * 0.5
                slope += half * excess[j, j][0]
                weight += half * inverse[j, j][0]
                for i in range(j):
                    pair = times(atom[i], (real, 0.0 - imag))
                    slope += pair[0] * excess[j, i][0] + pair[1] * excess[j, i][1]
                    weight += pair[0] * inverse[j, i][0] + pair[1] * inverse[j, i][1]
            store(work.lanes[0], 0, snapshots * slope * 2.0)
            store(work.lanes[1], 0, snapshots * weight * weight * 4.0)
            for lane in range(min(len(ratios), DOUBLES)):
                out[0, groups[f + lane], n] += work.lanes[0, lane]
                out[1, groups[f + lane], n] += work.lanes[1, lane]
