"""Atoms that share a beam, and those among them that are one spread source."""

import math

from arrays.jit.compiled import inlined, routine
from arrays.jit.structs import Indices, Real1
from doa_sbl.solvers.algebra import dot, erase, power, subtract
from doa_sbl.solvers.engine.fit import Fit
from doa_sbl.solvers.engine.problem import AZIMUTH, ELEVATION, Plan, Problem, Sources
from doa_sbl.solvers.engine.subspace import Subspace, has_cliff
from doa_sbl.solvers.hermitian import Hermitian, diagonalise, eigenvalue

BEAM = 2.26  # rms radians of phase within which atoms are neighbours: a beamwidth and a quarter
_LEVEL = 0.4  # of a neighbour's power: no valley, only a ripple
SPARSE = 0.2  # squared coherence below which atoms can neither cancel nor make up for each other
_UNHEARD = 0.03  # of their power, which atoms that cancel leave in the plain beam
_FEWEST_NODES = 3  # two atoms fit a spread source no better than a pair of points does
_STEADY = 0.3  # the second fall of its eigenvalues over the first; what leaks into a single signal falls much less
_BORROWED = 0.25  # of the last raised eigenvalue
_TAPERED = 0.15  # of a cloud's first eigenvalue: its last is weaker, unlike that of points which the array resolves


@inlined
def toward(place: Real1) -> tuple[float, float, float]:
    """The unit vector to a place."""
    level, up = (math.cos(place[ELEVATION]), math.sin(place[ELEVATION])) if place[ELEVATION] else (1.0, 0.0)
    return level * math.cos(place[AZIMUTH]), level * math.sin(place[AZIMUTH]), up


@inlined
def phase_variance(plan: Plan, vector: tuple[float, float, float]) -> float:
    """The variance, over the elements, of the phase that a difference of unit vectors gives."""
    total = 0.0
    for i in range(3):
        for j in range(3):
            total += vector[i] * plan.moments[i, j] * vector[j]
    return total


@routine
def separation(plan: Plan, first: Real1, second: Real1) -> float:
    """Of two places, in squared rms radians of phase."""
    a, b = toward(first), toward(second)
    return phase_variance(plan, (a[0] - b[0], a[1] - b[1], a[2] - b[2]))


@routine
def label_clusters(plan: Plan, sources: Sources, powers: Real1, labels: Indices) -> int:
    """Give each atom the index of the first in its cluster. Returns the number of clusters.

    An atom joins its strongest neighbour and any of about its own power, so clusters part at the valleys.
    """
    clusters = sources.count
    for k in range(sources.count):
        labels[k] = k
    for k in range(sources.count):
        strongest = k
        for i in range(sources.count):
            if i != k and powers[i] >= powers[k] and separation(plan, sources.places[i], sources.places[k]) < BEAM**2:
                strongest = i if powers[i] > powers[strongest] else strongest
                if powers[k] > _LEVEL * powers[i]:
                    clusters -= _join(labels[: sources.count], labels[i], labels[k])
        clusters -= _join(labels[: sources.count], labels[strongest], labels[k])
    return clusters


@inlined
def _join(labels: Indices, first: int, second: int) -> bool:
    for k in range(len(labels) if first != second else 0):
        labels[k] = min(first, second) if labels[k] == max(first, second) else labels[k]
    return first != second


@routine
def find_centre(sources: Sources, weights: Real1, out: Real1) -> float:
    """Fill the angles of `out` with the atoms' mean direction under `weights`. Returns the weights' sum."""
    x = y = z = total = 0.0
    for k in range(sources.count):
        if weights[k]:
            u = toward(sources.places[k])
            x, y, z, total = x + weights[k] * u[0], y + weights[k] * u[1], z + weights[k] * u[2], total + weights[k]
    out[AZIMUTH], out[ELEVATION] = math.atan2(y, x), math.atan2(z, math.hypot(x, y))
    return total


@routine
def find_powers(problem: Problem, fit: Fit, sources: Sources, powers: Real1) -> None:
    """Each evaluated source's energy per element, in the units of the subspace."""
    for k in range(sources.count):
        powers[k] = 1e-300
        for r in range(problem.columns):
            powers[k] += power(fit.posterior.mean[k, r]) / problem.scales[r] ** 2


@routine
def find_heard_powers(problem: Problem, fit: Fit, sources: Sources, powers: Real1) -> bool:
    """`find_powers`, but low for atoms toward which the plain beam hears next to nothing. True if there are any.

    Such atoms cancel each other at any amplitude, to fit a faint pattern that no direction has, as coupling leaves it.
    """
    find_powers(problem, fit, sources, powers)
    if sources.crowding < SPARSE:
        return False
    beams, loudest, is_any = fit.spare, 0.0, False
    for k in range(sources.count):
        beams[k] = 1e-300
        for r in range(problem.columns):
            beams[k] += power(dot(fit.atoms[k, 0], problem.data[r])) / (fit.coherence[k, k] * problem.scales[r] ** 2)
        loudest = max(loudest, beams[k])
    for k in range(sources.count):
        if beams[k] < _UNHEARD * min(loudest, powers[k]):
            powers[k], cloud, is_any = beams[k], sources.cloud[k], True
            for i in range(sources.count):  # and they are no spread source
                sources.cloud[i] *= sources.cloud[i] != cloud
    return is_any


@routine
def mark_clouds(
    problem: Problem, subspace: Subspace, fit: Fit, sources: Sources, powers: Real1, labels: Indices, eigen: Hermitian
) -> bool:
    """Mark the evaluated atoms that stand for a spread source. True if there are any.

    They fit it as the nodes of a quadrature would. Its eigenvalues fall steadily until the noise hides the next, while
    those of as many points end abruptly, and echoes or a near source have only one.
    """
    if min(subspace.rank, sources.count) < _FEWEST_NODES:
        return False
    find_powers(problem, fit, sources, powers)
    label_clusters(problem.plan, sources, powers, labels)
    hidden, is_found = subspace.values[subspace.rank], False
    for r in range(problem.columns):
        hidden = max(hidden, sources.misfit[r] / problem.scales[r] ** 2)
    for first in range(sources.count):
        nodes = 0
        for k in range(sources.count):
            nodes += labels[k] == first
        if nodes < _FEWEST_NODES:
            continue
        _decompose_cluster(problem, fit, labels[: sources.count], first, eigen)
        seen = 0
        while seen < eigen.order and eigenvalue(eigen, seen) > subspace.values[subspace.rank] / 2:
            seen += 1
        if seen < _FEWEST_NODES or _is_borrowed(subspace, eigen):
            continue
        last = eigenvalue(eigen, seen - 1)
        is_steady = eigenvalue(eigen, 1) ** 2 > _STEADY * eigenvalue(eigen, 0) * eigenvalue(eigen, 2)
        if is_steady and last < _TAPERED * eigenvalue(eigen, 0) and last**2 / eigenvalue(eigen, seen - 2) < 4 * hidden:
            is_found = True
            for k in range(sources.count):
                sources.cloud[k] += (first + 1) * (labels[k] == first)
    return is_found


@inlined
def _is_borrowed(subspace: Subspace, eigen: Hermitian) -> bool:
    """Whether the frame lacks the cluster's second eigenvalue. Errors borrow their waveforms from other sources."""
    return has_cliff(subspace) and eigenvalue(eigen, 1) < _BORROWED * subspace.values[subspace.rank - 1]


@inlined
def _decompose_cluster(problem: Problem, fit: Fit, labels: Indices, label: int, eigen: Hermitian) -> None:
    """The eigenvalues of the signal that the atoms with this label make together."""
    signal, mean, scales, eigen.order = problem.spare, fit.posterior.mean, problem.scales, problem.columns
    for r in range(problem.columns):
        erase(signal)
        erase(eigen.matrix[r])
        for k in range(len(labels)):
            if labels[k] == label:
                subtract(signal, -mean[k, r] / scales[r], fit.atoms[k, 0])
        for k in range(len(labels)):
            if labels[k] == label:
                overlap = dot(fit.atoms[k, 0], signal)
                for other in range(r + 1):
                    eigen.matrix[r, other] += overlap * mean[k, other].conjugate() / scales[other]
    diagonalise(eigen)
