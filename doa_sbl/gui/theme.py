"""The light and the dark look."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtGui import QColor, QPalette, QPen
from PySide6.QtWidgets import QApplication

from doa_sbl.gui.running.waterfall import LEVELS, SHADES


@dataclass(frozen=True)
class Theme:
    window: str
    plot: str
    text: str
    faint: str  # axes and hints
    grid: str
    beam: str
    beam_fill: str
    source: str
    other: str  # the method that is compared
    truth: str
    alarm: str
    ramp: tuple[str, ...]  # from weak to strong
    tracks: tuple[str, ...]  # `TRACK_INKS` of them

    def track(self, number: int) -> str:
        return self.tracks[(number - 1) % len(self.tracks)]

    @cached_property
    def marks(self) -> list[int]:
        """The colour table of the waterfall's marks: the weaker, the more transparent."""
        inks = [QColor(name).rgb() & 0xFFFFFF for name in (self.source, self.faint, *self.tracks)]
        opacities = (255 * np.linspace(0, 1, LEVELS) ** 0.8).astype(int).tolist()
        return [opacity << 24 | ink for opacity in opacities for ink in inks]

    @cached_property
    def shades(self) -> list[int]:
        """The colour table of images."""
        stops = np.array([QColor(name).getRgb() for name in self.ramp], float)
        places = np.linspace(0, len(stops) - 1, SHADES)
        colours = np.array([np.interp(places, range(len(stops)), part) for part in stops.T], int).T
        return [QColor(*colour).rgb() for colour in colours.tolist()]

    def of_bearing(self, turn: float) -> str:
        """The colour of a scan's emitter, by its direction as a part of the field of view."""
        is_dark = QColor(self.plot).lightnessF() < 0.5
        return QColor.fromHsvF(turn % 1, 0.62 if is_dark else 1, 1 if is_dark else 0.7).name()

    def install(self) -> None:
        """Colour all widgets. Qt outlines a check box in a darker `window`, which would not show on a dark one."""
        QApplication.setPalette(palette := self.palette())
        palette.setColor(QPalette.ColorRole.Window, QColor(self.faint).lighter(130))
        QApplication.setPalette(palette, "QCheckBox")  # type: ignore[arg-type]  # the stub is wrong

    def palette(self) -> QPalette:
        role, palette = QPalette.ColorRole, QPalette(QColor(self.window).lighter(103), QColor(self.window))
        for name, roles in {
            self.text: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
            self.plot: (role.Base, role.ToolTipBase, role.HighlightedText),
            self.window: (role.AlternateBase,),
            self.faint: (role.PlaceholderText,),
            self.beam: (role.Highlight, role.Link, role.Accent),
        }.items():
            for each in roles:
                palette.setColor(each, QColor(name))
        for each in (role.WindowText, role.Text, role.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(self.faint))
        return palette


def pen(colour: str, width: float = 1.0, dashes: tuple[float, ...] = ()) -> QPen:
    """Curves keep to width 1, which Qt draws many times faster than any other."""
    made = QPen(QColor(colour), width)
    if dashes:
        made.setDashPattern(dashes)
    return made


LIGHT = Theme(
    window="#f1f3f5",
    plot="#ffffff",
    text="#1c2128",
    faint="#636c76",
    grid="#e3e7eb",
    beam="#2563a8",
    beam_fill="#dde9f6",
    source="#d9480f",
    other="#8338c9",
    truth="#14833b",
    alarm="#c0182b",
    ramp=("#ffffff", "#eaf2fa", "#c3daf0", "#86b3de", "#3a78b8"),
    tracks=("#d9480f", "#c2188f", "#00796b", "#9a7400", "#5b2bd0", "#1c2128", "#8a4b2a", "#5c8a00"),
)
DARK = Theme(
    window="#262b33",
    plot="#14181e",
    text="#e6eaef",
    faint="#98a2ae",
    grid="#2b323c",
    beam="#62a9f0",
    beam_fill="#1a2c40",
    source="#ffb02e",
    other="#d79bff",
    truth="#52d689",
    alarm="#ff7b7b",
    ramp=("#14181e", "#152338", "#1a3c63", "#26639c", "#59a5e6"),
    tracks=("#ffb02e", "#ff6ec7", "#3df0dc", "#fff95e", "#b79bff", "#ffffff", "#ff7f5c", "#b6f03d"),
)
