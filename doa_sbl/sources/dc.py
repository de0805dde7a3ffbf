"""A receiver's DC offsets, and how they are told from a tone that lies exactly at the carrier.

Both are constants. The tone's follow the array's response to a direction; the offsets are alike or unrelated.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import SensorArray
from arrays.view import Limits
from doa_sbl.model.errors import OpenQuestionError
from doa_sbl.model.notes import NoteKind
from doa_sbl.sources.steady_waves import Vectors, WaveFit, fit_waves

DC_SAMPLES = 4096  # behind the DC offset of short frames
DC_LEAST = 64  # samples in which an offset can be told from a signal
DC_NOTE = NoteKind("Removed the DC offset. `dc=keep` leaves the samples as they are.")()
TONE_NOTE = NoteKind("A tone lies exactly at the carrier. It was kept, and only the DC offsets were removed.")()

_MOST_EXAMINED = 256  # channels
_SIGNIFICANT = 10  # times the power that chance puts in a mean
_DRIFT = 0.03  # of the offsets' power, by which they may change and still be known
_ROUNDING = 1e-9  # of a constant's power
_LONE_TONE_MISFIT = 0.1
_LOUD = 10  # times the noise


@dataclass
class Offsets:
    """What to subtract from samples. A capture's `known` offsets are fixed, and a stream learns them."""

    array: SensorArray
    elevation: Limits
    keeps_tones: bool
    known: Vectors | None = None  # (M,) a mean that holds no tone, which spares the search
    learns: bool = True

    def within(self, means: NDArray[Any], samples: NDArray[Any], count: int) -> tuple[NDArray[Any], bool]:
        """The offsets within `means` (F, M) of `count` samples, and whether any held a tone as well.

        `samples` (F, M, n) are some of those, and show how far they scatter.
        """
        if not self.keeps_tones:
            return means, False
        scatter = np.abs(samples[..., :DC_LEAST] - means[..., None]).astype(float) ** 2
        power = np.sum(np.abs(means).astype(float) ** 2, axis=1)
        floor = scatter.mean(axis=2).sum(axis=1) / count + _ROUNDING * power
        is_open = power > _SIGNIFICANT * floor
        if self.known is not None:
            is_open &= np.sum(np.abs(means - self.known) ** 2, axis=1) > _SIGNIFICANT * floor + _DRIFT * power
        if not is_open.any():
            return means, False
        fit = fit_waves(means[is_open].astype(complex), floor[is_open], self.array, self.elevation)
        if self.learns and not fit.n_waves[-1]:
            self.known = means[is_open][-1]
        offsets = means.copy()
        offsets[is_open] -= fit.waves
        return offsets, bool(fit.n_waves.any())

    def examine(self, samples: NDArray[Any], *, is_receiver: bool) -> bool:
        """Whether a capture has offsets to remove, by its first samples (M, n). Asks where they cannot show it.

        A receiver's samples are taken to have offsets. Others may be snapshots of a scene that stands still.
        """
        samples = samples[:, np.isfinite(samples).all(axis=0)].astype(complex)
        if samples.shape[1] < DC_LEAST or len(samples) > _MOST_EXAMINED:
            return is_receiver
        mean = samples.mean(axis=1)
        power = float(np.sum(np.abs(mean[self.array.in_use]) ** 2))
        has_constant, is_alone, noise = _survey(samples[self.array.in_use])
        if not has_constant:
            return is_receiver
        floor = noise * self.array.in_use.sum() / samples.shape[1] + _ROUNDING * power
        fit = WaveFit(*(field[0] for field in fit_waves(mean[None], np.array([floor]), self.array, self.elevation)))
        self.known = None if fit.n_waves else mean
        if is_receiver:
            is_unclear = fit.has_common and not fit.n_waves and power > _LOUD * floor * samples.shape[1]
        elif fit.n_waves and not fit.has_common and fit.misfit < 3 * floor:
            return False
        else:
            is_unclear = fit.has_common or fit.n_waves != 1 or fit.misfit > _LONE_TONE_MISFIT * power
        if is_unclear and is_alone:
            raise OpenQuestionError(
                "Beside its noise the capture holds only a constant, which may be the receiver's DC offset or a tone "
                "exactly at the carrier. Give --dc keep for a tone, or --dc remove for an offset.",
                "dc",
                ["keep", "remove"],
            )
        return True


class RunningMean:
    """The mean for frames too short to show it: that of about the last `DC_SAMPLES` samples, or more."""

    def __init__(self) -> None:
        self._mean: Any = 0.0
        self.count = 0

    def add(self, samples: NDArray[Any]) -> NDArray[Any]:
        """The mean (M,), to which samples (M, n) now contribute."""
        total, count = samples.sum(axis=1, dtype=complex), samples.shape[1]
        if not np.isfinite(total).all():  # one bad sample must fail only its own frame
            finite = samples[:, np.isfinite(samples).all(axis=0)]
            total, count = finite.sum(axis=1, dtype=complex), finite.shape[1]
        earlier = min(self.count, max(DC_SAMPLES - samples.shape[1], 0))
        self.count = earlier + count
        self._mean = (self._mean * earlier + total) / max(self.count, 1)
        return self._mean.astype(samples.dtype)


def _survey(samples: Vectors) -> tuple[bool, bool, float]:
    """Of samples (M, n): whether their mean is more than signals explain, whether none is there, and the noise."""
    samples = samples[samples.any(axis=1)]
    if len(samples) < 2:
        return False, True, 0.0
    samples = samples / (scale := np.abs(samples).max())
    (size, count), mean = samples.shape, samples.mean(axis=1)
    scatter = samples - mean[:, None]
    levels, modes = np.linalg.eigh(scatter @ scatter.conj().T / count)
    spread = math.sqrt(size / count)  # of the eigenvalues of white noise
    noise = levels[0] / (1 - spread) ** 2 if count >= 2 * size else np.median(levels[1 - count :])
    noise = max(noise, _ROUNDING * levels[-1], _ROUNDING**2)
    is_signal = levels > 2 * noise * (1 + spread) ** 2
    shares = np.abs(mean.conj() @ modes) ** 2
    leak = 1 + np.sum(shares[is_signal] / levels[is_signal])  # the signals' modes are known only so well
    chance = noise * leak / count * (2 * size + 2 * _SIGNIFICANT)
    return bool(shares[~is_signal].sum() > chance), not is_signal.any(), float(noise * scale**2)
