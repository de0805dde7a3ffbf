"""A support fitted to a frame, and what may be said of it."""

import math
from functools import cached_property

import numpy as np

from arrays.kinds import Reals
from doa_sbl.estimation.wideband.kernels.model import NOISES, Bins, new_support
from doa_sbl.estimation.wideband.kernels.scan import scan
from doa_sbl.estimation.wideband.kernels.scoring import new_steps, refine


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

    def without(self, source: int) -> "WidebandFit":
        """The fit of the other sources."""
        kept = np.delete(self.variances, NOISES + source, axis=1)
        return WidebandFit(self.bins, np.delete(self.directions, source, axis=0), kept)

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

    def gain_over(self, fewer: "WidebandFit", smear: Reals) -> float:
        """This fit's log evidence over one of `fewer` sources, less what the plan's `smear` could account for."""
        missed = smear * fewer.variances[:, NOISES:].sum(axis=1) / fewer.variances[:, :NOISES].sum(axis=1)
        allowance = self.by_group(self.bins.snapshots * (missed - np.log1p(missed)))
        gains = self.by_group(fewer.support.cost - self.support.cost)
        return float(np.sum((gains - np.clip(gains, 0, allowance)) / self.dispersion))

    @property
    def rates(self) -> Reals:
        """(K, free angles) rms phase per radian, in the highest bin."""
        return self.support.rates[self.variances.shape[1] :].reshape(len(self), len(self.bins.axes))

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
        errors[:, self.bins.axes] = np.sqrt(variances).reshape(len(self), len(self.bins.axes))
        return errors


def _symmetric(upper: Reals) -> Reals:
    """Matrices (G, P, P) from their upper triangles, with zeros below."""
    return upper + np.triu(upper, 1).swapaxes(1, 2)
