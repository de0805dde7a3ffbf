"""mmWave Studio's NAME.mmwave.json, for one chip or for a cascade."""

from dataclasses import replace
from typing import Any

import numpy as np

from arrays.boards import CASCADE
from doa_sbl.files.radar import ti_frames
from doa_sbl.files.radar.config import Adc, RadarConfig, choose_subframe
from doa_sbl.files.radar.nested import numbers, part, parts
from doa_sbl.files.radar.ti_frames import Entry, Profile, Program, Subframe
from doa_sbl.model.errors import InputError

_CHIPS, _TX, _RX = 4, 3, 4  # in a cascade, and on each chip
_PROFILE = (
    *("startFreqConst_GHz", "idleTimeConst_usec", "adcStartTimeConst_usec", "rampEndTime_usec"),
    *("freqSlopeConst_MHz_usec", "numAdcSamples", "digOutSampleRate"),
)
_OFFSETS = ("startFreqVar_MHz", "freqSlopeVar_KHz_usec", "idleTimeVar_usec", "adcStartTimeVar_usec")
_SPAN = ("chirpStartIdx", "chirpEndIdx")
_SHIFT = 360 / 2**ti_frames.PHASE_BITS  # degrees, a step of the phase shifter
_ADC_ONLY = [1, 0]  # the codes of a chirp's two packets


def read(fields: dict[str, Any], subframe: int | None) -> RadarConfig:
    devices = parts(fields, "mmWaveDevices")
    by_id = {int(*numbers(device, "mmWaveDeviceId")) if devices[1:] else 0: device for device in devices}
    if not devices or len(by_id) < len(devices) or not by_id.keys() <= set(range(_CHIPS)):
        raise InputError(f"It must list 1 to {_CHIPS} mmWaveDevices, numbered from 0. Export it from Studio again.")
    master, chips = by_id[min(by_id)], {chip: part(by_id[chip], "rfConfig") for chip in sorted(by_id)}
    program = _joined({chip: _program(setup) for chip, setup in chips.items()})
    number = choose_subframe(program.recorded, subframe)
    bits, sampling = numbers(part(master, "rfConfig", "rlAdcOutCfg_t", "fmt"), "b2AdcBits", "b2AdcOutFmt")
    adc = _adc(part(master, "rawDataCaptureConfig"), bits, sampling)
    config = ti_frames.configure(program, number, adc, sampling == 2, lambda *loop: _phase_steps(chips, *loop))
    if config.chirp.phase_steps is None:
        _refuse_coded_turns(chips, program.subframes[number].chirps, config.chirp.transmitters)
    return replace(config, board=CASCADE if len(chips) == _CHIPS else None)


def _program(setup: Any) -> Program:
    kind = str(part(setup, "waveformType"))
    if kind not in ("legacyFrameChirp", "singleFrameChirp", "advancedFrameChirp"):
        raise InputError(f"Its waveformType is {kind[:30]}, and no frames of plain chirps. Record with frames.")
    profiles = parts(setup, "rlProfiles", "rlProfileCfg_t")
    return Program(
        {numbers(profile, "profileId")[0]: Profile(*numbers(profile, *_PROFILE)) for profile in profiles},
        [_entry(row) for row in parts(setup, "rlChirps", "rlChirpCfg_t")],
        _subframes(part(setup, "rlAdvFrameCfg_t", "frameSeq")) if kind == "advancedFrameChirp" else [_frame(setup)],
        ti_frames.receivers_of(*numbers(part(setup, "rlChanCfg_t"), "rxChannelEn")),
    )


def _entry(row: Any) -> Entry:
    first, last, profile, mask = numbers(row, *_SPAN, "profileId", "txEnable")
    if mask not in range(16):
        raise InputError(f"A chirp's txEnable must be 0 to 15, not {mask:g}. Correct it.")
    return Entry(first, last, profile, any(numbers(row, *_OFFSETS)), int(mask))


def _frame(setup: Any) -> Subframe:
    first, last, loops, period_ms = numbers(part(setup, "rlFrameCfg_t"), *_SPAN, "numLoops", "framePeriodicity_msec")
    return Subframe(first, last, loops, period_ms)


def _subframes(sequence: Any) -> list[Subframe]:
    count, is_forced = numbers(sequence, "numOfSubFrames", "forceProfile")
    rows, subframes = parts(sequence, "subFrameCfg", "rlSubFrameCfg_t"), []
    if count not in range(1, min(len(rows), ti_frames.MAX_SUBFRAMES) + 1):
        raise InputError(f"It sends {count:g} subframes, but defines {len(rows)}. Export it from Studio again.")
    for row in rows[: int(count)]:
        first, chirps, loops, profile = numbers(row, "chirpStartIdx", "numOfChirps", "numLoops", "forceProfileIdx")
        bursts, burst_loops, period_ms = numbers(row, "numOfBurst", "numOfBurstLoops", "subFramePeriodicity_msec")
        forced = profile if is_forced else None
        subframes.append(Subframe(first, first + chirps - 1, loops, period_ms, bursts * burst_loops, forced))
    return subframes


def _joined(programs: dict[int, Program]) -> Program:
    """A cascade as one chip with all the antennas. The master makes the sweep for all."""
    master, *slaves = programs.values()
    if not slaves:
        return master
    if len(master.subframes) > 1:
        raise InputError("A cascade's subframes are not read. Record with a plain frame.")
    frame = master.subframes[0]
    loops = {chip: ti_frames.look_up(program.table, frame) for chip, program in programs.items()}
    table = [
        entry._replace(first=index, last=index, mask=sum(loops[chip][n].mask << _TX * chip for chip in loops))
        for n, (index, entry) in enumerate(zip(frame.chirps, loops[min(loops)], strict=True))
    ]
    receivers = tuple(_RX * chip + rx for chip, program in programs.items() for rx in program.receivers)
    return master._replace(table=table, receivers=receivers)


def _adc(capture: Any, bits: float, sampling: float) -> Adc:
    swap, not_interleaved = numbers(part(capture, "rlDevDataFmtCfg_t"), "iqSwapSel", "chInterleave")
    if numbers(part(capture, "rlDevDataPathCfg_t"), "transferFmtPkt0", "transferFmtPkt1") != _ADC_ONLY:
        raise InputError("Its stream holds more than ADC samples. Record with packet 0 as ADC_ONLY, and no packet 1.")
    lanes = 0
    if "rldevlaneenable_t" in capture:
        lanes = int(*numbers(part(capture, "rlDevLaneEnable_t"), "laneEn")).bit_count()
    return ti_frames.adc_of(bits, sampling, swap == 1, lanes if lanes in (2, 4) else 2 if not_interleaved else 4)


def _phases(chips: dict[int, Any], chirps: range, senders: tuple[int, ...]) -> Any:
    """(chirps, senders) degrees in the samples. A phase that is sent shows there with the opposite sign."""
    flips, shifts = np.zeros((2, len(chirps), len(senders)))
    for column, sender in enumerate(senders):
        chip, antenna = divmod(sender, _TX) if len(chips) > 1 else (0, sender)
        for row, inside in _spans(chips[chip], "rlBpmChirps", "rlBpmChirpCfg_t", chirps):
            flips[inside, column] = int(*numbers(row, "constBpmVal")) >> 2 * antenna + 1 & 1
        for row, inside in _spans(chips[chip], "rlRfPhaseShiftCfgs", "rlRfPhaseShiftCfg_t", chirps):
            shifts[inside, column] = numbers(row, f"tx{antenna}PhaseShift")[0]
    if not ((shifts >= 0) & (shifts * _SHIFT < 360)).all():
        raise InputError(f"Its phase shifts are not in steps of {_SHIFT} degrees. Describe them in a chirp file.")
    return -(180 * flips + _SHIFT * shifts) % 360


def _spans(setup: Any, name: str, inner: str, chirps: range) -> list[tuple[Any, Any]]:
    """The rows of a list that may be missing, each with a mark for the chirps that it covers."""
    rows = parts(setup, name, inner) if name.lower() in setup else []
    ends, index = [numbers(row, *_SPAN) for row in rows], np.array(chirps)
    return [(row, (first <= index) & (index <= last)) for row, (first, last) in zip(rows, ends, strict=True)]


def _phase_steps(chips: dict[int, Any], chirps: range, senders: tuple[int, ...]) -> dict[int, float] | None:
    phases, count = _phases(chips, chirps, senders), len(chirps)
    if not phases.any():
        return None
    steps = np.abs(np.fft.fft(np.exp(1j * np.radians(phases)), axis=0)).argmax(axis=0) * 360 / count
    if (np.abs((phases - np.outer(range(count), steps) + 180) % 360 - 180) > _SHIFT).any():
        raise InputError(
            "Its transmitters' phases do not start at 0 and rise in even steps, as those of BPM and DDM do. Record so."
        )
    return dict(zip(senders, steps.tolist(), strict=True))


def _refuse_coded_turns(chips: dict[int, Any], chirps: range, order: tuple[int, ...]) -> None:
    """Transmitters that take turns are read as if each always sent the same phase, which a calibration can take out."""
    sent = _phases(chips, chirps, order).reshape(-1, len(order), len(order)).diagonal(axis1=1, axis2=2)
    if (sent != sent[0]).any():
        raise InputError("Its transmitters take turns, and also change their phases. Record with one or the other.")
