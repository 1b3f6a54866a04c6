"""Class counts before and after generation, and a map of real against generated rows."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from rareflow.evaluation.results import Evaluation
from rareflow.evaluation.style import GREY
from rareflow_app.plots import Plot
from rareflow_app.widgets import BLUE, ORANGE, Table, column, pane, splitter, text

_GUIDE = "Only nearness means something here: the axes and the sizes of clusters do not."


class BalancePanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.counts, self._title, self.map = (
            Table("Class counts", self._show_class),
            text(role="heading"),
            Plot("t-SNE map"),
        )
        for side in ("bottom", "left"):
            self.map.hideAxis(side)
        self.map.add_legend()
        self._right = pane(column(self._title, self.map, text(_GUIDE), grow=self.map))
        left = pane(column(text("Training data before and after generation", "heading"), self.counts))
        self.setLayout(column(splitter("balance", {left: 2, self._right: 3})))

    def show_result(self, result: Evaluation) -> None:
        self._result, before, added = result, result.sessions["training"], result.sessions["generated"]
        lines = [
            (name, had, got, had + got, f"{(had + got) / max(had, 1):,.1f} times")
            for name, had, got in zip(result.classes, before, added, strict=True)
        ]
        self.counts.show_rows(("Class", "Before", "Generated", "After", "Increase"), lines)
        self._right.setVisible(bool(result.embedding))
        self.counts.selectRow(int(np.flatnonzero(added)[0]))

    def _show_class(self, label: int) -> None:
        if not (points := self._result.embedding):
            return
        self._title.setText(f"t-SNE of real and generated rows: {self._result.classes[label]}")
        own, generated = np.equal(points.labels, label), np.array(points.generated)
        self.map.clear()
        for name, chosen, colour, symbol in (
            ("Other classes, real", ~own & ~generated, GREY, "o"),
            ("Generated", own & generated, ORANGE, "t1"),
            ("Real", own & ~generated, BLUE, "o"),
        ):
            brush = QColor(colour)
            brush.setAlphaF(0.3 if colour == GREY else 0.8)
            x, y = (np.array(each)[chosen] for each in (points.x, points.y))
            self.map.addItem(
                pg.ScatterPlotItem(x, y, name=name, symbol=symbol, size=8, pen=None, brush=brush)
            )
