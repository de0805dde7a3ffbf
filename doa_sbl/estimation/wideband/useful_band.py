"""Where the useful band of a frame of real samples ends, if the user did not say.

Bins without signal cost time and coarsen the others. Bins far above the array's own range cost accuracy too: the
elements' responses differ there, and each source has aliases.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation.wideband.band import Band

_POINTS = 128  # of a segment, at least
_SEGMENTS = 48  # the loudest are looked at
_DEVIATIONS = 5.0  # by which a bin's coherence must pass that of chance
_KEPT = 0.95  # of the power that tells a direction
_RISE = 30.0  # a bin with this many times the power of a lower one holds a signal of its own
_UNLIKE = 2.0  # ratio of two channels' powers, beyond their ratio at lower frequencies
_STRETCH = 5  # bins over which that ratio is taken
_MOST_STEPS = 8  # half octaves below half the sample rate


class Top(NamedTuple):
    steps: int  # half octaves below half the sample rate
    power: Reals  # per sample and channel, in even steps from 0 Hz to half the sample rate

    def power_above(self, band: Band) -> float:
        frequencies = np.linspace(0, band.sample_rate / 2, len(self.power))
        return float(self.power[frequencies > band.frequencies[-1] + band.step].sum()) if self.steps else 0.0


WHOLE = Top(0, np.empty(0))


def find_top(samples: NDArray[Any], crossing: float, spacing: float) -> Top:
    """For samples (M, T), of which a wave takes `crossing` to cross the array and `spacing` to reach a neighbour.

    The band reaches up to where neighbours are a wavelength apart. Above that it takes in what the channels share for
    as long as their levels match, and after that only the bulk of the power and any signal that stands out.
    """
    points = max(_POINTS, 2 ** math.ceil(math.log2(2 * crossing)))
    count = samples.shape[1] // points
    if count < 4 or len(samples) < 2 or not _steps_to(1 / spacing):
        return WHOLE
    segments = samples[:, : count * points].reshape(len(samples), count, points)
    rises = np.diff(segments[:: 1 + len(samples) // 3], axis=2)
    loudest = np.argsort(np.einsum("mtn,mtn->t", rises, rises, dtype=float))[-_SEGMENTS:]
    cells, size = _transform(segments[:, loudest])
    shared, telling, powers = _survey(cells)
    if not shared.any():
        return WHOLE

    bins = np.arange(len(powers))
    bulk = np.cumsum(telling * shared) - telling * shared < _KEPT * (telling @ shared)
    lowest = np.minimum.accumulate(np.where(bins * spacing < points / 4, np.inf, telling))
    needed = bins[shared & (bulk | (telling > _RISE * lowest))].max(initial=0) + 2
    is_alike = _are_alike(powers, points / spacing)
    wanted = max(_steps_to((bins[shared].max() + 2) / points, 0.0), _steps_to(is_alike.sum() / points))
    steps = min(_steps_to(1 / spacing), _steps_to(needed / points, 0.0), wanted)
    return Top(steps, powers.mean(axis=1) * size**2)


def _are_alike(powers: Reals, trusted: float) -> NDArray[np.bool_]:
    """(F,) from `powers` (F, M): False from the first bin on, past the `trusted` ones, where the levels part."""
    logs, first = np.log(powers), math.ceil(trusted)
    logs -= logs[:first].mean(axis=0)
    sums = np.cumsum(np.pad(logs, ((_STRETCH, 0), (0, 0))), axis=0)
    is_apart = np.ptp(sums[_STRETCH:] - sums[:-_STRETCH], axis=1) > _STRETCH * math.log(_UNLIKE)
    is_apart[:first] = False
    return np.cumsum(is_apart) == 0


def _steps_to(frequency: float, slack: float = 0.5) -> int:
    """Half octaves from half the sample rate down to `frequency` in cycles a sample, or up to `slack` of one below."""
    return min(max(math.floor(slack - 2 * math.log2(2 * frequency)), 0), _MOST_STEPS)


def _transform(segments: NDArray[Any]) -> tuple[NDArray[np.complex64], float]:
    """Cells (F, M, T) of segments (M, T, N), whose squares sum to a power of about 1, and the typical channel's rms."""
    centred = segments - segments.mean(axis=2, keepdims=True, dtype=float)
    sizes = np.sqrt(np.mean(centred**2, axis=(1, 2)))
    window = np.hanning(segments.shape[2])
    window *= math.sqrt(2 * len(window) / (window @ window))
    tapered = (centred * (window / (sizes[:, None, None] + 1e-300))).astype(np.float32)
    return np.ascontiguousarray(np.fft.rfft(tapered, norm="forward").transpose(2, 0, 1)), float(np.median(sizes))


def _survey(cells: NDArray[np.complex64]) -> tuple[NDArray[np.bool_], Reals, Reals]:
    """For each bin (F,): whether the channels share a signal, the power in which they differ, and each one's power."""
    _, size, length = cells.shape
    covariances = (cells @ cells.conj().swapaxes(1, 2)).astype(complex) / length
    powers = np.einsum("fmm->fm", covariances).real + 1e-30
    coherence = (np.abs(covariances) ** 2 / (powers[:, :, None] * powers[:, None])).sum(axis=(1, 2)) - size
    pairs = size * (size - 1) / 2
    shared = coherence / 2 * length > pairs + _DEVIATIONS * math.sqrt(pairs) + _DEVIATIONS
    return shared, np.maximum(powers.mean(axis=1) - covariances.real.mean(axis=(1, 2)), 1e-30), powers
