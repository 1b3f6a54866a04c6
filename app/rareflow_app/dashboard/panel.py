"""The verdict, and the pages that it rests on."""

from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QComboBox, QTabWidget, QWidget

from rareflow.classifiers import CLASSIFIERS, DEFAULT_CLASSIFIER
from rareflow.workflows.browsing import Run, predicted_as
from rareflow.workflows.evaluating import STALE
from rareflow_app.commands import Commands
from rareflow_app.dashboard.audit import AuditPanel
from rareflow_app.dashboard.balance import BalancePanel
from rareflow_app.dashboard.comparing import ConfusionMatrix, SideBySide
from rareflow_app.dashboard.experiments import ExperimentsPanel
from rareflow_app.dashboard.runs import RunsPanel
from rareflow_app.dashboard.scores import ScoresPanel, VerdictPanel
from rareflow_app.state import ProjectState
from rareflow_app.widgets import Card, button, column, named, pane, row, text

_TONES = {"helped": "good", "did not help": "warning", "too few test sessions to tell": "info"}


class Dashboard(QWidget):
    def __init__(self, state: ProjectState, commands: Commands) -> None:
        super().__init__()
        self._state = state
        self.shown: Run | None = None
        self.headline, self.sentence, self.notes, self._card = text(role="headline"), text(), text(), Card()
        self.classifier, self.run = (
            named(QComboBox(), "Classifier"),
            button("Evaluate", commands.evaluate, "primary"),
        )
        for index, method in enumerate(CLASSIFIERS.values()):
            self.classifier.addItem(method.name)
            self._choice(index).setToolTip(method.summary)
        self.classifier.currentTextChanged.connect(lambda name: setattr(commands, "classifier", name))
        self.start, self.settings = (
            button("Generate…", commands.generate, "primary"),
            button("Settings…", commands.set_up_classifier),
        )
        self._controls = pane(row(text("Classifier", wrap=False), self.classifier, self.settings, self.run))
        heading = row(self.headline, self._controls, self.start, grow=self.headline)
        self._card.setLayout(column(heading, self.sentence, self.notes))
        self.verdict, self.scores, self.side_by_side = VerdictPanel(), ScoresPanel(), SideBySide()
        self.balance, self.audit, self.runs = BalancePanel(), AuditPanel(), RunsPanel(state, self._open_run)
        self.experiments, self.tabs = (
            ExperimentsPanel(state, commands),
            named(QTabWidget(), "Pages of the evaluation"),
        )
        self._pages: dict[str, VerdictPanel | ScoresPanel | SideBySide | BalancePanel | AuditPanel] = {
            "Per class": self.verdict,
            "Scores": self.scores,
            "Side by side": self.side_by_side,
            "Before and after": self.balance,
            "Audit": self.audit,
        }
        for title, page in (*self._pages.items(), ("Experiments", self.experiments), ("Runs", self.runs)):
            self.tabs.addTab(page, title)
        self.setLayout(column(self._card, self.tabs, grow=self.tabs))
        for matrix in self.findChildren(ConfusionMatrix):
            matrix.opened.connect(self._open_cell)
        state.follow(self._refresh)

    def _choice(self, index: int) -> QStandardItem:
        model = self.classifier.model()
        assert isinstance(model, QStandardItemModel)
        return model.item(index)

    def _refresh(self) -> None:
        loaded = self._state.overview
        made = loaded.synthetic_set if loaded else None
        for index, method in enumerate(CLASSIFIERS.values()):
            self._choice(index).setEnabled(not made or made.recipe.view in method.views)
        if made and made.recipe.view not in CLASSIFIERS[self.classifier.currentText()].views:
            self.classifier.setCurrentText(DEFAULT_CLASSIFIER)
        ready = bool(made and not made.stale)
        self._controls.setVisible(ready)
        self.start.setVisible(not ready)
        self._show(loaded.run if loaded else None)
        if not self.shown:
            self.headline.setText("Not evaluated yet")
            self.sentence.setText(
                "Find out whether the generated sessions help a detector."
                if ready
                else "Generate sessions first. This page then shows whether they helped."
            )
            self.notes.hide()
            self._card.set_tone("info")

    def _open_run(self, run: Run) -> None:
        self._show(run)
        self.tabs.setCurrentIndex(0)

    def _show(self, run: Run | None) -> None:
        before, self.shown = self.shown, run
        for index in range(len(self._pages)):
            self.tabs.setTabEnabled(index, bool(run))
        if not run:
            return
        if not before:
            self.tabs.setCurrentIndex(0)
        result, stale = run.evaluation, run.synthetic_set.stale
        index = self.classifier.findText(result.classifier)
        is_new = not before or (before.id, before.created) != (run.id, run.created)
        if is_new and self._choice(index).isEnabled():  # the box stands beside the verdict, so it must agree
            self.classifier.setCurrentIndex(index)
        earlier = bool(self._state.overview and run != self._state.overview.run)
        self.headline.setText(
            result.verdict.outcome.capitalize() + " (stale)" * stale + f" (run {run.id})" * earlier
        )
        self.sentence.setText(result.verdict.sentence)
        self.notes.setText("\n".join([STALE] * stale + result.notes))
        self.notes.setVisible(bool(self.notes.text()))
        self._card.set_tone("error" if stale else _TONES[result.verdict.outcome])
        for page in self._pages.values():
            page.show_result(result)

    def _open_cell(self, arm: str, true: int, predicted: int) -> None:
        if run := self.shown:
            folder, names = self._state.folder, run.evaluation.classes
            self._state.ask(
                lambda _: predicted_as(folder, run.id, arm, true, predicted),
                lambda ids: self._state.listed.emit(f"{names[true]}, predicted as {names[predicted]}", ids),
            )
