"""Radar frames from a file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from doa_sbl.files.radar.dca1000 import RawCapture
from doa_sbl.files.radar.ti_config import Adc, load_config
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings
from doa_sbl.sources.radar.mounting import mount
from doa_sbl.sources.source import BLOCK_VALUES, Source

CUBE_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5")


def open_radar(name: str, settings: Settings) -> Source:
    """Open a DCA1000 capture, or a file of radar cubes, that was made with `settings.radar_config`."""
    return RadarCapture(name, settings)


def adc_format(adc: Adc, settings: Settings) -> Adc:
    """The .cfg's format, with what the settings say instead."""
    if settings.lanes not in (None, 2, 4):
        raise InputError(f"A DCA1000 records 2 or 4 lanes, not {settings.lanes}. Leave --lanes out to follow the .cfg.")
    q_first = adc.q_first if settings.iq_order == "cfg" else settings.iq_order == "qi"
    return adc._replace(lanes=settings.lanes or adc.lanes, q_first=q_first, reordered=settings.reordered)


class RadarCapture(Source):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name)
        if settings.radar_config is None:
            raise InputError("A radar capture does not say which chirps made it. Give --radar-config.")
        config = load_config(settings.radar_config)
        self.chirp, self.array, self.notes = mount(config.chirp, settings)
        self.frame_seconds = self.chirp.frame_seconds
        if Path(name).suffix.lower() in CUBE_SUFFIXES:
            from doa_sbl.sources.radar.cubes import CubeFile

            cubes = CubeFile(name, self.chirp, settings)
            self._read, self._close, self.n_frames = cubes.read, cubes.close, cubes.n_frames
            self.chirp, self.notes = cubes.chirp, self.notes + cubes.notes
        else:
            adc = adc_format(config.adc, settings)
            raw = RawCapture(name, self.chirp, adc)
            self._read, self._close, self.n_frames = raw.read, super().close, raw.n_frames
            self.notes += _describe(raw, adc)

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        frames = range(self.n_frames or 0)[start:stop]
        step = max(BLOCK_VALUES // int(np.prod(self.chirp.shape)), 1)
        for first in frames[::step]:
            data = self._read(first, min(first + step, frames.stop))
            times = (
                None if self.frame_seconds is None else self.frame_seconds * np.arange(first, first + len(data), 1.0)
            )
            yield Block(data, self.array, first, "radar", times, self.chirp.sample_rate, chirp=self.chirp)

    def close(self) -> None:
        self._close()


def _describe(raw: RawCapture, adc: Adc) -> list[str]:
    samples = "real samples" if adc.is_real else "Q before I" if adc.q_first else "I before Q"
    parts = f", in {len(raw.parts)} parts" if len(raw.parts) > 1 else ""
    notes = [f"Read as {adc.lanes} lanes{', reordered' * adc.reordered}, {samples}{parts}."]
    if raw.spare_bytes:
        notes.append(
            f"The last {raw.spare_bytes} bytes are less than a frame of {raw.frame_bytes}, and were left out. "
            "If the recording was not cut short, check that the .cfg is the one that made it."
        )
    return notes
