"""Joins a board's antennas and a frame's chirps into the virtual array."""

import functools
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from arrays.boards import BOARDS, listed_geometry
from arrays.sensor_array import METRES, SensorArray
from doa_sbl.files.radar.config import Adc, RadarConfig
from doa_sbl.files.radar.config_files import load_config
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError, OpenQuestionError
from doa_sbl.model.settings import Settings
from doa_sbl.sources.geometry import resolve_array

_LISTED = "Took the antennas from antGeometryCfg."


def mount(chirp: Chirp, settings: Settings, own: SensorArray | None = None) -> tuple[Chirp, SensorArray, list[str]]:
    """The chirp with the board's polarities in its gains, the elements that it uses, and notes on what was assumed.

    The antennas are those that `settings` name, or else `own`. They are steered at the chirp's centre frequency.
    """
    name = str(settings.array or "").strip().lower()
    preset = BOARDS.get(name)
    if not name and own is None:
        raise OpenQuestionError(
            f"The capture does not say which board made it. Give --array: {', '.join(BOARDS)}, "
            "or a file of TX and RX positions.",
            "array",
            list(BOARDS),
        )
    whole = resolve_array(replace(settings, frequency=None, leave_out=(), distance=None), own, chirp.centre_frequency)
    array = _in_use(whole, chirp, preset is not None, tuple(settings.leave_out))

    notes = [preset.doubt] if preset and preset.doubt else []
    if array.calibration is not None and chirp.gains is not None:
        notes.append("The array's calibration replaces the gains of the radar configuration.")
    # Gains that were measured on the board, or typed in as signs, hold its polarities already.
    if preset and chirp.gains is None and -1 in preset.polarity:
        signs = [complex(preset.polarity[rx]) for rx in chirp.receivers]
        chirp = replace(chirp, gains=tuple(signs * len(chirp.transmitters)))
    return chirp, array, notes


def mount_config(
    config: RadarConfig, settings: Settings, own: SensorArray | None = None
) -> tuple[Chirp, SensorArray, list[str]]:
    """As `mount`, with the antennas that the configuration gives if there are no others."""
    notes = [config.doubt] if config.doubt else []
    if not settings.array and own is None and config.geometry:
        own, notes = listed_geometry(config.geometry), [_LISTED, *notes]
    elif not settings.array and own is None and config.board:
        settings, notes = replace(settings, array=config.board), [f"Took the board as {config.board}.", *notes]
    chirp, array, more_notes = mount(config.chirp, settings, own)
    return chirp, array, notes + more_notes


def mount_given(
    array: SensorArray | str | None, chirp: Chirp | str | Path, settings: Settings
) -> tuple[Chirp, SensorArray, list[str]]:
    """`mount` for Python's callers, who give an array or its name, and a chirp or its configuration."""
    if not isinstance(array, SensorArray | str | Path | None) or not isinstance(chirp, Chirp | str | Path):
        raise InputError("Give an array or a board's name, and then a Chirp or the path of a .cfg or chirp file.")
    config = RadarConfig(chirp, Adc()) if isinstance(chirp, Chirp) else load_config(chirp, settings.subframe)
    if isinstance(array, SensorArray | None):
        return mount_config(config, settings, array)
    return mount_config(config, replace(settings, array=str(array)))


def corrections(chirp: Chirp, array: SensorArray) -> NDArray[np.complex128]:
    """(M,) factors for snapshots in the array's order. An array's own calibration takes the place of the chirp's."""
    if chirp.gains is None or array.calibration is not None:
        return np.ones(len(array), complex)
    return np.conj(chirp.gains)[chirp.channel_order].astype(complex)


def in_time_order(chirp: Chirp, values: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
    """Weights (M,) of the array's elements, for a frame's channels. Transmitters that send at once share theirs."""
    if values is None:
        return None
    table = values[np.argsort(chirp.channel_order)].reshape(-1, len(chirp.receivers))
    if chirp.phase_steps is None:
        return table.ravel()
    return np.tile(table.sum(axis=0) / np.maximum(np.count_nonzero(table, axis=0), 1), chirp.loop_chirps)


def unit_metres(chirp: Chirp, array: SensorArray) -> float:
    """The length in m of the array's unit."""
    return METRES[array.unit] if array.unit else chirp.wavelength


@functools.lru_cache(maxsize=8)  # estimators are kept by array object, so captures must share it
def _in_use(array: SensorArray, chirp: Chirp, is_preset: bool, leave_out: tuple[int, ...]) -> SensorArray:
    """An array with one element a channel is taken as it is: it may have been calibrated with these very chirps."""
    if is_preset or len(array) != chirp.elements:
        array = array.select(_used_elements(array, chirp))
    return array.without(leave_out).focused(None)


def _used_elements(array: SensorArray, chirp: Chirp) -> list[int]:
    """The elements of a whole board that the chirp uses, by rising antenna number."""
    if array.legs is None:
        raise InputError(
            f"The array has {len(array)} elements, but the radar has {len(chirp.transmitters)} transmitters and "
            f"{len(chirp.receivers)} receivers. Give the board, or a file of TX and RX positions."
        )
    transmitters = array.legs[0]
    receivers = int(np.append((transmitters != transmitters[0]).any(axis=1), True).argmax())
    for kind, used, count in (("TX", chirp.transmitters, len(array) // receivers), ("RX", chirp.receivers, receivers)):
        if max(used) >= count:
            raise InputError(
                f"The radar configuration uses {kind}{max(used) + 1}, but the array has only {count} {kind}. "
                "Check that both are those of the board that made the capture."
            )
    return [tx * receivers + rx for tx in sorted(chirp.transmitters) for rx in chirp.receivers]
