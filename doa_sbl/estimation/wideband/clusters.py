"""Atoms that are one source: it moved, it is wide or near, or the array's errors bend its direction with frequency."""

import math

import numpy as np
from numpy.typing import NDArray

from arrays.angles import directions_of, unit_vectors
from arrays.kinds import Reals
from doa_sbl.estimation.wideband.echoes import Likeness
from doa_sbl.estimation.wideband.fit import CLUTTERED, WidebandFit
from doa_sbl.estimation.wideband.kernels.model import NOISES

OVERHEAD = math.radians(80)
_WIDEST = math.radians(22)  # from one atom of a source to the next
_BEAM = 2.26  # rms radians of phase: a beamwidth and a quarter
_BLUR = 0.5  # and a quarter of one, within which clutter or the array's errors hide a second source
_SAME = 0.1  # and within which nothing tells two apart
_FRINGE = 0.02  # of a cluster's power
_IN_TURN = 2.4  # standard deviations between the times at which each of two atoms is the louder

Cluster = NDArray[np.intp]


def find_clusters(
    fit: WidebandFit, likeness: Likeness, atoms: NDArray[np.intp], *, by_azimuth: bool, is_narrow: bool
) -> list[Cluster]:
    """These `atoms` of a fit, source by source.

    `by_azimuth` is for a level array, which hears a talker and the table's reflection as one bearing at two heights.
    Across a band that `is_narrow`, an array's errors are the same, so signals in channels of their own stay apart.
    """
    labels, places = np.arange(len(fit)), fit.directions.copy()
    if by_azimuth:
        places[:, 1] = np.where(places[:, 1] > OVERHEAD, math.pi / 2, 0)
    vectors = unit_vectors(np.degrees(places))
    for rank, first in enumerate(atoms):
        for second in atoms[:rank]:
            if np.linalg.norm(vectors[first] - vectors[second]) > _WIDEST:
                continue
            gap, dispersion = _gap(fit, places, first, second)
            is_blurred = gap < _BLUR and dispersion > CLUTTERED
            is_one = gap < _SAME or is_blurred or (gap < _BEAM and _take_turns(likeness, first, second))
            if is_one and not (is_narrow and gap > _SAME and likeness.has_own_band(first, np.array([second]))):
                labels[labels == labels[first]] = labels[second]
    return [atoms[labels[atoms] == label] for label in dict.fromkeys(labels[atoms])]


def is_fringe(fit: WidebandFit, atoms: Cluster, cluster: Cluster) -> bool:
    """Whether `atoms` are only what a `cluster` leaves over, since its points fit a spread source roughly."""
    if len(cluster) < 2:
        return False
    own, other = (fit.variances[:, NOISES + each].sum(axis=1) for each in (atoms, cluster))
    gaps = (_gap(fit, fit.directions, atoms[0], member)[0] for member in cluster)
    return own @ own < _FRINGE * (own @ other) and min(gaps) < _BEAM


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
    starts, pair = fit.bins.edges[:-1], [first, second]
    weights = fit.variances[starts][:, NOISES:][:, pair].sum(axis=1) * np.diff(fit.bins.edges) + 1e-30
    weights /= weights.sum()
    ratio = math.sqrt(weights @ (fit.by_group(fit.bins.ratio**2) / np.diff(fit.bins.edges)))
    turns = 2 * np.sin((places[first] - places[second])[fit.bins.axes] / 2)
    return ratio * math.hypot(*(turns * fit.rates[pair].max(axis=0))), math.exp(weights @ np.log(fit.dispersion))


def _take_turns(likeness: Likeness, first: int, second: int) -> bool:
    """Whether one atom is the louder early in the frame and the other late, as when a source moves between them."""
    loudness = likeness.loudness[[first, second]]
    lead = np.subtract(*(loudness / (loudness.sum(axis=1, keepdims=True) + 1e-300)))
    weights, time = np.maximum([lead, -lead], 0) ** 2, np.arange(len(lead))
    weights /= weights.sum(axis=1, keepdims=True) + 1e-300
    means = weights @ time
    return bool(np.ptp(means) ** 2 > _IN_TURN**2 * np.mean(weights @ time**2 - means**2))
