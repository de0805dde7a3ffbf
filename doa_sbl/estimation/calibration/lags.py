"""How far each channel lags the others, from the signal that they share. A pure tone cannot show this."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.calibration import aligned, as_lags
from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.model.errors import CaptureError

_FEWEST_SAMPLES = 64
_VALUES = 1 << 18
_UPSAMPLING = 4
_ALIKE = 0.5  # correlation from which two channels hold the same signal


class _Offsets(NamedTuple):
    lags: Reals  # (M,) samples behind `base`; 0 unless a channel matches far better there than at none
    base: int
    is_periodic: bool  # whether the signal matches itself at other lags too, as tones do


def find_lags(frames: NDArray[Any], channels: NDArray[np.intp]) -> NDArray[np.intp]:
    """(M,) whole samples by which each channel of frames (F, M, L) is behind the earliest.

    Rows that no such shift aligns are refused, by their numbers in `channels`.
    """
    found = _offsets(frames)
    lags = np.zeros(len(found.lags), np.intp) if found.is_periodic else np.rint(found.lags).astype(np.intp)
    lags -= lags.min()
    left = _offsets(aligned(frames, lags)).lags if lags.any() else found.lags
    if left.any():
        row = np.abs(found.lags - np.rint(found.lags) + 1e-6 * found.lags).argmax()
        lag = found.lags[row]
        raise CaptureError(
            f"The channels are not aligned in time: channel {channels[row]} (from 0) is {abs(lag):g} samples "
            f"{'behind' if lag > 0 else 'ahead of'} channel {channels[found.base]}. Only whole samples are "
            "corrected, and only from a signal like noise. Synchronise the receiver, and record again. Tones from "
            "several directions look the same, so make sure that there is a single source."
        )
    return lags


def with_lags(frames: NDArray[Any], lags: NDArray[np.intp]) -> NDArray[Any]:
    return aligned(frames, lags) if lags.any() else frames


def total_lags(found: NDArray[np.intp], array: SensorArray) -> NDArray[np.intp]:
    """The receiver's lags, from those found in data of `array`, which may have been aligned once already."""
    return found + as_lags(array.removed_lags, len(array))


def _offsets(frames: NDArray[Any]) -> _Offsets:
    size = frames.shape[1]
    part = frames[..., : max(_VALUES // size, 256)]
    length = part.shape[2]
    if length < _FEWEST_SAMPLES:
        return _Offsets(np.zeros(size), 0, False)
    part = part[np.argsort(-np.linalg.norm(part, axis=(1, 2)))[: max(min(_VALUES // part[0].size, len(part) // 4), 1)]]
    part = part / np.maximum(np.linalg.norm(part, axis=2, keepdims=True), 1e-30)
    base = int(np.abs(part[:, :64] @ part.conj().swapaxes(1, 2)).sum(axis=(0, 2)).argmax())
    spectra = np.fft.fft(part, 2 * length)
    cross = np.fft.fftshift(spectra * spectra[:, base, None].conj(), axes=2)
    # The phase between channels changes as sources do, so frames add in power.
    likeness = np.sqrt(np.mean(np.abs(np.fft.ifft(cross, 2 * length * _UPSAMPLING)) ** 2, axis=0)) * _UPSAMPLING
    peaks, best = likeness.argmax(axis=1), likeness.max(axis=1)
    margin = 0.05 * best + 5 * np.sqrt(np.maximum(1 - best**2, 0) / length)
    is_off = (best > _ALIKE) & (best - likeness[:, 0] > margin)
    own = likeness[base, : length * _UPSAMPLING]
    is_periodic = bool(np.max(own - np.minimum.accumulate(own)) > 0.3)
    return _Offsets(np.where(is_off, (peaks / _UPSAMPLING + length) % (2 * length) - length, 0), base, is_periodic)
