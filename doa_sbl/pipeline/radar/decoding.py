"""From a cell as it was recorded, chirp by chirp, to the array's elements, and back.

A target's motion turns the phase from one chirp of a loop to the next, so a cell decodes differently at each Doppler
wrap. With n chirps a loop there are n such turns. Transmitters that take turns only get other phases. Those that
send at once change places with each other, or with a band that nobody sends in.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.model.chirp import Chirp


def decode(recorded: NDArray[Any], bins: Reals, chirp: Chirp) -> NDArray[np.complex128]:
    """(..., C, M) cells (C, channels) in the array's order and the project's phase sign, with no gains.

    `bins` (..., C) is each target's Doppler shift in bins, signed and unwrapped. The noise keeps its level.
    """
    by_chirp = recorded.conj().reshape(-1, chirp.loop_chirps, len(chirp.receivers)) * _motion(bins, chirp)
    by_sender = by_chirp if chirp.phase_steps is None else np.linalg.pinv(chirp.code).conj() @ by_chirp
    return by_sender.reshape(*bins.shape, chirp.elements)[..., chirp.channel_order]


def encode(snapshots: NDArray[np.complex128], bins: Reals, chirp: Chirp) -> NDArray[np.complex128]:
    """(C, channels) how snapshots (C, M) with these Doppler shifts (C,) are recorded."""
    shape = -1, len(chirp.transmitters), len(chirp.receivers)
    by_sender = snapshots.conj()[:, np.argsort(chirp.channel_order)].reshape(shape)
    by_chirp = by_sender if chirp.phase_steps is None else chirp.code @ by_sender
    return (by_chirp * _motion(bins, chirp)).reshape(-1, chirp.channels)


def _motion(bins: Reals, chirp: Chirp) -> NDArray[np.complex128]:
    """(..., chirps of a loop, 1) the phasors that these Doppler shifts give."""
    count = chirp.loop_chirps
    return np.exp(bins[..., None, None] * (np.arange(count)[:, None] * (2j * np.pi / (chirp.loops * count))))
