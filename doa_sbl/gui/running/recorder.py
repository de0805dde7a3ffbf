"""Writes the incoming frames to a file that replays to the same results."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from doa_sbl.files.array_files import save_array
from doa_sbl.files.captures import capture_writer
from doa_sbl.files.captures.writer import CaptureWriter
from doa_sbl.files.provenance import named_files
from doa_sbl.files.radar.recordings import with_own_config
from doa_sbl.files.settings_file import load_settings, save_settings
from doa_sbl.files.slot import Slot
from doa_sbl.gui.running.job import Job
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import CaptureSettings, Settings
from doa_sbl.sources import radar
from doa_sbl.sources.geometry import resolve_array

FORMATS = "SigMF (*.sigmf-meta);;SigMF archive (*.sigmf);;NumPy (*.npy)"
RADAR_FORMATS = "NumPy (*.npy)"
_SETTINGS, _ARRAY = ".settings.json", ".array.json"  # the endings of the files beside a recording


class Recorder:
    """Takes frames before the solver does, so it also keeps those that are skipped."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self.path: str | None = None
        self.frames = 0
        self._on_error, self._lock = on_error, threading.Lock()
        self._finishing = threading.Lock()
        self._writer: CaptureWriter | None = None
        self._settings = Settings()
        self._carrier: float | None = None

    def start(self, path: str, job: Job) -> None:
        with self._lock:
            if self._writer is None:
                target, settings = Path(path), job.settings
                if job.is_radar and job.capture:
                    settings = with_own_config(job.capture, settings)
                writer = radar.CubeWriter(target, settings) if job.is_radar else capture_writer(path, settings=settings)
                needs_array = _is_bare(target) and not job.is_radar and _needs_own_array(settings)
                writer.slot.endings += [_SETTINGS, *[_ARRAY] * needs_array]
                self._writer, self._settings, self.path, self.frames = writer, settings, path, 0

    def write(self, block: Block) -> None:
        """From any thread. A failure ends the recording, keeps what was written, and lets the source run on."""
        try:
            with self._lock:
                if self._writer and len(block):
                    self._append(self._writer, block)
        except (InputError, OSError) as error:
            cause = str(getattr(error, "strerror", None) or error).removesuffix(".")
            try:
                outcome = self.stop()
            except OSError:
                outcome = f"The {self.frames} frames before that are kept."
            self._on_error(InputError(f"The recording stopped: {cause}. {outcome}"))

    def stop(self) -> str | None:
        """Close the file, and say how to replay it. It waits for any other thread that does."""
        with self._finishing:
            with self._lock:
                writer, self._writer, self.path = self._writer, None, None
            if writer is None:
                return None
            writer.close()
        if not writer.frames:
            return "No frames were recorded."
        beside = writer.path.with_suffix(_SETTINGS)
        replay = f"Replay them with --settings {beside}" * beside.exists()
        return " ".join(
            filter(None, [f"Recorded {writer.frames} frames to {writer.path}.", writer.slot.remark, replay])
        )

    def _append(self, writer: CaptureWriter, block: Block) -> None:
        is_first = not writer.frames
        if is_first:
            self._carrier = block.array.carrier
        elif _is_bare(writer.path) and block.array.carrier != self._carrier:
            raise InputError("The receiver was retuned, which a .npy file cannot hold. Record as SigMF.")
        writer.write(block)
        self.frames = writer.frames
        if is_first:  # now and not at the end, which a kill may never let come
            if isinstance(writer, radar.CubeWriter):
                settings = writer.replay
            else:
                settings = _for_replay(self._settings, block, writer.path)
            save_settings(settings, writer.path.with_suffix(_SETTINGS))
            _redirect_earlier_settings(writer.slot)


def _is_bare(path: Path) -> bool:
    """Whether the format holds frames and nothing about them."""
    return path.suffix.lower() == ".npy"


def _needs_own_array(settings: Settings) -> bool:
    """Whether the settings name none, or one whose lags a replay would remove a second time."""
    return not settings.array or resolve_array(settings).lags is not None


def _for_replay(settings: Settings, block: Block, path: Path) -> Settings:
    """The frames are filtered and cut already. What the file does not hold, the settings must."""
    settings = replace(settings, **dataclasses.asdict(CaptureSettings(dc="keep")))
    if settings.array and block.array.unit:  # a channel's offset has moved the carrier, and a retuning may
        settings = replace(settings, frequency=block.array.frequency if _is_bare(path) else None)
    if not _is_bare(path):
        return settings
    if _needs_own_array(settings):
        save_array(block.array, array_file := path.with_suffix(_ARRAY))
        settings = replace(settings, array=str(array_file), unit=None, speed=None, frequency=None)
    axes = "fmm" if block.kind == "covariance" else "fml"
    return replace(settings, axes=axes, sample_rate=block.sample_rate, snapshots=block.n_snapshots)


def _redirect_earlier_settings(slot: Slot) -> None:
    """The settings of a recording that was moved aside must name the array and the .cfg that went with it."""
    if path := slot.kept.get(slot.path.with_suffix(_SETTINGS)):
        moved = {old.resolve(): str(new) for old, new in slot.kept.items()}
        with contextlib.suppress(InputError):  # the file holds something else
            settings = load_settings(path)
            files = named_files(settings).items()
            changes: dict[str, Any] = {name: moved[file.resolve()] for name, file in files if file.resolve() in moved}
            if changes:
                save_settings(replace(settings, **changes), path)
