"""What the menus do with files: open, save, export, record and calibrate."""

import functools
import itertools
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QBuffer, QSettings
from PySide6.QtWidgets import QFileDialog, QWidget

from doa_sbl.files.atomic import replacing
from doa_sbl.files.overwriting import PICTURE, RESULTS, SETTINGS, check_output, is_input
from doa_sbl.files.point_clouds import check_points
from doa_sbl.files.radar.config_files import is_config
from doa_sbl.files.radar.recordings import is_radar
from doa_sbl.files.settings_file import load_settings, save_settings
from doa_sbl.gui.panels.dialogs import RECEIVER, CalibrationDialog, OpenDialog, UrlDialog
from doa_sbl.gui.panels.send_dialog import SendDialog
from doa_sbl.gui.running.calibrating import KnownSource, calibrate_blind_now, calibrate_now
from doa_sbl.gui.running.job import Job
from doa_sbl.gui.running.recorder import FORMATS, RADAR_FORMATS
from doa_sbl.gui.running.session import Notice, Session
from doa_sbl.model.destinations import Destinations
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import ArraySettings, RadarSettings, Settings
from doa_sbl.sources import radar

# What describes one capture, and would mislead with the next.
_OF_ONE_CAPTURE = ("variable", "axes", "iq", "channel_offset", "channel_bandwidth", "scan_channels", "tune", "gain")
_OF_A_SIMULATION = ("snapshots", "leave_out", "distance")
_OF_A_BOARD = (*ArraySettings.__dataclass_fields__, "channels", "conjugate")
_SETTINGS_FILES = "Settings (*.json)"


def save_picture(widget: QWidget, path: str | Path) -> str:
    if Path(path).suffix.lower() != ".png":
        raise InputError(f"Cannot save a picture as {path}. End the name with .png.")
    check_output(path, PICTURE)
    png = QBuffer()
    widget.grab().save(png, "PNG")
    with replacing(path) as file:
        file.write(png.data().data())
    return f"Saved the picture as {path}."


class Commands:
    def __init__(self, window: QWidget, session: Session, memory: QSettings) -> None:
        self._window, self._session, self._memory = window, session, memory
        self._reference: KnownSource | None = None

    def open(self, capture: str, **changes: Any) -> None:
        """Open a file or URL with the settings in use, less those that belonged to the capture before."""
        job, settings = self._session.job, self._session.settings
        if job and job.capture != capture:
            stale = (*_OF_ONE_CAPTURE, *(() if job.capture else _OF_A_SIMULATION))
            if is_radar(capture, Settings()):  # it brings its own chirps, and only one like it shares its board
                is_alike = job.capture and is_radar(job.capture, Settings())
                stale += ("radar_config", "subframe", *(() if is_alike else _OF_A_BOARD))
            settings = replace(settings, **{name: getattr(Settings(), name) for name in stale})
        self._session.open(capture, replace(settings, **changes))

    def take_files(self, paths: list[str]) -> None:
        """Dropped files: a capture, a radar's configuration, saved settings, or any of these together."""
        paths = list(radar.without_later_parts(paths, Settings()))  # a recording's own files go with it
        configs = list(filter(is_config, paths))
        saved = [path for path in paths if path.lower().endswith(".json") and path not in configs]
        captures = [path for path in paths if path not in configs + saved]
        saved.sort(key=lambda path: not path.endswith("settings.json"))  # a recording's array lies beside them
        changes: dict[str, Any] = {"radar_config": configs[0], "subframe": None} if configs else {}
        if saved and captures:
            self._session.request(lambda: self._session.open(captures[0], replace(load_settings(saved[0]), **changes)))
        elif saved:
            self._load_settings(saved[0])
        elif captures:
            self.open(captures[0], **changes)
        else:
            self._session.change(**changes)

    def choose_capture(self) -> None:
        if path := self._ask_to_open("Open a recording", "All files (*)"):
            self.open(path)

    def choose_url(self) -> None:
        def connect(url: str, **values: Any) -> None:
            self._keep("receiver", values)
            self._memory.setValue("url", url)
            self.open(url, **values | asdict(RadarSettings()))

        job, settings, last = self._session.job, self._session.settings, self._kept("receiver")
        url, origin = (
            str(self._memory.value("url", "")),
            "the simulator" if job and not job.capture else "the source in use",
        )
        if job and job.capture and "://" in job.capture:
            url = job.capture
        elif last:
            settings, origin = Settings(**{name: last[name] for name in RECEIVER if name in last}), "the last receiver"
        UrlDialog(self._window, url, settings, origin, connect).open()

    def toggle_sending(self) -> None:
        def start(to: Destinations) -> None:
            job = self._job
            to.check_heading(job.settings.heading)
            check_points(to.out or "", job.is_radar)
            self._keep("destinations", {name: value for name, value in vars(to).items() if value})
            self._session.send(to, job.capture, job.settings)

        if self._session.sending.to:
            self._session.save(self._session.sending.stop)
        else:
            SendDialog(self._window, self._kept("destinations"), start).open()

    def ask_how_to_open(self, notice: Notice) -> None:
        if notice.attempt:
            capture, tried = notice.attempt
            then = functools.partial(self._session.open, capture)
            OpenDialog(self._window, notice.text, notice.error, tried, then).open()

    def simulate(self, array: str | None = None) -> None:
        self._session.open(None, Settings(array=array))

    def load_settings(self) -> None:
        if path := self._ask_to_open("Load settings", _SETTINGS_FILES):
            self._load_settings(path)

    def save_settings(self) -> None:
        def save(path: str) -> str:
            check_output(path, SETTINGS)
            save_settings(self._session.settings, path)
            return f"Saved the settings as {path}. doa-sbl estimate takes them with --settings."

        self._save_with(save, "Save settings", "settings.json", _SETTINGS_FILES)

    def export_detections(self) -> None:
        def export(path: str) -> str:
            check_output(path, RESULTS)
            check_points(path, self._job.is_radar)
            return self._job.detections.export(path)

        kinds = ";;".join(f"{ending[1:].upper()} (*{ending})" for ending in RESULTS.endings)
        self._save_with(export, "Export", "detections.csv", kinds)

    def export_picture(self, plots: QWidget) -> None:
        if path := self._ask_to_save("Export the picture", "directions.png", "PNG (*.png)"):
            try:
                self._session.notices.append(Notice(save_picture(plots, path)))
            except (InputError, OSError) as error:
                self._session.notices.append(Notice(str(error), error))

    def toggle_recording(self) -> None:
        recorder, job = self._session.recorder, self._session.job
        if recorder.path:
            self._session.save(recorder.stop)
        else:
            ending, kinds = (".npy", RADAR_FORMATS) if job and job.is_radar else (".sigmf-meta", FORMATS)
            self._save_with(lambda path: recorder.start(path, self._job), "Record to", "recording" + ending, kinds)

    def toggle_signals(self) -> None:
        session = self._session
        if session.separating.folder:
            session.save(session.separating.stop)
        elif folder := QFileDialog.getExistingDirectory(
            self._window, "Save each source's signal in", str(self._folder)
        ):
            session.request(lambda: session.save_signals(folder, self._job.capture))

    def calibrate(self) -> None:
        def start(reference: KnownSource) -> None:
            self._reference = reference
            self.calibrate_again()

        picture = self._session.picture
        unit = "m" if picture and picture.radar else (picture and picture.array.unit) or "wavelengths"
        last = self._reference or KnownSource(str(self._folder / "calibrated-array.json"))
        CalibrationDialog(self._window, last, unit, start).open()

    def calibrate_again(self) -> None:
        """With the same source and file as before, for a receiver whose phases change at every start."""
        if reference := self._reference:
            self._session.save(lambda: calibrate_now(self._session, self._job, reference))
        else:
            self.calibrate()

    def calibrate_blind(self) -> None:
        """It asks nothing, so it takes a name that is free."""
        paths = (self._folder / f"blind-calibration-{number}.json" for number in itertools.count(1))
        free = (str(path) for path in paths if not path.exists())
        self._session.save(lambda: calibrate_blind_now(self._session, self._job, next(free)))

    @property
    def _job(self) -> Job:
        if self._session.job is None:
            raise InputError("Nothing is running. Open a recording, connect to a receiver, or simulate.")
        return self._session.job

    @property
    def _folder(self) -> Path:
        folder = Path(str(self._memory.value("folder", ".")))
        return folder.resolve() if folder.is_dir() else Path.cwd()

    def _keep(self, name: str, values: dict[str, Any]) -> None:
        """Remember what a dialog was told, to offer it next time."""
        self._memory.setValue(name, json.dumps(values))

    def _kept(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads(str(self._memory.value(name, "{}"))))
        except (ValueError, TypeError):
            return {}

    def _load_settings(self, path: str) -> None:
        self._session.request(lambda: self._session.apply(load_settings(path)))

    def _save_with(self, save: Callable[[str], str | None], title: str, name: str, kinds: str) -> None:
        def run() -> str | None:
            job = self._session.job
            if job and is_input(path, (job.capture, job.settings.array, job.settings.radar_config)):
                raise InputError(f"{path} is being read. Give the output another name.")
            return save(path)

        if path := self._ask_to_save(title, name, kinds):
            self._session.save(run)

    def _ask_to_open(self, title: str, kinds: str) -> str:
        return self._remember(QFileDialog.getOpenFileName(self._window, title, str(self._folder), kinds)[0])

    def _ask_to_save(self, title: str, name: str, kinds: str) -> str:
        path, kind = QFileDialog.getSaveFileName(self._window, title, str(self._folder / name), kinds)
        if path and not Path(path).suffix:
            path += (kind or kinds).partition("(*")[2].partition(")")[0]
            if Path(path).exists():  # the dialog has not asked about this name
                error = InputError(f"{path} exists. To replace it, give its name in full.")
                self._session.notices.append(Notice(str(error), error))
                return ""
        return self._remember(path)

    def _remember(self, path: str) -> str:
        if path:
            self._memory.setValue("folder", str(Path(path).parent))
        return path
