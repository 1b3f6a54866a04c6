"""Plots that follow the theme."""

import html
from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication, QSizePolicy

from rareflow.evaluation.experiments import report
from rareflow.evaluation.style import PALETTE

_SYMBOLS = "ostd+"


class Plot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, name: str, bottom: str = "", left: str = "") -> None:
        super().__init__(enableMenu=False)
        self.setAccessibleName(name)
        self.hideButtons()
        self.getPlotItem().setContentsMargins(0, 8, 8, 0)  # for the outermost ticks' numbers
        for side, title in (("bottom", bottom), ("left", left)):
            self.getAxis(side).enableAutoSIPrefix(False)
            if title:
                self.setLabel(side, title)

    def add_legend(self) -> None:
        """Beside the plot, where it hides nothing."""
        item = self.getPlotItem()
        item.legend = pg.LegendItem()
        item.legend.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        item.layout.addItem(item.legend, 2, 3, Qt.AlignmentFlag.AlignTop)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        palette = QApplication.palette()
        if (
            event.type() == QEvent.Type.StyleChange
            and self.scene()
            and self.backgroundBrush().color() != palette.base().color()
        ):
            self.setBackground(palette.base().color())
            for item in self.scene().items():
                _recolour(item, palette.text().color())


def _recolour(item: Any, colour: Any) -> None:
    if isinstance(item, pg.AxisItem):
        item.setPen(colour)
        item.setTextPen(colour)
    elif isinstance(item, pg.TextItem):
        item.setColor(colour)
    elif isinstance(item, pg.LabelItem):
        item.setText(item.text, color=colour)


class BarChart(Plot):
    """Horizontal bars with their names on the left and their values on the right."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.hideAxis("bottom")
        self.setMouseEnabled(False, False)
        self.invertY()
        self.getAxis("left").setStyle(tickLength=0)
        self._longest, self._caption_width = 1.0, 0
        self.getViewBox().sigResized.connect(self._fit)

    def show_bars(self, bars: Sequence[tuple[str, float, str, str]]) -> None:
        """Each bar is a name, a value, a caption and a colour."""
        self.clear()
        names = [self.fontMetrics().elidedText(bar[0], Qt.TextElideMode.ElideRight, 170) for bar in bars]
        self.getAxis("left").setTicks([list(enumerate(names))])
        self.getAxis("left").setWidth(max(map(self.fontMetrics().horizontalAdvance, names), default=0) + 12)
        for place, (_, value, caption, colour) in enumerate(bars):
            self.addItem(pg.BarGraphItem(x0=0, y=place, height=0.65, width=value, brush=colour, pen=None))
            label = pg.TextItem(caption, QApplication.palette().text().color(), anchor=(0, 0.5))
            label.setPos(value, place)
            self.addItem(label)
        self._longest = max((bar[1] for bar in bars), default=0) or 1
        self._caption_width = (
            max((self.fontMetrics().horizontalAdvance(bar[2]) for bar in bars), default=0) + 10
        )
        self.setYRange(-0.6, max(len(bars), 4) - 0.4, padding=0)
        self._fit()

    def _fit(self) -> None:
        """Leave room for the captions."""
        width = self.getViewBox().width()
        self.setXRange(0, self._longest * width / max(width - self._caption_width, width / 5, 1), padding=0)


def table_plot(table: report.Table) -> Plot:
    """An experiment's curves or points."""
    chart, series = Plot(table.title, table.header[0] * table.curves), table.series()
    chart.setMouseEnabled(False, False)
    chart.setFixedHeight(max(280 if table.points else 230, 25 * len(series) + 60))
    chart.add_legend()
    for index, (name, (x, y)) in enumerate(series.items()):
        colour, symbol = PALETTE[index % len(PALETTE)], _SYMBOLS[index % len(_SYMBOLS)]
        pen = pg.mkPen(colour, width=2) if table.curves else None
        style = {"pen": pen, "symbol": symbol, "symbolBrush": colour, "symbolPen": None, "symbolSize": 7}
        chart.plot(x, y, name=html.escape(name), antialias=True, **style)
    for side in ("bottom", "left") if table.points else ():
        chart.hideAxis(side)
    return chart
