"""Real only, SMOTE and generation, side by side."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from rareflow.evaluation.results import AUGMENTED, TITLES, Evaluation, Scores
from rareflow_app.widgets import BLUE, ORANGE, Table, column, pane, splitter, text

_ARMS = ("real", "smote", AUGMENTED)


class ConfusionMatrix(Table):
    def show_scores(self, classes: list[str], scores: Scores, numbered: bool = False) -> None:
        """If `numbered`, the classes are named elsewhere."""
        names = [str(number) for number in range(1, len(classes) + 1)] if numbered else classes

        def shade(line: int, place: int) -> QColor | None:
            count = scores.confusion[line][place - 1] if place else 0
            colour = QColor(BLUE if line == place - 1 else ORANGE)
            colour.setAlphaF(0.08 + 0.5 * count / max(sum(scores.confusion[line]), 1))
            return colour if count else None

        self.show_lazily(("", *names), len(names), lambda line: (names[line], *scores.confusion[line]), shade)


class SideBySide(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._titles = [text(role="heading") for _ in _ARMS]
        self.scores = [Table(f"Scores per class: {TITLES[arm]}") for arm in _ARMS]
        self.matrices = [ConfusionMatrix(f"Confusion matrix: {TITLES[arm]}") for arm in _ARMS]
        parts = zip(self._titles, self.scores, self.matrices, strict=True)
        body = splitter({pane(column(*each)): 1 for each in parts})
        guide = text(
            "The confusion matrices go by class number: true classes in rows, predictions in columns."
        )
        self.setLayout(column(body, guide, grow=body))

    def show_result(self, result: Evaluation) -> None:
        names = [f"{number}  {name}" for number, name in enumerate(result.classes, 1)]
        for arm, title, table, matrix in zip(_ARMS, self._titles, self.scores, self.matrices, strict=True):
            scores = result.scores[arm]
            title.setText(f"{TITLES[arm]}: macro-F1 {scores.macro_f1:.3f}")
            lines = zip(names, scores.precision, scores.recall, scores.f1, strict=True)
            table.show_rows(("Class", "Precision", "Recall", "F1"), list(lines))
            matrix.show_scores(result.classes, scores, numbered=True)
