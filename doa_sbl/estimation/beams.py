"""Weights that take one source's signal from the channels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation.estimate import Estimate


def separating_beams(estimate: Estimate, responses: NDArray[Any], snr: Reals) -> NDArray[np.complex128]:
    """(..., K, M): each passes its source unchanged, and the least of the others and of the noise.

    Args:
        estimate: says which channels are in use.
        responses: (..., M, K) of its sources.
        snr: (K,) their powers over the noise.
    """
    array = estimate._finder.task.array
    gains = np.ones(len(array)) if array.channel_weights is None else array.channel_weights
    gains[estimate.dead_channels] = 0
    adjoint = responses.conj().swapaxes(-1, -2) * gains**2
    weights = np.linalg.solve(adjoint @ responses + np.diag(1 / np.clip(snr, 1e-6, 1e10)), adjoint)
    return weights / (np.einsum("...km,...mk->...k", weights, responses)[..., None] + 1e-100)
