"""The newest synthetic set."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from rareflow.features.ragged import Array
from rareflow.features.rows import Column
from rareflow.project.synthetic import StoredSamples, SyntheticSet
from rareflow.workflows.browsing import synthetic_images, synthetic_sessions
from rareflow_app.commands import Commands
from rareflow_app.dashboard import STALE
from rareflow_app.state import ProjectState
from rareflow_app.viewer.images import GasfPanel, PayloadPanel
from rareflow_app.viewer.sequence import SequencePlot
from rareflow_app.widgets import Table, button, column, empty_page, row, splitter, text
from rareflow_app.workers import Worker

_PER_CLASS = 500


class SamplesPanel(QStackedWidget):
    def __init__(self, state: ProjectState, commands: Commands) -> None:
        super().__init__()
        self._state, self._worker, self._painter = state, Worker(self), Worker(self)
        for worker in (self._worker, self._painter):
            worker.failed.connect(lambda message: state.said.emit(message, "error"))
        self.summary, self.table = text(), Table("Synthetic sessions", self._show_sample)
        self.plot, self.gasf, self.payload, self._page = (
            SequencePlot(),
            GasfPanel(),
            PayloadPanel(),
            QWidget(),
        )
        self.table.horizontalHeader().setStretchLastSection(True)
        self._pictures = splitter({self.plot: 1, self.gasf: 1, self.payload: 1})
        body = splitter({self.table: 1, self._pictures: 1}, vertical=True)
        heading = row(self.summary, button("Export…", commands.export), grow=self.summary)
        self._page.setLayout(column(heading, body, grow=body))
        self.start = button("Generate…", commands.generate, "primary")
        self.addWidget(
            empty_page(text("Make more sessions of the classes that you have few of."), self.start)
        )
        self.addWidget(self._page)
        state.changed.connect(self._refresh)

    def _refresh(self) -> None:
        folder, made = self._state.folder, self._state.overview and self._state.overview.synthetic_set
        if made:
            self._worker.run(
                lambda _: synthetic_sessions(folder, made.id, _PER_CLASS), lambda got: self._show(made, got)
            )
        else:
            self._worker.cancel()
            self.setCurrentIndex(0)

    def _show(self, made: SyntheticSet, samples: StoredSamples) -> None:
        self._made, self._samples, names = made, samples, list(made.counts)
        total, shown = sum(made.counts.values()), len(samples.labels)
        self.summary.setText(
            made.description
            + (f". The first {_PER_CLASS} of each class are listed." if shown < total else ".")
            + f"\n{STALE}" * made.stale
        )

        def cells(index: int) -> tuple[object, ...]:
            steps, nearest = (
                samples.steps[index],
                (int(samples.nearest[index]), float(samples.distances[index])),
            )
            if made.columns:
                return names[samples.labels[index]], *nearest, *map(Column.shown, made.columns, steps[0])
            return (
                names[samples.labels[index]],
                len(steps),
                *nearest,
                "  ".join(map(str, steps["length"][:24])),
            )

        titles = (
            ("Class", "Nearest real row", "Distance", *(each.name for each in made.columns))
            if made.columns
            else (
                "Class",
                made.recipe.view.capitalize(),
                "Nearest real session",
                "Distance",
                "Signed lengths",
            )
        )
        self.table.show_lazily(titles, shown, cells)
        self._pictures.setVisible(not made.columns)
        self.table.selectRow(0)
        self.setCurrentWidget(self._page)

    def _show_sample(self, index: int) -> None:
        folder, made, labels = self._state.folder, self._made, self._samples.labels
        if made.columns:
            return
        steps, label = self._samples.steps[index], int(labels[index])
        rank = index - int(labels.searchsorted(label))

        def show(images: list[Array]) -> None:
            self.gasf.show_field(images[0], len(steps), made.recipe.view)
            self.payload.show_image(images[1])
            for panel in (self.gasf, self.payload):
                panel.show_as_generated(made.has_images)

        self.plot.show_lengths(steps["length"], made.recipe.view)
        self._painter.run(lambda _: synthetic_images(folder, made, label, rank, steps), show)
