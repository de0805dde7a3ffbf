"""How a TI radar builds its frames from profiles and a table of chirps. A .cfg and Studio's JSON both fill these in."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from doa_sbl.files.radar.config import Adc, RadarConfig
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError

PHASE_BITS = 6  # of a transmitter's phase shifter
MAX_SUBFRAMES = 4
_MAX_CHIRPS = 512  # in a device's chirp table
_DDM_DOUBT = (
    "DDM has met only simulated data, so the direction of its phase steps is unconfirmed. "
    "Check that still things have a velocity of 0."
)


class Profile(NamedTuple):
    start_ghz: float
    idle_us: float
    adc_start_us: float
    ramp_us: float
    slope_mhz_us: float
    samples: float
    rate_ksps: float


class Entry(NamedTuple):
    """A row of the chirp table, which defines the chirps `first` to `last`."""

    first: float
    last: float
    profile: float
    has_offsets: bool  # from its profile
    mask: int  # of the transmitters


class Subframe(NamedTuple):
    """Loops over the chirps `first` to `last`. A plain frame is one subframe."""

    first: float
    last: float
    loops: float
    period_ms: float
    bursts: float = 1  # how often all that is sent, with pauses between
    profile: float | None = None  # that is forced on all its chirps
    is_recorded: bool = True

    @property
    def chirps(self) -> range:
        return range(int(self.first), int(self.last) + 1)


class Program(NamedTuple):
    profiles: dict[float, Profile]
    table: Sequence[Entry]
    subframes: Sequence[Subframe]
    receivers: tuple[int, ...]

    @property
    def recorded(self) -> tuple[int, ...]:
        return tuple(number for number, subframe in enumerate(self.subframes) if subframe.is_recorded)


# From a loop's chirp numbers and the transmitters that all of them have on, to each one's phase step in degrees.
Coding = Callable[[range, tuple[int, ...]], dict[int, float] | None]


def antennas(mask: int) -> tuple[int, ...]:
    return tuple(n for n in range(mask.bit_length()) if mask >> n & 1)


def receivers_of(mask: float) -> tuple[int, ...]:
    """Of one chip."""
    if not 0 < mask < 16:
        raise InputError(f"The receiver mask must be 1 to 15, not {mask:g}. Correct it.")
    return antennas(int(mask))


def adc_of(bits: float, sampling: float, q_first: bool, lanes: int) -> Adc:
    if bits not in (0, 1, 2) or sampling not in (0, 1, 2):
        raise InputError("The ADC's codes for its bits and its format (adcCfg) must each be 0, 1 or 2.")
    return Adc(12 + 2 * int(bits), sampling == 0, q_first, lanes)


def configure(program: Program, number: int, adc: Adc, has_image_band: bool, coding: Coding) -> RadarConfig:
    """The chirps of one subframe, and where they lie among the others."""
    subframe = program.subframes[number]
    if subframe.bursts != 1:
        raise InputError(f"Subframe {number} is sent in {subframe.bursts:g} bursts. Record it as one, with more loops.")
    numbers, entries = subframe.chirps, look_up(program.table, subframe)
    if shifted := [index for index, entry in zip(numbers, entries, strict=True) if entry.has_offsets]:
        raise InputError(f"Chirp {shifted[0]} differs from its profile. Record with a chirp's four offsets at 0.")
    profiles = {_profile(program, subframe, entry) for entry in entries}
    if len(profiles) > 1:
        raise InputError("Its frame mixes several profiles. Record with one, or with a subframe for each.")
    profile, masks = profiles.pop(), [entry.mask for entry in entries]
    steps = coding(numbers, antennas(masks[0])) if len(set(masks)) == 1 and masks[0].bit_count() > 1 else None
    transmitters = tuple(steps) if steps else _in_turn(numbers, masks)
    periods = [each.period_ms * 1e-3 for each in program.subframes]
    one_loop = Chirp(
        start_frequency=profile.start_ghz * 1e9,
        slope=profile.slope_mhz_us * 1e12,
        sample_rate=profile.rate_ksps * 1e3,
        samples=_whole(profile.samples, "samples"),
        loops=1,
        chirp_seconds=(profile.idle_us + profile.ramp_us) * 1e-6,
        transmitters=transmitters,
        receivers=program.receivers,
        adc_start=profile.adc_start_us * 1e-6,
        frame_seconds=sum(periods) if sum(periods) > 0 else None,
        half_band=adc.is_real or has_image_band,
        phase_steps=tuple(steps.values()) if steps else None,
        phase_bits=PHASE_BITS if steps else None,
    )
    repeats, rest = divmod(len(numbers), one_loop.loop_chirps)
    if rest:
        raise InputError(
            f"The transmitters' phases repeat after {one_loop.loop_chirps} chirps, but its loop has {len(numbers)}. "
            "Record with a loop of that many."
        )
    chirp = replace(one_loop, loops=_whole(subframe.loops, "loops") * repeats)
    before, after = (
        sum(_samples(program, other) for other in side if other.is_recorded)
        for side in (program.subframes[:number], program.subframes[number + 1 :])
    )
    doubt = _DDM_DOUBT if steps and chirp.loop_chirps > 2 else ""
    return RadarConfig(
        chirp,
        adc._replace(others=(before, after)),
        subframes=program.recorded,
        delay=sum(periods[:number]),
        doubt=doubt,
    )


def look_up(table: Sequence[Entry], subframe: Subframe) -> list[Entry]:
    """The entries of a loop's chirps. A later one replaces an earlier one."""
    if not 0 <= subframe.first <= subframe.last < _MAX_CHIRPS or len(table) > 4 * _MAX_CHIRPS:
        raise InputError(f"The chirps of a frame must run upward within 0 to {_MAX_CHIRPS - 1}, each defined once.")
    entries = []
    for index in subframe.chirps:
        entry = next((entry for entry in reversed(table) if entry.first <= index <= entry.last), None)
        if entry is None:
            raise InputError(f"Its frame sends chirp {index}, but nothing defines that chirp. Add it.")
        entries.append(entry)
    return entries


def _profile(program: Program, subframe: Subframe, entry: Entry) -> Profile:
    number = entry.profile if subframe.profile is None else subframe.profile
    if number not in program.profiles:
        raise InputError(f"Its chirps use profile {number:g}, but no profile has that number. Add it.")
    return program.profiles[number]


def _samples(program: Program, subframe: Subframe) -> int:
    """Of one receiver in a subframe, whatever its waveform."""
    loop = sum(_profile(program, subframe, entry).samples for entry in look_up(program.table, subframe))
    if not (samples := loop * subframe.loops * subframe.bursts) > 0:
        raise InputError("A subframe has no samples, loops or bursts. Give each at least one.")
    return _whole(samples, "a subframe's samples")


def _in_turn(numbers: range, masks: list[int]) -> tuple[int, ...]:
    """The transmitter of each chirp. A loop such as 1 2 1 2 is two loops of 1 2."""
    for index, mask in zip(numbers, masks, strict=True):
        if mask < 1 or mask.bit_count() != 1:
            raise InputError(
                f"Chirp {index} has the transmitter mask {mask}. Record with one transmitter a chirp, "
                "or with the same ones in all chirps and BPM or DDM on."
            )
    period = next(n for n in range(1, len(masks) + 1) if masks == masks[:n] * (len(masks) // n))
    return tuple(mask.bit_length() - 1 for mask in masks[:period])


def _whole(value: float, name: str) -> int:
    if value % 1:
        raise InputError(f"The number of {name} must be whole, not {value:g}.")
    return int(value)
