"""What generation did for each class, and each kind of training data's scores."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from rareflow.evaluation.results import AUGMENTED, TITLES, Evaluation
from rareflow_app.dashboard.comparing import ConfusionMatrix
from rareflow_app.plots import BarChart
from rareflow_app.widgets import BLUE, ORANGE, Table, column, pane, scrolling, splitter, text

_GUIDE = (
    "F1 runs from 0 to 1, and is high when a class is found without false alarms. Where an interval "
    "includes 0, the change may be chance. Of many classes, one may look better or worse by luck."
)
_ADVICE = {
    "helped": "Train a detector, or export the generated sessions for a model of your own.",
    "did not help": "Train a detector, which tries pipelines with and without generated sessions.",
    "too few test sessions to tell": "Import more of the small classes, and generate again.",
}
_SHADES = {"better": BLUE, "worse": ORANGE}


class VerdictPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.table, self.findings, self.advice = Table("The verdict for each class"), text(), text()
        audit = (text("What the audit found", "heading"), self.findings)
        next_step = (text("What next", "heading"), self.advice)
        self.setLayout(column(scrolling(pane(column(self.table, text(_GUIDE), *audit, *next_step, None)))))

    def show_result(self, result: Evaluation) -> None:
        header, *rows = result.class_table()

        def shade(line: int, _: int) -> QColor | None:
            if not (name := _SHADES.get(str(rows[line][-1]))):
                return None
            colour = QColor(name)
            colour.setAlphaF(0.2)
            return colour

        self.table.show_lazily(list(map(str, header)), len(rows), rows.__getitem__, shade)
        self.table.fit_height(scrolls=True)
        self.advice.setText(_ADVICE[result.verdict.outcome])
        self.findings.setText(
            "\n".join(f"•  {each}" for each in result.audit.findings) or "Nothing to warn of."
        )


class ScoresPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._chart_title, self._per_class_title = text(role="heading"), text(role="heading")
        self._chart, self.arms = (
            BarChart("Macro-F1 by training data"),
            Table("Training data compared", self._show_arm),
        )
        self.per_class, self.matrix = Table("Scores per class"), ConfusionMatrix("Confusion matrix")
        matrix_title = text(
            "True classes in rows, predictions in columns. Click a cell for its sessions", "heading"
        )
        left = pane(column(self._chart_title, self._chart, self.arms))
        right = pane(column(self._per_class_title, self.per_class, matrix_title, self.matrix))
        self.setLayout(column(splitter("scores", {left: 2, right: 3})))

    def show_result(self, result: Evaluation) -> None:
        self._result = result
        self._chart_title.setText(f"Macro-F1 of {result.classifier} on real test sessions")
        self._chart.show_bars(
            [(name, value, f"{value:.3f}", colour) for name, value, colour in result.bars()]
        )
        self.arms.show_table(result.arm_table())
        self.arms.fit_height()
        self.arms.selectRow(list(result.scores).index(AUGMENTED))

    def _show_arm(self, index: int) -> None:
        result = self._result
        name, scores = list(result.scores.items())[index]
        self._per_class_title.setText(f"Per class: {TITLES[name]}")
        columns = (result.classes, scores.precision, scores.recall, scores.f1, *result.sessions.values())
        self.per_class.show_rows(
            ("Class", "Precision", "Recall", "F1", *(part.capitalize() for part in result.sessions)),
            list(zip(*columns, strict=True)),
        )
        self.matrix.show_arm(result, name)
