"""Tells what a clap or a knock leaves behind from other sources.

A burst is too short for its reflections to be told by their waveform, and what a clipping recorder adds is no copy at
all. But both are heard only with the burst, so they are gone from a frame with the burst cut out.
"""

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals

_BRIEF = 0.15  # of the frame; a burst's energy is worth no more segments
_ONSET = 0.25  # of the loudest segment
_TAIL = 12  # segments in which its early reflections arrive
_WITHIN = 0.7  # of another atom's energy


def is_brief(energy: Reals) -> NDArray[np.bool_]:
    """(K,) whether each atom's `energy` (K, T) comes in a burst."""
    return energy.sum(axis=1) ** 2 < _BRIEF * energy.shape[1] * np.vecdot(energy, energy)


def burst_behind(energy: Reals, late: int, early: int) -> NDArray[np.bool_] | None:
    """(T,) the segments of the burst from atom `early`, if they hold most of atom `late` too."""
    length = energy.shape[1]
    usual = np.sort(energy[[early, late]], axis=1)[:, length // 2]
    first, second = np.maximum(energy[[early, late]] - usual[:, None], 0)
    if first.max() <= second.max():  # the burst is the other's, and only leaks into this atom
        return None
    onsets = (first > _ONSET * first.max()) & (first > second)
    is_burst = np.convolve(onsets, np.ones(_TAIL + 2))[1 : length + 1] > 0
    is_loud = is_burst | (first > usual[0] / 4)
    runs = np.cumsum(~is_loud)
    is_burst = is_loud & np.isin(runs, runs[is_burst])  # with the room's decay
    return is_burst if second[is_burst].sum() > _WITHIN * second.sum() and is_burst.mean() < 0.75 else None
