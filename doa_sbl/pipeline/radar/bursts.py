"""Finds and mends the bursts that another radar leaves where its sweep crosses ours."""

from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from arrays.jit.compiled import kernel
from arrays.kinds import Reals
from doa_sbl.model.chirp import Chirp
from doa_sbl.pipeline.radar.doppler import Cube, Singles

_BURST = 30.0  # times the median power. Echoes that fade alike in all receivers reach it in one sample of 10^9
_FLANK = 4.0  # times the median power, down to which a burst's neighbours belong to it
_REACH = 8  # samples to which a flank is followed
_LEAST_LOOPS = 4  # with fewer, nothing tells a burst from what every chirp holds
_PROBE_STEP = 61  # samples between those that give a first level
_ROUNDS = 4
_ECHO = 5.0  # times the median over Doppler: a cell that helps to fill the gaps


def mend(frame: Cube, chirp: Chirp, weights: Reals) -> tuple[Cube, float]:
    """A contiguous frame with its bursts replaced by the echoes that they hid, and the share of samples replaced."""
    cube = frame.reshape(chirp.loops, chirp.loop_chirps, len(chirp.receivers), chirp.samples)
    is_hit = _find(cube, weights.reshape(cube.shape[1:3])) if chirp.loops >= _LEAST_LOOPS else None
    if is_hit is None:
        return frame, 0.0
    # A gap would spread each strong echo over the map. So the cells that stand out fill it, a little better each round.
    gaps, is_used = is_hit[:, :, None], weights.reshape(*cube.shape[1:3], 1) > 0
    cube = np.where(is_used & ~gaps, cube, 0)
    for _ in range(_ROUNDS):
        cells = scipy.fft.fft2(cube, axes=(0, 3))
        power = np.sum(np.abs(cells).astype(float) ** 2, axis=(1, 2), keepdims=True)
        cells *= power > _ECHO * np.median(power, axis=0)
        np.copyto(cube, scipy.fft.ifft2(cells, axes=(0, 3), overwrite_x=True), where=gaps)
    return cube.reshape(frame.shape), float(is_hit.mean())


def _find(cube: Cube, weights: Reals) -> NDArray[np.bool_] | None:
    """(loops, chirps of a loop, samples) True in a burst; None if there is none, or if the frame is not finite."""
    power = np.zeros((*cube.shape[:2], cube.shape[3]), np.float32)
    parts = cube.view(np.float32)
    parts.flags.writeable = False  # one type, and so one compilation
    _add_power(parts, (weights**2).astype(np.float32), power)
    probes = power.ravel()[::_PROBE_STEP].copy()
    probes.partition(len(probes) // 2)
    if not _BURST * float(probes[len(probes) // 2]) < power.max() < np.inf:
        return None
    # What comes at the same sample in every loop is an echo, or the ramp's own start.
    level = np.maximum(np.median(power, axis=0), np.median(power, axis=(0, 2))[:, None])
    is_hit, is_raised = (power > _BURST * level) & (level > 0), power > _FLANK * level
    if not is_hit.any():
        return None
    for _ in range(_REACH):
        is_hit = _widened(is_hit) & is_raised
    return _widened(is_hit)


def _widened(marks: NDArray[Any]) -> NDArray[Any]:
    wider = marks.copy()
    wider[..., 1:] |= marks[..., :-1]
    wider[..., :-1] |= marks[..., 1:]
    return wider


@kernel
def _add_power(parts: Singles, weights: Singles, power: Singles) -> None:
    for n in range(parts.shape[0]):
        for t in range(parts.shape[1]):
            total = power[n, t]
            for r in range(parts.shape[2]):
                row, weight = parts[n, t, r], weights[t, r]
                for s in range(len(total) if weight else 0):
                    total[s] += weight * (row[2 * s] * row[2 * s] + row[2 * s + 1] * row[2 * s + 1])
