"""The audit that comes with an evaluation."""

import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from rareflow.evaluation.results import CURVE_SHARES, Evaluation, steepest
from rareflow.evaluation.style import GREY
from rareflow_app.plots import Plot
from rareflow_app.widgets import BLUE, Table, column, pane, splitter, text

_GUIDE = (
    "Real sessions' figures are in brackets. An AUC of 0.5 means that a forest cannot tell the two apart. "
    "Samples made for training may be unlike real ones on purpose. No sample is anonymous."
)


class AuditPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._curve_title = text(role="heading")
        self.realism, self.split = Table("Realism"), Table("The split", self._show_curve)
        self._curves = Plot("Learning curves", "Share of the sessions used", "Cross-validated F1")
        self._curves.setMouseEnabled(False, False)
        self._curves.getAxis("bottom").setTicks([[(share, f"{share:.0%}") for share in CURVE_SHARES]])
        tables = column(
            text("Generated against held-out real sessions", "heading"),
            self.realism,
            text(_GUIDE),
            text("The real sessions", "heading"),
            self.split,
        )
        body = splitter("audit", {pane(tables): 5, pane(column(self._curve_title, self._curves)): 2})
        self.setLayout(column(body))

    def show_result(self, result: Evaluation) -> None:
        self._audit = audit = result.audit
        self.realism.show_table(audit.realism_table())
        self.split.show_table(audit.split_table())
        self.split.selectRow(list(audit.classes).index(steepest(audit.classes)))

    def _show_curve(self, index: int) -> None:
        chosen = list(self._audit.classes)[index]
        self._curve_title.setText(f"Learning curve: {chosen}")
        self._curves.clear()
        for name, each in sorted(self._audit.classes.items(), key=lambda item: item[0] == chosen):
            pen = pg.mkPen(BLUE, width=3) if name == chosen else pg.mkPen(GREY)
            self._curves.plot(list(CURVE_SHARES), each.learning_curve, pen=pen, antialias=True)
        self._curves.setRange(yRange=(0, 1))
