"""Radar frames to rows, for a source's blocks and for one frame from Python."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from arrays.sensor_array import SensorArray
from doa_sbl.estimation.inputs import NOT_FINITE, as_numbers
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.notes import distinct
from doa_sbl.model.results import Results
from doa_sbl.model.settings import Settings, with_options
from doa_sbl.pipeline.radar.angles import AngleFinder
from doa_sbl.pipeline.radar.chain import run_chain
from doa_sbl.pipeline.radar.detection import LEAKAGE_RANGE, searched_bins
from doa_sbl.pipeline.radar.focus import Focus
from doa_sbl.pipeline.radar.picture import POINT_COLUMNS, RadarPicture
from doa_sbl.pipeline.rows import frame_columns
from doa_sbl.sources.radar.mounting import mount_given, unit_metres


class Pictures(list[RadarPicture | None]):
    """A block's pictures. As with `Estimates`, asking for a frame that failed raises the cause."""

    def __getitem__(self, index: Any) -> Any:
        if (picture := super().__getitem__(index)) is None:
            raise InputError(f"Frame {index} failed. {NOT_FINITE}")
        return picture


def process_radar(block: Block, settings: Settings, workers: int | None) -> Results:
    assert block.chirp is not None
    finder = _finder(block.array, block.chirp, settings)
    pictures = Pictures(run_chain(frame, block.chirp, finder, settings, workers) for frame in block.data)
    good = [picture for picture in pictures if picture is not None]
    frame = np.repeat(np.arange(len(block)), [len(picture or ()) for picture in pictures])
    columns = frame_columns(block, frame) | {
        name: np.concatenate([np.empty(0), *(picture.points[name] for picture in good)]) for name in POINT_COLUMNS
    }
    return Results(
        columns,
        frames=len(block),
        empty=sum(not len(picture) for picture in good),
        failed={block.first + index: NOT_FINITE for index, picture in enumerate(pictures) if picture is None},
        notes=tuple(distinct(note for picture in good for note in picture.notes)),
        estimates=pictures,
    )


def estimate_radar(
    cube: ArrayLike,
    array: SensorArray | str | None,
    chirp: Chirp | str | Path,
    *,
    workers: int | None = None,
    **options: Any,
) -> RadarPicture:
    """The point cloud of one FMCW frame.

    Args:
        cube: ADC samples as (loops, channels, samples), (loops, chirps of a loop, RX, samples) or
            (chirps, RX, samples), in the order in which they were taken.
        array: a board's name, or an array such as `mimo(tx, rx)` with its antennas in the order of their numbers.
            None takes those that the configuration gives.
        chirp: the waveform, or the path of a TI .cfg or .mmwave.json, an Infineon config.json or a chirp file.
        options: fields of `Settings`, such as `method`, `false_alarm`, `azimuth` and `remove_clutter`.
    """
    from doa_sbl.sources.radar.cubes import as_frame

    settings = with_options(Settings(), options)
    chirp, elements, notes = mount_given(array, chirp, settings)
    frame, chirp, more_notes = as_frame(as_numbers(cube), chirp, settings.axes)
    picture = run_chain(frame, chirp, _finder(elements, chirp, settings), settings, workers)
    if picture is None:
        raise InputError(NOT_FINITE)
    picture.notes[:0] = notes + more_notes
    return picture


@functools.lru_cache(maxsize=8)
def _finder(array: SensorArray, chirp: Chirp, settings: Settings) -> AngleFinder:
    if settings.conjugate:
        raise InputError(
            "The radar chain sets the phase sign itself. Drop --conjugate; for swapped I and Q, see --iq-order."
        )
    if settings.min_range is not None and not 0 <= settings.min_range < chirp.max_range:
        raise InputError(f"The least range must lie within 0 to {chirp.max_range:.4g} m, not {settings.min_range}.")
    first_edge = (searched_bins(chirp, settings.min_range)[0] - 0.5) * chirp.range_step - chirp.range_bias
    least = max(LEAKAGE_RANGE if settings.min_range is None else settings.min_range, first_edge)
    if settings.max_range is not None and not settings.max_range > least:
        raise InputError(
            f"The greatest range must lie above the least, {least:.4g} m, but is {settings.max_range:g} m. "
            "Raise --max-range, or lower --min-range."
        )
    if settings.cell_dynamic_range is not None and not settings.cell_dynamic_range >= 0:
        raise InputError(f"A cell's dynamic range must be 0 dB or more, not {settings.cell_dynamic_range}.")
    if settings.remove_clutter and chirp.loops < 2:
        raise InputError("With one loop nothing can be told from clutter. Drop --remove-clutter.")
    return AngleFinder(Focus(array, unit_metres(chirp, array), chirp.wavelength), chirp, settings)
