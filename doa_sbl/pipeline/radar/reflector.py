"""The snapshots of a calibration reflector."""

import numpy as np
from numpy.typing import NDArray

from doa_sbl.model.errors import CaptureError, InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings
from doa_sbl.model.taper import window
from doa_sbl.pipeline.radar.decoding import decode
from doa_sbl.pipeline.radar.detection import detect, noise_floor
from doa_sbl.pipeline.radar.range_doppler import RangeDoppler

_SLACK_M = 0.15  # a tape measure's error, and a range bias that nobody has measured yet
_SLACK_BINS = 2
_MOVING = 3.0  # times the median power over Doppler
_LEAST_LOOPS = 8  # with fewer, no median tells noise from motion


def reflector_snapshots(block: Block, settings: Settings, range_m: float) -> NDArray[np.complex128]:
    """(M, frames x loops) the range bin of the strongest still reflector near `range_m`, once for each loop.

    The rows are in the order of `block.array` and have the project's phase sign. Neither the .cfg's gains nor the
    board's polarities are applied, since a calibration replaces both.
    """
    chirp = block.chirp
    assert chirp is not None
    if not 0 < range_m < chirp.max_range:
        raise InputError(f"The reflector's range must be in metres within 0 to {chirp.max_range:.3g}, not {range_m}.")
    spectrum = RangeDoppler(block.data[0], chirp)
    if not np.isfinite(spectrum.power).all():
        raise CaptureError("The first frame holds NaN or infinity. Record the reflector again.")
    cells = detect(spectrum, noise_floor(spectrum), settings.false_alarm, settings.min_range)
    still = cells.ranges[cells.doppler == 0]
    ranges = still * chirp.range_step - chirp.range_bias
    near = still[np.abs(ranges - range_m) <= max(_SLACK_M, _SLACK_BINS * chirp.range_step)]
    if not len(near):
        strongest = ranges[np.argsort(-spectrum.power[0, still])[:5]]
        others = f" The strongest are at {', '.join(f'{value:.2f}' for value in strongest)} m." if len(still) else ""
        raise CaptureError(f"No still reflector stands out near {range_m:g} m.{others} Check its range.")
    peak = near[spectrum.power[0, near].argmax()]
    analysis = window(chirp.samples) * np.exp(-2j * np.pi * peak * np.arange(chirp.samples) / chirp.samples)
    loops = _without_motion(block.data @ analysis.astype(np.complex64)).reshape(-1, chirp.channels)
    return decode(loops, np.zeros(len(loops)), chirp).T


def _without_motion(loops: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """(F, loops, channels) what stands still, and the noise, but not a person or a fan at the same range."""
    if loops.shape[1] < _LEAST_LOOPS:
        return loops
    taper = window(loops.shape[1])[:, None]
    still = np.sum(taper * loops, axis=1, keepdims=True) / taper.sum()
    rest = np.fft.fft(taper * (loops - still), axis=1) / np.sqrt(np.mean(taper**2))
    power = np.sum(np.abs(rest) ** 2, axis=2, keepdims=True)
    return still + np.fft.ifft(rest * (power <= _MOVING * np.median(power, axis=1, keepdims=True)), axis=1)
