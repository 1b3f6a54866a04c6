"""The experiments: pick one, run it, and read its report."""

import html
from pathlib import Path

import pyqtgraph as pg
from PySide6.QtWidgets import QFileDialog, QFrame, QListWidget, QScrollArea, QWidget

from rareflow.evaluation.experiments import EXPERIMENTS, NEED_INCEPTION, NEED_NO_SET, report
from rareflow_app.commands import Commands
from rareflow_app.forms import SettingsForm
from rareflow_app.state import ProjectState
from rareflow_app.widgets import PALETTE, Table, button, column, pane, plot, splitter, text

_FETCHED = (
    "The first run fetches the Inception-v3 weights, 96 MB, from Hugging Face. None of your data is sent."
)
_SYMBOLS = "ostd+"


class ExperimentsPanel(QWidget):
    def __init__(self, state: ProjectState, commands: Commands) -> None:
        super().__init__()
        self._state, self._commands = state, commands
        self._weights: Path | None = None
        self.names, self._summary, self.page = QListWidget(), text(), QScrollArea(widgetResizable=True)
        self.names.setAccessibleName("Experiments")
        self.names.addItems(list(EXPERIMENTS))
        self.names.setFixedHeight(self.names.sizeHintForRow(0) * len(EXPERIMENTS) + 6)
        self.page.setFrameShape(QFrame.Shape.NoFrame)
        self.forms = {name: SettingsForm(each) for name, each in EXPERIMENTS.items()}
        self._weights_note, self.run = text(_FETCHED), button("Run", self._run, "primary")
        self.pick_weights = button("Use a weights file…", self._pick_weights)
        self._inception = pane(column(self._weights_note, self.pick_weights))
        controls = column(self.names, self._summary, self.run, *self.forms.values(), self._inception, None)
        left = QScrollArea(widgetResizable=True)
        left.setFrameShape(QFrame.Shape.NoFrame)
        left.setWidget(pane(controls))
        self.setLayout(column(splitter({left: 2, self.page: 6})))
        self.names.currentRowChanged.connect(self._refresh)
        state.changed.connect(self._refresh)
        self.names.setCurrentRow(0)

    @property
    def _name(self) -> str:
        return self.names.currentItem().text()

    def _pick_weights(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Inception-v3 weights", "", "Weights (*.safetensors)")[
            0
        ]:
            self._weights = Path(name)
            self._weights_note.setText(f"Weights: {self._weights.name}")

    def _run(self) -> None:
        self._commands.experiment(self._name, self.forms[self._name].values(), self._weights)

    def _refresh(self) -> None:
        self._summary.setText(EXPERIMENTS[self._name].summary)
        for name, form in self.forms.items():
            form.setVisible(name == self._name)
        made = self._state.overview and self._state.overview.synthetic_set
        self._inception.setVisible(self._name in NEED_INCEPTION and not (made and made.columns))
        for index, each in enumerate(EXPERIMENTS.values()):
            self.names.item(index).setHidden(bool(made and made.recipe.view not in each.views))
        self.run.setEnabled(bool(made) or self._name in NEED_NO_SET)
        found = self._state.overview.reports.get(self._name) if self._state.overview else None
        parts: list[QWidget] = [text("This experiment has not been run on the current sessions.")]
        if found:
            parts = [widget for table in found.tables for widget in _widgets(table)]
            parts.append(text("\n".join(found.notes)))
        self.page.setWidget(pane(column(*parts, None)))


def _widgets(table: report.Table) -> list[QWidget]:
    view = Table(table.title)
    view.show_rows(table.header, table.rows)
    view.fit_height(scrolls=True)
    return [text(table.title, "heading"), *([_curves(table)] if table.curves else []), view]


def _curves(table: report.Table) -> QWidget:
    chart, (amounts, *curves) = plot(table.header[0]), zip(*table.rows, strict=True)
    chart.setMouseEnabled(False, False)
    chart.setFixedHeight(max(230, 25 * len(curves) + 60))
    chart.addLegend(offset=(-10, 10))
    chart.setXRange(0, 1.35 * amounts[-1])  # leaves room for the legend
    for index, (name, values) in enumerate(zip(table.header[1:], curves, strict=True)):
        colour, symbol = PALETTE[index % len(PALETTE)], _SYMBOLS[index % len(_SYMBOLS)]
        style = {"pen": pg.mkPen(colour, width=2), "symbol": symbol, "symbolBrush": colour, "symbolPen": None}
        chart.plot(amounts, values, name=html.escape(name), antialias=True, **style)
    widget: QWidget = chart
    return widget
