"""Writes the incoming frames to a file that replays to the same results."""

import dataclasses
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from doa_sbl.files.array_files import save_array
from doa_sbl.files.captures import capture_writer
from doa_sbl.files.captures.writer import CaptureWriter
from doa_sbl.files.settings_file import save_settings
from doa_sbl.gui.running.job import Job
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import CaptureSettings, Settings
from doa_sbl.sources import radar

FORMATS = "SigMF (*.sigmf-meta);;SigMF archive (*.sigmf);;NumPy (*.npy)"
RADAR_FORMATS = "NumPy (*.npy)"


class Recorder:
    """Takes frames before the solver does, so it also keeps those that are skipped."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self.path: str | None = None
        self.frames = 0
        self._on_error, self._lock = on_error, threading.Lock()
        self._finishing = threading.Lock()
        self._writer: CaptureWriter | None = None
        self._settings = Settings()
        self._last: Block | None = None

    def start(self, path: str, job: Job) -> None:
        with self._lock:
            if self._writer is None:
                if job.is_radar:
                    self._writer = cubes = radar.CubeWriter(Path(path), job.settings)
                    self._settings = cubes.replay
                else:
                    self._writer, self._settings = capture_writer(path, settings=job.settings), job.settings
                self.path, self.frames, self._last = path, 0, None

    def write(self, block: Block) -> None:
        """From any thread. A failure ends the recording, keeps what was written, and lets the source run on."""
        try:
            with self._lock:
                if self._writer:
                    self._writer.write(block)
                    self.frames, self._last = self.frames + len(block), block
        except (InputError, OSError) as error:
            try:
                outcome = self.stop()
            except (InputError, OSError):
                outcome = "The file could not be completed."
            self._on_error(InputError(f"The recording stopped: {error} {outcome}"))

    def stop(self) -> str | None:
        """Complete the file, save the settings that replay it, and say so. It waits for any other thread that does."""
        with self._finishing:
            return self._finish()

    def _finish(self) -> str | None:
        with self._lock:
            writer, path, last = self._writer, self.path, self._last
            self._writer = self.path = self._last = None
        if writer is None or path is None:
            return None
        writer.close()
        if last is None:
            return "No frames were recorded."
        beside = Path(path).with_suffix(".settings.json")
        save_settings(_for_replay(self._settings, last, Path(path)), beside)
        return f"Recorded {writer.frames} frames to {path}. Replay them with --settings {beside}"


def _for_replay(settings: Settings, block: Block, path: Path) -> Settings:
    """The frames are filtered and cut already. A .npy file holds nothing else, so the settings must."""
    if block.kind == "radar":
        return settings
    settings = replace(settings, **dataclasses.asdict(CaptureSettings(dc="keep")))
    if settings.array and block.array.unit:
        settings = replace(settings, frequency=block.array.frequency)  # a channel's offset has moved it
    if path.suffix.lower() != ".npy":
        return settings
    if not settings.array:
        save_array(block.array, array_file := path.with_suffix(".array.json"))
        settings = replace(settings, array=str(array_file), unit=None, speed=None, frequency=None)
    axes = "fmm" if block.kind == "covariance" else "fml"
    return replace(settings, axes=axes, sample_rate=block.sample_rate, snapshots=block.n_snapshots)
