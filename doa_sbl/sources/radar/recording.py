"""Writes radar frames as they come, to a file of cubes that `open_radar` reads."""

from dataclasses import replace
from pathlib import Path

from doa_sbl.files.captures import npy
from doa_sbl.files.slot import write_at
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings
from doa_sbl.sources.radar.simulator import DEFAULT_BOARD, simulated_config

_CONFIG = ".radar.cfg"


class CubeWriter(npy.Writer):
    """Frames (F, loops, channels, samples) in NAME.npy, and their configuration in NAME.radar.cfg.

    `settings` are those of the capture or simulation, and `replay` those that read the recording.
    """

    def __init__(self, path: Path, settings: Settings) -> None:
        if path.suffix.lower() != ".npy":
            raise InputError(f"Cannot record radar frames to {path}. End the name with .npy.")
        array, config = settings.array or DEFAULT_BOARD, settings.radar_config
        self._config = Path(config).read_bytes() if config else simulated_config(settings).encode()
        self._replay = replace(settings, array=array, axes="flms", variable=None)
        super().__init__(path, None, None, settings)

    @property
    def replay(self) -> Settings:
        return replace(self._replay, radar_config=str(self.path.with_suffix(_CONFIG)))

    def write(self, block: Block) -> None:  # type: ignore[override]
        super().write(replace(block, kind="snapshots"))  # bare frames are refused for want of their .cfg

    def _endings(self, path: Path) -> list[str]:
        return [path.suffix, _CONFIG]

    def _begin(self, block: Block) -> None:
        super()._begin(block)
        with self.slot.create(_CONFIG) as file:
            write_at(file, 0, self._config)
