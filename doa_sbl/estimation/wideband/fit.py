"""Sources and noise fitted to a frame, and what may be said of them."""

import math
from functools import cached_property

import numpy as np

from arrays.band_response import AIM
from arrays.jit.structs import zeros
from arrays.kinds import Complexes, Reals
from doa_sbl.estimation.wideband.kernels.model import NOISES, Bins
from doa_sbl.estimation.wideband.kernels.scan import survey
from doa_sbl.estimation.wideband.kernels.scoring import PLANES, padded, refine
from doa_sbl.estimation.wideband.spectra import median

CLUTTERED = 2.0  # times the misfit of chance
NOWHERE = np.empty((0, 2))
_ORDINARY = 0.04  # radians by which a source turns if the elements are off by that part of the array's radius


def look(bins: Bins, directions: Reals, variances: Reals, grid: Reals = NOWHERE) -> tuple[Reals, Complexes]:
    """What `survey` gives: the slope and information (2, groups, N), and the sources' beams (4, K, M, F)."""
    scores = np.zeros((2, len(bins.edges) - 1, len(grid)))
    beams = np.empty((4 * len(directions), *bins.covariance.shape[1:]), complex)
    survey(bins, directions, variances, np.empty(len(bins.scale)), grid, np.empty((len(grid), AIM)), scores, beams)
    return scores, beams.reshape(4, len(directions), *beams.shape[1:])


class WidebandFit:
    """Moves directions (K, 2), in radians, and variances (2 + K, F) to the best ones near them, in place."""

    def __init__(
        self, bins: Bins, directions: Reals, variances: Reals, tolerance: float = 1.0, *, may_turn: bool = True
    ) -> None:
        self.bins, self.directions, self.variances = bins, directions, variances
        count, parameters = variances.shape[1], len(variances) + may_turn * len(directions) * len(bins.work.axes)
        owners = padded(count) + padded(len(bins.edges) - 1) + padded(1)
        tables = zeros(2 * (parameters + 1) + PLANES, parameters + 1, owners)
        self.cost, self._rates, self._starts = np.empty(count), np.zeros(parameters), bins.edges[:-1]
        self.converged = refine(bins, directions, variances, self.cost, self._rates, tables, tolerance)
        self._misfit, self._reduced = tables[parameters, parameters, :count], tables[parameters + 1 : -PLANES]

    def __len__(self) -> int:
        return len(self.directions)

    def without(self, source: int, *, may_turn: bool = True) -> "WidebandFit":
        """The fit of the other sources."""
        kept = np.delete(self.variances, NOISES + source, axis=0)
        return WidebandFit(self.bins, np.delete(self.directions, source, axis=0), kept, may_turn=may_turn)

    def by_group(self, values: Reals) -> Reals:
        """(..., groups) sums of values (..., F)."""
        return np.add.reduceat(values, self._starts, axis=-1)

    @cached_property
    def shares(self) -> Reals:
        """(K,) each source's part of a bin's power, on average."""
        return self.variances[NOISES:].sum(axis=1) / len(self.cost)

    @cached_property
    def dispersion(self) -> Reals:
        """(groups,) each one's misfit over what chance would leave, from 1.

        A room's response differs from bin to bin and does not average out in time, so the evidence is worth less.
        """
        spare = (self.bins.edges[1:] - self._starts) * (np.count_nonzero(self.bins.live) ** 2 - NOISES) - len(self)
        return np.maximum(self.by_group(self._misfit) / np.maximum(spare, 1), 1.0)

    def gain_over(self, fewer: "WidebandFit") -> float:
        """This fit's log evidence over one of `fewer` sources, at the snapshots that each group is worth."""
        return float((fewer.cost - self.cost) @ (1 / self.dispersion)[self.bins.groups])

    @property
    def rates(self) -> Reals:
        """(K, free angles) rms phase per radian, at the manifold's frequency."""
        return self._rates[len(self.variances) :].reshape(len(self), -1) / self.bins.ratio[-1]

    @cached_property
    def strengths(self) -> Reals:
        """(K, groups) about the evidence lost with each source, once the other variances make up for it."""
        sources = slice(NOISES, len(self.variances))
        information = _symmetric(self.by_group(self._reduced[sources, sources, : len(self.cost)]))
        errors = np.linalg.inv(information).diagonal(0, 1, 2).T
        return self.variances[NOISES:, self._starts] ** 2 / (2 * errors * self.dispersion)

    def standard_errors(self, unevenness: float, beams: Complexes) -> Reals:
        """(K, 2) in radians: the largest of what the misfit, the groups' disagreement and an uneven field imply.

        `unevenness` is the squared slope, in standard deviations, of the strongest reflection that the fit leaves out.
        Another like it may lie within a source's beam, unseen, and pull its angle by as many deviations.
        """
        first, count = self.variances.shape
        groups = self._reduced[first:-1, first:, padded(count) : padded(count) + len(self._starts)]
        information, slopes, looks = _symmetric(groups[:, :-1]), groups[:, -1], groups.shape[2]
        inverse = np.linalg.inv(information.sum(axis=0) + np.eye(len(slopes)) / math.pi**2)
        exact, expected = inverse.diagonal(), np.vecdot(inverse @ (information.T @ self.dispersion), inverse)
        seen = np.square(inverse @ slopes).sum(axis=1) * (looks / max(looks - 1, 1))
        variances = np.maximum(np.maximum(expected, seen), max(unevenness, 1) * exact)
        errors = np.zeros((len(self), 2))
        errors[:, self.bins.work.axes] = np.sqrt(variances.reshape(len(self), -1) + self._from_delays(beams))
        return errors

    def _from_delays(self, beams: Complexes) -> Reals | float:
        """(K, free angles) the variance that the array's errors add to each angle.

        The part of the elements' delays that is a slope turns the source and leaves no misfit. It is taken to be as
        large as the parts that do. If there are none, a misfit is the only sign that the array is not exact.
        """
        bins, size = self.bins, np.count_nonzero(self.bins.live)
        spare = size - 1 - len(bins.work.axes)
        if spare < 1:
            return _ORDINARY**2 * bool(median(self.dispersion) > CLUTTERED)
        # A delay at element m, in radians at the manifold's frequency, changes C by x a^H + a x^H with x = j p a_m.
        crossed, excess, own = beams[0].conj() * beams[1:]
        weights = (self.variances[NOISES:] * bins.ratio)[:, None]
        slope = (excess.imag * weights) @ (2 * bins.snapshots)
        curvature = (crossed.sum(axis=1, keepdims=True) * own - crossed * crossed).real
        information = (curvature * weights**2) @ (2 * bins.snapshots) + 1 / math.pi**2
        seen = np.maximum((slope**2 / information - 1) / information @ bins.live, 0)
        widening = 1 + 4 / spare**2 + 2 / spare  # so few parts give only a rough size, as in Student's t
        return (widening * (size - 1) ** 2 / size**3 / spare * seen)[:, None] / (self.rates**2 + 1e-30)


def _symmetric(upper: Reals) -> Reals:
    """Matrices (groups, P, P) from upper triangles (P, P, groups) with zeros below."""
    return np.where(upper.T, upper.T, upper.transpose(2, 0, 1))
