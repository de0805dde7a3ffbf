"""The window. Two timers collect what the session's threads have left; nothing here waits for them."""

from PySide6.QtCore import QByteArray, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow, QVBoxLayout, QWidget

from doa_sbl.gui.commands import Commands
from doa_sbl.gui.menus import Handlers, build_menus
from doa_sbl.gui.panels.banner import Banner
from doa_sbl.gui.panels.controls import Controls
from doa_sbl.gui.panels.fit import FitBar
from doa_sbl.gui.panels.readouts import Readouts
from doa_sbl.gui.panels.status import Status
from doa_sbl.gui.panels.transport import Transport
from doa_sbl.gui.panels.widgets import add_dock
from doa_sbl.gui.running.picture import Picture
from doa_sbl.gui.running.playback import Playback
from doa_sbl.gui.running.session import Notice, Session
from doa_sbl.gui.theme import DARK, LIGHT
from doa_sbl.gui.views.canvas import Canvas
from doa_sbl.gui.views.plots import Plots
from doa_sbl.model.errors import OpenQuestionError

_REDRAW_MS = 15
_READOUT_MS = 150  # numbers that change faster cannot be read
_LAYOUT_VERSION = 1


class Window(QMainWindow):
    """Shows a session, and closes it with itself. `memory` keeps the layout between runs."""

    drawn = Signal(object)  # a new picture was given to the plots
    told = Signal(object)  # a notice was shown

    def __init__(self, session: Session, memory: QSettings) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.session, self._memory = session, memory
        self.picture: Picture | None = None
        self._is_frozen, self._shown_state = False, object()
        self.commands = Commands(self, session, memory)
        self.banner, self.plots, self.transport, self.status = Banner(), Plots(), Transport(), Status()
        self.controls = Controls(session.stage)
        self.fit = FitBar(self.commands.calibrate)
        self._arrange()
        self.readouts = Readouts(self)
        self.menu = build_menus(self, self.commands, self._handlers(), self.plots, self.transport)
        self._connect()
        self._recall()
        self.plots.setFocus()  # not an editor, which would take the keys
        self._timers = [QTimer(self, timerType=Qt.TimerType.PreciseTimer) for _ in range(2)]
        for timer, act, period in zip(
            self._timers, (self.redraw, self.refresh), (_REDRAW_MS, _READOUT_MS), strict=True
        ):
            timer.timeout.connect(act)
            timer.start(period)

    @property
    def playback(self) -> Playback | None:
        job = self.session.job
        return job.feed if job and isinstance(job.feed, Playback) else None

    def redraw(self) -> None:
        picture = self.session.picture
        if picture is not self.picture and not self._is_frozen:
            self.picture = picture
            self.plots.show_picture(picture)
            self.status.count_redraw()
            self.drawn.emit(picture)

    def refresh(self) -> None:
        """Bring the numbers, messages and controls up to date."""
        session, playback = self.session, self.playback
        while session.notices:
            self._tell(session.notices.popleft())
        if not session.is_busy and (state := (session.job, session.runner.viewing.compare)) != self._shown_state:
            self._shown_state = state
            self._show_settings()
        self.readouts.show_picture(self.picture, session.job)
        self.fit.show_picture(self.picture, session.job)
        self.controls.show_array(self.picture.array if self.picture else None)
        self.transport.follow(playback)
        self.status.show_session(session)
        for name, other, is_on in (
            ("Pause", "Play", playback.is_paused if playback else self._is_frozen),
            ("Record", "Stop recording", session.recorder.path is not None),
            ("Send", "Stop sending", bool(session.sending.to)),
            ("Signals", "Stop saving", bool(session.separating.folder)),
        ):
            self.menu[name].setChecked(is_on)
            self.menu[name].setIconText(other if is_on else name)
        for name in ("Back", "Step"):
            self.menu[name].setEnabled(playback is not None)
        if self.picture:
            spectrum = self.picture.spectrum
            self.controls.scene.fit(has_elevation=len(spectrum.elevations) > 1, is_radar=bool(self.picture.radar))
            self.menu["Map"].setEnabled(spectrum.has_two_angles)
            self.menu[self.plots.shown].setChecked(True)

    def change(self, **values: object) -> None:
        """Ask for other settings. The editors show what holds once the session has answered."""
        self.banner.clear_error()
        self._shown_state = object()
        self.session.change(**values)

    def toggle_pause(self) -> None:
        if self.playback:
            self.playback.play(not self.playback.is_playing)
        else:
            self._is_frozen = not self._is_frozen

    def step(self, frames: int) -> None:
        if self.playback:
            self.playback.step(frames)

    def choose_view(self, name: str) -> None:
        self.plots.choose(name)
        self.plots.show_picture(self.picture)

    def turn_polar(self) -> None:
        self.plots.polar.is_north_up = self.menu["North up"].isChecked()
        self.plots.show_picture(self.picture)

    def reset_zoom(self) -> None:
        for plot in self.findChildren(Canvas):
            plot.reset_zoom()

    def apply_theme(self) -> None:
        theme = self.status.theme = self.fit.theme = DARK if self.menu["Dark"].isChecked() else LIGHT
        theme.install()
        self.banner.set_theme(theme)
        self.readouts.set_theme(theme)
        for plot in self.findChildren(Canvas):
            plot.set_theme(theme)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.commands.take_files([url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()])
        event.acceptProposedAction()

    def closeEvent(self, event: QCloseEvent) -> None:
        for timer in self._timers:
            timer.stop()
        kept = {"geometry": self.saveGeometry(), "docks": self.saveState(_LAYOUT_VERSION), "view": self.plots.wanted}
        kept["north_up"] = self.plots.polar.is_north_up
        for name, value in (kept | {"plots": self.plots.saveState(), "dark": self.menu["Dark"].isChecked()}).items():
            self._memory.setValue(name, value)
        self._memory.sync()
        self.hide()  # the user need not watch the files being completed
        self.session.close()

    def _arrange(self) -> None:
        middle = QWidget()
        layout = QVBoxLayout(middle)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for part in (self.banner, self.plots, self.fit, self.transport):
            layout.addWidget(part, part is self.plots)
        self.setCentralWidget(middle)
        self.setStatusBar(self.status)
        add_dock(self, "Settings", self.controls, Qt.DockWidgetArea.LeftDockWidgetArea)

    def _handlers(self) -> Handlers:
        return Handlers(
            toggle_pause=self.toggle_pause,
            step=self.step,
            choose_view=self.choose_view,
            reset_zoom=self.reset_zoom,
            turn_polar=self.turn_polar,
            set_history=lambda seconds: self.session.view(history_seconds=seconds),
            apply_theme=self.apply_theme,
            dismiss=self._dismiss,
        )

    def _connect(self) -> None:
        scene = self.controls.scene
        for form in self.controls.forms:
            form.changed.connect(lambda name, value: self.change(**{name: value}))
            form.refused.connect(self._refuse)
        self.controls.compare_chosen.connect(self._compare)
        for plot in self.plots.directions.values():
            plot.grabbed.connect(scene.grab_source)
            plot.dragged.connect(scene.move_source)
            plot.released.connect(scene.release_source)
            plot.added.connect(scene.add)
            plot.removed.connect(scene.remove)
            plot.track_chosen.connect(self.readouts.bearing.choose)
        self.plots.band.chosen.connect(self._choose_channel)
        for radar_plot in self.plots.radar_plots:
            radar_plot.picked.connect(lambda cell: self.session.view(cell=cell))
        for channels in (self.readouts.layout, self.readouts.levels):
            channels.clicked.connect(self._toggle_channel)
        for canvas in self.findChildren(Canvas):
            canvas.setAcceptDrops(False)  # so that a drop reaches the window
            canvas.pointed.connect(self.status.point)

    def _recall(self) -> None:
        self.resize(1280, 720)
        for name, restore in (
            ("geometry", self.restoreGeometry),
            ("docks", lambda state: self.restoreState(state, _LAYOUT_VERSION)),
            ("plots", self.plots.restoreState),
        ):
            if isinstance(state := self._memory.value(name), QByteArray):
                restore(state)
        is_dark = QGuiApplication.styleHints().colorScheme() != Qt.ColorScheme.Light
        self.menu["Dark"].setChecked(bool(self._memory.value("dark", is_dark, bool)))
        self.apply_theme()
        self.menu["North up"].setChecked(bool(self._memory.value("north_up", False, bool)))
        self.turn_polar()
        self.plots.wanted = "Polar" if self._memory.value("view") == "Polar" else "Cartesian"

    def _show_settings(self) -> None:
        job, settings = self.session.job, self.session.settings
        self.controls.show_settings(self.session)
        self.controls.scene.steer(getattr(job.feed.source, "stage", None) if job else None)
        self.plots.band.show_settings(settings)
        title = f"{job.feed.source.name} - doa-sbl" if job else "doa-sbl"
        if title != self.windowTitle():
            self.setWindowTitle(title)
            self._is_frozen = False
            if job and job.capture:
                self.banner.clear_error()

    def _choose_channel(self, offset: float | None, width: float | None) -> None:
        """A scan goes on in that channel alone, or in the whole band again."""
        if self.session.settings.is_scanning:
            centre = self.plots.band.carrier + (offset or 0)
            self.change(scan=True, scan_channels=f"{centre:.0f}:{width:.0f}" if width else None)
        else:
            self.change(channel_offset=offset, channel_bandwidth=width)

    def _dismiss(self) -> None:
        self.banner.hide()
        self.session.drop_waiting()
        self._shown_state = object()

    def _toggle_channel(self, channel: int) -> None:
        self.change(leave_out=tuple(sorted({*self.session.settings.leave_out} ^ {channel})))

    def _compare(self, method: str | None) -> None:
        self.session.compare(method)
        self.change()

    def _refuse(self, text: str) -> None:
        self.banner.tell(text)
        self._shown_state = object()

    def _tell(self, notice: Notice) -> None:
        if notice.attempt and isinstance(notice.error, OpenQuestionError):
            self.commands.ask_how_to_open(notice)
        else:
            remedy = (lambda: self.commands.ask_how_to_open(notice)) if notice.attempt else None
            self.banner.tell(notice.text, is_error=notice.error is not None, remedy=remedy)
        self.told.emit(notice)
