"""The evaluation dashboard: the verdict first, then what it rests on."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget

from rareflow.evaluation.results import AUGMENTED, GENERATED_ONLY, TITLES, Evaluation
from rareflow_app.audit import AuditPanel
from rareflow_app.commands import Commands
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
    empty_page,
    pane,
    splitter,
    text,
)

_TONES = {"helped": "good", "did not help": "warning", "too few test sessions to tell": "info"}
STALE = "Stale: the labelled sessions have changed since these sessions were generated. Generate again."


class Dashboard(QStackedWidget):
    def __init__(self, state: ProjectState, commands: Commands) -> None:
        super().__init__()
        self._state = state
        self._result: Evaluation | None = None
        self.headline, self.sentence, self.notes, self._card = text(role="headline"), text(), text(), Card()
        self._card.setLayout(column(self.headline, self.sentence, self.notes))
        self._chart, self.arms = BarChart(), Table("Training data compared", self._show_arm)
        self.per_class, self.matrix = Table("Scores per class"), Table("Confusion matrix")
        self._per_class_title = text(role="heading")
        matrix_title = text("Confusion matrix: true classes in rows, predictions in columns", "heading")
        left = pane(column(text("Macro-F1 on real test sessions", "heading"), self._chart, self.arms))
        right = pane(column(self._per_class_title, self.per_class, matrix_title, self.matrix))
        self.audit, self.tabs, self._page, scores = AuditPanel(), QTabWidget(), QWidget(), QWidget()
        scores.setLayout(column(splitter({left: 2, right: 3})))
        self.tabs.addTab(scores, "Scores")
        self.tabs.addTab(self.audit, "Audit")
        self._page.setLayout(column(self._card, self.tabs, grow=self.tabs))
        self._unmade = empty_page(
            text("Generate sessions first. This page then shows whether they helped."),
            button("Generate…", commands.generate, "primary"),
        )
        self.run = button("Evaluate", commands.evaluate, "primary")
        self._unmeasured = empty_page(
            text("Find out whether the generated sessions help a detector."), self.run
        )
        for page in (self._unmade, self._unmeasured, self._page):
            self.addWidget(page)
        state.changed.connect(self._refresh)

    def _refresh(self) -> None:
        loaded = self._state.overview
        made, result = (loaded.synthetic_set, loaded.evaluation) if loaded else (None, None)
        self._result = result
        if not made or not result:
            self.setCurrentWidget(self._unmeasured if made and not made.stale else self._unmade)
            return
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
        self.arms.fit_height()
        self.arms.selectRow(list(result.scores).index(AUGMENTED))
        self.setCurrentWidget(self._page)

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

        def shade(row: int, place: int) -> QColor | None:
            count = scores.confusion[row][place - 1] if place else 0
            colour = QColor(BLUE if row == place - 1 else ORANGE)
            colour.setAlphaF(0.08 + 0.5 * count / max(result.sessions["test"][row], 1))
            return colour if count else None

        self.matrix.show_lazily(
            ("", *result.classes),
            len(result.classes),
            lambda row: (result.classes[row], *scores.confusion[row]),
            shade,
        )
