"""Every evaluation of the project, to compare or to look at again."""

from collections.abc import Callable
from datetime import datetime

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from rareflow.evaluation.results import AUGMENTED, TITLES
from rareflow.workflows.browsing import Run
from rareflow_app.state import ProjectState
from rareflow_app.widgets import Table, button, column, pane, row, splitter, text

_HEADER = (
    "Run",
    "When",
    "Generator",
    "Samples",
    "Classifier",
    "With generated",
    "Free remedy",
    "Its score",
    "Verdict",
    "",
)
_STALE = QColor(213, 94, 0, 40)


class RunsPanel(QWidget):
    def __init__(self, state: ProjectState, show: Callable[[Run], None]) -> None:
        super().__init__()
        self._state, self._runs, self._hint = state, list[Run](), text()
        self.table, self.compared = Table("Runs"), Table("F1 of each class in the selected runs")
        self.table.setSelectionMode(Table.SelectionMode.ExtendedSelection)
        self.open = button("Show this run", lambda: show(self._selected[0]))
        upper = pane(column(row(self._hint, self.open, grow=self._hint), self.table))
        lower = pane(column(text("F1 of each class, with generated sessions", "heading"), self.compared))
        self.setLayout(column(splitter("runs", {upper: 1, lower: 1}, vertical=True)))
        self.table.selectionModel().selectionChanged.connect(self._compare)
        self.table.activated.connect(lambda at: show(self._runs[at.row()]))
        state.follow(self._refresh)

    @property
    def _selected(self) -> list[Run]:
        return [
            self._runs[index] for index in sorted({at for span in self.table.selected_rows() for at in span})
        ]

    def _refresh(self) -> None:
        self._runs = runs = self._state.overview.runs[::-1] if self._state.overview else []
        self._hint.setText(
            "Select several to compare them. A stale run had other labels, and so other test sessions."
            if runs
            else "Each evaluation is listed here. Generate and evaluate to make the first."
        )
        self.table.show_lazily(
            _HEADER,
            len(runs),
            lambda at: _cells(runs[at]),
            lambda at, _: _STALE if runs[at].synthetic_set.stale else None,
        )
        self.table.selectRow(0)
        self._compare()

    def _compare(self) -> None:
        runs = self._selected
        scores = [
            dict(zip(each.evaluation.classes, each.evaluation.scores[AUGMENTED].f1, strict=True))
            for each in runs
        ]
        titles = [f"Run {each.id}" + " (stale)" * each.synthetic_set.stale for each in runs]
        names = dict.fromkeys(name for each in scores for name in each)
        self.compared.show_rows(
            ("Class", *titles), [(name, *(each.get(name) for each in scores)) for name in names]
        )
        self.open.setEnabled(len(runs) == 1)


def _cells(run: Run) -> tuple[object, ...]:
    made, result = run.synthetic_set, run.evaluation
    rival = result.verdict.rival
    return (
        run.id,
        f"{datetime.fromisoformat(run.created).astimezone():%Y-%m-%d %H:%M}",
        f"{made.recipe.method}, {made.recipe.purpose}, seed {made.recipe.seed}",
        sum(made.counts.values()),
        result.classifier,
        result.scores[AUGMENTED].macro_f1,
        TITLES[rival],
        result.scores[rival].macro_f1,
        result.verdict.outcome,
        "stale" * made.stale,
    )
