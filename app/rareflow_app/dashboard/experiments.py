"""The experiments: pick one, run it, and read its report."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QFileDialog, QWidget

from rareflow.evaluation.experiments import EXPERIMENTS, NEED_INCEPTION, NEED_NO_SET, report
from rareflow_app.commands import Commands
from rareflow_app.forms import SettingsForm
from rareflow_app.plots import table_plot
from rareflow_app.state import ProjectState
from rareflow_app.widgets import Table, button, column, pane, scrolling, splitter, text

_FETCHED = (
    "The first run fetches the Inception-v3 weights, 96 MB, from Hugging Face. None of your data is sent."
)


class ExperimentsPanel(QWidget):
    def __init__(self, state: ProjectState, commands: Commands) -> None:
        super().__init__()
        self._state, self._commands = state, commands
        self._weights: Path | None = None
        self.names, self._summary, self.page = QComboBox(), text(), scrolling()
        self.names.setAccessibleName("Experiments")
        self.names.addItems(list(EXPERIMENTS))
        self.names.setMaxVisibleItems(len(EXPERIMENTS))
        self.forms = {name: SettingsForm(each) for name, each in EXPERIMENTS.items()}
        self._weights_note, self.run = text(_FETCHED), button("Run", self._run, "primary")
        self.pick_weights = button("Use a weights file…", self._pick_weights)
        self._inception = pane(column(self._weights_note, self.pick_weights))
        controls = column(self.names, self._summary, self.run, *self.forms.values(), self._inception, None)
        self.setLayout(column(splitter("experiments", {scrolling(pane(controls)): 2, self.page: 5})))
        self.names.currentIndexChanged.connect(self._refresh)
        state.follow(self._refresh)

    @property
    def _name(self) -> str:
        return self.names.currentText()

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
        ready = self._name in NEED_NO_SET or bool(made and made.recipe.view in EXPERIMENTS[self._name].views)
        lack = "This experiment needs generated sessions, not rows." if made else "Generate sessions first."
        hint = "Click Run to measure this on the current sessions." if ready else lack
        self.run.setEnabled(ready)
        found = self._state.overview.reports.get(self._name) if self._state.overview else None
        parts: list[QWidget] = [text(hint)]
        if found:
            parts = [
                text("\n".join(found.notes)),
                *(widget for table in found.tables for widget in _widgets(table)),
            ]
        self.page.setWidget(pane(column(*parts, None)))


def _widgets(table: report.Table) -> list[QWidget]:
    parts: list[QWidget] = [text(table.title, "heading")]
    if table.series():
        parts.append(table_plot(table))
    if table.is_readable:
        view = Table(table.title)
        view.show_rows(table.header, table.rows)
        view.fit_height(scrolls=True)
        parts.append(view)
    return parts
