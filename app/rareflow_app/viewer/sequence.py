"""Signed lengths as bars."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from rareflow.features.ragged import Array
from rareflow.features.sequences import View
from rareflow_app.plots import Plot
from rareflow_app.widgets import BLUE, ORANGE, column

_TICKS = [(sign * power, f"{sign * 10**power:,}") for power in range(1, 5) for sign in (1, -1)]


class SequencePlot(QWidget):
    """The scale is logarithmic: most records are tiny beside the largest."""

    def __init__(self, name: str = "Signed lengths", labelled: bool = True) -> None:
        super().__init__()
        self._plot = Plot(name, left="Bytes, client up" * labelled)
        self._plot.getAxis("left").setTicks([[(0, "0"), *_TICKS]])
        self._plot.setMouseEnabled(y=False)
        self.setLayout(column(self._plot))

    def show_lengths(self, lengths: Array, view: View | None) -> None:
        self._plot.clear()
        if view:
            self._plot.setLabel("bottom", "TLS record" if view == "records" else "Packet")
        heights = np.sign(lengths) * np.log10(1 + np.abs(lengths))
        for side, colour in ((heights > 0, BLUE), (heights < 0, ORANGE)):
            if side.any():
                places = np.flatnonzero(side) + 1
                self._plot.addItem(
                    pg.BarGraphItem(x=places, height=heights[side], width=0.8, brush=colour, pen=None)
                )
        self._plot.setRange(xRange=(0.3, max(len(lengths), 12) + 0.7), yRange=(-4.5, 4.5), padding=0)
