"""TI mmWave .cfg files: the commands that set up a radar's chirps and its ADC."""

import math
from dataclasses import replace

from doa_sbl.files.radar.config import RadarConfig, choose_subframe
from doa_sbl.files.radar.ti_frames import (
    MAX_SUBFRAMES,
    Entry,
    Profile,
    Program,
    Subframe,
    adc_of,
    configure,
    receivers_of,
)
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError

# The commands that matter, and the least number of arguments of each.
_ARGUMENTS = {
    "dfeDataOutputMode": 1,
    "channelCfg": 2,
    "adcCfg": 2,
    "adcbufCfg": 4,
    "profileCfg": 14,
    "chirpCfg": 8,
    "frameCfg": 5,
    "advFrameCfg": 2,
    "subFrameCfg": 10,
    "compRangeBiasAndRxChanPhase": 9,
    "antennaCalibParams": 0,
    "antGeometryCfg": 0,
    "bpmCfg": 2,
    "ddmPhaseShiftAntOrder": 0,
    "lvdsStreamCfg": 4,
}
_SPELLING = {name.lower(): name for name in _ARGUMENTS}
_DDM_BANDS = {2: 3, 3: 4, 4: 6}  # by the number of transmitters, as TI's demo sets them
_BAD_BPM = (
    "BPM is read as a loop of the two chirps that bpmCfg names, in that order, each with the same two transmitters. "
    "Record so, or with bpmCfg off."
)

Commands = dict[str, list[list[float]]]


def parse_config(text: str, subframe: int | None = None) -> RadarConfig:
    """The chirps and ADC format that the text of a .cfg file sets."""
    if "chirpcomncfg" in text.lower() and "profilecfg" not in text.lower():
        raise InputError("It is for an xWRL6432 or its kin, whose commands are not read. Write a chirp file for it.")
    commands = _commands(text)
    program = _program(commands)
    number = choose_subframe(program.recorded, subframe)
    _, header, content, extra = _for_subframe(commands, "lvdsStreamCfg", number, [-1, 0, 1, 0])[:4]
    if header or extra or content not in (0, 1):
        raise InputError("Its stream holds more than ADC samples. Record with lvdsStreamCfg -1 0 1 0.")
    bits, sampling = commands.get("adcCfg", [[2, 1]])[-1][:2]
    # Old xWR14xx files leave out the subframe, so these count from the end.
    buffers = {"adcbufCfg": [[-1, *row][-5:] for row in commands.get("adcbufCfg", [])]}
    _, buffer_is_real, swap, not_interleaved, _ = _for_subframe(buffers, "adcbufCfg", number, [-1, 0, 0, 1, 1])
    adc = adc_of(bits, sampling, swap == 1, 2 if not_interleaved else 4)
    adc = adc._replace(is_real=adc.is_real or buffer_is_real == 1)
    config = configure(program, number, adc, sampling == 2, lambda *loop: _phase_steps(commands, number, *loop))
    if _for_subframe(commands, "bpmCfg", number, [-1, 0])[1] and config.chirp.phase_steps is None:
        raise InputError(_BAD_BPM)
    geometry = tuple(commands.get("antGeometryCfg", [[]])[-1])
    return replace(config, chirp=_corrected(config.chirp, commands), geometry=geometry or None)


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


def _for_subframe(commands: Commands, name: str, number: int, default: list[float]) -> list[float]:
    """The last use of a command whose first argument is this subframe, or -1 for all."""
    rows = commands.get(name, [])
    return next((row for row in reversed(rows) if row[0] in (-1, number)), default)


def _program(commands: Commands) -> Program:
    mode = commands.get("dfeDataOutputMode", [[1]])[-1][0]
    if mode not in (1, 3):
        raise InputError("It sends no frames of plain chirps. Record with dfeDataOutputMode 1 or 3.")
    for name in ("channelCfg", "profileCfg", "chirpCfg", "frameCfg" if mode == 1 else "advFrameCfg"):
        if name not in commands:
            raise InputError(f"It has no {name} line. Give the .cfg that was sent to the radar, as plain text.")
    return Program(
        {row[0]: Profile._make([*row[1:5], row[7], row[9], row[10]]) for row in commands["profileCfg"]},
        [Entry(row[0], row[1], row[2], any(row[3:7]), int(row[7])) for row in commands["chirpCfg"]],
        [_plain_frame(commands["frameCfg"][-1])] if mode == 1 else _subframes(commands),
        receivers_of(commands["channelCfg"][-1][0]),
    )


def _plain_frame(row: list[float]) -> Subframe:
    period_ms = row[5 if len(row) > 7 else 4]  # an AWR2944 and its kin put the samples before the period
    return Subframe(row[0], row[1], row[2], period_ms)


def _subframes(commands: Commands) -> list[Subframe]:
    count, is_forced = commands["advFrameCfg"][-1][:2]
    if count not in range(1, MAX_SUBFRAMES + 1):
        raise InputError(f"advFrameCfg must set 1 to {MAX_SUBFRAMES} subframes, not {count:g}.")
    numbers = range(int(count))
    # Where the .cfg streams no subframe, something else turned the stream on for all.
    streamed = [bool(_for_subframe(commands, "lvdsStreamCfg", number, [0] * 4)[2]) for number in numbers]
    subframes = []
    for number in numbers:
        if not (row := _for_subframe(commands, "subFrameCfg", number, [])):
            raise InputError(f"advFrameCfg sends subframe {number}, but no subFrameCfg defines it. Add it.")
        _, profile, first, chirps, loops, _, _, bursts, burst_loops, period_ms = row[:10]
        forced, is_recorded = profile if is_forced else None, streamed[number] or not any(streamed)
        subframes.append(
            Subframe(first, first + chirps - 1, loops, period_ms, bursts * burst_loops, forced, is_recorded)
        )
    return subframes


def _phase_steps(commands: Commands, number: int, chirps: range, senders: tuple[int, ...]) -> dict[int, float] | None:
    _, is_bpm, *pair = _for_subframe(commands, "bpmCfg", number, [-1, 0])
    if is_bpm:
        if len(senders) != 2 or pair[:2] != list(chirps):
            raise InputError(_BAD_BPM)
        return {senders[0]: 0, senders[1]: 180}
    if "ddmPhaseShiftAntOrder" not in commands:
        return None
    order = [int(antenna) for antenna in commands["ddmPhaseShiftAntOrder"][-1] if antenna in senders]
    if sorted(order) != list(senders) or len(order) not in _DDM_BANDS:
        raise InputError("ddmPhaseShiftAntOrder must list each of the 2 to 4 transmitters in use once, from 0.")
    return {antenna: 360 * rank / _DDM_BANDS[len(order)] for rank, antenna in enumerate(order)}


def _corrected(chirp: Chirp, commands: Commands) -> Chirp:
    """The chirp with the range bias and the gains that were measured on the board."""
    if "compRangeBiasAndRxChanPhase" in commands:
        bias, *parts = commands["compRangeBiasAndRxChanPhase"][-1]
        gains = _gains("compRangeBiasAndRxChanPhase", parts, chirp.transmitters, chirp.receivers)
        chirp = replace(chirp, range_bias=bias, gains=gains)
    if "antennaCalibParams" in commands and chirp.has_empty_bands:
        # These go by rising phase step and not by antenna number, and the imaginary part comes first.
        parts = commands["antennaCalibParams"][-1]
        swapped = [parts[min(index ^ 1, len(parts) - 1)] for index in range(len(parts))]
        ranks = tuple(range(len(chirp.transmitters)))
        chirp = replace(chirp, gains=_gains("antennaCalibParams", swapped, ranks, chirp.receivers))
    return chirp


def _gains(
    name: str, parts: list[float], transmitters: tuple[int, ...], receivers: tuple[int, ...]
) -> tuple[complex, ...] | None:
    """Each channel's factor, from four pairs for each transmitter. None for a list that corrects nothing."""
    pairs = [complex(*pair) for pair in zip(parts[::2], parts[1::2], strict=False)]
    if len(parts) % 8 or len(pairs) < 4 * (max(transmitters) + 1):
        raise InputError(
            f"{name} needs four pairs for each transmitter up to TX{max(transmitters) + 1}, "
            f"but has {len(parts)} numbers for them."
        )
    gains = tuple(pairs[4 * tx + rx] for tx in transmitters for rx in receivers)
    return None if len(set(pairs)) == 1 else gains
