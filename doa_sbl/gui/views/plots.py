"""The middle of the window: the plots that suit what is running."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget

from doa_sbl.gui.running.picture import Picture
from doa_sbl.gui.views.band import BandPlot
from doa_sbl.gui.views.curves import CartesianPlot, HistoryPlot, PolarPlot
from doa_sbl.gui.views.directions import DirectionPlot
from doa_sbl.gui.views.radar import RangeAnglePlot, RangeDopplerPlot
from doa_sbl.gui.views.sky import SkyPlot
from doa_sbl.gui.views.top import TopPlot


class Plots(QSplitter):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.band, self.history = BandPlot(), HistoryPlot()
        self.top, self.range_doppler, self.range_angle = TopPlot(), RangeDopplerPlot(), RangeAnglePlot()
        self.radar_plots = self.top, self.range_doppler, self.range_angle
        self.polar = PolarPlot()
        self.directions: dict[str, DirectionPlot] = {
            "Cartesian": CartesianPlot(),
            "Polar": self.polar,
            "Map": SkyPlot(),
        }
        self.wanted = "Cartesian"  # the key of `directions` to show while the map is not
        self._wants_map: bool | None = None
        self._radar, self._stack = QSplitter(childrenCollapsible=False), QStackedWidget()
        for plot in self.directions.values():
            self._stack.addWidget(plot)
        maps = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        for splitter, parts in ((maps, self.radar_plots[1:]), (self._radar, (self.top, maps))):
            for widget in parts:
                splitter.addWidget(widget)
            splitter.setSizes([1000, 1000])
        for part in (self.band, self._radar, self._stack, self.history):
            self.addWidget(part)
        self.setSizes([1000, 5500, 2000, 1500])
        self.band.hide()
        self._radar.hide()
        # The waterfall and the curve above it zoom together.
        boxes = self.directions["Cartesian"].box, self.history.box
        for one, other in (boxes, boxes[::-1]):
            one.sigRangeChangedManually.connect(
                lambda _, one=one, other=other: other.setXRange(*one.viewRange()[0], padding=0)
            )

    @property
    def direction(self) -> DirectionPlot:
        """The plot of direction that is shown."""
        return self._stack.currentWidget()  # type: ignore[return-value]

    @property
    def shown(self) -> str:
        return list(self.directions)[self._stack.currentIndex()]

    def choose(self, name: str) -> None:
        """Show this plot of direction. Until then, two angles get the map, except from a radar."""
        self._wants_map = name == "Map"
        self.wanted = self.wanted if self._wants_map else name

    def show_picture(self, picture: Picture | None) -> None:
        has_band, is_radar = bool(picture and picture.band), bool(picture and picture.radar)
        self.band.setVisible(has_band)
        self._radar.setVisible(is_radar)
        self.history.setVisible(not is_radar)
        if picture:
            is_map = picture.spectrum.has_two_angles and (not is_radar if self._wants_map is None else self._wants_map)
            self._stack.setCurrentWidget(self.directions["Map" if is_map else self.wanted])
        self.direction.show_picture(picture)
        self.history.show_picture(None if is_radar else picture)
        self.band.show_picture(picture if has_band else None)
        for plot in self.radar_plots:
            plot.show_picture(picture if is_radar else None)
