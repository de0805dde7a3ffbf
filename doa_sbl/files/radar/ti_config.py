"""TI mmWave .cfg files: the commands that set up a radar's chirps and its ADC."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError

MAX_BYTES = 1 << 20
_MAX_CHIRPS = 512  # in a device's chirp table
# The commands that matter, and the least number of arguments of each.
_ARGUMENTS = {
    "dfeDataOutputMode": 1,
    "channelCfg": 2,
    "adcCfg": 2,
    "adcbufCfg": 4,
    "profileCfg": 14,
    "chirpCfg": 8,
    "frameCfg": 5,
    "compRangeBiasAndRxChanPhase": 9,
    "bpmCfg": 2,
    "lvdsStreamCfg": 4,
}
_SPELLING = {name.lower(): name for name in _ARGUMENTS}

Commands = dict[str, list[list[float]]]


class Adc(NamedTuple):
    """How samples lie in a raw capture."""

    bits: int = 16
    is_real: bool = False
    q_first: bool = False
    lanes: int = 2
    reordered: bool = False  # plain I Q pairs
    kept: tuple[int, ...] = tuple(range(8))  # of each eight words, those that are not filler
    is_toggled: bool = False  # the top bit of each word is inverted


@dataclass(frozen=True)
class RadarConfig:
    chirp: Chirp
    adc: Adc


def load_config(path: str | Path) -> RadarConfig:
    """Read a .cfg file. One that asks for a mode whose captures cannot be decoded is refused."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError("It is larger than 1 MiB. Give the .cfg file, not the capture.")
        return parse_config(content.decode("utf-8-sig", errors="replace"))
    except OSError as error:
        raise InputError(f"Cannot read the radar configuration {path}: {error.strerror}. Check the path.") from None
    except InputError as error:
        raise InputError(f"Cannot use the radar configuration {path}. {error}") from None


@functools.lru_cache(maxsize=8)
def parse_config(text: str) -> RadarConfig:
    """The chirps and ADC format that the text of a .cfg file sets."""
    commands = _commands(text)
    _refuse_other_modes(commands)
    for name in ("channelCfg", "profileCfg", "chirpCfg", "frameCfg"):
        if name not in commands:
            raise InputError(f"It has no {name} line. Give the .cfg that was sent to the radar, as plain text.")
    bits, sampling = commands.get("adcCfg", [[2, 1]])[-1][:2]
    if bits not in (0, 1, 2) or sampling not in (0, 1, 2):
        raise InputError("The two numbers of adcCfg must each be 0, 1 or 2.")
    # Old xWR14xx files leave out the first argument, so these count from the end.
    buffer_is_real, swap, not_interleaved, _ = commands.get("adcbufCfg", [[0, 0, 1, 1]])[-1][-4:]
    adc = Adc(12 + 2 * int(bits), sampling == 0 or buffer_is_real == 1, swap == 1, 2 if not_interleaved else 4)
    return RadarConfig(_chirp(commands, half_band=adc.is_real or sampling == 2), adc)


def _commands(text: str) -> Commands:
    """The arguments of each use of the commands that matter, in order."""
    commands: Commands = {}
    for number, line in enumerate(text.splitlines(), 1):
        word, *arguments = line.partition("%")[0].split() or [""]
        if word.lower() == "flushcfg":
            commands.pop("chirpCfg", None)
        if name := _SPELLING.get(word.lower()):
            values = [_number(argument, number) for argument in arguments]
            if len(values) < _ARGUMENTS[name]:
                raise InputError(f"Line {number}: {name} needs {_ARGUMENTS[name]} numbers, but has {len(values)}.")
            commands.setdefault(name, []).append(values)
    return commands


def _number(text: str, line: int) -> float:
    try:
        value = float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e9:
        raise InputError(
            f"Line {line}: {text[:30]!r} is not a number that the radar takes. "
            "Write decimals with a point, put spaces between numbers, and start a comment with %."
        )
    return value


def _refuse_other_modes(commands: Commands) -> None:
    if commands.get("dfeDataOutputMode", [[1]])[-1][0] != 1:
        raise InputError("Advanced frames and continuous chirps are not supported. Record with dfeDataOutputMode 1.")
    if commands.get("bpmCfg", [[0, 0]])[-1][1]:
        raise InputError("Phase-coded MIMO is not supported. Record with bpmCfg off, one transmitter a chirp.")
    _, header, content, extra = commands.get("lvdsStreamCfg", [[-1, 0, 1, 0]])[-1][:4]
    if header or extra or content not in (0, 1):
        raise InputError("Its stream holds more than ADC samples. Record with lvdsStreamCfg -1 0 1 0.")


def _chirp(commands: Commands, half_band: bool) -> Chirp:
    frame = commands["frameCfg"][-1]
    first, last, loops = frame[:3]
    period_ms = frame[5 if len(frame) > 7 else 4]  # an AWR2944 and its kin put the samples before the period
    profile, transmitters = _loop(commands["chirpCfg"], int(first), int(last))
    # A loop such as 1 2 1 2 is two loops of 1 2.
    length = len(transmitters)
    period = next(n for n in range(1, length + 1) if transmitters == transmitters[:n] * (length // n))
    transmitters = transmitters[:period]
    profiles = {values[0]: values for values in commands["profileCfg"]}
    if profile not in profiles:
        raise InputError(f"Its chirps use profile {profile:g}, but no profileCfg has that number. Add it.")
    _, start_ghz, idle_us, adc_start_us, ramp_us, _, _, slope, _, samples, rate_ksps = profiles[profile][:11]
    mask = int(commands["channelCfg"][-1][0])
    if not 0 < mask < 16:
        raise InputError(f"The receiver mask of channelCfg must be 1 to 15, not {mask}.")
    receivers = tuple(n for n in range(4) if mask >> n & 1)
    bias, gains = 0.0, None
    if "compRangeBiasAndRxChanPhase" in commands:
        bias, *parts = commands["compRangeBiasAndRxChanPhase"][-1]
        gains = _gains(parts, transmitters, receivers)
    return Chirp(
        start_frequency=start_ghz * 1e9,
        slope=slope * 1e12,
        sample_rate=rate_ksps * 1e3,
        samples=_whole(samples, "samples"),
        loops=_whole(loops, "loops") * (length // period),
        chirp_seconds=(idle_us + ramp_us) * 1e-6,
        transmitters=transmitters,
        receivers=receivers,
        adc_start=adc_start_us * 1e-6,
        frame_seconds=period_ms * 1e-3 if period_ms > 0 else None,
        half_band=half_band,
        range_bias=bias,
        gains=gains,
    )


def _whole(value: float, name: str) -> int:
    if not value.is_integer():
        raise InputError(f"The number of {name} must be whole, not {value:g}.")
    return int(value)


def _loop(table: list[list[float]], first: int, last: int) -> tuple[float, tuple[int, ...]]:
    """The profile of chirps `first` to `last`, and the transmitter of each."""
    if not 0 <= first <= last < _MAX_CHIRPS or len(table) > 4 * _MAX_CHIRPS:
        raise InputError(f"The chirps of frameCfg must run upward within 0 to {_MAX_CHIRPS - 1}, each defined once.")
    profiles, transmitters = set(), []
    for index in range(first, last + 1):
        row = next((row for row in reversed(table) if row[0] <= index <= row[1]), None)
        if row is None:
            raise InputError(f"frameCfg sends chirp {index}, but no chirpCfg defines it. Add it.")
        if any(row[3:7]):
            raise InputError(f"Chirp {index} differs from its profile. Record with the four offsets of chirpCfg at 0.")
        mask = int(row[7])
        if mask < 1 or mask.bit_count() != 1:
            raise InputError(f"Chirp {index} has the transmitter mask {mask}. Record with one of 1, 2 and 4 a chirp.")
        profiles.add(row[2])
        transmitters.append(mask.bit_length() - 1)
    if len(profiles) > 1:
        raise InputError("Its frame mixes several profiles. Record with one.")
    return profiles.pop(), tuple(transmitters)


def _gains(parts: list[float], transmitters: tuple[int, ...], receivers: tuple[int, ...]) -> tuple[complex, ...] | None:
    """Each channel's factor, from pairs that are listed by antenna number. None for a list that corrects nothing."""
    pairs = [complex(*pair) for pair in zip(parts[::2], parts[1::2], strict=False)]
    if len(parts) % 8 or len(pairs) < 4 * (max(transmitters) + 1):
        raise InputError(
            "compRangeBiasAndRxChanPhase needs the range bias and then four pairs for each transmitter up to "
            f"TX{max(transmitters) + 1}, but has {len(parts)} numbers after the bias."
        )
    gains = tuple(pairs[4 * tx + rx] for tx in transmitters for rx in receivers)
    return None if len(set(pairs)) == 1 else gains
