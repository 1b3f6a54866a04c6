"""Real only, SMOTE and generation, side by side."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from rareflow.evaluation.results import AUGMENTED, TITLES, Evaluation
from rareflow_app.widgets import BLUE, ORANGE, Index, Table, column, pane, splitter, text

_ARMS = ("real", "smote", AUGMENTED)
_WIDEST = 60  # characters of class names


class ConfusionMatrix(Table):
    opened = Signal(str, int, int)  # an arm, a true class and a predicted one

    def __init__(self, name: str) -> None:
        super().__init__(name, lambda _: None)
        self._arm = ""
        self.setSelectionBehavior(Table.SelectionBehavior.SelectItems)
        self.clicked.connect(self._open)
        self.activated.connect(self._open)

    def _open(self, cell: Index) -> None:
        if cell.column() and cell.data() != "0":
            self.opened.emit(self._arm, cell.row(), cell.column() - 1)

    def show_arm(self, result: Evaluation, arm: str, numbered: bool = False) -> None:
        """If `numbered`, the classes are named elsewhere. Many get numbers anyway, so that they fit."""
        self._arm, classes, scores = arm, result.classes, result.scores[arm]
        numbers = [str(number) for number in range(1, len(classes) + 1)]
        titles = numbers if numbered or sum(map(len, classes)) > _WIDEST else classes
        names = (
            titles
            if numbered or titles is classes
            else list(map("  ".join, zip(numbers, classes, strict=True)))
        )

        def shade(line: int, place: int) -> QColor | None:
            count = scores.confusion[line][place - 1] if place else 0
            colour = QColor(BLUE if line == place - 1 else ORANGE)
            colour.setAlphaF(0.08 + 0.5 * count / max(sum(scores.confusion[line]), 1))
            return colour if count else None

        self.show_lazily(
            ("", *titles), len(names), lambda line: (names[line], *scores.confusion[line]), shade
        )


class SideBySide(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._titles = [text(role="heading") for _ in _ARMS]
        self.scores = [Table(f"Scores per class: {TITLES[arm]}") for arm in _ARMS]
        self.matrices = [ConfusionMatrix(f"Confusion matrix: {TITLES[arm]}") for arm in _ARMS]
        parts = zip(self._titles, self.scores, self.matrices, strict=True)
        body = splitter("side by side", {pane(column(*each)): 1 for each in parts})
        guide = text(
            "The matrices go by class number: true classes in rows, predictions in columns. "
            "Click a cell for its sessions."
        )
        self.setLayout(column(body, guide, grow=body))

    def show_result(self, result: Evaluation) -> None:
        names = [f"{number}  {name}" for number, name in enumerate(result.classes, 1)]
        for arm, title, table, matrix in zip(_ARMS, self._titles, self.scores, self.matrices, strict=True):
            scores = result.scores[arm]
            title.setText(f"{TITLES[arm]}: macro-F1 {scores.macro_f1:.3f}")
            lines = zip(names, scores.precision, scores.recall, scores.f1, strict=True)
            table.show_rows(("Class", "Precision", "Recall", "F1"), list(lines))
            matrix.show_arm(result, arm, numbered=True)
