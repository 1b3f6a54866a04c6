"""Writing a perturbed copy of a capture."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFileDialog, QFormLayout, QSpinBox, QWidget

from rareflow.workflows.isolated import run_isolated
from rareflow.workflows.perturbing import Perturbation, perturb
from rareflow_app.state import ProjectState
from rareflow_app.widgets import ask_where, button, column, row, text

_NOISES = {
    "dummies": "Dummy packets",
    "padding": "Random padding",
    "delay": "Random delays",
    "ports": "New ports",
}


class PerturbDialog(QDialog):
    def __init__(self, window: QWidget, state: ProjectState) -> None:
        super().__init__(window)
        self._window, self._state = window, state
        self.noise, self.share = QComboBox(), QSpinBox(maximum=100, value=30, suffix="% of packets")
        for name, title in _NOISES.items():
            self.noise.addItem(title, name)
        self.noise.currentIndexChanged.connect(
            lambda: self.share.setEnabled(self.noise.currentData() != "ports")
        )
        form, self.pick = QFormLayout(), button("Pick a capture…", self.accept, "primary")
        form.addRow("Noise", self.noise)
        form.addRow("Applied to", self.share)
        hint = text("Writes a copy of a capture as an attacker might disguise it, to test a detector with.")
        self.setLayout(column(hint, form, row(None, button("Cancel", self.reject), self.pick)))
        self.accepted.connect(self._write)
        self.setWindowTitle("Perturb a capture")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def _write(self) -> None:
        window, state, noise, share = self._window, self._state, self.noise.currentData(), self.share.value()

        def report(result: dict[str, Any]) -> None:
            done = Perturbation(**result)
            tone = "warning" if done.untouched or done.warning else "good"
            state.said.emit(" ".join([*done.lines(), f"The copy is {copy}."]), tone)

        if (capture := QFileDialog.getOpenFileName(window, "Pick a capture")[0]) and (
            copy := ask_where(window, "Save the copy", f"{Path(capture).stem}-{noise}", [".pcapng"])
        ):
            work = partial(run_isolated, perturb, capture, copy, noise=noise, share=share / 100)
            state.start("Starting", lambda task: work(task=task), report)
