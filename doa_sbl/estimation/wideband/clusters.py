"""Atoms that are one source: it moved, it is wide or near, or the array's errors bend its direction with frequency."""

import math

import numpy as np

from arrays.angles import directions_of, unit_vectors
from arrays.kinds import Reals
from doa_sbl.estimation.wideband.echoes import Likeness
from doa_sbl.estimation.wideband.fit import CLUTTERED, WidebandFit
from doa_sbl.estimation.wideband.kernels.model import NOISES
from doa_sbl.solvers.engine.clusters import BEAM, toward

OVERHEAD = math.radians(80)
_WIDEST = math.radians(22)  # from one atom of a source to the next
_BLUR = 0.5  # rms radians of phase, a quarter of a beam, within which clutter or the array's errors hide a source
_SAME = 0.1  # and within which nothing tells two apart
_FRINGE = 0.05  # of a cluster's power
_IN_TURN = 2.4  # standard deviations between the times at which each of two atoms is the louder
_FAINT, _AT_END = 0.25, 1.0  # an atom with less than this share holds only an end of a path, and needs fewer

Cluster = list[int]


def find_clusters(
    fit: WidebandFit, likeness: Likeness, atoms: list[int], *, by_azimuth: bool, is_narrow: bool
) -> list[Cluster]:
    """These `atoms` of a fit, which come strongest first, source by source.

    `by_azimuth` is for a level array, which hears a talker and the table's reflection as one bearing at two heights.
    Across a band that `is_narrow`, an array's errors are the same, so signals in channels of their own stay apart.
    """
    labels, places = {atom: atom for atom in atoms}, fit.directions.copy()
    if by_azimuth and len(atoms) > 1:
        places[:, 1] = np.where(places[:, 1] > OVERHEAD, math.pi / 2, 0)
    for rank, first in enumerate(atoms):
        for second in atoms[:rank]:
            if math.dist(toward(places[first]), toward(places[second])) > _WIDEST:
                continue
            gap, dispersion = _gap(fit, places, first, second)
            is_blurred = gap < _BLUR and dispersion > CLUTTERED
            is_one = gap < _SAME or is_blurred or (gap < BEAM and _take_turns(fit, likeness, first, second))
            if is_one and not (is_narrow and gap > _SAME and likeness.has_own_band(first, [second])):
                labels = {atom: labels[second] if label == labels[first] else label for atom, label in labels.items()}
    return [[atom for atom in atoms if labels[atom] == label] for label in dict.fromkeys(labels.values())]


def is_fringe(fit: WidebandFit, atoms: Cluster, cluster: Cluster) -> bool:
    """Whether `atoms` are only what a `cluster` leaves over, since its points fit a spread source roughly."""
    if len(cluster) < 2:
        return False
    own, other = (fit.variances[NOISES:][each].sum(axis=0) for each in (atoms, cluster))
    gaps = (_gap(fit, fit.directions, atoms[0], member)[0] for member in cluster)
    return own @ own < _FRINGE * (own @ other) and min(gaps) < BEAM


def centre(directions: Reals, errors: Reals, weights: Reals) -> tuple[Reals, Reals, float]:
    """Of a cluster's directions and standard errors (K, 2): the mean of each, and the rms spread. All in radians."""
    if len(directions) == 1:
        return directions[0], errors[0], 0.0
    weights = (weights + 1e-30) / (weights + 1e-30).sum()
    vectors = unit_vectors(np.degrees(directions))
    mean = weights @ vectors / np.linalg.norm(weights @ vectors)
    azimuth = np.radians(directions_of(mean[None]))[0, 0]
    turns = (directions[:, 0] - azimuth + math.pi) % (2 * math.pi) - math.pi
    offsets = np.column_stack([turns, directions[:, 1] - weights @ directions[:, 1]])
    is_free = errors.any(axis=0)
    direction = np.where(is_free, [azimuth, weights @ directions[:, 1]], directions[0])
    variances = weights @ errors**2 + weights @ offsets**2 * (weights @ weights)
    return direction, np.sqrt(variances) * is_free, math.sqrt(weights @ np.sum((vectors - mean) ** 2, axis=1))


def _gap(fit: WidebandFit, places: Reals, first: int, second: int) -> tuple[float, float]:
    """The rms phase between two atoms, and the dispersion, each at the frequencies that show them."""
    weights = fit.variances[NOISES + first] + fit.variances[NOISES + second] + 1e-30
    weights /= weights.sum()
    turns = 2 * np.sin((places[first] - places[second])[fit.bins.work.axes] / 2)
    gap = math.hypot(*turns * np.maximum(fit.rates[first], fit.rates[second]))
    return gap * math.sqrt(weights @ fit.bins.ratio**2), math.exp(weights @ np.log(fit.dispersion)[fit.bins.groups])


def _take_turns(fit: WidebandFit, likeness: Likeness, first: int, second: int) -> bool:
    """Whether one atom is the louder early in the frame and the other late, as when a source moves between them."""
    loudness = likeness.loudness[[first, second]]
    lead = np.subtract(*(loudness / (loudness.sum(axis=1, keepdims=True) + 1e-300)))
    weights, time = np.maximum([lead, -lead], 0) ** 2, np.arange(len(lead))
    weights /= weights.sum(axis=1, keepdims=True) + 1e-300
    means = weights @ time
    needed = _AT_END if fit.shares[first] < _FAINT * fit.shares[second] else _IN_TURN
    return bool((means[0] - means[1]) ** 2 > needed**2 * (weights @ time**2 - means**2).sum() / 2)
