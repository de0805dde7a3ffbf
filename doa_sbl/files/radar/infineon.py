"""The config.json of Infineon's 60 GHz sensors. Their samples are a .npy file, which `recordings.py` finds."""

from pathlib import Path
from typing import Any

from arrays.boards import BOARDS
from doa_sbl.files.radar.config import Adc, RadarConfig
from doa_sbl.files.radar.nested import number, numbers, part, parts
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError

AXES = "fmls"  # of radar.npy
_USUAL_SENSOR = "bgt60tr13c"  # which the maker's software also takes where the file names none
_USUAL_RATE = 1e6  # Hz, likewise
_META_BYTES = 1 << 16
_ADC_DELAY = 3.1125e-6  # s, the driver's default, which no file states


def read(fields: dict[str, Any]) -> RadarConfig:
    shape = part(fields, "device_config", "fmcw_single_shape")
    transmitters, receivers = _antennas(shape, "tx_antennas"), _antennas(shape, "rx_antennas")
    if len(transmitters) > 1:
        raise InputError("It uses several transmitters, whose timing it does not give. Write a chirp file for it.")
    ends = ("lower", "upper") if "lower_frequency_hz" in shape else ("start", "end")  # the older names, and the newer
    start, end = numbers(shape, *(f"{name}_frequency_Hz" for name in ends))
    samples, chirps = numbers(shape, "num_samples_per_chirp", "num_chirps_per_frame")
    chirp_seconds, frame_seconds = numbers(shape, "chirp_repetition_time_s", "frame_repetition_time_s")
    rate = number(shape.get("sample_rate_hz", _USUAL_RATE), "sample_rate_Hz")
    if not (end > start and rate > 0 and samples > 0):
        raise InputError("Its sweep must rise, and have samples and a sample rate. Record with such a one.")
    chirp = Chirp(
        start_frequency=start,
        slope=(end - start) / (_ADC_DELAY + samples / rate),  # the sweep begins before the first sample
        sample_rate=rate,
        samples=int(samples),
        loops=int(chirps),
        chirp_seconds=chirp_seconds,
        transmitters=transmitters,
        receivers=receivers,
        adc_start=_ADC_DELAY,
        frame_seconds=frame_seconds if frame_seconds > 0 else None,
        half_band=True,
    )
    sensor = str(part(fields, "device_info", "device_name")).lower() if "device_info" in fields else _USUAL_SENSOR
    is_known = sensor in BOARDS and max(receivers) < len(BOARDS[sensor].rx)
    return RadarConfig(chirp, Adc(12, is_real=True), board=sensor if is_known else None)


def is_other_sensor(samples: Path, board: str) -> bool:
    """Whether the meta.json beside a recording's samples names a sensor, and not this one."""
    try:
        with samples.with_name("meta.json").open("rb") as file:
            text = file.read(_META_BYTES).lower()
    except OSError:
        return False
    return b'"bgt' in text and board.encode() not in text


def _antennas(shape: Any, name: str) -> tuple[int, ...]:
    """From 0 and in rising order, as they lie in the samples."""
    found = sorted({int(number(antenna, name)) - 1 for antenna in parts(shape, name)})
    if not found or found[0] < 0:
        raise InputError(f"Its {name} must list antennas by their numbers from 1. Correct it.")
    return tuple(found)
