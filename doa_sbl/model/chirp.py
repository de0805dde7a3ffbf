"""The waveform of a MIMO FMCW radar."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import SPEED_OF_LIGHT
from doa_sbl.model.errors import InputError

MAX_FRAME_VALUES = 1 << 26
MIN_SAMPLES = 8
MAX_LENGTH = 1 << 14  # of a chirp in samples, and of a frame in loops
MAX_SLOTS = 64  # chirps in a loop
_FEWEST_BITS = 4  # of a phase shifter that still keeps the bands apart
_STEP_SLACK = 0.1  # degrees by which a phase step may be rounded


@dataclass(frozen=True, kw_only=True)
class Chirp:
    """One frame's chirps, in SI units. A frame is `loops` loops, and in a loop each of `transmitters` sends once.

    With `phase_steps` they all send in every chirp instead, and a loop lasts until their phases repeat. Steps of
    (0, 180) are BPM, and (0, 60, 120, 180) are DDM with two of six Doppler bands empty.

    A frame's channels are in the order of time: the first chirp's receivers, then the second's. The array's elements
    are in the order of the antennas' numbers. `channel_order` leads from the one to the other.
    """

    start_frequency: float  # Hz
    slope: float  # Hz/s
    sample_rate: float  # Hz
    samples: int  # in a chirp
    loops: int
    chirp_seconds: float  # from one chirp to the next: idle time and ramp
    transmitters: tuple[int, ...] = (0,)  # numbered from 0, in the order in which they send
    receivers: tuple[int, ...] = (0, 1, 2, 3)
    adc_start: float = 0.0  # s from the ramp's start to the first sample
    frame_seconds: float | None = None  # from one frame to the next
    half_band: bool = False  # only the lower half of the beat spectrum holds ranges, as with real samples
    range_bias: float = 0.0  # m, subtracted from every range
    gains: tuple[complex, ...] | None = None  # a factor that corrects each receiver, for each of `transmitters`
    phase_steps: tuple[float, ...] | None = None  # degrees that each transmitter's echo gains from chirp to chirp
    phase_bits: int | None = None  # of the phase shifter, which rounds those phases

    def __post_init__(self) -> None:
        for name in ("start_frequency", "slope", "sample_rate", "chirp_seconds"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise InputError(f"The chirp's {name.replace('_', ' ')} must be a positive number, not {value!r}.")
        for name, least in (("samples", MIN_SAMPLES), ("loops", 1)):
            if not (isinstance(value := getattr(self, name), Integral) and least <= int(value) <= MAX_LENGTH):
                raise InputError(f"The number of {name} must be whole, from {least} to {MAX_LENGTH}, not {value!r}.")
        for name in ("transmitters", "receivers"):
            numbers = np.asarray(getattr(self, name))
            if numbers.ndim != 1 or numbers.dtype.kind not in "iu" or numbers.min(initial=0) < 0 or not numbers.size:
                raise InputError(f"List the {name} by their numbers from 0, such as (0, 1).")
            object.__setattr__(self, name, tuple(numbers.tolist()))
        if len(set(self.receivers)) < len(self.receivers):
            raise InputError("List the receivers each once.")
        if len(self.transmitters) > MAX_SLOTS:
            raise InputError(f"A loop holds at most {MAX_SLOTS} chirps, but this one has {len(self.transmitters)}.")
        if self.phase_steps is not None:
            self._check_steps()
        if math.prod(self.shape) > MAX_FRAME_VALUES:
            raise InputError(f"A radar frame holds at most {MAX_FRAME_VALUES} samples, but this one is {self.shape}.")
        if not 0 <= self.adc_start <= 1.001 * self.chirp_seconds - self.samples / self.sample_rate:
            raise InputError(
                f"{self.samples} samples at {self.sample_rate:g} Hz from {self.adc_start:g} s do not fit in a chirp "
                f"of {self.chirp_seconds:g} s. Check the units."
            )
        if self.gains is not None and (len(self.gains) != self.elements or not np.isfinite(self.gains).all()):
            raise InputError(
                f"Give one finite gain for each of the {self.elements} pairs of a transmitter and a receiver."
            )
        object.__setattr__(self, "gains", None if self.gains is None else tuple(map(complex, self.gains)))

    def _check_steps(self) -> None:
        steps, count = np.asarray(self.phase_steps), len(self.transmitters)
        if steps.shape != (count,) or steps.dtype.kind not in "iuf" or not (np.abs(steps) <= 360).all():
            raise InputError(f"Give one phase step for each of the {count} transmitters, from -360 to 360 degrees.")
        if self.phase_bits is not None and self.phase_bits not in range(_FEWEST_BITS, 33):
            raise InputError(f"A phase shifter has {_FEWEST_BITS} to 32 bits, not {self.phase_bits!r}. Leave that out.")
        object.__setattr__(self, "phase_steps", tuple(steps.astype(float).tolist()))
        if len(set(self._bands.tolist())) < count or len(set(self.transmitters)) < count:
            raise InputError("Transmitters that send at once must each be listed once, with a phase step of its own.")

    @cached_property
    def loop_chirps(self) -> int:
        """How many chirps a loop has."""
        if self.phase_steps is None:
            return len(self.transmitters)
        for count in range(1, MAX_SLOTS + 1):
            if all(abs(math.remainder(step, 360 / count)) < _STEP_SLACK for step in self.phase_steps):
                return count
        raise InputError(f"The phases must repeat within {MAX_SLOTS} chirps. Give steps such as 0, 60, 120 and 180.")

    @property
    def _bands(self) -> NDArray[np.intp]:
        return np.rint(np.multiply(self.phase_steps or 0, self.loop_chirps / 360)).astype(np.intp) % self.loop_chirps

    @cached_property
    def code(self) -> NDArray[np.complex128]:
        """(chirps of a loop, transmitters) what each sends in each chirp. Each column has the norm 1."""
        count = self.loop_chirps
        if self.phase_steps is None:
            return np.eye(count, dtype=complex)
        levels = 2**self.phase_bits if self.phase_bits else count
        cycles = np.rint(np.outer(np.arange(count), self._bands) * levels / count) / levels
        return np.exp(2j * np.pi * cycles) / math.sqrt(count)

    @property
    def has_empty_bands(self) -> bool:
        """Whether a loop has more chirps than transmitters, as with DDM. The empty bands show a target's wrap."""
        return self.loop_chirps > len(self.transmitters)

    @property
    def channels(self) -> int:
        """Of a frame: each chirp of a loop, heard by each receiver."""
        return self.loop_chirps * len(self.receivers)

    @property
    def elements(self) -> int:
        """Of the virtual array."""
        return len(self.transmitters) * len(self.receivers)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of a frame: (loops, channels, samples)."""
        return self.loops, self.channels, self.samples

    @property
    def centre_frequency(self) -> float:
        """Hz, in the middle of the sampled part of the ramp."""
        return self.start_frequency + self.slope * (self.adc_start + self.samples / (2 * self.sample_rate))

    @property
    def wavelength(self) -> float:
        """m, at the centre frequency."""
        return SPEED_OF_LIGHT / self.centre_frequency

    @property
    def loop_seconds(self) -> float:
        return self.loop_chirps * self.chirp_seconds

    @property
    def range_step(self) -> float:
        """m from one range bin to the next, which is also the resolution."""
        return SPEED_OF_LIGHT * self.sample_rate / (2 * self.slope * self.samples)

    @property
    def range_bins(self) -> int:
        return self.samples // 2 if self.half_band else self.samples

    @property
    def max_range(self) -> float:
        """m."""
        return self.range_bins * self.range_step - self.range_bias

    @property
    def velocity_step(self) -> float:
        """m/s from one Doppler bin to the next."""
        return self.wavelength / (2 * self.loops * self.loop_seconds)

    @property
    def max_velocity(self) -> float:
        """m/s, the Doppler limit. Empty bands lift it from that of the loops to that of single chirps."""
        return self.wavelength / (4 * (self.chirp_seconds if self.has_empty_bands else self.loop_seconds))

    @property
    def slots(self) -> NDArray[np.intp]:
        """(channels,) which chirp of the loop each channel belongs to."""
        return np.arange(self.channels) // len(self.receivers)

    @property
    def channel_order(self) -> NDArray[np.intp]:
        """(elements,) the channel behind each element of the array; with phase steps, once they are decoded."""
        return np.argsort(np.repeat(self.transmitters, len(self.receivers)), kind="stable")
