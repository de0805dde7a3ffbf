"""Which frequencies of a recording are used, and how it is cut into segments and bins."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import METRES, SPEED_OF_LIGHT, SensorArray
from doa_sbl.model.errors import InputError

_BINS = 100  # of the transform cover the band, about
_GROUP, _MOST_GROUPS = 4, 16  # a group of neighbouring bins shares each source's variance
_CROSSINGS = 16  # a segment lasts at least this many times as long as a wave takes to cross the array
_FEWEST_SEGMENTS = 7
_FEWEST_POINTS = 16
_LOWEST_BIN = 2  # of real samples; lower ones hold the window's image of any offset


@dataclass(frozen=True)
class Band:
    """The even bins of segments of `points` samples, which overlap by half.

    Under Hann's window the odd bins repeat their neighbours: they would add 6% of information for twice the work.
    """

    points: int
    first: int  # even bin, counted from the carrier
    last: int
    sample_rate: float
    carrier: float  # Hz; 0 for real samples
    crossing: float  # samples that a wave may take to cross the array

    def __len__(self) -> int:
        return (self.last - self.first) // 2 + 1

    @cached_property
    def bins(self) -> NDArray[np.int64]:
        """(F,) indices into a transform."""
        return np.arange(self.first, self.last + 1, 2) % self.points

    @cached_property
    def edges(self) -> NDArray[np.int64]:
        """(G + 1,) where each group of bins starts, then F."""
        groups = min(max(round(len(self) / _GROUP), 1), _MOST_GROUPS)
        return np.linspace(0, len(self), groups + 1).round().astype(np.int64)

    @cached_property
    def frequencies(self) -> NDArray[np.float64]:
        """(F,) the bins' centres in Hz, carrier included."""
        return self.carrier + self.step * np.arange(self.first, self.last + 1, 2)

    def segments(self, length: int) -> int:
        """How many a frame of `length` samples holds."""
        return 2 * length // self.points - 1

    @property
    def amplitude(self) -> float:
        """Scales cells so that their squares sum over the bins to the signal's power.

        By Parseval, for `taper`'s window of mean square 6, and half the bins. Real samples have as much again in the
        bins' mirror images.
        """
        return math.sqrt((2 if self.carrier else 4) / 6)

    @property
    def step(self) -> float:
        """Hz from one bin of the transform to the next."""
        return self.sample_rate / self.points


@lru_cache(maxsize=8, typed=True)
def choose_band(array: SensorArray, sample_rate: Any, limits: Any, length: int, is_complex: bool) -> Band:
    """The bins for frames of `length` samples, within `limits` (low, high) in Hz, or all for None."""
    if not (isinstance(sample_rate, Real) and 0 < float(sample_rate) < math.inf):
        raise InputError(f"Wideband estimation needs the sample rate as a positive number in Hz, not {sample_rate!r}.")
    if array.unit is None:
        raise InputError(
            "Wideband estimation needs positions in a unit of length, since each frequency has its own wavelength. "
            "Give the unit ('m', 'cm' or 'mm'), and for sound the speed (343 in air)."
        )
    if is_complex and array.frequency is None:
        raise InputError("Complex samples lie around a carrier. Give its frequency in Hz, or pass real samples.")
    rate, carrier = float(sample_rate), float(array.frequency or 0) if is_complex else 0.0
    low, high = _check_limits(limits, rate, carrier)

    metres = float(np.linalg.norm(np.ptp(array.coordinates, axis=0))) * METRES[array.unit]
    crossing = metres / (array.speed or SPEED_OF_LIGHT) * rate  # samples
    if not is_complex and crossing * high / rate < 1e-3:
        raise InputError(
            f"At {high:g} Hz the array is only {crossing * high / rate:.2g} wavelengths across, so it sees no "
            "direction. For sound, give the speed (343 in air); the default is that of light. Check the unit too."
        )
    shortest = max(_FEWEST_POINTS, _CROSSINGS / 8 * crossing, 3 * rate / (high - low))
    needed = 2 ** math.ceil(math.log2(shortest)) * (_FEWEST_SEGMENTS + 1) // 2
    if length < needed:
        raise InputError(
            f"A frame of {length} samples is too short for this array and band. "
            f"Give at least {needed} samples ({needed / rate:.3g} s), widen the band, or check the array's unit."
        )
    band = _cut(rate, carrier, crossing, low, high, length)
    if band is None:
        raise InputError("The band lies too close to 0 Hz or to half the sample rate. Widen it, or use longer frames.")
    return band


def lower_band(band: Band, steps: int, length: int) -> Band | None:
    """The bins of a whole real band that is cut short by `steps` half octaves, or by fewer if it would have too few."""
    for fewer in range(steps, 0, -1):
        lower = _cut(band.sample_rate, 0.0, band.crossing, 0.0, band.sample_rate / 2 ** (1 + fewer / 2), length)
        if lower and len(lower) >= 2 * _GROUP:
            return lower
    return None


def _cut(rate: float, carrier: float, crossing: float, low: float, high: float, length: int) -> Band | None:
    wanted = max(round(math.log2(_BINS * rate / (high - low))), math.ceil(math.log2(_CROSSINGS * crossing)))
    points = 2 ** min(wanted, math.floor(math.log2(2 * length / (_FEWEST_SEGMENTS + 1))))
    first = max(math.ceil(low / rate * points), 1 - points // 2, _LOWEST_BIN - math.floor(carrier / rate * points))
    last = min(math.floor(high / rate * points), points // 2 - (1 if carrier else _LOWEST_BIN))
    first, last = first + first % 2, last - last % 2
    return Band(points, first, last, rate, carrier, crossing) if first <= last else None


def _check_limits(limits: Any, rate: float, carrier: float) -> tuple[float, float]:
    """The band's ends as offsets from the carrier."""
    least, most = -min(rate / 2, carrier), rate / 2
    if limits is None:
        return least, most
    try:
        low, high = (float(limit) for limit in limits)
    except (TypeError, ValueError):
        raise InputError(f"The band must be a pair (low, high) in Hz, such as 500 to 7000, not {limits!r}.") from None
    for origin in (0, carrier):
        if least <= low - origin < high - origin <= most:
            return low - origin, high - origin
    around = f" from the carrier, or {carrier + least:.10g} to {carrier + most:.10g} Hz" if carrier else ""
    raise InputError(
        f"The band must run from low to high within what was recorded, {least + 0:zg} to {most:g} Hz{around}, "
        f"but is {low:.10g} to {high:.10g}."
    )
