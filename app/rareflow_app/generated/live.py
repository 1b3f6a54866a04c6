"""A running generation: its loss, and a few of its samples."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QGridLayout, QWidget

from rareflow.features.flow_statistics import FLOW_COLUMNS
from rareflow.generators.base import PREVIEWED
from rareflow.task import LOSS, SAMPLES
from rareflow_app.plots import Plot
from rareflow_app.state import ProjectState
from rareflow_app.viewer.sequence import SequencePlot
from rareflow_app.widgets import BLUE, Table, column, pane, splitter, text

_MOST_POINTS = 2000


class LivePanel(QWidget):
    def __init__(self, state: ProjectState) -> None:
        super().__init__()
        self._state, self._points, self._trainings = state, list[tuple[int, float]](), 0
        self._loss_title, self._hint, self._loss = (
            text(role="heading"),
            text(),
            Plot("Training loss", "Step", "Loss"),
        )
        self.curve, self.rows = self._loss.plot(pen=pg.mkPen(BLUE, width=2)), Table("Newest rows")
        self.titles = [text(wrap=False) for _ in range(PREVIEWED)]
        self._plots, grid = (
            [SequencePlot("A new sample's lengths", labelled=False) for _ in self.titles],
            QGridLayout(),
        )
        for index, (title, plot) in enumerate(zip(self.titles, self._plots, strict=True)):
            title.setMinimumWidth(1)
            grid.addLayout(column(title, plot, grow=plot), *divmod(index, 2))
        self._sequences = pane(grid)
        left = pane(column(self._loss_title, self._loss, grow=self._loss))
        right = column(
            text("Newest samples", "heading"), self._hint, self.rows, self._sequences, grow=self._sequences
        )
        right.setStretchFactor(self.rows, 1)
        right.addStretch()
        self.setLayout(column(splitter("live", {left: 2, pane(right): 3})))
        state.jobs.shown.connect(self._take)

    def begin(self) -> None:
        self._points, self._trainings = [], 0
        self._loss_title.setText("Starting. A method that trains shows its loss here.")
        self._hint.setText("They show here as soon as there are any.")
        self.curve.setData([], [])
        self.rows.hide()
        self._sequences.hide()

    def _take(self, kind: str, partial: Any) -> None:
        if not self.isVisible() and kind == SAMPLES:
            return
        if kind == LOSS:
            self._add_loss(*partial)
        elif self._state.overview:
            self._show_samples(
                [(self._state.overview.table.classes[label], values) for label, values in partial]
            )

    def _add_loss(self, step: int, steps: int, loss: float) -> None:
        if not self._points or step <= self._points[-1][0]:
            self._points, self._trainings = [], self._trainings + 1
        self._points = [*self._points[:: 1 + (len(self._points) > _MOST_POINTS)], (step, loss)]
        self._loss_title.setText(f"Training {self._trainings}: step {step:,} of at most {steps:,}")
        self.curve.setData(np.array(self._points), connect="finite")
        self._loss.setXRange(0, steps)

    def _show_samples(self, samples: list[tuple[str, list[float]]]) -> None:
        of_rows = isinstance(samples[0][1][0], float)
        self._hint.setText("Lengths: client up, server down." * (not of_rows))
        self.rows.setVisible(of_rows)
        self._sequences.setVisible(not of_rows)
        if of_rows:
            table = self._state.overview and self._state.overview.table
            columns = getattr(table, "columns", FLOW_COLUMNS)
            lines = zip(columns, *(values for _, values in samples), strict=True)
            self.rows.show_rows(
                ("Column", *(name for name, _ in samples)),
                [(c.name, *map(c.shown, values)) for c, *values in lines],
            )
            return
        for title, plot, (name, lengths) in zip(self.titles, self._plots, samples, strict=False):
            title.setText(name)
            plot.show_lengths(np.array(lengths), None)
