"""Training a detector."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDoubleSpinBox,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from rareflow.workflows.ordering import GenerationPlan, plan_generation
from rareflow.workflows.training import FALSE_ALERTS, TrainedDetector, train
from rareflow_app.preferences import apart
from rareflow_app.state import ProjectState
from rareflow_app.widgets import ask_where, button, column, row, text

SUFFIX = ".detector"


class TrainingDialog(QDialog):
    def __init__(
        self, parent: QWidget, plan: GenerationPlan, start: Callable[[dict[str, Any]], None]
    ) -> None:
        super().__init__(parent)
        self._classes = QListWidget()
        self._classes.setAccessibleName("Classes that raise alerts")
        self._items = [QListWidgetItem(name, self._classes) for name in plan.classes]
        watched = plan.rare or plan.classes
        for item in self._items:
            item.setCheckState(Qt.CheckState.Checked if item.text() in watched else Qt.CheckState.Unchecked)
        self._budget = QDoubleSpinBox(maximum=100, value=100 * FALSE_ALERTS, suffix="% of sessions")
        self._budget.setAccessibleName("False alerts")
        self.harden = QCheckBox("Harden it against delays, padding and dummy packets")
        self.harden.setEnabled(plan.captured)
        self.train = button("Train…", self.accept, "primary")
        self._classes.itemChanged.connect(lambda: self.train.setEnabled(bool(self._choices()["alert"])))
        self.accepted.connect(lambda: start(self._choices()))
        explanation = (
            "Rareflow compares several pipelines, refits the best on all labelled sessions and saves it as "
            "one file. Tick the classes that should raise alerts."
        )
        budget = row(text("Wrong alerts on at most", wrap=False), self._budget, None)
        self.setLayout(
            column(
                text(explanation),
                self._classes,
                budget,
                self.harden,
                row(None, button("Cancel", self.reject), self.train),
            )
        )
        self.setWindowTitle("Train a detector")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(520, 380)

    def _choices(self) -> dict[str, Any]:
        ticked = [item.text() for item in self._items if item.checkState() == Qt.CheckState.Checked]
        return {
            "alert": ticked,
            "false_alerts": self._budget.value() / 100,
            "harden": self.harden.isChecked(),
        }


def train_detector(window: QWidget, state: ProjectState, trained: Callable[[Path], object]) -> None:
    folder = state.folder

    def start(options: dict[str, Any]) -> None:
        if not (path := ask_where(window, "Save the detector", folder.name, [SUFFIX])):
            return

        def report(result: dict[str, Any]) -> None:
            first, *rest = TrainedDetector(**result).lines()
            state.said.emit("\n".join([f"{first} It is saved as {path}.", *rest]), "good")
            trained(path)

        state.start("Training a detector", apart(train, folder, path, **options), report)

    state.ask(lambda _: plan_generation(folder), lambda plan: TrainingDialog(window, plan, start).open())
