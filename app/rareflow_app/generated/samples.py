"""The newest synthetic set, with each sample beside its nearest real session."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from rareflow.features.rows import Column
from rareflow.project.synthetic import StoredSamples, SyntheticSet
from rareflow.workflows.browsing import synthetic_sessions
from rareflow.workflows.evaluating import STALE
from rareflow.workflows.picturing import Picture, real_picture, real_row, synthetic_picture
from rareflow_app.commands import Commands
from rareflow_app.state import ProjectState
from rareflow_app.viewer.pictures import KINDS, Pictures
from rareflow_app.widgets import Table, button, column, named, pane, row, splitter, text
from rareflow_app.workers import Worker

_PER_CLASS = 500


class SamplesPanel(QWidget):
    def __init__(self, state: ProjectState, commands: Commands) -> None:
        super().__init__()
        self._state, self._worker, self._painter = state, Worker(self), Worker(self)
        self._made: SyntheticSet | None = None
        for worker in (self._worker, self._painter):
            worker.failed.connect(lambda message: state.said.emit(message, "error"))
        self.summary, self.table = text(), Table("Synthetic sessions", lambda _: self._compare())
        self.synthetic, self.real, self.values = (
            Pictures(),
            Pictures(),
            Table("A row beside its nearest real one"),
        )
        self.kinds, self._detail = named(QTabBar(expanding=False), "Kind of picture"), QStackedWidget()
        for kind in KINDS:
            self.kinds.addTab(kind)
        self.kinds.currentChanged.connect(self._compare)
        self.more, self.open_real = (
            button("Sample more…", commands.sample),
            button("Open the real one", self._open_real),
        )
        self._detail.addWidget(splitter("pair", {self.synthetic: 1, self.real: 1}))
        self._detail.addWidget(self.values)
        self.table.horizontalHeader().setStretchLastSection(True)
        lower = pane(column(row(self.kinds, None, self.open_real), self._detail, grow=self._detail))
        body = splitter("samples", {self.table: 2, lower: 3}, vertical=True)
        heading = row(self.summary, self.more, button("Export…", commands.export), grow=self.summary)
        self.setLayout(column(heading, body, grow=body))
        state.follow(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._compare()

    def _refresh(self) -> None:
        folder, made = self._state.folder, self._state.overview and self._state.overview.synthetic_set
        self._painter.cancel()
        self._made = None
        if made:
            self._worker.run(
                lambda _: synthetic_sessions(folder, made.id, _PER_CLASS), lambda got: self._show(made, got)
            )
        else:
            self._worker.cancel()

    def _show(self, made: SyntheticSet, samples: StoredSamples) -> None:
        self._made, self._samples, names = made, samples, list(made.counts)
        total, shown = sum(made.counts.values()), len(samples.labels)
        self.summary.setText(
            made.description
            + (f". The first {_PER_CLASS} of each class are listed." if shown < total else ".")
            + f"\n{STALE}" * made.stale
        )

        def cells(index: int) -> tuple[object, ...]:
            name, steps = names[samples.labels[index]], samples.steps[index]
            nearest = int(samples.nearest[index]), float(samples.distances[index])
            if made.columns:
                return name, *nearest, *map(Column.shown, made.columns, steps[0], strict=True)
            return name, len(steps), *nearest, "  ".join(map(str, steps["length"][:24]))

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
        self.more.setEnabled(not made.stale)
        self.kinds.setVisible(not made.columns)
        self._detail.setCurrentIndex(bool(made.columns))
        self.table.show_lazily(titles, shown, cells)
        self.table.selectRow(0)

    def _compare(self) -> None:
        index, made, loaded = self.table.currentIndex().row(), self._made, self._state.overview
        if index < 0 or not made or not loaded or not self.isVisible():
            return
        folder, samples, table = self._state.folder, self._samples, loaded.table
        label, nearest, kind = (
            int(samples.labels[index]),
            int(samples.nearest[index]),
            self.kinds.currentIndex(),
        )
        steps, rank, view = (
            samples.steps[index],
            index - int(samples.labels.searchsorted(label)),
            made.recipe.view,
        )
        known = table.classes[table.labels[nearest]] if table.labels[nearest] >= 0 else "no class"

        def show_row(real: dict[str, object]) -> None:
            lines = [
                (c.name, c.shown(value), real.get(c.name))
                for c, value in zip(made.columns, steps[0], strict=True)
            ]
            self.values.show_rows(
                ("Column", "Generated", f"Nearest real: No. {nearest:,}, of {known}"), lines
            )

        def show(pair: tuple[Picture, Picture]) -> None:
            self.synthetic.show_session(
                f"Generated, of {list(made.counts)[label]}", pair[0], view, kind, made.has_images
            )
            self.real.show_session(f"Nearest real: No. {nearest:,}, of {known}", pair[1], view, kind)

        if made.columns:
            self._painter.run(lambda _: real_row(folder, table, nearest), show_row)
        else:
            payload = KINDS[kind] == "Payload"
            self._painter.run(
                lambda _: (
                    synthetic_picture(folder, made, label, rank, steps, payload),
                    real_picture(folder, table, nearest, view),
                ),
                show,
            )

    def _open_real(self) -> None:
        if (index := self.table.currentIndex().row()) >= 0:
            self._state.listed.emit("Nearest to the sample", self._samples.nearest[index : index + 1])
