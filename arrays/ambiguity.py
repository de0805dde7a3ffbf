"""Directions that look the same to an array: grating lobes, front and back, above and below."""

import functools
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.angles import unit_vectors, wrap
from arrays.grids import nearest_points
from arrays.kinds import Reals
from arrays.sectors import cut_sectors
from arrays.sensor_array import SensorArray
from arrays.view import Limits, asked_view, extent

FRONT_BACK, ABOVE_BELOW, GRATING = "front and back", "above and below", "grating lobe"

# Likeness is the squared cosine between two responses. At 0.98, one snapshot needs some 20 dB to tell them apart.
ALIKE = 0.98
_ROUGHLY_ALIKE = 0.7  # what the nearest point of the search grid keeps of a twin's likeness
_APART = np.radians(1.0)  # nearer directions count as one
_STEPS = 14
_PIECE = 1 << 20  # values in a work array
_PROBES, _SAMPLED, _CHECKED = 128, 1024, 16


class TwinFinder:
    """Searches one array's field of view for twins. Threads may share it."""

    def __init__(self, array: SensorArray, azimuth: Limits = None, elevation: Limits = None) -> None:
        self._array, self.view = array.centred(), asked_view(array, azimuth, elevation)
        if azimuth is not None or elevation is not None:
            self.view = replace(self.view, normal=None)  # what was asked for counts, even behind a panel
        self._axes = extent(array)
        self._sectors = cut_sectors(self._array, self.view)
        self._grid = self._sectors.directions[self._sectors.is_inside]

    def twins(self, directions: ArrayLike, alike: float = ALIKE) -> list[Reals]:
        """For each of the directions (K, 2) in degrees, its twins (T, 2), nearest first."""
        sources = np.reshape(directions, (-1, 2)).astype(float)
        owners, found, _ = self._search(sources, alike)
        vectors, starts = unit_vectors(found), np.searchsorted(owners, np.arange(len(sources) + 1))
        twins = []
        for source, start, stop in zip(unit_vectors(sources), starts[:-1], starts[1:], strict=True):
            order = start + np.argsort(-vectors[start:stop] @ source)
            is_repeat = np.tril(vectors[order] @ vectors[order].T > np.cos(_APART), -1).any(axis=1)
            twins.append(found[order[~is_repeat]])
        return twins

    def kinds(self, directions: Reals) -> set[str]:
        """The kinds of twin that the sources (K, 2) have, from a bounded number of those most likely to have one."""
        probes, risks = self._risks
        if not (len(directions) and risks.any()):
            return set()
        sample = directions[:: 1 + len(directions) // _SAMPLED]
        risk = risks[nearest_points(probes, sample)]
        if not risk.any():
            return set()
        suspects = sample[np.argsort(-risk, kind="stable")[: min(_CHECKED, np.count_nonzero(risk))]]
        owners, found, _ = self._search(suspects, ALIKE)
        shifts = unit_vectors(found) - unit_vectors(suspects[owners])
        is_mirror = np.abs(shifts @ self._axes.T).max(axis=1, initial=0) < 0.05 * np.linalg.norm(shifts, axis=1)
        is_vertical = np.abs(shifts[:, 2]) > np.hypot(shifts[:, 0], shifts[:, 1])
        return set(np.where(is_mirror, np.where(is_vertical, ABOVE_BELOW, FRONT_BACK), GRATING).tolist())

    @functools.cached_property
    def _risks(self) -> tuple[Reals, Reals]:
        """Probe directions (P, 2), and for each the likeness of a second lobe, or 0 if none comes near a twin's."""
        count = int(np.clip(200 * _PIECE // (len(self._grid) * len(self._array)), 8, _PROBES))
        probes = self._grid[np.unique(np.linspace(0, len(self._grid) - 1, count).round().astype(int))]
        owners, _, likeness = self._search(probes, 0.85)
        risks = np.zeros(len(probes))
        np.maximum.at(risks, owners, likeness)
        return probes, risks

    def _search(self, sources: Reals, alike: float) -> tuple[NDArray[np.intp], Reals, Reals]:
        """Peaks of likeness away from their source, with repeats: the source's index, the direction and the height."""
        parts = [(np.empty(0, np.intp), np.empty((0, 2)), np.empty(0))]
        size = len(self._array)
        step = max(_PIECE // max(len(self._grid), size * len(self._sectors.shifts)), 1)
        for first in range(0, len(sources), step):
            wanted = self._unit_atoms(sources[first : first + step]).conj()
            rows, points = np.nonzero(self._sectors.likeness(wanted.conj()) > _ROUGHLY_ALIKE)
            for piece in np.array_split(np.arange(len(rows)), 1 + len(rows) * size // _PIECE):
                owners = first + rows[piece]
                parts.append((owners, *self._climb(self._grid[points[piece]], sources[owners], wanted[rows[piece]])))
        owners, found, likeness = map(np.concatenate, zip(*parts, strict=True))
        found[:, 0] = wrap(found[:, 0])
        keep = likeness >= alike
        if self.view.normal is not None:
            keep &= unit_vectors(found) @ self.view.normal >= 0
        return owners[keep], found[keep], likeness[keep]

    def _climb(self, found: Reals, sources: Reals, wanted: NDArray[np.complex128]) -> tuple[Reals, Reals]:
        """Gauss-Newton from each start (C, 2) to the peak of its lobe. One that ends at its source gets likeness 0."""
        spans = (self.view.azimuth, self.view.elevation)
        is_free = np.array([span.is_free for span in spans])
        low, high = np.array([(-np.inf, np.inf) if span.high - span.low == 360 else span[:2] for span in spans]).T
        likeness, active, homes = np.zeros(len(found)), np.arange(len(found)), unit_vectors(sources)
        for _ in range(_STEPS):
            active = active[np.sum(unit_vectors(found[active]) * homes[active], axis=1) < np.cos(_APART)]
            if not len(active):
                break
            response = self._array.response(*found[active].T)
            response /= np.linalg.norm(response[0], axis=0)
            slopes = response[1:] - response[0] * np.sum(response[0].conj() * response[1:], axis=1, keepdims=True)
            slopes *= is_free[:, None, None]
            match = np.einsum("cm,mc->c", wanted[active], response[0])
            gradient = (np.einsum("cm,imc->ci", wanted[active], slopes) / match[:, None]).real
            curvature = np.einsum("imc,jmc->cij", slopes.conj(), slopes).real + 1e-9 * np.eye(2)
            step = np.degrees(np.linalg.solve(curvature, gradient[..., None])[..., 0])
            moved = np.clip(found[active] + np.clip(step, -10, 10), low, high)
            has_arrived = np.abs(moved - found[active]).max(axis=1) < 0.02
            found[active] = moved
            likeness[active[has_arrived]] = np.abs(match[has_arrived]) ** 2
            active = active[~has_arrived]
        return found, likeness

    def _unit_atoms(self, directions: Reals) -> NDArray[np.complex128]:
        atoms = self._array.steering(*directions.T)
        return (atoms / np.linalg.norm(atoms, axis=0)).T


def twin_finder(array: SensorArray, azimuth: Limits = None, elevation: Limits = None) -> TwinFinder:
    """A `TwinFinder`, kept for the next call with the same array object and limits."""
    return _cached(array, *(None if limits is None else tuple(np.ravel(limits)) for limits in (azimuth, elevation)))


_cached = functools.lru_cache(maxsize=8)(TwinFinder)


def find_twins(
    array: SensorArray, directions: ArrayLike, azimuth: Limits = None, elevation: Limits = None
) -> list[Reals]:
    """For each of the directions (K, 2) in degrees, the others (T, 2) within the limits that look the same.

    The limits are those of `field_of_view`, but count in full even where the array cannot tell their parts apart.
    """
    return twin_finder(array, azimuth, elevation).twins(directions)
