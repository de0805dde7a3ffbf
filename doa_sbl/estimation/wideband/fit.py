"""A support fitted to a frame, and what may be said of it."""

import math
from functools import cached_property

import numpy as np

from arrays.kinds import Reals
from doa_sbl.estimation.wideband.kernels.array_errors import score_delays
from doa_sbl.estimation.wideband.kernels.model import NOISES, Bins, new_support
from doa_sbl.estimation.wideband.kernels.scan import scan
from doa_sbl.estimation.wideband.kernels.scoring import new_steps, refine

CLUTTERED = 2.0  # times the misfit of chance
_ORDINARY = 0.04  # radians by which a source turns if the elements are off by that part of the array's radius
_LOOKS = 6.0  # independent errors that a band holds, at most: a room or a housing bends neighbouring groups alike


class WidebandFit:
    """The best directions (K, 2), in radians, and variances (F, 2 + K) near the given ones."""

    def __init__(
        self, bins: Bins, directions: Reals, variances: Reals, tolerance: float = 1.0, *, may_turn: bool = True
    ) -> None:
        self.bins, self.support = bins, new_support(bins, directions, variances)
        self.directions, self.variances = self.support.directions, self.support.variances
        self._steps = new_steps(bins, self.support)
        self.converged = refine(bins, self.support, self._steps, tolerance, may_turn)

    def __len__(self) -> int:
        return len(self.directions)

    def without(self, source: int, *, may_turn: bool = True) -> "WidebandFit":
        """The fit of the other sources."""
        kept = np.delete(self.variances, NOISES + source, axis=1)
        return WidebandFit(self.bins, np.delete(self.directions, source, axis=0), kept, may_turn=may_turn)

    def by_group(self, values: Reals) -> Reals:
        """(G,) sums of values (F,)."""
        return np.add.reduceat(values, self.bins.edges[:-1])

    @cached_property
    def shares(self) -> Reals:
        """(K,) each source's part of a bin's power, on average."""
        return self.variances[:, NOISES:].mean(axis=0)

    @cached_property
    def dispersion(self) -> Reals:
        """(G,) each group's misfit over what chance would leave, from 1.

        A room's response differs from bin to bin and does not average out in time, so the evidence is worth less.
        """
        spare = np.maximum(np.diff(self.bins.edges) * (len(self.bins.live) ** 2 - NOISES) - len(self), 1)
        return np.maximum(self.by_group(self.support.misfit) / spare, 1.0)

    def gain_over(self, fewer: "WidebandFit") -> float:
        """This fit's log evidence over one of `fewer` sources, at the snapshots that each group is worth."""
        return float(np.sum(self.by_group(fewer.support.cost - self.support.cost) / self.dispersion))

    @property
    def rates(self) -> Reals:
        """(K, free angles) rms phase per radian, at the manifold's frequency."""
        rates = self.support.rates[self.variances.shape[1] :] / self.bins.ratio[-1]
        return rates.reshape(len(self), len(self.bins.axes))

    @cached_property
    def strengths(self) -> Reals:
        """(G, K) about the evidence that would be lost with each source, once the other variances make up for it."""
        sources = slice(NOISES, NOISES + len(self))
        information = _symmetric(np.add.reduceat(self._steps.bins[:, sources, sources], self.bins.edges[:-1]))
        errors = np.einsum("gkk->gk", np.linalg.inv(information))
        return self.variances[self.bins.edges[:-1], sources] ** 2 / errors / self.dispersion[:, None] / 2

    def scan(self, grid: Reals) -> tuple[Reals, Reals]:
        """The evidence's slope and information (G, N) in the variance of one more atom, for `grid` (N, 2)."""
        slope, information = np.zeros((2, len(self.bins.edges) - 1, len(grid)))
        scan(self.bins, self.support, grid, slope, information)
        return slope, information + 1e-300

    def standard_errors(self, unevenness: float) -> Reals:
        """(K, 2) in radians: the largest of what the misfit, the groups' disagreement and an uneven field imply.

        `unevenness` is the squared slope, in standard deviations, of the strongest reflection that the fit leaves out.
        Another like it may lie within a source's beam, unseen, and pull its angle by as many deviations.
        """
        first = self.variances.shape[1]
        information, slopes = _symmetric(self._steps.groups[:, first:, first:-1]), self._steps.groups[:, first:, -1]
        inverse = np.linalg.inv(information.sum(axis=0) + np.eye(slopes.shape[1]) / math.pi**2)
        expected = np.diag(inverse @ np.tensordot(self.dispersion, information, 1) @ inverse)
        seen = ((slopes @ inverse) ** 2).sum(axis=0) * len(slopes) / max(len(slopes) - 1, 1)
        errors = np.zeros((len(self), 2))
        variances = np.maximum(np.maximum(expected, seen), max(unevenness, 1) * np.diag(inverse))
        lasting = np.maximum(seen - np.diag(inverse) * 2, 0) * len(slopes) / _LOOKS
        variances = np.maximum(variances, lasting).reshape(len(self), len(self.bins.axes))
        errors[:, self.bins.axes] = np.sqrt(variances + self._from_delays())
        return errors

    def _from_delays(self) -> Reals:
        """(K, free angles) the variance that the array's errors add to each angle.

        The part of the elements' delays that is a slope turns the source and leaves no misfit. It is taken to be as
        large as the parts that do. If there are none, a misfit is the only sign that the array is not exact.
        """
        size = len(self.bins.live)
        spare = size - 1 - len(self.bins.axes)
        if spare < 1:
            return np.full_like(self.rates, _ORDINARY**2 * (np.median(self.dispersion) > CLUTTERED))
        slope, information = np.zeros((2, len(self), size))
        score_delays(self.bins, self.support, slope, information)
        information += 1 / math.pi**2
        seen = np.maximum(np.sum((slope**2 / information - 1) / information, axis=1), 0) * ((size - 1) / size) ** 2
        widening = 1 + 4 / spare**2 + 2 / spare  # so few parts give only a rough size, as in Student's t
        return (widening * seen / spare / size)[:, None] / (self.rates**2 + 1e-30)


def _symmetric(upper: Reals) -> Reals:
    """Matrices (G, P, P) from their upper triangles, with zeros below."""
    return upper + np.triu(upper, 1).swapaxes(1, 2)
