"""Where the useful band of a frame of real samples ends, if the user did not say.

Bins without signal cost time and coarsen the others. Bins far above the array's own range cost accuracy too: the
elements' responses differ there, and each source has aliases.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation.wideband.band import Band
from doa_sbl.estimation.wideband.spectra import TINY, coherences, median, powers_of, sum_products, transform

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
    power: Reals  # per sample and channel, in even steps from 0 Hz to below half the sample rate

    def power_above(self, band: Band) -> float:
        first = math.floor(2 * len(self.power) * (band.last + 1) / band.points) + 1
        return float(self.power[first:].sum()) if self.steps else 0.0


WHOLE = Top(0, np.empty(0))


def find_top(singles: NDArray[np.float32], sizes: Reals, crossing: float, spacing: float) -> Top:
    """For `standardised` samples (M, T). A wave takes `crossing` to cross the array, and `spacing` to a neighbour.

    The band reaches up to where neighbours are a wavelength apart. Above that it takes in what the channels share for
    as long as their levels match, and after that only the bulk of the power and any signal that stands out.
    """
    points, live = max(_POINTS, 2 ** math.ceil(math.log2(2 * crossing))), sizes.nonzero()[0]
    count, pairs = singles.shape[1] // points, len(live) * (len(live) - 1) / 2
    if count < 4 or not pairs or not _steps_to(1 / spacing):
        return WHOLE
    bins, segments = np.arange(points // 2), _loudest(singles[:, : count * points].reshape(-1, count, points), live)
    cells, energy, _ = transform(segments.reshape(len(live), -1), points, bins, points)
    covariances = sum_products(cells, np.ones_like(energy))
    chance = pairs + _DEVIATIONS * (math.sqrt(pairs) + 1)
    shared = coherences(covariances).sum(axis=0) > len(live) + 2 * chance / segments.shape[1]
    shared[0] = False  # it holds each segment's offset
    if not shared.any():
        return WHOLE

    powers = powers_of(covariances)
    mean = powers.sum(axis=1) / len(live)
    telling = np.maximum(mean - covariances.real.sum(axis=(0, 1)) / len(live) ** 2, TINY)  # in which channels differ
    first, below = math.ceil(points / spacing / 4), np.add.accumulate(telling * shared)
    rises = shared[first:] & (telling[first:] > _RISE * np.minimum.accumulate(telling[first:]))
    needed = max(below.searchsorted(_KEPT * below[-1]), bins[first:][rises].max(initial=0)) + 2
    alike = _count_alike(powers, math.ceil(points / spacing))
    wanted = max(_steps_to((bins[shared][-1] + 2) / points, 0.0), _steps_to(alike / points))
    steps = min(_steps_to(1 / spacing), _steps_to(needed / points, 0.0), wanted)
    return Top(steps, mean * (median(sizes[live]) ** 2 / 3 / segments.shape[1]))  # see `Band.amplitude`


def _loudest(segments: NDArray[np.float32], live: NDArray[np.intp]) -> NDArray[np.float32]:
    """The live channels of some of the segments (M, T, N). Loudness is that of the slope, which rumble lacks."""
    if segments.shape[1] <= _SEGMENTS:
        return segments[live]
    heard = segments[live[:: 1 + len(live) // 3]]
    loudness = np.vecdot(slopes := heard[..., 1:] - heard[..., :-1], slopes).sum(axis=0)
    return segments[live[:, None], loudness.argsort()[-_SEGMENTS:]]


def _count_alike(powers: Reals, trusted: int) -> int:
    """The bins of `powers` (F, M) before the first one, past the `trusted` ones, where the channels' levels part."""
    sums = np.add.accumulate(np.log(powers))
    sums = np.concatenate([np.zeros((_STRETCH, sums.shape[1])), sums])
    levels = (sums[_STRETCH + trusted :] - sums[trusted:-_STRETCH]) / _STRETCH - sums[_STRETCH + trusted - 1] / trusted
    apart = (levels.max(axis=1) - levels.min(axis=1) > math.log(_UNLIKE)).nonzero()[0]
    return trusted + apart[0] if len(apart) else len(powers)


def _steps_to(frequency: float, slack: float = 0.5) -> int:
    """Half octaves from half the sample rate down to `frequency` in cycles a sample, or up to `slack` of one below."""
    return min(max(math.floor(slack - 2 * math.log2(2 * frequency)), 0), _MOST_STEPS)
