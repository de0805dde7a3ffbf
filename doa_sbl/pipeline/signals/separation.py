"""One frame's samples to each source's waveform, for every kind of estimate."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from arrays.calibration import Calibration
from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.estimation.beams import separating_beams
from doa_sbl.estimation.estimate import Estimate
from doa_sbl.estimation.scan.result import Emitters
from doa_sbl.model.frames import Block

_TAPS = 512  # of the filter behind each channel, in a wideband beam
_ROOM = 1.6  # an emitter's sample rate over its bandwidth
_MOST_DECIMATION = 128  # which leaves a bare carrier room for the modulation that may follow
_MOST_SPARE = 8  # times the rate that an emitter needs, in a file that it continues
_LEAD = 10  # output samples to each side, in a decimating filter
_FLAT, _STOPPED = 0.42, 0.63  # of that filter's output rate, from its centre


class Tuning(NamedTuple):
    """The part of the receiver's band that a file holds."""

    offset: float = 0.0  # of its centre, in cycles a sample
    decimation: int = 1

    @classmethod
    def around(cls, offset: float, width: float) -> "Tuning":
        decimation = min(int(1 / (_ROOM * width)), _MOST_DECIMATION)
        return cls(offset, decimation) if decimation > 1 else cls()

    def holds(self, offset: float, width: float) -> bool:
        """Whether this band fits in, and is not far narrower than the file was made for."""
        if self.around(offset, width).decimation > _MOST_SPARE * self.decimation:
            return False
        return self.decimation == 1 or self.detuning(offset) + width * self.decimation / 2 <= _FLAT

    def detuning(self, offset: float) -> float:
        """How far a frequency is from the centre, as a part of the file's rate."""
        return abs(offset - self.offset) * self.decimation


class Waveform(NamedTuple):
    """A frame's share of a signal. A filter rings on past both ends, and those tails add to the neighbours'."""

    samples: NDArray[Any]
    tail: int = 0


class Part(NamedTuple):
    """A source of one frame. Its band is in cycles a sample."""

    direction: Reals
    offset: float
    width: float
    render: Callable[[Tuning, int], Waveform]  # given the number of the frame's first sample


def parts_of(block: Block, samples: NDArray[Any], estimate: Estimate) -> list[Part]:
    """For the samples (M, T) of one of the block's frames."""
    if isinstance(estimate, Emitters):
        rate = block.sample_rate or 1
        offsets, widths = (estimate.frequency - (block.array.carrier or 0)) / rate, estimate.bandwidth / rate
        tune = functools.partial(_tuned, block.array, samples, estimate, offsets, widths)
        return [
            Part(direction, offsets[k], widths[k], functools.partial(tune, k))
            for k, direction in enumerate(estimate.directions)
        ]
    if not len(estimate):
        return []
    is_wide = block.kind == "wideband"
    each = _filtered(block, samples, estimate) if is_wide else map(Waveform, estimate.amplitudes)
    return [
        Part(direction, 0, 1, functools.partial(_as_it_is, waveform))
        for direction, waveform in zip(estimate.directions, each, strict=True)
    ]


def _as_it_is(waveform: Waveform, *_: object) -> Waveform:
    return waveform


def _filtered(block: Block, samples: NDArray[Any], estimate: Estimate) -> list[Waveform]:
    """Wideband: a beam for each frequency, as a filter behind each channel. It spans all that was recorded."""
    array, rate, is_real = block.array, block.sample_rate or 1, samples.dtype.kind != "c"
    carrier = 0 if is_real else array.frequency or 0
    offsets = (np.fft.rfftfreq if is_real else np.fft.fftfreq)(_TAPS, 1 / rate)
    tuned = _at_each(array, tuple(np.maximum(carrier + offsets, rate / _TAPS / 2).tolist()))
    responses = np.array([each.steering(estimate.azimuth, estimate.elevation) for each in tuned])
    # As heard at the first channel: the array's origin may be further away than the filters are long.
    responses *= np.exp(-1j * np.angle(responses[:, np.argmax(array.in_use), None]))
    beams = separating_beams(estimate, responses, 10 ** (estimate.snr_db / 10)).transpose(1, 2, 0)
    taps = (np.fft.irfft if is_real else np.fft.ifft)(beams)[..., np.arange(-_TAPS // 2, _TAPS // 2 + 1)]
    taps *= signal.windows.tukey(_TAPS + 1)
    used = array.in_use
    return [
        Waveform(signal.oaconvolve(samples[used], filters[used], axes=1).sum(axis=0), _TAPS // 2) for filters in taps
    ]


@functools.lru_cache(maxsize=2)
def _at_each(array: SensorArray, frequencies: tuple[float, ...]) -> list[SensorArray]:
    if array.calibration is not None:  # wideband estimation has accepted it, and holds it across the band
        array = array.changed(calibration=Calibration(array.calibration.mixing, array.calibration.noise))
    return [array.at(frequency) for frequency in frequencies]


def _tuned(
    array: SensorArray,
    samples: NDArray[Any],
    emitters: Emitters,
    offsets: Reals,
    widths: Reals,
    index: int,
    tuning: Tuning,
    start: int,
) -> Waveform:
    """A scan's emitter: a beam that shuts out the others which the filter would let in, and then that filter."""
    step = tuning.decimation
    inside = np.clip((_STOPPED / step - np.abs(offsets - tuning.offset)) / widths + 0.5, 0, 1)
    snr = 10 ** (emitters.snr_db / 10) * widths * step * inside
    array = array.at(emitters.frequency[index]) if array.unit else array
    beam = separating_beams(emitters, array.steering(emitters.azimuth, emitters.elevation), snr)[index]
    waveform = beam[array.in_use] @ samples[array.in_use]
    if step == 1:
        return Waveform(waveform)
    waveform *= np.exp(-2j * np.pi * (tuning.offset * start % 1 + tuning.offset * np.arange(len(waveform))))
    aligned = np.pad(waveform, (start % step, step))  # the file's samples lie at multiples of the step
    count = (start + len(waveform)) // step - start // step
    return Waveform(signal.upfirdn(_low_pass(step), aligned, down=step)[: count + 2 * _LEAD], _LEAD)


@functools.cache
def _low_pass(step: int) -> Reals:
    return signal.firwin(2 * _LEAD * step + 1, 1 / step, window=("kaiser", 8))
