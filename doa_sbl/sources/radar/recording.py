"""Writes radar frames as they come, to a file of cubes that `open_radar` reads."""

from dataclasses import replace
from pathlib import Path

from doa_sbl.files.captures import npy
from doa_sbl.files.radar.config_files import is_json
from doa_sbl.files.slot import write_at
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings
from doa_sbl.sources.radar.examples import simulated_config, with_defaults


class CubeWriter(npy.Writer):
    """Frames (F, loops, channels, samples) in NAME.npy, and their configuration in NAME.radar.cfg or NAME.radar.json.

    `settings` are those of the capture or simulation, and `replay` those that read the recording.
    """

    def __init__(self, path: Path, settings: Settings) -> None:
        if path.suffix.lower() != ".npy":
            raise InputError(f"Cannot record radar frames to {path}. End the name with .npy.")
        config = settings.radar_config
        self._config = Path(config).read_bytes() if config else simulated_config(settings).encode()
        self._ending = ".radar.json" if is_json(self._config) else ".radar.cfg"
        self._replay = replace(with_defaults(settings)[0], axes="flms", variable=None)
        super().__init__(path, None, None, settings)

    @property
    def replay(self) -> Settings:
        return replace(self._replay, radar_config=str(self.path.with_suffix(self._ending)))

    def write(self, block: Block) -> None:  # type: ignore[override]
        super().write(replace(block, kind="snapshots"))  # bare frames are refused for want of their .cfg

    def _endings(self, path: Path) -> list[str]:
        return [path.suffix, self._ending]

    def _begin(self, block: Block) -> None:
        super()._begin(block)
        with self.slot.create(self._ending) as file:
            write_at(file, 0, self._config)
