"""What one capture of a single source says about the channels, once it has passed for one."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Complexes, Reals
from doa_sbl.estimation.calibration.lags import find_lags, with_lags
from doa_sbl.estimation.clipping import clipped_channels
from doa_sbl.estimation.inputs import NOT_FINITE
from doa_sbl.model.errors import CaptureError

STEADY = 16  # snapshots from which each channel gets a noise level of its own
_FLOOR = 1e-10  # of the mean power; less noise than this is rounding
_CLEAR = 3.0  # times the strongest pattern that noise alone would form
_SECOND_SOURCE = 0.03  # of the first one's power
_UNSTEADY = 0.2  # misfit between the halves


class Reference(NamedTuple):
    """Powers are relative to the capture's mean. A channel that was left out, or holds only zeros, has signature 0."""

    signature: Complexes  # (M,) the source as each channel hears it
    noise: Reals  # (M,)
    snapshots: int
    repeat: float  # the misfit between the signatures of the capture's two halves; NaN if it has none
    clipped: list[int]
    lags: NDArray[np.intp]  # (M,) that were removed first


def examine(data: NDArray[Any], left_out: tuple[int, ...], n_snapshots: int | None = None) -> Reference:
    """The source in samples (M, L); with `n_snapshots`, in columns whose Y Y^H is the sum over that many."""
    is_heard = np.count_nonzero(data, axis=1) > 0
    is_heard[list(left_out)] = False
    samples, channels = data[is_heard].astype(complex), np.flatnonzero(is_heard)
    if not np.isfinite(samples).all():
        raise CaptureError(NOT_FINITE)
    if len(samples) < 2:
        raise CaptureError("Fewer than two channels carry anything. Check the source and the receiver.")
    samples /= np.abs(samples).max()
    lags = np.zeros(len(data), np.intp)
    if n_snapshots is None:
        lags[is_heard] = find_lags(samples[None], channels)
        samples = with_lags(samples, lags[is_heard])
    count = n_snapshots or samples.shape[1]
    samples *= math.sqrt(count * len(samples)) / np.linalg.norm(samples)
    columns = _compressed(samples) / math.sqrt(count)
    signature, noise = np.zeros(len(data), complex), np.ones(len(data))
    signature[is_heard], noise[is_heard] = _one_source(columns, count)
    if count > 1:
        _check_single(columns, signature[is_heard], noise[is_heard], count)
    repeat, clipped = math.nan, []
    if count > 1 and n_snapshots is None:
        whitened = samples / np.sqrt(noise[is_heard, None])
        first, second = (_strongest(_compressed(half))[0] for half in np.array_split(whitened, 2, axis=1))
        repeat, clipped = float(misfit(first, second)), channels[clipped_channels(samples[None])].tolist()
    if count >= 4 and repeat > _UNSTEADY:
        raise CaptureError(
            "The capture holds no single steady source: its two halves disagree. Switch other sources off, keep the "
            "scene still, and check that the channels share one oscillator."
        )
    return Reference(signature, noise, count, repeat, clipped, lags)


def misfit(a: Complexes, b: Complexes) -> Reals:
    """The share of the power of vectors `a` (..., M) that no multiple of `b` explains."""
    sizes = np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1)
    return np.maximum(1 - (np.abs(np.sum(a.conj() * b, axis=-1)) / np.maximum(sizes, 1e-300)) ** 2, 1e-15)


def _compressed(samples: Complexes) -> Complexes:
    """At most M columns with the same Y Y^H."""
    return samples if samples.shape[1] <= len(samples) else np.transpose(np.linalg.qr(samples.T, mode="r"))


def _strongest(columns: Complexes) -> tuple[Complexes, float]:
    """The unit vector that holds most of the columns' power, and that power."""
    vectors, values, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, 0], values[0] ** 2


def _one_source(columns: Complexes, count: int) -> tuple[Complexes, Reals]:
    """s and n of the covariance s s^H + diag(n). Whitening and the strongest pattern are found in turn."""
    size, powers = len(columns), np.sum(np.abs(columns) ** 2, axis=1)
    has_own_levels = count >= STEADY and size > 2
    noise = powers + _FLOOR if has_own_levels else np.ones(size)
    for _ in range(20 if has_own_levels else 1):
        scale = np.sqrt(noise)
        whitened = columns / scale[:, None]
        pattern, strength = _strongest(whitened)
        rest = np.sum(np.abs(whitened - np.outer(pattern, pattern.conj() @ whitened)) ** 2, axis=1)
        rest *= count / max(count - 1, 1)
        level = rest.sum() / (size - 1)
        change = rest / np.maximum(1 - np.abs(pattern) ** 2, 1e-9) if has_own_levels else level
        noise = np.maximum(noise * change, _FLOOR)
    # One channel alone can pass its noise off as a source, so the strongest channel does not count.
    shared = strength * (1 - np.abs(pattern).max() ** 2) * size / (size - 1)
    if count > 1 and shared < _CLEAR * level * (1 + math.sqrt(size / count)) ** 2:
        raise CaptureError(
            "No single source stands clear of the noise. Raise its level, switch other sources off, or narrow the "
            "channel to the signal."
        )
    return pattern * scale * math.sqrt(strength - level), noise


def _check_single(columns: Complexes, signature: Complexes, noise: Reals, count: int) -> None:
    """Noise is independent from channel to channel, so what else they share is a second source."""
    scale = np.sqrt(np.sum(np.abs(columns) ** 2, axis=1))
    columns, signature, noise = columns / scale[:, None], signature / scale, noise / scale**2
    is_pair = ~np.eye(len(columns), dtype=bool)
    explained = np.outer(signature, signature.conj())
    shared = np.mean(np.abs(columns @ columns.conj().T - explained)[is_pair] ** 2)
    ratio = math.sqrt(shared / np.mean(np.abs(explained[is_pair]) ** 2))
    if ratio > _SECOND_SOURCE and shared * count > 6 * np.outer(noise, noise)[is_pair].mean():
        raise CaptureError(
            f"The capture holds no single source: what else the channels share is only {-10 * math.log10(ratio):z.0f} "
            "dB below it. Switch other sources off, keep the scene still, and check that the channels are aligned "
            "in time."
        )
