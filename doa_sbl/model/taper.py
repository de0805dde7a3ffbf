"""The window of a radar's FFTs. The simulator needs it too, since an SNR is that of a range-Doppler cell."""

import numpy as np

from arrays.kinds import Reals
from doa_sbl.model.chirp import Chirp

MIN_TAPERED = 4  # fewer loops are not windowed, or nothing would be left of them


def window(length: int) -> Reals:
    """Hann weights with sum 1, centred on `length / 2`, so that a tone's peak is its amplitude."""
    weights = np.sin(np.pi * np.arange(length) / length) ** 2 if length >= MIN_TAPERED else np.ones(length)
    return weights / weights.sum()


def noise_gain(chirp: Chirp) -> float:
    """The noise variance of a cell over that of a sample."""
    return float(np.sum(window(chirp.loops) ** 2) * np.sum(window(chirp.samples) ** 2))
