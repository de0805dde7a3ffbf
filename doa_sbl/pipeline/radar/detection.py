"""Finds the range-Doppler cells that hold a target: ordered-statistic CFAR, then peaks in their own beam."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from arrays.jit.compiled import inlined, kernel
from arrays.kinds import Reals
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.taper import MIN_TAPERED
from doa_sbl.pipeline.radar.doppler import Cube
from doa_sbl.pipeline.radar.leaks import Peaks, are_targets, likeness
from doa_sbl.pipeline.radar.range_doppler import Indices, RangeDoppler

MAX_CELLS = 4096  # in one frame
LEAKAGE_RANGE = 0.2  # m
_EDGE_BINS = 2  # at each end of the range axis, which the mixer's offset reaches
_TRAINING = 96  # cells that a noise level rests on, at least
_FAINT_CELLS = 2.0  # of noise alone in a frame, that are strong enough to be looked at in angle
_SLACK = 0.1  # of a coherence, which noise lowers
_QUIETEST = 1e-11  # noise over the strongest cell; below it, rounding decides


class Detections(NamedTuple):
    """Cells by rising range."""

    doppler: Indices
    ranges: Indices
    noise: Reals  # power per channel
    unlisted: Peaks  # outside the searched ranges, from where they still leak
    slack: float  # by which the coherence of a target's cells may fall short of 1


class Beams(NamedTuple):
    """How an array looks at a cell in angle."""

    squint: float  # the most range bins that lie between two elements' views of a target
    looks: float  # independent beams, over all wraps
    freedom: int  # complex numbers that a beam fits
    share: Callable[[Indices, Indices], Reals]  # of the power of these cells that lies in their best beam


def detect(
    spectrum: RangeDoppler, noise: Reals, false_alarm: float, min_range: float | None, beams: Beams | None = None
) -> Detections:
    """The peaks that stand above `noise` (range bins,). Noise alone gives one in `false_alarm` of all frames.

    With `beams`, a peak need top its neighbours only in its own direction, and a faint one counts if a beam holds it.
    """
    chirp, power = spectrum.chirp, spectrum.power
    first, stop = searched_bins(chirp, min_range)
    stop = min(stop, spectrum.range_bins)
    looks = max(stop - first, 1) * chirp.loops
    levels = spectrum.channel_levels
    channels = levels.sum() / levels.max() if levels.any() else 1.0  # dead and quiet ones steady the mean less
    chance, training = false_alarm / looks / (2 if beams else 1), _training_cells(chirp)
    factor = plain = _threshold(chance, channels, training)
    if beams:
        factor = _threshold(max(min(_FAINT_CELLS / looks, 0.1), chance), channels, training)
    if spectrum.is_notched and chirp.loops >= MIN_TAPERED:
        # A slow target is left on both sides of the notch. Bridging the notch keeps only the stronger side.
        power = power.copy()
        power[0] = np.sqrt(power[1] * power[-1])
    # Adjacent cells share most of their noise, so there only the squint lowers a target's coherence.
    found, slack = np.empty(power.size, np.intp), beams.squint / 4 if beams else 1.0
    found = found[: _find_peaks(power, spectrum.cells, slack, factor * noise, found)]
    slack += _SLACK
    found = found[np.argsort(-power.flat[found])[: 2 * MAX_CELLS]]
    doppler, ranges = np.divmod(found, chirp.samples)

    # Sidelobes alone fall off smoothly and make no peaks, but with noise on top they do.
    patterns = spectrum.cells[doppler, :, ranges] * spectrum.weights
    peaks = Peaks(doppler, ranges, np.sqrt(power.flat[found]), patterns, -1 - found)
    is_target = are_targets(peaks, np.sqrt(factor * noise[ranges]), chirp, slack, are_tops=True)
    is_searched = (first <= ranges) & (ranges < stop)
    height = peaks.amplitude**2 / noise[ranges]
    faint = np.flatnonzero(is_target & (height < plain))
    if beams and len(faint):
        least = beams.freedom * _threshold(chance / beams.looks, beams.freedom, training * channels / beams.freedom)
        is_target[faint] = beams.share(doppler[faint], ranges[faint]) * height[faint] * channels > least
    kept = np.flatnonzero(is_target & is_searched)[:MAX_CELLS]
    kept = kept[np.argsort(ranges[kept], kind="stable")]
    unlisted = peaks.take(is_target & ~is_searched)
    return Detections(doppler[kept], ranges[kept], noise[ranges[kept]], unlisted, slack)


def searched_bins(chirp: Chirp, min_range: float | None) -> tuple[int, int]:
    """The first range bin that may hold a target, and the one after the last."""
    first = math.ceil(((LEAKAGE_RANGE if min_range is None else min_range) + chirp.range_bias) / chirp.range_step)
    return max(first, _EDGE_BINS if min_range is None else 1), min(chirp.range_bins, chirp.samples - _EDGE_BINS + 1)


def noise_floor(spectrum: RangeDoppler) -> Reals:
    """(range bins,) noise power per channel, from the median over all Doppler bins; with few, of nearby ranges too.

    So it follows the receiver's filters, and the phase noise around a strong reflector.
    """
    chirp, reach = spectrum.chirp, _training_reach(spectrum.chirp)
    top = spectrum.top or 1.0
    beside_notch = slice(2, -1) if chirp.loops >= MIN_TAPERED else slice(1, None)
    power = spectrum.power[beside_notch if spectrum.is_notched else slice(None)]
    rows = np.multiply(power.T, 1 / top, out=np.empty(power.shape[::-1], np.float32))
    if reach:
        starts = np.clip(np.arange(chirp.samples) - reach, 0, chirp.samples - 2 * reach - 1)
        rows = sliding_window_view(rows, 2 * reach + 1, axis=0)[starts].reshape(chirp.samples, -1)
    rows.partition(middle := rows.shape[1] // 2, axis=1)
    median_of_mean = _median_of_mean(np.count_nonzero(spectrum.weights))
    return top * np.maximum(rows[:, middle].astype(float) / median_of_mean, _QUIETEST)


def _training_reach(chirp: Chirp) -> int:
    """Range bins to each side that join in a noise level."""
    return min(math.ceil((_TRAINING / chirp.loops - 1) / 2), (chirp.samples - 1) // 2)


def _training_cells(chirp: Chirp) -> float:
    """How many independent cells a mean would need to be as steady as the median of windowed ones."""
    rows = 2 * _training_reach(chirp) + 1
    return 2 / math.pi * max(chirp.loops / 1.6, 1) * max(rows / 1.6, 1)


@functools.lru_cache(maxsize=8)
def _median_of_mean(channels: int) -> float:
    return special.gammaincinv(channels, 0.5) / channels


def _threshold(chance: float, channels: float, training: float) -> float:
    """The ratio to an estimated noise level that a cell of noise exceeds with this chance: a quantile of F."""
    share = special.betaincinv(channels * training, channels, chance)
    return float(training * (1 - share) / share)


@inlined
def _is_peak(power: Reals, cells: Cube, slack: float, d: int, r: int) -> bool:
    """Whether no neighbour is stronger in this cell's own beam. Both axes wrap round. Of equals, the first wins."""
    loops, samples = power.shape
    for i in range(d - 1, d + 2):
        row = i + loops if i < 0 else i - loops if i >= loops else i
        for j in range(r - 1, r + 2):
            column = j + samples if j < 0 else j - samples if j >= samples else j
            other = power[row, column]
            is_stronger = other > power[d, r] or (other == power[d, r] and (row, column) < (d, r))
            if is_stronger and other * likeness(cells[d, :, r], cells[row, :, column], slack) ** 2 >= power[d, r]:
                return False
    return True


@kernel
def _find_peaks(power: Reals, cells: Cube, slack: float, threshold: Reals, found: Indices) -> int:
    count = 0
    for d in range(power.shape[0]):
        for r in range(power.shape[1]):
            if power[d, r] > threshold[r] and _is_peak(power, cells, slack, d, r):
                found[count] = d * power.shape[1] + r
                count += 1
    return count
