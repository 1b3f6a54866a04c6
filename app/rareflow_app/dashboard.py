"""The evaluation dashboard: the verdict first, then what it rests on."""

from PySide6.QtWidgets import QComboBox, QTabWidget, QWidget

from rareflow.classifiers import CLASSIFIERS, DEFAULT_CLASSIFIER
from rareflow.evaluation.results import AUGMENTED, GENERATED_ONLY, TITLES, Evaluation
from rareflow_app.audit import AuditPanel
from rareflow_app.balance import BalancePanel
from rareflow_app.commands import Commands
from rareflow_app.comparing import ConfusionMatrix, SideBySide
from rareflow_app.experiments import ExperimentsPanel
from rareflow_app.state import ProjectState
from rareflow_app.widgets import (
    BLUE,
    GREY,
    ORANGE,
    BarChart,
    Card,
    Table,
    button,
    column,
    pane,
    row,
    splitter,
    text,
)

_TONES = {"helped": "good", "did not help": "warning", "too few test sessions to tell": "info"}
STALE = "Stale: the labelled sessions or their columns have changed since this set was made. Generate again."


class Dashboard(QWidget):
    def __init__(self, state: ProjectState, commands: Commands) -> None:
        super().__init__()
        self._state = state
        self._result: Evaluation | None = None
        self.headline, self.sentence, self.notes, self._card = text(role="headline"), text(), text(), Card()
        self.classifier, self.run = QComboBox(), button("Evaluate", commands.evaluate, "primary")
        self.classifier.setAccessibleName("Classifier")
        self.classifier.addItems(list(CLASSIFIERS))
        self.classifier.currentTextChanged.connect(lambda name: setattr(commands, "classifier", name))
        self.classifier.setCurrentText(commands.classifier)
        self.start, self.settings = (
            button("Generate…", commands.generate, "primary"),
            button("Settings…", commands.set_up_classifier),
        )
        self._controls = pane(row(text("Classifier", wrap=False), self.classifier, self.settings, self.run))
        heading = row(self.headline, self._controls, self.start, grow=self.headline)
        self._card.setLayout(column(heading, self.sentence, self.notes))
        self._chart_title, self.experiments = text(role="heading"), ExperimentsPanel(state, commands)
        self._chart, self.arms = BarChart(), Table("Training data compared", self._show_arm)
        self.per_class, self.matrix = Table("Scores per class"), ConfusionMatrix("Confusion matrix")
        self._per_class_title = text(role="heading")
        matrix_title = text("Confusion matrix: true classes in rows, predictions in columns", "heading")
        left = pane(column(self._chart_title, self._chart, self.arms))
        right = pane(column(self._per_class_title, self.per_class, matrix_title, self.matrix))
        self.audit, self.tabs, scores = AuditPanel(), QTabWidget(), QWidget()
        scores.setLayout(column(splitter({left: 2, right: 3})))
        self.tabs.addTab(scores, "Scores")
        self.side_by_side, self.balance = SideBySide(), BalancePanel()
        self.tabs.addTab(self.side_by_side, "Side by side")
        self.tabs.addTab(self.balance, "Before and after")
        self.tabs.addTab(self.audit, "Audit")
        self.tabs.addTab(self.experiments, "Experiments")
        self.setLayout(column(self._card, self.tabs, grow=self.tabs))
        state.changed.connect(self._refresh)

    def _refresh(self) -> None:
        loaded = self._state.overview
        made, result = (loaded.synthetic_set, loaded.evaluation) if loaded else (None, None)
        self._result = result
        for index, method in enumerate(CLASSIFIERS.values()):
            self.classifier.model().item(index).setEnabled(not made or made.recipe.view in method.views)  # type: ignore[attr-defined]
        if made and made.recipe.view not in CLASSIFIERS[self.classifier.currentText()].views:
            self.classifier.setCurrentText(DEFAULT_CLASSIFIER)
        ready = bool(made and not made.stale)
        self._controls.setVisible(ready)
        self.start.setVisible(not ready)
        newly_measured = result and not self.tabs.isTabEnabled(0)
        for index in range(self.tabs.indexOf(self.experiments)):
            self.tabs.setTabEnabled(index, bool(result))
        if not made or not result:
            self.headline.setText("Not evaluated yet")
            self.sentence.setText(
                "Find out whether the generated sessions help a detector."
                if ready
                else "Generate sessions first. This page then shows whether they helped."
            )
            self.notes.hide()
            self._card.set_tone("info")
            return
        if newly_measured:
            self.tabs.setCurrentIndex(0)
        self._chart_title.setText(f"Macro-F1 of {result.classifier} on real test sessions")
        verdict = result.verdict
        self.headline.setText(verdict.outcome.capitalize() + " (stale)" * made.stale)
        self.sentence.setText(verdict.sentence)
        self.notes.setText("\n".join([STALE] * made.stale + result.notes))
        self.notes.setVisible(bool(self.notes.text()))
        self._card.set_tone("error" if made.stale else _TONES[verdict.outcome])
        colours = {verdict.rival: BLUE, AUGMENTED: ORANGE, GENERATED_ONLY: ORANGE}
        scores = result.scores.items()
        self._chart.show_bars(
            [(TITLES[n], s.macro_f1, f"{s.macro_f1:.3f}", colours.get(n, GREY)) for n, s in scores]
        )
        self.arms.show_rows(
            ("Trained on", "Accuracy", "Macro-F1", "On validation"),
            [(TITLES[name], s.accuracy, s.macro_f1, s.validation_macro_f1) for name, s in scores],
        )
        self.audit.show_audit(result.audit)
        self.side_by_side.show_result(result)
        self.balance.show_result(result)
        self.arms.fit_height()
        self.arms.selectRow(list(result.scores).index(AUGMENTED))

    def _show_arm(self, index: int) -> None:
        result = self._result
        assert result
        name, scores = list(result.scores.items())[index]
        self._per_class_title.setText(f"Per class: {TITLES[name]}")
        columns = (result.classes, scores.precision, scores.recall, scores.f1, *result.sessions.values())
        self.per_class.show_rows(
            ("Class", "Precision", "Recall", "F1", *(part.capitalize() for part in result.sessions)),
            list(zip(*columns, strict=True)),
        )
        self.matrix.show_scores(result.classes, scores)
