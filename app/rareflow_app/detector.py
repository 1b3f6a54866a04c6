"""Training a detector, and scoring captures with one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDoubleSpinBox,
    QFileDialog,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from rareflow.workflows.detecting import detect_to_file
from rareflow.workflows.detections import DetectionSummary
from rareflow.workflows.generating import GenerationPlan, plan_generation
from rareflow.workflows.isolated import run_isolated
from rareflow.workflows.training import FALSE_ALERTS, TrainedDetector, train
from rareflow_app.state import ProjectState
from rareflow_app.widgets import ask_where, button, column, row, text

_SUFFIX = ".detector"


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


class DetectorCommands:
    def __init__(self, window: QWidget, state: ProjectState) -> None:
        self._window, self._state, self._latest = window, state, ""

    def train(self) -> None:
        folder = self._state.folder
        self._state.start(
            "Counting the sessions",
            lambda _: plan_generation(folder),
            lambda plan: TrainingDialog(
                self._window, plan, lambda options: self._train(folder, options)
            ).open(),
        )

    def _train(self, folder: Path, options: dict[str, Any]) -> None:
        def report(result: dict[str, Any]) -> None:
            first, *rest = TrainedDetector(**result).lines()
            self._latest = str(path)
            self._state.said.emit("\n".join([f"{first} It is saved as {path}.", *rest]), "good")

        if path := ask_where(self._window, "Save the detector", folder.name, [_SUFFIX]):
            self._state.start(
                "Starting", lambda task: run_isolated(train, folder, path, task=task, **options), report
            )

    def detect(self) -> None:
        def report(result: dict[str, Any]) -> None:
            summary = DetectionSummary(**result)
            first, *rest = summary.lines()
            tone = "warning" if summary.failed or summary.warnings else "good"
            self._state.said.emit("\n".join([f"{first} The results are in {output}.", *rest]), tone)

        window, kinds = self._window, f"Detectors (*{_SUFFIX});;All files (*)"
        if (
            (detector := QFileDialog.getOpenFileName(window, "Pick a detector", self._latest, kinds)[0])
            and (
                captures := QFileDialog.getOpenFileNames(window, "Pick the captures or flow tables to score")[
                    0
                ]
            )
            and (output := ask_where(window, "Save the results", "detections", [".csv", ".jsonl"]))
        ):
            self._state.start(
                "Scoring",
                lambda task: run_isolated(detect_to_file, detector, captures, output, task=task),
                report,
            )
