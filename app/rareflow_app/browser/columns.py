"""The dialog that picks a flow table's label and features."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QPlainTextEdit, QTreeWidget, QTreeWidgetItem, QWidget

from rareflow.workflows.columns import Cleaning, choose_columns
from rareflow_app.state import ProjectState
from rareflow_app.widgets import button, column, row, splitter, text

_HINT = (
    "Models see the ticked columns. Identifiers, addresses, ports, times and second labels are left out, "
    "since they let a model score well without learning the traffic."
)


class ColumnsDialog(QDialog):
    def __init__(self, parent: QWidget, state: ProjectState, cleaning: Cleaning) -> None:
        super().__init__(parent)
        self._state, self._cleaning = state, cleaning
        self.label, self.tree, report = QComboBox(), QTreeWidget(), QPlainTextEdit(readOnly=True)
        self.label.setAccessibleName("Label column")
        self.label.addItems([each.name for each in cleaning.columns])
        self.label.setPlaceholderText("Pick a column")
        self.label.setCurrentIndex(self.label.findText(cleaning.label or ""))
        self.tree.setAccessibleName("Columns")
        self.tree.setRootIsDecorated(False)
        self.tree.setHeaderLabels(["Column", "Holds", "Missing", "Left out as"])
        self.items = {}
        for each in sorted(cleaning.columns, key=lambda each: not each.left_out):
            cells = [each.name, each.kind, f"{each.missing:,}" * bool(each.missing), each.left_out or ""]
            self.items[each.name] = item = QTreeWidgetItem(self.tree, cells)
            item.setCheckState(0, Qt.CheckState.Unchecked if each.left_out else Qt.CheckState.Checked)
        for place in range(3):
            self.tree.resizeColumnToContents(place)
        report.setAccessibleName("What cleaning dropped")
        report.setPlainText("\n".join(cleaning.lines()))
        self.apply = button("Apply", self.accept, "primary")
        body = splitter("columns", {self.tree: 3, report: 2})
        picker = row(text("Labels are in", wrap=False), self.label, None)
        buttons = row(None, button("Cancel", self.reject), self.apply)
        self.setLayout(column(text(_HINT), picker, body, buttons, grow=body))
        self.accepted.connect(self._apply)
        self.setWindowTitle("Columns")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(900, 560)

    def _apply(self) -> None:
        state, folder, before = self._state, self._state.folder, set(self._cleaning.features)
        ticked = {name for name, item in self.items.items() if item.checkState(0) == Qt.CheckState.Checked}
        label = self.label.currentText() if self.label.currentText() != self._cleaning.label else None

        def done(cleaning: Cleaning) -> None:
            state.said.emit("\n".join([cleaning.headline, *cleaning.lines()]), "good")
            state.reload()

        state.start(
            "Choosing columns",
            lambda _: choose_columns(folder, label=label, use=ticked - before, leave_out=before - ticked),
            done,
        )
