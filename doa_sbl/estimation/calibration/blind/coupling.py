"""What coupling is likely, where frames of unknown sources leave it open."""

import numpy as np

from arrays.kinds import Complexes
from arrays.sensor_array import SensorArray
from doa_sbl.estimation.calibration.mixing import neighbourhood

_MOST_NEIGHBOURS, _MOST_ENTRIES = 24, 600
_USUAL = 0.15  # between neighbours, as a share of the amplitude
_SHARED = 0.95  # of its variance, by all pairs that are equally far apart


class CouplingPrior:
    """Pairs that are equally far apart couple much alike.

    Some couplings only move the directions, and leave no misfit: they stretch a line's scale, or turn a ring. None of
    them is alike for all such pairs, so this holds the directions in place.

    Attributes:
        nearest: (M, K) the elements that may couple into each, itself first. K is 1 on a very large array.
    """

    def __init__(self, array: SensorArray) -> None:
        count = max(min(_MOST_NEIGHBOURS, _MOST_ENTRIES // len(array)), 1)
        nearest, variances = neighbourhood(array)
        self.nearest, variances = nearest[:, :count], variances[:, :count]
        is_pair = ((np.arange(self.nearest.shape[1]) > 0) & array.in_use[:, None]).ravel()
        spreads = _USUAL * np.sqrt(variances.ravel())
        is_alike = np.isclose(spreads[:, None], spreads, rtol=0.02) & is_pair & is_pair[:, None]
        likeness = _SHARED * is_alike + (1 - _SHARED) * np.eye(len(spreads))
        values, vectors = np.linalg.eigh(likeness)  # near ties can leave it indefinite
        scaled = vectors * (is_pair / spreads)[:, None]
        self._precision = scaled / np.maximum(values, 1 - _SHARED) @ scaled.T
        weights = 1 if array.channel_weights is None else array.channel_weights
        given = np.ones(len(array)) if array.calibration is None else array.calibration.gains * weights
        self._given = np.where(given == 0, 1, given)

    def precision(self, gains: Complexes) -> Complexes:
        """(M K, M K) of a correction's entries, for its `gains` (M,). Coupling comes before any channel's gain."""
        whole = np.where(np.abs(gains) < 1e-6, 1, gains) * self._given
        factors = (self._given[self.nearest] / whole[:, None]).ravel()
        return factors.conj()[:, None] * self._precision * factors
