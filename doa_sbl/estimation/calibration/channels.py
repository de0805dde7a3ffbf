"""Which channels work, and how noisy each is, over all captures of a calibration."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from doa_sbl.estimation.calibration.reference import STEADY, Reference
from doa_sbl.model.errors import CaptureError, InputError

_DEAF = 0.01  # of the median channel's SNR
_HEARD = 8.0  # a channel's SNR times its snapshots; noise alone gives about 1 a capture
_FACING = 3e-3  # of the median element's power, in the ideal response
_NOISE_RANGE = 1e3  # either way from the median


def noise_levels(
    references: Sequence[Reference], ideal: NDArray[np.complex128], used: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """(M,) relative noise powers, infinite for a channel that is dead or not `used`. `ideal` is (N, M)."""
    expected = np.mean(np.abs(ideal) ** 2, axis=0)
    if (blind := np.flatnonzero(used & (expected < _FACING * np.median(expected)))).size:
        raise InputError(
            f"Element {blind[0]} (from 0) hardly hears that direction, so its gain cannot be found there. "
            "Add captures from other directions."
        )
    counts = np.array([reference.snapshots for reference in references])
    snr = np.array([np.abs(reference.signature) ** 2 / reference.noise for reference in references])
    relative = np.mean(snr / snr.mean(axis=1, keepdims=True), axis=0) / np.maximum(expected, 1e-300)
    is_live = used & (relative > _DEAF * np.median(relative[used]))
    if counts.min() >= STEADY:
        is_live &= counts @ snr > _HEARD + 2 * len(counts)
    if is_live.sum() < 2:
        raise CaptureError("Fewer than two channels hear the source. Check the antennas and the receiver.")

    noise = np.full(len(used), np.inf)
    noise[is_live] = 1
    weights = np.where(counts >= STEADY, counts - 1, 0)
    if weights.any():
        logs = np.log([reference.noise[is_live] for reference in references])
        logs = np.average(logs - logs.mean(axis=1, keepdims=True), axis=0, weights=weights)
        # Differences that chance explains would colour the noise rather than whiten it, so they are shrunk away.
        logs *= max(1 - 2 / weights.sum() / max(logs.var(), 1e-300), 0)
        noise[is_live] = np.clip(np.exp(logs - np.median(logs)), 1 / _NOISE_RANGE, _NOISE_RANGE)
    return noise
